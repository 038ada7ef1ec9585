"""The spellings behind the keys of single words, kept only so that they can be shown."""

from collections.abc import Iterable

import numpy as np

from textnb.core.arrays import NO_ENTRIES, Arrays, Entries, Ints, Keys, find, is_first, representatives
from textnb.features.keys import word_keys
from textnb.features.words import Words, hash_words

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
