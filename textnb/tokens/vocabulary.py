"""The spellings behind the keys of single words, kept only so that they can be shown."""

import numpy as np

from textnb.arrays import KEY_BITS, Ints, Keys, find, is_first, mix
from textnb.tokens.words import Words, hash_words

# In bytes. Anything longer is no word that a person would want to read.
_LONGEST = 60
# New spellings are left to pile up, repeats and all, until they pass this many bytes.
_PILE = 4_000_000


def word_keys(words: Words) -> Keys:
    """The feature key of each word, as a word of a document's text."""
    return mix(words.hashes) & KEY_BITS


def _thinned(hashes: Keys) -> Ints:
    """Places that cover every distinct hash and few repeats. One pass through a table beats a sort."""
    slots = (hashes % np.uint64(len(hashes) + 1)).view(np.int64)
    places = np.arange(len(hashes))
    table = np.empty(len(hashes) + 1, dtype=np.int64)
    table[slots] = places
    winners = table[slots]
    return np.flatnonzero((winners == places) | (hashes[winners] != hashes))


class Vocabulary:
    """A set of words, held as UTF-8 with a gap byte after each."""

    def __init__(self, joined: bytes = b"") -> None:
        self._tidy = joined
        self._pile = bytearray()

    def __bytes__(self) -> bytes:
        return self._tidy + self._pile

    def add(self, words: Words) -> None:
        if len(words.hashes) > 1000:
            words = words.select(_thinned(words.hashes))
        self.add_joined(words.joined())

    def add_joined(self, joined: bytes) -> None:
        self._pile += joined
        if len(self._pile) > max(_PILE, len(self._tidy)):
            self._tidy, self._pile = self.words().joined(), bytearray()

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
