"""Workbooks, Word files and PDFs: the formats that a library reads whole."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from textnb import limits
from textnb.errors import CorpusError, TextnbError, import_extra
from textnb.sources.files import Source, too_large
from textnb.sources.headers import is_usual_name
from textnb.sources.jsonrows import cell_text
from textnb.sources.streams import Record

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_BREAKS = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}cr": "\n", f"{_WORD}tab": "\t"}
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>]*+(?<!/)>')


def read_sheet(source: Source) -> tuple[list[Record], str, list[str]]:
    """The rows of the workbook's likeliest table, the name of its sheet, and the other sheets like it."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _library_errors(source, "a workbook"):
        data = source.read(limits.UNPACKED_SIZE)
        if data.startswith(b"PK"):
            with _archive(data, source.name) as archive:
                _refuse_vast_sheets(archive, source.name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(sheet.name)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        best = max(sheets, key=_likeness_to_a_table)
        others = [sheet.name for sheet in sheets if sheet is not best and min(sheet.height, sheet.width) > 1]
        return _records(best), best.name, others


def read_docx(source: Source) -> str:
    docx = import_extra("docx", "documents", f"{source.name}: reading a Word file")
    with _library_errors(source, "a Word file"):
        data = source.read(limits.UNPACKED_SIZE)
        with _archive(data, source.name) as archive:
            markup = sum(
                member.file_size for member in archive.infolist() if member.filename.endswith(".xml")
            )
        if markup > limits.DOCUMENT_SIZE:
            raise too_large(source.name, limits.DOCUMENT_SIZE, "its text with its markup")
        # Walking the XML also reaches tables, text boxes and tracked insertions.
        nodes = docx.Document(io.BytesIO(data)).element.body.iter(f"{_WORD}t", *_WORD_BREAKS)
        return "".join(_WORD_BREAKS.get(node.tag) or node.text or "" for node in nodes).strip()


def read_pdf(source: Source) -> str:
    pdfium = import_extra("pypdfium2", "documents", f"{source.name}: reading a PDF")
    pages, size = [], 0
    with (
        _library_errors(source, "a PDF"),
        closing(pdfium.PdfDocument(source.read(limits.UNPACKED_SIZE))) as pdf,
    ):
        for page in pdf:
            with closing(page):
                pages.append(page.get_textpage().get_text_bounded())
            size += len(pages[-1])
            if size > limits.DOCUMENT_SIZE:
                raise too_large(source.name, limits.DOCUMENT_SIZE, "its text")
    # PDFium writes U+0002 where a hyphen and a line break divide a word.
    text = "\n".join(pages).replace("\r\n", "\n").replace("\x02", "").strip()
    if not text:
        raise CorpusError(f"{source.name}: the PDF has no text. If it is a scan, run OCR on it first.")
    return text


def _likeness_to_a_table(sheet: "CalamineSheet") -> tuple[bool, int]:
    rows = sheet.to_python(nrows=20) if sheet.height else []
    named = any(is_usual_name(cell) for row in rows for cell in row if isinstance(cell, str))
    return named, min(sheet.height, 2) * min(sheet.width, 2)


def _records(sheet: "CalamineSheet") -> list[Record]:
    top, left = sheet.start or (0, 0)
    rows = [[cell if type(cell) is str else cell_text(cell) for cell in row] for row in sheet.to_python()]
    # A label that is merged down a column belongs to each of its rows.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return list(enumerate(rows, top + 1))


def _archive(data: bytes, name: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_SIZE:
        raise too_large(name, limits.UNPACKED_SIZE, "once unpacked, it")
    return archive


def _refuse_vast_sheets(archive: zipfile.ZipFile, name: str) -> None:
    """calamine aborts the process if it cannot allocate a sheet's grid, and one far cell makes that vast."""
    for member in archive.namelist():
        if not member.startswith("xl/worksheets/"):
            continue
        height, columns = 0, {b"A"}
        for cell in _FILLED_CELL.finditer(archive.read(member)):
            columns.add(cell[1])
            height = max(height, int(cell[2]))
        last = max(columns, key=lambda letters: (len(letters), letters))
        width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last)))
        if height * width > limits.SHEET_CELLS:
            raise CorpusError(
                f"{name}: a sheet reaches to {last.decode()}{height}, over the limit of "
                f"{limits.SHEET_CELLS:,} cells. Delete what lies outside the table, or save it as CSV."
            )


@contextmanager
def _library_errors(source: Source, kind: str) -> Iterator[None]:
    """A damaged file brings any error at all out of these libraries, a Rust panic included."""
    try:
        yield
    except (TextnbError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise CorpusError(
            f"{source.name}: cannot be read as {kind} ({str(error) or type(error).__name__}). "
            "If it is damaged or has a password, open it and save a plain copy."
        ) from error
