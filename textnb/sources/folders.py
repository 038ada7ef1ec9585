"""Folders walked in a stable order, and loose files bundled into parts.

The readers of mail and of tables are imported late, so that reading a plain file loads neither.
"""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from textnb.content.files import (
    PART_SIZE,
    Source,
    absolute,
    is_clutter,
    is_sealed,
    named_errors,
    one_file,
    too_large,
    unreadable,
)
from textnb.content.parts import Filtered, Item, Part
from textnb.core import limits
from textnb.core.document import Document, RawDocument
from textnb.core.progress import Notice
from textnb.errors import CorpusError, TextnbError
from textnb.sources import formats
from textnb.sources.archives import members
from textnb.sources.documents.whole import read_document
from textnb.sources.options import ReadOptions
from textnb.sources.takeout import as_gmail_has_it
from textnb.sources.transcripts import holds_rows

# Opening a file takes about as long as reading this many bytes.
_COST_OF_OPENING = 1000


class LooseFile(NamedTuple):
    """A file that is not looked into until it is read."""

    source: Source
    label: str | None
    table: bool

    @classmethod
    def of(cls, source: Source, label: str | None) -> "LooseFile":
        return cls(source, label, formats.format_of(source).kind == "table")

    def identified(self) -> "LooseFile":
        """The file as its content shows it to be. The other methods go by its suffix alone."""
        source = formats.identified(self.source.loaded())
        if source.suffix == self.source.suffix and (self.table or source.suffix == ".eml"):
            return LooseFile(source, self.label, self.table)
        return LooseFile(source, self.label, is_table(source))

    def is_mail(self, reading: ReadOptions) -> bool:
        source, row = self.source, formats.format_of(self.source)
        if row.kind == "mail" or source.is_pipe:
            return row.kind == "mail"
        if reading.mail or not formats.may_be_mail(source):
            return reading.mail and row.holds_text
        from textnb.mailbox.files import MAIL_SUFFIXES, is_mail_file, opens_like_mail

        if source.is_plain_file:
            return is_mail_file(Path(source.path))
        with source.open() as stream:
            return source.suffix in MAIL_SUFFIXES or opens_like_mail(stream)

    def read(self, reading: ReadOptions) -> Iterable[Item]:
        source, kind = self.source, formats.format_of(self.source).kind
        if kind == "archive":
            return _FileRun(loose_files(members(source), self.label), reading)
        if (
            source.suffix == ".eml"
            and source.is_plain_file
            and source.content
            and not is_sealed(source.content)
        ):
            return [RawDocument(source.content, source.name, self.label, Path(source.path))]
        if kind != "mail" and self.is_mail(reading):
            from textnb.mailbox.files import held_messages
            from textnb.mailbox.locations import read_mail_file

            if not source.is_plain_file:
                return held_messages(
                    source.read(limits.UNPACKED_SIZE), source.name, self.label, source.suffix
                )
            return read_mail_file(Path(source.path), source.name, self.label)
        if self.table:
            return chain(*self.table_parts(reading))
        return read_document(source, self.label, reading.encoding)

    def table_parts(self, reading: ReadOptions) -> list[Part]:
        from textnb.sources.tabular import rows

        return rows.table_parts(self.source, reading, self.label, labelled=False)


def is_table(source: Source) -> bool:
    """Whether an identified file is read as rows."""
    row = formats.format_of(source)
    return holds_rows(source) if row.reader == formats.TEXT.reader else row.kind == "table"


Found = LooseFile | Notice | Part


def _unless_too_long(item: Item) -> Item:
    """A cell of a format that is read whole can be over the limit, which the model would end the run for."""
    if isinstance(item, Document):
        texts = [item.text, *(text for _, text in item.fields)] if item.fields else [item.text]
        if max(map(len, texts)) > limits.DOCUMENT_SIZE:
            return Notice("failure", str(too_large(item.id, limits.DOCUMENT_SIZE, "its text")), place=item.id)
    return item


def _checked(items: Iterable[Item], source: Source) -> Iterator[Item]:
    """What is read from one file, with an error as a notice, so that the batch goes on."""
    try:
        with one_file(source.name):
            yield from map(_unless_too_long, items)
    except TextnbError as error:
        yield _failure(source.name, error, source.path if source.on_disk else None)


