"""The threshold "auto": the sureness that 5% of documents like the model's own fall below."""

import math

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.counts import Counts
from textnb.bayes.decision import softmax
from textnb.bayes.tuning import Tuning, leave_out
from textnb.core.arrays import Floats

_TURNED_AWAY = 0.05
MOST_DOCUMENTS = 500
# A word brings its pairs and n-grams with it, so about this many features rise and fall together.
_FEATURES_A_DRAW = 5
_MOST_DRAWS = 200


def threshold_of(sureness: Floats) -> float:
    """From that of documents which were each held out. With none, nothing is turned away."""
    if not len(sureness):
        return -math.inf
    # Less a standard error, so that a small sample errs on the side of answering.
    share = _TURNED_AWAY - math.sqrt(_TURNED_AWAY * (1 - _TURNED_AWAY) / len(sureness))
    return float(np.quantile(sureness, max(share, 0)))


def simulated_sureness(counts: Counts, tuning: Tuning, seed: int) -> Floats:
    """For a model that has no documents to hold out: the best probabilities of some drawn from its counts."""
    sizes = counts.documents * ((counts.documents > 1) & (counts.occurrences > 0))
    if not (size := min(int(sizes.sum()), MOST_DOCUMENTS)):
        return np.zeros(0)
    random = np.random.default_rng(seed % 2**64)
    labels = random.choice(len(sizes), size, p=sizes / sizes.sum())
    lengths = counts.occurrences[labels] / sizes[labels]
    draws = np.rint(lengths / _FEATURES_A_DRAW).clip(1, _MOST_DRAWS).astype(np.int64)

    # With the counts laid end to end, label by label, each draw is a place in its label's stretch.
    keys, columns, values = counts.matrix().entries()
    order, owners = columns.argsort(kind="stable"), np.arange(size).repeat(draws)
    ends = counts.occurrences.cumsum()[labels[owners]]
    places = random.integers(ends - counts.occurrences[labels[owners]], ends)
    drawn = keys[order[values[order].cumsum(dtype=np.int64).searchsorted(places, "right")]]
    batch = Batch(np.unique(drawn | owners.astype(np.uint64)), size)

    evidence = leave_out(counts, batch, labels, np.ones(size, np.int64))
    terms, weights = evidence.terms(tuning.formula), lengths / draws
    base = terms.prior + terms.constant
    scores = base + (evidence.scores(tuning.formula) - base) * weights[:, None]
    sureness: Floats = softmax(tuning.calibration.apply(scores, evidence.known * weights)).max(axis=1)
    # One with no known feature says nothing of the others, and is turned away under any threshold.
    return sureness[evidence.known > 0]
