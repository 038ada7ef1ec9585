"""Reading folders for one run: in batches, within budgets, and with each message downloaded once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from textnb.core import limits
from textnb.core.document import Document
from textnb.core.progress import Notice, Progress
from textnb.mail.sorting import identity
from textnb.mailbox.folders import Folder

_T = TypeVar("_T")

# Messages in one command to a server, and between two writes of the memory.
_BATCH = 100
_HELD_BYTES = 50 * limits.MEGABYTE
# Room for all the text that a model reads, in base64.
_FURTHER_BYTES = 2 * limits.MAIL_TEXT


def batches(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    return (keys[start : start + _BATCH] for start in range(0, len(keys), _BATCH))


class Message(NamedTuple):
    key: str
    raw: bytes
    document: Document

    @property
    def subject(self) -> str:
        return next((value for name, value in self.document.fields if name == "subject"), "")


class FolderReader:
    """A message that cannot be read is only a warning, since it stays where it is."""

    def __init__(self, progress: Progress, *, by_headers: bool, most: int | None) -> None:
        """`by_headers` is that of the memory, and `most` how many bytes of a message to read."""
        self._progress, self._by_headers, self._most = progress, by_headers, most
        self.downloaded = 0
        # New mail may be read to be recognised and again to be judged, but should be downloaded once.
        self._held: dict[tuple[str, str], bytes] = {}
        self._room, self._further_room = _HELD_BYTES, 5 * _FURTHER_BYTES

    def reported(self, items: Iterable[_T | Notice]) -> Iterator[_T]:
        for item in items:
            if isinstance(item, Notice):
                self._progress.tell(Notice("warning", item.message))
            else:
                yield item

    def _counted(
        self, folder: Folder, items: Iterable[tuple[str, bytes] | Notice]
    ) -> Iterator[tuple[str, bytes]]:
        for key, raw in self.reported(items):
            self.downloaded += len(raw) * folder.remote
            yield key, raw

    def read(self, folder: Folder, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        missing = [key for key in keys if (folder.id, key) not in self._held]
        yield from ((key, self._held[folder.id, key]) for key in keys if key not in missing)
        for key, raw in self._counted(folder, folder.read(missing, self._most) if missing else ()):
            if len(raw) <= self._room:
                self._held[folder.id, key] = raw
                self._room -= len(raw)
            yield key, raw

    def messages(
        self, folder: Folder, keys: Sequence[str], parse: Callable[[bytes], Document]
    ) -> list[Message]:
        """Read and parsed, with a warning for each limit that one has passed."""
        found = []
        for key, raw in self.read(folder, keys):
            found.append(Message(key, raw, document := parse(raw)))
            for warning in document.warnings:
                self._progress.tell(Notice("warning", f"{folder.place(key)}: {warning}"))
        return found

    def read_further(self, folder: Folder, found: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
        """More of those of these messages that `read` has cut short, within a budget for the run."""
        for key, raw in found:
            if len(raw) == self._most and self._further_room > 0:
                before = self.downloaded
                yield from self._counted(folder, folder.read([key], _FURTHER_BYTES))
                self._further_room -= self.downloaded - before

    def headers(
        self, folder: Folder, keys: Sequence[str], names: Sequence[str]
    ) -> Iterator[tuple[str, bytes]]:
        return self._counted(folder, folder.headers(keys, names))

    def digests(self, folder: Folder, keys: Sequence[str]) -> dict[str, bytes]:
        """In the order of the keys."""
        found: dict[str, bytes | None] = dict.fromkeys(keys)
        if self._by_headers:
            found = {
                key: identity.by_headers(raw) for key, raw in self.headers(folder, keys, identity.HEADERS)
            }
        digest = identity.by_opening if self._by_headers else identity.by_bytes
        found |= {
            key: digest(raw) for key, raw in self.read(folder, [key for key in found if not found[key]])
        }
        return {key: value for key, value in found.items() if value}
