"""The parts of an .xlsx file, held as text so that whatever is not edited stays as it was written."""

import html
import io
import posixpath
import re
import zipfile
from collections.abc import Collection
from typing import NamedTuple
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from textnb.sources.tabular.xlsx.references import Area, Place, cell_name, column_number, copied

Value = str | int | float | None

WORKBOOK = "xl/workbook.xml"
_DATA = re.compile(r"<(\w+:|)sheetData\b[^>]*?(?:/>|>(.*)</\1sheetData>)", re.DOTALL)
_ROW = re.compile(r"<(\w+:|)row\b([^>]*?)(?:/>|>(.*?)</\1row>)", re.DOTALL)
_CELL = re.compile(r"<(\w+:|)c(?=[\s/>])([^>]*?)(?:/>|>(.*?)</\1c>)", re.DOTALL)
_FORMULA = re.compile(r"<(\w+:|)f(?=[\s/>])([^>]*?)(?:/>|>(.*?)</\1f>)", re.DOTALL)
_VALUE = re.compile(r"<(\w+:|)v(?=[\s/>])[^>]*?(?:/>|>.*?</\1v>)", re.DOTALL)
_PLACE = re.compile(r"""\sr=["']([A-Z]*)(\d+)["']""")
_DIMENSION = re.compile(r"""(<(?:\w+:)?dimension ref=["'])[^"']*""")
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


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


class ExcelTable(NamedTuple):
    """What Excel's "Format as Table" makes."""

    path: str
    name: str
    area: Area
    columns: list[str]
    has_header: bool
    has_totals: bool


class Package:
    """The XML of each part, by its path."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._changed: dict[str, str | SheetXml] = {}
        self.paths = dict.fromkeys(archive.namelist())

    def __getitem__(self, path: str) -> str:
        part = self._changed.get(path) or self._archive.read(path).decode()
        return part if isinstance(part, str) else part.xml()

    def __setitem__(self, path: str, part: "str | SheetXml") -> None:
        self._changed[path] = part

    def sheet(self, path: str) -> "SheetXml":
        """To keep changes to it, assign it to its path."""
        part = self._changed.get(path)
        return part if isinstance(part, SheetXml) else SheetXml(self[path])

    def related(self, path: str, *kinds: str) -> dict[str, str]:
        """The parts of these kinds that this one refers to, by their ids."""
        if (listing := _listing(path)) not in self.paths:
            return {}
        folder = posixpath.dirname(path)
        return {
            node.attrib["Id"]: posixpath.normpath(posixpath.join(folder, node.attrib["Target"])).lstrip("/")
            for node in ElementTree.fromstring(self._archive.read(listing))
            if node.get("TargetMode") != "External" and node.attrib["Type"].rpartition("/")[2] in kinds
        }

    def sheets(self) -> dict[str, str]:
        """The path of each worksheet, by its name in lower case: formulas ignore case."""
        paths = self.related(WORKBOOK, "worksheet")
        return {
            node.attrib["name"].lower(): paths[value]
            for node in ElementTree.fromstring(self._archive.read(WORKBOOK)).iterfind(".//{*}sheet")
            for key, value in node.items()
            if key.endswith("}id") and value in paths
        }

    def tables(self, sheet_path: str) -> list[ExcelTable]:
        found = []
        for path in self.related(sheet_path, "table").values():
            node = ElementTree.fromstring(self[path])
            columns = [column.attrib["name"] for column in node.iterfind(".//{*}tableColumn")]
            header, totals = node.get("headerRowCount") != "0", node.get("totalsRowCount", "0") != "0"
            name = node.get("displayName", "").lower()
            found.append(ExcelTable(path, name, Area.of(node.attrib["ref"]), columns, header, totals))
        return found

    def remove(self, path: str, owner: str) -> None:
        """Take a part out, with its content type and its owner's link to it."""
        self.paths.pop(path, None)
        mention = rf"""<((?:\w+:)?\w+)\s[^>]*?["'/]{re.escape(posixpath.basename(path))}["'][^>]*>(</\1>)?"""
        for listing in "[Content_Types].xml", _listing(owner):
            self[listing] = re.sub(mention, "", self[listing])

    def zipped(self) -> bytes:
        result = io.BytesIO()
        with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as target:
            for path in self.paths:
                target.writestr(path, self[path] if path in self._changed else self._archive.read(path))
        return result.getvalue()


def _listing(path: str) -> str:
    folder, base = posixpath.split(path)
    return f"{folder}/_rels/{base}.rels"


class CellFormula(NamedTuple):
    # As it reads in its own cell, also if the file has it only in the first cell that it was filled into.
    text: str
    # The number of those cells' group, or "".
    group: str
    # The cells that an array formula fills.
    array: Area | None


