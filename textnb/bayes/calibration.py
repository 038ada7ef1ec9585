"""Making probabilities honest: naive Bayes counts correlated features as if each were news."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from textnb.bayes.decision import softmax
from textnb.core.arrays import Floats, Ints

# Where the search starts for a variant that has no tail by default.
_LONG_TAIL = 30.0


class Calibration(NamedTuple):
    """Log scores are divided by temperature · (known features + 1) ** exponent.

    With a tail, each label's gap g to the best then becomes tail · log(1 + g / tail). Mistakes with a wide
    gap are far commoner than the gap says, and with no tail they force modesty on all the narrow ones.
    """

    temperature: float = 1.0
    exponent: float = 0.0
    tail: float | None = None

    def metadata(self) -> dict[str, float]:
        """Format 1 has no tail."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    def apply(self, scores: Floats, known: Floats) -> Floats:
        """Calibrated log scores, (documents, labels). `known` is (documents,)."""
        scores = scores * self.scale(known)[:, None]
        if self.tail is None:
            return scores
        gaps = np.maximum.reduce(scores, axis=1, keepdims=True, initial=-np.inf) - scores
        tailed: Floats = np.where(known[:, None], -self.tail * np.log1p(gaps / self.tail), scores)
        return tailed

    def times(self, factor: float) -> "Calibration":
        """The calibration whose log scores are these times `factor`."""
        return Calibration(self.temperature / factor, self.exponent, self.tail and self.tail * factor)

    def scale(self, known: Floats) -> Floats:
        """What to multiply each document's scores by."""
        divisors = self.temperature * (known + 1) ** self.exponent
        # With no evidence the scores are the prior, and sharpening that would only claim too much.
        scale: Floats = 1 / np.maximum(divisors, known == 0)
        return scale


def fit_calibration(scores: Floats, known: Floats, labels: Ints, default: Calibration) -> Calibration:
    """The calibration under which held-out scores best predict their labels."""
    gaps = (scores.max(axis=1, keepdims=True) - scores) * default.scale(known)[:, None]
    # Measured from the typical length, the exponent does not trade off against the temperature.
    typical = float(np.log1p(known).mean())
    lengths = np.log1p(known) - typical
    usual_tail = default.tail or _LONG_TAIL

    def model(shift: Floats) -> tuple[Floats, Sequence[Floats]]:
        tail = usual_tail * np.exp(shift[2])
        relative = gaps * (np.exp(-shift[0] - shift[1] * lengths) / tail)[:, None]
        logits, slopes = -tail * np.log1p(relative), tail * relative / (1 + relative)
        return logits, (slopes, slopes * lengths[:, None], logits + slopes)

    bounds = [(-12, 12), (-default.exponent, 1 - default.exponent), (-3, 8)]
    colder, steeper, longer = fit_shift(model, labels, (0.7, 0.15, 0.7), bounds).tolist()
    temperature = default.temperature * math.exp(colder - steeper * typical)
    return Calibration(temperature, default.exponent + steeper, usual_tail * math.exp(longer))


def fit_weights(
    stages: Sequence[Floats], labels: Ints, defaults: Sequence[float], spread: float
) -> list[float]:
    """The weights under which the sum of some scores, each (documents, labels), best predicts the labels."""

    def model(shift: Floats) -> tuple[Floats, Sequence[Floats]]:
        parts = [weight * stage for weight, stage in zip(defaults * np.exp(shift), stages, strict=True)]
        return sum(parts[1:], parts[0]), parts

    shift = fit_shift(model, labels, [spread] * len(stages), [(-5, 3)] * len(stages))
    weights: list[float] = (defaults * np.exp(shift)).tolist()
    return weights


def fit_shift(
    model: Callable[[Floats], tuple[Floats, Sequence[Floats]]],
    labels: Ints,
    spreads: Sequence[float],
    bounds: Sequence[tuple[float, float]],
    rows: Ints | None = None,
) -> Floats:
    """The most likely shift of some parameters from their defaults.

    `model` gives the logits for a shift, and their derivative by each parameter. A normal prior with
    the given spreads keeps a handful of documents, all right by luck, from promising certainty.
    Each document counts as so many `rows`, or else as one.
    """
    from scipy.optimize import minimize

    documents, precisions = np.arange(len(labels)), np.array(spreads) ** -2.0
    weights = np.ones(len(labels)) if rows is None else rows
    total = float(weights.sum())

    def cost(shift: Floats) -> tuple[float, Floats]:
        logits, slopes = model(shift)
        errors = softmax(logits)
        surprise = (logits.max(axis=1) - np.log(errors.max(axis=1)) - logits[documents, labels]) * weights
        errors[documents, labels] -= 1
        errors *= weights[:, None]
        gradient = np.array([(errors * slope).sum() for slope in slopes]) + precisions * shift
        return float(surprise.sum() + precisions @ shift**2 / 2) / total, gradient / total

    best: Floats = minimize(cost, np.zeros(len(spreads)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return best
