"""Each line as one document."""

import sys
from collections.abc import Iterator
from itertools import count
from typing import BinaryIO

from textnb.content.decoding import MARK_MISFITS, MISFIT, codec_of, decode, mend
from textnb.content.files import Source, absolute, named_errors, too_large
from textnb.core import limits
from textnb.core.document import Document
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.sources import formats
from textnb.sources.options import ReadOptions
from textnb.sources.streams import Layout, Span, TextFile
from textnb.sources.transcripts import holds_rows


def read_lines(path: str, reading: ReadOptions) -> Iterator[Document | Notice]:
    """A document for each line, blank or not. From a pipe, or "-", each comes as soon as it arrives."""
    try:
        with named_errors(path):
            if path == "-":
                yield from _arriving(sys.stdin.buffer, path, reading.encoding)
            elif absolute(path).is_file():
                yield from _stored(Source.named(path), reading)
            else:
                with absolute(path).open("rb") as pipe:
                    yield from _arriving(pipe, path, reading.encoding)
    except CorpusError as error:
        yield Notice("failure", str(error), place=path)


def _stored(source: Source, reading: ReadOptions) -> Iterator[Document | Notice]:
    source = formats.identified(source)
    row = formats.format_of(source)
    if row.kind == "unread":
        raise formats.unread(source)
    if not row.holds_text:
        raise CorpusError(f"{source.name}: this is {row.name}, which has no lines. Leave out --lines.")
    if reading.teaching is not None and holds_rows(source):
        raise CorpusError(
            f"{source.name}: its lines hold keys, dates or names beside the texts. Leave out --lines."
        )
    for record in TextFile.inspect(source, reading.encoding)[0].records(Layout(), Span()):
        yield (
            record if isinstance(record, Notice) else Document(record[1][0], id=f"{source.name}:{record[0]}")
        )


def _arriving(pipe: BinaryIO, name: str, encoding: str | None) -> Iterator[Document | Notice]:
    """Each line is decoded on its own, since the next may not have been written yet."""
    for number in count(1):
        place = f"{name}:{number}"
        line = pipe.readline(limits.DOCUMENT_SIZE + 1)
        if number == 1 and (codec := codec_of(line[:3], encoding)).startswith("utf-16"):
            encoding = codec
        if encoding in ("utf-16-le", "utf-16-be"):
            line = _rest_of_wide_line(line, pipe, "\n".encode(encoding))
        if not line:
            return
        if len(line) > limits.DOCUMENT_SIZE:
            raise too_large(place, limits.DOCUMENT_SIZE, "the line")
        text = decode(line, encoding, errors=MARK_MISFITS).rstrip("\r\n")
        if MISFIT in text:
            # The program at the other end waits for an answer to every line.
            try:
                text, warning = mend(text, place)
                yield Notice("warning", warning)
            except CorpusError as error:
                text = ""
                yield Notice("failure", str(error), place=place)
        yield Document(text, id=place)


def _rest_of_wide_line(start: bytes, pipe: BinaryIO, line_feed: bytes) -> bytes:
    """In UTF-16 the byte 0x0A is only half of a line feed, or half of another character."""
    line = bytearray(start)
    while line and len(line) <= limits.DOCUMENT_SIZE and (len(line) % 2 or not line.endswith(line_feed)):
        more = pipe.read(1) if len(line) % 2 else pipe.readline(limits.DOCUMENT_SIZE)
        if not more:
            break
        line += more
    return bytes(line)
