"""A sparse matrix with a row for each key and a column for each label."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textnb.core.arrays import (
    KEY_BITS,
    LOW_BITS,
    Arrays,
    Bools,
    Entries,
    Ints,
    Keys,
    find,
    is_first,
    mix,
    ranges,
    representatives,
    run_bounds,
    spans,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_COLUMNS = int(LOW_BITS) + 1


def sparse(values: NDArray[Any], columns: Ints, bounds: Ints, width: int) -> "csr_array[Any]":
    """SciPy's view of compressed rows. It is imported here because one short text does without it."""
    from scipy.sparse import csr_array

    index = np.int32 if max(len(values), len(bounds), width) < 2**31 else np.int64
    arrays = (values, columns.astype(index, copy=False), bounds.astype(index, copy=False))
    return csr_array(arrays, shape=(len(bounds) - 1, width))


def bounds_of(lengths: Ints) -> Ints:
    bounds = np.zeros(len(lengths) + 1, dtype=np.int64)
    lengths.cumsum(out=bounds[1:])
    return bounds


class SparseRows(NamedTuple):
    """The stored cells of some rows, row after row. `lengths` is (rows,), and the others are (cells,)."""

    lengths: Ints
    labels: Ints
    values: NDArray[Any]

    def owners(self) -> Ints:
        """Each cell's row."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    def cells(self, keys: Keys) -> Keys:
        """Each cell's feature key, with its label in the low bits."""
        return keys.repeat(self.lengths) | self.labels.astype(np.uint64)


@dataclass(frozen=True, eq=False)
class KeyedMatrix:
    """The arrays of a scipy.sparse CSR matrix, and the sorted keys that name its rows.

    No row is empty and no stored value is zero. A matrix is never changed in place.
    """

    keys: Keys
    bounds: Ints
    labels: Ints
    values: NDArray[Any]

    @classmethod
    def empty(cls) -> "KeyedMatrix":
        return cls.of_cells(np.zeros(0, np.uint64), np.zeros(0, np.int64))

    @classmethod
    def of_cells(cls, cells: Keys, values: NDArray[Any]) -> "KeyedMatrix":
        """From sorted, distinct cells: feature keys with a label's number in their low bits."""
        keys = cells & KEY_BITS
        bounds = run_bounds(keys)
        return cls(keys[bounds[:-1]], bounds, cells.astype(np.uint16), values)

    @classmethod
    def of_triples(cls, keys: Keys, labels: Ints, values: NDArray[Any]) -> "KeyedMatrix":
        """From (key, label, value) triples in any order. Repeats add up."""
        order = keys.argsort()
        keys = keys[order]
        bounds = run_bounds(keys)
        matrix = sparse(values[order].astype(np.int64), labels[order], bounds, _COLUMNS)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return cls._of_matrix(keys[bounds[:-1]], matrix)

    @classmethod
    def _of_matrix(cls, keys: Keys, matrix: "csr_array[Any]") -> "KeyedMatrix":
        kept = is_first(matrix.indptr)
        return cls(keys[kept[1:]], matrix.indptr[kept], matrix.indices.astype(np.uint16), matrix.data.copy())

    def __len__(self) -> int:
        return len(self.keys)

    def __add__(self, other: "KeyedMatrix") -> "KeyedMatrix":
        """The sum, cell by cell. Cells and rows that come to zero are gone."""
        if not (len(self) and len(other)):
            return self if len(self) else other
        keys = np.concatenate([self.keys, other.keys])
        order = keys.argsort(kind="stable")  # Merges the two sorted runs in one pass.
        keys = keys[order]
        ends = run_bounds(keys)
        lengths = np.concatenate([spans(self.bounds), spans(other.bounds)])[order]
        both = bounds_of(lengths)[ends]
        lengths[order >= len(self)] = 0
        mine = bounds_of(lengths)[ends]
        keys = keys[ends[:-1]]
        del order, ends, lengths
        # Counts are held in as few bytes as they need, so a sum may need more.
        largest = sum(int(np.abs(table.values).max()) for table in (self, other))
        wide = np.int32 if largest < 2**31 else np.int64
        left = sparse(self.values.astype(wide, copy=False), self.labels, mine, _COLUMNS)
        right = sparse(other.values.astype(wide, copy=False), other.labels, both - mine, _COLUMNS)
        return KeyedMatrix._of_matrix(keys, left + right)

    def rows(self, keys: Keys) -> SparseRows:
        """A row for each key, which is empty if the matrix lacks it."""
        places, found = find(self.keys, keys)
        starts = self.bounds[places].astype(np.int64, copy=False)
        lengths = self.bounds[places + found] - starts
        cells = ranges(starts, lengths)
        return SparseRows(lengths, self.labels[cells], self.values[cells])

    def distinct_rows(self) -> tuple[Bools, Ints]:
        """Which rows cover every content with few repeats, and each row's equal among those. Both (rows,)."""
        cells = self.values.astype(np.uint64) << np.uint64(16)
        cells |= self.labels.astype(np.uint16, copy=False)
        equals = representatives(np.add.reduceat(mix(cells), self.bounds[:-1]))
        chosen = equals == np.arange(len(equals))
        return chosen, (chosen.cumsum(dtype=np.int32) - 1)[equals]

    def select(self, chosen: Bools) -> "KeyedMatrix":
        lengths = spans(self.bounds)
        cells = chosen.repeat(lengths)
        return KeyedMatrix(
            self.keys[chosen], bounds_of(lengths[chosen]), self.labels[cells], self.values[cells]
        )

    def relabelled(self, numbers: Ints) -> "KeyedMatrix":
        """With label n now called numbers[n]."""
        if not len(self) or (numbers == np.arange(len(numbers))).all():
            return self
        matrix = sparse(self.values.copy(), numbers[self.labels], self.bounds, _COLUMNS)
        matrix.sort_indices()
        return KeyedMatrix(self.keys, self.bounds, matrix.indices.astype(np.uint16), matrix.data)

    def entries(self) -> Entries:
        return Entries(self.keys.repeat(spans(self.bounds)), self.labels, self.values)

    def arrays(self, name: str) -> Arrays:
        """As a model file holds it, with whole numbers in the smallest signed type that they fit."""
        numbers = {"bounds": self.bounds, "labels": self.labels, "values": self.values}
        return {f"{name}.keys": self.keys} | {f"{name}.{part}": _narrow(a) for part, a in numbers.items()}

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> "KeyedMatrix":
        return cls(*(arrays[f"{name}.{part}"] for part in ("keys", "bounds", "labels", "values")))

    def row_totals(self) -> Ints:
        totals: Ints = np.add.reduceat(self.values, self.bounds[:-1], dtype=np.int64)
        return totals


def _narrow(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "f":
        return array
    return array.astype(np.min_scalar_type(-int(array.max(initial=0)) - 1), copy=False)
