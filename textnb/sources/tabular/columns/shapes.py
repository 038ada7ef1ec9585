"""What a column's first values say of its role, where its name says nothing."""

import re
from collections import Counter
from collections.abc import Collection

from textnb.core.labels import label_key
from textnb.core.patterns import regex
from textnb.sources.tabular.layout.headers import (
    RESULT_COLUMNS,
    is_figure,
    is_number,
    is_serial_name,
    label_rank,
)
from textnb.sources.tabular.table import Table

_DATE = regex(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T][\d:.+Z-]+)?")
_FLAG = regex(r"(1|true|yes|y|x|[是√✓])|0|false|no|n|否|")
# A number with one decimal mark, perhaps with the other between its thousands, and a sign or a currency.
_DECIMAL = regex(r"\D{0,5}(?P<whole>\d[\d.,'\s]*)(?P<mark>[.,])(?P<fraction>\d+)\D{0,5}")


def candidates(table: Table, taken: Collection[int | None]) -> list[int]:
    """The columns left once empty ones, row numbers and our own are set aside."""
    width = sum(name not in RESULT_COLUMNS for name in table.columns)
    if width == 1 and table.columns[0] not in RESULT_COLUMNS:
        return [] if 0 in taken else [0]
    found = []
    for index, name in enumerate(table.columns):
        values = _values(table, index)
        numbered = all(map(str.isdecimal, values)) and not repeats(table, index)
        serial = is_serial_name(name) or (numbered and (width > 2 or len(values) > 20))
        if index not in taken and values and not serial and name not in RESULT_COLUMNS:
            found.append(index)
    return found


def label_among(table: Table, columns: list[int], has_text: bool) -> int | None:
    """The label column. With `has_text`, the text is in none of these."""
    if has_text:
        return columns[0] if len(columns) == 1 and _holds_labels(table, columns[0]) else None
    if len(columns) > 2 and not table.has_header:
        return _label_of_many(table, columns)
    return _label_of_two(table, columns)


def without_label(table: Table, columns: list[int]) -> list[int]:
    """The columns of a table to classify, less one that plainly holds labels."""
    label = _label_of_two(table, columns)
    # What stands before the first comma of a sentence is short too, but it has spaces and does not recur.
    plain = label is not None and (
        repeats(table, label) or not any(" " in row[label] for row in table.sample)
    )
    return [index for index in columns if not (plain and index == label)]


def text_among(table: Table, columns: list[int]) -> int | None:
    """The only column of words, or the one that is far longer than any other, or the only one of prose."""
    lengths = sorted((_length(table, index), index) for index in columns if not _numeric(table, index))
    if len(lengths) == 1 or (lengths and lengths[-1][0] > 3 * lengths[-2][0] and lengths[-2][0] < 20):
        return lengths[-1][1]
    prose = [index for _, index in lengths if _is_prose(table, index)]
    return prose[0] if len(prose) == 1 and not table.has_header else None


def body_of(table: Table, title: int, columns: list[int]) -> list[int]:
    """The longest column of prose, if that is longer than the title."""
    prose = [index for index in columns if _is_prose(table, index)]
    longest = max([title, *prose], key=lambda index: _length(table, index))
    return [] if longest == title else [longest]


def flag(cell: str) -> bool | None:
    """What a cell says in a column of 0 and 1, if anything."""
    found = _FLAG.fullmatch(label_key(cell[:40]).lower())
    return bool(found[1]) if found else None


def flags(table: Table, taken: Collection[int | None]) -> list[int]:
    """The named columns of 0 and 1, if there are several. A stray cell in one is reported with its row."""
    found: dict[int, set[bool | None]] = {}
    for index, name in enumerate(table.columns):
        unfit = name in (str(index + 1), *RESULT_COLUMNS) or label_rank(name) == 3 or is_serial_name(name)
        values = Counter(_values(table, index))
        strays = sum(count for value, count in values.items() if flag(value) is None)
        if index not in taken and not unfit and strays <= 0.3 * values.total():
            found[index] = {*map(flag, values)}
    filled = [index for index, values in found.items() if values]
    # Where a blank means 0, a rare label's column may be empty so far.
    zeros = any(False in values for values in found.values())
    return [] if len(filled) < 2 else filled if zeros else [*found]


