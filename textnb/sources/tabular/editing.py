"""Setting cells of a table, and saving it with all else as it was.

Take our columns out of what is saved, and the input is left. A table that does not allow that is refused.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from textnb.content.files import Source
from textnb.core import limits
from textnb.core.document import Document
from textnb.core.escapes import escaped
from textnb.core.progress import Notice
from textnb.disk.paths import expanded
from textnb.disk.writing import clear_drafts, write_file
from textnb.errors import CorpusError
from textnb.sources import formats
from textnb.sources.options import ReadOptions
from textnb.sources.streams import Layout, Span
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS
from textnb.sources.tabular.opening import open_table
from textnb.sources.tabular.readers.delimited import Delimited
from textnb.sources.tabular.readers.jsonrows import JsonLines, values_by_line
from textnb.sources.tabular.rows import rows_of
from textnb.sources.tabular.table import Cells, Streamed, Table, fitted
from textnb.sources.tabular.writers.lines import EditedText, is_lines_with_commas
from textnb.sources.tabular.writers.workbooks import EditedWorkbook
from textnb.sources.tabular.xlsx.sheet import Value


def row_number(document: Document) -> int:
    return int(document.id.rpartition(":")[2])


class EditableTable:
    """A CSV, TSV, JSON Lines or .xlsx file as it was when opened, and the path to save it to.

    `rows` is a part that yields a document for each row, and `table` has the columns. A new output is no
    more open than the table, nor than the other `sources` of its cells.
    """

    def __init__(self, path: str, output: str, reading: ReadOptions, sources: Sequence[str] = ()) -> None:
        self._name, self.output = output, Path(os.path.realpath(expanded(output)))
        # A few labels are no reason to lock others out of a file that they share.
        self._sources = [path] if os.path.exists(self.output) else [path, *sources]  # noqa: PTH110
        clear_drafts(self.output.parent)
        # To notice another program's change to the file that is about to be replaced.
        self._version = self._version_on_disk()
        if os.path.isdir(expanded(path)):  # noqa: PTH112
            raise _cannot_write(path, "a folder")
        source = formats.identified(Source.named(path))
        if (found := formats.format_of(source)).kind not in ("table", "text"):
            raise _cannot_write(path, found.name)
        self.in_place = bool(self._version) and source.on_disk and self.output.samefile(source.path)
        # Whether the output is another file, and has something in it.
        self.replaces_another = bool(self._version and self._version[1]) and not self.in_place
        self.data = source.read(limits.UNPACKED_SIZE)
        self.table = open_table(source._replace(content=self.data, on_disk=False, packed=False), reading)
        self._check_output(source.suffix, self._suffixes(source.suffix))
        self.table = _with_late_members(self.table, ["label", reading.label_column, *RESULT_COLUMNS])
        if is_lines_with_commas(self.table) and not self._name.lower().removesuffix(".gz").endswith(".csv"):
            # After a tab, our cells leave each line as it is. After a comma, it would need quotes.
            assert isinstance(self.table.grid, Streamed)
            self.table = replace(self.table, grid=replace(self.table.grid, layout=Delimited("\t")))
        self.rows = replace(rows_of(self.table, reading), size=len(self.data))
        self._edited: dict[tuple[str, ...], EditedText | EditedWorkbook] = {}

    def prepare(self, names: Sequence[str]) -> "EditedText | EditedWorkbook":
        """Do the slow part of saving these columns, so that a refusal comes before any other work."""
        if (key := tuple(names)) not in self._edited:
            columns = self.rows.columns
            # For a table that gets its first header. Our own columns mark one that is otherwise blank.
            old_names = {} if RESULT_COLUMNS[0] in names else {columns.texts[-1]: "text"}
            read = [*columns.texts, *columns.fields.values()]
            self._edited[key] = (
                EditedWorkbook(self.table, self.data, names, read, old_names)
                if self.table.sheet
                else EditedText(self.table, self.data, names, old_names, self._name)
            )
        return self._edited[key]

    def save(self, cells: Cells) -> bytes:
        """Write the table as it was opened, with these cells set. A new name is a new last column.

        The output is replaced in one step, or not at all. Saving a few cells again takes little time.
        """
        data = self.prepare([*cells]).written({name: _escaped(rows) for name, rows in cells.items()})
        self._replace_output(data)
        return data

    def _suffixes(self, suffix: str) -> tuple[str, ...]:
        """Those that the output may have."""
        table = self.table
        layout = table.grid.layout if isinstance(table.grid, Streamed) else None
        if isinstance(layout, Delimited):
            return (*formats.DELIMITED, ".txt", suffix)
        if isinstance(layout, JsonLines) and table.keyed:
            return (".jsonl", *formats.JSON, suffix)
        if table.sheet and suffix in (".xlsx", ".xlsm") and self.data.startswith(b"PK"):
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
        if not self.output.parent.is_dir():
            raise CorpusError(f"{self._name}: there is no such folder to write to. Check the path.")
        if self._version and not (self.output.is_file() and os.access(self.output, os.W_OK)):
            raise CorpusError(f"{self._name}: this is not a file that may be written. Name another.")

    def _version_on_disk(self) -> tuple[int, int] | None:
        try:
            status = self.output.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def _replace_output(self, data: bytes) -> None:
        if self._version_on_disk() != self._version:
            raise CorpusError(f"{self._name}: another program changed it, so it is left as it is.")
        try:
            write_file(self.output, data, self._sources)
        except OSError as error:
            raise CorpusError(
                f"{self._name}: cannot be written: {error.strerror or error}. If it is open, close it."
            ) from error
        self._version = self._version_on_disk()


def _escaped(column: Mapping[int, Value]) -> Mapping[int, Value]:
    """With the control codes and direction marks of its labels spelled out."""
    hazards = {value for value in column.values() if isinstance(value, str) and escaped(value) != value}
    return {row: escaped(str(v)) if v in hazards else v for row, v in column.items()} if hazards else column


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


def _cannot_write(path: str, what: str) -> CorpusError:
    return CorpusError(
        f"{path}: this is {what}, which cannot be written back. Save it as .xlsx, CSV or JSON Lines."
    )
