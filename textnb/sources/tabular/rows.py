"""The rows of a table, or the lines of a file, as parts that yield documents."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from textnb.content.files import Source
from textnb.content.parts import Part
from textnb.core.document import Document
from textnb.core.labels import divided, label_key, typed_key
from textnb.core.progress import Notice
from textnb.errors import CorpusError, listed
from textnb.sources.options import ColumnsNotice, ReadOptions
from textnb.sources.streams import Layout, NumberedRow, Span, TextFile
from textnb.sources.tabular.columns.choosing import (
    Columns,
    corpus_columns,
    input_columns,
    label_columns,
    missing_fields,
)
from textnb.sources.tabular.columns.corrections import LABEL_COLUMN, Origin, Results
from textnb.sources.tabular.columns.labels import NOTICES, LabelReader, RowLabel, several_labels
from textnb.sources.tabular.columns.stray_separators import StraySeparators
from textnb.sources.tabular.columns.structure import refuse_structure, unpacked
from textnb.sources.tabular.layout.headers import is_sentence, label_rank
from textnb.sources.tabular.opening import as_corpus, open_table
from textnb.sources.tabular.readers.records import record_in
from textnb.sources.tabular.table import Streamed, Table


@dataclass(frozen=True)
class TablePart:
    table: Table
    columns: Columns
    reading: ReadOptions = ReadOptions()  # noqa: RUF009
    # Whether each row has its own label. If not, all have `label`, which is None for rows to classify.
    labelled: bool = False
    label: str | None = None
    # The keys of the labels of the first rows.
    known: frozenset[str] = frozenset()
    opening: tuple[Notice, ...] = ()
    strays: StraySeparators | None = None
    # Our own columns, if a label that was typed there is to count as its row's label.
    results: Results | None = None
    span: Span = Span()  # noqa: RUF009
    size: int = 0
    mail: bool = False

    def __iter__(self) -> Iterator[Document | Notice]:
        yield from self.opening
        counts: Counter[str] = Counter()
        labels = LabelReader(self.table, self.columns, self.reading, self.known, self.results)
        for item in self._documents(labels):
            if isinstance(item, Notice):
                counts[item.kind] += 1
                if counts[item.kind] > NOTICES:
                    continue
            yield item
        for kind, count in counts.items():
            if count > NOTICES:
                yield Notice(
                    "warning", f"{self.table.name}: and {count - NOTICES:,} more {kind}s like these."
                )
        if self.labelled:
            yield from labels.notices(self.span)

    def records(self) -> Iterator[NumberedRow | Notice]:
        """Each row with one cell for each column, or else why it cannot be read."""
        width = len(self.table.columns)
        for record in self.table.records(self.span, fit=self.strays is None):
            if self.strays and not isinstance(record, Notice):
                record = self.strays.mended(record)
            if not isinstance(record, Notice) and len(record[1]) > width:
                record = self.rejoined(record)
            yield record

    def _documents(self, labels: LabelReader) -> Iterator[Document | Notice]:
        name, width = self.table.name, len(self.table.columns)
        texts, named = self.columns.texts, self.columns.fields.items()
        label: RowLabel | Notice | None = self.label
        fields: tuple[tuple[str, str], ...] = ()
        skipping = (self.columns.labelled or self.results is not None) and not self.labelled
        learning = self.labelled or self.label is not None or self.reading.teaching is not None
        answered = learning and not self.labelled and self.table.export and self.table.export.answered
        for record in self.records():
            if isinstance(record, Notice):
                yield record
                continue
            line, cells = record
            place = f"{name}:{line}"
            text = (
                cells[texts[0]] if len(texts) == 1 else "\n".join(cells[index].strip() for index in texts)
            ).strip()
            if named:
                fields = tuple((key, cell) for key, index in named if (cell := cells[index].strip()))
            if self.labelled:
                label = labels.read(cells, place)
            if isinstance(label, Notice):
                yield label
            elif label is not None and not (text or fields):
                if label and width > 1:
                    yield Notice("warning", f"{place}: the row has no text and is left out.")
            elif learning and text.startswith(("{", "[")) and record_in(text):
                yield Notice("warning", f"{place}: the row's text is a record, and is left out.")
            elif label == "" or (answered and not cells[self.table.columns.index("label")]):
                labels.unlabelled_lines.append(line)
            elif self.labelled:
                labels.sizes[label] += 1
                yield Document(text, fields, place, label)
            elif not (skipping and labels.has_label(cells)):
                yield Document(text, fields, place, label)

    def rejoined(self, record: NumberedRow) -> NumberedRow | Notice:
        """Put together a cell whose separators were not quoted, if nothing else can have happened."""
        line, cells = record
        place = f"{self.table.name}:{line}"
        start, column, separator = self.columns.texts[-1], self.columns.label, self.table.separator
        if (
            LABEL_COLUMN in self.table.columns[start:]
            and cells[self.table.columns.index(LABEL_COLUMN)].strip()
        ):
            # The separator may as well be in a correction.
            return Notice("failure", self.table.too_many_cells(record), place=place)
        if separator and self.reading.multi_label:
            cells = self._with_labels_joined(cells)
            if len(cells) == len(self.table.columns):
                return line, cells
        end = start + 1 + len(cells) - len(self.table.columns)
        if separator and cells:
            row = [*cells[:start], separator.join(cells[start:end]), *cells[end:]]
            if end == len(cells) or (column is None and len(row) == 2):
                return line, row
            if column is not None and column > start and self._is_known(row[column]):
                if self.reading.multi_label or not self._is_known(cells[column]):
                    return line, row
                raise several_labels(place, [cells[column], row[column]])
        return Notice("failure", self.table.too_many_cells(record), place=place)

    def _is_known(self, cell: str) -> bool:
        labels = divided(cell) if self.reading.multi_label else [cell]
        return self.known.issuperset(map(label_key, labels))

    def _with_labels_joined(self, cells: list[str]) -> list[str]:
        """A long row with its known labels in one cell, or nothing if a new label may stand beside them."""
        column, surplus = _label_column(self.table, self.columns), len(cells) - len(self.table.columns)
        if column is None:
            return cells
        # From the cell that is surely a label, toward the text.
        first, step = (column, 1) if column < self.columns.texts[-1] else (column + surplus, -1)
        beside = cells[first + step :: step][:surplus]
        more = len([*takewhile(self._is_known, beside)])
        start, last = sorted([first, first + step * more])
        if more < surplus:
            doubtful = first + step * (more + 1)
            # In a sentence, a space follows each comma.
            spaced = [cells[n].startswith(" ") for n in (doubtful, doubtful + 1)][::step] == [False, True]
            if not (spaced or is_sentence(cells[doubtful])):
                return []
        return [*cells[:start], ",".join(cells[start : last + 1]), *cells[last + 1 :]]

    def divided(self, source: Source) -> list[Part]:
        # Corrections, and the rows with no label, are counted in one part, so that one line can report them.
        column, sample = self.columns.label, self.table.sample
        gaps = column is not None and 20 * sum(not row[column] for row in sample) > len(sample)
        whole = self.labelled and (gaps or self.results is not None)
        table = replace(self.table, sample=[])
        return [
            replace(
                self,
                table=table,
                span=span,
                size=(span.stop or source.size) - span.start,
                opening=() if span.start else self.opening,
            )
            for span in ([Span()] if whole else table.grid.spans())
        ]


def table_parts(source: Source, reading: ReadOptions, label: str | None, *, labelled: bool) -> list[Part]:
    """A table's rows: with their own labels if `labelled`, else all with `label`."""
    table = unpacked(open_table(source, reading), reading)
    if labelled:
        return _labelled_rows(*as_corpus(table, reading)).divided(source)
    if reading.teaching is not None and not reading.text_columns:
        _refuse_other_labels(table, reading, reading.teaching)
    return rows_of(table, reading, label).divided(source)


