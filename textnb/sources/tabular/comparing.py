"""What one file of a table has that another lacks, apart from the cells of our own two columns."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from decimal import ROUND_HALF_UP, Context

from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.sources.streams import Layout, Span
from textnb.sources.tabular.editing import EditableTable
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS, is_date, is_number
from textnb.sources.tabular.readers.jsonrows import values_by_line
from textnb.sources.tabular.readers.workbooks import every_row
from textnb.sources.tabular.table import Streamed
from textnb.sources.tabular.xlsx.parts import Package

# What a person may add to a workbook that no cell's value shows. Each program writes these in its own
# way, so they are only counted.
_ADDITIONS = {
    # LibreOffice saves each truth value as a formula.
    "a formula": rb"<f(?: [^>]*)?>(?!(?:TRUE|FALSE)\(\)<)",
    "a link": rb"<hyperlink ",
    "a cell's colour": rb'patternType="solid"',
    "a rule for cells": rb"<(?:dataValidation|cfRule) ",
    "a chart or picture": rb"<(?:\w+:)?(?:chartSpace|pic)[ >]",
}
# How a spreadsheet rounds the numbers that it saves.
_AS_SAVED = Context(prec=15, rounding=ROUND_HALF_UP)
_REMARK = regex(r"<(?:\w+:)?(?:t|text)(?:\s[^>]*)?>([^<]+)")


def first_extra(one: EditableTable, other: EditableTable) -> str | None:
    """In words. The order of the rows does not count, nor how a spreadsheet writes numbers and dates."""
    rows = Counter(cells for _, cells in _rows(other))
    unmatched = []
    for place, cells in _rows(one):
        if rows[cells]:
            rows[cells] -= 1
        elif cells:
            unmatched.append((place, cells))
    meanings = Counter(tuple(map(_meaning, cells)) for cells in (rows.elements() if unmatched else ()))
    for place, cells in unmatched:
        meanings[meaning := tuple(map(_meaning, cells))] -= 1
        if meanings[meaning] < 0:
            return f"something in {place}"
    extra = _additions(one.data) - _additions(other.data) if one.table.sheet and other.table.sheet else {}
    return next(iter(extra), None)


def _rows(file: EditableTable) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The place and filled cells of each row, also of those around the table."""
    table, (own_sheet, margin) = file.table, file.table.sheet or ("", 0)
    ours = {margin + n for n, name in enumerate(table.columns) if name in RESULT_COLUMNS}
    lines = {line for line, _ in table.rows()} if ours else set()
    rows: Iterator[tuple[str, int, list[str]]]
    if isinstance(table.grid, Streamed):
        records = table.grid.file.records(Layout() if table.keyed else table.grid.layout, Span())
        rows = (("", *record) for record in records if not isinstance(record, Notice))
    else:
        rows = every_row(file.data)
    for sheet, line, cells in rows:
        if table.keyed:
            cells = _members(cells[0])
        elif sheet == own_sheet and line in lines:
            cells = [cell for n, cell in enumerate(cells) if n not in ours]
        filled = tuple(cell for cell in map(str.strip, cells) if cell and cell not in RESULT_COLUMNS)
        yield f"row {line} of sheet {sheet!r}" if sheet else f"line {line}", filled


def _members(line: str) -> list[str]:
    value = next(values_by_line([line]), None)
    if not isinstance(value, dict):
        return [line]
    return sorted(
        json.dumps(pair) for pair in value.items() if pair[0] not in RESULT_COLUMNS and pair[1] is not None
    )


def _meaning(cell: str) -> Hashable:
    """The same for "1.50" and "1,5", and for "2025-03-01" and "3/1/25"."""
    if is_number(cell):
        with suppress(ArithmeticError):
            return _AS_SAVED.create_decimal(cell.replace(",", "."))
    if is_date(cell) and not cell.strip("0123456789-/.:T 年月日"):
        return tuple(sorted(filter(None, (int(number) % 100 for number in re.findall(r"\d+", cell)))))
    return cell


def _additions(workbook: bytes) -> Counter[str]:
    found, package = Counter[str](), Package(workbook)
    for path in package.paths:
        if path.startswith("xl/") and path.endswith(".xml") and "theme" not in path:
            xml = package.archive.read(path)
            found.update({kind: len(re.findall(pattern, xml)) for kind, pattern in _ADDITIONS.items()})
            if re.search("omment|drawing", path):
                words = " ".join(_REMARK.findall(xml.decode(errors="replace"))).split()
                found.update(f"a comment or text box with {word[:30]!r}" for word in words)
    return found
