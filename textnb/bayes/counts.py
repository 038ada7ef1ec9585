"""How often each feature came with each label, kept so that one document is cheap to add or remove."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from textnb.arrays import KEY_BITS, LOW_BITS, Floats, Ints, Keys, find, low_bits, ranges, run_bounds, spans
from textnb.bayes.table import Rows, Table

# Recent changes join the main table when this many cells have them. Each change copies the recent
# cells, and each joining copies the table, so this is a balance of the two.
_MOST_RECENT = 50_000


class Totals(NamedTuple):
    """Sums by label. For leave-one-out, each has a leading axis of documents."""

    documents: Floats
    occurrences: Floats
    n_features: Floats


def add_up(cells: Keys, values: Ints) -> tuple[Keys, Ints]:
    """Sort cells, add the values of equal ones, and drop those that come to zero."""
    order = cells.argsort(kind="stable")
    cells = cells[order]
    starts = run_bounds(cells)[:-1]
    sums = np.add.reduceat(values[order], starts)
    kept = sums.nonzero()[0]
    return cells[starts[kept]], sums[kept]


def _rows_of(keys: Keys, cells: Keys, values: Ints) -> Rows:
    return Rows(cells.searchsorted(keys | LOW_BITS) - cells.searchsorted(keys), low_bits(cells), values)


class Counts:
    """A table of counts, features × labels, with recent changes held beside it."""

    def __init__(self, table: Table, documents: Ints, occurrences: Ints | None = None) -> None:
        self._table = table
        self._recent_cells: Keys = np.zeros(0, np.uint64)
        self._recent_changes: Ints = np.zeros(0, np.int64)
        self.documents: Ints = documents.astype(np.int64)
        if occurrences is None:
            occurrences = np.bincount(table.labels, table.values, len(documents))
        self.occurrences: Ints = occurrences.astype(np.int64)
        self.n_features = len(table)
        self.drop_caches()

    def drop_caches(self) -> None:
        """These alone are changed in place. They serve Bernoulli, and are made on demand."""
        # How many features have each count, by label.
        self._histograms: dict[int, Ints] | None = None
        self._absence_alpha = 0.0
        self._absences: Floats = np.zeros(0)

    def table(self) -> Table:
        """All the counts in one table."""
        if len(self._recent_cells):
            cells, changes = self._recent_cells, self._recent_changes
            joined = self._table + Table.of_cells(cells[changes != 0], changes[changes != 0])
            self._table, self._recent_cells, self._recent_changes = (
                joined,
                cells[:0].copy(),
                changes[:0].copy(),
            )
        return self._table

    def totals(self) -> Totals:
        return Totals(self.documents * 1.0, self.occurrences * 1.0, np.array(float(self.n_features)))

    def rows(self, keys: Keys) -> Rows:
        """The counts of some features, whose keys are sorted and distinct."""
        rows = self._table.rows(keys)
        if not len(self._recent_cells):
            return rows
        starts = self._recent_cells.searchsorted(keys)
        recent = ranges(starts, self._recent_cells.searchsorted(keys | LOW_BITS) - starts)
        cells = np.concatenate([rows.cells(keys), self._recent_cells[recent]])
        return _rows_of(keys, *add_up(cells, np.concatenate([rows.values, self._recent_changes[recent]])))

    def add_label(self) -> None:
        self.documents, self.occurrences = np.append(self.documents, 0), np.append(self.occurrences, 0)

    def change(self, cells: Keys, changes: Ints, documents: Ints) -> None:
        """Add `changes`, which may be negative, to sorted and distinct cells, and `documents` by label."""
        if len(self._recent_cells) > _MOST_RECENT:
            self.table()
        labels = low_bits(cells)
        self.documents = self.documents + documents
        self.occurrences = self.occurrences + np.bincount(labels, changes, len(documents)).astype(np.int64)
        if len(cells) > max(_MOST_RECENT, len(self._table.values) // 4):
            self._table = self.table() + Table.of_cells(cells, changes)
            self.n_features = len(self._table)
            self.drop_caches()
            return
        cell_keys = cells & KEY_BITS
        starts = run_bounds(cell_keys)[:-1]
        keys = cell_keys[starts]
        before = self.rows(keys)
        after = np.bincount(before.owners(), before.values, len(keys)) + np.add.reduceat(changes, starts)
        self.n_features += int(np.count_nonzero(after) - np.count_nonzero(before.lengths))
        if self._histograms is not None:
            places, found = find(before.cells(keys), cells)
            old = np.zeros(len(cells), np.int64)
            old[found] = before.values[places[found]]
            self._recount(self._histograms, labels, old, old + changes, documents)
        self._remember(cells, changes)

    def _remember(self, cells: Keys, changes: Ints) -> None:
        places, found = find(self._recent_cells, cells)
        new = ~found
        # Each new cell pushes those after it along by one.
        places += new.cumsum() - new
        old = np.ones(len(self._recent_cells) + np.count_nonzero(new), dtype=np.bool_)
        old[places[new]] = False
        merged_cells, merged_changes = np.empty(len(old), np.uint64), np.zeros(len(old), np.int64)
        merged_cells[old], merged_changes[old] = self._recent_cells, self._recent_changes
        merged_cells[places] = cells
        merged_changes[places] += changes
        self._recent_cells, self._recent_changes = merged_cells, merged_changes

    def _recount(self, histograms: dict[int, Ints], labels: Ints, old: Ints, new: Ints, moved: Ints) -> None:
        for label in {*labels.tolist(), *moved.nonzero()[0].tolist()}:
            histogram = histograms.get(label, np.zeros(1, np.int64))
            if len(histogram) <= self.documents[label]:
                histogram = np.pad(histogram, (0, int(self.documents[label])))
            chosen = labels == label
            np.subtract.at(histogram, old[chosen], 1)
            np.add.at(histogram, new[chosen], 1)
            histograms[label] = histogram
            self._absences[label : label + 1] = np.nan

    def histogram(self, label: int) -> tuple[Ints, Ints]:
        """The counts above zero that occur under a label, and how many features have each."""
        if self._histograms is None:
            table = self.table()
            pairs = np.sort(table.labels.astype(np.int64) << 47 | table.values)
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
        if alpha != self._absence_alpha or len(self._absences) != len(self.documents):
            self._absence_alpha, self._absences = alpha, np.full(len(self.documents), np.nan)
        for label in np.isnan(self._absences).nonzero()[0].tolist():
            counts, features = self.histogram(label)
            self._absences[label] = features @ absence(counts, float(self.documents[label]), alpha)
        return self._absences


def absence(counts: Ints | Floats, documents: Ints | Floats | float, alpha: float) -> Floats:
    """log P(feature absent | label), less what it would be for a feature never seen with the label."""
    logs: Floats = np.log(np.maximum(documents - counts, 0) + alpha) - np.log(documents + alpha)
    return logs


class Tally:
    """Counts a stream of cells in memory that follows the distinct ones."""

    # Sorting this many cells at once costs less than merging them into the table bit by bit.
    _PILE = 4_000_000

    def __init__(self) -> None:
        self._tables: list[Table] = []
        self._pile: list[Keys] = []
        self._piled = 0

    def add(self, cells: Keys) -> None:
        self._pile.append(cells)
        self._piled += len(cells)
        if self._piled >= self._PILE:
            self._count_pile()

    def table(self) -> Table:
        self._count_pile()
        return sum(reversed(self._tables), Table.empty())

    def _count_pile(self) -> None:
        if not self._pile:
            return
        cells = np.concatenate(self._pile)
        self._pile, self._piled = [], 0
        cells.sort()
        bounds = run_bounds(cells)
        cells = cells[bounds[:-1]]
        table = Table.of_cells(cells, spans(bounds).astype(np.int32))
        del cells, bounds
        # Only tables of like size are merged, so a growing vocabulary costs n log n, not n².
        while self._tables and len(self._tables[-1].values) < 4 * len(table.values):
            table += self._tables.pop()
        self._tables.append(table)
