"""Folders walked in a stable order, and loose files bundled into parts."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from textnb.errors import CorpusError, TextnbError
from textnb.progress import Notice
from textnb.sources import formats
from textnb.sources.documents.whole import read_document
from textnb.sources.files import PART_SIZE, Source, absolute, named_errors, unreadable
from textnb.sources.parts import Item, Part, ReadOptions

_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "icon\r", "$recycle.bin", "@eadir"}
# Opening a file takes about as long as reading this many bytes.
_COST_OF_OPENING = 1000


class LooseFile(NamedTuple):
    """A file that is not looked into until it is read."""

    source: Source
    label: str | None
    table: bool

    def is_mail(self, reading: ReadOptions) -> bool:
        if self.source.piped is not None or reading.mail or self.source.suffix in formats.NOT_MAIL:
            return self.source.piped is None and reading.mail
        from textnb.sources.mail.folders import is_mail_file

        return is_mail_file(Path(self.source.path))

    def read(self, reading: ReadOptions) -> Iterator[Item]:
        if self.is_mail(reading):
            from textnb.sources.mail.locations import read_mail_file

            return read_mail_file(Path(self.source.path), self.source.name, self.label)
        if self.table:
            return (item for part in self.table_parts(reading) for item in part)
        return read_document(self.source, self.label, reading.encoding)

    def table_parts(self, reading: ReadOptions) -> list[Part]:
        from textnb.sources.tabular import rows

        return rows.table_parts(self.source, reading, self.label, labelled=False)


Found = LooseFile | Notice | Part


@dataclass(frozen=True)
class _FileRun:
    """Files and the like whose errors do not end the batch."""

    items: tuple[Found, ...]
    reading: ReadOptions
    size: int
    mail: bool

    def __iter__(self) -> Iterator[Item]:
        for item in self.items:
            try:
                found = item.read(self.reading) if isinstance(item, LooseFile) else item
                yield from [found] if isinstance(found, Notice) else found
            except TextnbError as error:
                path = item.source.path if isinstance(item, LooseFile) else None
                yield _failure(error, path)


def _failure(error: TextnbError, path: str | os.PathLike[str] | None) -> Notice:
    """A file that has left its folder since it was listed is no failure: another run may have sorted it."""
    return Notice("info" if path and not os.path.lexists(path) else "failure", str(error))


def visible_entries(folder: Path, name: str) -> list[os.DirEntry[str]]:
    """What a person put in the folder, in the order of the names' bytes."""
    with named_errors(name), os.scandir(folder) as entries:
        # Office keeps a "~$" file beside each open document.
        kept = [e for e in entries if not e.name.startswith((".", "~$")) and e.name.lower() not in _CLUTTER]
    return sorted(kept, key=lambda entry: os.fsencode(entry.name))


def joined(folder: str, name: str) -> str:
    """The two as one name. pathlib would tidy what the user typed."""
    return folder + name if folder.endswith(("/", os.sep)) else folder + os.sep + name


def walk(folder: Path, name: str, label: str | None, reading: ReadOptions) -> Iterator[Found]:
    """All that is in a folder and below it. Links are followed, but no folder is entered twice."""
    # A link to a folder above would bring in the other labels' files.
    seen = {
        *folder.resolve().parents,
        *(parent.resolve() for parent in Path(os.path.normpath(folder)).parents),
    }
    pending: list[tuple[Path | os.DirEntry[str], str]] = [(folder, name)]
    while pending:
        entry, name = pending.pop()
        try:
            size = entry.stat().st_size
            if entry.is_file():
                source = Source.at(os.fspath(entry), name, size)
                yield from plan_file(LooseFile(source, label, source.suffix in formats.TABLES), reading)
            elif not entry.is_dir():
                raise CorpusError(f"{name}: neither a file nor a folder. Take it out of the folder.")
            elif (real := Path(entry).resolve()) not in seen:
                seen.add(real)
                mail = mailbox_parts(name, label, force=reading.mail)
                entries = visible_entries(Path(entry), name) if mail is None else []
                pending += [(inner, joined(name, inner.name)) for inner in reversed(entries)]
                yield from mail or ()
        except OSError as error:
            yield _failure(unreadable(name, error), entry)
        except CorpusError as error:
            yield Notice("failure", str(error))


def mailbox_parts(name: str, label: str | None, *, force: bool) -> list[Part] | None:
    """The mail at a path or URL, or None if it is not mail."""
    from textnb.sources.mail.locations import mail_parts

    return mail_parts(str(absolute(name)) if name.startswith("~") else name, label, force=force)


def plan_file(file: LooseFile, reading: ReadOptions) -> Iterable[Found]:
    """Divide a large mailbox or table. Any other file is left for a run."""
    if file.source.size > PART_SIZE and file.is_mail(reading):
        return mailbox_parts(file.source.name, file.label, force=True) or ()
    if file.source.size > PART_SIZE and file.table:
        return [_FileRun((part,), reading, part.size, part.mail) for part in file.table_parts(reading)]
    return [file]


def bundle(found: Iterable[Found], reading: ReadOptions) -> list[Part]:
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


def _run(items: list[LooseFile | Notice], reading: ReadOptions) -> _FileRun:
    files = [item for item in items if isinstance(item, LooseFile)]
    polled = files[:: len(files) // 15 + 1]
    mail = 2 * sum(file.is_mail(reading) for file in polled) > len(polled)
    return _FileRun(tuple(items), reading, sum(file.source.size for file in files), mail)
