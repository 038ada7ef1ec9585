"""A table in memory, by column. Each distinct cell is kept, and so interpreted, only once."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from textnb.core.arrays import Bools, Floats, Ints
from textnb.core.labels import normal_form
from textnb.core.patterns import regex
from textnb.core.progress import Progress
from textnb.disk.paths import anchored
from textnb.errors import ArgumentError, CorpusError, listed
from textnb.sources.tabular.layout.headers import name_key

# "None" and "-" are not here: they are often real categories.
_MISSING = {"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N"}
_POINT_ZERO = regex(r"(-?\d+)\.0+")
# Most measurements, which need no more thought: three decimals could be thousands instead.
_PLAIN_DECIMAL = regex(r"-?\d+\.(?:\d\d?|\d{4,})")
_DRESSED = regex(r"([-+]?)[$€£¥]? ?([-+]?[\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?) ?([%$€£¥]?)")
_BY_MARK = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
# The square of anything larger would overflow in a variance.
_LARGEST = 1e100
# A column's name, or its position as in a list.
ColumnName = str | int


def category(cell: object) -> str | None:
    """The cell as text, or None if it is missing. 2, 2.0 and "2.0" are one category."""
    text = "" if cell is None else normal_form(str(cell))
    if text in _MISSING:
        return None
    return whole[1] if (whole := _POINT_ZERO.fullmatch(text)) else text


def readings(cells: list[Any]) -> Floats:
    """The cells' numbers if the decimal mark is a point, and if it is a comma. NaN where there is none."""
    if {*map(type, cells)} == {float}:
        numbers = np.array([cells, cells])
    else:
        numbers = np.array([*map(_readings, cells)], np.float64).reshape(-1, 2).T
    return np.where(abs(numbers) < _LARGEST, numbers, np.nan)


def _readings(cell: object) -> tuple[float, float]:
    if isinstance(cell, str):
        if _PLAIN_DECIMAL.fullmatch(cell):
            return float(cell), math.nan
        text = normal_form(cell).replace("−", "-") if len(cell) < 100 else ""
        if dressed := _DRESSED.fullmatch(text):
            digits, scale = dressed[1] + dressed[2], 100 if dressed[3] == "%" else 1
            return _number(digits, ".") / scale, _number(digits, ",") / scale
    elif isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
        with suppress(OverflowError):
            return float(cell), float(cell)
    return math.nan, math.nan


def is_whole(cell: object) -> bool:
    """Whether the cell is an integer, and is written as one."""
    if isinstance(cell, str):
        return cell.strip().lstrip("+-").isdecimal()
    return isinstance(cell, int | np.integer)


def _number(digits: str, mark: str) -> float:
    if not _BY_MARK[mark].fullmatch(digits):
        return math.nan
    if not digits.isdecimal():
        digits = digits.replace("," if mark == "." else ".", "").replace("'", "").replace(" ", "")
    return float(digits.replace(",", "."))


@dataclass(frozen=True)
class ColumnCells:
    """One column: row r holds `distinct[index[r]]`."""

    distinct: list[Any]
    index: Ints
    # A DataFrame can say that a column of numbers holds categories.
    categorical: bool = False

    @cached_property
    def categories(self) -> list[str | None]:
        return [*map(category, self.distinct)]

    @cached_property
    def present(self) -> Bools:
        """Which rows have a value."""
        present: Bools = np.ones(len(self.distinct), np.bool_)
        for place in np.flatnonzero(np.isnan(self.readings).all(axis=0)).tolist():
            present[place] = category(self.distinct[place]) is not None
        return present[self.index]

    @cached_property
    def readings(self) -> Floats:
        """Each distinct cell's number with a decimal point, and with a decimal comma."""
        return readings(self.distinct)

    @cached_property
    def numeric(self) -> Bools:
        """Which rows have a number."""
        numeric: Bools = ~np.isnan(self.readings).all(axis=0)[self.index]  # type: ignore[index]
        return numeric

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some cell leaves no doubt of."""
        point, comma = ~np.isnan(self.readings)
        return {mark for mark, sure in ((".", point & ~comma), (",", comma & ~point)) if sure.any()}

    def rough_numbers(self) -> Floats:
        """The different numbers, to judge the column by before its decimal mark is settled."""
        numbers: Floats = np.unique(np.fmin(*self.readings)[self.index[self.numeric]])
        return numbers

    def codes(self, values: Sequence[str]) -> Ints:
        """Each row's place in `values`, or -1. Case matters only where it tells two values apart."""
        exact, folded = _places(values), _places(map(str.casefold, values))
        found = [exact.get(text, folded.get(text.casefold(), -1)) if text else -1 for text in self.categories]
        return np.array(found, np.intp)[self.index]

    def values(self) -> list[str]:
        """The categories, in order of appearance."""
        return [text for text in dict.fromkeys(self.categories) if text is not None]

    def take(self, rows: Ints) -> "ColumnCells":
        kept, index = np.unique(self.index[rows], return_inverse=True)
        return ColumnCells([self.distinct[n] for n in kept.tolist()], index, self.categorical)


