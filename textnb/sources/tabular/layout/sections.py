"""Where a table stands in its file: below notes and summaries, under its header, and above a footer."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, dropwhile, islice, pairwise, takewhile
from typing import NamedTuple

from textnb.core.progress import Notice
from textnb.sources.streams import NumberedRow
from textnb.sources.tabular.layout.headers import (
    RESULT_COLUMNS,
    is_date,
    is_figure,
    is_number,
    is_sentence,
    is_usual_name,
    label_rank,
    name_key,
    text_rank,
)

# The most rows that may stand above a header, or in a footer.
NOTE_ROWS = 1_000
# This near the top, a header need not be set apart from the rows above it.
_TOP = 20
# How many rows a table's columns are judged by.
SAMPLE_ROWS = 500
_MISSING = ("", "?", "NA")


class Section(NamedTuple):
    """A row of names and the rows under it: the table itself, or a summary above or below it."""

    # The indexes of the names and of the last row.
    header: int
    last: int
    # The greatest is the table.
    weight: int


def find_header(rows: list[list[str]], given: Collection[str]) -> int | None:
    """The index of the header among a table's first rows, stripped. `given` are names known to be in it."""
    if not any(map(any, rows)):
        return None
    for index, row in enumerate(rows[: NOTE_ROWS + 1]):
        if RESULT_COLUMNS[0] in row:
            return index
    if section := main_section(rows, {name_key(name) for name in given if not name.isdecimal()} - {""}):
        return section.header
    if (len(rows[0]) == 1 and text_rank(rows[0][0]) == 3) or _names_one_indexed_column(rows):
        return 0
    return _header_by_contrast(rows[:SAMPLE_ROWS])


def main_section(rows: list[list[str]], wanted: Collection[str] = ()) -> Section | None:
    """The weightiest section, of those that have the wanted names if any has. The rows are stripped."""
    headers: list[int] = []
    for index, row in enumerate(rows[: NOTE_ROWS + 1]):
        # Files that were joined, and the pages of a report, repeat their header.
        if _is_header(rows, index, headers, wanted) and all(row != rows[earlier] for earlier in headers):
            headers.append(index)
    sections = [_section(rows, header, end) for header, end in pairwise([*headers, len(rows)])]
    if asked := [section for section in sections if _has_names(rows[section.header], wanted)]:
        return max(asked, key=lambda section: section.weight)
    best = max(sections, key=lambda section: section.weight, default=None)
    if best is None or _has_usual_names(rows[best.header]):
        return best
    # The only names may be those of a summary, below a table that has none.
    width = _filled(rows[best.header])
    above = sum(_filled(row) > width and any(map(is_figure, row)) for row in rows[: headers[0]])
    return best if above <= max(2, best.last - best.header) else None


def follows_data(rows: list[list[str]], header: int) -> bool:
    """Whether the rows above the header are data, as after a sort: they have labels that occur below."""
    above, width = [row for row in rows[:header] if any(row)], len(rows[header])
    for column, name in enumerate(rows[header]):
        if above and label_rank(name):
            below = {row[column] for row in rows[header + 1 :] if len(row) > column} - {""}
            alike = sum(len(row) == width and all(row) and row[column] in below for row in above)
            # A summary of the labels has them too, but under names of its own.
            return alike > 0.9 * len(above) and not any(map(is_usual_name, above[0]))
    return False


def date_column(rows: list[list[str]]) -> int | None:
    """The first column of dates, judged by the rows right under the header."""
    first = _first_rows(rows)
    for column in range(min(100, max(map(len, first), default=0))):
        if 2 * sum(map(is_date, cells := _column(first, column))) > len(cells):
            return column
    return None


def dated_rows(above: list[list[str]], dates: int) -> int:
    """How many rows above the header look like the table's own, as a bank's pending payments do."""
    return sum(_filled(row) > 2 and len(row) > dates and is_date(row[dates]) for row in above)


def dated_labels(rows: list[list[str]], dates: int, columns: Iterable[int]) -> dict[int, set[str]]:
    """What the rows with a date have in each of these columns."""
    dated = [row for row in rows if len(row) > dates and is_date(row[dates])]
    return {column: {*_column(dated, column)} for column in columns}


def without_footer(
    records: Iterable[NumberedRow | Notice], dates: int, labels: dict[int, set[str]], name: str
) -> Iterator[NumberedRow | Notice]:
    """Leave out the last rows of a dated table, if they are set apart and have words in place of dates.

    `labels` are those of its dated rows, by their column. A labelled row is no footer.
    """
    held: list[NumberedRow] = []
    worded = False
    for record in records:
        if isinstance(record, Notice):
            yield record
            continue
        cells = record[1]
        cell = cells[dates].strip() if len(cells) > dates else ""
        if not is_date(cell) and len(held) < NOTE_ROWS and not _is_labelled(cells, dates, labels, bool(held)):
            filled = _filled([*map(str.strip, cells)])
            rule = filled == 1 and cells[0].startswith(("-----", "====="))
            if held or rule or not filled or (cell and filled <= max(1, len(cells) / 2)):
                held.append(record)
                worded = worded or rule or bool(cell)
                continue
        yield from held
        yield record
        held, worded = [], False
    if worded:
        line = next(line for line, cells in held if any(map(str.strip, cells)))
        yield Notice(
            "note", f"{name}:{line}: the rows from here on have no date, and are left out as a footer."
        )
    else:
        yield from held


