"""The variant for mail: Robinson's estimate (Linux Journal, 2003), each label against the rest."""

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.calibration import Calibration
from textnb.bayes.counts import Totals
from textnb.bayes.form import Cells, Variant


def robinson_seen(cells: Cells, alpha: float) -> Floats:
    """The log-odds of (α/2 + n·p) / (α + n), less what they are at p = 0.

    n messages have the feature, and p compares its rate under the label with its rate elsewhere.
    """
    everywhere = cells.feature_totals()
    here = cells.counts / cells.label_documents
    elsewhere = (everywhere - cells.counts) / np.maximum(cells.all_documents - cells.label_documents, 1)
    strength = 2 * everywhere / alpha
    share = here / (here + elsewhere)
    seen: Floats = np.log1p(strength * share) - np.log1p(strength * (1 - share)) + np.log1p(strength)
    return seen


def robinson_unseen(totals: Totals, alpha: float) -> Floats:
    return np.zeros(totals.documents.shape)


ROBINSON = Variant(robinson_seen, robinson_unseen, 0.3, Calibration(0.5, 1.0), uses_prior=False)

# On P(spam): spam at the first or above, ham at the second or below, and unsure between.
SPAM_CUTOFF = 0.95
HAM_CUTOFF = 0.5
