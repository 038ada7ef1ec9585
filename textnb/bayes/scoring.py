"""The one path from counts to log scores, for classifying, tuning and explaining alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.counts import Counts, Totals
from textnb.bayes.incidence import Incidence
from textnb.bayes.matrix import SparseRows
from textnb.bayes.variants import PRIORS, VARIANTS, Cells
from textnb.core.arrays import Floats, Ints


class Formula(NamedTuple):
    """Which naive Bayes to score with."""

    variant: str
    alpha: float
    prior: str


class Terms(NamedTuple):
    """A formula's numbers for one batch; see variants.py for how they add up."""

    importance: Floats  # (features,); 0 for a feature that is not known
    seen: Floats  # (cells,), already times importance
    unseen: Floats  # (labels,), like the next two
    constant: Floats
    prior: Floats


@dataclass(frozen=True)
class Evidence:
    """What the counts say of a batch, before any formula is applied."""

    incidence: Incidence
    cells: Cells
    totals: Totals
    absences: Callable[[float], Floats]
    # (labels,): added for each feature, like the formula's `unseen`.
    bias: Floats | float = 0.0

    @cached_property
    def known(self) -> Floats:
        """(documents,): how many of each one's features are known."""
        return self.incidence.sum_rows(np.sign(self.incidence.rows.lengths, dtype=np.float64))

    @cached_property
    def _importances(self) -> dict[str, Floats]:
        return {}

    def terms(self, formula: Formula) -> Terms:
        variant, alpha = VARIANTS[formula.variant], formula.alpha
        seen = variant.seen(self.cells, alpha)
        if formula.variant not in self._importances:
            weigh = variant.importance
            known = self.incidence.rows.lengths > 0
            self._importances[formula.variant] = known * (weigh(self.cells) if weigh else 1.0)
        importance = self._importances[formula.variant]
        if variant.importance:
            seen *= importance[self.cells.features]
        documents = self.totals.documents
        constant: Floats = np.zeros(documents.shape)
        if variant.constant:
            constant = variant.constant(self.totals, self.absences(alpha), alpha)
        # A label with no documents left gets no column in the end; the floor only keeps its log finite.
        shares = np.maximum(PRIORS[formula.prior if variant.uses_prior else "uniform"](documents), 1)
        prior = np.log(shares / shares.sum(axis=-1, keepdims=True))
        return Terms(importance, seen, variant.unseen(self.totals, alpha) + self.bias, constant, prior)

    def scores(self, formula: Formula) -> Floats:
        """Log scores, documents × labels."""
        terms = self.terms(formula)
        scores = self.incidence.sum_cells(terms.seen)
        scores += self.incidence.sum_rows(terms.importance)[:, None] * terms.unseen
        scores += terms.constant + terms.prior
        return scores

    def pooled(self, columns: Ints, pools: Ints) -> "Evidence":
        """What it would be if only these columns had been counted, each under the number of its pool."""
        rows, size = self.incidence.rows, int(pools.max()) + 1
        pool_of = np.full(self.incidence.n_labels, -1)
        pool_of[columns] = pools
        kept = pool_of[rows.labels] >= 0
        places = self.cells.features[kept] * size + pool_of[rows.labels[kept]]
        cells, inverse = np.unique(places, return_inverse=True)
        counts = np.bincount(inverse, rows.values[kept], len(cells))
        rows = SparseRows(np.bincount(cells // size, minlength=len(rows.lengths)), cells % size, counts)
        documents, occurrences = (np.bincount(pools, sums[columns]) * 1.0 for sums in self.totals[:2])
        return replace(
            self,
            incidence=Incidence(self.incidence.batch, rows, size),
            cells=cells_of(rows, documents[rows.labels], float(documents.sum()), size),
            totals=self.totals._replace(documents=documents, occurrences=occurrences),
        )


def cells_of(
    rows: SparseRows, label_documents: Ints | Floats, all_documents: Floats | float, n_labels: int
) -> Cells:
    counts, sizes = (array.astype(np.float64, copy=False) for array in (rows.values, label_documents))
    return Cells(counts, rows.owners(), sizes, all_documents, len(rows.lengths), n_labels)


def gather(counts: Counts, batch: Batch) -> Evidence:
    """Look a batch's features up. No other feature is touched, so the model's size hardly matters."""
    rows, documents = counts.rows(batch.keys), counts.documents
    cells = cells_of(rows, documents[rows.labels], float(documents.sum()), int(np.count_nonzero(documents)))
    return Evidence(Incidence(batch, rows, len(documents)), cells, counts.totals(), counts.absences)
