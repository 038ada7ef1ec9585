"""How often each feature came with each label, kept so that one document is cheap to add or remove."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from textnb.bayes.matrix import KeyedMatrix, SparseRows
from textnb.core.arrays import (
    KEY_BITS,
    LOW_BITS,
    Arrays,
    Entries,
    Floats,
    Ints,
    Keys,
    find,
    low_bits,
    ranges,
    run_bounds,
    spans,
)

# Recent changes join the main matrix when this many cells have them. Each change copies the recent
# cells, and each joining copies the matrix, so this is a balance of the two.
_MOST_RECENT = 50_000
_NO_CELLS, _NONE = np.zeros(0, np.uint64), np.zeros(0, np.int64)


class Totals(NamedTuple):
    """Sums by label, (labels,), or for leave-one-out (documents, labels)."""

    documents: Floats
    occurrences: Floats
    n_features: Floats


def add_up(cells: Keys, values: Ints) -> tuple[Keys, Ints]:
    """Sort cells, add the values of equal ones, and drop those that come to zero."""
    order = cells.argsort(kind="stable")
    cells = cells[order]
    starts = run_bounds(cells)[:-1]
    sums = np.add.reduceat(values[order], starts, dtype=np.int64)
    kept = sums.nonzero()[0]
    return cells[starts[kept]], sums[kept]


def _rows_of(keys: Keys, cells: Keys, values: Ints) -> SparseRows:
    return SparseRows(cells.searchsorted(keys | LOW_BITS) - cells.searchsorted(keys), low_bits(cells), values)


class Counts:
    """A matrix of counts, features × labels, with recent changes held beside it. Its value never changes."""

    def __init__(
        self, matrix: KeyedMatrix | None = None, documents: Ints = _NONE, occurrences: Ints | None = None
    ) -> None:
        """`documents` and `occurrences`, the sums of the columns, are (labels,)."""
        matrix = matrix or KeyedMatrix.empty()
        # The matrix, the recent cells and their changes: one attribute, so that no thread sees half a swap.
        self._held: tuple[KeyedMatrix, Keys, Ints] = matrix, _NO_CELLS, _NONE
        self.documents: Ints = documents.astype(np.int64)
        if occurrences is None:
            occurrences = np.bincount(matrix.labels, matrix.values, len(documents))
        self.occurrences: Ints = occurrences.astype(np.int64)
        self.n_features = len(matrix)
        # Made on demand, for Bernoulli: how many features have each count, by label, and `absences`.
        self._histograms: dict[int, Ints] | None = None
        self._absences: tuple[float, Floats] = 0.0, np.zeros(0)

    def matrix(self) -> KeyedMatrix:
        """All the counts in one matrix."""
        matrix, cells, changes = self._held
        if len(cells):
            matrix += KeyedMatrix.of_cells(cells[changes != 0], changes[changes != 0])
            self._held = matrix, _NO_CELLS, _NONE
        return matrix

    @property
    def n_cells(self) -> int:
        """At most this many counts are above zero."""
        matrix, cells, _ = self._held
        return len(matrix.values) + len(cells)

    def entries(self) -> Entries:
        return self.matrix().entries()

    def relabelled(self, numbers: Ints, size: int) -> "Counts":
        documents, occurrences = (
            np.bincount(numbers, sums, size)[:size] for sums in (self.documents, self.occurrences)
        )
        return Counts(self.matrix().relabelled(numbers), documents, occurrences)

    def arrays(self, name: str) -> Arrays:
        return {"documents": self.documents, "occurrences": self.occurrences, **self.matrix().arrays(name)}

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> "Counts":
        return cls(KeyedMatrix.from_arrays(name, arrays), arrays["documents"], arrays["occurrences"])

    def totals(self) -> Totals:
        return Totals(self.documents * 1.0, self.occurrences * 1.0, np.array(float(self.n_features)))

    def rows(self, keys: Keys) -> SparseRows:
        """The counts of some features, whose keys are sorted and distinct."""
        matrix, recent_cells, changes = self._held
        rows = matrix.rows(keys)
        if not len(recent_cells):
            return rows
        starts = recent_cells.searchsorted(keys)
        recent = ranges(starts, recent_cells.searchsorted(keys | LOW_BITS) - starts)
        cells = np.concatenate([rows.cells(keys), recent_cells[recent]])
        return _rows_of(keys, *add_up(cells, np.concatenate([rows.values, changes[recent]])))

    def plus(self, entries: Entries, documents: Ints) -> "Counts":
        """With these added, which may be negative. Few entries cost the same in a model of any size."""
        cells, changes = entries.keys | entries.labels.astype(np.uint64), entries.values
        if (cells[1:] <= cells[:-1]).any():
            cells, changes = add_up(cells, changes)
        labels, size = low_bits(cells), len(documents)
        occurrences = np.bincount(labels, changes, size).astype(np.int64)
        occurrences[: len(self.occurrences)] += self.occurrences
        totals = documents.astype(np.int64)
        totals[: len(self.documents)] += self.documents
        if len(self._held[1]) > _MOST_RECENT:
            self.matrix()
        matrix, recent_cells, recent_changes = self._held
        if len(cells) > max(_MOST_RECENT, len(matrix.values) // 4):
            return Counts(self.matrix() + KeyedMatrix.of_cells(cells, changes), totals, occurrences)
        counts = Counts(matrix, totals, occurrences)
        counts._held = matrix, *_merged(recent_cells, recent_changes, cells, changes)
        cell_keys = cells & KEY_BITS
        starts = run_bounds(cell_keys)[:-1]
        keys = cell_keys[starts]
        before = self.rows(keys)
        after = np.bincount(before.owners(), before.values, len(keys))
        after = after + np.add.reduceat(changes, starts, dtype=np.int64)
        counts.n_features = self.n_features + int(np.count_nonzero(after) - np.count_nonzero(before.lengths))
        if self._histograms is not None:
            places, found = find(before.cells(keys), cells)
            old = np.zeros(len(cells), np.int64)
            old[found] = before.values[places[found]]
            counts._histograms = self._histograms.copy()
            counts._absences = self._absences[0], self._absences[1].copy()
            counts._recount(counts._histograms, labels, old, old + changes, documents)
        return counts

    def _recount(self, histograms: dict[int, Ints], labels: Ints, old: Ints, new: Ints, moved: Ints) -> None:
        for label in {*labels.tolist(), *moved.nonzero()[0].tolist()}:
            histogram = histograms.get(label, _NONE)
            histogram = np.append(
                histogram, np.zeros(max(self.documents[label] + 1 - len(histogram), 0), int)
            )
            chosen = labels == label
            np.subtract.at(histogram, old[chosen], 1)
            np.add.at(histogram, new[chosen], 1)
            histograms[label] = histogram
            self._absences[1][label : label + 1] = np.nan

    def histogram(self, label: int) -> tuple[Ints, Ints]:
        """The counts above zero that occur under a label, and how many features have each."""
        if self._histograms is None:
            matrix = self.matrix()
            pairs = np.sort(matrix.labels.astype(np.int64) << 47 | matrix.values)
            bounds = run_bounds(pairs >> 47).tolist()
            self._histograms = {
                int(pairs[start] >> 47): np.bincount(pairs[start:end] & (1 << 47) - 1)
                for start, end in pairwise(bounds)
            }
        histogram = self._histograms.get(label, np.zeros(1, np.int64))
        counts = histogram[1:].nonzero()[0] + 1
        return counts, histogram[counts]

    def absences(self, alpha: float) -> Floats:
        """Σ absence(count, documents) over each label's features. Only changed labels are summed anew."""
        cached_alpha, sums = self._absences
        if alpha != cached_alpha or len(sums) != len(self.documents):
            sums = np.full(len(self.documents), np.nan)
            self._absences = alpha, sums
        for label in np.isnan(sums).nonzero()[0].tolist():
            counts, features = self.histogram(label)
            sums[label] = features @ absence(counts, float(self.documents[label]), alpha)
        return sums


