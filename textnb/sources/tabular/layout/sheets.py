"""The table in a sheet or a CSV file, less the rows that add up the others and so are no documents."""

import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from xml.etree import ElementTree

from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.sources.streams import NumberedRow
from textnb.sources.tabular.layout.headers import is_date, is_figure, is_number, name_key
from textnb.sources.tabular.xlsx.parts import Package
from textnb.sources.tabular.xlsx.references import Area

_CAPTION = re.compile(
    r"(grand |sub ?)?totals?( amount| spent| due| for .*)?|sum|(gesamt|zwischen)?summe|gesamt|totale|totaal"
    r"|\w{0,4}[合总總小共] ?[计計]"
)
# Other figures and a note may follow a total.
_LAST_ROWS = 10
_CENTS = re.compile(r"[.,](\d\d?)\D*$")
# A formula such as SUM(B2:B7) in column B. The groups are the column, the cell's row, and the range's rows.
_SUM_OF_COLUMN = re.compile(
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
    rows: list[NumberedRow], margin: int, archive: zipfile.ZipFile | None, sheet: str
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


def without_last_total(
    records: Iterable[NumberedRow | Notice], read_all: Callable[[], Iterable[NumberedRow | Notice]], name: str
) -> Iterator[NumberedRow | Notice]:
    """For the end of a streamed table. All of it is read again only if its last row has a total's caption."""
    held: list[NumberedRow | Notice] = []
    last = None
    try:
        for record in records:
            if not isinstance(record, Notice):
                yield from held
                held, last = [], record
            held.append(record)
    except CorpusError:
        yield from held
        raise
    if last and _has_caption(last[1]):
        rows = (record for record in read_all() if not isinstance(record, Notice))
        if last[0] in _captioned_sums(rows, {last[0]}, {}):
            held[0] = Notice("note", f"{name}:{last[0]}: the row adds up the others, and is left out.")
    yield from held


def _declared(archive: zipfile.ZipFile, sheet: str) -> tuple[list[Area], dict[int, int]]:
    """Of an .xlsx sheet: the tables that end in totals, and how many rows above it a row's formula sums."""
    # Other formats have no such parts, and a damaged one need not keep the cells from being read.
    with suppress(KeyError, ValueError, ElementTree.ParseError):
        package = Package(archive)
        path = package.sheets()[sheet.lower()]
        xml = package[path]
        found = _SUM_OF_COLUMN.findall(xml) if "f>" in xml else []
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
    if captioned := {line for line, cells in rows if _has_caption(cells)}:
        yield from _captioned_sums(rows, captioned, sums)


def _captioned_sums(rows: Iterable[NumberedRow], captioned: set[int], sums: dict[int, int]) -> Iterator[int]:
    # By column: the sum of all the rows so far, and of those since the last subtotal.
    overall: dict[int, float] = defaultdict(float)
    recent: dict[int, float] = defaultdict(float)
    count = 0
    for line, cells in rows:
        numbers = _numbers(cells)
        adds_up = count > 1 and any(
            number and math.isclose(number, above[column], abs_tol=0.005)
            for column, number in numbers.items()
            for above in (overall, recent)
        )
        if line in captioned and (adds_up or line in sums):
            recent.clear()
            yield line
            continue
        count += bool(numbers)
        for column, number in numbers.items():
            overall[column] += number
            recent[column] += number


def _has_caption(cells: list[str]) -> bool:
    first = next(filter(None, map(str.strip, cells)), "")
    return (
        len(first) < 30
        and not first.isdecimal()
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
