"""Messages in local files: found in one process, and read later in any other."""

import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from textnb import limits
from textnb.errors import CorpusError
from textnb.sources.mail import mbox
from textnb.sources.mail.message import check_size
from textnb.sources.parts import Notice

_EMLX_COUNT = re.compile(rb"(\d{1,12}) *\r?\n")
_EMLX_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_EMLX_DELETED = 1 << 1


@dataclass(frozen=True, slots=True)
class RawMessage:
    """One message's bytes. From an mbox, they keep their envelope line and their quoting."""

    raw: bytes
    id: str
    # Set only when the message is one whole file.
    path: Path | None = None


@dataclass(frozen=True, slots=True)
class Stored:
    """A message that is a whole file, or the `size` bytes of an mbox from `start`."""

    path: Path
    id: str
    size: int
    start: int | None = None

    def read(self) -> bytes | None:
        """The message, or None if its mail client has marked it deleted."""
        check_size(self.size)
        with self.path.open("rb") as file:
            if self.start is None:
                raw = file.read(limits.MAIL_SIZE + 1)
                return _unwrap_emlx(raw) if self.path.suffix.lower() == ".emlx" else raw
            file.seek(self.start)
            raw = file.read(self.size)
        if len(raw) < self.size or not mbox.is_mbox(raw):
            raise CorpusError("the mbox was rewritten while it was being read. Run the command again.")
        return raw


def _unwrap_emlx(data: bytes) -> bytes | None:
    """Apple Mail writes a byte count, the message, and a property list."""
    count = _EMLX_COUNT.match(data)
    if count is None or (end := count.end() + int(count[1])) > len(data):
        raise CorpusError("the first line is not the message's length. Rebuild the mailbox in Apple Mail.")
    flags = _EMLX_FLAGS.search(data, end)
    return None if flags and int(flags[1]) & _EMLX_DELETED else data[count.end() : end]


def unreadable(id: str, error: OSError | CorpusError) -> Notice:
    """The failure to report for one message or file."""
    if isinstance(error, OSError):
        return Notice("failure", f"{id}: cannot be read: {error.strerror}.")
    return Notice("failure", f"{id}: {error}")


def whole_file(path: Path, id: str) -> Stored:
    """A file that holds one message."""
    try:
        return Stored(path, id, path.stat().st_size)
    except OSError:
        # Reading it fails too, and is reported in its turn.
        return Stored(path, id, 0)


def is_named_mbox(path: Path) -> bool:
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
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            spans = list(mbox.message_spans(data))
            if len(spans) == 1 and not is_named_mbox(path):
                return [whole]
            if not mbox.is_mbox(data):
                raise CorpusError(
                    'not an mbox, which opens with a "From " line. If it is one message, name it .eml.'
                )
            return [
                Stored(path, f"{id}#{number}", end - start, start)
                for number, (start, end) in enumerate(spans, 1)
                if not mbox.is_deleted(data, start, end)
            ]


@dataclass(frozen=True)
class StoredBatch:
    """Some messages in local files."""

    messages: tuple[Stored, ...]

    @property
    def size(self) -> int:
        return sum(message.size for message in self.messages)

    def __iter__(self) -> Iterator[RawMessage | Notice]:
        for message in self.messages:
            try:
                raw = message.read()
            except (OSError, CorpusError) as error:
                yield unreadable(message.id, error)
                continue
            if raw is not None:
                yield RawMessage(raw, message.id, message.path if message.start is None else None)