def has_a_column_for_each_label(table: Table, columns: list[int]) -> bool:
    return len(columns) > 1 and not any(_numeric(table, index) or _recurs(table, index) for index in columns)


def is_undivided(table: Table) -> bool:
    """Whether the rows are lines of text, in which a separator is only punctuation."""
    last = len(table.columns) - 1
    regular = sum(len(row) == last + 1 and bool(row[last]) for row in table.sample) > 0.9 * len(table.sample)
    return not last or not (regular or table.has_header or _recurs(table, 0) or _recurs(table, last))


def repeats(table: Table, index: int) -> bool:
    values = _values(table, index)
    return len(set(values)) < 0.95 * len(values)


def decimal_mark(table: Table) -> str:
    """The point or comma that the table's own numbers have, and so the spreadsheet that will open it."""
    marks = set()
    for index, name in enumerate(table.columns):
        # Our own numbers prove nothing, and "1,2" may be two labels.
        if name not in RESULT_COLUMNS and not label_rank(name):
            values = [value for value in _values(table, index) if len(value) < 40]
            numbers = [found for value in values if (found := _DECIMAL.fullmatch(value))]
            if 2 * max(len(numbers), sum(map(is_figure, values))) > len(_values(table, index)):
                marks |= {found["mark"] for found in numbers if _is_decimal(*found.groups())}
    # A comma outweighs a point, which times and versions have too. Spreadsheets save with semicolons
    # where the comma is taken by numbers.
    return "," if "," in marks or (not marks and table.separator == ";") else "."


def _is_decimal(whole: str, mark: str, fraction: str) -> bool:
    """Not "1.3.2025", nor "1,234", which may as well be over a thousand."""
    thousands = len(fraction) == 3 and re.fullmatch(r"[1-9]\d{0,2}", whole)
    return mark not in whole and not thousands


def _label_of_two(table: Table, columns: list[int]) -> int | None:
    """Of two columns, the one whose values recur more or, in a table too small for that, are shorter."""
    if len(columns) != 2:
        return None
    variety = {index: len(set(values := _values(table, index))) / len(values) for index in columns}
    label, text = sorted(columns, key=lambda index: (variety[index], _length(table, index)))
    plain = variety[label] < 0.8 * variety[text] or _length(table, label) < _length(table, text)
    return label if plain and _holds_labels(table, label) and not _numeric(table, text) else None


def _label_of_many(table: Table, columns: list[int]) -> int | None:
    """A column of recurring names, if all others that recur say the same, as a category's code does."""
    recurring = [index for index in columns if _recurs(table, index)]
    names = [index for index in recurring if not _numeric(table, index) and _holds_labels(table, index)]
    groups = len({tuple(row[index] for index in recurring) for row in table.sample})
    alike = all(len({row[index] for row in table.sample}) == groups for index in recurring)
    return names[0] if names and alike and len(recurring) < len(columns) else None


def _holds_labels(table: Table, index: int) -> bool:
    return _length(table, index) < 40 and (len(table.sample) <= 20 or repeats(table, index))


def _is_prose(table: Table, index: int) -> bool:
    """Not categories, links or lists of keywords."""
    values = _values(table, index)
    wordy = sum(" " in value or not (value.isascii() or "," in value) for value in values)
    return 2 * wordy > len(values) and not _recurs(table, index) and not _numeric(table, index)


def _recurs(table: Table, index: int) -> bool:
    values = _values(table, index)
    return 2 * len(set(values)) <= len(values)


def _values(table: Table, index: int) -> list[str]:
    # A row that is too long has its cells out of place.
    return [row[index] for row in table.sample if row[index] and len(row) == len(table.columns)]


def _length(table: Table, index: int) -> float:
    # In bytes, so that a Chinese text outweighs its English label.
    values = _values(table, index)
    return sum(len(value[:1000].encode()) for value in values) / max(1, len(values))


def _numeric(table: Table, index: int) -> bool:
    values = _values(table, index)
    return bool(values) and all(is_number(value) or _DATE.fullmatch(value) for value in values)