def _is_labelled(cells: list[str], dates: int, labels: dict[int, set[str]], apart: bool) -> bool:
    """Whether it has a text and a label. Set apart, it may head a summary, so the label must be known."""
    words = {n: cell for n, cell in enumerate(map(str.strip, cells)) if cell and not is_figure(cell)}
    words.pop(dates, None)
    return len(words) > 1 and any(n in words and (words[n] in labels[n] or not apart) for n in labels)


def _is_header(rows: list[list[str]], index: int, earlier: list[int], wanted: Collection[str]) -> bool:
    """Whether a section starts here. Rows above a header are not read, so a doubtful row is none."""
    row, before = rows[index], rows[index - 1] if index else []
    # Most rows are cleared here at little cost: they open with a number or a date.
    if index >= _TOP and any(map(is_figure, row[:1])):
        return False
    apart = not any(before) or len(before) < len(row)
    if _has_names(row, wanted) or _has_usual_names(row):
        return index < _TOP or apart or not _continues(rows, index)
    # Amid the rows, only a change from words to figures could show a header.
    if not apart and not any(map(is_figure, chain(*rows[index + 1 : index + 2]))):
        return False
    if _filled(row) < 2 or any(map(is_figure, row)) or not _could_be_names(row):
        return False
    # Units or a translation may stand right under the names.
    if index - 1 in earlier and _filled(row) <= _filled(before):
        return False
    below = _first_rows(rows[index + 1 : index + 1 + _TOP])
    if figures := [column for column in _figure_columns(below) if column < len(row) and row[column]]:
        if not any(before) and any(map(text_rank, row)):
            return True
        # A single word among numbers may be a row's "n/a".
        plain = date_column(below) in figures or ((apart or len(figures) > 1) and _is_regular(rows, index))
        return plain and not _continues(rows, index)
    # With only words below it, it must be the first row that is this wide and could be names.
    return (
        apart
        and 2 * _filled(before) <= _filled(row)
        and _is_regular(rows, index)
        and not any(_filled(other) >= _filled(row) and not _is_note(other) for other in rows[:index])
        and _header_by_contrast(rows[index : index + SAMPLE_ROWS]) == 0
    )


def _is_regular(rows: list[list[str]], index: int) -> bool:
    """Whether the rows right below have as many cells as this one, as lines of prose seldom do."""
    below = [*takewhile(any, rows[index + 1 : index + 1 + _TOP])]
    alike = sum(_filled(rows[index]) <= len(row) <= len(rows[index]) + 1 for row in below)
    return alike >= max(3, 0.9 * len(below))


def _section(rows: list[list[str]], header: int, end: int) -> Section:
    names = rows[header]
    first = _first_rows(rows[header + 1 : end])
    figures = _figure_columns(first)
    # Notes may follow a summary, and are none of its rows.
    own = [
        index
        for index, row in enumerate(rows[header + 1 : end], header + 1)
        if (any(is_figure(row[column]) for column in figures if column < len(row)) if figures else any(row))
    ]
    # A summary may be longer than a short table, but is seldom as wide or has texts, labels or dates.
    signs = any(map(text_rank, names)) + any(map(label_rank, names)) + 2 * (date_column(first) is not None)
    return Section(header, max(own, default=header), len(own) * _filled(names) ** 2 * 2**signs)


def _continues(rows: list[list[str]], index: int) -> bool:
    """Whether the rows just above this one have their words and figures where those below it do."""
    above = islice(filter(any, reversed(rows[:index])), 2)
    below = {_form(row) for row in rows[index + 1 : index + 1 + _TOP]}
    return any(_form(row) in below and not _is_note(row) for row in above)


def _form(row: list[str]) -> frozenset[tuple[int, bool]]:
    return frozenset((column, is_figure(cell)) for column, cell in enumerate(row) if cell)


def _is_note(row: list[str]) -> bool:
    """Whether the row may be a line of prose, cut at its commas. A label at either end would be short."""
    cells = [cell for cell in row if cell]
    return len(cells) < 2 or all(
        (" " in cell or len(cell.encode()) > 15) and not is_figure(cell) for cell in (cells[0], cells[-1])
    )


