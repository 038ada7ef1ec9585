"""The XML of one sheet. Each row is held as its text, and only the cells that are edited are parsed."""

import copy
import html
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import filterfalse
from typing import NamedTuple

from textnb.core.patterns import regex
from textnb.sources.tabular.packing import in_blocks
from textnb.sources.tabular.xlsx.references import (
    Area,
    Place,
    cell_name,
    column_letters,
    column_number,
    copied,
)

Value = str | int | float | None

_DATA = regex(r"<(\w+:|)sheetData\b[^>]*>")
_ROW = regex(r"<(\w+:|)row\b([^>]*?)(?:/>|>(.*?)</\1row>)", re.DOTALL)
_CELL = regex(r"<(\w+:|)c(?=[\s/>])([^>]*?)(?:/>|>(.*?)</\1c>)", re.DOTALL)
_FORMULA = regex(r"<(\w+:|)f(?=[\s/>])([^>]*?)(?:/>|>(.*?)</\1f>)", re.DOTALL)
_VALUE = regex(r"<(\w+:|)v(?=[\s/>])[^>]*?(?:/>|>.*?</\1v>)", re.DOTALL)
_PLACE = regex(r"""\sr=["']([A-Z]*)(\d+)["']""")
_CDATA = regex(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_DIMENSION = regex(r"""(<(?:\w+:)?dimension ref=["'])[^"']*""")
_NOT_XML = regex(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def escape(text: str) -> str:
    return html.escape(text, quote=False)


def attribute(tag: str, name: str) -> str:
    """Its value in the text of a tag, or "" if it has none."""
    found = name in tag and re.search(rf"""\s{name}=(["'])(.*?)\1""", tag)
    return html.unescape(found[2]) if found else ""


def without(tag: str, *names: str) -> str:
    """The text of a tag without these attributes."""
    return re.sub(rf"""\s(?:{"|".join(names)})=(["']).*?\1""", "", tag)


def tags(xml: str, name: str) -> list[str]:
    """The text of each opening tag of this name."""
    return re.findall(rf"<(?:\w+:)?{name}(?=[\s/>])[^>]*+>", xml)


class CellFormula(NamedTuple):
    # As it reads in its own cell, also if the file has it only in the first cell that it was filled into.
    text: str
    # The number of those cells' group, or "".
    group: str
    # The cells that an array formula fills.
    array: Area | None


class SheetXml:
    """A sheet's rows, and the XML before and after them."""

    def __init__(self, xml: str) -> None:
        if not (start := _DATA.search(xml)):
            raise ValueError("the sheet has no data")
        p = self.prefix = start[1]
        end = start.end() if start[0].endswith("/>") else xml.rindex(f"</{p}sheetData>")
        self.before, self.after = xml[: start.start()], xml[end:].removeprefix(f"</{p}sheetData>")
        self._opening = f'<{p}c r="'
        # The groups are the column, the other attributes and the content.
        self._cell = re.compile(rf'{self._opening}([A-Z]+)\d+"([^>]*?)(?:/>|>(.*?)</{p}c>)', re.DOTALL)
        # By its number, each row's XML but for its end tag. The rows are in order.
        self._rows = _plain_rows(xml, start.end(), end, p) or _parsed_rows(xml[start.end() : end], p)

        last_cells = ((xml, xml.rfind(self._opening)) for xml in self._rows.values())
        self._right = max((self._column_at(xml, start) for xml, start in last_cells if start >= 0), default=0)

    def copy(self) -> "SheetXml":
        other = copy.copy(self)
        other._rows = self._rows.copy()
        return other

    def filled_columns(self) -> set[int]:
        found: set[str] = set()
        for block in in_blocks(self._rows.values()):
            # It is far quicker to pass over the columns that are known.
            unknown = f"(?!(?:{'|'.join(sorted(found)[:50])})\\d)"
            found.update(re.findall(rf"{self._opening}{unknown}([A-Z]+)[^>]*+(?<!/)>(?!</)", block))
        return {*map(column_number, found)}

    def cells_in(self, area: Area) -> list[Place]:
        """Those that the file has."""
        rows = range(area.top, area.bottom + 1)
        cells = (
            (row, column_number(c[1])) for row in rows for c in self._cell.finditer(self._rows.get(row, ""))
        )
        return [*filter(area.holds, cells)]

    def merged(self) -> list[Area]:
        return [Area.of(attribute(tag, "ref")) for tag in tags(self.after, "mergeCell")]

    @cached_property
    def formulas(self) -> dict[Place, CellFormula]:
        """As they were when first asked for, and before any was detached."""
        formulas: dict[Place, CellFormula] = {}
        firsts: dict[str, Place] = {}
        opening = f"<{self.prefix}f"
        for row, xml in self._rows.items():
            for found in _FORMULA.finditer(xml, start) if (start := xml.find(opening)) >= 0 else ():
                place = row, self._column_at(xml, xml.rindex(self._opening, 0, found.start()))
                kind, text = attribute(found[2], "t"), html.unescape(found[3] or "")
                group = attribute(found[2], "si") if kind == "shared" else ""
                if group and text:
                    firsts.setdefault(group, place)
                elif first := firsts.get(group):
                    text = copied(formulas[first].text, place[0] - first[0], place[1] - first[1])
                array = Area.of(attribute(found[2], "ref") or cell_name(place)) if kind == "array" else None
                formulas[place] = CellFormula(text, group, array)
        return formulas

    def detach(self, cells: Mapping[int, Collection[int]]) -> None:
        """Where one of these cells shares a formula, give each cell that shares it a formula of its own.

        The cells are given as the rows of each column.
        """
        formulas = self.formulas
        groups = {formula.group for (row, n), formula in formulas.items() if row in cells.get(n, ())} - {""}
        for place, (text, group, array) in formulas.items():
            if group in groups:
                self._set_formula(place, text, "")
            elif array and array != (*place, *place) and array.meets(cells):
                for cell in self.cells_in(array):
                    own = f"INDEX({text},{cell[0] - array.top + 1},{cell[1] - array.left + 1})"
                    self._set_formula(cell, own, f' t="array" ref="{cell_name(cell)}"')

    def drop_result(self, place: Place) -> None:
        """Leave a formula without the value that it last gave."""
        before, own, inner, after = self._around(*place)
        self._put(place, before, without(own, "t", "vm"), _VALUE.sub("", inner), after)

    def fill(self, column: int, values: Mapping[int, Value], headings: Collection[int]) -> None:
        """Set a column's cells by row. Each keeps its format, but new `headings` take their neighbour's."""
        if new := [*filterfalse(self._rows.__contains__, values)]:
            self._rows = dict(
                sorted((self._rows | {row: f'<{self.prefix}row r="{row}">' for row in new}).items())
            )
        rows, opening = self._rows, self._opening + column_letters(column)
        ending = lru_cache(1024, typed=True)(self._ending)
        for row, value in values.items():
            # Past the last column there is no cell to look for, which saves most of the time.
            if column > self._right and row not in headings:
                rows[row] = f'{rows[row]}{opening}{row}"{ending(value)}'
                continue
            before, own, _, after = self._around(row, column)
            own = self._around(row, column - 1)[1] if row in headings else own
            style = f' s="{int(number)}"' if (number := attribute(own, "s")) else ""
            rows[row] = f'{before}{opening}{row}"{style}{ending(value)}{after}'
        self._right = max(self._right, column)

    def move_down(self) -> None:
        """Free the first row. Nothing that refers to the cells is changed."""
        place = re.compile(r'(<[\w:]+ r="[A-Z]*)\d+')
        self._rows = {
            row + 1: place.sub(lambda found: f"{found[1]}{row + 1}", xml)  # noqa: B023
            for row, xml in self._rows.items()
        }

    def blocks(self) -> Iterator[str]:
        """Its XML."""
        p = self.prefix
        corner = cell_name((next(reversed(self._rows), 1), self._right or 1))
        yield _DIMENSION.sub(rf"\g<1>A1:{corner}", self.before) + f"<{p}sheetData>"
        yield from in_blocks(self._rows.values(), end=f"</{p}row>")
        yield f"</{p}sheetData>{self.after}"

    def _ending(self, value: Value) -> str:
        """What follows a cell's place and format."""
        p = self.prefix
        if not isinstance(value, str):
            return "/>" if value is None else f"><{p}v>{value}</{p}v></{p}c>"
        text = _NOT_XML.sub(lambda sign: f"_x{ord(sign[0]):04X}_", escape(value))
        # An inline string is never a formula, whatever it begins with.
        return f' t="inlineStr"><{p}is><{p}t xml:space="preserve">{text}</{p}t></{p}is></{p}c>'

    def _set_formula(self, place: Place, text: str, attributes: str) -> None:
        before, own, inner, after = self._around(*place)
        formula = f"<{self.prefix}f{attributes}>{escape(text)}</{self.prefix}f>"
        # "cm" marks a formula that spills into the cells below, and each of those now has its own.
        self._put(
            place, before, without(own, "cm") if attributes else own, formula + _FORMULA.sub("", inner), after
        )

    def _around(self, row: int, column: int) -> tuple[str, str, str, str]:
        """The row's XML before a cell, the cell's attributes and content if it has any, and what follows."""
        xml = self._rows[row]
        end = len(xml)
        while (start := xml.rfind(self._opening, 0, end)) >= 0 and (
            found := self._column_at(xml, start)
        ) >= column:
            if found == column and (cell := self._cell.match(xml, start)):
                return xml[:start], cell[2], cell[3] or "", xml[cell.end() :]
            end = start
        return xml[:end], "", "", xml[end:]

    def _put(self, place: Place, before: str, attributes: str, inner: str, after: str) -> None:
        row, column = place
        end = f">{inner}</{self.prefix}c>" if inner else "/>"
        self._rows[row] = f'{before}{self._opening}{column_letters(column)}{row}"{attributes}{end}{after}'

    def _column_at(self, xml: str, start: int) -> int:
        start += len(self._opening)
        return column_number(xml[start : xml.index('"', start)].rstrip("0123456789"))


def _plain_rows(xml: str, start: int, end: int, p: str) -> dict[int, str]:
    """The rows, if each row and cell begins with its place, as nearly all programs write them. Else none."""
    cells = xml.count(f'<{p}c r="', start, end)
    if not cells or cells != xml.count(f"<{p}c", start, end) or ("!" in xml and "<!" in xml):
        return {}
    rows: dict[int, str] = {}
    first, last, closing = start, 0, f"</{p}row>"
    # "spans" is an optional hint of a row's columns, which would be out of date.
    opening = re.compile(rf'\s*+(<{p}row r="(\d+)")(?: spans="[^"]*+")?([^>]*?)(/?)>')
    while (tag := opening.match(xml, start, end)) and int(tag[2]) > last:
        stop = tag.end() if tag[4] else xml.index(closing, start, end)
        last, start = int(tag[2]), stop if tag[4] else stop + len(closing)
        rows[last] = f"{tag[1]}{tag[3]}>{xml[tag.end() : stop]}"
    return {} if xml[start:end].strip() or xml.find("extLst", first, end) >= 0 else rows


def _parsed_rows(data: str, p: str) -> dict[int, str]:
    """The rows of any sheet, put in that plain form."""
    rows: dict[int, str] = {}
    row = 0
    for attributes, content in _elements(_ROW, _CDATA.sub(lambda text: escape(text[1]), data)):
        # A row or cell that names no place follows the one before.
        row = int(place[2]) if (place := _PLACE.search(attributes)) else row + 1
        cells, column = {}, 0
        for own, inner in _elements(_CELL, content):
            column = column_number(place[1]) if (place := _PLACE.search(own)) else column + 1
            if row in rows or column in cells or (place and int(place[2]) != row):
                raise ValueError(f"row {row} has its cells out of order")
            end = f">{inner}</{p}c>" if inner else "/>"
            cells[column] = f'<{p}c r="{cell_name((row, column))}"{_PLACE.sub("", own)}{end}'
        ordered = "".join(cell for _, cell in sorted(cells.items()))
        rows.setdefault(row, f'<{p}row r="{row}"{without(attributes, "r", "spans")}>{ordered}')
    return dict(sorted(rows.items()))


def _elements(pattern: re.Pattern[str], xml: str) -> list[tuple[str, str]]:
    """The attributes and content of each. Anything between them would be lost on saving."""
    pieces = pattern.split(xml)
    if "".join(pieces[::4]).strip():
        raise ValueError("the sheet has more than rows and cells among its data")
    return [(own, inner or "") for own, inner in zip(pieces[2::4], pieces[3::4], strict=True)]
