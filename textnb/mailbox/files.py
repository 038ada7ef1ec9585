"""Mail on disk: which files are mail, where their messages are, and reading those in any process."""

import importlib
import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import BinaryIO

from textnb.content.files import is_sealed, packing, read_at_most
from textnb.core import limits
from textnb.core.document import RawDocument
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.mailbox.headers import ENVELOPE, HEADER_NAME, headers_end

_OPENING = ENVELOPE + rb"(?=" + HEADER_NAME + rb":)"
_FIRST = regex(rb"(?:\xef\xbb\xbf)?\s*+(" + _OPENING + rb")")
_LATER = regex(rb"\n(" + _OPENING + rb")")
_FIRST_LINE_IN_CR = regex(rb"\s*+[^\r\n]*+\r++(?!\n)")
_BARE_CR = regex(rb"\r(?!\n)")
_THUNDERBIRD_STATUS = regex(rb"\nX-Mozilla-Status(2?): ([0-9A-Fa-f]{4,8})(?=\s)")
_THUNDERBIRD_DELETED = {b"": 0x0008, b"2": 0x00200000}
_EMLX_COUNT = regex(rb"(\d{1,12}) *\r?\n")
_EMLX_FLAGS = regex(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_EMLX_DELETED = 1 << 1
# The separator is ":", or ";" or "!" on file systems that forbid a colon.
_TRASHED = regex(r"[:;!]2,[A-Z]*T[A-Za-z,]*$")
_MH_MARKERS = {".mh_sequences", ".claws_mark", ".sylpheed_mark"}
MAIL_SUFFIXES = {".eml", ".emlx", ".msf", ".mbox", ".mbx"}
_DOCUMENT_SUFFIXES = {".txt", ".text", ".md", ".html", ".htm", ".csv", ".tsv", ".json", ".jsonl", ".log"}
_HEADER_LINE = regex(rb"(" + HEADER_NAME + rb"):[^\n]*+\n(?:[ \t][^\n]*+\n)*+")
_SNIFFED_BYTES = 16_384


def _with_line_feeds(data: bytes | mmap) -> bytes | mmap:
    """Old Mac programs end lines with a bare CR. Each place in the data stays where it was."""
    return _BARE_CR.sub(b"\n", data) if _FIRST_LINE_IN_CR.match(data) else data


def _is_mbox(data: bytes | mmap) -> bool:
    """Whether the bytes open with an envelope line and a header."""
    return _FIRST.match(_with_line_feeds(data[:_SNIFFED_BYTES])) is not None


def _message_spans(data: bytes | mmap) -> Iterator[tuple[int, int]]:
    """The start and end of each message, envelope line included. Bytes that are no mbox are one message."""
    data = _with_line_feeds(data)
    first = _FIRST.match(data)
    if first is None:
        return iter([(0, len(data))])
    later = (opening.start(1) for opening in _LATER.finditer(data, first.end()))
    return pairwise(chain([first.start(1)], later, [len(data)]))


def split_messages(data: bytes) -> list[bytes]:
    """The messages in bytes that are an mbox or a single message. Blank input has none."""
    return [data[start:end] for start, end in _message_spans(data)] if data.strip() else []


def _is_deleted(data: bytes | mmap, start: int, end: int) -> bool:
    """Thunderbird only marks mail that was deleted or moved away, until it compacts the folder."""
    statuses = _THUNDERBIRD_STATUS.findall(data, start, headers_end(data, start, end))
    # Thunderbird writes its own pair first; any later copy came from the sender.
    first = dict(reversed(statuses))
    return any(int(flags, 16) & _THUNDERBIRD_DELETED[kind] for kind, flags in first.items())


@dataclass(frozen=True, slots=True)
class Stored:
    """A message that is a whole file, or the `size` bytes of an mbox from `start`."""

    path: Path
    id: str
    size: int
    start: int | None = None

    def read(self) -> bytes | None:
        """The message, or None if it is marked deleted. From an mbox it keeps its envelope and quoting."""
        if self.start is None:
            raw = read_message_file(self.path)
            return _unwrap_emlx(raw) if self.path.suffix.lower() == ".emlx" else raw
        size = min(self.size, limits.MAIL_SIZE + 1)
        with self.path.open("rb") as file:
            file.seek(self.start)
            raw = file.read(size)
        if len(raw) < size or not _is_mbox(raw):
            raise CorpusError("the mbox was rewritten while it was being read. Run the command again.")
        return raw


def read_message_file(path: Path, most: int | None = None) -> bytes:
    """The first `most` bytes of a message, which Dovecot may have compressed without changing its name."""
    # One byte past the limit shows that there was more.
    size = most or limits.MAIL_SIZE + 1
    with path.open("rb") as file:
        start = file.peek()
        if is_sealed(start):
            raise CorpusError("Dovecot has encrypted it, or packed it with lz4. Read the mailbox over IMAP.")
        if not (module := packing(start)):
            return read_at_most(size, file)
        with importlib.import_module(module).open(file) as unpacked:
            try:
                return read_at_most(size, unpacked)
            except Exception as error:  # Each codec has errors of its own.
                raise CorpusError(f"it is compressed, and damaged ({error}). Restore a backup.") from error


def _unwrap_emlx(data: bytes) -> bytes | None:
    """Apple Mail writes a byte count, the message, and a property list."""
    count = _EMLX_COUNT.match(data)
    if count and len(data) > limits.MAIL_SIZE:
        return data[count.end() :].ljust(len(data))
    if count is None or (end := count.end() + int(count[1])) > len(data):
        raise CorpusError("the first line is not the message's length. Rebuild the mailbox in Apple Mail.")
    flags = _EMLX_FLAGS.search(data, end)
    return None if flags and int(flags[1]) & _EMLX_DELETED else data[count.end() : end]


def unreadable(id: str, error: OSError | CorpusError) -> Notice:
    """The failure to report for one message or file."""
    if isinstance(error, OSError):
        return Notice("failure", f"{id}: cannot be read: {error.strerror}.", place=id)
    return Notice("failure", f"{id}: {error}", place=id)


def whole_file(path: Path, id: str) -> Stored:
    """A file that holds one message."""
    try:
        return Stored(path, id, path.stat().st_size)
    except OSError:
        # Reading it fails too, and is reported in its turn.
        return Stored(path, id, 0)


def _is_named_mbox(path: Path) -> bool:
    """Whether the name, or Thunderbird's index beside it, says that the file is an mbox."""
    return path.suffix.lower() in (".mbox", ".mbx") or Path(f"{path}.msf").exists()


def messages_in_file(path: Path, id: str) -> list[Stored]:
    """The messages in an mbox, numbered "id#1" and on, or the one message in any other file."""
    whole = whole_file(path, id)
    if path.suffix.lower() in (".eml", ".emlx"):
        return [whole]
    with path.open("rb") as file:
        if whole.size == 0:
            return []
        with mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            spans = list(_message_spans(data))
            if len(spans) == 1 and not _is_named_mbox(path):
                return [whole]
            if not _is_mbox(data):
                raise CorpusError(
                    'not an mbox, which opens with a "From " line. If it is one message, name it .eml.'
                )
            return [
                Stored(path, f"{id}#{number}", end - start, start)
                for number, (start, end) in enumerate(spans, 1)
                if not _is_deleted(data, start, end)
            ]


def held_messages(data: bytes, id: str, label: str | None, suffix: str = "") -> Iterator[RawDocument]:
    """The messages of a pipe, a compressed file or a member of an archive, as a plain file gives them."""
    try:
        data = (_unwrap_emlx(data) or b"") if suffix == ".emlx" else data
    except CorpusError as error:
        raise CorpusError(f"{id}: {error}") from None
    raws = [] if suffix == ".msf" else split_messages(data)
    for number, raw in enumerate(raws, 1):
        if len(raws) == 1:
            yield RawDocument(raw, id, label)
        elif not _is_deleted(raw, 0, len(raw)):
            yield RawDocument(raw, f"{id}#{number}", label)


def read_stored(messages: Iterable[Stored]) -> Iterator[RawDocument | Notice]:
    for message in messages:
        try:
            raw = message.read()
        except (OSError, CorpusError) as error:
            yield unreadable(message.id, error)
            continue
        if raw is not None:
            yield RawDocument(raw, message.id, None, message.path if message.start is None else None)


def is_maildir(folder: Path) -> bool:
    """Whether the folder has the two sub-folders in which a Maildir keeps its messages."""
    return (folder / "cur").is_dir() and (folder / "new").is_dir()


def is_trashed(name: str) -> bool:
    return _TRASHED.search(name) is not None


def maildir_messages(folder: Path) -> list[Path]:
    """The files in new/ and cur/ by name, which is by age, less those flagged as trashed."""
    files = (
        file
        for name in ("new", "cur")
        for file in (folder / name).iterdir()
        if not file.name.startswith(".") and not is_trashed(file.name) and file.is_file()
    )
    return sorted(files, key=lambda file: file.name)


def mh_messages(folder: Path) -> list[Path] | None:
    """The numbered files in order, or None if this is no MH folder."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_file()]
    numbers = sorted(filter(str.isdecimal, names), key=int)
    # MH deletes a message by putting "," or "#" before its number.
    only_numbers = numbers and all(name.isdecimal() or name[0] in ".,#" for name in names)
    if _MH_MARKERS.intersection(names) or (only_numbers and is_mail_file(folder / numbers[0])):
        return [folder / number for number in numbers]
    return None


def apple_messages(folder: Path) -> list[Path]:
    """The .emlx files of an Apple Mail folder, less those of the mailboxes inside it."""
    own = (
        file
        for file in folder.rglob("*.emlx")
        if not any(parent.suffix == ".mbox" for parent in file.relative_to(folder).parents)
    )
    return sorted(own, key=lambda file: (len(file.name.partition(".")[0]), file.name))


def is_mail_file(path: Path) -> bool:
    """Whether a file belongs to the mail reader: by its name or, if that does not tell, its first bytes."""
    suffix = path.suffix.lower()
    try:
        if suffix in MAIL_SUFFIXES or _is_named_mbox(path):
            return True
        if suffix in _DOCUMENT_SUFFIXES or not path.is_file():
            return False
        with path.open("rb") as file:
            return opens_like_mail(file)
    except OSError:
        return False


def opens_like_mail(file: BinaryIO, *, memos: bool = False) -> bool:
    """A memo or a news article has From and Subject too, so look for what only mail programs write.

    With `memos`, those two headers are enough.
    """
    data = bytes(_with_line_feeds(file.read(_SNIFFED_BYTES).removeprefix(BOM_UTF8)))
    position = data.index(b"\n", data.index(b"From ")) + 1 if (envelope := _is_mbox(data)) else 0
    names = set()
    while header := _HEADER_LINE.match(data, position):
        names.add(header[1].lower())
        position = header.end()
    if envelope or names & {b"received", b"return-path", b"delivered-to"}:
        return bool(names & {b"from", b"message-id", b"return-path", b"x-gm-thrid", b"x-mozilla-status"})
    if memos and {b"from", b"subject"} <= names and b"newsgroups" not in names:
        return True
    return {b"from", b"to"} <= names and bool(names & {b"message-id", b"mime-version"})
