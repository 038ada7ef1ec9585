"""The type of each column, and how a table's cells become codes and numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb.core.progress import Progress
from textnb.errors import ArgumentError, CorpusError, listed
from textnb.sources.tabular.layout.headers import is_serial_name
from textnb.tables.densities import DENSITIES, bin_codes, in_range, supervised_cuts
from textnb.tables.frame import Frame, is_whole
from textnb.tables.rows import RowsLike, frame_of
from textnb.tables.targets import Labelled

TYPES = ("categorical", "bins", *DENSITIES)
# For each column of a model: codes with -1 for a value that is left out, or numbers with NaN.
Encoded = Sequence[NDArray[Any]]

# A column of so few one-digit numbers holds flags or codes, and no curve fits it.
_CODES = 3


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    values: list[str] = field(default_factory=list)
    cuts: list[float] = field(default_factory=list)
    trials: int | None = None
    # The decimal mark that it was trained with.
    mark: str | None = None

    @property
    def discrete(self) -> bool:
        return self.kind not in DENSITIES

    @property
    def size(self) -> int:
        return len(self.cuts) + 1 if self.kind == "bins" else len(self.values)

    def encode(self, frame: Frame, place: int | None) -> NDArray[Any]:
        if place is None:
            return np.full(len(frame), -1 if self.discrete else np.nan)
        if self.kind == "categorical":
            return frame.columns[place].codes(self.values)
        numbers = frame.numbers(place, self.mark)
        return bin_codes(numbers, self.cuts) if self.kind == "bins" else numbers


@dataclass(frozen=True)
class Schema:
    columns: list[Column]
    # Every column of the training table, with the label's and the ignored ones.
    names: list[str]
    named: bool
    label: str | None = None

    @property
    def discrete(self) -> list[int]:
        return [n for n, column in enumerate(self.columns) if column.discrete]

    def read(self, rows: RowsLike, encoding: str | None = None, progress: Progress | None = None) -> Frame:
        values = (value for column in self.columns for value in column.values)
        return frame_of(rows, self.names, values, encoding, progress)

    def label_in(self, frame: Frame) -> int | None:
        """Where a table has the column that the labels were learned from, if they came from one."""
        place = self.places(frame).get(self.label or "")
        if self.label and place is None and len(frame):
            raise CorpusError(
                f"{frame.source} lacks the label column, {self.label!r}. Name it with --label-column."
            )
        return place

    def places(self, frame: Frame) -> dict[str, int]:
        """Where the table has each column: by name, or by position if either side has no names."""
        if not len(frame) or not frame.names:
            return {}
        # pandas numbers the columns of an array from 0.
        numbered = frame.names == [*map(str, range(len(frame.names)))] and {*frame.names}.isdisjoint(
            self.names
        )
        if frame.named and self.named and not numbered:
            return self._by_name(frame)
        unlabelled = [name for name in self.names if name != self.label]
        for names in (self.names, unlabelled, [column.name for column in self.columns]):
            if len(names) == len(frame.names):
                return {name: place for place, name in enumerate(names)}
        raise CorpusError(
            f"{frame.source} has {len(frame.names)} column(s), but the model expects {len(unlabelled)}: "
            f"{listed(unlabelled)}. Give them all, in that order."
        )

    def _by_name(self, frame: Frame) -> dict[str, int]:
        trained = set(self.names)
        places = {
            name: place
            for name in self.names
            if (place := frame.match(name)) is not None
            and (frame.names[place] == name or frame.names[place] not in trained)
        }
        absent = [column.name for column in self.columns if column.name not in places]
        # A lone dict may leave out every column. In a table it is a slip, and `predict` would hide it.
        if (frame.file or len(frame) > 1) and absent and len(absent) == len(self.columns):
            raise CorpusError(
                f"{frame.source} has none of the model's columns. Give it a header with {listed(absent)}."
            )
        if absent:
            frame.warn(f"{frame.source} has no column {listed(absent)}, taken as missing.")
        return places

    def encode(self, frame: Frame) -> Encoded:
        places = self.places(frame)
        return [column.encode(frame, places.get(column.name)) for column in self.columns]

    def extended(self, frame: Frame) -> "Schema":
        """With the new categories of rows to learn from. Refuses numbers that a column's type cannot give."""
        places, columns = self.places(frame), []
        for column in self.columns:
            place = places.get(column.name)
            if place is not None and column.kind == "categorical":
                values = dict.fromkeys([*column.values, *frame.columns[place].values()])
                column = replace(column, values=[*values])
            elif place is not None and not column.discrete:
                numbers = frame.numbers(place, column.mark)
                if (wrong := ~in_range(column.kind, numbers, column.trials) & ~np.isnan(numbers)).any():
                    raise CorpusError(
                        f"{frame.cell(place, int(wrong.argmax()))} cannot come from this {column.kind} "
                        "distribution. Correct it, or give the column another type."
                    )
            columns.append(column)
        return replace(self, columns=columns)


