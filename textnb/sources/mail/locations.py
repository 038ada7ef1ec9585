"""From a path or URL to the messages there."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypeVar

from textnb import limits
from textnb.document import Document
from textnb.errors import CorpusError
from textnb.sources.mail import folders, imap, stored
from textnb.sources.mail.mbox import split_messages
from textnb.sources.mail.message import parse_message
from textnb.sources.mail.stored import RawMessage, Stored, StoredBatch
from textnb.sources.parts import Notice, Part

_PART_SIZE = 4 * limits.MEGABYTE
_T = TypeVar("_T")


class _Batch(Protocol):
    @property
    def size(self) -> int: ...

    def __iter__(self) -> Iterator[RawMessage | Notice]: ...


@dataclass(frozen=True)
class _HeldBatch:
    """Messages that cannot be read a second time from where they came."""

    messages: tuple[RawMessage, ...]

    @property
    def size(self) -> int:
        return sum(len(message.raw) for message in self.messages)

    def __iter__(self) -> Iterator[RawMessage]:
        return iter(self.messages)


@dataclass(frozen=True)
class _MailPart:
    batch: _Batch
    label: str | None
    mail = True

    @property
    def size(self) -> int:
        return self.batch.size

    def __iter__(self) -> Iterator[Document | Notice]:
        for item in self.batch:
            yield item if isinstance(item, Notice) else self._parse(item)

    def _parse(self, message: RawMessage) -> Document | Notice:
        try:
            return replace(parse_message(message.raw), id=message.id, label=self.label, path=message.path)
        except CorpusError as error:
            return stored.unreadable(message.id, error)


def mail_parts(location: str, label: str | None, *, force: bool) -> list[Part] | None:
    """The mail at a path or IMAP URL, or None if it is not mail. With `force`, any file and "-" are mail."""
    batches = _batches(location, force)
    return None if batches is None else [_MailPart(batch, label) for batch in batches]


def read_mail_file(path: Path, id: str, label: str | None) -> Iterator[Document | Notice]:
    """The messages in one file. Thunderbird's .msf indexes have none."""
    try:
        messages = _messages_in_file(path, id)
    except (OSError, CorpusError) as error:
        yield stored.unreadable(id, error)
    else:
        yield from _MailPart(StoredBatch(tuple(messages)), label)


def _batches(location: str, force: bool) -> list[_Batch] | None:
    if imap.is_imap_url(location):
        url = imap.ImapUrl.parse(location)
        validity, sizes = imap.list_messages(url)
        return [imap.ImapBatch(url, validity, group) for group in _groups(sizes, lambda pair: pair[1])]
    if location == "-":
        return _held_batches(sys.stdin.buffer.read(), location) if force else None
    path = Path(location)
    try:
        if force and (path.is_fifo() or path.is_char_device()):
            return _held_batches(path.read_bytes(), location)
        messages = _local_messages(path, force)
    except (OSError, CorpusError) as error:
        raise CorpusError(stored.unreadable(location, error).message) from error
    if messages is None:
        return None
    return [StoredBatch(group) for group in _groups(messages, lambda message: message.size)]


def _held_batches(data: bytes, id: str) -> list[_Batch]:
    raws = split_messages(data)
    messages = (RawMessage(raw, f"{id}#{n}" if len(raws) > 1 else id) for n, raw in enumerate(raws, 1))
    return [_HeldBatch(group) for group in _groups(messages, lambda message: len(message.raw))]


def _local_messages(path: Path, force: bool) -> list[Stored] | None:
    if path.is_file():
        return _messages_in_file(path, str(path)) if force or folders.is_mail_file(path) else None
    if not path.is_dir():
        return None
    files: list[Path] | None
    if folders.is_maildir(path):
        files = folders.maildir_messages(path)
    elif path.suffix == ".mbox":
        # Apple Mail exports a mailbox as a folder around one mbox file.
        if (export := path / "mbox").is_file():
            return stored.messages_in_file(export, str(export))
        files = folders.apple_messages(path)
    else:
        files = folders.mh_messages(path)
    return None if files is None else [stored.whole_file(file, str(file)) for file in files]


def _messages_in_file(path: Path, id: str) -> list[Stored]:
    return [] if path.suffix.lower() == ".msf" else stored.messages_in_file(path, id)


def _groups(items: Iterable[_T], size: Callable[[_T], int]) -> Iterator[tuple[_T, ...]]:
    """Runs of items, each closed as soon as it has the size of a part."""
    group: list[_T] = []
    total = 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= _PART_SIZE:
            yield tuple(group)
            group, total = [], 0
    if group:
        yield tuple(group)
