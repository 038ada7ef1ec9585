"""The files in a zip or tar archive, read into memory and never unpacked to disk."""

import io
import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from textnb.content.decoding import decode_names
from textnb.content.files import (
    Source,
    absolute,
    check_archive,
    is_clutter,
    library_errors,
    open_zip,
    packing,
    read_at_most,
)
from textnb.core import limits
from textnb.core.progress import Notice
from textnb.errors import CorpusError, listed
from textnb.sources import formats

# A member's name as stored, and what opens it. A link or a device cannot be opened.
_Entry = tuple[bytes, Callable[[], IO[bytes] | None] | None]
_UTF8_NAME = 0x800


def file_or_members(name: str) -> Source | list[Source | Notice]:
    """An identified file, or the files of an archive. A name may lead into one: "data.zip/train"."""
    if name == "-" or os.path.lexists(absolute(name)) or not (archive := _archive_around(name)):
        source = formats.identified(Source.named(name))
        return members(source) if formats.format_of(source).kind == "archive" else source
    inner = f"{archive.name}/{Path(name).relative_to(archive.name).as_posix()}"
    found = []
    for item in members(archive):
        if isinstance(item, Source) and item.name == inner:
            return item
        place = item.name if isinstance(item, Source) else item.place
        if place == inner or place.startswith(f"{inner}/"):
            found.append(item)
    if not found:
        raise CorpusError(f"{name}: no such file or folder in {archive.name}. Check the path.")
    return found


def members(archive: Source) -> list[Source | Notice]:
    """The identified files in the order of their names, those of inner archives included."""
    found = [*_Unpacker(archive.name).members(archive)]
    return found or [Notice("warning", f"{archive.name}: there is nothing in it.")]


def _archive_around(name: str) -> Source | None:
    for parent in Path(name).parents:
        if os.path.isfile(absolute(str(parent))):  # noqa: PTH113
            source = formats.identified(Source.named(str(parent)))
            return source if formats.format_of(source).kind == "archive" else None
    return None


class _Unpacker:
    """The limits hold for an archive and all those inside it together."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._bytes = self._entries = 0

    def members(self, archive: Source) -> Iterator[Source | Notice]:
        with library_errors(archive, formats.format_of(archive).name):
            entries = [*map(self._counted, _entries(archive))]
            paths = [*map(_parts, decode_names([name for name, _ in entries]))]
            maildirs = {(*parts[:-2],) for parts in paths if parts[-2:-1] == ["cur"] and "2," in parts[-1]}
            for parts, (_, opener) in sorted(zip(paths, entries, strict=True), key=lambda e: e[0]):
                if any(map(is_clutter, parts)) or (maildirs and _is_no_message(parts, maildirs)):
                    continue
                if stream := opener and opener():
                    yield from self._unpacked(archive.member("/".join(parts), self._read(stream)))
                else:
                    place = f"{archive.name}/{'/'.join(parts)}"
                    yield Notice("warning", f"{place}: left out, as it is a link.", place=place)

    def _unpacked(self, member: Source) -> Iterator[Source | Notice]:
        try:
            member = formats.identified(member)
            if member.packed or packing(member.content or b""):
                with member.open() as stream:
                    data = self._read(stream)
                member = member._replace(content=data, size=len(data), packed=False)
            yield from self.members(member) if formats.format_of(member).kind == "archive" else [member]
        except CorpusError as error:
            self._check()
            yield Notice("failure", str(error), place=member.name)

    def _counted(self, entry: _Entry) -> _Entry:
        self._entries += 1
        self._check()
        return entry

    def _read(self, stream: IO[bytes]) -> bytes:
        data = read_at_most(limits.UNPACKED_SIZE + 1 - self._bytes, stream)
        self._bytes += len(data)
        self._check()
        return data

    def _check(self) -> None:
        check_archive(self._name, self._entries, self._bytes)


def _entries(archive: Source) -> Iterator[_Entry]:
    """All but the folders."""
    data = archive.read(limits.UNPACKED_SIZE)
    if archive.suffix == ".zip":
        zipped = open_zip(data, archive.name)
        for info in zipped.infolist():
            if not info.filename.endswith(("/", "\\")):
                # With no flag, the name is in the code page of the system that made the archive, unless
                # Python (from 3.12) has taken it from an extra field.
                extra = info.filename != type(info)(info.orig_filename).filename
                name = info.filename.encode("utf-8" if extra or info.flag_bits & _UTF8_NAME else "cp437")
                yield name, None if stat.S_ISLNK(info.external_attr >> 16) else partial(zipped.open, info)
    else:
        import tarfile

        tar = tarfile.TarFile(fileobj=io.BytesIO(data), encoding="utf-8")
        for member in tar:
            if not member.isdir():
                name = member.name.encode(errors="surrogateescape")
                yield name, partial(tar.extractfile, member) if member.isfile() or member.islnk() else None
        # tarfile takes a damaged header for the end, which is all zeros.
        if any(data[tar.offset : tar.offset + tarfile.BLOCKSIZE]):
            raise tarfile.ReadError("it breaks off")


def _parts(name: str) -> list[str]:
    """Some Windows programs write backslashes."""
    return [part for part in PurePosixPath(name.replace("\\", "/")).parts if part not in ("/", "..")]


def _is_no_message(parts: list[str], maildirs: set[tuple[str, ...]]) -> bool:
    """Whether a file is a Maildir's index, or its mail that is half delivered or in the trash."""
    from textnb.mailbox.files import is_trashed

    if (*parts[:-2],) in maildirs and len(parts) > 1:
        return parts[-2] == "tmp" or is_trashed(parts[-1])
    return (*parts[:-1],) in maildirs


def only_table(name: str, tables: list[Source]) -> Source:
    if not tables:
        raise CorpusError(f"{name}: there is no table in it. Check that it is the right file.")
    if len(tables) > 1:
        names = listed(table.name.rpartition("/")[2] for table in tables)
        raise CorpusError(f"{name}: it has several tables ({names}). Name one, as in {tables[0].name}.")
    return tables[0]
