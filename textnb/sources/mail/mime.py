"""A message's bytes to its MIME tree, within limits, and the text of one part."""

import binascii
import re
from collections.abc import Iterator
from email.message import Message
from email.parser import Parser
from email.policy import compat32
from itertools import count
from typing import Any, cast

from textnb import limits
from textnb.errors import CorpusError
from textnb.sources.mail.charsets import decode_base64, decode_text
from textnb.sources.mail.mbox import ENVELOPE, HEADER_NAME

# The standard parser's work is lines times depth. This many lines of base64 are 15 MB.
_LINES_READ = 200_000
# Its splitting of a header's parameters takes quadratic time.
_HEADER_CHARACTERS = 2_000

_QUOTED_FROM = re.compile(rb"\n>++From ")
_FIRST_LINES = re.compile(rb"(?:[^\n]*+\n){%d}+" % _LINES_READ)
_HEAD_LINE = re.compile(
    rb"(%s)[ \t]*+(:(?!//)[^\n]*+\n(?:[ \t][^\n]*+\n)*+)|%s|([^\n]*+\n)" % (HEADER_NAME, ENVELOPE)
)
_BASE64_CHARACTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\n"


class Entity(Message):
    """A message or one of its parts. Its strings are bytes read as Latin-1."""

    depth = 0

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        if payload.depth > limits.MAIL_DEPTH:
            raise CorpusError(
                f"the message's parts are nested more than {limits.MAIL_DEPTH} deep. Leave it out."
            )
        super().attach(payload)

    def set_raw(self, name: str, value: str) -> None:
        super().set_raw(name.lower(), value[:_HEADER_CHARACTERS])

    def get_param(self, param: str, failobj: Any = None, header: str = "content-type", *_: Any) -> Any:
        """Always a plain string or `failobj`: the base class raises on some malformed RFC 2231 values."""
        try:
            value = super().get_param(param, failobj, header)
        except (TypeError, ValueError):
            return failobj
        return value[2] if isinstance(value, tuple) else value

    @property
    def children(self) -> list["Entity"]:
        return cast("list[Entity]", self.get_payload()) if self.is_multipart() else []

    def leaves(self) -> Iterator["Entity"]:
        """The parts that hold content, those of attached messages included."""
        if not self.is_multipart():
            yield self
        for child in self.children:
            yield from child.leaves()

    def text(self, most: int) -> str:
        """The first `most` bytes of a leaf, with the transfer encoding and the charset undone."""
        data = cast("str", self.get_payload() or "")[:most].encode("latin-1")
        encoding = self.get("content-transfer-encoding", "").lower()
        if "quoted-printable" in encoding:
            data = binascii.a2b_qp(data)
        elif "base64" in encoding:
            data = _undo_base64(data)
        return decode_text(data, self.get_param("charset")).replace("\r\n", "\n")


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


def parse_tree(raw: bytes) -> tuple[Entity, bytes]:
    """The tree, and the lines before the first blank one that are no headers."""
    head, body = _canonical_halves(raw)
    # The standard parser takes everything after a malformed line for the body, headers included.
    lines = _HEAD_LINE.findall(head)
    headers = b"".join([name + value for name, value, _ in lines])
    stray = b"".join([line for _, _, line in lines])
    made = count(1)

    def new_entity(policy: Any) -> Entity:
        if next(made) > limits.MAIL_PARTS:
            raise CorpusError(f"the message has more than {limits.MAIL_PARTS:,} parts. Leave it out.")
        return Entity(policy)

    parser = Parser(policy=compat32.clone(message_factory=new_entity))
    return cast("Entity", parser.parsestr((headers + b"\n" + body).decode("latin-1"))), stray


def _canonical_halves(raw: bytes) -> tuple[bytes, bytes]:
    """Header block and body, the same whichever line endings and From-quoting a mail store gave them."""
    raw = raw.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r\n", b"\n")
    raw = raw.replace(b"\r", b"\n")
    if b">From " in raw:
        raw = _QUOTED_FROM.sub(b"\nFrom ", raw)
    head, _, body = raw.strip(b"\n").partition(b"\n\n")
    return _first_lines(head + b"\n"), _first_lines(body + b"\n")


def _first_lines(data: bytes) -> bytes:
    lines = _FIRST_LINES.match(data) if len(data) > _LINES_READ else None
    return lines[0] if lines else data
