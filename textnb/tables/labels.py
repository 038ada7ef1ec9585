"""The labels of a table's rows: given beside it, or found in one of its columns."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from textnb.arrays import Ints
from textnb.document import Label
from textnb.errors import ArgumentError, CorpusError
from textnb.labels import plain_label, sorted_labels
from textnb.sources import label_warnings
from textnb.sources.headers import label_rank
from textnb.tables.cells import category
from textnb.tables.frame import ColumnName, Frame
from textnb.tables.rows import gather, is_collection

# A label for each row, the column that holds them, or None to look for that column.
Labels = Iterable[Any] | ColumnName | None


class Labelled(NamedTuple):
    """The rows that have a label. Row r has `labels[codes[r]]`."""

    frame: Frame
    labels: list[Label]
    codes: Ints
    column: int | None


def labelled(frame: Frame, labels: Labels, ignored: Collection[int] = ()) -> Labelled:
    frame.refuse_empty()
    if is_collection(labels):
        one_column = getattr(labels, "shape", ())[1:] == (1,)
        cells, column = gather(np.asarray(labels).ravel() if one_column else labels), None
        if len(cells.index) != len(frame):
            raise ArgumentError(f"There are {len(frame)} rows but {len(cells.index)} labels. Give one a row.")
        found = [*map(_checked, cells.distinct)]
    else:
        column = frame.find(labels) if isinstance(labels, str | int) else _label_column(frame, ignored)
        cells = frame.columns[column]
        pairs = zip(cells.distinct, cells.categories, strict=True)
        found = [_checked(text if isinstance(cell, str) else cell) for cell, text in pairs]
    names = sorted_labels(label for label in found if label is not None)
    if not names:
        raise CorpusError(f"{frame.source}: no row has a label. Name their column with --label-column.")
    places: dict[Label | None, int] = {label: place for place, label in enumerate(names)}
    codes = np.array([places.get(label, -1) for label in found], np.intp)[cells.index]
    if (bare := (codes < 0).nonzero()[0]).size:
        more = f", as are {len(bare) - 1:,} more" if len(bare) > 1 else ""
        frame.warnings.append(f"{frame.place(bare[0])}: the row has no label and is left out{more}.")
        frame, codes = frame.take((codes >= 0).nonzero()[0]), codes[codes >= 0]
    firsts = np.unique(codes, return_index=True)[1]
    spelled = {str(label): frame.place(row) for label, row in zip(names, firsts, strict=True)}
    frame.warnings.extend(notice.message for notice in label_warnings(spelled))
    return Labelled(frame, names, codes, column)


def _checked(label: object) -> Label | None:
    """A label that was given in Python. Only a blank, None or NaN is missing."""
    missing = not label.strip() if isinstance(label, str) else category(label) is None
    return None if missing else plain_label(label)


def _label_column(frame: Frame, ignored: Collection[int]) -> int:
    """The column with a usual name for a label, else the last."""
    columns = [n for n, cells in enumerate(frame.columns) if n not in ignored and cells.present.any()]
    if not columns:
        raise CorpusError(f"{frame.source} has no column to take the labels from. Check what is ignored.")
    # A column called "y" may well be a coordinate.
    ranks = {n: rank for n in columns if (rank := label_rank(frame.names[n])) and not _measures(frame, n)}
    best = [n for n, rank in ranks.items() if rank == max(ranks.values())] or columns[-1:]
    if len(best) > 1 and best[-1] != columns[-1]:
        rivals = " or ".join(repr(frame.names[n]) for n in best)
        raise CorpusError(f"{frame.source}: the label could be {rivals}. Name it with --label-column.")
    if _measures(frame, best[-1]):
        raise CorpusError(
            f"{frame.source}: the last column, {frame.names[best[-1]]!r}, holds measurements, not labels. "
            "Name the right one with --label-column."
        )
    return best[-1]


def _measures(frame: Frame, column: int) -> bool:
    cells = frame.columns[column]
    return frame.holds_numbers(column) and len(cells.distinct) > max(5, min(100, len(frame) / 2))