def _refuse_other_labels(table: Table, reading: ReadOptions, label: str) -> None:
    """Learning a training table under one label would move all its rows to that label."""
    columns, results, harmless = label_columns(table, reading), Results.of(table), {typed_key(label), ""}
    for record in table.records(Span()) if columns or results else ():
        if isinstance(record, Notice) or len(record[1]) > len(table.columns):
            continue
        corrected = [results.label] if results and results.origin(record[1]) is Origin.TYPED else []
        for column in corrected or columns:
            if typed_key(record[1][column]) not in harmless:
                raise CorpusError(
                    f"{table.name} has other labels in its column {table.columns[column]!r}. "
                    f"To learn each row under its own, run: textnb learn --corpus {shlex.quote(table.name)}. "
                    f"To give every row the label {label!r}, name its --text-column."
                )


def rows_of(table: Table, reading: ReadOptions, label: str | None = None) -> TablePart:
    """All the rows, with one label or none."""
    table = unpacked(table, reading)
    columns = input_columns(table, reading) if table.sample else Columns([0], {})
    labels = "" if label is None else f", every row labelled {label!r}"
    opening = _opening(table, columns, labels, reading)
    return replace(
        _part(table, columns, reading, corrected=reading.unlabelled_only), label=label, opening=opening
    )


