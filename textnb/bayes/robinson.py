"""The variant for mail: Robinson's estimate (Linux Journal, 2003), for any number and size of labels.

For two labels, a feature's weight is the log-odds of (α + n·p) / (2α + n), where p compares its rates
under the labels. Robinson's n is how many messages have the feature. Ours is how many would if the labels
were of one size: beside a thousand good mails, ten spams that lack a word say little about it.
"""

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.calibration import Calibration
from textnb.bayes.counts import Totals
from textnb.bayes.form import Cells, Variant

# On P(spam): spam at the first or above, ham at the second or below, and unsure between.
SPAM_CUTOFF = 0.9
HAM_CUTOFF = 0.2

# Without the handicap, a big Inbox beside a small Junk folder lets most spam through. It sets in at this
# many messages, so that a label of one or two does not claim every text.
_HANDICAP = 0.3
_HANDICAP_FROM = 250


def robinson_seen(cells: Cells, alpha: float) -> Floats:
    """log(α + the feature's rate under the label · the common size), less what it is at a rate of 0."""
    seen: Floats = np.log1p(cells.counts / cells.label_documents * _common_size(cells) / alpha)
    return seen


def _common_size(cells: Cells) -> Floats:
    """The harmonic mean of a label's size and the others' mean size, averaged over the feature's labels."""
    others = np.maximum(cells.all_documents - cells.label_documents, 1) / max(cells.n_labels - 1, 1)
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
