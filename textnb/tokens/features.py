"""Words to feature keys, by array arithmetic: no string is built for a pair or an n-gram."""

import functools
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from textnb import limits
from textnb.arrays import KEY_BITS, Bools, Ints, Keys, constant, is_first, mix, ranges, run_bounds
from textnb.batch import Batch
from textnb.document import Document
from textnb.errors import CorpusError
from textnb.tokens.vocabulary import Vocabulary
from textnb.tokens.words import Tokenizer, Words

# Text is scanned this many characters at a time, so that the working arrays stay in the CPU's cache.
BATCH_CHARACTERS = 250_000
BATCH_DOCUMENTS = 2048
# A longer text is scanned in pieces, cut at white space if it has any. No pair spans a cut.
_PIECE = 1_000_000
_PIECES = re.compile(rf".{{1,{_PIECE}}}(?:\s|\Z)|.{{{_PIECE}}}", re.DOTALL)

# Arbitrary numbers that keep the kinds of feature apart. Stored models depend on them.
_PAIR = constant(0x6A09E667F3BCC909)
_OPENING, _CLOSING = constant(0x3C6EF372FE94F82B), constant(0x510E527FADE682D1)
_GRAM = constant(1 << 56)
_THREE_BYTES, _FOUR_BYTES = constant(0xFFFFFF), constant(0xFFFFFFFF)


class Found(NamedTuple):
    """Features of one kind: a number for each, and the word that it starts in."""

    values: Keys
    words: Ints
    # Whether each reaches into the next word.
    pairs: bool = False


def _word_pairs(words: Words) -> list[Found]:
    """Neighbouring words. The first and the last word pair with the text's edge."""
    bounds = run_bounds(words.texts)
    first, last = bounds[:-1], bounds[1:] - 1
    inner = (words.texts[1:] == words.texts[:-1]).nonzero()[0]
    return [
        Found((words.hashes[:-1] * _PAIR + words.hashes[1:])[inner], inner, pairs=True),
        Found(words.hashes[first] + _OPENING, first),
        Found(words.hashes[last] + _CLOSING, last),
    ]


def _is_han(lead_bytes: Ints) -> Bools:
    """In UTF-8, the bytes E4 to E9 open the characters U+4000 to U+9FFF."""
    return (lead_bytes >= 0xE4) & (lead_bytes <= 0xE9)


def _han_characters(words: Words) -> list[Found]:
    """Han characters and their pairs, across words too, so that 代 开 发 票 still shows 发票."""
    places = _is_han(np.frombuffer(words.buffer, np.uint8)).nonzero()[0]
    owners = words.starts.searchsorted(places, side="right") - 1
    outside_stop_words = (owners >= 0) & (places < (words.starts + words.lengths)[owners])
    places, owners = places[outside_stop_words], owners[outside_stop_words]
    characters = words.bytes_at(places) & _THREE_BYTES
    pairs = characters[:-1] | characters[1:] << np.uint64(24)
    steps, texts = owners[1:] - owners[:-1], words.texts[owners]
    within, across = steps == 0, (steps == 1) & (texts[1:] == texts[:-1])
    return [
        Found(characters, owners),
        Found(pairs[within], owners[:-1][within]),
        Found(pairs[across], owners[:-1][across], pairs=True),
    ]


def _four_grams(words: Words) -> Found:
    """Each four bytes of "<word>", for words of three bytes or more that are not Chinese."""
    han = _is_han(np.frombuffer(words.buffer, np.uint8)[words.starts])
    chosen = ((words.lengths > 2) & ~han).nonzero()[0]
    counts = words.lengths[chosen] - 1
    grams = words.bytes_at(ranges(words.starts[chosen] - 1, counts)) & _FOUR_BYTES | _GRAM
    ends = counts.cumsum()
    grams[ends - counts] |= np.uint64(0xFF)
    grams[ends - 1] |= np.uint64(0xFF << 24)
    return Found(grams, chosen.repeat(counts))


@functools.lru_cache(maxsize=1024)
def _salt(field: str) -> int:
    return int.from_bytes(hashlib.blake2b(field.encode(), digest_size=8).digest()) if field else 0


class Piece(NamedTuple):
    """A stretch of a document's text, or of one of its fields."""

    text: str
    field: str
    document: int


def pieces_of(documents: Sequence[Document]) -> Iterator[Piece]:
    for number, document in enumerate(documents):
        for field, text in (("", document.text), *document.fields):
            if len(text) <= _PIECE:
                yield Piece(text, field, number)
            elif len(text) <= limits.DOCUMENT_SIZE:
                yield from (Piece(match[0], field, number) for match in _PIECES.finditer(text))
            else:
                raise CorpusError(
                    f"{document.id or 'A text'} has {len(text):,} characters, "
                    f"and the limit is {limits.DOCUMENT_SIZE:,}. Split it."
                )


_HasText = TypeVar("_HasText", Document, Piece)


def batched(
    items: Iterable[_HasText], most: int = BATCH_DOCUMENTS, characters: int = BATCH_CHARACTERS
) -> Iterator[list[_HasText]]:
    """Lists of consecutive items, each a good size to work on at once."""
    group: list[_HasText] = []
    size = 0
    for item in items:
        group.append(item)
        size += len(item.text)
        if size >= characters or len(group) >= most:
            yield group
            group, size = [], 0
    if group:
        yield group


@dataclass(frozen=True)
class Featurizer:
    """Turns documents into batches of feature keys."""

    tokenizer: Tokenizer
    # Words alone, with no pairs or characters.
    words_only: bool = False
    char_ngrams: bool = True
    # Count a feature each time it occurs in a document, not once.
    repeats: bool = False

    def batch(self, documents: Sequence[Document], vocabulary: Vocabulary | None = None) -> Batch:
        """The documents' features. The spellings of their words are added to `vocabulary`."""
        groups = []
        for pieces in batched(pieces_of(documents)):
            words, _, keys, owners = self.scan(pieces)
            keys |= np.array([piece.document for piece in pieces], dtype=np.uint64)[owners]
            groups.append(self._sorted(keys))
            if vocabulary is not None:
                vocabulary.add(words)
        return Batch(groups[0] if len(groups) == 1 else self._sorted(np.concatenate(groups)), len(documents))

    def scan(self, pieces: Sequence[Piece]) -> tuple[Words, list[Found], Keys, Ints]:
        """The pieces' words, the features of each kind, and then each feature's key and piece."""
        words = self.tokenizer.scan([piece.text for piece in pieces])
        found = [Found(words.hashes, np.arange(len(words.hashes)))]
        if len(words.hashes) and not self.words_only:
            found += _word_pairs(words)
            if not words.ascii:
                found += _han_characters(words)
            if self.char_ngrams:
                found.append(_four_grams(words))
        values = np.concatenate([kind.values for kind in found])
        owners = words.texts[np.concatenate([kind.words for kind in found])]
        if any(piece.field for piece in pieces):
            values += np.array([_salt(piece.field) for piece in pieces], dtype=np.uint64)[owners]
        keys = mix(values)
        keys &= KEY_BITS
        return words, found, keys, owners

    def _sorted(self, entries: Keys) -> Keys:
        entries.sort()
        return entries if self.repeats else entries[is_first(entries)]
