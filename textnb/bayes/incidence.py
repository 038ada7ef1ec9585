"""The incidence matrix of documents and features, and its products with the model's weights."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textnb.arrays import Floats, Ints, ranges, spans
from textnb.batch import Batch
from textnb.bayes.matrix import SparseRows, bounds_of, sparse

if TYPE_CHECKING:
    from scipy.sparse import csc_array

# Below this many entries, setting up SciPy's product takes longer than doing without.
_WORTH_SCIPY = 20_000
# Multiplying a whole row beats picking out its cells, if at least one label in this many has one.
_FULL = 16


class _FullRows(NamedTuple):
    """The rows of common words, which are few, and yet most of the work."""

    # Documents × these rows.
    matrix: "csc_array[Any]"
    cells: Ints
    # Where each of those cells goes in a block of these rows × labels.
    places: Ints


class Incidence:
    """Which documents of a batch have which features. `rows` has a row of the model for each feature."""

    def __init__(self, batch: Batch, rows: SparseRows, n_labels: int) -> None:
        self.batch, self.rows, self.n_labels = batch, rows, n_labels
        self._uses = spans(batch.bounds)

    def sum_rows(self, values: Floats) -> Floats:
        """(features,) to (documents,): the sum over each document's features."""
        sums = np.bincount(self.batch.documents, values.repeat(self._uses), self.batch.size)
        return sums.astype(np.float64, copy=False)

    def sum_cells(self, values: Floats) -> Floats:
        """(cells,) to (documents, labels): the sum over the cells of each document's features."""
        full, cells, places = self._plan
        sums = np.bincount(places, values[cells], self.batch.size * self.n_labels)
        by_document = sums.astype(np.float64, copy=False).reshape(self.batch.size, self.n_labels)
        if full:
            block = np.zeros((full.matrix.shape[1], self.n_labels))
            block.ravel()[full.places] = values[full.cells]
            by_document += full.matrix @ block
        return by_document

    @cached_property
    def _plan(self) -> tuple[_FullRows | None, Ints, Ints]:
        """The full rows, and then each use of any other cell, with its place in documents × labels."""
        batch, rows, uses = self.batch, self.rows, self._uses
        lengths, starts, full = rows.lengths, bounds_of(rows.lengths)[:-1], None
        if len(batch.documents) > _WORTH_SCIPY:
            # The block of full rows takes no more memory than the list of their uses would.
            is_full = lengths * np.minimum(uses, _FULL) >= self.n_labels
            chosen = is_full.nonzero()[0]
            documents = batch.documents[is_full.repeat(uses)]
            matrix = sparse(np.ones(len(documents)), documents, bounds_of(uses[chosen]), batch.size).T
            cells = ranges(starts[chosen], lengths[chosen])
            places = (np.arange(len(chosen)) * self.n_labels).repeat(lengths[chosen]) + rows.labels[cells]
            full, lengths = _FullRows(matrix, cells, places), lengths * ~is_full
        lengths = lengths.repeat(uses)
        cells = ranges(starts.repeat(uses), lengths)
        return full, cells, (batch.documents * self.n_labels).repeat(lengths) + rows.labels[cells]