def _first_rows(rows: Iterable[list[str]]) -> list[list[str]]:
    """A few rows that surely belong together: those before the next gap or title."""
    filled = dropwhile(lambda row: _filled(row) < 2, islice(rows, _TOP))
    return [*islice(takewhile(lambda row: _filled(row) > 1, filled), 5)]


def _figure_columns(rows: list[list[str]]) -> list[int]:
    columns = (_column(rows, column) for column in range(min(100, max(map(len, rows), default=0))))
    return [index for index, cells in enumerate(columns) if 2 * sum(map(is_figure, cells)) > len(cells)]


def _column(rows: list[list[str]], column: int) -> list[str]:
    return [row[column] for row in rows if len(row) > column and row[column] not in _MISSING]


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _has_names(row: list[str], wanted: Collection[str]) -> bool:
    return bool(wanted) and {*wanted} <= {*map(name_key, row)}


def _has_usual_names(row: list[str]) -> bool:
    named = any(map(is_usual_name, row)) and any(map(text_rank, row)) and any(map(label_rank, row))
    return named and _could_be_names(row)


def _names_one_indexed_column(rows: list[list[str]]) -> bool:
    """As pandas saves a single column: its name would pass for a title, since the index has none."""
    first, below = rows[0], [row for row in rows[1:_TOP] if any(row)]
    named = len(first) == 2 and not first[0] and bool(first[1]) and not is_sentence(first[1])
    return named and bool(below) and all(len(row) == 2 and row[0].isdecimal() for row in below)


def _header_by_contrast(rows: list[list[str]]) -> int | None:
    """A header is a row of names, near the top, that is unlike the rows below it."""
    filled = [*map(_filled, rows)]
    widths = sorted(filter(None, filled))
    width = widths[(len(widths) - 1) // 2]
    top = range(min(_TOP, len(rows)))
    # Titles fill fewer cells than the table does. pandas leaves the name of its index empty.
    full = [index for index in top if filled[index] > width / 2]
    if not full:
        return None
    if _counts_columns(rows[full[0]]):
        return full[0]
    kinds = _kinds(rows)
    above = list(takewhile(lambda index: _likeness(rows, index, kinds) <= 0, full)) if kinds else full[:1]
    names = [index for index in above if _could_be_names(rows[index])]
    for index in names:
        if any(map(is_usual_name, rows[index])):
            return index
    # Of notes, an empty row and a header, take the header.
    usual_length = sorted(map(len, rows))[len(rows) // 2]
    starts = [index for index in names if index - 1 not in full and len(rows[index]) <= usual_length]
    if not starts:
        return None
    row = rows[starts[-1]]
    if kinds and width > 1:
        return starts[-1] if _likeness(rows, starts[-1], kinds) < 0 and not _rare_label(row, kinds) else None
    return starts[-1] if width > 2 or any(map(text_rank, row)) else None


def _counts_columns(row: list[str]) -> bool:
    """Whether these are names that a program made up: "0", "1" or "V1", "V2"."""
    names = [cell for cell in row if cell]
    stem = names[0][:-1]
    counted = ([f"{stem}{number}" for number in range(first, first + len(names))] for first in (0, 1))
    # Bare numbers from 1 are as likely to be data.
    return (
        len(names) > 1 and (stem.replace("_", " ").strip().isalpha() or names[0] == "0") and names in counted
    )


def _rare_label(row: list[str], kinds: dict[int, Counter[str] | None]) -> bool:
    """Whether the row may be a short text whose label, like some others, occurs only once."""
    others_too = all(values and list(values.values()).count(1) > 1 for values in kinds.values())
    wordy = any(len(cell.encode()) > 12 and (" " in cell or not cell.isascii()) for cell in row)
    return others_too and wordy and not any(map(text_rank, row))


def _kinds(rows: list[list[str]]) -> dict[int, Counter[str] | None]:
    """The columns by which data can be told from names: numbers (None), and values that recur (counted)."""
    kinds: dict[int, Counter[str] | None] = {}
    for column in range(min(100, max(map(len, rows)))):
        values = Counter(_column(rows, column))
        others = values.total() - 1
        numbers = sum(count for value, count in values.items() if is_number(value))
        if numbers and numbers >= 0.8 * others:
            kinds[column] = None
        elif others > 2 and sum(count for count in values.values() if count > 1) >= 0.7 * others:
            kinds[column] = values
    return kinds


def _likeness(rows: list[list[str]], index: int, kinds: dict[int, Counter[str] | None]) -> int:
    """Columns in which this row looks like data, less those in which it does not."""
    row = rows[index]
    return sum(
        1 if (is_number(row[column]) if values is None else values[row[column]] > 1) else -1
        for column, values in kinds.items()
        if column < len(row) and row[column] not in _MISSING
    )


def _could_be_names(row: list[str]) -> bool:
    names = [cell for cell in row if cell]
    return 2 * sum(map(is_sentence, names)) < len(names) and 2 * sum(map(is_number, names)) < len(names)
