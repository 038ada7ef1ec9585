"""Finding and hashing the words of many texts at once, in one byte buffer."""

import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from textnb.core.arrays import Bools, Ints, Keys, find, mix, ranges, spans
from textnb.core.patterns import regex
from textnb.errors import ArgumentTypeError
from textnb.features.chinese import Segmenter
from textnb.features.normalize import HAN_RUN, normalize

Split = Callable[[str], Iterable[str]]

# No UTF-8 text holds this byte, so it can stand between words that may hold anything.
GAP = b"\xff"
CHUNK = 8
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(CHUNK + 1)], dtype=np.uint64)
# Straight after a Latin word, only one or two letters are taken for a tag: "new york" is a word.
_ENTRY = regex(r"(.+?)(?:\s+([0-9]+))?(?:(?<![A-Za-z])\s+[a-z]+|\s+[a-z]{1,2})?", re.DOTALL)
_HIGHEST_FREQUENCY = 10**12


class _ByteKinds(NamedTuple):
    # For bytes.translate: 0 for a gap, 1 for a mark, which is a word by itself, and 2 for a letter.
    table: bytes
    # Finds the words that the table does.
    word: re.Pattern[bytes]


_TEXT = _ByteKinds(
    table=bytes(2 if 0x7F < b < 0xFF or bytes([b]).isalnum() else 0x20 < b < 0x7F for b in range(256)),
    word=re.compile(rb"[0-9A-Za-z\x80-\xfe]+|[!-~]"),
)
_ALREADY_SPLIT = _ByteKinds(bytes(2 * (byte != GAP[0]) for byte in range(256)), re.compile(rb"[^\xff]+"))
# NFKC leaves no full-width forms in a text, so they can stand in for the marks inside a user's word.
_TO_FULL_WIDTH = {ord(mark): ord(mark) + 0xFEE0 for mark in string.punctuation} | {0x20: 0x3000}


class Words(NamedTuple):
    """The words of several texts, in order. All but `buffer` are (words,); `texts` numbers their texts."""

    buffer: bytes
    starts: Ints
    lengths: Ints
    hashes: Keys
    texts: Ints

    @property
    def ascii(self) -> bool:
        # Adding one takes GAP to 0, and all else beyond ASCII past 0x80.
        return bool((np.frombuffer(self.buffer, np.uint8) + np.uint8(1)).max() <= 0x80)

    def select(self, chosen: Bools | Ints) -> "Words":
        return Words(
            self.buffer, self.starts[chosen], self.lengths[chosen], self.hashes[chosen], self.texts[chosen]
        )

    def joined(self) -> bytes:
        """Each word's UTF-8, followed by GAP."""
        joined = np.frombuffer(self.buffer, np.uint8)[ranges(self.starts, self.lengths + 1)]
        joined[(self.lengths + 1).cumsum() - 1] = GAP[0]
        return joined.tobytes()

    def spellings(self) -> list[bytes]:
        return self.joined().split(GAP)[:-1]

    def bytes_at(self, places: Ints) -> Keys:
        """The eight bytes from each place in the buffer, as one number."""
        return _bytes_at(self.buffer, places)


def _bytes_at(buffer: bytes, places: Ints) -> Keys:
    windows: Keys = np.ndarray((len(buffer) - CHUNK + 1,), "<u8", buffer, strides=(1,))
    # `take` first copies all the windows, which pays if they are few and many are wanted.
    return windows.take(places) if len(buffer) < min(12 * len(places), 1_000_000) else windows[places]


def _hashes(buffer: bytes, starts: Ints, lengths: Ints) -> Keys:
    """mix(first eight bytes + the sum of the later eights, each mixed with its distance from the end)."""
    values = _bytes_at(buffer, starts) & _FIRST_BYTES.take(lengths, mode="clip")
    long = (lengths > CHUNK).nonzero()[0]
    if len(long):
        ends = starts[long] + lengths[long]
        chunks = (lengths[long] - 1) // CHUNK
        distances = ranges(np.ones_like(chunks), chunks) * CHUNK
        later = _bytes_at(buffer, ends.repeat(chunks) - distances)
        later = mix(mix(later) + (distances + (lengths[long] << 32).repeat(chunks)).view(np.uint64))
        values[long] += np.add.reduceat(later, chunks.cumsum() - chunks)
    return mix(values)


def _scan(texts: Sequence[bytes], kinds: _ByteKinds) -> Words:
    buffer = GAP.join([b"", *texts, GAP * CHUNK])
    kind = np.frombuffer(buffer.translate(kinds.table), np.uint8)
    visible, letter = kind > 0, kind > 1
    joined = letter[1:] & letter[:-1]
    starts = (visible[1:] ^ joined).nonzero()[0]
    lengths = (visible[:-1] ^ joined).nonzero()[0] - starts
    starts += 1
    offsets = np.array([0, *(len(text) + 1 for text in texts)]).cumsum()
    owners = np.arange(len(texts)).repeat(spans(starts.searchsorted(offsets)))
    return Words(buffer, starts, lengths, _hashes(buffer, starts, lengths), owners)


