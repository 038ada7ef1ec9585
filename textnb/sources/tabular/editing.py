"""Setting cells of a table, and saving it with all else as it was.

Take our columns out of what is saved, and the input is left. A table that does not allow that is refused.
"""

import gzip
import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import chain, pairwise, zip_longest
from pathlib import Path

from textnb.content.files import Source
from textnb.core import limits
from textnb.core.document import Document
from textnb.core.escapes import escaped
from textnb.core.labels import is_formula
from textnb.core.progress import Notice
from textnb.disk.paths import expanded
from textnb.disk.writing import clear_drafts, write_file
from textnb.errors import CorpusError, plural
from textnb.sources import formats
from textnb.sources.options import ReadOptions
from textnb.sources.streams import Layout, NumberedRow, Span
from textnb.sources.tabular.columns.shapes import decimal_mark
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS
from textnb.sources.tabular.opening import open_table
from textnb.sources.tabular.readers.delimited import Delimited
from textnb.sources.tabular.readers.jsonrows import JsonLines, values_by_line, with_members
from textnb.sources.tabular.rows import rows_of
from textnb.sources.tabular.table import Streamed, Table, fitted
from textnb.sources.tabular.xlsx.cells import Edit, Value, with_cells

# By the column's name, and then by the row's number. None empties a cell.
Cells = Mapping[str, Mapping[int, Value]]
# A row as it was read, its text, and its line end.
_Record = tuple[NumberedRow, str, str]
_TRIAL_COLUMN = "textnb_trial"


def row_number(document: Document) -> int:
    return int(document.id.rpartition(":")[2])


