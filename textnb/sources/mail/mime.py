"""A message's bytes to its MIME tree, within limits, and the text of one part.

The standard library's parser alone takes longer than the rest of classifying, tries every open
boundary on every line, and takes all that follows one malformed header for the body.
"""

import binascii
import re
from collections.abc import Iterator
from itertools import count
from urllib.parse import unquote_to_bytes

from textnb import limits
from textnb.errors import CorpusError
from textnb.sources.mail.charsets import decode_base64, decode_text
from textnb.sources.mail.stored import ENVELOPE, HEADER_NAME

# Each level of nesting searches the body again. What lies further on is attachments.
_BODY_BYTES = 10 * limits.MEGABYTE
_HEAD_BYTES = 200_000

_QUOTED_FROM = re.compile(rb"\n>++From ")
_BLANK_LINE = re.compile(rb"\n\n")
# A header, an envelope line, or a stray line.
_HEAD_LINE = re.compile(rb"(%s)[ \t]*+:(?!//)(.*+(?:\n[ \t].*+)*+)\n|%s|(.*+\n)" % (HEADER_NAME, ENVELOPE))
_MEDIA_TYPE = re.compile(rb"\s*+(?:\([^)]*+\)\s*+)?([\w.+-]{1,100}/[\w.+-]{1,100})")
_PARAMETER = re.compile(rb'[;\s]([\w-]++)(?:\*(\d{1,3}))?(\*?)\s*+=\s*+(?:"((?:\\.|[^"])*+)"?|([^\s;]*+))')
_SIGNS_OF_MAIL = frozenset(
    b"from to subject date message-id received content-type content-transfer-encoding".split()
)
_BASE64_CHARACTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\n"


class Entity:
    """A message, or one of its parts."""

    def __init__(
        self, data: memoryview, made: Iterator[int], depth: int = 0, kind: str = "text/plain"
    ) -> None:
        """`data` has LF line endings, `made` numbers the message's parts, and `kind` is the default type."""
        if depth > limits.MAIL_DEPTH:
            raise CorpusError(f"the message's parts are nested over {limits.MAIL_DEPTH} deep. Leave it out.")
        if next(made) > limits.MAIL_PARTS:
            raise CorpusError(f"the message has over {limits.MAIL_PARTS:,} parts. Leave it out.")
        head, self._body = _halves(data)
        lines = _HEAD_LINE.findall(head)
        if depth == 0 and _SIGNS_OF_MAIL.isdisjoint(name.lower() for name, _, _ in lines):
            lines = [_as_prose(*line) for line in lines]
        self.headers: list[tuple[bytes, bytes]] = [(name.lower(), value) for name, value, _ in lines if name]
        # Text that stands among the headers, or in their place.
        self._stray = b"".join([line for _, _, line in lines if line])
        first = dict(reversed(self.headers))
        content_type = first.get(b"content-type", b"")
        media_type = _MEDIA_TYPE.match(content_type)
        self.kind = media_type[1].decode().lower() if media_type else kind
        self.parameters = _parameters(first.get(b"content-disposition", b"")) | _parameters(content_type)
        self.charset = self.parameters.get(b"charset", b"").decode("latin-1").strip("' ") or None
        self._transfer_encoding = first.get(b"content-transfer-encoding", b"").lower()
        inner_kind = "message/rfc822" if self.kind == "multipart/digest" else "text/plain"
        self.children = [Entity(inner, made, depth + 1, inner_kind) for inner in self._inner()]

    def _inner(self) -> Iterator[memoryview]:
        if self.kind in ("message/rfc822", "message/global", "message/news"):
            encoded = b"base64" in self._transfer_encoding and _looks_base64(self._body[:1000].tobytes())
            yield memoryview(_canonical(decode_base64(self._body.tobytes()))) if encoded else self._body[1:]
        elif self.kind.startswith("multipart/") and (boundary := self.parameters.get(b"boundary")):
            yield from _between(boundary, self._body)

    def leaves(self) -> Iterator["Entity"]:
        """The parts that hold content, those of attached messages included."""
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()

    def text(self, most: int) -> str:
        """The first `most` bytes of a leaf, with the transfer encoding and the charset undone."""
        data = self._body[1 : most + 1].tobytes()
        if b"quoted-printable" in self._transfer_encoding:
            data = binascii.a2b_qp(data)
        elif b"base64" in self._transfer_encoding:
            data = _undo_base64(data)
        if self._stray:
            data = (self._stray + b"\n" + data)[:most]
        return decode_text(data, self.charset).replace("\r\n", "\n")


def parse_tree(raw: bytes) -> Entity:
    """The tree of a message. Past the limit on parts or on their nesting, a CorpusError."""
    return Entity(memoryview(_canonical(raw)), count())


def _canonical(raw: bytes) -> bytes:
    """The same bytes, whichever line endings and From-quoting a mail store gave them."""
    raw = raw.removeprefix(b"\xef\xbb\xbf")
    if b"\r" in raw:
        # Twice, for mail whose LF was turned into CRLF once too often.
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b">From " in raw:
        raw = _QUOTED_FROM.sub(b"\nFrom ", raw)
    return raw.strip(b"\n")


def _halves(data: memoryview) -> tuple[bytes, memoryview]:
    """The header block, with its last line ended, and the body from the line break before it."""
    blank = _BLANK_LINE.search(data, 0, _HEAD_BYTES)
    end = 0 if data[:1].tobytes() == b"\n" else blank.start() if blank else _HEAD_BYTES
    body = end + 1 if end else 0
    return (data[:end].tobytes() + b"\n" if end else b""), data[body : body + _BODY_BYTES]


def _as_prose(name: bytes, value: bytes, stray: bytes) -> tuple[bytes, bytes, bytes]:
    """In text that is no mail, "Urgent: call me" is no header. A filter's stamp on it still is."""
    if not name or name.lower().startswith(b"x-"):
        return name, value, stray
    return b"", b"", b"%s:%s\n" % (name, value)


def _parameters(header: bytes) -> dict[bytes, bytes]:
    """A header's name=value pairs, with the pieces of RFC 2231 joined and unescaped."""
    found: dict[bytes, dict[int, bytes]] = {}
    for name, number, escaped, quoted, bare in _PARAMETER.findall(header[:4000].replace(b"\n", b"")):
        value = unquote_to_bytes((quoted or bare).rpartition(b"'")[2]) if escaped else quoted or bare
        found.setdefault(name.lower(), {}).setdefault(int(number or 0), value)
    return {name: b"".join([pieces[n] for n in sorted(pieces)]) for name, pieces in found.items()}


def _between(boundary: bytes, body: memoryview) -> Iterator[memoryview]:
    """The parts of a multipart body, the last of them even if it was cut short."""
    start = None
    for line in re.finditer(rb"\n--%s(--)?[ \t]*+(?![^\n])" % re.escape(boundary.rstrip()), body):
        if start is not None:
            yield body[start : line.start()]
        if line[1]:
            return
        start = line.end() + 1
    if start is not None:
        yield body[start:]


def _undo_base64(data: bytes) -> bytes:
    """Saved mail may claim base64 when it is plain text, and list servers append plain footers."""
    coded, blank, footer = data.strip().partition(b"\n\n")
    if not _looks_base64(coded):
        return data
    if _looks_base64(footer):
        return decode_base64(data)
    return decode_base64(coded) + blank + footer


def _looks_base64(data: bytes) -> bool:
    sample = data[:1000]
    return len(sample.translate(None, _BASE64_CHARACTERS)) * 20 <= len(sample)