@dataclass(frozen=True)
class Frame:
    """Columns that have no names are called by their numbers, from "1"."""

    names: list[str]
    columns: list[ColumnCells]
    # Each row's line in the file, or else its number from 1.
    lines: Ints
    named: bool = True
    file: str | None = None
    # How the file was read, for the user.
    remarks: tuple[str, ...] = ()
    # Spreadsheets part cells with semicolons where the comma is the decimal mark.
    semicolons: bool = False
    # Hears what looks wrong in the rows, whenever they are used.
    progress: Progress = field(default_factory=Progress)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def source(self) -> str:
        return self.file or "The table"

    @property
    def sources(self) -> tuple[str, ...]:
        """The file that it was read from, if any."""
        return (anchored(self.file),) if self.file else ()

    def place(self, row: int) -> str:
        return f"{self.file}:{self.lines[row]}" if self.file else f"Row {self.lines[row]}"

    def cell(self, column: int, row: int) -> str:
        """A cell and where it is, for a message."""
        cells = self.columns[column]
        text = str(cells.distinct[cells.index[row]])[:40]
        return f"{self.place(row)}: {text!r} in column {self.names[column]!r}"

    def warn(self, message: str) -> None:
        self.progress.warn([message])

    def refuse_empty(self) -> None:
        if not len(self):
            raise CorpusError(f"{self.source} has no rows. Check that it is the right table.")

    def take(self, rows: Ints) -> "Frame":
        columns = [cells.take(rows) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])

    def find(self, name: ColumnName) -> int:
        """The column that the user means. Text is a name, or else a number from 1 as on the command line."""
        if isinstance(name, str):
            found = self.match(name)
            if found is None and name.isdecimal() and 1 <= int(name) <= len(self.names):
                found = int(name) - 1
        elif self.named and not self.file and str(name) in self.names:
            found = self.names.index(str(name))
        else:
            found = name % len(self.names) if -len(self.names) <= name < len(self.names) else None
        if found is None:
            self.refuse_empty()
            raise ArgumentError(f"{self.source} has no column {name!r}. It has {listed(self.names)}.")
        return found

    def match(self, name: str) -> int | None:
        """The column of this name, give or take case and punctuation."""
        exact, loose = self._names
        return exact.get(name, loose.get(name_key(name) or name))

    @cached_property
    def _names(self) -> tuple[dict[str, int], dict[str, int]]:
        return _places(self.names), _places(map(name_key, self.names))

    def mark(self, column: int) -> str | None:
        """A column's decimal mark, by its own cells or else by the rest of the table."""
        for marks in (self.columns[column].marks, self._marks):
            if len(marks) == 1:
                return min(marks)
        return None

    @cached_property
    def _marks(self) -> set[str]:
        return {mark for cells in self.columns if _mostly_numbers(cells) for mark in cells.marks}

    def numbers(self, column: int, usual_mark: str | None = None) -> Floats:
        """Each row's number, or NaN. `usual_mark` settles "1,234" where the table itself does not."""
        cells = self.columns[column]
        point, comma = cells.readings
        numbers: Floats = np.where(np.isnan(point), comma, point)
        if (doubtful := abs(point - comma) > 0).any():
            # A comma makes the smaller number where it is the decimal mark.
            has_comma = abs(comma) < abs(point)
            mark = self.mark(column) or ("," if self.semicolons and has_comma.any() else usual_mark)
            if mark is None and has_comma.any():
                raise CorpusError(
                    f"{self.cell(column, int(has_comma[cells.index].argmax()))} may have a decimal comma "
                    "or a thousands separator. Write such numbers with a decimal point and no separator."
                )
            if mark is None and self.semicolons:
                cell = self.cell(column, int(doubtful[cells.index].argmax()))
                self.warn(f"{cell} is read with a decimal point. If it marks thousands, remove it.")
            if mark == ",":
                numbers[doubtful] = comma[doubtful]
        if (strays := (cells.present & ~cells.numeric).nonzero()[0]).size:
            more = f", as are {len(strays) - 1:,} more like it" if len(strays) > 1 else ""
            self.warn(f"{self.cell(column, strays[0])} is not a number and is left out{more}.")
        return numbers[cells.index]

    def holds_numbers(self, column: int) -> bool:
        """Whether all cells are numbers, or such numbers that the rest must be notes or slips."""
        cells = self.columns[column]
        if cells.categorical or not _mostly_numbers(cells):
            return False
        if not (cells.present & ~cells.numeric).any():
            return True
        # A few whole numbers beside a word are a scale, as in 2, 3, 4 and "more".
        numbers = cells.rough_numbers()
        return len(numbers) > 10 or bool((numbers % 1).any())


def _places(texts: Iterable[str]) -> dict[str, int]:
    """The place of each text that occurs only once."""
    places: dict[str, int] = {}
    for place, text in enumerate(texts):
        places[text] = -1 if text in places else place
    return {text: place for text, place in places.items() if place >= 0}


def _mostly_numbers(cells: ColumnCells) -> bool:
    """By rows or by different cells, since one mark for "no value" can fill many rows."""
    numbers, words = cells.index[cells.numeric], cells.index[cells.present & ~cells.numeric]
    if len(numbers) > 4 * len(words):
        return True
    return len(numbers) > 0 and len(np.unique(numbers)) >= 4 * len(np.unique(words))
