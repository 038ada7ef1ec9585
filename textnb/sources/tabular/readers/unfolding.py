"""How large a workbook will be in memory, found before it is opened.

calamine holds each sheet as a dense grid, with a copy of a shared or repeated text in each cell, and it
aborts the process when it cannot allocate. A file of 1 kB can ask for gigabytes.
"""

import io
import re
import struct
import zipfile
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from textnb.content.files import too_large
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.errors import CorpusError
from textnb.sources.tabular.xlsx.references import cell_name, column_number

_TAG = regex(rb"<[^<>]*+>")
_XLSX_STRING = regex(rb"<(?:\w+:)?si(?=[\s/>])")
_XLSX_STATED_COUNT = regex(rb"""\suniqueCount\s*=\s*["'](\d+)""")
_XLSX_ROW_OR_CELL = regex(
    rb"""<(?:\w+:)?(?:(row)|c)(?=[\s/>])(?:[^<>]*?\sr\s*=\s*["']([A-Za-z]{0,9})(\d+))?[^<>]*+(?:(?<!/)(>))?"""
)
_XLSX_STRING_USE = regex(
    rb"""\st\s*=\s*["']s["'][^<>]*+(?<!/)>.*?(?:<(?:\w+:)?v\b[^<>]*+>\s*+\+?(\d*)|\Z)""", re.DOTALL
)
_XLSX_PLAIN_STRING_USE = regex(rb' t="s"><v>(\d+)<')
_XLSX_DIMENSION = regex(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_ODS_TAG = regex(
    rb"""<(/?)(table:(?:table|table-row|table-cell|covered-table-cell)|text:s)(?=[\s/>])"""
    rb"""((?:[^<>"']++|"[^"]*+"|'[^']*+')*+)>"""
)
_ODS_TIMES = {
    name: re.compile(rb"""\s%s\s*=\s*["']\+?(\d+)""" % attribute)
    for name, attribute in [
        ("rows", b"table:number-rows-repeated"),
        ("columns", b"table:number-columns-repeated"),
        ("spaces", b"text:c"),
    ]
}
_ODS_FILLED = regex(rb"\s(?:office:[\w-]*value|table:formula)")
# The numbers of records, from [MS-XLS] and [MS-XLSB].
_XLS_END, _XLS_CONTINUE, _XLS_SHEET, _XLS_STRINGS, _XLS_DIMENSIONS = 0x0A, 0x3C, 0x85, 0xFC, 0x200
_XLS_STRING_USE, _XLS_NUMBERS = 0xFD, 0xBD
_XLS_CELLS = (_XLS_STRING_USE, _XLS_NUMBERS, 0x06, 0xD6, 0x203, 0x204, 0x205, 0x27E)
_XLS_GRID = 65_536 * 256
_XLSB_ROW, _XLSB_STRING_USE, _XLSB_STRING, _XLSB_CELLS = 0, 7, 19, range(2, 12)


class Unfolded:
    """A count of a file's cells and bytes, which refuses it as soon as one is past its limit."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._cells = self._size = 0

    def add(self, cells: int = 0, size: int = 0) -> None:
        self._cells += cells
        self._size += size
        if self._cells > limits.SHEET_CELLS:
            raise CorpusError(f"{self._name}: it has over {limits.SHEET_CELLS:,} cells. Save it as CSV.")
        if self._size > limits.UNPACKED_SIZE:
            what = "with its repeated cells and texts written out, it"
            raise too_large(self._name, limits.UNPACKED_SIZE, what)

    def add_sheet(self, height: int, width: int) -> None:
        self._cells += height * width
        if self._cells > limits.SHEET_CELLS:
            raise CorpusError(
                f"{self._name}: a sheet reaches to {cell_name((height, width))}, which takes the workbook "
                f"over the limit of {limits.SHEET_CELLS:,} cells. Delete what lies outside the table, or "
                "save it as CSV."
            )


def measure_zipped(archive: zipfile.ZipFile, total: Unfolded) -> None:
    """calamine tries each format in turn, and finds parts whatever their case, so no name is trusted."""
    parts = [(member.filename.lower(), member) for member in archive.infolist()]
    sizes: list[int] = []
    for name, member in parts:
        if name.endswith("sharedstrings.xml"):
            sizes += _xlsx_strings(archive.read(member), total)
        elif name.endswith("sharedstrings.bin"):
            strings = (body for kind, body in _xlsb_records(archive.read(member)) if kind == _XLSB_STRING)
            sizes += map(len, strings)
    for name, member in parts:
        if name == "content.xml":
            _measure_ods(archive.read(member), total)
        elif name.endswith(".bin") and "sheets" in name.rpartition("/")[0]:
            _measure_xlsb(archive.read(member), sizes, total)
        elif "/media/" not in name and b"sheetData" in (xml := archive.read(member)):
            _measure_xlsx(xml, sizes, total)


def _xlsx_strings(xml: bytes, total: Unfolded) -> list[int]:
    """The size of each shared string."""
    # Room is set aside for as many strings as the file claims to have.
    total.add(size=int(stated[1]) * 8 if (stated := _XLSX_STATED_COUNT.search(xml)) else 0)
    return [len(_TAG.sub(b"", string)) for string in _XLSX_STRING.split(xml)[1:]]


def _measure_xlsx(xml: bytes, sizes: list[int], total: Unfolded) -> None:
    total.add_sheet(*(_stated_extent(xml) or _extent(xml)))
    uses = _XLSX_PLAIN_STRING_USE.findall(xml)
    if len(uses) != xml.count(b'"s"') or b"'s'" in xml:
        uses = [use or b"0" for use in _XLSX_STRING_USE.findall(xml)]
    total.add(size=sum(sizes[index] for index in map(int, uses) if index < len(sizes)))


def _stated_extent(xml: bytes) -> tuple[int, int] | None:
    """The height and width that the sheet states, if no cell lies outside. That is far quicker to check."""
    if not (stated := _XLSX_DIMENSION.search(xml, 0, 10_000)) or re.search(rb":c[\s/>]", xml):
        return None
    column, row = stated[1].decode(), stated[2].decode()
    inside = f' r="{_up_to(column, "A", "Z")}{_up_to(row, "0", "9")}"'
    height, width = int(row), column_number(column)
    # It also takes in cells that are only formatted, which must not bring a sheet to the limit.
    if height * width > min(len(xml) // 10, limits.SHEET_CELLS // 2):
        return None
    return None if re.search(rf"<c(?!\w|{inside})".encode(), xml) else (height, width)


def _up_to(last: str, low: str, high: str) -> str:
    """A pattern for the numerals up to `last`, in the digits from `low` to `high`."""
    shorter = [f"[{low}-{high}]{{1,{len(last) - 1}}}+"] * (len(last) > 1)
    smaller = (
        f"{last[:n]}[{low}-{chr(ord(digit) - 1)}][{low}-{high}]{{{len(last) - n - 1}}}"
        for n, digit in enumerate(last)
        if digit != low
    )
    return f"(?:{'|'.join([*shorter, *smaller, last])})"


def _extent(xml: bytes) -> tuple[int, int]:
    row = column = height = width = 0
    for tag in _XLSX_ROW_OR_CELL.finditer(xml):
        is_row, letters, number, filled = tag.groups()
        # A row or cell that names no place follows the one before.
        if is_row:
            row, column = int(number) if number else row + 1, 0
            continue
        column = column_number(letters.decode().upper()) if letters else column + 1
        if filled:
            height, width = max(height, int(number) if number else row), max(width, column)
    return height, width


def _measure_ods(xml: bytes, total: Unfolded) -> None:
    """Empty rows and cells count only before a filled one: LibreOffice pads a sheet with a million."""
    row = column = height = width = 0
    rows = copies = 1
    # Where the filled cell that is open began.
    start = None
    for tag in _ODS_TAG.finditer(xml):
        closes, name, attributes = tag.groups()
        empty = attributes.endswith(b"/")
        if name == b"text:s":
            total.add(size=0 if closes or start is None else copies * _times("spaces", attributes))
        elif name.endswith(b"-cell") and not closes:
            columns = _times("columns", attributes)
            column += columns
            if _ODS_FILLED.search(attributes):
                height, width, copies = row, max(width, column), rows * columns
                total.add(size=copies * len(tag[0]))
                start = None if empty else tag.end()
        elif name.endswith(b"-cell"):
            total.add(size=0 if start is None else copies * (tag.start() - start))
            start = None
        elif name == b"table:table-row" and not closes:
            rows = max(_times("rows", attributes), 1)
            row, column = row + rows, 0
        elif name == b"table:table" and closes:
            total.add_sheet(height, width)
            row = height = width = 0
    total.add_sheet(height, width)


def _times(what: str, attributes: bytes) -> int:
    return int(found[1]) if (found := _ODS_TIMES[what].search(attributes)) else 1


def _measure_xlsb(data: bytes, sizes: list[int], total: Unfolded) -> None:
    row = height = width = size = 0
    for kind, body in _xlsb_records(data):
        if kind == _XLSB_ROW:
            row = int.from_bytes(body[:4], "little") + 1
        elif kind in _XLSB_CELLS:
            height, width = max(height, row), max(width, int.from_bytes(body[:4], "little") + 1)
            if kind == _XLSB_STRING_USE and (index := int.from_bytes(body[8:12], "little")) < len(sizes):
                size += sizes[index]
    total.add_sheet(height, width)
    total.add(size=size)


def _xlsb_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    stream = io.BytesIO(data)

    def number(most: int) -> int:
        """Seven bits to a byte, and the eighth says that another follows."""
        value = 0
        for place in range(most):
            byte = int.from_bytes(stream.read(1))
            value |= (byte & 0x7F) << (7 * place)
            if byte < 0x80:
                break
        return value

    while stream.tell() < len(data):
        yield number(2), stream.read(number(4))


def measure_xls(stream: bytes, total: Unfolded) -> None:
    starts, strings, last = [], [], None
    for kind, body in _xls_records(stream, 0):
        last = last if kind == _XLS_CONTINUE else kind
        if last == _XLS_STRINGS:
            strings.append(body)
        elif kind == _XLS_SHEET:
            starts.append(int.from_bytes(body[:4], "little"))
    sizes = [*_xls_strings(strings)]
    for start in starts:
        height = width = size = 0
        for kind, body in _xls_records(stream, start):
            size += 4 + len(body)
            if kind in _XLS_CELLS:
                row, column = struct.unpack_from("<HH", body)
                column = int.from_bytes(body[-2:], "little") if kind == _XLS_NUMBERS else column
                height, width = max(height, row + 1), max(width, column + 1)
                if kind == _XLS_STRING_USE and (index := int.from_bytes(body[6:10], "little")) < len(sizes):
                    size += sizes[index]
            elif kind == _XLS_DIMENSIONS:
                # Room is set aside for the stated size, which only a damaged file puts past the format's own.
                _, rows, _, columns = struct.unpack_from("<IIHH" if len(body) >= 14 else "<HHHH", body)
                total.add(cells=rows * columns if rows * columns > 2 * _XLS_GRID else 0)
        total.add_sheet(height, width)
        total.add(size=size)


def _xls_records(stream: bytes, position: int) -> Iterator[tuple[int, bytes]]:
    """Those of one sheet, or of the workbook's own part."""
    while position + 4 <= len(stream):
        kind, length = struct.unpack_from("<HH", stream, position)
        if kind == _XLS_END:
            return
        position += 4 + length
        yield kind, stream[position - length : position]


def _xls_strings(records: list[bytes]) -> Iterator[int]:
    """The size of each shared string. One that runs on into the next record says anew how wide it is."""
    data, ends = b"".join(records), [*accumulate(map(len, records))]
    position = 8
    while position + 3 <= len(data):
        left, flags = struct.unpack_from("<HB", data, position)
        # Formatting runs and a guide to pronunciation are counted before the text, and stored after it.
        runs_end = position + 3 + (2 if flags & 8 else 0)
        start = runs_end + (4 if flags & 4 else 0)
        runs = int.from_bytes(data[position + 3 : runs_end], "little")
        guide = int.from_bytes(data[runs_end:start], "little")
        position, index = start, bisect_left(ends, start)
        while index < len(ends) - 1 and left * (1 + flags % 2) > ends[index] - position:
            left -= (ends[index] - position) // (1 + flags % 2)
            flags, position, index = data[ends[index]], ends[index] + 1, index + 1
        position += left * (1 + flags % 2)
        yield position - start
        position += 4 * runs + guide