def _merged(old_cells: Keys, old_changes: Ints, cells: Keys, changes: Ints) -> tuple[Keys, Ints]:
    """The sum of two lists of sorted, distinct cells, with no sort."""
    places, found = find(old_cells, cells)
    new = ~found
    # Each new cell pushes those after it along by one.
    places += new.cumsum() - new
    old = np.ones(len(old_cells) + np.count_nonzero(new), dtype=np.bool_)
    old[places[new]] = False
    merged_cells, merged_changes = np.empty(len(old), np.uint64), np.zeros(len(old), np.int64)
    merged_cells[old], merged_changes[old] = old_cells, old_changes
    merged_cells[places] = cells
    merged_changes[places] += changes
    return merged_cells, merged_changes


def absence(counts: Ints | Floats, documents: Ints | Floats | float, alpha: float) -> Floats:
    """log P(feature absent | label), less what it would be for a feature never seen with the label."""
    logs: Floats = np.log(np.maximum(documents - counts, 0) + alpha) - np.log(documents + alpha)
    return logs


class CellCounter:
    """Counts a stream of cells in memory that follows the distinct ones."""

    # Sorting this many cells at once costs less than merging them into the matrix bit by bit.
    _PILE = 8_000_000

    def __init__(self) -> None:
        self._matrices: list[KeyedMatrix] = []
        self._pile: list[Keys] = []
        self._piled = 0

    def add(self, cells: Keys) -> None:
        self._pile.append(cells)
        self._piled += len(cells)
        if self._piled >= self._PILE:
            self._count_pile()

    def matrix(self) -> KeyedMatrix:
        self._count_pile()
        return sum(reversed(self._matrices), KeyedMatrix.empty())

    def _count_pile(self) -> None:
        if not self._pile:
            return
        cells = np.concatenate(self._pile)
        self._pile, self._piled = [], 0
        cells.sort()
        bounds = run_bounds(cells)
        cells = cells[bounds[:-1]]
        matrix = KeyedMatrix.of_cells(cells, spans(bounds).astype(np.int32))
        del cells, bounds
        # Only matrices of like size are merged, so a growing vocabulary costs n log n, not n².
        while self._matrices and len(self._matrices[-1].values) < 4 * len(matrix.values):
            matrix += self._matrices.pop()
        self._matrices.append(matrix)
