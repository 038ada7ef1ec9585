"""The kinds of naive Bayes. Each has this form, in which a count of zero adds nothing, so it stays sparse:

    score(label) = Σ over the text's known features of importance · (seen + unseen) + constant + prior

Terms that are the same for every label are left out, since no probability depends on them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textnb.bayes.calibration import Calibration
from textnb.bayes.counts import Totals, absence
from textnb.core.arrays import Floats, Ints

# Without Robinson's handicap, a big Inbox beside a small Junk folder lets most spam through. It sets in at
# this many messages, so that a label of one or two does not claim every text.
_HANDICAP = 0.3
_HANDICAP_FROM = 250


class Cells(NamedTuple):
    """Non-zero counts of some features. Each array has the shape (cells,): one for each (feature, label)."""

    counts: Floats
    features: Ints
    label_documents: Floats
    all_documents: Floats | float  # If it is an array, (features,)
    n_features: int
    n_labels: int

    def by_feature(self, values: Floats) -> Floats:
        """The sum of each feature's values."""
        return np.bincount(self.features, values, self.n_features).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Variant:
    """A kind of naive Bayes, with the alpha and calibration that it has until it is tuned."""

    seen: Callable[[Cells, float], Floats]
    unseen: Callable[[Totals, float], Floats]
    alpha: float
    calibration: Calibration
    importance: Callable[[Cells], Floats] | None = None
    constant: Callable[[Totals, Floats, float], Floats] | None = None
    uses_prior: bool = True


def multinomial_seen(cells: Cells, alpha: float) -> Floats:
    """P(feature | label) = (count + α) / (occurrences + α·V)."""
    seen: Floats = cells.counts + alpha
    np.log(seen, out=seen)
    seen -= np.log(alpha)
    return seen


def multinomial_unseen(totals: Totals, alpha: float) -> Floats:
    unseen: Floats = np.log(alpha) - np.log(totals.occurrences + alpha * np.maximum(totals.n_features, 1))
    return unseen


def bernoulli_seen(cells: Cells, alpha: float) -> Floats:
    """The log-odds of P(present | label) = (count + α) / (documents + 2α)."""
    return multinomial_seen(cells, alpha) - absence(cells.counts, cells.label_documents, alpha)


def bernoulli_unseen(totals: Totals, alpha: float) -> Floats:
    unseen: Floats = np.log(alpha) - np.log(totals.documents + alpha)
    return unseen


def bernoulli_constant(totals: Totals, absences: Floats, alpha: float) -> Floats:
    """log P(every feature is absent | label)."""
    constant: Floats = absences - totals.n_features * np.log1p(alpha / (totals.documents + alpha))
    return constant


def complement_seen(cells: Cells, alpha: float) -> Floats:
    """−log P(feature | any other label): Rennie, Shih, Teevan and Karger (2003)."""
    everywhere = cells.by_feature(cells.counts)
    seen: Floats = np.log(everywhere + alpha).take(cells.features)
    seen -= np.log(everywhere.take(cells.features) - cells.counts + alpha)
    return seen


def complement_unseen(totals: Totals, alpha: float) -> Floats:
    elsewhere = totals.occurrences.sum(axis=-1, keepdims=True) - totals.occurrences
    unseen: Floats = np.log(elsewhere + alpha * np.maximum(totals.n_features, 1))
    return unseen


def concentration(cells: Cells) -> Floats:
    """1 for a feature of one label, falling with the entropy of its rates under the labels.

    Words that every label uses are many, and their small, correlated votes would drown the telling ones.
    """
    shares = cells.counts / cells.label_documents
    sums = cells.by_feature(shares).take(cells.features)
    shares /= sums
    shares *= np.log(shares, out=sums)
    importance: Floats = 1 + cells.by_feature(shares) / np.log(max(cells.n_labels, 1) + 1)
    return importance


def robinson_seen(cells: Cells, alpha: float) -> Floats:
    """log(α + the feature's rate under the label · the common size), less what it is at a rate of 0.

    This is Robinson's estimate (Linux Journal, 2003), for any number and size of labels. For two labels,
    a feature's weight is the log-odds of (α + n·p) / (2α + n), where p compares its rates under the labels.
    Robinson's n is how many messages have the feature. Ours is how many would if the labels were of one
    size: beside a thousand good mails, ten spams that lack a word say little about it.
    """
    seen: Floats = np.log1p(cells.counts / cells.label_documents * _common_size(cells) / alpha)
    return seen


def _common_size(cells: Cells) -> Floats:
    """The harmonic mean of a label's size and the others' mean size, averaged over the feature's labels."""
    total = cells.all_documents
    total = total[cells.features] if isinstance(total, np.ndarray) else total
    others = np.maximum(total - cells.label_documents, 1) / max(cells.n_labels - 1, 1)
    sizes = 2 / (1 / cells.label_documents + 1 / others)
    return cells.by_feature(sizes)[cells.features] / np.bincount(cells.features)[cells.features]


def robinson_unseen(totals: Totals, alpha: float) -> Floats:
    """A handicap for a larger label, which knows more of any text's features merely by having read more."""
    unseen: Floats = -_HANDICAP * np.log1p(totals.documents / _HANDICAP_FROM)
    return unseen


def purity(cells: Cells) -> Floats:
    """Σ p² over the labels: 1 for a feature of one label, and 1/k for one that k labels use alike."""
    rates = cells.counts / cells.label_documents
    return cells.by_feature((rates / cells.by_feature(rates)[cells.features]) ** 2)


# Mail models are never tuned. With an exponent near 1 the score is nearly the mean weight, so a long mail
# is hardly surer than a short one; at 1, a single known word would be as convincing as a page.
ROBINSON = Variant(robinson_seen, robinson_unseen, 0.05, Calibration(0.55, 0.8), purity, uses_prior=False)

# Each calibration has the least log loss over leave-one-out scores on the benchmark's nine training sets.
VARIANTS = {
    "weighted": Variant(multinomial_seen, multinomial_unseen, 0.3, Calibration(0.37, 0.58, 8), concentration),
    "multinomial": Variant(multinomial_seen, multinomial_unseen, 0.1, Calibration(0.58, 0.66, 8)),
    "complement": Variant(
        complement_seen, complement_unseen, 1.0, Calibration(0.11, 0.71, 8), uses_prior=False
    ),
    "bernoulli": Variant(
        bernoulli_seen, bernoulli_unseen, 0.1, Calibration(1.7, 0.53, 8), constant=bernoulli_constant
    ),
    "robinson": ROBINSON,
}

PRIORS: dict[str, Callable[[Floats], Floats]] = {
    "learned": lambda documents: documents,
    "laplace": lambda documents: documents + 1,
    "uniform": np.ones_like,
}