class EditableTable:
    """A CSV, TSV, JSON Lines or .xlsx file as it was when opened, and the path to save it to.

    `rows` is a part that yields a document for each row, and `table` has the columns. A new output is no
    more open than the table, nor than the other `sources` of its cells.
    """

    def __init__(self, path: str, output: str, reading: ReadOptions, sources: Sequence[str] = ()) -> None:
        self._name, self._output = output, Path(os.path.realpath(expanded(output)))
        # A few labels are no reason to lock others out of a file that they share.
        self._sources = [path] if os.path.exists(self._output) else [path, *sources]  # noqa: PTH110
        clear_drafts(self._output.parent)
        # To notice another program's change to the file that is about to be replaced.
        self._version = self._version_on_disk()
        if os.path.isdir(expanded(path)):  # noqa: PTH112
            raise _cannot_write(path, "a folder")
        source = formats.identified(Source.named(path))
        if (found := formats.format_of(source)).kind not in ("table", "text"):
            raise _cannot_write(path, found.name)
        self._data = source.read(limits.UNPACKED_SIZE)
        self.table = open_table(source._replace(content=self._data, on_disk=False, packed=False), reading)
        self._check_output(source.suffix, self._suffixes(source.suffix))
        self.table = _with_late_members(self.table, ["label", reading.label_column, *RESULT_COLUMNS])
        if self._is_lines_with_commas() and not self._name.lower().removesuffix(".gz").endswith(".csv"):
            # After a tab, our cells leave each line as it is. After a comma, it would need quotes.
            assert isinstance(self.table.grid, Streamed)
            self.table = replace(self.table, grid=replace(self.table.grid, layout=Delimited("\t")))
        self.rows = replace(rows_of(self.table, reading), size=len(self._data))
        # A trial, so that a refusal comes before any work is done or any question asked.
        if isinstance(self.table.grid, Streamed):
            self._text_with(self.table.grid, {_TRIAL_COLUMN: {}})

    def save(self, cells: Cells) -> None:
        """Write the table as it was opened, with these cells set. A new name is a new last column.

        The output is replaced in one step, or not at all.
        """
        grid = self.table.grid
        cells = {
            name: {row: escaped(value) if isinstance(value, str) else value for row, value in rows.items()}
            for name, rows in cells.items()
        }
        data = self._text_with(grid, cells) if isinstance(grid, Streamed) else self._workbook_with(cells)
        self._replace_output(gzip.compress(data) if self._name.lower().endswith(".gz") else data)

    def _is_lines_with_commas(self) -> bool:
        table = self.table
        if (
            table.separator != ","
            or len(table.columns) > 1
            or len(table.header[1] if table.header else "") > 1
        ):
            return False
        return any(len(row[1]) > 1 for row in table.records(Span()) if not isinstance(row, Notice))

    def _suffixes(self, suffix: str) -> tuple[str, ...]:
        """Those that the output may have."""
        table = self.table
        layout = table.grid.layout if isinstance(table.grid, Streamed) else None
        if isinstance(layout, Delimited):
            return (*formats.DELIMITED, ".txt", suffix)
        if isinstance(layout, JsonLines) and table.keyed:
            return (".jsonl", *formats.JSON, suffix)
        if table.sheet and suffix in (".xlsx", ".xlsm") and self._data.startswith(b"PK"):
            return (suffix,)
        lines = "JSON Lines of arrays" if isinstance(layout, JsonLines) else table.remarks[0]
        raise _cannot_write(table.name, f"a workbook in the {suffix} format" if table.sheet else lines)

    def _check_output(self, suffix: str, suffixes: tuple[str, ...]) -> None:
        output = Source.at(self._name, self._name, 0)
        other_packing = output.packed and not self._name.lower().endswith(".gz")
        if output.suffix not in suffixes or other_packing or self._name == "-":
            raise CorpusError(
                f"{self._name}: the table keeps the format of {self.table.name}. "
                f"Give the output a name that ends in {suffix or suffixes[0]}."
            )
        if not self._output.parent.is_dir():
            raise CorpusError(f"{self._name}: there is no such folder to write to. Check the path.")
        if self._version and not (self._output.is_file() and os.access(self._output, os.W_OK)):
            raise CorpusError(f"{self._name}: this is not a file that may be written. Name another.")

    def _new_columns(self, cells: Cells) -> list[str]:
        return [name for name in cells if name not in self.table.columns]

    def _header_for(self, new: list[str]) -> dict[int, str]:
        """The names of the old columns, by index, for a table that gets its first header."""
        # Our own columns mark a header that is otherwise blank.
        return {} if RESULT_COLUMNS[0] in new else {self.rows.columns.texts[-1]: "text"}

    def _workbook_with(self, cells: Cells) -> bytes:
        table, new = self.table, self._new_columns(cells)
        assert table.sheet
        name, margin = table.sheet
        old = {margin + 1 + table.columns.index(key): rows for key, rows in cells.items() if key not in new}
        records = [record for record in table.grid.records(Span()) if not isinstance(record, Notice)]
        headers = [line for line, row in records if table.header and row == table.header[1]]
        if new and not table.header:
            headers = [records[0][0] - 1 if records else 1]
            old |= {margin + 1 + n: {headers[0]: text} for n, text in self._header_for(new).items()}
        read = [margin + 1 + n for n in (*self.rows.columns.texts, *self.rows.columns.fields.values())]
        added = {key: cells[key] for key in new}
        return with_cells(self._data, table.name, Edit(name, read, old, added, headers))

    def _text_with(self, grid: Streamed, cells: Cells) -> bytes:
        codec = grid.file.codec
        # Stray bytes come out as they went in.
        errors = "surrogatepass" if codec.startswith("utf-16") else "surrogateescape"
        try:
            text = self._data.decode(codec, errors)
            self._check_bytes(text.encode(codec, errors), codec)
            mark = "\ufeff" if text.startswith("\ufeff") else ""
            lines = io.StringIO(text.removeprefix(mark), "" if grid.file.bare_cr else "\n").readlines()
            if isinstance(grid.layout, Delimited):
                edited = self._delimited(_with_their_text(grid, lines), grid.layout, cells)
            else:
                edited = _json_lines(lines, cells, ascii_only=codec != "utf-8")
            return "".join([mark, *edited]).encode(codec, errors)
        except UnicodeError as error:
            what = (
                repr(error.object[error.start : error.end]) if isinstance(error, UnicodeEncodeError) else "it"
            )
            raise CorpusError(
                f"{self._name}: {what} cannot be written in {codec}. Save {self.table.name} as UTF-8 first."
            ) from error

    def _check_bytes(self, encoded: bytes, codec: str) -> None:
        """Big5 and Shift JIS have two codes for some characters, and only one of them can be written."""
        if encoded != self._data:
            pairs = enumerate(zip_longest(self._data.splitlines(), encoded.splitlines()), 1)
            line = next(line for line, (old, new) in pairs if old != new)
            raise self._refusal(line, f"a character would get another code in {codec}", "Save it as UTF-8")

    def _delimited(self, records: Iterator[_Record], layout: Delimited, cells: Cells) -> Iterator[str]:
        table, new = self.table, self._new_columns(cells)
        first, header = table.header or (0, None)
        width = len(header or table.columns)
        if width < len(table.columns):
            fix = f"Put {layout.separator!r} at the start of the line"
            raise self._refusal(first, "the header has no cell for the column of row numbers", fix)
        places = {key: width + new.index(key) if key in new else table.columns.index(key) for key in cells}
        names = {places[key]: key for key in new}
        unheaded = bool(new) and header is None
        for (line, parsed), text, end in records:
            # Excel heeds "sep=;" only as the whole first line.
            if line == 1 and parsed[0].startswith("sep=") and header is None:
                yield text + end
                continue
            if unheaded and any(parsed):
                old = [self._header_for(new).get(index, "") for index in range(width)]
                yield layout.separator.join([*old, *map(layout.quote, new)]) + (end or "\n")
                unheaded = False
            if first <= line <= max(first, self._last_row):
                values = {
                    places[key]: self._text_of(rows[line]) for key, rows in cells.items() if line in rows
                }
                values = values or (names if parsed == header else {})
                text = self._row_with(((line, parsed), text, end), layout, width, len(new), values)
            yield text + end

    def _row_with(
        self, record: _Record, layout: Delimited, width: int, added: int, values: dict[int, str]
    ) -> str:
        """A row of a table `width` wide, with room for the `added` columns, and `values` set by index."""
        (line, parsed), text, _ = record
        row = layout.written(text, len(parsed))
        if layout.leaves_a_quote_open(row):
            raise self._refusal(line, "a quote is opened and never closed", "Close it or take it out")
        if len(row) != len(parsed) or any(map(str.strip, parsed[width:])):
            cause = f"the row has {len(parsed)} cells, but the table has {plural(width, 'column')}"
            fix = f"Put quotes around a cell that holds {layout.separator!r}"
            if self._is_lines_with_commas():
                fix += ", or give the output a name that ends in .tsv"
            raise self._refusal(line, cause, fix)
        # A note or an empty line among the rows is not padded for nothing.
        if (len(row) >= width and text) or any(index >= len(row) for index in values if values[index]):
            row += [""] * (width - len(row))
            # Trailing separators stay at the end.
            row[width:width] = [""] * added
        for index, value in values.items():
            if index < len(row):
                row[index] = layout.quote(value)
        text = layout.separator.join(row)
        # With a separator such as "::", a last cell that ends in ":" would give that to the next.
        if len(layout.separator) > 1 and text.split(layout.separator) != row:
            raise self._refusal(line, "a cell ends in part of the separator", "Save the table as CSV")
        return text

    @cached_property
    def _last_row(self) -> int:
        """The line of the last row. What follows is a footer."""
        return max((row[0] for row in self.table.records(Span()) if not isinstance(row, Notice)), default=0)

    @cached_property
    def _decimal_mark(self) -> str:
        return decimal_mark(self.table)

    def _text_of(self, value: Value) -> str:
        if isinstance(value, float):
            return _digits(value).replace(".", self._decimal_mark)
        text = "" if value is None else str(value)
        return f"'{text}" if is_formula(text) else text

    def _refusal(self, line: int, cause: str, fix: str) -> CorpusError:
        return CorpusError(
            f"{self.table.name}:{line}: {cause}, so it cannot be written back as it is. {fix}."
        )

    def _version_on_disk(self) -> tuple[int, int] | None:
        try:
            status = self._output.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def _replace_output(self, data: bytes) -> None:
        if self._version_on_disk() != self._version:
            raise CorpusError(f"{self._name}: another program changed it, so it is left as it is.")
        try:
            write_file(self._output, data, self._sources)
        except OSError as error:
            raise CorpusError(
                f"{self._name}: cannot be written: {error.strerror or error}. If it is open, close it."
            ) from error
        self._version = self._version_on_disk()


