"""One interface for every format of table: named columns, and rows of text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from textnb.core import limits
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.sources.options import ReadOptions
from textnb.sources.streams import Layout, NumberedRow, Span, TextFile
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS, label_rank, name_key, text_rank
from textnb.sources.tabular.layout.sections import (
    NOTE_ROWS,
    SAMPLE_ROWS,
    date_column,
    dated_labels,
    dated_rows,
    find_header,
    follows_data,
    without_footer,
)
from textnb.sources.tabular.layout.sheets import without_streamed_totals
from textnb.sources.tabular.readers.delimited import Delimited, states_separator
from textnb.sources.tabular.readers.exports import Export

# Around a table that was copied from a chat or a Markdown page.
_FENCE = regex(r"```\w* *")
# Cells to write: by the column's name, and then by the row's number. None empties a cell.
Cells = Mapping[str, Mapping[int, str | int | float | None]]


class Grid(Protocol):
    """A table's records, header and all, as its format yields them."""

    def records(self, span: Span) -> Iterable[NumberedRow | Notice]: ...

    def spans(self) -> list[Span]: ...


@dataclass(frozen=True)
class Streamed:
    file: TextFile
    layout: Layout

    def records(self, span: Span) -> Iterable[NumberedRow | Notice]:
        return self.file.records(self.layout, span)

    def spans(self) -> list[Span]:
        # In GBK and Big5, the byte of "|" is also the second half of some characters.
        unsafe = self.layout == Delimited("|") and self.file.codec != "utf-8"
        return [Span()] if unsafe else self.file.spans(self.layout)


@dataclass(frozen=True)
class Loaded:
    """A format that must be read whole. It is kept, since reading it again would double the time."""

    rows: list[NumberedRow]

    def records(self, span: Span) -> Iterable[NumberedRow | Notice]:
        return self.rows

    def spans(self) -> list[Span]:
        return [Span()]


