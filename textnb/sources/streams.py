"""A text file as a stream of records, whole or a span of bytes at a time."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TextIO

from textnb.content.decoding import MARK_MISFITS, MISFIT, codec_of, mend
from textnb.content.files import PART_SIZE, Source, refuse_binary, too_large
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import CorpusError

_BLOCK = 1 << 18
_STRAY_CR = regex(r"\r(?!\n)")

# The line on which a row starts, and its cells.
NumberedRow = tuple[int, list[str]]


@dataclass(frozen=True)
class Span:
    """Whole records: a range of bytes, and the number of its first line."""

    start: int = 0
    stop: int | None = None
    line: int = 1


@dataclass(frozen=True)
class Layout:
    """How text divides into records and cells. In this base, each line is a record of one cell."""

    def end_of_records(self, text: str) -> int:
        """Where the last record ends that no further text could change."""
        return text.rfind("\n") + 1

    def records(self, text: str, line: int, name: str) -> Iterator[NumberedRow | Notice]:
        """Divide text that ends in a line feed."""
        for number, row in enumerate(text[:-1].split("\n"), line):
            yield number, [row]


@dataclass(frozen=True)
class TextFile:
    source: Source
    codec: str
    # Old Macs end lines with a bare CR. In any other file that ends no line.
    bare_cr: bool = False

    @classmethod
    def inspect(cls, source: Source, encoding: str | None) -> tuple["TextFile", str]:
        """Find how the file is written, and return it with its first lines."""
        codec = codec_of(_first_bytes_beyond_ascii(source), encoding)
        with cls(source, codec)._open(Span()) as stream:
            head = stream.read(_BLOCK).removeprefix("\ufeff")
        refuse_binary(head, source.name)
        bare_cr = "\r" in head.partition("\n")[0].rstrip("\r")
        return cls(source, codec, bare_cr), head.replace("\r", "\n") if bare_cr else head

    def records(self, layout: Layout, span: Span) -> Iterator[NumberedRow | Notice]:
        name = self.source.name
        with self._open(span) as stream:
            for line, block in self._blocks(stream.read, layout, span.line):
                if "\r" in block:
                    block = _STRAY_CR.sub(" ", block).replace("\r", "")
                # Files that were joined have a byte-order mark at each seam.
                block = block.removeprefix("\ufeff").replace("\n\ufeff", "\n")
                records = layout.records(block, line, name)
                yield from _mended(records, name) if MISFIT in block else records

    def spans(self, layout: Layout) -> list[Span]:
        """Cut the file into spans of about PART_SIZE, where its bytes allow that."""
        source = self.source
        # In these codecs a line feed, a quote, a comma, a semicolon or a tab is one byte, and no other is.
        plain = self.codec in ("utf-8", "gb18030", "big5hkscs", "cp1252") and not self.bare_cr
        if not plain or not source.is_plain_file or source.size <= PART_SIZE:
            return [Span()]
        spans: list[Span] = []
        start, position, first = 0, 0, 1
        # The last span is left to report a row that is too long, after the rows before it.
        with source.open() as stream, suppress(CorpusError):
            for line, block in self._blocks(lambda size: stream.read(size).decode("latin-1"), layout, 1):
                if position - start >= PART_SIZE:
                    spans.append(Span(start, position, first))
                    start, first = position, line
                position += len(block)
        return [*spans, Span(start, None, first)]

    @contextmanager
    def _open(self, span: Span) -> Iterator[TextIO]:
        with self.source.open() as raw:
            raw.seek(span.start)
            data = raw if span.stop is None else io.BytesIO(raw.read(span.stop - span.start))
            with io.TextIOWrapper(data, self.codec, MARK_MISFITS, None if self.bare_cr else "\n") as stream:
                yield stream

    def _blocks(self, read: Callable[[int], str], layout: Layout, line: int) -> Iterator[tuple[int, str]]:
        """Runs of whole records, each with the number of its first line."""
        rest = ""
        while more := read(min(max(_BLOCK, len(rest)), limits.DOCUMENT_SIZE + 1 - len(rest))):
            text = rest + more
            end = layout.end_of_records(text)
            if end:
                yield line, text[:end]
                line += text.count("\n", 0, end)
            rest = text[end:]
            if len(rest) > limits.DOCUMENT_SIZE:
                what = "the row (is a quote left open?)" if "\n" in rest else "the line"
                raise too_large(f"{self.source.name}:{line}", limits.DOCUMENT_SIZE, what)
        if rest.removeprefix("\ufeff"):
            yield line, rest.removesuffix("\n") + "\n"


def _first_bytes_beyond_ascii(source: Source) -> bytes:
    """Lines that tell the encoding, however much ASCII comes before them."""
    with source.open() as stream:
        for _ in range(limits.UNPACKED_SIZE // _BLOCK):
            block = stream.read(_BLOCK)
            if not block or not block.isascii():
                return block + stream.readline(_BLOCK)
    return b""


def _mended(records: Iterator[NumberedRow | Notice], name: str) -> Iterator[NumberedRow | Notice]:
    for record in records:
        if isinstance(record, Notice) or not any(MISFIT in cell for cell in record[1]):
            yield record
            continue
        line, cells = record
        yield Notice("warning", mend("".join(cells), f"{name}:{line}")[1])
        yield line, [cell.replace(MISFIT, "\ufffd") for cell in cells]
