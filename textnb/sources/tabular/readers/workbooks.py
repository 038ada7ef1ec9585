"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from textnb.content.files import Source, library_errors, open_zip
from textnb.core import limits
from textnb.core.document import cell_text
from textnb.sources.streams import NumberedRow
from textnb.sources.tabular.layout.headers import is_usual_name
from textnb.sources.tabular.layout.sheets import Sheet, without_totals
from textnb.sources.tabular.readers.compound import compound_file, workbook_stream
from textnb.sources.tabular.readers.unfolding import Unfolded, measure_xls, measure_zipped

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def read_sheet(source: Source) -> Sheet:
    with library_errors(source, "a workbook"):
        data = source.read(limits.UNPACKED_SIZE)
        if zipped := data.startswith(b"PK"):
            measure_zipped(open_zip(data, source.name), Unfolded(source.name))
        elif data:
            stream = workbook_stream(data)
            measure_xls(stream, Unfolded(source.name))
            data = compound_file(stream)
        sheet = _likeliest_sheet(data, source.name)
        return sheet._replace(
            rows=without_totals(sheet.rows, sheet.margin, data if zipped else None, sheet.name)
        )


def every_row(data: bytes) -> Iterator[tuple[str, int, list[str]]]:
    """The sheet, number and cells of each row, in hidden sheets too, of a workbook that has been read."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for name in (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet):
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        for line, cells in enumerate(rows, 1):
            yield name, line, [*map(cell_text, cells)]


def _likeliest_sheet(data: bytes, name: str) -> Sheet:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [
        _with_merged_cells(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    best = max(sheets, key=_likeness_to_a_table)
    others = [sheet.name for sheet in sheets if sheet is not best and min(sheet.height, sheet.width) > 1]
    return Sheet(_records(best, Unfolded(name)), best.name, others, best.start[1] if best.start else 0)


def _with_merged_cells(book: "CalamineWorkbook", name: str) -> "CalamineSheet":
    """calamine cannot tell those of an OpenDocument sheet."""
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _likeness_to_a_table(sheet: "CalamineSheet") -> tuple[bool, int]:
    rows = sheet.to_python(nrows=20) if sheet.height else []
    named = any(is_usual_name(cell) for row in rows for cell in row if isinstance(cell, str))
    return named, min(sheet.height, 2) * min(sheet.width, 2)


def _records(sheet: "CalamineSheet", merged: Unfolded) -> list[NumberedRow]:
    top, left = sheet.start or (0, 0)
    rows: list[list[Any]] = sheet.to_python()
    # Dates and many numbers recur.
    text_of = lru_cache(1024, typed=True)(cell_text)
    for row in rows:
        row[:] = [cell if type(cell) is str else text_of(cell) for cell in row]
    # A label that is merged down a column belongs to each of its rows.
    for (first, column), (last, _) in _merged_ranges(sheet):
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            text, below = rows[first - top][column - left], rows[first - top + 1 : last - top + 1]
            merged.add(len(below), len(below) * len(text))
            for row in below:
                row[column - left] = text
    return list(enumerate(rows, top + 1))


def _merged_ranges(sheet: "CalamineSheet") -> list[tuple[tuple[int, int], tuple[int, int]]]:
    from python_calamine import MergedCellsNotSupported

    try:
        return sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:
        return []
