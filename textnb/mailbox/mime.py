"""A message's bytes to its MIME tree, within limits, and the text of one part.

The standard library's parser alone takes longer than the rest of classifying, tries every open
boundary on every line, and takes all that follows one malformed header for the body.
"""

import binascii
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import chain, islice
from urllib.parse import unquote_to_bytes

from textnb.content.allowance import Allowance
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.mailbox.charsets import BASE64_DIGITS, decode_base64
from textnb.mailbox.headers import ENVELOPE, HEADER_NAME, headers_end

_QUOTED_FROM = regex(rb"\n>++From ")
_VALUE = rb"[ \t]*+:(?!//)(.*+(?:\n[ \t].*+)*+)"
_REST_OF_HEADER = rb"[ \t]*+:(?!//).*+(?:\n[ \t].*+)*+\n"
# Runs of headers and envelope lines. Any other line among them is stray text.
_HEADERS = regex(rb"(?m)^(?:%s%s|%s)++" % (HEADER_NAME, _REST_OF_HEADER, ENVELOPE))
# In text that is no mail, "Urgent: call me" is no header. A filter's stamp on it still is.
_STAMPS = regex(rb"(?m)^(?:(?=[Xx]-)%s%s|%s)++" % (HEADER_NAME, _REST_OF_HEADER, ENVELOPE))
_SIGN_OF_MAIL = regex(
    rb"(?i)\n(?:from|to|subject|date|message-id|received|content-type|content-transfer-encoding)" + _VALUE
)
_MEDIA_TYPE = regex(rb"\s*+(?:\([^)]*+\)\s*+)?([\w.+-]{1,100}/[\w.+-]{1,100})")
_PARAMETER_VALUE = rb'(?:\*(\d{1,3}))?(\*?)\s*+=\s*+(?:"((?:\\.|[^"])*+)"?|([^\s;]*+))'
_PIECES_OF_A_PARAMETER = 40
# Most mail has one of a few Content-Type headers, none longer than this.
_USUAL_TYPE = 60
_BOUNDARY_LINE = regex(rb"\n--(.*+)")
_ANY_BOUNDARY = regex(rb"(?:\n--.*+)++\n?|^(?i:content-type: *+message/.*+\n\n)++", re.MULTILINE)
# What lies beyond is read as one part.
_MOST_CUTS = 200_000
# The object ids of signedData and, after the names of the digests, of the data that was signed.
_SIGNED_DATA = regex(
    rb"\x30.{1,5}\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02.{1,200}?\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01",
    re.DOTALL,
)
_BYTES, _WRAPPERS = 0x04, (0xA0, 0x24)
# Programs cut signed content into pieces of about a kilobyte. Millions of tiny ones would take seconds.
_SMALLEST_PIECE = 100
_NOT_TEXT = regex(rb"(?i)(?:(?!content-type:).++\n)*+content-type:\s*+(?!text/)")


