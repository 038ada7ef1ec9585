"""What one cell means: a category, a number, or nothing."""

import math
import re
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from textnb.arrays import Floats
from textnb.sources import clean_label

# "None" and "-" are not here: they are often real categories.
_MISSING = {"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N"}
_POINT_ZERO = re.compile(r"(-?\d+)\.0+")
# Most measurements, which need no more thought: three decimals could be thousands instead.
_PLAIN_DECIMAL = re.compile(r"-?\d+\.(?:\d\d?|\d{4,})")
_DRESSED = re.compile(r"([-+]?)[$€£¥]? ?([-+]?[\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?) ?([%$€£¥]?)")
_BY_MARK = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
# The square of anything larger would overflow in a variance.
_LARGEST = 1e100


def category(cell: object) -> str | None:
    """The cell as text, or None if it is missing. 2, 2.0 and "2.0" are one category."""
    text = "" if cell is None else clean_label(str(cell))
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
        text = clean_label(cell).replace("−", "-") if len(cell) < 100 else ""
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
