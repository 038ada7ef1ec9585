"""The rows of a table that is being labelled, and the column that their labels are saved in."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from textnb.bulk.reading import with_known_labels
from textnb.core.document import Document
from textnb.core.patterns import regex
from textnb.core.progress import Notice, Progress
from textnb.errors import CorpusError
from textnb.labelling.outputs import goes_on
from textnb.sources.options import ReadOptions
from textnb.sources.tabular.columns.choosing import corpus_columns
from textnb.sources.tabular.editing import EditableTable, row_number
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS, label_rank, name_key
from textnb.sources.tabular.rows import TablePart

# Saved as a number, as a person would type it into a sheet, which keeps 15 digits.
_NUMBER = regex(r"0|[1-9][0-9]{0,14}")


class LabelColumn:
    """The column that `train` would take for labels, or else a new one."""

    def __init__(self, path: str, output: str, reading: ReadOptions, progress: Progress) -> None:
        rows_reading = replace(reading, unlabelled_only=True, unlabelled_used=True)
        self._table = first = EditableTable(path, output, rows_reading)
        # An earlier run has made the output, and labelling goes on there.
        if first.replaces_another:
            self._table = EditableTable(output, output, rows_reading)
            if not goes_on(first.rows, self._table.rows, progress):
                raise CorpusError(f"{output}: it holds other rows than {path}. Name a new file.")
            path = output
        rows = self._table.rows
        names = rows.table.columns
        # Reading rows to classify passes over an unclear label column, and here that must be an error.
        if _names_a_column(rows, reading.label_column):
            rows = replace(rows, columns=corpus_columns(rows.table, reading))
        self._rows, column = rows, rows.columns.label
        self._new = column is None
        self._name = (reading.label_column or "label") if column is None else names[column]
        if self._new and self._name in names:
            raise CorpusError(
                f"{path}: the column {self._name!r} is in use. Name another with --label-column."
            )
        rewritten = rows.table.export is not None and rows.table.export.rewrites
        if not self._new and (rewritten or self._name not in self._table.table.columns):
            raise CorpusError(
                f"{path}: its labels are inside records, which only their own program can write. "
                "Name a new column with --label-column."
            )
        # Corrections in textnb_label are labels too.
        with_labels = (
            () if self._new and not rows.results else _documents(replace(rows, labelled=True), progress)
        )
        self.labelled = with_known_labels(with_labels, ())
        others = _documents(rows, progress if self._new and not rows.results else Progress())
        self.unlabelled = [row for row in others if row.text or row.fields]
        texts = " and ".join(repr(names[n]) for n in rows.columns.texts)
        where = f"{'the new ' * self._new}column {self._name!r}"
        progress.tell(Notice("note", f"{path}: text from column {texts}. Labels go in {where}."))

    def other_cells(self, row: Document) -> list[tuple[str, str]]:
        """The row's cells that the model does not read, by their columns' names. Our guesses are left out."""
        names, taken = self._rows.table.columns, self._rows.columns.taken
        cells = enumerate(self._cells.get(row_number(row), [])[: len(names)])
        return [
            (names[n], cell)
            for n, cell in cells
            if cell and n not in taken and names[n] not in RESULT_COLUMNS
        ]

    @cached_property
    def _cells(self) -> dict[int, list[str]]:
        records = (record for record in self._rows.records() if not isinstance(record, Notice))
        return {line: [*map(str.strip, cells)] for line, cells in records}

    def prepare(self) -> None:
        """Do all that takes time in saving, so that no answer has to wait for it."""
        self._table.prepare([self._name]).written({self._name: {}})

    def save(self, answers: Sequence[Document]) -> None:
        """Write the table as it was opened, with these rows' labels."""
        labels = {row_number(row): str(row.label) for row in answers}
        cells = {row: int(label) if _NUMBER.fullmatch(label) else label for row, label in labels.items()}
        self._table.save({self._name: cells})


def _names_a_column(rows: TablePart, wanted: str | None) -> bool:
    """Whether the user names one of the table's columns for labels, or else its header does."""
    names, taken = rows.table.columns, rows.columns.taken
    if wanted is None:
        return any(label_rank(name) for n, name in enumerate(names) if n not in taken)
    return wanted.isdecimal() or name_key(wanted) in map(name_key, names)


def _documents(rows: TablePart, progress: Progress) -> list[Document]:
    documents = []
    for item in rows:
        if isinstance(item, Notice):
            progress.tell(item)
        else:
            documents.append(item)
    return documents
