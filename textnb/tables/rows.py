"""Files, dicts, sequences, arrays and DataFrames to a Frame."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np

from textnb.content.files import Source
from textnb.core.arrays import Ints
from textnb.core.progress import Progress
from textnb.errors import ArgumentError, ArgumentTypeError
from textnb.sources.options import ReadOptions
from textnb.sources.tabular.opening import find_table, open_table
from textnb.sources.tabular.table import Table
from textnb.tables.frame import ColumnCells, ColumnName, Frame

# A path, a DataFrame, a dict of columns, a 2-D array, or any iterable of rows.
RowsLike = Any
# A dict, a sequence, a named tuple or a pandas Series.
Row = Any
# One column, or any number of them.
ColumnNames = ColumnName | Iterable[ColumnName]

_CELLS_AT_ONCE = 200_000


class _Gatherer:
    """Collects one column's cells, a run of rows at a time."""

    def __init__(self) -> None:
        self._places: defaultdict[Any, int] = defaultdict(count().__next__)
        self._runs: list[Ints] = [np.empty(0, np.int32)]

    def add(self, cells: Sequence[Any]) -> "_Gatherer":
        try:
            self._runs.append(np.fromiter(map(self._places.__getitem__, cells), np.int32, len(cells)))
        except TypeError as error:
            raise ArgumentTypeError(
                f"A cell must be one text or number ({error}). For many rows, use predict or classify_many."
            ) from error
        return self

    def cells(self, *, categorical: bool = False) -> ColumnCells:
        return ColumnCells([*self._places], np.concatenate(self._runs), categorical)


def gather(column: Any) -> ColumnCells:
    """The cells of any iterable."""
    categorical = str(getattr(column, "dtype", "")) in ("category", "Categorical")
    cells = column.tolist() if hasattr(column, "tolist") else [*column]
    return _Gatherer().add(cells).cells(categorical=categorical)


def _open(source: Source, encoding: str | None, expected: Iterable[object], values: Iterable[str]) -> Table:
    table = open_table(source, ReadOptions(encoding))
    names = {name for name in expected if isinstance(name, str) and not name.isdecimal()}
    if not names.isdisjoint(table.columns):
        return table
    known = set(values)
    names -= known
    if found := next((cell for row in table.sample[:20] for cell in row if cell in names), None):
        return open_table(source, ReadOptions(encoding, label_column=found))
    if table.header and 2 * sum(cell.strip() in known for cell in table.header[1]) >= len(table.columns):
        numbers = [str(n) for n in range(1, len(table.columns) + 1)]
        return replace(table, columns=numbers, has_header=False, header=None)
    return table


def _read(table: Table, progress: Progress) -> Frame:
    warnings = [table.warning] if table.warning else []
    gatherers = [_Gatherer() for _ in table.columns]
    lines: list[int] = []
    records = table.whole_rows(warnings)
    while run := [*islice(records, _CELLS_AT_ONCE // len(gatherers))]:
        lines += [line for line, _ in run]
        for gatherer, cells in zip(gatherers, zip(*(row for _, row in run), strict=True), strict=True):
            gatherer.add(cells)
    columns = [gatherer.cells() for gatherer in gatherers]
    named, semicolons = table.has_header, table.separator == ";"
    numbers = np.array(lines, np.int64)
    progress.warn(warnings)
    return Frame(table.columns, columns, numbers, named, table.name, table.remarks, semicolons, progress)


def frame_of(
    rows: RowsLike,
    expected: Iterable[object] = (),
    values: Iterable[str] = (),
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Frame:
    """In a file, the `expected` names of columns and known `values` help to tell the header from a row.

    A Frame is returned as it is, and so keeps its own reporter.
    """
    if isinstance(rows, Frame):
        return rows
    progress = progress or Progress()
    if isinstance(rows, str | os.PathLike):
        return _read(_open(find_table(os.fspath(rows)), encoding, expected, values), progress)
    return replace(_in_memory(rows), progress=progress)


def _in_memory(rows: RowsLike) -> Frame:
    if hasattr(rows, "toarray"):
        raise ArgumentTypeError("A sparse matrix cannot be used as rows. Pass matrix.toarray().")
    if isinstance(rows, np.ndarray) and rows.dtype.names:
        return _of_columns({name: rows[name] for name in rows.dtype.names})
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        return _of_columns(dict(enumerate(np.asarray(rows).T, 1)), len(rows), named=False)
    if hasattr(rows, "columns"):
        if len({*map(str, rows.columns)}) < len(rows.columns):
            raise ArgumentError("Two columns have the same name. Rename one.")
        return _of_columns({name: rows[name] for name in rows.columns}, len(rows))
    if isinstance(rows, Mapping) and all(map(is_collection, rows.values())):
        return _of_columns(rows)
    if isinstance(rows, Mapping) or not is_collection(rows):
        raise ArgumentTypeError(
            f"Expected many rows, not one {type(rows).__name__}. Pass a list of rows, or call classify(row)."
        )
    return _of_rows([*map(_plain, rows)])


def frame_of_one(row: Row) -> Frame:
    frame = frame_of(row) if hasattr(row, "columns") or getattr(row, "ndim", 1) == 2 else frame_of([row])
    if len(frame) != 1:
        raise ArgumentTypeError(
            f"Expected one row, not {len(frame)}. For many, use predict or classify_many."
        )
    return frame


def is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def column_names(names: Any) -> list[ColumnName]:
    if names is None or isinstance(names, bool):
        return []
    listed = [*names] if is_collection(names) else [names]
    if any(isinstance(name, bool | np.bool_) for name in listed):
        raise ArgumentError("Columns are given by name or position, not by a mask of True and False.")
    return [int(name) if isinstance(name, int | np.integer) else str(name) for name in listed]


def _plain(row: Row) -> Mapping[Any, Any] | list[Any]:
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_asdict"):
        return dict(row._asdict())
    if hasattr(row, "keys"):
        return dict(row)
    return [*(row.tolist() if isinstance(row, np.ndarray) else row)] if is_collection(row) else [row]


def _of_rows(rows: list[Any]) -> Frame:
    keyed = sum(isinstance(row, Mapping) for row in rows)
    if keyed == len(rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return _of_columns({name: [row.get(name) for row in rows] for name in names}, len(rows))
    if keyed:
        raise ArgumentTypeError("Some rows are dicts and some are not. Give them all in one form.")
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ArgumentError(
                f"Row {number} has {len(row)} cells, but row 1 has {len(rows[0])}. "
                "Write None for a missing value."
            )
    return _of_columns(dict(enumerate(zip(*rows, strict=True), 1)), len(rows), named=False)


def _of_columns(columns: Mapping[Any, Any], size: int = 0, *, named: bool = True) -> Frame:
    cells = [*map(gather, columns.values())]
    sizes = {len(column.index) for column in cells} or {size}
    if len(sizes) > 1:
        raise ArgumentError("The columns differ in length. Write None for a missing value.")
    return Frame([*map(str, columns)], cells, np.arange(1, sizes.pop() + 1), named)
