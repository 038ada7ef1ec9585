"""Tables in HTML and in Excel 2003's XML, which web applications export under the name of a workbook."""

import html
import re
from collections import Counter
from collections.abc import Iterator

from textnb.content.html.text import read_html
from textnb.core.patterns import regex
from textnb.errors import CorpusError
from textnb.sources.tabular.layout.headers import is_usual_name
from textnb.sources.tabular.layout.sheets import Sheet, without_totals
from textnb.sources.tabular.readers.delimited import without_formula
from textnb.sources.tabular.readers.unfolding import Unfolded

# A tree parser's time grows with the square of the depth, and a table needs no tree.
_TAG = regex(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(script|style|comment)\b.*?(?:</\1[^>]*+>?|\Z)"
    r"|<(/?)(?:\w{1,9}:)?(table|tr|td|th|row|cell)(?=[\s/>])([^>]*+)>?",
    re.IGNORECASE | re.DOTALL,
)
_NUMBERED = regex(r"""\b(colspan|rowspan|mergeacross|mergedown|index)\s*+=\s*+["']?(\d{1,6})""")
_CDATA = regex(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)


class _GrowingTable:
    """One table's rows, as its tags come."""

    def __init__(self) -> None:
        self.rows: list[list[str]] = []
        # By column: a cell that spans rows, and the last of them.
        self._spanning: dict[int, tuple[str, int]] = {}

    def add(self, text: str, attributes: str) -> list[str]:
        """Add a cell to the last row, and return the cells by which that grew."""
        given = Counter({name: int(value) for name, value in _NUMBERED.findall(attributes.lower())})
        row, number = self.rows[-1], len(self.rows)
        before = len(row)
        while (above := self._above(len(row))) is not None or len(row) < given["index"] - 1:
            row.append(above or "")
        if down := max(given["rowspan"] - 1, given["mergedown"]):
            self._spanning[len(row)] = text, number + down
        row += [text, *[""] * max(given["colspan"] - 1, given["mergeacross"])]
        # A label that is merged down a column belongs to each of its rows.
        while (above := self._above(len(row))) is not None:
            row.append(above)
        return row[before:]

    def _above(self, column: int) -> str | None:
        text, last = self._spanning.get(column, ("", 0))
        return text if last >= len(self.rows) else None


def read_markup_table(text: str, name: str) -> Sheet:
    """Tables are named by their numbers."""
    sheets = {str(number): sheet.rows for number, sheet in enumerate(_tables(text, name), 1)}
    if not any(map(any, sheets.values())):
        raise CorpusError(f"{name}: the page has no table with cells. Open it and save it as .xlsx or CSV.")

    def likeness(number: str) -> tuple[bool, int]:
        rows = sheets[number]
        return any(is_usual_name(cell) for row in rows[:20] for cell in row), sum(map(len, rows))

    best = max(sheets, key=likeness)
    others = [n for n, rows in sheets.items() if n != best and sum(len(row) > 1 for row in rows) > 1]
    rows = [(line, row or [""]) for line, row in enumerate(sheets[best], 1)]
    return Sheet(without_totals(rows, 0, None, best), best, others[:20])


def _tables(text: str, name: str) -> Iterator[_GrowingTable]:
    opened: list[_GrowingTable] = []
    cell: re.Match[str] | None = None
    total = Unfolded(name)
    for tag in _TAG.finditer(text + "</table>"):
        if not tag[3]:
            continue
        if cell:
            added = opened[-1].add(_text_of(text[cell.end() : tag.start()], name), cell[4])
            total.add(len(added), sum(map(len, added)))
            cell = None
        kind = tag[2] + tag[3].lower()
        if kind == "table":
            opened.append(_GrowingTable())
            yield opened[-1]
        elif kind == "/table" and opened:
            opened.pop()
        elif opened and not tag[2]:
            if kind in ("tr", "row") or not opened[-1].rows:
                opened[-1].rows.append([])
            cell = None if kind in ("tr", "row") else tag


def _text_of(markup: str, name: str) -> str:
    if "<" not in markup:
        return without_formula(" ".join(html.unescape(markup).split()))
    try:
        return read_html(_CDATA.sub(lambda data: html.escape(data[1]), markup)).text
    except CorpusError as error:
        raise CorpusError(f"{name}: {error}") from None
