"""Structure in a table's cells: read if it is a known export or the user names a part, else refused."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.sources.options import ReadOptions
from textnb.sources.streams import NumberedRow, Span
from textnb.sources.tabular.layout.headers import is_figure, is_serial_name, label_rank, text_rank
from textnb.sources.tabular.readers.exports import Export, Row, export_of
from textnb.sources.tabular.readers.records import cell_of, leaves, part_of, record_in
from textnb.sources.tabular.table import Table
from textnb.sources.transcripts import entries_in

# A column is judged by this many of its cells.
_JUDGED = 100
# One that cannot be parsed, as when Python has written nan or a datetime in it.
_BROKEN_RECORD = regex(r"""\[?\s*+\{\s*+["'][^"']*+["']\s*+:.*[\]}]""", re.DOTALL)


@dataclass(frozen=True)
class Unpacked:
    """A Grid of another table's rows, as its export has them, and with a column for each part."""

    table: Table
    export: Export | None
    columns: tuple[str, ...]
    # For each of the last columns, the column that it is a part of, and the keys that lead there.
    parts: tuple[tuple[str, str], ...]
    # Those that the text is picked from. They are left empty, so that none is taken for the labels.
    spent: frozenset[str]

    def records(self, span: Span) -> Iterator[NumberedRow | Notice]:
        for record in self.table.records(span):
            if isinstance(record, Notice):
                yield record
            elif len(record[1]) > len(self.table.columns):
                place = f"{self.table.name}:{record[0]}"
                yield Notice("failure", self.table.too_many_cells(record), place=place)
            else:
                yield record[0], self.cells(record[1])

    def spans(self) -> list[Span]:
        return self.table.grid.spans()

    def cells(self, cells: list[str]) -> list[str]:
        own = dict(zip(self.table.columns, cells, strict=False))
        row = _exported(self.export, own)
        found = ["" if name in self.spent else cell_of(row.get(name)) for name in self.columns]
        found += [_part(own[column], path) for column, path in self.parts]
        # An escape may stand for half of a surrogate pair, which cannot be written out again.
        return [cell.encode(errors="replace").decode() for cell in found]


def unpacked(table: Table, reading: ReadOptions) -> Table:
    """The table as a known export, and with the parts that the user or the model names as columns."""
    if isinstance(table.grid, Unpacked) or not table.sample:
        return table
    rows = [dict(zip(table.columns, cells, strict=False)) for cells in table.sample]
    if export := export_of(rows[0]):
        table = replace(table, export=export, remarks=(export.name, *table.remarks))
    columns = tuple(dict.fromkeys(name for row in rows for name in _exported(export, row)))
    parts = {name: part for name in _named(reading) if name not in columns and (part := _split(table, name))}
    if not (parts or (export and export.rewrites)):
        return table
    spent = frozenset(parts[name][0] for name in reading.text_columns if name in parts) - {*_named(reading)}
    grid = Unpacked(replace(table, sample=[]), export, columns, (*parts.values(),), spent)
    sample = [[*map(str.strip, grid.cells(cells))] for cells in table.sample]
    return replace(
        table, grid=grid, columns=[*columns, *parts], sample=sample, header=None, keyed=True, dates=None
    )


def refuse_structure(table: Table, columns: Iterable[int], role: str) -> None:
    """Raise if one of these columns is mostly records, or nearly all entries of a chat."""
    for index in columns:
        cells = _judged(table, index)
        # As a label, a record of one value is that value.
        plain = [cell_of(record_in(cell) or cell) for cell in cells] if role == "label" else cells
        records = sum(record_in(cell) is not None or bool(_BROKEN_RECORD.fullmatch(cell)) for cell in plain)
        if records and 2 * records >= len(cells):
            raise structure_error(table.name, table.columns[index], cells, role)
        if sum(bool(entries_in(cell)) for cell in cells) >= max(2, 0.9 * len(cells)):
            name = table.columns[index]
            raise CorpusError(
                f"{table.name}: each cell of the column {name!r} begins with a date and a name. "
                f"To read what follows them, pass --{role}-column {shlex.quote(f'{name}.text')}."
            )


def structure_error(place: str, column: str, cells: list[str], role: str) -> CorpusError:
    """Names the parts that could be meant. Ids, numbers and dates are never among them."""
    found = _parts_in(cells)
    rank = label_rank if role == "label" else text_rank
    ranks = {}
    for path, values in found.items():
        record, _, key = path.rpartition(".")
        # The label of a span is not that of its text.
        if path and not is_serial_name(path) and f"{record}.start" not in found and _could_be(role, values):
            # "type" says what kind of record it is more often than what kind of text.
            ranks[path] = 0 if key == "type" else rank(key) or int(key in ("name", "value", "choices"))
    likely = [path for path in ranks if ranks[path]] or [*ranks]
    shown = [
        f"--{role}-column {shlex.quote(column + path)} (such as {found[path][0][:30]!r})"
        for path in sorted(likely, key=ranks.__getitem__, reverse=True)[:3]
    ]
    fix = f"Name the part that you mean, or another column: {' or '.join(shown)}"
    return CorpusError(
        f"{place}: the column {column!r} holds records, not plain {role}s. "
        f"{fix if shown else f'No part of them is a {role}. Name another column with --{role}-column'}."
    )


def _could_be(role: str, values: list[Any]) -> bool:
    if not all(isinstance(value, str) for value in values) or all(map(is_figure, values)):
        return False
    if all(value.startswith(("http://", "https://")) for value in values):
        return False
    if role == "text":
        return any(" " in value.strip() or not value.isascii() for value in values)
    # Ids do not recur.
    return role == "field" or (
        max(map(len, values)) < 60 and (len(values) < 5 or len({*values}) < len(values))
    )


def _exported(export: Export | None, row: Row) -> Row:
    return export.row(row) if export else row


def _named(reading: ReadOptions) -> list[str]:
    names = [*reading.text_columns, *reading.field_columns, reading.label_column]
    names += [name for old in reading.remembered for name in (*old.text, *old.fields, old.label)]
    return [name for name in names if name]


def _split(table: Table, name: str) -> tuple[str, str] | None:
    """The column and the keys in a name such as "data.text", if the table has that part."""
    for index, column in enumerate(table.columns):
        if name.startswith(f"{column}."):
            paths = _parts_in([row[index] for row in table.sample])
            # A record of one value has become that value.
            if name[len(column) :] in paths or (table.keyed and not paths):
                return column, name[len(column) :]
    return None


def _judged(table: Table, index: int) -> list[str]:
    return [row[index] for row in table.sample if row[index]][:_JUDGED]


def _parts_in(cells: list[str]) -> dict[str, list[Any]]:
    parts: dict[str, list[Any]] = {}
    for cell in cells:
        for path, value in leaves(record_in(cell) or entries_in(cell)):
            parts.setdefault(path, []).append(value)
    return parts


def _part(cell: str, path: str) -> str:
    """A plain cell among records is its own part."""
    value = record_in(cell) or entries_in(cell.strip())
    return cell_of(part_of(value, path)) if value else cell
