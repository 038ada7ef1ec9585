"""Setting cells of an .xlsx file by editing its XML.

A library that loads and saves the whole workbook drops what it has no model of, such as charts, and the
values of all formulas.
"""

import struct
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from xml.etree import ElementTree

from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.sources.streams import Span
from textnb.sources.tabular.table import Cells, Table
from textnb.sources.tabular.xlsx.columns import make_room
from textnb.sources.tabular.xlsx.parts import Package
from textnb.sources.tabular.xlsx.recalculation import Dependents
from textnb.sources.tabular.xlsx.references import Area, cell_name
from textnb.sources.tabular.xlsx.sheet import Value

# What names cells, and would be wrong if the rows moved.
_FORMULA = regex(r"<(?:\w+:)?(?:f|definedName)[\s>]")
_REFERENCE = regex(r"<(?:\w+:)?(?!dimension|selection|pageSetup)\w+\s[^>]*?(?:ref|:id)=")


class EditedWorkbook:
    """A workbook that is ready for cells in the columns `names`. Those that its table lacks are added.

    `read` are the indexes of the columns that documents are read from, with that of their text first.
    A table with no header gets one, which also has the `old_names`, by index.
    """

    def __init__(
        self,
        table: Table,
        data: bytes,
        names: Sequence[str],
        read: Sequence[int],
        old_names: Mapping[int, str],
    ) -> None:
        assert table.sheet
        self._name, self._sheet, first = table.name, table.sheet[0].lower(), table.sheet[1] + 1
        new = [name for name in names if name not in table.columns]
        records = [row for row in table.grid.records(Span()) if not isinstance(row, Notice)] or [(2, [])]
        headers = [line for line, _ in filter(table.is_header, records)] or [records[0][0] - 1]
        # How far the rows move down, to make room for a header.
        self._down = int(bool(new) and headers == [0])
        # Columns of the sheet, from 1.
        self._columns = {name: first + table.columns.index(name) for name in names if name not in new}
        self._read = [first + index for index in read]
        self._headings: dict[int, dict[int, Value]] = {}
        with self._errors():
            self._package = Package(data)
            self._paths = self._package.sheets()
            path = self._paths[self._sheet]
            self._package[path] = self._package.sheet(path)
            if new:
                old = {} if table.header else {first + index: name for index, name in old_names.items()}
                self._add_columns(new, old, headers, records[-1][0])
            self._xml = self._package.sheet(path)
            self._merged = self._xml.merged()
            self._dependents = Dependents(
                self._package, self._sheet, {*self._columns.values(), *self._headings}
            )

    def written(self, cells: Cells) -> bytes:
        """The file, with these cells set and all else as it was."""
        values = {column: {**rows} for column, rows in self._headings.items()}
        for name, rows in cells.items():
            moved = {row + 1: value for row, value in rows.items()} if self._down else rows
            values.setdefault(self._columns[name], {}).update(moved)
        with self._errors():
            _refuse_covered_cells(self._merged, values)
            sheets = {self._sheet: (own := self._xml.copy())}
            own.detach(values)
            for sheet, place in self._dependents.of(values):
                # The cells that a labelled row is read from must keep their results.
                if (
                    sheet != self._sheet
                    or place[1] not in self._read
                    or all(place[0] not in v for v in values.values())
                ):
                    if sheet not in sheets:
                        sheets[sheet] = self._dependents.sheets[sheet].copy()
                    sheets[sheet].drop_result(place)
            for column, rows in sorted(values.items()):
                own.fill(column, rows, self._headings.get(column, ()))
            return self._package.zipped({self._paths[name]: xml for name, xml in sheets.items()})

    def _add_columns(
        self, names: list[str], old_names: dict[int, str], headers: list[int], last: int
    ) -> None:
        package, path = self._package, self._paths[self._sheet]
        if self._down:
            _refuse_moving_rows(package, path)
            package.sheet(path).move_down()
            headers, last = [1], last + 1
        moved = make_room(
            package, self._sheet, self._read[0], range(headers[0], max(last, headers[0]) + 1), names
        )
        first = moved.edge + 1
        self._read = [*map(moved.column, self._read)]
        self._columns = {name: moved.column(column) for name, column in self._columns.items()}
        self._headings = {moved.column(column): {headers[0]: name} for column, name in old_names.items()}
        # Excel offers a repair unless a table's first row has the names of all its columns.
        grown = [t.area for t in package.tables(path) if t.has_header and t.area.left < first <= t.area.right]
        for column, name in enumerate(names, first):
            self._columns[name] = column
            self._headings[column] = dict.fromkeys([*headers, *(area.top for area in grown)], name)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except CorpusError as error:
            raise CorpusError(f"{self._name}: {error}") from None
        except (KeyError, ValueError, struct.error, ElementTree.ParseError, zipfile.BadZipFile) as error:
            raise CorpusError(
                f"{self._name}: the workbook cannot be edited ({error}). Open it and save a copy."
            ) from error


def _refuse_covered_cells(merged: list[Area], values: Mapping[int, Mapping[int, Value]]) -> None:
    """Of merged cells only the first is shown, or read."""
    for area in merged:
        for column in (column for column in values if area.left <= column <= area.right):
            for row in range(area.top, area.bottom + 1):
                if values[column].get(row) is not None and (row, column) != (area.top, area.left):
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
