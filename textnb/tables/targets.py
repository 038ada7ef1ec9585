"""The labels of a table's rows: given beside it, or found in one of its columns."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from textnb.core.arrays import Ints
from textnb.core.document import Label
from textnb.core.labels import Spellings, checked_label, joined_spellings, plain_label, sorted_labels
from textnb.errors import ArgumentError, ArgumentTypeError, CorpusError
from textnb.sources.tabular.layout.headers import label_rank, name_key
from textnb.tables.frame import ColumnCells, ColumnName, Frame, category
from textnb.tables.rows import column_names, gather, is_collection

# A label for each row, the column that holds them, or None to look for that column.
Labels = Iterable[Any] | ColumnName | None


class Labelled(NamedTuple):
    """The rows that have a label. Row r has `labels[codes[r]]`."""

    frame: Frame
    labels: list[Label]
    codes: Ints
    column: int | None

    def take(self, rows: Ints) -> "Labelled":
        kept, codes = np.unique(self.codes[rows], return_inverse=True)
        return Labelled(self.frame.take(rows), [self.labels[n] for n in kept.tolist()], codes, self.column)

    def spelled(self, spellings: Spellings) -> "Labelled":
        return self._replace(labels=[spellings[label] for label in self.labels])


def labelled(frame: Frame, labels: Labels, ignored: Collection[int] = ()) -> Labelled:
    frame.refuse_empty()
    if isinstance(labels, Mapping) or not (
        is_collection(labels) or isinstance(labels, str | int | np.integer | None)
    ):
        raise ArgumentTypeError(f"labels must be one for each row, or their column, not {labels!r:.40}.")
    if is_collection(labels):
        one_column = getattr(labels, "shape", ())[1:] == (1,)
        cells = gather(np.asarray(labels).ravel() if one_column else labels)
        if len(cells.index) != len(frame):
            raise ArgumentError(f"There are {len(frame)} rows but {len(cells.index)} labels. Give one a row.")
        column = _copied_column(frame, cells, getattr(labels, "name", None))
        found = [*map(_checked, cells.distinct)]
    else:
        column = _label_column(frame, ignored) if labels is None else frame.find(column_names([labels])[0])
        cells = frame.columns[column]
        found = [
            _checked(text and checked_label(cell, frame.source) if isinstance(cell, str) else cell)
            for cell, text in zip(cells.distinct, cells.categories, strict=True)
        ]
    spellings = Spellings()
    if frame.file and not is_collection(labels):
        spellings = _as_typed(found, cells, frame)
    found = [None if label is None else spellings[label] for label in found]
    names = sorted_labels(label for label in found if label is not None)
    if not names:
        raise CorpusError(f"{frame.source}: no row has a label. Name their column with --label-column.")
    places: dict[Label | None, int] = {label: place for place, label in enumerate(names)}
    codes = np.array([places.get(label, -1) for label in found], np.intp)[cells.index]
    if (bare := (codes < 0).nonzero()[0]).size:
        more = f", as are {len(bare) - 1:,} more" if len(bare) > 1 else ""
        frame.warn(f"{frame.place(bare[0])}: the row has no label and is left out{more}.")
        frame, codes = frame.take((codes >= 0).nonzero()[0]), codes[codes >= 0]
    return Labelled(frame, names, codes, column)


def _as_typed(found: list[Label | None], cells: ColumnCells, frame: Frame) -> Spellings:
    """For a file's labels, whose distinct cells are `found`."""
    sizes: Counter[Label] = Counter()
    for label, rows in zip(found, np.bincount(cells.index, minlength=len(found)).tolist(), strict=True):
        if label is not None:
            sizes[label] += rows
    spellings, remarks = joined_spellings(sizes)
    frame.progress.warn(f"{frame.source}: {remark}" for remark in remarks)
    return spellings


def _checked(label: object) -> Label | None:
    """A label that was given in Python. Only a blank, None or NaN is missing."""
    missing = not label.strip() if isinstance(label, str) else category(label) is None
    return None if missing else plain_label(label)


def _copied_column(frame: Frame, labels: ColumnCells, name: object) -> int | None:
    """The column of a DataFrame that a Series of labels was taken from. As evidence it would be perfect."""
    column = None if name is None else frame.match(str(name))
    same = column is not None and np.array_equal(frame.columns[column].index, labels.index)
    return column if same else None


def _label_column(frame: Frame, ignored: Collection[int]) -> int:
    """The column with a usual name for a label, else the last."""
    columns = [n for n, cells in enumerate(frame.columns) if n not in ignored and cells.present.any()]
    if not columns:
        raise CorpusError(f"{frame.source} has no column to take the labels from. Check what is ignored.")
    last = columns[-1]
    named = [n for n in columns if label_rank(frame.names[n]) and not _measures(frame, n)]
    best = [n for n in named if _surely_labels(frame, n)] or (named if _measures(frame, last) else [last])
    if not best:
        raise CorpusError(
            f"{frame.source}: the last column, {frame.names[last]!r}, holds measurements, not labels. "
            "Name the right one with --label-column."
        )
    if len(best) > 1 and last not in best:
        rivals = " or ".join(repr(frame.names[n]) for n in best)
        raise CorpusError(f"{frame.source}: the label could be {rivals}. Name it with --label-column.")
    if named and best[-1] not in named:
        frame.warn(
            f"{frame.source}: the labels are taken from the last column, {frame.names[last]!r}. "
            f"If they are in {frame.names[named[0]]!r}, name it with --label-column."
        )
    return best[-1]


def _surely_labels(frame: Frame, column: int) -> bool:
    """Among many columns, "type" and "age class" are as likely to be evidence, as is a "y" beside an "x"."""
    name = name_key(frame.names[column])
    return label_rank(name) == 3 or name == "target" or (name == "y" and frame.match("x") is None)


def _measures(frame: Frame, column: int) -> bool:
    cells = frame.columns[column]
    return frame.holds_numbers(column) and len(cells.distinct) > max(5, min(100, len(frame) / 2))
