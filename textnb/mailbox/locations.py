"""From a path or URL to the messages there, as a model's input."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from textnb.content.files import PART_SIZE
from textnb.content.parts import Item, Part
from textnb.core.document import RawDocument
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.mailbox import files
from textnb.mailbox.files import Stored
from textnb.mailbox.imap_url import ImapUrl, is_imap_url

_T = TypeVar("_T")


@dataclass(frozen=True)
class _MailPart:
    """Some messages, which `read` can fetch in any process, with one label or none."""

    read: Callable[[], Iterable[RawDocument | Notice]]
    size: int
    label: str | None
    remote: bool = False
    mail = True

    def __iter__(self) -> Iterator[Item]:
        for item in self.read():
            yield item if isinstance(item, Notice) else replace(item, label=self.label)


def mail_parts(location: str, label: str | None, *, force: bool) -> list[Part] | None:
    """The mail at a path or IMAP URL, or None if it is not mail. With `force`, any file and "-" are mail."""
    if is_imap_url(location):
        # Importing IMAPClient takes longer than classifying a message does.
        from textnb.mailbox.imap_connection import Connection
        from textnb.mailbox.imap_folder import ImapFolder

        url = ImapUrl.parse(location)
        folder = ImapFolder(Connection.shared(url), url)
        return _parts(folder.documents, folder.listing(), lambda pair: pair[1], label, remote=True)
    if location == "-":
        return held_parts(sys.stdin.buffer.read(), location, label) if force else None
    path = Path(location)
    try:
        if force and (path.is_fifo() or path.is_char_device()):
            return held_parts(path.read_bytes(), location, label)
        messages = _local_messages(path, force)
    except (OSError, CorpusError) as error:
        raise CorpusError(files.unreadable(location, error).message) from error
    return None if messages is None else _parts(files.read_stored, messages, lambda m: m.size, label)


def read_mail_file(path: Path, id: str, label: str | None) -> Iterator[Item]:
    """The messages in one file. Thunderbird's .msf indexes have none."""
    try:
        messages = _messages_in_file(path, id)
    except (OSError, CorpusError) as error:
        yield files.unreadable(id, error)
    else:
        yield from _MailPart(partial(files.read_stored, messages), 0, label)


def held_parts(data: bytes, id: str, label: str | None) -> list[Part]:
    """For messages that cannot be read a second time from where they came."""
    return _parts(iter, files.held_messages(data, id, label), lambda message: len(message.content), label)


def _local_messages(path: Path, force: bool) -> list[Stored] | None:
    if path.is_file():
        return _messages_in_file(path, str(path)) if force or files.is_mail_file(path) else None
    if not path.is_dir():
        return None
    paths: list[Path] | None
    if files.is_maildir(path):
        paths = files.maildir_messages(path)
    elif path.suffix == ".mbox":
        # Apple Mail exports a mailbox as a folder around one mbox file.
        if (export := path / "mbox").is_file():
            return files.messages_in_file(export, str(export))
        paths = files.apple_messages(path)
    else:
        paths = files.mh_messages(path)
    return None if paths is None else [files.whole_file(file, str(file)) for file in paths]


def _messages_in_file(path: Path, id: str) -> list[Stored]:
    return [] if path.suffix.lower() == ".msf" else files.messages_in_file(path, id)


def _parts(
    read: Callable[[list[_T]], Iterable[Any]],
    messages: Iterable[_T],
    size: Callable[[_T], int],
    label: str | None,
    *,
    remote: bool = False,
) -> list[Part]:
    """Runs of messages, each closed as soon as it has the size of a part."""
    groups: list[list[_T]] = []
    # Each remote part costs round trips to the server.
    total = full = PART_SIZE * (4 if remote else 1)
    for message in messages:
        if total >= full:
            groups.append([])
            total = 0
        groups[-1].append(message)
        total += size(message)
    return [_MailPart(partial(read, group), sum(map(size, group)), label, remote) for group in groups]
