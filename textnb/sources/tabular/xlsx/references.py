"""The references to cells in a workbook's formulas: where they point, and how they move."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from textnb.core.patterns import regex

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
# A cell's row and column, both from 1.
Place = tuple[int, int]

_COLUMN, _ROW = r"\$?[A-Z]{1,3}", r"\$?[0-9]{1,7}"
_TOKEN = regex(
    rf"""
    "[^"]*+"  # A string refers to nothing.
    | (?:(?P<sheet>'(?:[^']|'')*+'|(?:\[\d+\])?[\w.]++(?::[\w.]++)?)!)?
      (?: (?P<area>{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})(?![\w.(\[])
        | (?=[\w\\\[])(?P<name>[\w.\\]*+)(?P<columns>\[(?:'.|[^\[\]]|\[(?:'.|[^\]])*+\])*+\])?
      )""",
    re.VERBOSE,
)
_CORNER = regex(r"(?:(\$?)([A-Z]+))?(?:(\$?)([0-9]+))?")


class Area(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, reference: str) -> "Area":
        """From "B2", "$B$2:C7", "B:C" or "2:7"."""
        corners = [_corner(corner) for corner in reference.split(":")]
        rows = [int(corner[4]) for corner in corners if corner[4]] or [1, LAST_ROW]
        columns = [column_number(corner[2]) for corner in corners if corner[2]] or [1, LAST_COLUMN]
        return cls(min(rows), min(columns), max(rows), max(columns))

    def holds(self, place: Place) -> bool:
        return self.top <= place[0] <= self.bottom and self.left <= place[1] <= self.right

    def meets(self, rows_by_column: Mapping[int, Iterable[int]]) -> bool:
        columns = (rows for column, rows in rows_by_column.items() if self.left <= column <= self.right)
        return any(self.top <= row <= self.bottom for rows in columns for row in rows)


class Reference(NamedTuple):
    """An area, a defined name, or a table with its `columns` in brackets. What is not given is empty."""

    # In lower case, as is the name. "first:last" stands for a run of sheets.
    sheet: str
    area: str
    name: str
    columns: str


def references(formula: str) -> Iterator[Reference]:
    """The names of functions come too."""
    for token in _TOKEN.finditer(formula):
        if token.lastgroup:
            yield Reference(
                _sheet(token), token["area"] or "", (token["name"] or "").lower(), token["columns"] or ""
            )


def copied(formula: str, down: int, across: int) -> str:
    """The formula as it reads when it is filled into another cell."""

    def move(sheet: str, corner: re.Match[str]) -> str:
        column, row = corner[2] or "", corner[4] or ""
        if column and not corner[1]:
            column = column_letters((column_number(column) + across - 1) % LAST_COLUMN + 1)
        if row and not corner[3]:
            row = str((int(row) + down - 1) % LAST_ROW + 1)
        return f"{corner[1] or ''}{column}{corner[3] or ''}{row}"

    return _with_corners(formula, move)


class Insertion(NamedTuple):
    """Some new columns in a sheet, which push those after `edge` to the right."""

    # In lower case.
    sheet: str
    edge: int
    columns: int

    def column(self, number: int) -> int:
        return min(number + self.columns, LAST_COLUMN) if number > self.edge else number

    def applied(self, formula: str, home: str) -> str:
        """A formula or list of areas, from the sheet `home`, that points at the same cells as before."""

        def move(sheet: str, corner: re.Match[str]) -> str:
            if (sheet or home) != self.sheet or not corner[2]:
                return corner[0]
            column = column_letters(self.column(column_number(corner[2])))
            return corner[1] + column + corner[0][corner.end(2) :]

        return _with_corners(formula, move)


@lru_cache(LAST_COLUMN)
def column_number(letters: str) -> int:
    """1 for "A", and 27 for "AA"."""
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


@lru_cache(LAST_COLUMN)
def column_letters(column: int) -> str:
    rest, last = divmod(column - 1, 26)
    return (column_letters(rest) if rest else "") + chr(ord("A") + last)


def cell_name(place: Place) -> str:
    return f"{column_letters(place[1])}{place[0]}"


def _with_corners(formula: str, move: Callable[[str, re.Match[str]], str]) -> str:
    def moved(token: re.Match[str]) -> str:
        if not token["area"]:
            return token[0]
        corners = (move(_sheet(token), _corner(corner)) for corner in token["area"].split(":"))
        return token[0].removesuffix(token["area"]) + ":".join(corners)

    return _TOKEN.sub(moved, formula)


def _corner(text: str) -> re.Match[str]:
    if not (corner := _CORNER.fullmatch(text)):
        raise ValueError(f"{text!r} names no cell")
    return corner


def _sheet(token: re.Match[str]) -> str:
    return (token["sheet"] or "").removeprefix("'").removesuffix("'").replace("''", "'").lower()
