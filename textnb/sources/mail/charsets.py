"""Mail's bytes to text, where labels are often missing, too narrow or wrong."""

import binascii
import re
from contextlib import suppress

from textnb.errors import ArgumentError
from textnb.sources.decoding import codec_of, decode

# Mail uses these, and the web's table of labels lacks them.
_MAIL_ONLY_CODECS = {"utf-7": "utf-7", "hz-gb-2312": "hz", "iso-2022-kr": "iso2022_kr"}
_WESTERN = "cp1252"
_HIGH_RUN = re.compile(rb"[\x80-\xff]{4}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/=]+")
_ENCODED_WORD = re.compile(rb"=\?([\w.:-]{1,40})(?:\*[\w-]*)?\?([BbQq])\?([^?]*+)\?=")


def decode_text(data: bytes, label: str | None) -> str:
    """The text in the charset that the label names, unless the bytes plainly say otherwise."""
    codec = _codec(label)
    if codec == _WESTERN:
        # Bulk mailers write us-ascii or iso-8859-1 over anything, and every byte is valid in it.
        with suppress(UnicodeDecodeError):
            return data.decode()
        if not _HIGH_RUN.search(data):
            return data.decode(codec, "replace")
    elif codec:
        text = data.decode(codec, "replace")
        # Wrapping lines cuts a character now and then; a wrong label spoils far more of them.
        damaged = text.count("\ufffd")
        if not damaged or damaged * 10 <= len(text) - len(text.encode("ascii", "ignore")):
            return _SURROGATE.sub("\ufffd", text) if codec == "utf-7" else text
    try:
        return decode(data)
    except ArgumentError:
        return decode(data, _WESTERN)


def _codec(label: str | None) -> str | None:
    if not label:
        return None
    try:
        return codec_of(b"", label)
    except ArgumentError:
        return _MAIL_ONLY_CODECS.get(label.lower())


def decode_base64(data: bytes) -> bytes:
    """As much as can be decoded, whatever the stray characters and the padding."""
    pieces = _NOT_BASE64.sub(b"", data.translate(None, b"\n")).split(b"=")
    # One digit left over holds less than a byte.
    whole = (piece[:-1] if len(piece) % 4 == 1 else piece for piece in pieces if piece)
    return b"".join(binascii.a2b_base64(piece + b"==") for piece in whole)


def decode_header(value: bytes, label: str | None) -> str:
    """A header's text on one line. Raw 8-bit bytes in it are taken to share the body's charset, `label`."""
    if value.isascii() and b"=?" not in value and b"\x1b" not in value:
        return " ".join(value.decode().split())
    pieces: list[tuple[str | None, bytes]] = []
    plain, *rest = _ENCODED_WORD.split(value)
    pieces.append((None, plain))
    for name, method, payload, plain in zip(*[iter(rest)] * 4, strict=True):
        charset = name.decode().lower()
        data = decode_base64(payload) if method in b"Bb" else binascii.a2b_qp(payload, header=True)
        # Space between encoded words is not text, and a character may be split across them.
        if not pieces[-1][1].strip():
            pieces.pop()
        if pieces and pieces[-1][0] == charset:
            data = pieces.pop()[1] + data
        pieces += [(charset, data), (None, plain)]
    texts = (decode_text(data, charset or _raw_charset(data, label)) for charset, data in pieces)
    return " ".join("".join(texts).split())


def _raw_charset(data: bytes, label: str | None) -> str | None:
    """Headers may be raw UTF-8 whatever the body is. Short GBK can pass for UTF-8, but hardly for its Han."""
    with suppress(UnicodeDecodeError):
        if data.isascii() or max(data.decode()) >= "\u0800":
            return None
    return label
