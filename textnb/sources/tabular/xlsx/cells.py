"""Setting cells of an .xlsx file by editing its XML.

A library that loads and saves the whole workbook drops what it has no model of, such as charts, and the
values of all formulas.
"""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from textnb.errors import CorpusError
from textnb.sources.tabular.xlsx.columns import make_room
from textnb.sources.tabular.xlsx.parts import Package, SheetXml
from textnb.sources.tabular.xlsx.parts import Value as Value
from textnb.sources.tabular.xlsx.recalculation import recalculate
from textnb.sources.tabular.xlsx.references import Place, cell_name

# By the row's number.
_Column = Mapping[int, Value]

# What names cells, and would be wrong if the rows moved.
_FORMULA = re.compile(r"<(?:\w+:)?(?:f|definedName)[\s>]")
_REFERENCE = re.compile(r"<(?:\w+:)?(?!dimension|selection|pageSetup)\w+\s[^>]*?(?:ref|:id)=")


class Edit(NamedTuple):
    """What to write in a sheet. Rows and columns count from 1, and row 0 is a new first row."""

    sheet: str
    # The columns that documents are read from, with that of their text first.
    read: Sequence[int]
    old: Mapping[int, _Column]
    # By their names, which go in the rows `headers`.
    added: Mapping[str, _Column]
    headers: Sequence[int]


def with_cells(data: bytes, name: str, edit: Edit) -> bytes:
    """The workbook with the edit made and all else as it was, or a CorpusError if that cannot be."""
    try:
        package = Package(zipfile.ZipFile(io.BytesIO(data)))
        _apply(package, edit._replace(sheet=edit.sheet.lower()))
        return package.zipped()
    except CorpusError as error:
        raise CorpusError(f"{name}: {error}") from None
    except (KeyError, ValueError, ElementTree.ParseError, zipfile.BadZipFile) as error:
        raise CorpusError(
            f"{name}: the workbook cannot be edited ({error}). Open it and save a copy."
        ) from error


def _apply(package: Package, edit: Edit) -> None:
    path = package.sheets()[edit.sheet]
    columns, read = dict(edit.old), edit.read
    headings: dict[Place, Value] = {}
    if edit.added:
        if 0 in edit.headers:
            _refuse_moving_rows(package, path)
        rows = {*edit.headers}.union(*edit.added.values())
        moved = make_room(package, edit.sheet, read[0], rows, [*edit.added])
        first = moved.edge + 1
        columns = {moved.column(number): cells for number, cells in columns.items()}
        columns |= dict(enumerate(edit.added.values(), first))
        read = [*map(moved.column, read)]
        # Excel offers a repair unless a table's first row has the names of all its columns.
        grown = [t.area for t in package.tables(path) if t.has_header and t.area.left < first <= t.area.right]
        for row in {*edit.headers, *(area.top for area in grown)}:
            headings |= {(row, number): name for number, name in enumerate(edit.added, first)}
    values = {(row, number): value for number, cells in columns.items() for row, value in cells.items()}
    values |= headings
    sheet = package.sheet(path)
    _refuse_covered_cells(sheet, values)
    sheet.detach(values)
    for place, value in values.items():
        sheet.set(place, value, like_neighbour=place in headings)
    package[path] = sheet
    recalculate(package, edit.sheet, values, {(row, number) for row, _ in values for number in read})


def _refuse_covered_cells(sheet: SheetXml, values: Mapping[Place, Value]) -> None:
    """Of merged cells only the first is shown, or read."""
    columns = {column for _, column in values}
    for area in sheet.merged():
        for column in columns.intersection(range(area.left, area.right + 1)):
            for row in range(area.top, area.bottom + 1):
                if values.get((row, column)) is not None and (row, column) != (area.top, area.left):
                    raise CorpusError(
                        f"cell {cell_name((row, column))} is merged with {cell_name((area.top, area.left))}, "
                        "and cannot hold a value of its own. Unmerge them."
                    )


def _refuse_moving_rows(package: Package, path: str) -> None:
    parts = (package[part] for part in package.paths if part.startswith("xl/") and part.endswith(".xml"))
    if _REFERENCE.search(package[path]) or any(map(_FORMULA.search, parts)):
        raise CorpusError(
            "the sheet has no header for the new columns' names, and moving its rows down would "
            "break what refers to them. Insert a first row with a name for each column."
        )
