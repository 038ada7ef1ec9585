"""The one path from counts to log scores, for classifying, tuning and explaining alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textnb.arrays import Floats, Ints, spans
from textnb.batch import Batch
from textnb.bayes.counts import Counts, Totals
from textnb.bayes.form import Cells
from textnb.bayes.table import Rows, bounds_of, sparse
from textnb.bayes.variants import PRIORS, VARIANTS

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Formula(NamedTuple):
    """Which naive Bayes to score with."""

    variant: str
    alpha: float
    prior: str


class Links:
    """Which documents have which rows of a table: a documents × rows matrix, and its products."""

    def __init__(self, batch: Batch, rows: Rows, n_labels: int) -> None:
        self.batch, self.rows, self.n_labels = batch, rows, n_labels
        self._uses = spans(batch.bounds)

    @cached_property
    def _matrix(self) -> "csr_array[Any]":
        batch = self.batch
        return sparse(np.ones(len(batch.documents)), batch.documents, batch.bounds, batch.size).T.tocsr()

    def sum_rows(self, values: Floats) -> Floats:
        """For each document, the sum of one value per row."""
        sums = np.bincount(self.batch.documents, values.repeat(self._uses), self.batch.size)
        return sums.astype(np.float64, copy=False)

    def sum_cells(self, values: Floats) -> Floats:
        """For each document and label, the sum of one value per cell."""
        rows = self.rows
        if self.batch.size == 1:  # Setting up SciPy's product would take longer than all the rest.
            sums = np.bincount(rows.labels, values * self._uses.repeat(rows.lengths), self.n_labels)
            return sums.astype(np.float64, copy=False)[None]
        weights = sparse(values, rows.labels, bounds_of(rows.lengths), self.n_labels)
        product: Floats = (self._matrix @ weights).toarray()
        return product


class Terms(NamedTuple):
    """A formula's numbers for one batch; see form.py for how they add up."""

    importance: Floats  # by row; 0 for a feature that is not known
    seen: Floats  # by cell, already times importance
    unseen: Floats  # by label, like the next two
    constant: Floats
    prior: Floats


@dataclass(frozen=True)
class Evidence:
    """What the counts say of a batch, before any formula is applied."""

    links: Links
    cells: Cells
    totals: Totals
    absences: Callable[[float], Floats]

    @cached_property
    def sizes(self) -> Floats:
        """For each document, how many of its features are known, and how many it has."""
        known = self.links.sum_rows(np.sign(self.links.rows.lengths, dtype=np.float64))
        return np.array([known, self.links.batch.lengths()]).T

    @cached_property
    def _importances(self) -> dict[str, Floats]:
        return {}

    def terms(self, formula: Formula) -> Terms:
        variant, alpha = VARIANTS[formula.variant], formula.alpha
        seen = variant.seen(self.cells, alpha)
        if formula.variant not in self._importances:
            weigh = variant.importance
            known = self.links.rows.lengths > 0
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
        return Terms(importance, seen, variant.unseen(self.totals, alpha), constant, prior)

    def scores(self, formula: Formula) -> Floats:
        """Log scores, documents × labels."""
        terms = self.terms(formula)
        scores = self.links.sum_cells(terms.seen)
        scores += self.links.sum_rows(terms.importance)[:, None] * terms.unseen
        scores += terms.constant + terms.prior
        return scores


def cells_of(rows: Rows, label_documents: Ints, all_documents: Floats | float, n_labels: int) -> Cells:
    counts = rows.values.astype(np.float64)
    return Cells(counts, rows.owners(), label_documents * 1.0, all_documents, len(rows.lengths), n_labels)


def gather(counts: Counts, batch: Batch) -> Evidence:
    """Look a batch's features up. No other feature is touched, so the model's size hardly matters."""
    rows, documents = counts.rows(batch.keys), counts.documents
    cells = cells_of(rows, documents[rows.labels], float(documents.sum()), int(np.count_nonzero(documents)))
    return Evidence(Links(batch, rows, len(documents)), cells, counts.totals(), counts.absences)
