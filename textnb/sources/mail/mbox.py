"""Where the messages of an mbox begin and end."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from mmap import mmap

HEADER_NAME = rb"[A-Za-z0-9][\w.+-]{0,100}+"
# Not every writer quotes "From " in a body, so a line of prose must not pass: an envelope
# line has a time of day, or one word at most.
ENVELOPE = rb"From (?:[^\n]{0,300}?\d:\d\d[^\n]{0,100}+|\S{0,300}+[ \t\r]{0,9}+)\n"

_OPENING = ENVELOPE + rb"(?=" + HEADER_NAME + rb":)"
_FIRST = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(" + _OPENING + rb")")
_LATER = re.compile(rb"\n(" + _OPENING + rb")")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_THUNDERBIRD_STATUS = re.compile(rb"\nX-Mozilla-Status(2?): ([0-9A-Fa-f]{4,8})(?=\s)")
_THUNDERBIRD_DELETED = {b"": 0x0008, b"2": 0x00200000}


def is_mbox(data: bytes | mmap) -> bool:
    """Whether the bytes open with an envelope line and a header."""
    return _FIRST.match(data) is not None


def message_spans(data: bytes | mmap) -> Iterator[tuple[int, int]]:
    """The start and end of each message, envelope line included. Bytes that are no mbox are one message."""
    first = _FIRST.match(data)
    if first is None:
        return iter([(0, len(data))])
    later = (opening.start(1) for opening in _LATER.finditer(data, first.end()))
    return pairwise(chain([first.start(1)], later, [len(data)]))


def split_messages(data: bytes) -> list[bytes]:
    """The messages in bytes that are an mbox or a single message. Blank input has none."""
    return [data[start:end] for start, end in message_spans(data)] if data.strip() else []


def is_deleted(data: bytes | mmap, start: int, end: int) -> bool:
    """Thunderbird only marks mail that was deleted or moved away, until it compacts the folder."""
    blank = _BLANK_LINE.search(data, start, end)
    statuses = _THUNDERBIRD_STATUS.findall(data, start, blank.end() if blank else end)
    # Thunderbird writes its own pair first; any later copy came from the sender.
    first = dict(reversed(statuses))
    return any(int(flags, 16) & _THUNDERBIRD_DELETED[kind] for kind, flags in first.items())