@dataclass(frozen=True)
class Table:
    """Iterating over it streams (line number, cells), as often as wanted.

    Cells are stripped, and each row has one for each column. A row that cannot be read is a CorpusError.
    """

    name: str
    grid: Grid
    # A column with no name is called by its number, from "1".
    columns: list[str]
    has_header: bool
    # The first rows, to judge the columns by.
    sample: list[list[str]]
    # How the file was read, for the user: "comma-separated", "header on line 3".
    remarks: tuple[str, ...] = ()
    warning: str | None = None
    # The header's line and cells. JSON and fastText name their columns without one.
    header: NumberedRow | None = None
    keyed: bool = False
    # The name and margin of its sheet, if it is from a workbook.
    sheet: tuple[str, int] | None = None
    # The column whose dates tell the rows from a footer.
    dates: int | None = None
    # And the labels that do, by their column.
    labels: dict[int, set[str]] = field(default_factory=dict)
    export: Export | None = None

    def __iter__(self) -> Iterator[NumberedRow]:
        return ((line, [*map(str.strip, cells)]) for line, cells in self.whole_rows([]))

    def rows(self) -> Iterator[NumberedRow]:
        """All the `records`, passing over those that cannot be read."""
        return (record for record in self.records(Span()) if not isinstance(record, Notice))

    def whole_rows(self, warnings: list[str]) -> Iterator[NumberedRow]:
        """Each row with its cells as they stand. The first few warnings are added to the list."""
        width = len(self.columns)
        for record in self.records(Span()):
            if isinstance(record, Notice):
                if record.kind == "failure":
                    raise CorpusError(record.message)
                warnings += [record.message] * (len(warnings) < 5)
            elif len(record[1]) > width:
                raise CorpusError(self.too_many_cells(record))
            else:
                yield record

    def records(self, span: Span, *, fit: bool = True) -> Iterator[NumberedRow | Notice]:
        """The rows of a span as they stand: not stripped, and some longer than the header.

        Without `fit`, a short row is not padded, and a long one keeps its empty last cells.
        """
        records = self._body(span, fit)
        if self.separator and span.stop is None and len(self.columns) > 1:
            return without_streamed_totals(records, lambda: self._body(Span(), fit), self.name)
        return records

    def _body(self, span: Span, fit: bool) -> Iterator[NumberedRow | Notice]:
        width = len(self.columns)
        header_line, header = self.header or (0, None)
        # In a single column, an empty row is an empty value.
        keep_empty = self.keyed or width == 1
        # A spreadsheet pads the header for a note beside our columns, which cannot be text that has run over.
        with_notes = len(header) if header and self.columns[-1] in RESULT_COLUMNS else width
        records = self.grid.records(span)
        if self.dates is not None and span.stop is None:
            records = without_footer(records, self.dates, self.labels, self.name)
        for record in records:
            if isinstance(record, Notice):
                yield record
                continue
            line, cells = record
            # Files that were joined repeat their header.
            if line <= header_line or (cells == header and width > 1):
                continue
            if (len(cells) == 1 and _FENCE.fullmatch(cells[0])) or (line == 1 and states_separator(cells)):
                continue
            if width < len(cells) <= with_notes:
                record = line, (cells := cells[:width])
            if keep_empty or any(map(str.strip, cells)):
                yield record if len(cells) == width or not fit else (line, fitted(cells, width))

    def is_header(self, record: NumberedRow) -> bool:
        """Or a repeat of it. In a single column, a text may happen to equal it."""
        line, cells = self.header or (0, None)
        return record[1] == cells and (record[0] == line or len(self.columns) > 1)

    @property
    def separator(self) -> str | None:
        layout = self.grid.layout if isinstance(self.grid, Streamed) else None
        return layout.separator if isinstance(layout, Delimited) else None

    def too_many_cells(self, record: NumberedRow) -> str:
        return (
            f"{self.name}:{record[0]}: the row has {len(record[1])} cells, but the table has "
            f"{len(self.columns)} columns. Put quotes around a cell that holds the separator."
        )


def keyed_table(name: str, grid: Grid, keys: tuple[str, ...], remark: str) -> Table:
    _check_width(len(keys), name)
    sample = [fitted([*map(str.strip, cells)], len(keys)) for _, cells in _sample(grid)]
    return Table(name, grid, list(keys), True, sample, (remark,), keyed=True)


def headed_table(name: str, grid: Grid, reading: ReadOptions, remarks: list[str]) -> Table:
    records = _sample(grid, NOTE_ROWS + SAMPLE_ROWS)
    rows = [
        [""] if line == 1 and states_separator(cells) else [*map(str.strip, cells)] for line, cells in records
    ]
    index = find_header(rows, _expected_names(rows, reading))
    header, names, start, warning = None, [], 0, None
    if index is not None:
        header, names, start = records[index], rows[index], index + 1
        if follows_data(rows, index):
            warning = f"{name}:{header[0]}: the header stands among the rows. Those above it are read too."
            header, start = (0, header[1]), 0
    body = rows[start : start + SAMPLE_ROWS]
    labels = {}
    if (dates := date_column(body)) is not None:
        labels = dated_labels(body, dates, _label_columns(names, reading))
        kept = without_footer(enumerate(body), dates, labels, name)
        body = [record[1] for record in kept if not isinstance(record, Notice)]
        # A summary has one such row, for its period.
        if (unread := dated_rows(rows[:start], dates)) > 1:
            warning = (
                f"{name}:{records[start][0]}: the table starts here, and {unread:,} dated rows above it are "
                "not read. To use them, save them apart."
            )
    body = [row for row in body if any(row) and not _FENCE.fullmatch("".join(row))]
    columns = _columns(names, body)
    _check_width(len(columns), name)
    if header is None:
        remarks.append("no header")
    elif header[0] > 1:
        remarks.append(f"header on line {header[0]}")
    sample = [fitted(row, len(columns)) for row in body if row != names]
    # To name our own columns, we give a header to a table that had none.
    named = header is not None and not {*RESULT_COLUMNS} <= {*names} <= {"", *RESULT_COLUMNS}
    return Table(
        name, grid, columns, named, sample, tuple(remarks), warning, header, dates=dates, labels=labels
    )


