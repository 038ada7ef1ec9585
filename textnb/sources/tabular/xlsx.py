"""Setting cells of an .xlsx file by editing one sheet's XML.

A library that loads and saves the whole workbook drops what it has no model of, such as charts, and the
values of all formulas.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from textnb.errors import CorpusError
from textnb.sources.tabular.workbooks import column_number

Value = str | int | float | None
# By the row's number.
_Column = Mapping[int, Value]

_DATA = re.compile(r"<(\w+:|)sheetData\b[^>]*?(?:/>|>(.*)</\1sheetData>)", re.DOTALL)
_ROW = re.compile(r"<(\w+:|)row\b([^>]*?)(?:/>|>(.*?)</\1row>)", re.DOTALL)
_CELL = re.compile(r"<(\w+:|)c(?=[\s/>])([^>]*?)(?:/>|>(.*?)</\1c>)", re.DOTALL)
_PLACE = re.compile(r"""\sr=["']([A-Z]*)(\d+)["']""")
_SPANS = re.compile(r"""\sspans=["'][^"']*["']""")
_STYLE = re.compile(r"""\ss=["']\d+["']""")
_RANGE = re.compile(r"""(<(?:\w+:)?(?:table|autoFilter)\b[^>]*?\sref=["'][A-Z]+(\d+):)([A-Z]+)""")
_DIMENSION = re.compile(r"""(<(?:\w+:)?dimension ref=["'])[^"']*""")
_TABLE_COLUMNS = re.compile(r"<(\w+:|)tableColumns\b[^>]*>(.*)(?=</\1tableColumns>)", re.DOTALL)
# What names cells, and would be wrong if the rows moved.
_FORMULA = re.compile(rb"<(?:\w+:)?(?:f|definedName)[\s>]")
_REFERENCE = re.compile(rb"<(?:\w+:)?(?!dimension|selection|pageSetup)\w+\s[^>]*?(?:ref|:id)=")
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def with_cells(
    data: bytes, name: str, sheet: str, old: Mapping[int, _Column], added: Sequence[_Column]
) -> bytes:
    """The workbook with cells set in `old` columns, by index, and with columns `added` after the last.

    Row 0 is a new first row.
    """
    try:
        source = zipfile.ZipFile(io.BytesIO(data))
        path = _sheet_path(source, sheet)
        if any(0 in column for column in added):
            _refuse_moving_rows(source, path, name)
        grid = _SheetXml(source.read(path).decode())
        width = grid.width()
        for index, column in [*old.items(), *enumerate(added, width)]:
            heading = min(column, default=None) if index >= width else None
            for row, value in column.items():
                # A new column's heading looks like its neighbour.
                grid.set(row, index + 1, value, row == heading)
        changed = {path: _widened(grid.xml(), width, added)}
        for part in _related(source, path).values():
            if "/tables/" in part:
                changed[part] = _widened(source.read(part).decode(), width, added)
        result = io.BytesIO()
        with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as target:
            for member in source.namelist():
                target.writestr(member, changed.get(member) or source.read(member))
    except (KeyError, ValueError, ElementTree.ParseError, zipfile.BadZipFile) as error:
        raise CorpusError(
            f"{name}: the workbook cannot be edited ({error}). Open it and save a copy."
        ) from error
    return result.getvalue()


class _SheetXml:
    """A sheet's rows and cells, each as its attributes and content."""

    def __init__(self, xml: str) -> None:
        data = _DATA.search(xml)
        if not data:
            raise ValueError("the sheet has no data")
        self._around, self._prefix = (xml[: data.start()], xml[data.end() :]), data[1]
        self._attributes: dict[int, str] = {}
        self._rows: dict[int, dict[int, tuple[str, str]]] = {}
        row = 0
        for _, attributes, content in _ROW.findall(data[2] or ""):
            # A row or cell that names no place follows the one before.
            row = int(place[2]) if (place := _PLACE.search(attributes)) else row + 1
            self._attributes[row] = _SPANS.sub("", _PLACE.sub("", attributes))
            cells, column = self._rows.setdefault(row, {}), 0
            for _, own, inner in _CELL.findall(content):
                column = column_number(place[1]) if (place := _PLACE.search(own)) else column + 1
                cells[column] = _PLACE.sub("", own), inner

    def width(self) -> int:
        """Up to the last cell that is not empty."""
        return max(
            (n for cells in self._rows.values() for n, (_, inner) in cells.items() if inner), default=0
        )

    def set(self, row: int, column: int, value: Value, like_neighbour: bool) -> None:
        cells, p = self._rows.setdefault(row, {}), self._prefix
        model = cells.get(column - 1 if like_neighbour else column, ("", ""))
        style = found[0] if (found := _STYLE.search(model[0])) else ""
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
        p, shift, pieces = self._prefix, int(0 in self._rows), []
        for row, cells in sorted(self._rows.items()):
            pieces.append(f'<{p}row r="{row + shift}"{self._attributes.get(row, "")}>')
            for column, (attributes, inner) in sorted(cells.items()):
                end = f">{inner}</{p}c>" if inner else "/>"
                pieces.append(f'<{p}c r="{_letters(column)}{row + shift}"{attributes}{end}')
            pieces.append(f"</{p}row>")
        right = max((max(cells, default=1) for cells in self._rows.values()), default=1)
        corner = f"{_letters(right)}{max(self._rows, default=1) + shift}"
        before = _DIMENSION.sub(rf"\g<1>A1:{corner}", self._around[0])
        return f"{before}<{p}sheetData>{''.join(pieces)}</{p}sheetData>{self._around[1]}"


def _widened(xml: str, width: int, added: Sequence[_Column]) -> str:
    """With a filter or table extended over the new columns. Sorting by it would else leave them behind."""
    found = _RANGE.search(xml)
    if not (found and added and column_number(found[3]) == width):
        return xml
    names = [column.get(int(found[2])) for column in added]
    if columns := _TABLE_COLUMNS.search(xml):
        # A table's first row must hold the names of its columns.
        if not all(isinstance(name, str) for name in names):
            return xml
        p, ids = columns[1], [*map(int, re.findall(r"""\sid=["'](\d+)""", columns[2]))]
        more = (
            f'<{p}tableColumn id="{n}" name={quoteattr(str(name))}/>'
            for n, name in enumerate(names, max(ids) + 1)
        )
        listing = f'<{p}tableColumns count="{len(ids) + len(names)}">{columns[2]}{"".join(more)}'
        xml = xml[: columns.start()] + listing + xml[columns.end() :]
    return _RANGE.sub(rf"\g<1>{_letters(width + len(added))}", xml)


def _sheet_path(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = {
        node.get("name"): value
        for node in book.iterfind(".//{*}sheet")
        for key, value in node.items()
        if key.endswith("}id")
    }
    return _related(archive, "xl/workbook.xml")[links[sheet]]


def _related(archive: zipfile.ZipFile, path: str) -> dict[str, str]:
    """The parts that this one refers to, by their ids."""
    folder, base = posixpath.split(path)
    if (listing := f"{folder}/_rels/{base}.rels") not in archive.namelist():
        return {}
    return {
        node.attrib["Id"]: posixpath.normpath(posixpath.join(folder, node.attrib["Target"])).lstrip("/")
        for node in ElementTree.fromstring(archive.read(listing))
        if node.get("TargetMode") != "External"
    }


def _refuse_moving_rows(archive: zipfile.ZipFile, path: str, name: str) -> None:
    parts = (archive.read(part) for part in archive.namelist() if part.endswith(".xml"))
    if _REFERENCE.search(archive.read(path)) or any(map(_FORMULA.search, parts)):
        raise CorpusError(
            f"{name}: the sheet has no header for the new columns' names, and moving its rows down would "
            "break what refers to them. Insert a first row with a name for each column."
        )


def _letters(column: int) -> str:
    rest, last = divmod(column - 1, 26)
    return (_letters(rest) if rest else "") + chr(ord("A") + last)