def _with_their_text(grid: Streamed, lines: list[str]) -> Iterator[_Record]:
    rows = (record for record in grid.records(Span()) if not isinstance(record, Notice))
    for row, (stop, _) in pairwise(chain(rows, [(len(lines) + 1, [""])])):
        whole = "".join(lines[row[0] - 1 : stop - 1])
        text = whole.rstrip("\r\n")
        yield row, text, whole[len(text) :]


def _with_late_members(table: Table, names: list[str | None]) -> Table:
    """JSON Lines are judged by their first rows. A member that only later ones have must not pass for new."""
    if not (isinstance(table.grid, Streamed) and isinstance(table.grid.layout, JsonLines)):
        return table
    lines = table.grid.file.records(Layout(), Span())
    values = values_by_line(line[1][0].strip() for line in lines if not isinstance(line, Notice))
    found = {key for value in values if isinstance(value, dict) for key in value if key in names}
    late = sorted(found - {*table.columns})
    keys = (*table.columns, *late)
    sample = [fitted(row, len(keys)) for row in table.sample]
    return replace(table, grid=replace(table.grid, layout=JsonLines(keys)), columns=[*keys], sample=sample)


def _json_lines(lines: list[str], cells: Cells, ascii_only: bool) -> Iterator[str]:
    def as_json(value: Value) -> str:
        return _digits(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=ascii_only)

    for line, text in enumerate(lines, 1):
        members = {key: as_json(rows[line]) for key, rows in cells.items() if line in rows}
        is_object = text.removeprefix("\ufeff").lstrip().startswith("{")
        yield with_members(text, members) if members and is_object else text


def _digits(number: float) -> str:
    """All its digits, and no exponent: 0.00001234."""
    return format(Decimal(str(number)), "f")


def _cannot_write(path: str, what: str) -> CorpusError:
    return CorpusError(
        f"{path}: this is {what}, which cannot be written back. Save it as .xlsx, CSV or JSON Lines."
    )
