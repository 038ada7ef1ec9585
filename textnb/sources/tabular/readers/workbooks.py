"""Excel and OpenDocument workbooks."""

import io
from typing import TYPE_CHECKING

from textnb.content.files import Source, library_errors, open_zip
from textnb.core import limits
from textnb.core.document import cell_text
from textnb.sources.streams import NumberedRow
from textnb.sources.tabular.layout.headers import is_usual_name
from textnb.sources.tabular.layout.sheets import Sheet, without_totals
from textnb.sources.tabular.readers.compound import compound_file, workbook_stream
from textnb.sources.tabular.readers.unfolding import Unfolded, measure_xls, measure_zipped

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def read_sheet(source: Source) -> Sheet:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with library_errors(source, "a workbook"):
        data = source.read(limits.UNPACKED_SIZE)
        archive = open_zip(data, source.name) if data.startswith(b"PK") else None
        if archive:
            measure_zipped(archive, Unfolded(source.name))
        elif data:
            stream = workbook_stream(data)
            measure_xls(stream, Unfolded(source.name))
            data = compound_file(stream)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(sheet.name)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        best = max(sheets, key=_likeness_to_a_table)
        others = [sheet.name for sheet in sheets if sheet is not best and min(sheet.height, sheet.width) > 1]
        margin = best.start[1] if best.start else 0
        rows = without_totals(_records(best, Unfolded(source.name)), margin, archive, best.name)
        return Sheet(rows, best.name, others, margin)


def _likeness_to_a_table(sheet: "CalamineSheet") -> tuple[bool, int]:
    rows = sheet.to_python(nrows=20) if sheet.height else []
    named = any(is_usual_name(cell) for row in rows for cell in row if isinstance(cell, str))
    return named, min(sheet.height, 2) * min(sheet.width, 2)


def _records(sheet: "CalamineSheet", merged: Unfolded) -> list[NumberedRow]:
    top, left = sheet.start or (0, 0)
    rows = [[cell if type(cell) is str else cell_text(cell) for cell in row] for row in sheet.to_python()]
    # A label that is merged down a column belongs to each of its rows.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            text, below = rows[first - top][column - left], rows[first - top + 1 : last - top + 1]
            merged.add(len(below), len(below) * len(text))
            for row in below:
                row[column - left] = text
    return list(enumerate(rows, top + 1))
