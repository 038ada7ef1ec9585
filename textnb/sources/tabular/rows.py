"""The rows of a table, or the lines of a file, as parts that yield documents."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from textnb.document import Document
from textnb.errors import CorpusError
from textnb.labels import Spellings, checked_label, clean_label
from textnb.progress import Notice
from textnb.sources.files import Source
from textnb.sources.parts import Part, ReadOptions
from textnb.sources.streams import Layout, NumberedRow, Span, TextFile
from textnb.sources.tabular.columns import corpus_columns, input_columns
from textnb.sources.tabular.table import Streamed, Table, open_table

# After this many notices of one kind in a part, the rest are only counted.
_NOTICES = 5
_LIST = re.compile(r"[\[(]\s*(?:['\"].*['\"]|[\d\s,]+)\s*[\])]")
_BETWEEN_LABELS = re.compile(r"\s*[,;|、]\s*")


@dataclass(frozen=True)
class _TablePart:
    table: Table
    texts: list[int]
    # Where each row's label is, or else the one label of them all. With neither, the rows are to classify.
    label_column: int | None = None
    label: str | None = None
    # The labels of the first rows.
    known: frozenset[str] = frozenset()
    opening: tuple[Notice, ...] = ()
    span: Span = Span()  # noqa: RUF009
    size: int = 0
    mail: bool = False

    def __iter__(self) -> Iterator[Document | Notice]:
        yield from self.opening
        counts: Counter[str] = Counter()
        for item in self._documents():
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

    def _documents(self) -> Iterator[Document | Notice]:
        name, width = self.table.name, len(self.table.columns)
        texts, column, label = self.texts, self.label_column, self.label
        labels: dict[str, str] = {}
        spellings = Spellings()
        for record in self.table.records(self.span):
            if not isinstance(record, Notice) and len(record[1]) > width:
                record = self._rejoined(record)
            if isinstance(record, Notice):
                yield record
                continue
            line, cells = record
            place = f"{name}:{line}"
            text = (
                cells[texts[0]] if len(texts) == 1 else "\n".join(cells[index] for index in texts)
            ).strip()
            if column is not None:
                label = labels.get(cells[column])
                if label is None:
                    label = labels[cells[column]] = str(spellings[self._label(cells[column], place)])
            if label is None or (label and text):
                yield Document(text, (), place, label)
            elif width > 1:
                yield Notice(
                    "warning", f"{place}: the row has no {'text' if label else 'label'} and is left out."
                )

    def _rejoined(self, record: NumberedRow) -> NumberedRow | Notice:
        """Put together a text whose separators were not quoted, if nothing else can have happened."""
        line, cells = record
        start, column, separator = self.texts[-1], self.label_column, self.table.separator
        end = start + 1 + len(cells) - len(self.table.columns)
        if separator:
            row = [*cells[:start], separator.join(cells[start:end]), *cells[end:]]
            if end == len(cells):
                return line, row
            if column is not None and column > start and clean_label(row[column]) in self.known:
                if clean_label(cells[column]) in self.known:
                    raise _several_labels(f"{self.table.name}:{line}", [cells[column], row[column]])
                return line, row
            if column is None and len(row) == 2:
                return line, row
        return Notice("failure", self.table.too_many_cells(record))

    def _label(self, cell: str, place: str) -> str:
        label = checked_label(cell, place)
        pieces = _BETWEEN_LABELS.split(label)
        # "Health, Fitness" is one label, unless "Health" and "Fitness" are labels too.
        if len(pieces) > 1 and (_LIST.fullmatch(label) or self.known.issuperset(pieces)):
            raise _several_labels(place, [label])
        if "\n" in cell.strip():
            raise _several_labels(place, cell.strip().split("\n"))
        return label


def table_parts(source: Source, reading: ReadOptions, label: str | None, *, labelled: bool) -> list[Part]:
    """A table's rows: with their own labels if `labelled`, else all with `label`."""
    table = open_table(source, reading)
    if not table.sample and labelled:
        raise CorpusError(f"{source.name}: there are no rows to learn from. Check that it is the right file.")
    if labelled:
        texts, column = corpus_columns(table, reading)
        whole_rows = (row for row in table.sample if len(row) == len(table.columns))
        rows = _TablePart(
            table, texts, column, known=frozenset(clean_label(row[column]) for row in whole_rows)
        )
        labels = f", label from column {table.columns[column]!r}"
    else:
        rows = _TablePart(table, input_columns(table, reading) if table.sample else [0], label=label)
        labels = "" if label is None else f", every row labelled {label!r}"
    names = " and ".join(repr(table.columns[index]) for index in rows.texts)
    opening = [
        Notice("info", f"{source.name}: text from column {names}{labels} ({', '.join(table.remarks)}).")
    ]
    if table.warning:
        opening.append(Notice("warning", table.warning))
    return _divided(replace(rows, table=replace(table, sample=[])), source, opening)


def line_parts(file: TextFile, label: str, notice: Notice) -> list[Part]:
    """A labelled document for each line that is not blank."""
    table = Table(file.source.name, Streamed(file, Layout()), ["text"], has_header=False, sample=[])
    return _divided(_TablePart(table, [0], label=label), file.source, [notice])


def _divided(rows: _TablePart, source: Source, opening: Iterable[Notice]) -> list[Part]:
    return [
        replace(
            rows,
            span=span,
            size=(span.stop or source.size) - span.start,
            opening=() if span.start else (*opening,),
        )
        for span in rows.table.grid.spans()
    ]


def _several_labels(place: str, labels: list[str]) -> CorpusError:
    shown = " and ".join(repr(label.strip()) for label in labels[:5])
    return CorpusError(
        f"{place}: the row has several labels ({shown}), and a document can have only one. Choose one."
    )
