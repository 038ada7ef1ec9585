"""The table in a sheet or a CSV file, less the rows that add up the others and so are no documents."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from xml.etree import ElementTree

from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.sources.streams import NumberedRow
from textnb.sources.tabular.layout.headers import is_date, is_figure, is_number, name_key
from textnb.sources.tabular.xlsx.parts import Package
from textnb.sources.tabular.xlsx.references import Area

_CAPTION = regex(
    r"(grand |sub ?)?totals?( amount| spent| due| for .*)?|sum|(gesamt|zwischen)?summe|gesamt|totale|totaal"
    r"|\w{0,4}[合总總小共] ?[计計]"
)
_PART_OF_CAPTION = regex("tota|sum|gesamt|result|ergebnis|汇总|[计計]", re.IGNORECASE)
# Other figures and a note may follow a total.
_LAST_ROWS = 10
_CENTS = regex(r"[.,](\d\d?)\D*$")
# A formula such as SUM(B2:B7) in column B. The groups are the column, the cell's row, and the range's rows.
_SUM_OF_COLUMN = regex(
    r"""r=["']([A-Z]+)(\d+)["'][^<>]*+>\s*+<(?:\w+:)?f\b[^<>]*+>(?:SUM|SUBTOTAL|AVERAGE|COUNTA?)\("""
    r"(?:\d+,\s*)?\$?\1\$?(\d+):\$?\1\$?(\d+)\)<"
)


class Sheet(NamedTuple):
    """The likeliest table of a workbook."""

    rows: list[NumberedRow]
    name: str
    # The names of the other sheets that hold tables.
    others: list[str]
    # How many empty columns are left out before each row's cells.
    margin: int = 0


def without_totals(
    rows: list[NumberedRow], margin: int, archive: bytes | None, sheet: str
) -> list[NumberedRow]:
    """`margin` is the number of columns before each row's cells."""
    tables, sums = _declared(archive, sheet) if archive else ([], {})
    totals = {*_added_up(rows, sums)}
    for area in tables:
        for line, cells in rows[max(area.bottom - rows[0][0], 0) :][:1] if rows else ():
            # Beside a short table there may be a row of a longer one.
            if line == area.bottom:
                cells[:] = ["" if area.holds((line, n)) else cell for n, cell in enumerate(cells, margin + 1)]
                totals |= set() if any(cells) else {line}
    return [row for row in rows if row[0] not in totals] if totals else rows


def without_streamed_totals(
    records: Iterable[NumberedRow | Notice], read_all: Callable[[], Iterable[NumberedRow | Notice]], name: str
) -> Iterator[NumberedRow | Notice]:
    """The rows are read again to add them up, but only as far as the last that has a total's caption."""
    verdicts = _captioned_rows((row for row in read_all() if not isinstance(row, Notice)), {})
    for record in records:
        if isinstance(record, Notice) or not _has_caption(record[1]):
            yield record
        elif next((is_total for line, is_total in verdicts if line == record[0]), False):
            yield Notice("note", f"{name}:{record[0]}: the row adds up others, and is left out.")
        else:
            yield record


def _declared(archive: bytes, sheet: str) -> tuple[list[Area], dict[int, int]]:
    """Of an .xlsx sheet: the tables that end in totals, and how many rows above it a row's formula sums."""
    # Other formats have no such parts, and a damaged one need not keep the cells from being read.
    with suppress(KeyError, ValueError, ElementTree.ParseError):
        package = Package(archive)
        path = package.sheets()[sheet.lower()]
        xml = package.archive.read(path)
        found = _SUM_OF_COLUMN.findall(xml.decode()) if b"f>" in xml else []
        sums = {int(row): int(last) - int(first) + 1 for _, row, first, last in found if int(last) < int(row)}
        return [table.area for table in package.tables(path) if table.has_totals], sums
    return [], {}


def _added_up(rows: list[NumberedRow], sums: dict[int, int]) -> Iterator[int]:
    """Rows of numbers that sum those above. A caption alone is not enough: "Total" also sells fuel."""
    # In most rows, such a formula gives a serial number or a running total.
    if 2 * len(sums) <= len(rows):
        for line, cells in rows[-_LAST_ROWS:]:
            if 2 * sums.get(line, 0) >= line - rows[0][0] + 1 and len(_words(cells)) <= 1:
                yield line
        # A spreadsheet's Subtotal command puts the group's name in the caption: "Bakery Total".
        for line, cells in rows if sums else ():
            if line in sums and len(words := _words(cells)) == 1 and _PART_OF_CAPTION.search(words[0]):
                yield line
    if any(_has_caption(cells) for _, cells in rows):
        yield from (line for line, is_total in _captioned_rows(rows, sums) if is_total)


def _captioned_rows(rows: Iterable[NumberedRow], sums: dict[int, int]) -> Iterator[tuple[int, bool]]:
    """The line of each row that has a total's caption, and whether it is one."""
    # By column: the sum of all the rows so far, and of those since the last subtotal.
    overall: dict[int, float] = defaultdict(float)
    recent: dict[int, float] = defaultdict(float)
    for line, cells in rows:
        numbers = _numbers(cells)
        adds_up = any(
            number and math.isclose(number, above[column], abs_tol=0.005)
            for column, number in numbers.items()
            for above in (overall, recent)
        )
        if _has_caption(cells):
            yield line, (is_total := adds_up or line in sums)
            if is_total:
                recent.clear()
                continue
        for column, number in numbers.items():
            overall[column] += number
            recent[column] += number


def _has_caption(cells: list[str]) -> bool:
    first = (cells[0].strip() if cells else "") or next(filter(None, map(str.strip, cells)), "")
    return (
        len(first) < 30
        and bool(_PART_OF_CAPTION.search(first))
        and bool(_CAPTION.fullmatch(name_key(first)))
        and len(_words(cells)) == 1
    )


def _words(cells: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell and _amount(cell) is None]


def _numbers(cells: list[str]) -> dict[int, float]:
    return {
        column: number for column, cell in enumerate(cells) if (number := _amount(cell.strip())) is not None
    }


def _amount(cell: str) -> float | None:
    """The value of a number, or of money as it is shown: "$1,234.50", "-1.234,50 €" or "(12.00)"."""
    if is_number(cell):
        with suppress(ValueError):
            return float(cell)
    if not is_figure(cell) or is_date(cell):
        return None
    cents = _CENTS.search(cell)
    value = int(re.sub(r"\D", "", cell)) / 10.0 ** (len(cents[1]) if cents else 0)
    return -value if {*cell} & {*"-−("} else value
