"""Writing gzip and zip files again and again, and compressing only what has changed.

The gzip and zipfile modules cannot take data that is compressed already.
"""

import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

_PIECES_A_BLOCK = 500
# On a sheet it is three times as fast as the default, and the file is a fifth larger.
_LEVEL = 2
_LAST_BLOCK = b"\x03\x00"
_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
_ZIP_VERSION, _UTF8_NAMES, _JANUARY_1980 = 20, 0x800, 0x21


class Packed(NamedTuple):
    data: bytes
    method: int
    # Of the content.
    crc: int
    size: int


def in_blocks(pieces: Iterable[str], end: str = "") -> Iterator[str]:
    """Each piece and `end`. A block has a fixed number of them, so a change to one changes one block."""
    remaining = iter(pieces)
    while some := [*islice(remaining, _PIECES_A_BLOCK)]:
        yield end.join(some) + end


class Deflater:
    """Compresses each block on its own, and remembers the last one at each place of each file."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, int], tuple[int, bytes]] = {}

    def packed(self, name: str, blocks: Iterable[bytes]) -> Packed:
        pieces, crc, size = [], 0, 0
        for number, block in enumerate(blocks):
            known, piece = self._last.get((name, number), (None, b""))
            if known != hash(block):
                stream = zlib.compressobj(_LEVEL, wbits=-zlib.MAX_WBITS)
                piece = stream.compress(block) + stream.flush(zlib.Z_FULL_FLUSH)
                self._last[name, number] = hash(block), piece
            pieces.append(piece)
            crc, size = zlib.crc32(block, crc), size + len(block)
        return Packed(b"".join([*pieces, _LAST_BLOCK]), zipfile.ZIP_DEFLATED, crc, size)


def gzipped(content: Packed) -> bytes:
    return _GZIP_HEADER + content.data + struct.pack("<II", content.crc, content.size)


def packed_member(archive: bytes, member: zipfile.ZipInfo) -> Packed:
    """As it lies in the zip file, after a header of 30 bytes that ends in the sizes of two more fields."""
    start = member.header_offset + 30 + sum(struct.unpack_from("<HH", archive, member.header_offset + 26))
    return Packed(
        archive[start : start + member.compress_size], member.compress_type, member.CRC, member.file_size
    )


def zipped(members: Mapping[str, Packed]) -> bytes:
    """The records are those of PKWARE's APPNOTE, 4.3. Past 65,535 members it raises struct.error."""
    body, directory, offset = [], [], 0
    for path, (data, method, crc, size) in members.items():
        name = path.encode()
        fields = _ZIP_VERSION, 0 if path.isascii() else _UTF8_NAMES, method, 0, _JANUARY_1980
        common = struct.pack("<5H3I2H", *fields, crc, len(data), size, len(name), 0)
        directory.append(b"PK\1\2" + struct.pack("<H26s10xI", _ZIP_VERSION, common, offset) + name)
        body += [header := b"PK\3\4" + common + name, data]
        offset += len(header) + len(data)
    end = struct.pack("<4x2H2I2x", len(members), len(members), sum(map(len, directory)), offset)
    return b"".join([*body, *directory, b"PK\5\6", end])
