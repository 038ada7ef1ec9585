"""The kinds of sum that a State holds beside its counts: ledgers, spellings, guessed features and vectors."""

from collections.abc import Iterable
from typing import Protocol, Self

import numpy as np

from textnb.bayes.matrix import KeyedMatrix
from textnb.core.arrays import (
    NO_ENTRIES,
    Arrays,
    Entries,
    Ints,
    Keys,
    find,
    is_first,
    representatives,
    run_bounds,
    spans,
)
from textnb.errors import ModelError
from textnb.features.keys import word_keys
from textnb.features.words import Words, hash_words


class StatePart(Protocol):
    """One kind of sum, with a column for each label. No method changes its value."""

    def plus(self, entries: Entries, documents: Ints) -> Self:
        """With `entries` added. `documents`, (columns,), is the change in each label's documents."""

    def entries(self) -> Entries:
        """What `plus` needs to add all of this part to another."""

    def relabelled(self, numbers: Ints, size: int) -> Self:
        """With column n moved to numbers[n], of `size` columns. Empty columns may go anywhere."""

    def arrays(self, name: str) -> Arrays:
        """As the model file holds it."""

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> Self: ...


_RECENT_IDENTITIES = 2000
_Recent = dict[int, dict[int, int]]


class Ledger:
    """A matrix of identities × labels, with recent changes held beside it. A StatePart."""

    def __init__(self, matrix: KeyedMatrix | None = None, recent: _Recent | None = None) -> None:
        self._held = matrix or KeyedMatrix.empty(), recent or {}

    def __bool__(self) -> bool:
        return any(self._held)

    def get(self, identity: int) -> dict[int, int]:
        """The numbers above zero, by label."""
        (matrix, recent), numbers = self._held, {}
        row = matrix.keys.searchsorted(np.uint64(identity)) if len(matrix) else 0
        if row < len(matrix) and matrix.keys[row] == identity:
            cells = slice(matrix.bounds[row], matrix.bounds[row + 1])
            numbers = dict(zip(matrix.labels[cells].tolist(), matrix.values[cells].tolist(), strict=True))
        for label, change in recent.get(identity, {}).items():
            numbers[label] = numbers.get(label, 0) + change
        return {label: number for label, number in numbers.items() if number}

    def look_up(self, identities: Keys, labels: Ints) -> Ints:
        """Each document's number under its label. All three are (documents,)."""
        pairs = zip(identities.tolist(), labels.tolist(), strict=True)
        return np.array([self.get(identity).get(label, 0) for identity, label in pairs], dtype=np.int64)

    def plus(self, entries: Entries, documents: Ints) -> "Ledger":
        if not np.count_nonzero(entries.values):
            return self
        matrix, recent = self._held
        if len(recent) + len(entries.values) > _RECENT_IDENTITIES:
            return Ledger(self.matrix() + KeyedMatrix.of_triples(*entries))
        recent = recent.copy()
        for identity, label, change in zip(*(column.tolist() for column in entries), strict=True):
            row = recent.get(identity, {})
            recent[identity] = row | {label: row.get(label, 0) + change}
        return Ledger(matrix, recent)

    def matrix(self) -> KeyedMatrix:
        matrix, recent = self._held
        if recent:
            identities = np.array([key for key, row in recent.items() for _ in row], dtype=np.uint64)
            labels, changes = np.array([cell for row in recent.values() for cell in row.items()]).T
            matrix += KeyedMatrix.of_triples(identities, labels, changes)
            self._held = matrix, {}
        return matrix

    def entries(self) -> Entries:
        return self.matrix().entries()

    def relabelled(self, numbers: Ints, size: int) -> "Ledger":
        return Ledger(self.matrix().relabelled(numbers))

    def arrays(self, name: str) -> Arrays:
        return self.matrix().arrays(name)

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> "Ledger":
        return cls(KeyedMatrix.from_arrays(name, arrays) if f"{name}.keys" in arrays else None)


# In bytes. Anything longer is no word that a person would want to read.
_LONGEST = 60
# New spellings are left to pile up, repeats and all, until they pass this many bytes.
_PILE = 4_000_000


def _thinned(hashes: Keys) -> Ints:
    """Places that cover every distinct hash and few repeats."""
    return np.flatnonzero(representatives(hashes) == np.arange(len(hashes)))


def spellings_of(found: Iterable[Words]) -> Entries:
    """What a Vocabulary is to add for these words."""
    thinned = (words.select(_thinned(words.hashes)) if len(words.hashes) > 1000 else words for words in found)
    return Vocabulary(b"".join(map(Words.joined, thinned))).entries()


