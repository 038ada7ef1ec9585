"""Array idioms that the tokenizer and the counts share."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]


class Entries(NamedTuple):
    """Numbers to add to a sparse matrix, in coordinate form: (entries,) each. A place may recur."""

    keys: Keys
    labels: Ints
    values: NDArray[Any]


NO_ENTRIES = Entries(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int64))


def constant(value: int) -> Keys:
    """A number for arithmetic on keys. NumPy would make this array of a scalar at every use."""
    return np.array(value, np.uint64)


# A feature key uses the high 48 bits of 64. The low 16 can then carry a document's or a label's
# number, and one plain sort, which is far quicker than argsort, groups the pairs.
LOW_BITS = constant(0xFFFF)
KEY_BITS = constant(2**64 - 1 - 0xFFFF)

_MULTIPLIERS = 0xA3B195354A39B70D, 0xD1342543DE82EF95
_ODD_1, _ODD_2 = map(constant, _MULTIPLIERS)
_HALF = constant(32)


def mix(values: Keys) -> Keys:
    """Scramble each value, one to one. Stored models depend on this never changing."""
    mixed = values * _ODD_1
    mixed ^= mixed >> _HALF
    mixed *= _ODD_2
    mixed ^= mixed >> _HALF
    return mixed


def mix_one(value: int) -> int:
    """`mix` of the low 64 bits of one number."""
    for multiplier in _MULTIPLIERS:
        value = value * multiplier & 0xFFFFFFFFFFFFFFFF
        value ^= value >> 32
    return value


def representatives(hashes: Keys) -> Ints:
    """For each hash, the place of an equal one. Most equal hashes get the same place, and with no sort."""
    bits = max(len(hashes).bit_length(), 1)
    slots, places = (hashes >> np.uint64(64 - bits)).view(np.int64), np.arange(len(hashes))
    table = np.empty(1 << bits, np.int64)
    table[slots] = places
    winners = table[slots]
    return np.where(hashes[winners] == hashes, winners, places)


def seeded_hashes(identities: Keys, seed: int) -> Keys:
    """A random number for each document that depends on it and the seed alone, not on any order."""
    return mix(identities ^ mix(np.array([seed % 2**64], np.uint64)))


def dealt(labels: Ints, count: int) -> Ints:
    """Each item's fold, of `count`. The items of each label are dealt round, in their order."""
    folds = np.empty(len(labels), np.int64)
    folds[labels.argsort(kind="stable")] = np.arange(len(labels)) % count
    return folds


def low_bits(packed: Keys) -> Ints:
    """The numbers that were packed beside keys."""
    return (packed & LOW_BITS).view(np.int64)


def is_first(ordered: NDArray[Any]) -> Bools:
    """Where each run of equal values starts."""
    first = np.empty(len(ordered), dtype=np.bool_)
    first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first


def run_bounds(ordered: NDArray[Any]) -> Ints:
    """Where each run of equal values starts, and then where the last one ends."""
    edge = np.empty(len(ordered) + 1, dtype=np.bool_)
    edge[0] = edge[-1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=edge[1:-1])
    return edge.nonzero()[0]


def spans(bounds: Ints) -> Ints:
    """The length of each run; np.diff costs several times as much on a short array."""
    return bounds[1:] - bounds[:-1]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """range(start, start + length) for each start and length, end to end."""
    shifts: Ints = (starts + lengths - lengths.cumsum()).repeat(lengths)
    shifts += np.arange(len(shifts))
    return shifts


def find(ordered: Keys, wanted: Keys) -> tuple[Ints, Bools]:
    """Where each wanted value is or would go in a sorted array, and whether it is there."""
    places = ordered.searchsorted(wanted)
    if not len(ordered):
        return places, np.zeros(len(wanted), dtype=np.bool_)
    return places, ordered.take(places, mode="clip") == wanted


class HashIndex:
    """`find` for sorted hashes that are searched again and again. Their high bits tell where to look."""

    # Fewer hashes are found sooner by the one call of a binary search.
    _MANY = 2000

    def __init__(self, ordered: Keys) -> None:
        self._ordered = ordered
        self._shift = constant(64 - max(len(ordered).bit_length(), 1))

    @cached_property
    def _starts(self) -> Ints:
        sizes = np.bincount(
            (self._ordered >> self._shift).view(np.int64), minlength=2 ** (64 - int(self._shift))
        )
        starts: Ints = sizes.cumsum() - sizes
        return starts.astype(np.min_scalar_type(-len(self._ordered) - 1))

    def find(self, wanted: Keys) -> tuple[Ints, Bools]:
        ordered = self._ordered
        if len(wanted) < self._MANY or len(ordered) < self._MANY:
            return find(ordered, wanted)
        places = self._starts.take((wanted >> self._shift).view(np.int64)).astype(np.int64)
        places += ordered.take(places, mode="clip") < wanted
        there = ordered.take(places, mode="clip")
        further = (there < wanted).nonzero()[0]
        found = there == wanted
        places[further], found[further] = find(ordered, wanted[further])
        return places, found
