"""The incidence matrix of documents and features, and its products with the model's weights.

Every sum here takes a document's features in the order of their keys. So a score is the same to the last
bit in a batch of any size, and with or without a table of weights.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.matrix import SparseRows, bounds_of, sparse
from textnb.core.arrays import Floats, Ints, ranges, spans

if TYPE_CHECKING:
    from scipy.sparse import csc_array

# Below this many entries, setting up SciPy's product takes longer than doing without.
_WORTH_SCIPY = 20_000
_NUMBERS_AN_ENTRY = 20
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
    if len(rows) * table.shape[1] > _WORTH_SCIPY * _NUMBERS_AN_ENTRY:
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