def parse_type(text: str) -> tuple[str, int | None]:
    """A type, and the number of trials if it is written as in "binomial:10"."""
    kind, colon, trials = str(text).strip().lower().partition(":")
    kind = {"gaussian": "normal"}.get(kind, kind)
    if kind in (*TYPES, "numeric") and not colon:
        return kind, None
    if kind == "binomial" and trials.isdecimal() and 0 < len(trials.lstrip("0")) < 16:
        return kind, int(trials)
    raise ArgumentError(f"Unknown column type {text!r}. Choose from {', '.join(TYPES)} and binomial:TRIALS.")


def infer(rows: Labelled, ignored: set[int], types: Mapping[int, str], numeric: str) -> Schema:
    """The schema of a training table, as yet without its categories. `numeric` is the type for numbers."""
    frame, columns = rows.frame, []
    for place, name in enumerate(frame.names):
        if place == rows.column or place in ignored:
            continue
        if place not in types and _numbers_the_rows(frame, place):
            frame.warn(
                f"{frame.source}: column {name!r} looks like an id, and is left out. "
                "To learn from it, give it a type."
            )
            continue
        warn_about(frame, place)
        inferred = numeric if frame.holds_numbers(place) and not _holds_codes(frame, place) else "categorical"
        kind, trials = parse_type(types.get(place, inferred))
        kind = numeric if kind == "numeric" else kind
        cells = frame.columns[place]
        if kind != "categorical" and cells.present.any() and not cells.numeric.any():
            cell = frame.cell(place, int(cells.present.argmax()))
            raise CorpusError(f"{cell} is not a number, nor is any other there. It cannot be of type {kind}.")
        cuts = []
        if kind == "bins":
            cuts = supervised_cuts(frame.numbers(place)[cells.numeric], rows.codes[cells.numeric])
        columns.append(Column(name, kind, [], cuts, trials, frame.mark(place)))
    if not columns:
        raise CorpusError(
            f"{frame.source} has no column to learn from besides the label. "
            "Check its separator and what is ignored."
        )
    return Schema(
        columns, frame.names, frame.named, None if rows.column is None else frame.names[rows.column]
    )


def _numbers_the_rows(frame: Frame, place: int) -> bool:
    """In a table that is sorted by label such a column predicts every row, and no new one."""
    if not (is_serial_name(frame.names[place]) and frame.holds_numbers(place)):
        return False
    numbers = frame.columns[place].rough_numbers()
    return len(numbers) >= max(10, 0.95 * len(frame)) and not (numbers % 1).any()


def _holds_codes(frame: Frame, place: int) -> bool:
    cells = frame.columns[place]
    numbers = cells.rough_numbers()
    if len(numbers) > min(_CODES, cells.present.sum() / 2) or abs(numbers).max() > 9:
        return False
    return all(is_whole(cells.distinct[n]) for n in np.unique(cells.index[cells.numeric]).tolist())


def warn_about(frame: Frame, place: int) -> None:
    """Note a column that is an id, or that spells one value in two ways."""
    cells, name = frame.columns[place], frame.names[place]
    size = int(cells.present.sum())
    if frame.holds_numbers(place):
        numbers = cells.rough_numbers()
        kinds, serial = len(numbers), bool((numbers % 1 == 0).all() and np.ptp(numbers) < 1.2 * size)
    else:
        kinds, serial = len(cells.values()), True
        spellings: dict[str, str] = {}
        for value in cells.values():
            if (first := spellings.setdefault(value.casefold(), value)) != value:
                frame.warn(
                    f"{frame.source}: {listed([first, value])} in column {name!r} differ only in case and "
                    "are kept apart. If they are one value, spell it one way."
                )
                break
    if kinds >= max(3, 0.95 * size) and (is_serial_name(name) or (serial and size >= 10)):
        frame.warn(
            f"{frame.source}: column {name!r} looks like an id, which says nothing about new rows. "
            "Leave it out with --ignore."
        )