@dataclass(frozen=True)
class _FileRun:
    """Files whose errors do not end the batch."""

    items: Sequence[LooseFile | Notice]
    reading: ReadOptions

    @cached_property
    def size(self) -> int:
        return sum(item.source.size for item in self.items if isinstance(item, LooseFile))

    @cached_property
    def mail(self) -> bool:
        """By a poll of its items, which takes time that only training needs to spend."""
        items = [item for item in self.items if not isinstance(item, Notice)]
        polled = items[:: len(items) // 15 + 1]
        return 2 * sum(_shows_as_mail(item, self.reading) for item in polled) > len(polled)

    def __iter__(self) -> Iterator[Item]:
        for item in self.items:
            if isinstance(item, Notice):
                yield item
            else:
                yield from _checked(self._read(item), item.source)

    def _read(self, file: LooseFile) -> Iterator[Item]:
        yield from as_gmail_has_it(file.identified().read(self.reading), self.reading.teaching)


def piped_mail(parts: Sequence[Part]) -> list[Part] | None:
    """If the only input is a pipe that holds mail, its messages. A pipe cannot be planned twice."""
    from textnb.mailbox.files import opens_like_mail
    from textnb.mailbox.locations import held_parts

    match parts:
        case [
            _FileRun(items=[LooseFile(source=Source(on_disk=False, content=bytes(data), name=name))]) as run
        ]:
            if opens_like_mail(io.BytesIO(data), memos=True):
                return bundle(held_parts(data, name, None), run.reading)
    return None


def _failure(name: str, error: TextnbError, path: str | os.PathLike[str] | None) -> Notice:
    """A file that has left its folder since it was listed is no failure: another run may have sorted it."""
    return Notice("info" if path and not os.path.lexists(path) else "failure", str(error), place=name)


def visible_entries(folder: Path, name: str) -> list[os.DirEntry[str]]:
    """What a person put in the folder, in the order of the names' bytes."""
    with named_errors(name), os.scandir(folder) as entries:
        kept = [entry for entry in entries if not is_clutter(entry.name)]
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
                yield from divided(LooseFile.of(Source.at(os.fspath(entry), name, size), label), reading)
            elif not entry.is_dir():
                raise CorpusError(f"{name}: neither a file nor a folder. Take it out of the folder.")
            elif (real := Path(entry).resolve()) not in seen:
                seen.add(real)
                mail = mailbox_parts(name, label, force=reading.mail)
                entries = visible_entries(Path(entry), name) if mail is None else []
                pending += [(inner, joined(name, inner.name)) for inner in reversed(entries)]
                yield from mail or ()
        except OSError as error:
            yield _failure(name, unreadable(name, error), entry)
        except TextnbError as error:
            yield Notice("failure", str(error), place=name)


def loose_files(found: Iterable[Source | Notice], label: str | None) -> list[LooseFile | Notice]:
    """The files of an archive, as `walk` gives those of a folder."""
    return [item if isinstance(item, Notice) else LooseFile.of(item, label) for item in found]


def mailbox_parts(name: str, label: str | None, *, force: bool) -> list[Part] | None:
    """The mail at a path or URL, or None if it is not mail."""
    from textnb.mailbox.locations import mail_parts

    return mail_parts(str(absolute(name)) if name.startswith("~") else name, label, force=force)


def divided(file: LooseFile, reading: ReadOptions) -> Iterable[Found]:
    """Divide a large mailbox or table. Any other file is left for a run."""
    if file.source.size <= PART_SIZE:
        return [file]
    with one_file(file.source.name):
        file = file.identified()
        if file.is_mail(reading):
            divisible = file.source.is_plain_file and formats.format_of(file.source).kind != "mail"
            return (mailbox_parts(file.source.name, file.label, force=True) or ()) if divisible else [file]
        if file.table:
            return [
                Filtered(part, partial(_checked, source=file.source)) for part in file.table_parts(reading)
            ]
    return [file]


def bundle(found: Iterable[Found], reading: ReadOptions) -> list[Part]:
    """Gather loose files and notices into runs of about PART_SIZE, keeping the order."""
    parts: list[Part] = []
    run: list[LooseFile | Notice] = []
    cost = 0
    for item in found:
        if run and (cost >= PART_SIZE or not isinstance(item, LooseFile | Notice)):
            parts.append(_FileRun(run, reading))
            run, cost = [], 0
        if isinstance(item, LooseFile | Notice):
            run.append(item)
            cost += max(item.source.size, _COST_OF_OPENING) if isinstance(item, LooseFile) else 0
        else:
            local_mail = item.mail and not getattr(item, "remote", False)
            through = partial(as_gmail_has_it, teaching=reading.teaching)
            parts.append(Filtered(item, through) if local_mail else item)
    return [*parts, _FileRun(run, reading)] if run else parts


def _shows_as_mail(file: LooseFile, reading: ReadOptions) -> bool:
    # What cannot be read is reported in its turn.
    with suppress(TextnbError), one_file(file.source.name):
        return file.identified().is_mail(reading)
    return reading.mail
