"""The rows of a table, or the lines of a file, as parts that yield documents."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from operator import itemgetter

from textnb.document import Document
from textnb.errors import listed
from textnb.labels import Spellings, label_key
from textnb.progress import Notice
from textnb.sources.files import Source
from textnb.sources.parts import ColumnsNotice, Part, ReadOptions
from textnb.sources.streams import Layout, NumberedRow, Span, TextFile
from textnb.sources.tabular import row_labels
from textnb.sources.tabular.columns import Columns, corpus_columns, input_columns, missing_fields
from textnb.sources.tabular.headers import is_sentence, label_rank, text_rank
from textnb.sources.tabular.opening import open_corpus, open_table
from textnb.sources.tabular.shapes import flag
from textnb.sources.tabular.table import Streamed, Table

# After this many notices of one kind in a part, the rest are only counted.
_NOTICES = 5


@dataclass
class _Tally:
    """What one reading of a labelled part has met."""

    spellings: Spellings = field(default_factory=Spellings)
    # Both by the content of the label cells.
    labels: dict[object, str | tuple[str, ...]] = field(default_factory=dict)
    rows: Counter[object] = field(default_factory=Counter)
    unlabelled_lines: list[int] = field(default_factory=list)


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
    span: Span = Span()  # noqa: RUF009
    size: int = 0
    mail: bool = False

    def __iter__(self) -> Iterator[Document | Notice]:
        yield from self.opening
        counts: Counter[str] = Counter()
        tally = _Tally()
        for item in self._documents(tally):
            if isinstance(item, Notice):
                counts[item.kind] += 1
                if counts[item.kind] > _NOTICES:
                    continue
            yield item
        for kind, count in counts.items():
            if count > _NOTICES:
                yield Notice(
                    "warning", f"{self.table.name}: and {count - _NOTICES:,} more {kind}s like these."
                )
        yield from self._on_unlabelled_rows(tally)
        yield from self._on_doubtful_labels(tally)

    def _documents(self, tally: _Tally) -> Iterator[Document | Notice]:
        name, width = self.table.name, len(self.table.columns)
        texts, named = self.columns.texts, self.columns.fields.items()
        label: str | tuple[str, ...] | Notice | None = self.label
        fields: tuple[tuple[str, str], ...] = ()
        skipping = self.columns.labelled and not self.labelled
        label_cells = itemgetter(*(self.columns.of_labels or [0]))
        for record in self.table.records(self.span):
            if not isinstance(record, Notice) and len(record[1]) > width:
                record = self.rejoined(record)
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
                key = label_cells(cells)
                label = tally.labels.get(key) or self._first_of_its_label(key, cells, place, tally)
            if isinstance(label, Notice):
                yield label
            elif label is not None and not (text or fields):
                if label and width > 1:
                    yield Notice("warning", f"{place}: the row has no text and is left out.")
            elif label == "":
                tally.unlabelled_lines.append(line)
            elif self.labelled:
                tally.rows[key] += 1
                yield Document(text, fields, place, label)
            elif not (skipping and self._has_label(cells)):
                yield Document(text, fields, place, label)

    def _has_label(self, cells: list[str]) -> bool:
        if self.columns.flags:
            return any(flag(cells[index]) is not False for index in self.columns.flags)
        return any(label_key(cells[index]) not in ("", "[]") for index in self.columns.of_labels)

    def _first_of_its_label(
        self, key: object, cells: list[str], place: str, tally: _Tally
    ) -> str | tuple[str, ...] | Notice:
        """Read label cells that are new, or empty."""
        own = [cells[index] for index in self.columns.of_labels]
        if self.columns.flags:
            found = row_labels.flagged_labels([self.table.columns[n] for n in self.columns.flags], own, place)
        elif self._is_header(own[0], cells[self.columns.texts[-1]]):
            return Notice("warning", f"{place}: a header stands among the rows, and is left out.")
        elif self.reading.multi_label:
            found = [
                each for cell in own for each in row_labels.all_labels(cell, place, itemized=self.table.keyed)
            ]
        else:
            found = [row_labels.one_label(own[0], self.known, place)]
        labels = tuple(dict.fromkeys(str(tally.spellings[label]) for label in found))
        tally.labels[key] = labels if self.reading.multi_label else labels[0]
        return tally.labels[key]

    def _is_header(self, label: str, text: str) -> bool:
        # "spam" is a column's name less often than it is a label.
        return (
            not self.table.keyed and bool(label_rank(label) and text_rank(text)) and label.lower() != "spam"
        )

    def _on_unlabelled_rows(self, tally: _Tally) -> Iterator[Notice]:
        name, lines, labelled = self.table.name, tally.unlabelled_lines, tally.rows.total()
        bare = sum(count for key, count in tally.rows.items() if not tally.labels[key])
        if 2 * bare > labelled:
            yield Notice(
                "note",
                f"{name}: {bare:,} of {labelled:,} rows have no label, and count as examples of none. "
                "Leave out any that are just not labelled yet.",
            )
        elif len(lines) <= min(_NOTICES, labelled) and not self.reading.unlabelled_used:
            yield from (
                Notice("warning", f"{name}:{n}: the row has no label and is left out.") for n in lines
            )
        elif lines:
            share = f"{labelled:,} of {labelled + len(lines):,} rows are labelled"
            where = "" if self.span == Span() else f" in the stretch from line {self.span.line:,}"
            advice = f" To learn from the others too, train with --unlabelled {name}."
            suggest = bool(labelled) and not self.reading.unlabelled_used
            yield Notice("note", f"{name}: {share}{where}.{advice * suggest}")

    def _on_doubtful_labels(self, tally: _Tally) -> Iterator[Notice]:
        if self.columns.label is None or self.span.start or self.reading.multi_label:
            return
        sizes: Counter[str] = Counter()
        for key, count in tally.rows.items():
            sizes[str(tally.labels[key])] += count
        column = f"{self.table.name}: the label column {self.table.columns[self.columns.label]!r}"
        for doubt in row_labels.doubts(sizes):
            yield Notice("warning", f"{column} {doubt}. If it is the wrong column, use --label-column.")

    def rejoined(self, record: NumberedRow) -> NumberedRow | Notice:
        """Put together a cell whose separators were not quoted, if nothing else can have happened."""
        line, cells = record
        start, column, separator = self.columns.texts[-1], self.columns.label, self.table.separator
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
                raise row_labels.several_labels(f"{self.table.name}:{line}", [cells[column], row[column]])
        return Notice("failure", self.table.too_many_cells(record))

    def _is_known(self, cell: str) -> bool:
        labels = row_labels.divided(cell) if self.reading.multi_label else [cell]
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
        # The rows with no label are counted in one part, so that one line can report them.
        column, sample = self.columns.label, self.table.sample
        whole = (
            self.labelled and column is not None and 20 * sum(not row[column] for row in sample) > len(sample)
        )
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
    if labelled:
        return _labelled_rows(*open_corpus(source, reading)).divided(source)
    return rows_of(open_table(source, reading), reading, label).divided(source)


def rows_of(table: Table, reading: ReadOptions, label: str | None = None) -> TablePart:
    """All the rows, with one label or none."""
    columns = input_columns(table, reading) if table.sample else Columns([0], {})
    labels = "" if label is None else f", every row labelled {label!r}"
    opening = _opening(table, columns, labels, reading)
    return TablePart(
        table, columns, reading, label=label, known=_known(table, columns, reading), opening=opening
    )


def line_parts(file: TextFile, label: str | None, notice: Notice) -> list[Part]:
    """A document for each line that is not blank."""
    table = Table(file.source.name, Streamed(file, Layout()), ["text"], has_header=False, sample=[])
    return TablePart(table, Columns([0], {}), label=label, opening=(notice,)).divided(file.source)


def _labelled_rows(table: Table, reading: ReadOptions) -> TablePart:
    columns = corpus_columns(table, reading)
    if columns.label is None:
        labels = f", labels from the columns {listed((table.columns[n] for n in columns.of_labels), 8)}"
    else:
        labels = f", label from column {table.columns[columns.label]!r}"
    opening = _opening(table, columns, labels, reading)
    return TablePart(table, columns, reading, True, known=_known(table, columns, reading), opening=opening)


def _label_column(table: Table, columns: Columns) -> int | None:
    """Also in a table to classify, whose labels are not read."""
    named = (n for n, name in enumerate(table.columns) if label_rank(name) and n not in columns.taken)
    return columns.label if columns.labelled else next(named, None)


def _known(table: Table, columns: Columns, reading: ReadOptions) -> frozenset[str]:
    if (column := _label_column(table, columns) if reading.multi_label else columns.label) is None:
        return frozenset()
    cells = {row[column] for row in table.sample if len(row) == len(table.columns)}
    if reading.multi_label:
        cells |= {label for cell in cells for label in row_labels.divided(cell)}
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
