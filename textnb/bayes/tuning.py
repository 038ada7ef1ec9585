"""Choosing the variant, alpha and calibration from leave-one-out scores."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from textnb.arrays import Bools, Ints
from textnb.bayes.calibration import Calibration, fit_calibration
from textnb.bayes.scoring import Evidence, Formula
from textnb.bayes.variants import VARIANTS

# The first is the default. Bernoulli is left out: it suits only texts of much the same length.
AUTOMATIC = ("weighted", "multinomial", "complement")
_ALPHAS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)


class Tuning(NamedTuple):
    """How a model turns its counts into probabilities."""

    formula: Formula
    calibration: Calibration
    # The share right among `sample` training documents, each held out. None if the model is untuned.
    accuracy: float | None = None
    sample: int = 0


def untuned(variant: str, alpha: float | None, prior: str) -> Tuning:
    return Tuning(Formula(variant, alpha or VARIANTS[variant].alpha, prior), VARIANTS[variant].calibration)


def tune(
    held_out: Evidence, labels: Ints, variants: Sequence[str], alpha: float | None, prior: str
) -> Tuning:
    """The most accurate formula among `variants`, calibrated. A given alpha stays."""
    scores = functools.cache(held_out.scores)

    @functools.cache
    def right(formula: Formula) -> Bools:
        matches: Bools = scores(formula).argmax(axis=1) == labels
        return matches

    def hits(formula: Formula) -> int:
        return int(right(formula).sum())

    def climb(start: Formula) -> Formula:
        """Walk the alphas each way from the default, until accuracy falls clearly below the best so far."""
        best = start
        for way in ([a for a in _ALPHAS if a > start.alpha], [a for a in _ALPHAS[::-1] if a < start.alpha]):
            for step in (start._replace(alpha=a) for a in way):
                if hits(step) > hits(best):
                    best = step
                elif beats(best, step):
                    break
        return best

    def beats(challenger: Formula, holder: Formula) -> bool:
        """A lead must be worth a standard error, or a small corpus would choose by chance."""
        lead = hits(challenger) - hits(holder)
        return lead > 0 and lead**2 > int((right(challenger) != right(holder)).sum())

    starts = [untuned(variant, alpha, prior).formula for variant in variants]
    best = max(starts, key=hits)
    if not alpha:
        best = max((climb(start) for start in starts if start == starts[0] or start == best), key=hits)
    chosen = best if beats(best, starts[0]) else starts[0]
    default = VARIANTS[chosen.variant].calibration
    calibration = fit_calibration(scores(chosen), held_out.sizes[:, 0], labels, default)
    return Tuning(chosen, calibration, hits(chosen) / len(labels), len(labels))