class SheetXml:
    """A sheet's rows and cells, each as its attributes and content, and the XML before and after them."""

    def __init__(self, xml: str) -> None:
        data = _DATA.search(xml)
        if not data:
            raise ValueError("the sheet has no data")
        self.before, self.after, self.prefix = xml[: data.start()], xml[data.end() :], data[1]
        self._attributes: dict[int, str] = {}
        self._rows: dict[int, dict[int, tuple[str, str]]] = {}
        row = 0
        for attributes, content in _elements(_ROW, data[2] or ""):
            # A row or cell that names no place follows the one before.
            row = int(place[2]) if (place := _PLACE.search(attributes)) else row + 1
            self._attributes[row] = without(attributes, "r", "spans")
            cells, column = self._rows.setdefault(row, {}), 0
            for own, inner in _elements(_CELL, content):
                column = column_number(place[1]) if (place := _PLACE.search(own)) else column + 1
                if column in cells or (place and int(place[2]) != row):
                    raise ValueError(f"row {row} has its cells out of order")
                cells[column] = _PLACE.sub("", own), inner

    def filled_columns(self) -> set[int]:
        return {column for cells in self._rows.values() for column, (_, inner) in cells.items() if inner}

    def cells_in(self, area: Area) -> list[Place]:
        """Those that the file has."""
        rows = range(area.top, area.bottom + 1)
        return [(row, n) for row in rows for n in self._rows.get(row, ()) if area.left <= n <= area.right]

    def merged(self) -> list[Area]:
        return [Area.of(attribute(tag, "ref")) for tag in tags(self.after, "mergeCell")]

    def has_formulas(self) -> bool:
        return any(_FORMULA.search(inner) for cells in self._rows.values() for _, inner in cells.values())

    def formulas(self) -> dict[Place, CellFormula]:
        written = {
            (row, column): found
            for row, cells in self._rows.items()
            for column, (_, inner) in cells.items()
            if "f" in inner and (found := _FORMULA.search(inner))
        }
        formulas: dict[Place, CellFormula] = {}
        firsts: dict[str, Place] = {}
        for place, found in written.items():
            kind, text = attribute(found[2], "t"), html.unescape(found[3] or "")
            group = attribute(found[2], "si") if kind == "shared" else ""
            if group and text:
                firsts.setdefault(group, place)
            elif first := firsts.get(group):
                text = copied(formulas[first].text, place[0] - first[0], place[1] - first[1])
            array = Area.of(attribute(found[2], "ref") or cell_name(place)) if kind == "array" else None
            formulas[place] = CellFormula(text, group, array)
        return formulas

    def detach(self, places: Collection[Place]) -> None:
        """Where one of these cells shares a formula, give each cell that shares it a formula of its own."""
        formulas = self.formulas()
        groups = {formulas[place].group for place in places if place in formulas} - {""}
        for place, (text, group, array) in formulas.items():
            if group in groups:
                self._set_formula(place, text, "")
            elif array and array != (*place, *place) and any(map(array.holds, places)):
                for cell in self.cells_in(array):
                    own = f"INDEX({text},{cell[0] - array.top + 1},{cell[1] - array.left + 1})"
                    self._set_formula(cell, own, f' t="array" ref="{cell_name(cell)}"')

    def _set_formula(self, place: Place, text: str, attributes: str) -> None:
        cells, p = self._rows[place[0]], self.prefix
        own, inner = cells[place[1]]
        # "cm" marks a formula that spills into the cells below, and each of those now has its own.
        cells[place[1]] = (
            without(own, "cm") if attributes else own,
            f"<{p}f{attributes}>{escape(text)}</{p}f>{_FORMULA.sub('', inner)}",
        )

    def drop_result(self, place: Place) -> None:
        """Leave a formula without the value that it last gave."""
        own, inner = self._rows[place[0]][place[1]]
        self._rows[place[0]][place[1]] = without(own, "t", "vm"), _VALUE.sub("", inner)

    def set(self, place: Place, value: Value, like_neighbour: bool) -> None:
        cells, column, p = self._rows.setdefault(place[0], {}), place[1], self.prefix
        number = attribute(cells.get(column - 1 if like_neighbour else column, ("", ""))[0], "s")
        style = f' s="{int(number)}"' if number else ""
        if isinstance(value, str):
            # An inline string is never a formula, whatever it begins with.
            text = _NOT_XML.sub(lambda sign: f"_x{ord(sign[0]):04X}_", escape(value))
            cells[column] = (
                f'{style} t="inlineStr"',
                f'<{p}is><{p}t xml:space="preserve">{text}</{p}t></{p}is>',
            )
        else:
            cells[column] = style, "" if value is None else f"<{p}v>{value}</{p}v>"

    def xml(self) -> str:
        """If row 0 was set, all rows move down by one."""
        p, shift, pieces = self.prefix, int(0 in self._rows), []
        for row, cells in sorted(self._rows.items()):
            pieces.append(f'<{p}row r="{row + shift}"{self._attributes.get(row, "")}>')
            for column, (attributes, inner) in sorted(cells.items()):
                end = f">{inner}</{p}c>" if inner else "/>"
                pieces.append(f'<{p}c r="{cell_name((row + shift, column))}"{attributes}{end}')
            pieces.append(f"</{p}row>")
        right = max((max(cells, default=1) for cells in self._rows.values()), default=1)
        corner = cell_name((max(self._rows, default=1) + shift, right))
        before = _DIMENSION.sub(rf"\g<1>A1:{corner}", self.before)
        return f"{before}<{p}sheetData>{''.join(pieces)}</{p}sheetData>{self.after}"


def _elements(pattern: re.Pattern[str], xml: str) -> list[tuple[str, str]]:
    """The attributes and content of each. Anything between them would be lost on saving."""
    pieces = pattern.split(xml)
    if "".join(pieces[::4]).strip():
        raise ValueError("the sheet has more than rows and cells among its data")
    return [(own, inner or "") for own, inner in zip(pieces[2::4], pieces[3::4], strict=True)]
