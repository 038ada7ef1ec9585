"""The files in a zip or tar archive, read into memory and never unpacked to disk."""

import io
import stat
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from textnb.content.decoding import decode_names
from textnb.content.files import Source, check_archive, is_clutter, library_errors, open_zip, packing
from textnb.core import limits
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.sources import formats

# A member's name as stored, and what opens it. A link or a device cannot be opened.
_Entry = tuple[bytes, Callable[[], IO[bytes] | None] | None]
_UTF8_NAME = 0x800


def read_members(archive: Source) -> list[Source | Notice]:
    """The identified files in the order of their names, those of inner archives included."""
    return [*_Unpacker(archive.name).members(archive)]


class _Unpacker:
    """The limits hold for an archive and all those inside it together."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._bytes = self._entries = 0

    def members(self, archive: Source) -> Iterator[Source | Notice]:
        with library_errors(archive, formats.format_of(archive).name):
            entries = [*map(self._counted, _entries(archive))]
            names = decode_names([name for name, _ in entries])
            for parts, (_, opener) in sorted(
                zip(map(_parts, names), entries, strict=True), key=lambda e: e[0]
            ):
                if any(map(is_clutter, parts)):
                    continue
                if stream := opener and opener():
                    yield from self._unpacked(archive.member("/".join(parts), self._read(stream)))
                else:
                    yield Notice("warning", f"{archive.name}/{'/'.join(parts)}: left out, as it is a link.")

    def _unpacked(self, member: Source) -> Iterator[Source | Notice]:
        try:
            member = formats.identified(member)
            if member.packed or packing(member.piped or b""):
                with member.open() as stream:
                    data = self._read(stream)
                member = member._replace(piped=data, size=len(data), packed=False)
            yield from self.members(member) if formats.format_of(member).kind == "archive" else [member]
        except CorpusError as error:
            self._check()
            yield Notice("failure", str(error))

    def _counted(self, entry: _Entry) -> _Entry:
        self._entries += 1
        self._check()
        return entry

    def _read(self, stream: IO[bytes]) -> bytes:
        chunks = []
        while chunk := stream.read(1 << 16):
            chunks.append(chunk)
            self._bytes += len(chunk)
            self._check()
        return b"".join(chunks)

    def _check(self) -> None:
        check_archive(self._name, self._entries, self._bytes)


def _entries(archive: Source) -> Iterator[_Entry]:
    """All but the folders."""
    data = archive.read(limits.UNPACKED_SIZE)
    if archive.suffix == ".zip":
        zipped = open_zip(data, archive.name)
        for info in zipped.infolist():
            if not info.filename.endswith(("/", "\\")):
                # With no flag, the name is in the code page of the system that made the archive.
                name = info.filename.encode("utf-8" if info.flag_bits & _UTF8_NAME else "cp437")
                yield name, None if stat.S_ISLNK(info.external_attr >> 16) else partial(zipped.open, info)
    else:
        tar = tarfile.TarFile(fileobj=io.BytesIO(data), encoding="utf-8")
        for member in tar:
            if not member.isdir():
                name = member.name.encode(errors="surrogateescape")
                yield name, partial(tar.extractfile, member) if member.isfile() or member.islnk() else None


def _parts(name: str) -> list[str]:
    """Some Windows programs write backslashes."""
    return [part for part in PurePosixPath(name.replace("\\", "/")).parts if part not in ("/", "..")]