def line_parts(file: TextFile, label: str | None, notice: Notice) -> list[Part]:
    """A document for each line that is not blank."""
    table = Table(file.source.name, Streamed(file, Layout()), ["text"], has_header=False, sample=[])
    return TablePart(table, Columns([0], {}), label=label, opening=(notice,)).divided(file.source)


def _labelled_rows(table: Table, reading: ReadOptions) -> TablePart:
    columns = corpus_columns(table, reading)
    refuse_structure(table, columns.of_labels, "label")
    if not columns.labelled:
        labels = f", label from the corrections in {LABEL_COLUMN}"
    elif columns.label is None:
        labels = f", labels from the columns {listed((table.columns[n] for n in columns.of_labels), 8)}"
    else:
        labels = f", label from column {table.columns[columns.label]!r}"
    opening = _opening(table, columns, labels, reading)
    return replace(_part(table, columns, reading, corrected=True), labelled=True, opening=opening)


def _part(table: Table, columns: Columns, reading: ReadOptions, *, corrected: bool) -> TablePart:
    """With `corrected`, a correction is its row's label, unless the user has named that column."""
    refuse_structure(table, columns.texts if table.sample else (), "text")
    refuse_structure(table, columns.fields.values(), "field")
    results = Results.of(table) if corrected else None
    strays, text = None, columns.texts[-1]
    if table.separator and text + 1 < len(table.columns):
        label = columns.numbered[0] if columns.numbered else _label_column(table, columns)
        strays = StraySeparators(table, text, label, multi_label=reading.multi_label)
    return TablePart(
        table,
        columns,
        reading,
        known=_known(table, columns, reading),
        strays=strays,
        results=results if results and results.label not in columns.taken else None,
    )


def _label_column(table: Table, columns: Columns) -> int | None:
    """Also in a table to classify, whose labels are not read."""
    named = (n for n, name in enumerate(table.columns) if label_rank(name) and n not in columns.taken)
    return columns.label if columns.labelled else next(named, None)


def _known(table: Table, columns: Columns, reading: ReadOptions) -> frozenset[str]:
    if (column := _label_column(table, columns) if reading.multi_label else columns.label) is None:
        return frozenset()
    cells = {row[column] for row in table.sample if len(row) == len(table.columns)}
    if reading.multi_label:
        cells |= {label for cell in cells for label in divided(cell)}
    return frozenset(map(label_key, cells))


def _opening(table: Table, columns: Columns, labels: str, reading: ReadOptions) -> tuple[Notice, ...]:
    names = columns.names(table)
    fields = f", fields from {listed(names.fields)}" if names.fields else ""
    how = (
        f"text from column {' and '.join(map(repr, names.text))}{fields}{labels} ({', '.join(table.remarks)})"
    )
    # Two columns with no names are told apart by their shape, in whichever order they come.
    guessed = (
        names.width is not None and names.width <= 2 and not (reading.text_columns or reading.label_column)
    )
    info = f"{table.name}: {how}."
    warnings = [table.warning] if table.warning else []
    if missing := missing_fields(columns, reading):
        warnings.append(
            f"{table.name}: the model knows the fields {listed(missing)}, but the table lacks them."
        )
    return (
        Notice("info", info) if guessed and not names.fields else ColumnsNotice("info", info, names),
        *(Notice("warning", warning) for warning in warnings),
    )
