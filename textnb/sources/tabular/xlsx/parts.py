"""The parts of an .xlsx file, held as text so that whatever is not edited stays as it was written."""

import io
import posixpath
import re
import zipfile
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree import ElementTree

from textnb.sources.tabular.packing import Deflater, Packed, packed_member, zipped
from textnb.sources.tabular.xlsx.references import Area
from textnb.sources.tabular.xlsx.sheet import SheetXml

WORKBOOK = "xl/workbook.xml"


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

    def __init__(self, data: bytes) -> None:
        self._data, self.archive, self._deflater = data, zipfile.ZipFile(io.BytesIO(data)), Deflater()
        self._changed: dict[str, str | SheetXml] = {}
        self.paths = dict.fromkeys(self.archive.namelist())

    def __getitem__(self, path: str) -> str:
        part = self._changed.get(path) or self.archive.read(path).decode()
        return part if isinstance(part, str) else "".join(part.blocks())

    def __setitem__(self, path: str, part: str | SheetXml) -> None:
        self._changed[path] = part

    def sheet(self, path: str) -> SheetXml:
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
            for node in ElementTree.fromstring(self.archive.read(listing))
            if node.get("TargetMode") != "External" and node.attrib["Type"].rpartition("/")[2] in kinds
        }

    def sheets(self) -> dict[str, str]:
        """The path of each worksheet, by its name in lower case: formulas ignore case."""
        paths = self.related(WORKBOOK, "worksheet")
        return {
            node.attrib["name"].lower(): paths[value]
            for node in ElementTree.fromstring(self.archive.read(WORKBOOK)).iterfind(".//{*}sheet")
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

    def zipped(self, sheets: Mapping[str, SheetXml]) -> bytes:
        """The file, with these sheets at their paths."""
        changed = {**self._changed, **sheets}

        def packed(path: str) -> Packed:
            if (part := changed.get(path)) is None:
                return packed_member(self._data, self.archive.getinfo(path))
            return self._deflater.packed(
                path, map(str.encode, [part] if isinstance(part, str) else part.blocks())
            )

        return zipped({path: packed(path) for path in self.paths})


def _listing(path: str) -> str:
    folder, base = posixpath.split(path)
    return f"{folder}/_rels/{base}.rels"
