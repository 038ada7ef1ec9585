"""Where a message's headers end, and what they say."""

from mmap import mmap

from textnb.core.patterns import regex

HEADER_NAME = rb"[A-Za-z0-9][\w.+-]{0,100}+"
# Not every writer quotes "From " in a body, so a line of prose must not pass: an envelope
# line has a time of day, or one word at most.
ENVELOPE = rb"From (?:[^\n]{0,300}?\d:\d\d[^\n]{0,100}+|\S{0,300}+[ \t\r]{0,9}+)\n"

_BLANK_LINE = regex(rb"\n\r?\n")
_HEADER = regex(rb"(?m)^([\w-]++)[ \t]*+:(.*+(?:\n[ \t].*+)*+)")


def headers_end(data: bytes | mmap, start: int, end: int) -> int:
    """Where the blank line after the headers of data[start:end] begins, or `end` if there is none."""
    if data[start : min(start + 2, end)].startswith((b"\n", b"\r\n")):
        return start
    blank = _BLANK_LINE.search(data, start, end)
    return blank.start() + 1 if blank else end


def split_headers(raw: bytes) -> tuple[bytes, bytes]:
    """The header lines, and the rest from the blank line on."""
    end = headers_end(raw, 0, len(raw))
    return raw[:end], raw[end:]


def headers_of(raw: bytes) -> dict[str, list[bytes]]:
    """The values of a message's headers, by their names in lower case."""
    found: dict[str, list[bytes]] = {}
    for name, value in _HEADER.findall(split_headers(raw)[0]):
        found.setdefault(name.decode().lower(), []).append(b" ".join(value.split()))
    return found
