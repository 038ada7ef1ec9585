"""The kinds of naive Bayes, each in the form of form.py."""

from collections.abc import Callable

import numpy as np

from textnb.arrays import Floats
from textnb.bayes.calibration import Calibration
from textnb.bayes.counts import Totals, absence
from textnb.bayes.form import Cells, Variant
from textnb.bayes.robinson import ROBINSON


def multinomial_seen(cells: Cells, alpha: float) -> Floats:
    """P(feature | label) = (count + α) / (occurrences + α·V)."""
    seen: Floats = np.log(cells.counts + alpha) - np.log(alpha)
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
    everywhere = cells.feature_totals()
    seen: Floats = np.log(everywhere + alpha) - np.log(everywhere - cells.counts + alpha)
    return seen


def complement_unseen(totals: Totals, alpha: float) -> Floats:
    elsewhere = totals.occurrences.sum(axis=-1, keepdims=True) - totals.occurrences
    unseen: Floats = np.log(elsewhere + alpha * np.maximum(totals.n_features, 1))
    return unseen


def concentration(cells: Cells) -> Floats:
    """1 for a feature of one label, falling with the entropy of its rates under the labels.

    Words that every label uses are many, and their small, correlated votes would drown the telling ones.
    """
    rates = cells.counts / cells.label_documents
    shares = rates / cells.by_feature(rates)[cells.features]
    importance: Floats = 1 + cells.by_feature(shares * np.log(shares)) / np.log(max(cells.n_labels, 1) + 1)
    return importance


# Each calibration has the least log loss over leave-one-out scores on the benchmark's nine training sets.
VARIANTS = {
    "weighted": Variant(multinomial_seen, multinomial_unseen, 0.3, Calibration(0.48, 0.58), concentration),
    "multinomial": Variant(multinomial_seen, multinomial_unseen, 0.1, Calibration(0.75, 0.66)),
    "complement": Variant(complement_seen, complement_unseen, 1.0, Calibration(0.14, 0.71), uses_prior=False),
    "bernoulli": Variant(
        bernoulli_seen, bernoulli_unseen, 0.1, Calibration(2.2, 0.53), constant=bernoulli_constant
    ),
    "robinson": ROBINSON,
}

PRIORS: dict[str, Callable[[Floats], Floats]] = {
    "learned": lambda documents: documents,
    "laplace": lambda documents: documents + 1,
    "uniform": np.ones_like,
}
