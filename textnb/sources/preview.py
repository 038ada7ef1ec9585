"""Any file as one document: what kind it is, and how its text begins."""

from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple

from textnb.content.files import Source, one_file
from textnb.content.parts import Item
from textnb.core.document import Document, RawDocument
from textnb.core.progress import Notice
from textnb.errors import MissingExtraError, TextnbError
from textnb.sources import formats
from textnb.sources.documents.scans import skipping_ocr
from textnb.sources.documents.whole import read_document
from textnb.sources.folders import LooseFile
from textnb.sources.options import ReadOptions
from textnb.sources.streams import Span, TextFile


class Preview(NamedTuple):
    format: formats.Format
    text: str
    # Why some or all of the text is missing, such as a format that is not read.
    problem: str | None = None
    # Whether installing an extra would mend the problem.
    lacks_extra: bool = False
    # Whether text is missing because OCR was skipped. Never so where the extra is missing.
    needs_ocr: bool = False


def preview(
    source: Source, most: int, read: Callable[[RawDocument], Document], *, ocr: bool = True
) -> Preview:
    """The first `most` characters, and never an error. `read` is the model's reader of pages and mail.

    A table gives its cells, a mailbox its messages, and an archive nothing.
    OCR takes seconds. With `ocr=False` a scan gives its text only if that is cached, and else `needs_ocr`.
    """
    if not ocr:
        with skipping_ocr() as skipped:
            return preview(source, most, read)._replace(needs_ocr=bool(skipped))
    texts, size, problem, lacks_extra = [], 0, None, False
    try:
        with one_file(source.name):
            source = formats.identified(source.loaded())
            for item in _opening(source, most):
                if isinstance(item, Notice):
                    problem = problem or (item.message if item.kind == "failure" else None)
                    continue
                texts.append((read(item) if isinstance(item, RawDocument) else item).with_subject)
                if (size := size + len(texts[-1])) >= most:
                    break
    except TextnbError as error:
        problem, lacks_extra = str(error), isinstance(error, MissingExtraError)
    return Preview(formats.format_of(source), "\n".join(texts)[:most], problem, lacks_extra)


def _opening(source: Source, most: int) -> Iterator[Item]:
    kind = formats.format_of(source).kind
    file = LooseFile(source, None, table=False)
    if kind == "archive":
        return
    if file.is_mail(ReadOptions()):
        yield from file.read(ReadOptions())
    elif kind == "table":
        yield from _cells(source)
    elif kind == "text" and source.size > 4 * most:
        yield Document(TextFile.inspect(source, None)[1])
    else:
        yield from read_document(source, None, None, enough=most)


def _cells(source: Source) -> Iterator[Item]:
    from textnb.sources.tabular.opening import open_table

    try:
        table = open_table(source, ReadOptions())
    except TextnbError:
        if source.suffix in formats.WORKBOOKS:
            raise
        # Such as JSON that holds settings: no table, but still words.
        yield Document(TextFile.inspect(source, None)[1])
        return
    # A title above the header says whose table it is, and of when.
    first, found = table.header[0] if table.header else 0, table.grid.records(Span())
    above = takewhile(lambda row: row[0] < first, (row for row in found if not isinstance(row, Notice)))
    rows = [cells for _, cells in above] + [table.columns] * table.has_header + table.sample
    yield from (Document(" ".join(filter(None, row))) for row in rows)
