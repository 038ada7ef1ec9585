"""Telling a label that a person typed into textnb_label from a guess that we wrote there.

The sheet itself tells, so it may be sorted, renamed or mailed: decimals 5 to 8 of each probability are
check digits of the guess beside it. A label that they do not fit was typed. So was one with no probability.
"""

import zlib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from textnb.core.document import Label
from textnb.core.labels import clean_label, label_key
from textnb.core.patterns import regex
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS
from textnb.sources.tabular.table import Table

LABEL_COLUMN, PROBABILITY_COLUMN = RESULT_COLUMNS
# No label has the check digits 9999, so any label beside this probability counts as typed.
CERTAIN = 0.99999999
HOW_TO_CLARIFY = f"Empty the {PROBABILITY_COLUMN} of each row that you corrected"
# What a spreadsheet may make of a guess: a date of "3-5", "??" of Chinese, or "#NAME?".
_MANGLED = regex(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T][\d:]+)?|\d\d?[-.] ?[A-Z][a-z]{2}|[A-Z][a-z]{2}[- ]\d\d|\d+月\d+日"
    r"|[?\ufffd]+|#[A-Z]+[?!]"
)


class Origin(Enum):
    """Who wrote a cell of textnb_label."""

    # An empty cell too.
    OURS = "ours"
    TYPED = "typed"
    # The check digits are gone: the probability is rounded, as release 1.1 wrote it, or it is deleted.
    UNCLEAR = "unclear"


class Signer:
    """Gives probabilities the check digits of their guesses, for a model with these labels."""

    def __init__(self, labels: Iterable[Label]) -> None:
        names = ["", *map(str, labels)]
        self._uses = [Counter(_check_digits(name, salt) for name in names) for salt in range(10)]
        self._signed: dict[tuple[int, str], float] = {}

    def signed(self, probability: float, guess: str) -> float:
        """A number close to the probability, whose check digits fit the guess and no other label."""
        key = min(int(probability * 10_000), 9_999), guess
        if key not in self._signed:
            self._signed[key] = self._near(*key)
        return self._signed[key]

    def _near(self, first: int, guess: str) -> float:
        near = [n for n in (first, first - 1, first + 1, first - 2, first + 2) if 0 <= n <= 9_999]
        unshared = (n for n in near if self._uses[n % 10][_check_digits(guess, n % 10)] <= 1)
        first = next(unshared, first)
        return (first * 10_000 + _check_digits(guess, first % 10)) / 10**8


@dataclass(frozen=True)
class Results:
    """Our two columns in a table, by their indexes."""

    label: int
    # None if the column is deleted or wholly emptied. Then an empty cell does not show a correction.
    probability: int | None
    # JSON may have a list of labels, which comes as an item a line.
    has_lists: bool = False

    @classmethod
    def of(cls, table: Table) -> "Results | None":
        if LABEL_COLUMN not in table.columns:
            return None
        column = table.columns.index(PROBABILITY_COLUMN) if PROBABILITY_COLUMN in table.columns else None
        in_use = column is not None and any(cells[column].strip() for _, cells in table.rows())
        return cls(table.columns.index(LABEL_COLUMN), column if in_use else None, table.keyed)

    def label_in(self, cells: list[str]) -> str:
        """Several are joined by commas. An empty list says that the row has none, unlike an empty cell."""
        if self.has_lists and self.probability is not None and cells[self.label] == "\n":
            return "[]"
        return ", ".join(filter(None, map(clean_label, cells[self.label].split("\n"))))

    def origin(self, cells: list[str]) -> Origin:
        label = self.label_in(cells)
        if not label:
            return Origin.OURS
        if self.probability is None:
            return Origin.UNCLEAR
        if not cells[self.probability].strip():
            return Origin.TYPED
        scaled = (self.probability_in(cells) or 0) * 10**8
        first, digits = divmod(round(scaled), 10_000)
        if digits % 10 == 0 or abs(scaled - round(scaled)) > 1e-4:
            return Origin.UNCLEAR
        if digits == _check_digits(label, first % 10):
            return Origin.OURS
        return Origin.UNCLEAR if _MANGLED.fullmatch(label) else Origin.TYPED

    def probability_in(self, cells: list[str]) -> float | None:
        """With a decimal point or comma, or as a percentage."""
        cell = "" if self.probability is None else cells[self.probability].strip().replace(",", ".")
        try:
            number = float(cell.removesuffix("%")) / (100 if cell.endswith("%") else 1)
        except ValueError:
            return None
        return number if 0 <= number <= 1 else None

    def any_typed(self, table: Table) -> bool:
        return any(self.origin(cells) is Origin.TYPED for _, cells in table.rows())


@lru_cache(maxsize=4096)
def _check_digits(label: str, salt: int) -> int:
    """Below 9999, and never with 0 as the last digit, so that a rounded number is seen to have none.

    Sheets keep these for ever, so the formula must not change.
    """
    key = label_key(label).casefold().rstrip(".。")
    # A spreadsheet saves "007" as 7, and "1.50" as 1.5 or 1,5.
    with suppress(ValueError):
        key = repr(float(key.replace(",", ".")))
    tens, last = divmod(zlib.crc32(f"{salt} {key}".encode()) % 8_999, 9)
    return 10 * tens + last + 1
