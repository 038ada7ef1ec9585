"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from typing import TYPE_CHECKING

from textnb import limits
from textnb.errors import CorpusError
from textnb.sources.files import Source, library_errors, open_zip
from textnb.sources.streams import NumberedRow
from textnb.sources.tabular.headers import is_usual_name
from textnb.sources.tabular.jsonrows import cell_text
from textnb.sources.tabular.table import Sheet

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>]*+(?<!/)>')


def read_sheet(source: Source) -> Sheet:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with library_errors(source, "a workbook"):
        data = source.read(limits.UNPACKED_SIZE)
        if data.startswith(b"PK"):
            with open_zip(data, source.name) as archive:
                _refuse_vast_sheets(archive, source.name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(sheet.name)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        best = max(sheets, key=_likeness_to_a_table)
        others = [sheet.name for sheet in sheets if sheet is not best and min(sheet.height, sheet.width) > 1]
        return Sheet(_records(best), best.name, others, best.start[1] if best.start else 0)


def column_number(letters: str) -> int:
    """1 for "A", and 27 for "AA"."""
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _likeness_to_a_table(sheet: "CalamineSheet") -> tuple[bool, int]:
    rows = sheet.to_python(nrows=20) if sheet.height else []
    named = any(is_usual_name(cell) for row in rows for cell in row if isinstance(cell, str))
    return named, min(sheet.height, 2) * min(sheet.width, 2)


def _records(sheet: "CalamineSheet") -> list[NumberedRow]:
    top, left = sheet.start or (0, 0)
    rows = [[cell if type(cell) is str else cell_text(cell) for cell in row] for row in sheet.to_python()]
    # A label that is merged down a column belongs to each of its rows.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return list(enumerate(rows, top + 1))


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
        if height * column_number(last.decode()) > limits.SHEET_CELLS:
            raise CorpusError(
                f"{name}: a sheet reaches to {last.decode()}{height}, over the limit of "
                f"{limits.SHEET_CELLS:,} cells. Delete what lies outside the table, or save it as CSV."
            )