def _label_columns(names: list[str], reading: ReadOptions) -> list[int]:
    """Those that may hold the labels, before any is chosen."""
    given = [reading.label_column, *(old.label for old in reading.remembered)]
    keys = {name_key(name) for name in given if name}
    return [n for n, name in enumerate(names) if label_rank(name) or keys & {name_key(name), str(n + 1)}]


def _expected_names(rows: list[list[str]], reading: ReadOptions) -> list[str]:
    """Names by which to know the header: the user's, or else the model's, if they are not usual ones."""
    given = [*reading.text_columns, *reading.field_columns, *filter(None, [reading.label_column])]
    remembered = (
        [*old.text]
        for old in reading.remembered
        if not all(map(text_rank, old.text)) and any({*old.text} <= {*row} for row in rows)
    )
    return given or next(remembered, [])


def _columns(names: list[str], body: list[list[str]]) -> list[str]:
    """A distinct name for each column."""
    if not names:
        # A separator inside unquoted text makes some rows longer than the table is wide.
        widths = Counter(len(row) for row in body if len(row) > 1)
        usual = [width for width, count in widths.items() if count >= widths.total() / 10]
        names = [""] * (min(usual, default=1) if widths.total() > 0.7 * len(body) else 1)
    elif body and all(
        len(row) == len(names) + 1 and row[-1] and row[0] == str(n) for n, row in enumerate(body, 1)
    ):
        # R numbers its rows, and gives that column no cell in the header.
        names = ["", *names]
    # Spreadsheets pad rows with empty cells.
    width = len(names)
    while width > 1 and not names[width - 1]:
        if sum(len(row) >= width and row[width - 1] != "" for row in body) > len(body) / 10:
            break
        width -= 1
    # Our guesses must not pass for labels once a tool has made "Textnb Label" of their column's name.
    ours = {name_key(name): name for name in RESULT_COLUMNS}
    names = [ours.get(name_key(name), name) for name in names]
    repeated = {name for name, count in Counter(names).items() if count > 1 and name}
    repeated |= {""} if any(map(str.isdecimal, names)) else set()
    return [
        f"{name} ({number})".lstrip() if name in repeated else name or str(number)
        for number, name in enumerate(names[:width], 1)
    ]


def fitted(cells: list[str], width: int) -> list[str]:
    """Pad a short row, and drop the empty cells that make one long."""
    end = len(cells)
    while end > width and not cells[end - 1].strip():
        end -= 1
    return cells[:end] + [""] * (width - end)


def _sample(grid: Grid, most: int = SAMPLE_ROWS) -> list[NumberedRow]:
    """The first records, up to a fault that follows them: reading the rows will report that."""
    records: list[NumberedRow] = []
    size = 0
    try:
        for record in grid.records(Span()):
            if not isinstance(record, Notice):
                records.append((record[0], record[1][: limits.COLUMNS + 1]))
                size += sum(map(len, record[1])) + len(record[1])
            if len(records) == most or (size > limits.MEGABYTE and len(records) > 4):
                break
    except CorpusError:
        if len(records) < 2:
            raise
    return records


def sample_of(file: TextFile, layout: Layout, notes: int = 0) -> list[NumberedRow]:
    """The first records, and as many more as there may be `notes` above the header."""
    return _sample(Streamed(file, layout), notes + SAMPLE_ROWS)


def _check_width(width: int, name: str) -> None:
    if width > limits.COLUMNS:
        raise CorpusError(f"{name}: the table has over {limits.COLUMNS:,} columns. Keep only those you need.")
