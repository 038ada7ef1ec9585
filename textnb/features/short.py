"""The features of a short text in plain Python, since array calls would cost more than its few words do.

words.py and keys.py define the features. A property test holds this to exactly the same keys.
"""

import functools
from itertools import pairwise
from typing import NamedTuple

from textnb.core.arrays import mix_one
from textnb.features.keys import CLOSING, GRAM, HAN_LEADS, OPENING, PAIR
from textnb.features.words import CHUNK, GAP

_ALL_BITS = 2**64 - 1
_PAIR, _OPENING, _CLOSING, _GRAM = map(int, (PAIR, OPENING, CLOSING, GRAM))
_REMEMBERED = 20_000


class Word(NamedTuple):
    """A word's hash, and the values of the features that lie within it."""

    hash: int
    characters: list[int]
    character_pairs: list[int]
    four_grams: list[int]


@functools.lru_cache(_REMEMBERED)
def word_of(spelling: bytes) -> Word:
    size, value = len(spelling), int.from_bytes(spelling[:CHUNK], "little")
    for distance in range(CHUNK, size, CHUNK):
        later = int.from_bytes(spelling[size - distance :][:CHUNK], "little")
        value += mix_one(mix_one(later) + distance + (size << 32))
    characters, pairs, grams = [], [], []
    if not spelling.isascii():
        places = [n for n, byte in enumerate(spelling) if byte in HAN_LEADS]
        characters = [int.from_bytes(spelling[n : n + 3], "little") for n in places]
        pairs = [first | second << 24 for first, second in pairwise(characters)]
    if size > 2 and spelling[0] not in HAN_LEADS:
        whole = int.from_bytes(GAP + spelling + GAP, "little")
        grams = [whole >> shift & 0xFFFFFFFF | _GRAM for shift in range(0, 8 * size - 8, 8)]
    return Word(mix_one(value), characters, pairs, grams)


def values_of(words: list[Word], salt: int, *, words_only: bool, char_ngrams: bool) -> list[int]:
    """The numbers that `mix` turns into the keys of one text's features."""
    if not words:
        return []
    hashes, characters, character_pairs, four_grams = zip(*words, strict=True)
    values = [*hashes]
    if not words_only:
        values += [(first * _PAIR + second) & _ALL_BITS for first, second in pairwise(hashes)]
        values += (hashes[0] + _OPENING) & _ALL_BITS, (hashes[-1] + _CLOSING) & _ALL_BITS
        if any(characters):
            values += [left[-1] | right[0] << 24 for left, right in pairwise(characters) if left and right]
            for within in characters + character_pairs:
                values += within
        if char_ngrams:
            for within in four_grams:
                values += within
    return [(value + salt) & _ALL_BITS for value in values] if salt else values
