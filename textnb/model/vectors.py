"""The sentence vectors that a model has counted."""

import numpy as np

from textnb.core.arrays import NO_ENTRIES, Arrays, Entries, Ints, is_first
from textnb.errors import ModelError

# Past this many, recent rows are added to the others.
_MOST_RECENT = 500
_NOTHING = NO_ENTRIES._replace(values=np.zeros((0, 0), np.int64))


class Vectors:
    """For each document and label, the sum of its copies' vectors. A StatePart, whose values are vectors.

    Scoring needs only each label's sum. The rows are kept so that forgetting subtracts just what was added,
    whichever spelling of the text it is given and however the encoder rounds on this machine.
    """

    def __init__(
        self, rows: Entries = _NOTHING, recent: Entries = _NOTHING, sums: Ints | None = None
    ) -> None:
        """`rows` are sorted by identity, and distinct."""
        self._held = rows, recent
        self._sums = _by_label(rows, 0) if sums is None else sums

    def sums(self, columns: Ints) -> Ints:
        """(columns, dimensions + 1)."""
        return _padded(self._sums, int(columns.max(initial=0)) + 1)[columns]

    def of(self, identity: int) -> dict[int, Ints]:
        """A document's row under each of its labels."""
        (rows, recent), key = self._held, np.uint64(identity)
        stored = range(rows.keys.searchsorted(key), rows.keys.searchsorted(key, "right"))
        found: dict[int, Ints] = {}
        for entries, places in ((rows, stored), (recent, (recent.keys == key).nonzero()[0])):
            for n in places:
                label = int(entries.labels[n])
                found[label] = entries.values[n].astype(np.int64) + found.get(label, 0)
        return {label: row for label, row in found.items() if row.any()}

    def of_copies(self, steps: Entries) -> Entries:
        """The vectors of so many copies of some documents that it holds under these labels."""
        rows = np.zeros((len(steps.keys), self._sums.shape[1]), np.int64)
        for n, (identity, label, copies) in enumerate(zip(*(part.tolist() for part in steps), strict=True)):
            if (row := self.of(identity).get(label)) is not None:
                rows[n] = row * copies // row[-1]
        return steps._replace(values=rows)

    def plus(self, entries: Entries, documents: Ints) -> "Vectors":
        if not entries.values.size:
            return self
        check_dimensions(self._sums, entries.values)
        rows, recent = self._held
        sums = _by_label(entries, len(documents))
        if self._sums.size:
            sums += _padded(self._sums, len(documents))
        recent = _joined(recent, entries)
        if len(recent.keys) > _MOST_RECENT:
            return Vectors(_added_up(_joined(rows, recent)), _NOTHING, sums)
        return Vectors(rows, recent, sums)

    def entries(self) -> Entries:
        rows, recent = self._held
        if len(recent.keys):
            self._held = _added_up(_joined(rows, recent)), _NOTHING
        return self._held[0]

    def relabelled(self, numbers: Ints, size: int) -> "Vectors":
        keys, labels, values = self.entries()
        return Vectors(_added_up(Entries(keys, numbers[labels], values)))

    def arrays(self, name: str) -> Arrays:
        rows = self.entries()
        return {f"{name}.{part}": a for part, a in rows._asdict().items()} if len(rows.keys) else {}

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> "Vectors":
        stored = f"{name}.keys" in arrays
        return cls(Entries(*(arrays[f"{name}.{part}"] for part in Entries._fields))) if stored else cls()


def check_dimensions(known: Ints, new: Ints) -> None:
    if known.size and new.size and known.shape[1] != new.shape[1]:
        raise ModelError(
            f"The encoder gives {new.shape[1] - 1} dimensions, and the model has {known.shape[1] - 1}. "
            "Use the encoder that it was trained with."
        )


def _by_label(rows: Entries, size: int) -> Ints:
    sums = np.zeros((max(size, rows.labels.max(initial=-1) + 1), rows.values.shape[1]), np.int64)
    for label in {*rows.labels.tolist()}:
        sums[label] = rows.values[rows.labels == label].sum(axis=0, dtype=np.int64)
    return sums


def _padded(sums: Ints, size: int) -> Ints:
    return sums if len(sums) >= size else np.pad(sums, ((0, size - len(sums)), (0, 0)))


def _joined(first: Entries, second: Entries) -> Entries:
    return Entries(*map(np.concatenate, zip(first, second, strict=True))) if len(first.keys) else second


def _added_up(rows: Entries) -> Entries:
    """Sorted and distinct, with no row of zeros, and in as few bytes as they need."""
    if not len(rows.keys):
        return _NOTHING
    order = np.lexsort((rows.labels, rows.keys))
    starts = (is_first(rows.keys[order]) | is_first(rows.labels[order])).nonzero()[0]
    values = np.add.reduceat(rows.values[order], starts, dtype=np.int64)
    kept = values.any(axis=1)
    narrow = np.min_scalar_type(-int(np.abs(values).max()) - 1)
    return Entries(
        rows.keys[order[starts[kept]]], rows.labels[order[starts[kept]]], values[kept].astype(narrow)
    )
