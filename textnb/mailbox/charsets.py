"""Mail's bytes to text, where labels are often missing, too narrow or wrong."""

import binascii
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from functools import lru_cache

from textnb.content.allowance import Allowance
from textnb.content.decoding import codec_of, decode
from textnb.core.patterns import regex
from textnb.errors import ArgumentError

# Mail uses these, and the web's table of labels lacks them.
_MAIL_ONLY_CODECS = {"utf-7": "utf-7", "hz-gb-2312": "hz", "iso-2022-kr": "iso2022_kr"}
# With Allowance.restores: Exchange's name for UTF-7, and half-width kana, which mailers allow themselves.
_RESTORED_CODECS = {"unicode-1-1-utf-7": "utf-7", "iso-2022-jp": "iso2022_jp_ext"}
_WESTERN = "cp1252"
# A pattern that starts with one character, and not with a repeat, is found several times sooner.
_HIGH_RUN = regex(rb"[\x80-\xff][\x80-\xff]{3}")
_SURROGATE = regex("[\ud800-\udfff]")
BASE64_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_NOT_BASE64 = bytes(range(256)).translate(None, BASE64_DIGITS)
# A tag that can be read as ASCII is not in UTF-16, whatever it says.
_META_CHARSET = regex(rb"""(?i)<meta\s[^<>]*?charset\s*+=[\s"']*+(?!utf-?16|unicode)([\w.:-]{1,40})""")
_META_BYTES = 10_000
_ENCODED_WORD = regex(rb"=\?([\w.:-]{1,40})(?:\*[\w-]*)?\?([BbQq])\?([^?]*+)\?=")


def decode_text(data: bytes, label: str | None, allowance: Allowance | None = None) -> str:
    """The text in the charset that the label names, unless the bytes plainly say otherwise."""
    text = _as_labelled(data, label, allowance)
    return _detected(data, allowance) if text is None else text


def decode_html(data: bytes, label: str | None, allowance: Allowance) -> str:
    """Like `decode_text`. Where the label does not settle it, a <meta> tag may."""
    text = _as_labelled(data, label, allowance)
    if text is not None:
        return text
    meta = _META_CHARSET.search(data, 0, _META_BYTES)
    # The tag is often left over from before the page was turned into UTF-8.
    if meta and (b"\x1b" in data or not _is_utf8(data)):
        return decode_text(data, meta[1].decode(), allowance)
    return _detected(data, allowance)


def _as_labelled(data: bytes, label: str | None, allowance: Allowance | None) -> str | None:
    codec = _codec(label)
    if label and allowance and allowance.restores:
        if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            return data.decode("utf-16", "replace")
        codec = _RESTORED_CODECS.get(label.lower(), codec)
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
    return None


def _detected(data: bytes, allowance: Allowance | None) -> str:
    if allowance and not _is_utf8(data):
        allowance.guesses -= 1
        if allowance.guesses < 0:
            return decode(data, _WESTERN)
    return decode(data, latin=allowance is not None and allowance.restores)


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


@lru_cache(256)
def _codec(label: str | None) -> str | None:
    if not label:
        return None
    try:
        return codec_of(b"", label)
    except ArgumentError:
        return _MAIL_ONLY_CODECS.get(label.lower())


def decode_base64(data: bytes) -> bytes:
    """As much as can be decoded, whatever the stray characters and the padding."""
    # Some mailers pad every line, but none pads more often than this.
    pieces = data.translate(None, _NOT_BASE64).split(b"=", 100 + len(data) // 20)
    pieces[-1] = pieces[-1].replace(b"=", b"")
    # One digit left over holds less than a byte.
    whole = (piece[:-1] if len(piece) % 4 == 1 else piece for piece in pieces if piece)
    return b"".join(binascii.a2b_base64(piece + b"==") for piece in whole)


def decode_header(value: bytes, label: str | None, allowance: Allowance | None = None) -> str:
    """A header's text on one line. Raw 8-bit bytes in it are taken to share the body's charset, `label`."""
    if value.isascii() and b"=?" not in value and b"\x1b" not in value:
        return " ".join(value.decode().split())
    allowance = allowance or Allowance()
    pieces: list[tuple[str | None, list[tuple[bytes, bytes]]]] = []
    plain, *rest = _ENCODED_WORD.split(value) if allowance.encoded_words > 0 else [value]
    allowance.encoded_words -= len(rest) // 4
    for name, method, payload, after in zip(*[iter(rest)] * 4, strict=True):
        charset = name.decode().lower()
        # Space between encoded words is not text, and a character may be split across them.
        if plain.strip():
            pieces.append((None, [(b"", plain)]))
        if not pieces or pieces[-1][0] != charset:
            pieces.append((charset, []))
        pieces[-1][1].append((method.upper(), payload))
        plain = after
    pieces.append((None, [(b"", plain)]))
    joined = ((charset, _join_words(words, charset) if charset else words[0][1]) for charset, words in pieces)
    texts = (decode_text(data, charset or _raw_charset(data, label), allowance) for charset, data in joined)
    return " ".join("".join(texts).split())


def _join_words(words: list[tuple[bytes, bytes]], charset: str) -> bytes:
    """Some mailers cut one run of base64 anywhere, and others leave the padding off each whole word."""
    apart = b"".join(
        [
            decode_base64(word) if method == b"B" else binascii.a2b_qp(word, header=True)
            for method, word in words
        ]
    )
    if any(method != b"B" for method, _ in words) or not any(len(word) % 4 for _, word in words[:-1]):
        return apart
    digits = b"".join([word for _, word in words])
    together, codec = decode_base64(digits), _codec(charset) or "utf-8"
    damage = [data.decode(codec, "replace").count("\ufffd") for data in (together, apart)]
    # The spare bits at the end of a whole word are zero, so it can be written back as it was.
    whole = all(binascii.b2a_base64(decode_base64(word)).startswith(word) for _, word in words[:-1])
    return together if (damage[0], whole) < (damage[1], True) else apart


def _raw_charset(data: bytes, label: str | None) -> str | None:
    """Headers may be raw UTF-8 whatever the body is. Short GBK can pass for UTF-8, but hardly for its Han."""
    with suppress(UnicodeDecodeError):
        if data.isascii() or max(data.decode()) >= "\u0800":
            return None
    return label