class RecentWords:
    """The last word seen in each slot of a table. Most words of a long corpus need not be spelled again."""

    _BITS = 18

    def __init__(self) -> None:
        self._hashes = np.zeros(1 << self._BITS, np.uint64)

    def new(self, words: Words) -> Words:
        """Every word that no earlier call had, and a few that one did."""
        slots = (words.hashes >> np.uint64(64 - self._BITS)).view(np.int64)
        unseen = (self._hashes.take(slots) != words.hashes).nonzero()[0]
        new = words.select(unseen)
        self._hashes[slots[unseen]] = new.hashes
        return new


class Vocabulary:
    """A set of words, held as UTF-8 with a gap byte after each. A StatePart, whose values are those bytes."""

    def __init__(self, joined: bytes = b"", pile: tuple[bytes, ...] = ()) -> None:
        self._joined, self._pile = joined, pile

    def __bytes__(self) -> bytes:
        return b"".join([self._joined, *self._pile])

    def plus(self, entries: Entries, documents: Ints) -> "Vocabulary":
        pile = [*self._pile, entries.values.tobytes()]
        # Joining only pieces of like size keeps them few, and copies each byte only a few times.
        while len(pile) > 1 and len(pile[-2]) <= 2 * len(pile[-1]):
            pile[-2:] = [pile[-2] + pile[-1]]
        piled = Vocabulary(self._joined, (*pile,))
        return piled.among(None) if len(pile[0]) > max(_PILE, len(self._joined)) else piled

    def entries(self) -> Entries:
        return NO_ENTRIES._replace(values=np.frombuffer(bytes(self), np.uint8))

    def relabelled(self, numbers: Ints, size: int) -> "Vocabulary":
        return self

    def arrays(self, name: str) -> Arrays:
        return {name: self.entries().values}

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> "Vocabulary":
        return cls(arrays[name].tobytes())

    def among(self, keys: Keys | None) -> "Vocabulary":
        return Vocabulary(self.words(keys).joined())

    def words(self, among: Keys | None = None) -> Words:
        """Each word once, in the order of their keys; only those with a key in `among`, if given."""
        words = hash_words(bytes(self))
        keys = word_keys(words)
        order = keys.argsort()
        keys = keys[order]
        wanted = is_first(keys) & (words.lengths[order] <= _LONGEST)
        if among is not None:
            wanted &= find(among, keys)[1]
        return words.select(order[wanted])


class GuessedFeatures:
    """(identity, feature key) pairs. A StatePart, whose values are those keys and whose labels mean nothing.

    A merge has no texts to work the features out from.
    """

    def __init__(self, identities: Keys = NO_ENTRIES.keys, features: Keys = NO_ENTRIES.keys) -> None:
        self._identities, self._features = identities, features

    def plus(self, entries: Entries, documents: Ints) -> "GuessedFeatures":
        if not len(entries.keys):
            return self
        return GuessedFeatures(
            np.concatenate([self._identities, entries.keys]), np.concatenate([self._features, entries.values])
        )

    def entries(self) -> Entries:
        return Entries(self._identities, np.zeros(len(self._identities), np.int64), self._features)

    def relabelled(self, numbers: Ints, size: int) -> "GuessedFeatures":
        return self

    def among(self, identities: Keys) -> "GuessedFeatures":
        """Those of these texts alone, in order and each once."""
        kept = np.isin(self._identities, identities).nonzero()[0]
        kept = kept[np.lexsort((self._features[kept], self._identities[kept]))]
        kept = kept[is_first(self._identities[kept]) | is_first(self._features[kept])]
        return GuessedFeatures(self._identities[kept], self._features[kept])

    def arrays(self, name: str) -> Arrays:
        if not len(self._identities):
            return {}
        bounds = run_bounds(self._identities)
        return {
            f"{name}.keys": self._identities[bounds[:-1]],
            f"{name}.bounds": bounds,
            f"{name}.values": self._features,
        }

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> "GuessedFeatures":
        if f"{name}.keys" not in arrays:
            return cls()
        return cls(arrays[f"{name}.keys"].repeat(spans(arrays[f"{name}.bounds"])), arrays[f"{name}.values"])


# Past this many, recent rows are added to the others.
_RECENT_VECTORS = 500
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
        if len(recent.keys) > _RECENT_VECTORS:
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