def hash_words(joined: bytes) -> Words:
    """The words of a GAP-separated list, taken as they are."""
    return _scan([joined], _ALREADY_SPLIT)


def _encode_words(words: Iterable[str]) -> bytes:
    try:
        if not isinstance(words, str):
            return GAP.join([str.encode(word, "utf-8", "surrogatepass") for word in words])
    except TypeError:
        pass
    raise ArgumentTypeError("The tokenizer must return the words of a text as a list of strings.")


class Tokenizer:
    """Splits texts into words: by our own rules, or exactly as `split` does."""

    def __init__(
        self, split: Split | None = None, user_words: Iterable[str] = (), stop_words: Iterable[str] = ()
    ) -> None:
        self._split = split
        entries = [_parse_entry(line) for line in user_words]
        self._segment = Segmenter(tuple(entry for entry in entries if HAN_RUN.fullmatch(entry[0])))
        stop_words = [*stop_words] if split else [" ".join(normalize(word).split()) for word in stop_words]
        # A stop word such as "don't" must be kept whole if it is to be recognised.
        whole = [word for word, _ in entries] + [word for word in stop_words if len(word) > 1]
        self._mixed = (
            None if split else _pattern_of(word for word in whole if word and not HAN_RUN.fullmatch(word))
        )
        stop_words = stop_words if split else [*map(self._keep_whole, stop_words)]
        self._kinds = _ALREADY_SPLIT if split else _TEXT
        self._stop_words = {*_encode_words(stop_words).split(GAP)} - {b""}
        self._stop_hashes = np.sort(hash_words(_encode_words(stop_words)).hashes)

    def scan(self, texts: Sequence[str]) -> Words:
        """The words of the texts, less stop words."""
        words = _scan([*map(self._encoded, texts)], self._kinds)
        if len(self._stop_hashes):
            words = words.select(~find(self._stop_hashes, words.hashes)[1])
        return words

    def spellings(self, text: str) -> list[bytes]:
        """The UTF-8 of the words that `scan` finds in one text."""
        words: list[bytes] = self._kinds.word.findall(self._encoded(text))
        return [word for word in words if word not in self._stop_words] if self._stop_words else words

    def words(self, text: str) -> list[str]:
        return [*map(self.readable, self.spellings(text))]

    def readable(self, spelling: bytes) -> str:
        word = spelling.decode("utf-8", "surrogatepass")
        return unicodedata.normalize("NFKC", word) if self._mixed else word

    def _encoded(self, text: str) -> bytes:
        return _encode_words(self._split(text)) if self._split else self._spaced(text).encode()

    def _spaced(self, text: str) -> str:
        text = normalize(text)
        if not self._mixed:
            return text if text.isascii() else self._segment(text)
        pieces = self._mixed.split(text)
        pieces[0::2] = map(self._segment, pieces[0::2])
        pieces[1::2] = map(self._keep_whole, pieces[1::2])
        return " ".join(pieces)

    @staticmethod
    def _keep_whole(word: str) -> str:
        word = " ".join(word.split())
        return word.translate(_TO_FULL_WIDTH) if len(word) > 1 else word


def _parse_entry(line: str) -> tuple[str, int | None]:
    """A line of jieba's dictionary format: a word, then perhaps a frequency, then perhaps a tag."""
    match = _ENTRY.fullmatch(line.strip())
    word, digits = match.groups() if match else ("", None)
    # A frequency of 0 would make jieba change state that every model in the process shares.
    frequency = int(min(max(float(digits), 1), _HIGHEST_FREQUENCY)) if digits else None
    return normalize(word).strip(), frequency


def _pattern_of(words: Iterable[str]) -> re.Pattern[str] | None:
    """Matches user words that jieba never sees whole (T恤, c++), but not inside a longer word."""
    letter = "[^\\W_\u4e00-\u9fd5]"
    with_a_letter_first: list[str] = []
    others: list[str] = []
    for word in sorted(set(words), key=lambda word: (-len(word), word)):
        if not re.fullmatch(f"{letter}+", word):
            choice = re.escape(word) + (f"(?!{letter})" if re.match(letter, word[-1]) else "")
            (with_a_letter_first if re.match(letter, word[0]) else others).append(choice)
    # One look back for all the words is hundreds of times as fast as one for each.
    groups = [f"(?<!{letter})(?:{'|'.join(with_a_letter_first)})"] * bool(with_a_letter_first) + others
    return re.compile(f"({'|'.join(groups)})") if groups else None
