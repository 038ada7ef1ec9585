"""Bytes to text: chardetng names the encoding, and webencodings reads it as browsers do."""

import codecs
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from textnb.errors import ArgumentError, CorpusError

if TYPE_CHECKING:
    import webencodings

# Stands for bytes that do not fit. No decoder yields a lone surrogate, while U+FFFD may be in the file.
MISFIT = "\udcff"
MARK_MISFITS = "textnb.misfit"
codecs.register_error(MARK_MISFITS, lambda error: (MISFIT, error.end))

# Names that Python and Windows users know, and the web does not.
_ALIASES = {
    "utf-8-sig": "utf-8",
    "utf-16-le": "utf-16le",
    "utf-16-be": "utf-16be",
    "cp874": "windows-874",
    "cp950": "big5",
}
# The start of what tells a line's encoding: its first byte beyond ASCII.
_CLUE = re.compile(rb"([\x80-\xff][^\r\n]{0,120}[\r\n]?)(?:(?<![\r\n])[^\r\n]*)?")
_LIKELY = ("UTF-8", "GBK", "gb18030", "Big5")
# In English text the detector takes a pound sign or one accent for a letter of these.
_LATIN = ("windows-1250", "windows-1254", "windows-1257", "windows-1258", "ISO-8859-2", "ISO-8859-4")
# With fewer bytes beyond ASCII than this, it takes some Chinese for Korean, Japanese or Thai.
_LITTLE_EVIDENCE = 40
_CONTROL = bytes([*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)])


def decode(data: bytes, encoding: str | None = None, *, errors: str = "replace") -> str:
    """Read bytes by their byte-order mark, else in `encoding`, else in the encoding they appear to have.

    Bytes that do not fit become U+FFFD. An unknown encoding is an ArgumentError.
    """
    # The detector says the same of valid UTF-8, but reads only 4 MB/s.
    if not encoding:
        with suppress(UnicodeDecodeError):
            return data.decode().removeprefix("\ufeff")
    import webencodings

    text: str = webencodings.decode(data, _lookup(encoding or _detect(data)), errors)[0]
    return text


def codec_of(sample: bytes, encoding: str | None = None) -> str:
    """Python's name for the codec that `decode` uses on these bytes, to read a stream with."""
    if not encoding:
        with suppress(UnicodeDecodeError):
            sample.decode()
            return "utf-8"
    import webencodings

    name: str = webencodings.decode(sample[:4], _lookup(encoding or _detect(sample)))[1].codec_info.name
    return name


def decode_names(names: list[bytes]) -> list[str]:
    """Names that one system wrote. Together they tell their encoding better than each alone."""
    texts = [name.decode(errors=MARK_MISFITS) for name in names]
    pairs = [*zip(names, texts, strict=True)]
    codec = codec_of(b" ".join(name for name, text in pairs if MISFIT in text))
    return [name.decode(codec, "replace") if MISFIT in text else text for name, text in pairs]


def is_binary(text: str) -> bool:
    head = text[:8000].encode("latin-1", "replace")
    return len(head) - len(head.translate(None, _CONTROL)) > max(1, len(head) / 50)


def mend(text: str, place: str) -> tuple[str, str]:
    """Replace the few MISFITs of a text, and return it with a warning. Refuse a text that they garble."""
    misfits = text.count(MISFIT)
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if misfits > max(2, beyond_ascii / 10, len(text) / 50):
        raise CorpusError(
            f"{place}: the bytes here do not fit the file's encoding. "
            "Save the whole file as UTF-8, or name its encoding with --encoding."
        )
    warning = f"{place}: {misfits} stray byte(s) do not fit the file's encoding and were read as U+FFFD."
    return text.replace(MISFIT, "\ufffd"), warning


def _detect(data: bytes) -> str:
    """The encoding of bytes that are not valid UTF-8."""
    clues = list(islice(_CLUE.finditer(data + b"\n"), 15))
    # One stray byte makes the detector rule an encoding out, so it is asked of single lines first.
    guess, votes = Counter(_guess(clue[1]) for clue in clues).most_common(1)[0]
    if guess in _LIKELY and votes > len(clues) / 2:
        return guess
    start = max(0, clues[0].start() - 100)
    sample = clues[0].string[start : start + 50_000]
    guess = _guess(sample)
    if guess == "windows-1252" or guess in _LATIN:
        return "windows-1252"
    if guess not in _LIKELY and len(sample) - len(sample.decode("ascii", "ignore")) < _LITTLE_EVIDENCE:
        return _guess(sample, country=b"cn")
    return guess


def _guess(start: bytes, country: bytes | None = None) -> str:
    import chardetng_py  # type: ignore[import-untyped]

    detector = chardetng_py.EncodingDetector()
    detector.feed(start, last=False)
    guess: str = detector.guess(tld=country, allow_utf8=True)
    return guess


def _lookup(label: str) -> "webencodings.Encoding":
    import webencodings

    found = None
    with suppress(LookupError, ValueError):
        found = webencodings.lookup(label)
        if found is None:
            name = codecs.lookup(label).name
            found = webencodings.lookup(_ALIASES.get(name, name))
    if found is None or found.name in ("replacement", "x-user-defined"):
        raise ArgumentError(f"Unknown encoding {label!r}. Try utf-8, gb18030, big5, cp1252 or utf-16le.")
    # Text that is called GBK or GB2312 often holds characters of their superset.
    return webencodings.lookup("gb18030") if found.name == "gbk" else found
