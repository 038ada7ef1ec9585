"""Setting cells of a CSV, TSV or JSON Lines file by editing its lines, so that every other byte stays."""

import codecs
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import chain, pairwise, zip_longest

from textnb.core.labels import is_formula
from textnb.core.progress import Notice
from textnb.errors import CorpusError, plural
from textnb.sources.streams import NumberedRow, Span
from textnb.sources.tabular.columns.shapes import decimal_mark
from textnb.sources.tabular.packing import Deflater, gzipped, in_blocks
from textnb.sources.tabular.readers.delimited import Delimited, states_separator
from textnb.sources.tabular.readers.jsonrows import with_members
from textnb.sources.tabular.table import Cells, Streamed, Table
from textnb.sources.tabular.xlsx.sheet import Value


class EditedText:
    """A file that is ready for cells in the columns `names`. Those that its table lacks are added.

    A table with no header gets one, which also has the `old_names`, by index.
    """

    def __init__(
        self, table: Table, data: bytes, names: Sequence[str], old_names: Mapping[int, str], output: str
    ) -> None:
        assert isinstance(table.grid, Streamed)
        self._table, self._grid, self._output, self._deflater = table, table.grid, output, Deflater()
        self._codec = table.grid.file.codec
        # Stray bytes come out as they went in.
        self._errors = "surrogatepass" if self._codec.startswith("utf-16") else "surrogateescape"
        self._new = [name for name in names if name not in table.columns]
        # Each record's text and line end, by its first line.
        self._records: dict[int, str] = {}
        # How many cells a record has, if not one for each column.
        self._widths: dict[int, int] = {}
        lines = self._lines(data)
        if isinstance(layout := table.grid.layout, Delimited):
            self._add_columns(layout, lines, old_names)
        else:
            self._records.update(enumerate(lines, 1))
            if self._new == [*names]:
                self._add_members()

    def written(self, cells: Cells) -> bytes:
        """The file, with these cells set and all else as it was."""
        records, layout = self._records.copy(), self._grid.layout
        for line in set[int]().union(*cells.values()):
            values = {name: rows[line] for name, rows in cells.items() if line in rows}
            if isinstance(layout, Delimited):
                records[line] = self._with_cells(line, layout, values)
            elif _is_object(records[line]):
                members = {name: self._as_json(value) for name, value in values.items()}
                records[line] = with_members(records[line], members)
        blocks = codecs.iterencode(in_blocks(records.values()), self._codec, self._errors)
        try:
            packed = self._output.lower().endswith(".gz")
            return gzipped(self._deflater.packed("", blocks)) if packed else b"".join(blocks)
        except UnicodeEncodeError as error:
            raise self._unwritable(repr(error.object[error.start : error.end])) from error

    def _lines(self, data: bytes) -> list[str]:
        try:
            text = data.decode(self._codec, self._errors)
            encoded = text.encode(self._codec, self._errors)
        except UnicodeError as error:
            raise self._unwritable("it") from error
        # Big5 and Shift JIS have two codes for some characters, and only one of them can be written.
        if encoded != data:
            pairs = enumerate(zip_longest(data.splitlines(), encoded.splitlines()), 1)
            line = next(line for line, (old, new) in pairs if old != new)
            raise self._refusal(
                line, f"a character would get another code in {self._codec}", "Save it as UTF-8"
            )
        # What comes before the first line.
        self._records[0] = "\ufeff" if text.startswith("\ufeff") else ""
        return io.StringIO(text.removeprefix("\ufeff"), "" if self._grid.file.bare_cr else "\n").readlines()

    def _add_members(self) -> None:
        """To every object, since a table's columns are judged by its first rows."""
        members = ", ".join(f"{json.dumps(name)}: null" for name in self._new)
        for line, _ in self._table.rows():
            if _is_object(text := self._records[line]):
                start = text[: text.rindex("}")].rstrip()
                self._records[line] = (
                    f"{start}{'' if start.endswith('{') else ', '}{members}{text[len(start) :]}"
                )

    def _as_json(self, value: Value) -> str:
        return (
            _digits(value)
            if isinstance(value, float)
            else json.dumps(value, ensure_ascii=self._codec != "utf-8")
        )

    def _add_columns(self, layout: Delimited, lines: list[str], old_names: Mapping[int, str]) -> None:
        table, names = self._table, [*map(layout.quote, self._new)]
        first, header = table.header or (0, None)
        # What follows is a footer.
        last = max((line for line, _ in table.rows()), default=first)
        width = max(len(header or ()), len(table.columns))
        self._places = {name: n for n, name in (*enumerate(table.columns), *enumerate(self._new, width))}
        self._width = width + len(names)
        unheaded = bool(names) and header is None
        for (line, parsed), text, end in self._with_their_text(lines):
            # Excel heeds "sep=;" only as the whole first line.
            is_row = first <= line <= last and not (line == 1 and states_separator(parsed))
            if is_row and unheaded and any(parsed):
                heading = layout.separator.join([*(old_names.get(n, "") for n in range(width)), *names])
                # It is no line of the input, so no cell is ever set in it.
                self._records[-1] = heading + (end or "\n")
                unheaded = False
            if is_row:
                row = self._cells_of((line, parsed), text, layout, width)
                if names and table.is_header((line, parsed)):
                    # R leaves out the name of its column of row numbers.
                    row = [*[""] * (width - len(row)), *row, *names]
                # A note or an empty line among the rows is not padded for nothing.
                elif len(row) >= width and text:
                    # Trailing separators stay at the end.
                    row[width:width] = [""] * len(names)
                if len(row) != self._width:
                    self._widths[line] = len(row)
                text = self._joined(line, row, layout)
            self._records[line] = text + end

    def _with_their_text(self, lines: list[str]) -> Iterator[tuple[NumberedRow, str, str]]:
        """Each record as it was read, its text, and its line end."""
        rows = (record for record in self._grid.records(Span()) if not isinstance(record, Notice))
        for row, (stop, _) in pairwise(chain(rows, [(len(lines) + 1, [""])])):
            whole = "".join(lines[row[0] - 1 : stop - 1])
            text = whole.rstrip("\r\n")
            yield row, text, whole[len(text) :]

    def _cells_of(self, record: NumberedRow, text: str, layout: Delimited, width: int) -> list[str]:
        """As they are written, if cells can be added after them."""
        line, parsed = record
        row = layout.written(text, len(parsed))
        if '"' in text and layout.leaves_a_quote_open(row):
            raise self._refusal(line, "a quote is opened and never closed", "Close it or take it out")
        if len(row) != len(parsed) or any(map(str.strip, parsed[width:])):
            cause = f"the row has {len(parsed)} cells, but the table has {plural(width, 'column')}"
            fix = f"Put quotes around a cell that holds {layout.separator!r}"
            if is_lines_with_commas(self._table):
                fix += ", or give the output a name that ends in .tsv"
            raise self._refusal(line, cause, fix)
        return row

    def _with_cells(self, line: int, layout: Delimited, values: Mapping[str, Value]) -> str:
        whole = self._records[line]
        text = whole.rstrip("\r\n")
        row = layout.written(text, self._widths.get(line, self._width))
        for name, value in values.items():
            place, cell = self._places[name], layout.quote(self._text_of(value))
            if place >= len(row) and cell:
                row += [""] * (self._width - len(row))
            if place < len(row):
                row[place] = cell
        return self._joined(line, row, layout) + whole[len(text) :]

    def _joined(self, line: int, row: list[str], layout: Delimited) -> str:
        text = layout.separator.join(row)
        # With a separator such as "::", a last cell that ends in ":" would give that to the next.
        if len(layout.separator) > 1 and text.split(layout.separator) != row:
            raise self._refusal(line, "a cell ends in part of the separator", "Save the table as CSV")
        return text

    @cached_property
    def _decimal_mark(self) -> str:
        return decimal_mark(self._table)

    def _text_of(self, value: Value) -> str:
        if isinstance(value, float):
            return _digits(value).replace(".", self._decimal_mark)
        text = "" if value is None else str(value)
        return f"'{text}" if is_formula(text) else text

    def _refusal(self, line: int, cause: str, fix: str) -> CorpusError:
        return CorpusError(
            f"{self._table.name}:{line}: {cause}, so it cannot be written back as it is. {fix}."
        )

    def _unwritable(self, what: str) -> CorpusError:
        return CorpusError(
            f"{self._output}: {what} cannot be written in {self._codec}. "
            f"Save {self._table.name} as UTF-8 first."
        )


def is_lines_with_commas(table: Table) -> bool:
    """Whether it is a list of texts, one a line, whose commas are no separators."""
    if table.separator != "," or len(table.columns) > 1 or len(table.header[1] if table.header else "") > 1:
        return False
    return any(len(cells) > 1 for _, cells in table.rows())


def _is_object(line: str) -> bool:
    return line.removeprefix("\ufeff").lstrip().startswith("{")


def _digits(number: float) -> str:
    """All its digits, and no exponent: 0.00001234."""
    return format(Decimal(str(number)), "f")
