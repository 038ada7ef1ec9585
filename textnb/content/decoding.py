"""Bytes to text: chardet names the encoding, and webencodings reads it as browsers do."""

import codecs
from contextlib import suppress
from typing import TYPE_CHECKING

from textnb.core.patterns import regex
from textnb.errors import ArgumentError, CorpusError

if TYPE_CHECKING:
    import webencodings

# Stands for bytes that do not fit. No decoder yields a lone surrogate, while U+FFFD may be in the file.
MISFIT = "\udcff"
MARK_MISFITS = "textnb.misfit"

# Names that Python and Windows users know, and the web does not.
_ALIASES = {
    "utf-8-sig": "utf-8",
    "utf-16-le": "utf-16le",
    "utf-16-be": "utf-16be",
    "mac-roman": "macintosh",
    "cp874": "windows-874",
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "cp950": "big5",
    "big5hkscs": "big5",
    "euc_jis_2004": "euc-jp",
}
_USUAL = ("utf-8", "gb18030", "big5hkscs", "cp1252")
_OTHERS = (
    *("cp932", "euc_jis_2004", "cp949", "cp874", "cp1251", "koi8-r", "koi8-u", "cp866", "cp1253"),
    *("cp1255", "cp1256", "iso8859-5", "iso8859-6", "iso8859-7", "iso8859-8", "iso8859-13"),
)
# With fewer different bytes beyond ASCII, a pound sign or an accent would pass for a letter of the others.
_ALPHABET = 8
_LATIN = ("cp1250", "iso8859-2", "cp1254")
# With fewer different accented letters, a Western sentence may pass for one of these.
_ACCENTS = 4
_ACCENTED = regex(rb"(?![\x91-\x97])(?:(?<=[A-Za-z])[\x8a-\xff]|[\x8a-\xff](?=[A-Za-z]))")
_HIGH_BYTE = regex(rb"[\x80-\xff]")
# Runs of whole characters in GBK, Big5 and their like. A byte left over at either end stays out.
_DOUBLE_BYTES = regex(rb"(?:[\x81-\xfe][@-~\x80-\xfe]){4,}")
_LONG_ASCII = regex(rb"([\0-\x7f]{20})[\0-\x7f]+([\0-\x7f]{20})")
_CONTROL = bytes([*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)])


def decode(data: bytes, encoding: str | None = None, *, errors: str = "replace", latin: bool = True) -> str:
    """Read bytes by their byte-order mark, else in `encoding`, else in the encoding they appear to have.

    Bytes that do not fit become U+FFFD. An unknown encoding is an ArgumentError.
    Without `latin`, Central European and Turkish are not among the guesses.
    """
    if not encoding:
        with suppress(UnicodeDecodeError):
            return data.decode().removeprefix("\ufeff")
    import webencodings

    text: str = webencodings.decode(data, _lookup(encoding or _detect(data, latin)), errors)[0]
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


def _detect(data: bytes, latin: bool = True) -> str:
    """The encoding of bytes that are not valid UTF-8."""
    import chardet

    sample = _sample(data)
    allowed = [*_USUAL]
    allowed += _OTHERS if len({*_HIGH_BYTE.findall(sample)}) >= _ALPHABET else ()
    allowed += _LATIN if latin and len({*_ACCENTED.findall(sample)}) >= _ACCENTS else ()
    found = chardet.detect(sample, include_encodings=allowed, max_bytes=512, compat_names=False)
    return found["encoding"] or "cp1252"


def _sample(data: bytes) -> bytes:
    """The text beyond ASCII, less its stray bytes: one is enough for the detector to rule an encoding out."""
    first = _HIGH_BYTE.search(data)
    start = max(0, first.start() - 40) if first else 0
    window = data[start : start + 20_000]
    high = len(_HIGH_BYTE.findall(window))
    utf8, runs = window.decode(errors="ignore").encode(), b" ".join(_DOUBLE_BYTES.findall(window))
    if len(window) - len(utf8) < high / 4:
        window = utf8
    elif len(runs) > max(40, high / 2):
        window = runs
    return _LONG_ASCII.sub(rb"\1 \2", window)


def _mark_misfit(error: UnicodeError) -> tuple[str, int]:
    """Python's codecs lack a few characters that browsers and Windows have in the same encodings."""
    assert isinstance(error, UnicodeDecodeError)
    start, pair = error.start, error.object[error.start : error.start + 2]
    if error.encoding == "charmap" and pair[0] < 0xA0:
        return chr(pair[0]), start + 1
    if error.encoding == "gb18030" and pair[0] == 0x80:
        return "€", start + 1
    if error.encoding == "big5hkscs":
        with suppress(UnicodeDecodeError):
            return pair.decode("cp950"), start + 2
    return MISFIT, error.end


codecs.register_error(MARK_MISFITS, _mark_misfit)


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
