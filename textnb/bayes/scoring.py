"""The one path from counts to log scores, for classifying, tuning and explaining alike.

Every sum here takes a document's features in the order of their keys. So a score is the same to the last
bit in a batch of any size, and with or without a table of weights.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.counts import Counts, Totals
from textnb.bayes.matrix import SparseRows, bounds_of, sparse
from textnb.bayes.variants import PRIORS, VARIANTS, Cells
from textnb.core.arrays import Floats, Ints, ranges, spans

if TYPE_CHECKING:
    from scipy.sparse import csc_array

# Below this many entries, setting up SciPy's product takes longer than doing without.
_WORTH_SCIPY = 20_000
_NUMBERS_AN_ENTRY = 20
# The table of two labels is summed about as soon column by column, which saves importing SciPy.
_NARROW = 4
# Multiplying whole rows beats picking out their cells, if at least one number in this many is a cell.
_SPARSEST = 20
# A block of whole rows with this many numbers stays in the CPU's cache.
_BLOCK = 100_000
_Block = tuple["csc_array[Any]", int, Ints]


class Incidence:
    """Which documents of a batch have which features. `rows` has a row of the model for each feature."""

    def __init__(self, batch: Batch, rows: SparseRows, n_labels: int) -> None:
        self.batch, self.rows, self.n_labels = batch, rows, n_labels
        self._uses, self._bounds = spans(batch.bounds), bounds_of(rows.lengths)

    def sum_rows(self, values: Floats) -> Floats:
        """(features,) to (documents,): the sum over each document's features."""
        sums = np.bincount(self.batch.documents, values.repeat(self._uses), self.batch.size)
        return sums.astype(np.float64, copy=False)

    def sum_cells(self, values: Floats) -> Floats:
        """(cells,) to (documents, labels): the sum over the cells of each document's features."""
        batch, rows, bounds = self.batch, self.rows, self._bounds
        if len(batch.documents) <= _WORTH_SCIPY:
            lengths = rows.lengths.repeat(self._uses)
            cells = ranges(bounds[:-1].repeat(self._uses), lengths)
            places = (batch.documents * self.n_labels).repeat(lengths) + rows.labels[cells]
            sums = np.bincount(places, values[cells], batch.size * self.n_labels)
            return sums.astype(np.float64, copy=False).reshape(batch.size, self.n_labels)
        if len(rows.lengths) * self.n_labels > _SPARSEST * len(values):
            matrix = sparse(np.ones(len(batch.documents)), batch.documents, batch.bounds, batch.size).T
            return np.asarray((matrix.tocsr() @ sparse(values, rows.labels, bounds, self.n_labels)).toarray())
        product = np.zeros((batch.size, self.n_labels))
        for incidence, start, targets in self._blocks:
            block = np.zeros((incidence.shape[1], self.n_labels))
            block[: batch.size] = product
            block.ravel()[targets] = values[start : start + len(targets)]
            product = incidence @ block
        return product

    @cached_property
    def _blocks(self) -> list[_Block]:
        """For each run of features: documents × a dense block, its first cell, and the cells' places in it.

        A block opens with a row for each document's sums so far, so that the order of adding is kept.
        """
        batch, rows = self.batch, self.rows
        blocks: list[_Block] = []
        own, step = np.arange(batch.size), max(_BLOCK // self.n_labels, 2 * batch.size)
        for first in range(0, len(rows.lengths), step):
            uses, lengths = batch.bounds[first : first + step + 1], rows.lengths[first : first + step]
            documents = np.concatenate([own, batch.documents[uses[0] : uses[-1]]])
            bounds = np.concatenate([own, uses + (batch.size - uses[0])])
            start = int(self._bounds[first])
            places = (np.arange(batch.size, len(bounds) - 1) * self.n_labels).repeat(lengths)
            places += rows.labels[start : start + len(places)]
            blocks.append((sparse(np.ones(len(documents)), documents, bounds, batch.size).T, start, places))
        return blocks


def sum_dense(batch: Batch, table: Floats, rows: Ints) -> Floats:
    """(documents, the table's columns): the sum over each document's features, which have these `rows`."""
    sums: Floats
    if len(rows) < len(batch.documents):
        rows = rows.repeat(spans(batch.bounds))
    if batch.size > 1 and table.shape[1] <= _NARROW:
        by_column = [np.bincount(batch.documents, column.take(rows), batch.size) for column in table.T]
        sums = np.stack(by_column, axis=1, dtype=np.float64)
    elif len(rows) * table.shape[1] > _WORTH_SCIPY * _NUMBERS_AN_ENTRY:
        from scipy.sparse import coo_array

        entries = np.ones(len(rows)), (batch.documents.astype(rows.dtype), rows)
        sums = coo_array(entries, (batch.size, len(table))) @ table
    elif batch.size == 1:
        sums = np.add.reduce(table.take(rows, axis=0))
    else:
        places = (batch.documents * table.shape[1])[:, None] + np.arange(table.shape[1])
        sums = np.zeros(batch.size * table.shape[1])
        np.add.at(sums, places.ravel(), table.take(rows, axis=0).ravel())
    return sums.reshape(batch.size, table.shape[1])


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
