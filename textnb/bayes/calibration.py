"""Making probabilities honest: naive Bayes counts correlated features as if each were news."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from textnb.arrays import Floats, Ints
from textnb.decision import softmax


class Calibration(NamedTuple):
    """Log scores are divided by temperature · (known features + 1) ** exponent."""

    temperature: float = 1.0
    exponent: float = 0.0

    def scale(self, known: Floats) -> Floats:
        """What to multiply each document's scores by."""
        divisors = self.temperature * (known + 1) ** self.exponent
        # With no evidence the scores are the prior, and sharpening that would only claim too much.
        scale: Floats = 1 / np.maximum(divisors, known == 0)
        return scale


def fit_calibration(scores: Floats, known: Floats, labels: Ints, default: Calibration) -> Calibration:
    """The calibration under which held-out scores best predict their labels."""
    scores = (scores - scores.max(axis=1, keepdims=True)) * default.scale(known)[:, None]
    # Measured from the typical length, the exponent does not trade off against the temperature.
    typical = float(np.log1p(known).mean())
    lengths = np.log1p(known) - typical

    def model(shift: Floats) -> tuple[Floats, Sequence[Floats]]:
        logits = scores * np.exp(-shift[0] - shift[1] * lengths)[:, None]
        return logits, (-logits, -logits * lengths[:, None])

    exponents = (-default.exponent, 1 - default.exponent)
    colder, steeper = fit_shift(model, labels, spreads=(0.7, 0.15), bounds=[(-12, 12), exponents])
    return Calibration(
        default.temperature * float(np.exp(colder - steeper * typical)), default.exponent + float(steeper)
    )


def fit_shift(
    model: Callable[[Floats], tuple[Floats, Sequence[Floats]]],
    labels: Ints,
    spreads: Sequence[float],
    bounds: Sequence[tuple[float, float]],
) -> Floats:
    """The most likely shift of some parameters from their defaults.

    `model` gives the logits for a shift, and their derivative by each parameter. A normal prior with
    the given spreads keeps a handful of documents, all right by luck, from promising certainty.
    """
    from scipy.optimize import minimize

    documents, precisions = np.arange(len(labels)), np.array(spreads) ** -2.0

    def cost(shift: Floats) -> tuple[float, Floats]:
        logits, slopes = model(shift)
        errors = softmax(logits)
        surprise = (logits.max(axis=1) - np.log(errors.max(axis=1)) - logits[documents, labels]).sum()
        errors[documents, labels] -= 1
        gradient = np.array([(errors * slope).sum() for slope in slopes]) + precisions * shift
        return float(surprise + precisions @ shift**2 / 2) / len(labels), gradient / len(labels)

    best: Floats = minimize(cost, np.zeros(len(spreads)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return best
