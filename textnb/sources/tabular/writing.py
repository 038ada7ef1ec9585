"""Setting cells of a table, and saving it with all else as it was."""

import gzip
import io
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

from textnb import limits
from textnb.document import Document
from textnb.errors import CorpusError
from textnb.labels import is_formula
from textnb.paths import expanded
from textnb.progress import Notice
from textnb.sources import formats
from textnb.sources.files import Source
from textnb.sources.parts import ReadOptions
from textnb.sources.streams import NumberedRow, Span
from textnb.sources.tabular.delimited import Delimited
from textnb.sources.tabular.headers import RESULT_COLUMNS
from textnb.sources.tabular.jsonrows import JsonLines, with_members
from textnb.sources.tabular.opening import open_table
from textnb.sources.tabular.rows import rows_of
from textnb.sources.tabular.table import Streamed, fitted
from textnb.sources.tabular.xlsx import Value, with_cells

# By the column's name, and then by the row's number. None empties a cell.
Cells = Mapping[str, Mapping[int, Value]]
# A row as it was read, its text, and its line end.
_Record = tuple[NumberedRow, str, str]


def row_number(document: Document) -> int:
    return int(document.id.rpartition(":")[2])


class EditableTable:
    """A CSV, TSV, JSON Lines or .xlsx file as it was when opened, and the path to save it to.

    `rows` is a part that yields a document for each row, and `table` has the columns.
    """

    def __init__(self, path: str, output: str, reading: ReadOptions) -> None:
        self._name, self._output = output, Path(os.path.realpath(expanded(output)))
        # To notice another program's change to the file that is about to be replaced.
        self._version = self._version_on_disk()
        if os.path.isdir(expanded(path)):  # noqa: PTH112
            raise _cannot_write(path, "a folder")
        source = formats.identified(Source.named(path))
        if (found := formats.format_of(source)).kind not in ("table", "text"):
            raise _cannot_write(path, found.name)
        self._data = source.read(limits.UNPACKED_SIZE)
        self.table = open_table(source._replace(piped=self._data, packed=False), reading)
        self._check_output(source.suffix, self._suffixes(source.suffix))
        self.rows = replace(rows_of(self.table, reading), size=len(self._data))

    def save(self, cells: Cells) -> None:
        """Write the table as it was opened, with these cells set. A new name is a new last column.

        The output is replaced in one step, or not at all.
        """
        grid = self.table.grid
        data = self._text_with(grid, cells) if isinstance(grid, Streamed) else self._workbook_with(cells)
        self._replace_output(gzip.compress(data) if self._name.lower().endswith(".gz") else data)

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
        old = {margin + table.columns.index(key): rows for key, rows in cells.items() if key not in new}
        records = [record for record in table.grid.records(Span()) if not isinstance(record, Notice)]
        headers = [line for line, row in records if table.header and row == table.header[1]]
        if new and not table.header:
            headers = [records[0][0] - 1 if records else 1]
            old |= {margin + n: {headers[0]: text} for n, text in self._header_for(new).items()}
        added = [{**cells[key], **dict.fromkeys(headers, key)} for key in new]
        return with_cells(self._data, table.name, name, old, added)

    def _text_with(self, grid: Streamed, cells: Cells) -> bytes:
        codec = grid.file.codec
        # Stray bytes come out as they went in.
        errors = "surrogatepass" if codec.startswith("utf-16") else "surrogateescape"
        try:
            text = self._data.decode(codec, errors)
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

    def _delimited(self, records: Iterator[_Record], layout: Delimited, cells: Cells) -> Iterator[str]:
        table, new = self.table, self._new_columns(cells)
        header = table.header[1] if table.header else None
        width = max(len(table.columns), len(header or ()))
        places = {key: width + new.index(key) if key in new else table.columns.index(key) for key in cells}
        wanted = {line for rows in cells.values() for line in rows}
        unheaded = bool(new) and header is None
        for (line, parsed), text, end in records:
            if unheaded and any(parsed):
                names = [self._header_for(new).get(index, "") for index in range(width)]
                yield layout.separator.join([*names, *map(layout.quote, new)]) + (end or "\n")
                unheaded = False
            if parsed == header and line not in wanted:
                # R gives its column of row names no cell in the header.
                row = [*[""] * (width - len(header)), *layout.written(text, parsed), *map(layout.quote, new)]
                text = layout.separator.join(row)
            elif line in wanted:
                row = self._cells_as_written((line, parsed), text, layout, width)
                row += [""] * (width + len(new) - len(row))
                for key, rows in cells.items():
                    if line in rows:
                        row[places[key]] = layout.quote(_csv_text(rows[line]))
                text = layout.separator.join(row)
            elif len(parsed) > width:
                # The surplus cells of a row that could not be read must not pass for those of a new column.
                row = layout.written(text, parsed)
                text = layout.separator.join([*row[:width], *[""] * len(new), *row[width:]])
            yield text + end

    def _cells_as_written(self, record: NumberedRow, text: str, layout: Delimited, width: int) -> list[str]:
        """A text whose separators were not quoted gets its quotes, or it would run into the new columns."""
        line, parsed = record
        if not any(map(str.strip, parsed[width:])):
            return layout.written(text, parsed)[:width]
        mended = self.rows.rejoined((line, fitted(parsed, len(self.table.columns))))
        if isinstance(mended, Notice):
            raise CorpusError(mended.message)
        return [*map(layout.quote, mended[1])]

    def _version_on_disk(self) -> tuple[int, int] | None:
        try:
            status = self._output.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def _replace_output(self, data: bytes) -> None:
        draft = self._output.with_name(f".textnb-{secrets.token_hex(8)}")
        try:
            with draft.open("xb") as file:
                if self._version_on_disk() != self._version:
                    raise CorpusError(f"{self._name}: another program changed it, so it is left as it is.")
                if self._version:
                    shutil.copymode(self._output, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._output)
        except OSError as error:
            raise CorpusError(
                f"{self._name}: cannot be written: {error.strerror or error}. If it is open, close it."
            ) from error
        finally:
            draft.unlink(missing_ok=True)
        self._version = self._version_on_disk()


def _with_their_text(grid: Streamed, lines: list[str]) -> Iterator[_Record]:
    rows = (record for record in grid.records(Span()) if not isinstance(record, Notice))
    for row, (stop, _) in pairwise(chain(rows, [(len(lines) + 1, [""])])):
        whole = "".join(lines[row[0] - 1 : stop - 1])
        text = whole.rstrip("\r\n")
        yield row, text, whole[len(text) :]


def _json_lines(lines: list[str], cells: Cells, ascii_only: bool) -> Iterator[str]:
    for line, text in enumerate(lines, 1):
        members = {
            key: json.dumps(rows[line], ensure_ascii=ascii_only)
            for key, rows in cells.items()
            if line in rows
        }
        is_object = text.lstrip("\ufeff \t").startswith("{")
        yield with_members(text, members) if members and is_object else text


def _csv_text(value: Value) -> str:
    text = "" if value is None else str(value)
    return f"'{text}" if is_formula(text) else text


def _cannot_write(path: str, what: str) -> CorpusError:
    return CorpusError(
        f"{path}: this is {what}, which cannot be written back. Save it as .xlsx, CSV or JSON Lines."
    )
