"""Folders walked in a stable order, and loose files bundled into parts."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from textnb.document import Document
from textnb.errors import CorpusError, TextnbError
from textnb.sources.documents import read_document
from textnb.sources.files import PART_SIZE, Source, named_errors
from textnb.sources.mail import is_mail_file, mail_parts, read_mail_file
from textnb.sources.parts import Notice, Part, Reading
from textnb.sources.rows import table_parts
from textnb.sources.table import TABLE_SUFFIXES

_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "icon\r", "$recycle.bin", "@eadir"}
# Opening a file takes about as long as reading this many bytes.
_COST_OF_OPENING = 1000


@dataclass(frozen=True)
class LooseFile:
    """A file that is not looked into until it is read."""

    source: Source
    label: str | None
    table: bool

    def is_mail(self, reading: Reading) -> bool:
        return self.source.piped is None and (reading.mail or is_mail_file(self.source.path))

    def read(self, reading: Reading) -> Iterator[Document | Notice]:
        if self.is_mail(reading):
            yield from read_mail_file(self.source.path, self.source.name, self.label)
        elif self.table:
            for part in table_parts(self.source, reading, self.label, labelled=False):
                yield from part
        else:
            yield from read_document(self.source, self.label, reading.encoding)


Found = LooseFile | Notice | Part


@dataclass(frozen=True)
class _Run:
    items: tuple[LooseFile | Notice, ...]
    reading: Reading
    size: int
    mail: bool

    def __iter__(self) -> Iterator[Document | Notice]:
        for item in self.items:
            yield from [item] if isinstance(item, Notice) else _reporting(item.read(self.reading))


@dataclass(frozen=True)
class _Forgiving:
    """A part whose errors do not end the batch."""

    part: Part
    size: int
    mail: bool

    def __iter__(self) -> Iterator[Document | Notice]:
        return _reporting(self.part)


def visible_entries(folder: Path, name: str) -> list[os.DirEntry[str]]:
    """What a person put in the folder, in the order of the names' bytes."""
    with named_errors(name), os.scandir(folder) as entries:
        # Office keeps a "~$" file beside each open document.
        kept = [e for e in entries if not e.name.startswith((".", "~$")) and e.name.lower() not in _CLUTTER]
    return sorted(kept, key=lambda entry: os.fsencode(entry.name))


def joined(folder: str, name: str) -> str:
    """The two as one name. pathlib would tidy what the user typed."""
    return folder + name if folder.endswith(("/", os.sep)) else folder + os.sep + name


def walk(folder: Path, name: str, label: str | None, reading: Reading) -> Iterator[Found]:
    """All that is in a folder and below it. Links are followed, but no folder is entered twice."""
    # A link to a folder above would bring in the other labels' files.
    seen = {
        *folder.resolve().parents,
        *(parent.resolve() for parent in Path(os.path.normpath(folder)).parents),
    }
    pending = [(folder, name)]
    while pending:
        path, name = pending.pop()
        try:
            with named_errors(name):
                status = path.stat()
            if stat.S_ISREG(status.st_mode):
                source = Source(path, name, status.st_size)
                yield from plan_file(LooseFile(source, label, source.suffix in TABLE_SUFFIXES), reading)
            elif not stat.S_ISDIR(status.st_mode):
                raise CorpusError(f"{name}: neither a file nor a folder. Take it out of the folder.")
            elif (real := path.resolve()) not in seen:
                seen.add(real)
                mail = mail_parts(mail_location(path, name), label, force=reading.mail)
                entries = visible_entries(path, name) if mail is None else []
                pending += [(path / entry.name, joined(name, entry.name)) for entry in reversed(entries)]
                yield from mail or ()
        except CorpusError as error:
            yield Notice("failure", str(error))


def mail_location(path: Path, name: str) -> str:
    """The mail reader expands no "~"."""
    return str(path) if name.startswith("~") else name


def plan_file(file: LooseFile, reading: Reading) -> Iterable[Found]:
    """Divide a large mailbox or table. Any other file is left for a run."""
    source = file.source
    if source.size > PART_SIZE and file.is_mail(reading):
        return mail_parts(mail_location(source.path, source.name), file.label, force=True) or ()
    if source.size > PART_SIZE and file.table:
        parts = table_parts(source, reading, file.label, labelled=False)
        return [_Forgiving(part, part.size, part.mail) for part in parts]
    return [file]


def bundle(found: Iterable[Found], reading: Reading) -> list[Part]:
    """Gather loose files and notices into runs of about PART_SIZE, keeping the order."""
    parts: list[Part] = []
    run: list[LooseFile | Notice] = []
    cost = 0
    for item in found:
        if run and (cost >= PART_SIZE or not isinstance(item, LooseFile | Notice)):
            parts.append(_run(run, reading))
            run, cost = [], 0
        if isinstance(item, LooseFile | Notice):
            run.append(item)
            cost += max(item.source.size, _COST_OF_OPENING) if isinstance(item, LooseFile) else 0
        else:
            parts.append(item)
    return [*parts, _run(run, reading)] if run else parts


def _run(items: list[LooseFile | Notice], reading: Reading) -> _Run:
    files = [item for item in items if isinstance(item, LooseFile)]
    polled = files[:: len(files) // 15 + 1]
    mail = 2 * sum(file.is_mail(reading) for file in polled) > len(polled)
    return _Run(tuple(items), reading, sum(file.source.size for file in files), mail)


def _reporting(items: Iterable[Document | Notice]) -> Iterator[Document | Notice]:
    try:
        yield from items
    except TextnbError as error:
        yield Notice("failure", str(error))
