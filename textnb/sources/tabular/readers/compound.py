"""The container of an .xls file, written anew.

Many programs write it carelessly, or not at all. Excel and olefile put up with that, and calamine does not.
"""

import io
import struct

# The record that opens a workbook's stream.
BARE_WORKBOOK = b"\x09\x08"
# The numbers are from [MS-CFB], version 4.
_SECTOR, _NUMBERS_A_SECTOR, _TABLES_IN_HEADER = 4096, 1024, 109
_TABLE, _END, _FREE = 0xFFFFFFFD, 0xFFFFFFFE, 0xFFFFFFFF
_ROOT, _STREAM = 5, 2


def workbook_stream(data: bytes) -> bytes:
    import olefile

    if data.startswith(BARE_WORKBOOK):
        return data
    with olefile.OleFileIO(io.BytesIO(data)) as file:
        return bytes(file.openstream("Workbook" if file.exists("Workbook") else "Book").read())


def compound_file(stream: bytes) -> bytes:
    """A header, then the stream's sectors, a directory, and the table that says which sector is next."""
    sectors = len(stream) // _SECTOR + 1
    tables = (sectors + 1) // (_NUMBERS_A_SECTOR - 1) + 1
    # The versions, the byte order and the sizes of sectors, and then how many there are of what, and where.
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H6x", 0x3E, 4, 0xFFFE, 12, 6)
    header += _numbers([1, tables, sectors, 0, _SECTOR, _END, 0, _END, 0], 9)
    header += _numbers([*range(sectors + 1, sectors + 1 + tables)], _TABLES_IN_HEADER)
    directory = _entry("Root Entry", _ROOT, 1, _END, 0) + _entry(
        "Workbook", _STREAM, _FREE, 0, sectors * _SECTOR
    )
    table = _numbers([*range(1, sectors), _END, _END, *[_TABLE] * tables], tables * _NUMBERS_A_SECTOR)
    padded = stream.ljust(sectors * _SECTOR, b"\0")
    return b"".join([header.ljust(_SECTOR, b"\0"), padded, directory.ljust(_SECTOR, b"\0"), table])


def _numbers(numbers: list[int], room: int) -> bytes:
    return struct.pack(f"<{room}I", *numbers, *[_FREE] * (room - len(numbers)))


def _entry(name: str, kind: int, child: int, start: int, size: int) -> bytes:
    title = f"{name}\0".encode("utf-16-le")
    return struct.pack("<64sHBB3I36xIQ", title, len(title), kind, 1, _FREE, _FREE, child, start, size)