class _Message:
    """The bytes that a tree of parts lies in, with LF line endings."""

    def __init__(self, data: bytes, allowance: Allowance) -> None:
        self.data, self.allowance = data, allowance
        # The tree ends here, which is sooner if a limit is passed.
        self.end = len(data)

    def tree(self, depth: int, kind: str) -> "Entity":
        root = Entity(self, 0, self.end, depth, kind)
        if rest := self.data[self.end :]:
            root.later = [
                Entity(_Message(part, self.allowance), 0, len(part), 1, "text/plain")
                for part in _longest_text_parts(rest)
            ]
        return root

    def stop(self, place: int, limit: str, cause: str) -> None:
        self.end = min(self.end, place)
        self.allowance.passed[limit] = f"{cause}, so only the longest texts in the rest of it were read."

    def admits(self, start: int, depth: int) -> bool:
        """Whether a part that starts here is within the limits."""
        if start > self.end:
            return False
        self.allowance.parts -= 1
        if depth > limits.MAIL_DEPTH:
            self.stop(start, "nesting", f"the message's parts are nested over {limits.MAIL_DEPTH} deep")
        elif self.allowance.parts < 0:
            self.stop(start, "parts", f"the message has over {limits.MAIL_PARTS:,} parts")
        else:
            return True
        return False

    @cached_property
    def _boundary_lines(self) -> dict[bytes, list[int]]:
        """Where each line is, found once, or else every level of nesting would search the body again."""
        places = defaultdict(list)
        lines = _BOUNDARY_LINE.finditer(self.data)
        for line in islice(lines, self.allowance.boundary_lines):
            places[line[1].rstrip(b" \t")].append(line.start())
        self.allowance.boundary_lines -= sum(map(len, places.values()))
        if further := next(lines, None):
            cause = f'the message has over {limits.MAIL_BOUNDARY_LINES:,} lines that start with "--"'
            self.stop(further.start(), "parts", cause)
        return places

    def between(self, boundary: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The start and end of each part of a multipart body, the last of them even if it was cut short."""
        openings, closings = (self._boundary_lines.get(boundary.rstrip() + mark, []) for mark in (b"", b"--"))
        first_closing = bisect_left(closings, start)
        end = min(end, self.end, *closings[first_closing : first_closing + 1])
        first, last = bisect_left(openings, start), bisect_left(openings, end)
        for n in range(first, last):
            part_end = openings[n + 1] if n + 1 < last else end
            yield self.data.find(b"\n", openings[n] + 1, part_end) + 1 or part_end, part_end


class Entity:
    """A message, or one of its parts."""

    def __init__(self, message: _Message, start: int, end: int, depth: int, kind: str) -> None:
        """`kind` is the type that it has if it states none."""
        self._message, self.start, self._end = message, start, end
        # The place of the line break before the body.
        self._body = headers_end(message.data, start, end)
        head = message.data[start : self._body]
        if head and self._body == end:
            head += b"\n"
        # Past the limit on text, headers are still found, but stray lines are no longer picked from them.
        cut = head.find(b"\n", max(limits.MAIL_TEXT - start, limits.MAIL_HEADER_SIZE)) + 1 or len(head)
        is_mail = depth or _SIGN_OF_MAIL.search(b"\n" + head)
        stray = (_HEADERS if is_mail else _STAMPS).sub(b"", head[:cut])
        # Text that stands among the headers, or in their place.
        self._stray = stray and stray + head[cut:]
        if not is_mail:
            head = b"".join(_STAMPS.findall(head, 0, cut))
        self._head = b"\n" + head
        self._lower_head = self._head.lower()
        self._content_type = self._first(b"content-type")
        media_type = _MEDIA_TYPE.match(self._content_type)
        self.kind = media_type[1].decode().lower() if media_type else kind
        self.charset = self.parameter(b"charset")[:4000].decode("latin-1").strip("' ") or None
        self._transfer_encoding = self._first(b"content-transfer-encoding").lower()
        self.children = [*self._inner(depth + 1)]
        # Text parts from beyond a limit, whose place in the tree is not known.
        self.later: list[Entity] = []

    def _inner(self, depth: int) -> Iterator["Entity"]:
        message, body, end = self._message, self._body, self._end
        if self.kind in ("message/rfc822", "message/global", "message/news"):
            start = min(body + 1, end)
            if not message.admits(start, depth):
                return
            if b"base64" in self._transfer_encoding and _looks_base64(message.data[body:end]):
                decoded = _canonical(decode_base64(message.data[body:end]))
                yield _Message(decoded, message.allowance).tree(depth, "text/plain")
            else:
                yield Entity(message, start, end, depth, "text/plain")
        elif self.kind.startswith("multipart/") and (boundary := self.parameter(b"boundary")):
            kind = "message/rfc822" if self.kind == "multipart/digest" else "text/plain"
            for start, part_end in message.between(boundary, body, end):
                if not message.admits(start, depth):
                    return
                yield Entity(message, start, part_end, depth, kind)
        elif message.allowance.restores and self.kind.endswith(("pkcs7-mime", "/octet-stream")):
            # Some programs give smime.p7m no type of its own.
            smime = self.kind.endswith("mime") or self.parameter(b"name").lower() == b"smime.p7m"
            signed = _signed_content(self.content(limits.MAIL_TEXT)) if smime else b""
            if signed and message.admits(body, depth):
                yield _Message(_canonical(signed), message.allowance).tree(depth, "text/plain")

    def _first(self, name: bytes) -> bytes:
        found = _any_header((name,)).search(self._lower_head)
        return self._head[found.start(2) : found.end()] if found else b""

    def headers(self, names: tuple[bytes, ...]) -> list[tuple[bytes, bytes]]:
        """Those with these lower-case names, in order. The limit is on each, so none crowds out another."""
        head, size = self._lower_head, limits.MAIL_HEADER_SIZE
        found = [*islice(_any_header(names).finditer(head), limits.MAIL_HEADERS + 1)]
        if len(found) > limits.MAIL_HEADERS:
            apart = (islice(_any_header((name,)).finditer(head), limits.MAIL_HEADERS) for name in names)
            found = sorted(chain(*apart), key=re.Match.start)
        return [(header[1], self._head[header.start(2) : header.end()][:size]) for header in found]

    def parameter(self, name: bytes) -> bytes:
        """Its value in Content-Type, or else in Content-Disposition."""
        if name not in self._lower_head:
            return b""
        in_type = _usual_parameter if len(self._content_type) <= _USUAL_TYPE else _parameter
        return in_type(self._content_type, name) or _parameter(self._first(b"content-disposition"), name)

    def walk(self) -> Iterator["Entity"]:
        """This part and all within it, those of attached messages included."""
        stack = [self]
        while stack:
            part = stack.pop()
            yield part
            stack += [*part.children, *part.later][::-1]

    @property
    def size(self) -> int:
        """The bytes of a leaf, as they are in the message."""
        return len(self._stray) + max(min(self._end, self._message.end) - self._body - 1, 0)

    def content(self, most: int, *, last: bool = False) -> bytes:
        """The first `most` bytes of a leaf, or the lines in its last, with the transfer encoding undone."""
        start, end = self._body + 1, min(self._end, self._message.end)
        if last and end - most > start:
            start = self._message.data.find(b"\n", end - most, end - most // 2) + 1 or end - most
        data = self._message.data[start : min(start + most, end)]
        if b"quoted-printable" in self._transfer_encoding:
            data = binascii.a2b_qp(data)
        elif b"base64" in self._transfer_encoding:
            data = _undo_base64(data)
        if self._stray:
            data = self._stray + b"\n" + data
        return data[-most:] if last else data[:most]


def parse_tree(raw: bytes, allowance: Allowance) -> Entity:
    """The tree of any bytes. The limits that they pass are noted in `allowance`."""
    if len(raw) > limits.MAIL_SIZE:
        raw, megabytes = raw[: limits.MAIL_SIZE], limits.MAIL_SIZE // limits.MEGABYTE
        allowance.passed["size"] = f"the message is larger than {megabytes} MB, so only that much was read."
    allowance.parts -= 1
    return _Message(_canonical(raw), allowance).tree(0, "text/plain")


def _canonical(raw: bytes) -> bytes:
    """The same bytes, whichever line endings and From-quoting a mail store gave them."""
    raw = raw.removeprefix(b"\xef\xbb\xbf")
    if b"\r" in raw:
        # Twice, for mail whose LF was turned into CRLF once too often.
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return (_QUOTED_FROM.sub(b"\nFrom ", raw) if b">From " in raw else raw).strip(b"\n")


@cache
def _any_header(names: tuple[bytes, ...]) -> re.Pattern[bytes]:
    return re.compile(b"\n(%s)%s" % (b"|".join(names), _VALUE))


@cache
def _next_parameter(name: bytes) -> re.Pattern[bytes]:
    """Other parameters are passed over whole, since a quoted value may look like anything."""
    ours = rb"[;\s]%s(?:\*\d{1,3})?\*?\s*+=" % name
    others = rb'(?:[^;\s=]++|=\s*+(?:"(?:\\.|[^"])*+"?|[^\s;]*+)|(?!%s)[;\s])*+' % ours
    return re.compile(rb"%s(?:[;\s](%s)%s|\Z)" % (others, name, _PARAMETER_VALUE), re.IGNORECASE)


def _parameter(header: bytes, name: bytes) -> bytes:
    """The value of one of a header's name=value pairs, with the pieces of RFC 2231 joined and unescaped."""
    pieces: dict[int, bytes] = {}
    for found in islice(_next_parameter(name).finditer(header.replace(b"\n", b"")), _PIECES_OF_A_PARAMETER):
        named, number, escaped, quoted, bare = found.groups(b"")
        if named:
            value = (quoted or bare)[: limits.MAIL_HEADER_SIZE] if escaped else quoted or bare
            pieces.setdefault(
                int(number or 0), unquote_to_bytes(value.rpartition(b"'")[2]) if escaped else value
            )
    return b"".join([pieces[n] for n in sorted(pieces)])


_usual_parameter = lru_cache(256)(_parameter)


def _signed_content(data: bytes) -> bytes:
    """What a SignedData of RFC 5652 holds, or nothing if this is none. The signature is not checked."""
    if not (opening := _SIGNED_DATA.match(data)):
        return b""
    pieces: list[bytes] = []
    place = opening.end()
    # The content is one string of bytes, or many inside a wrapper. Each has a tag and a length.
    for _ in range(10 + len(data) // _SMALLEST_PIECE):
        if place + 2 > len(data) or data[place] not in (_BYTES, *_WRAPPERS):
            break
        tag, length = data[place : place + 2]
        if tag != _BYTES and any(pieces):
            break
        place += 2
        if length >= 0x80:
            digits = length - 0x80
            length, place = int.from_bytes(data[place : place + digits]), place + digits
        length *= tag == _BYTES
        pieces.append(data[place : place + length])
        place += length
    return b"".join(pieces)


def _longest_text_parts(data: bytes) -> Iterator[bytes]:
    """Cut at every line that could be a boundary, which needs no tree."""
    parts = sorted(dict.fromkeys(_ANY_BOUNDARY.split(data, _MOST_CUTS)), key=len, reverse=True)
    return islice(
        (part for part in parts if part.strip() and not _NOT_TEXT.match(part)), limits.MAIL_LATER_PARTS
    )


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
    return len(sample.translate(None, BASE64_DIGITS + b"\n")) * 20 <= len(sample)
