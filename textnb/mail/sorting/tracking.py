"""Keep the memory in step with the folders, and move mail so that a kill at any moment does no harm."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from textnb import limits
from textnb.mail.accounts.history import History
from textnb.mail.sorting import identity
from textnb.mail.sorting.memory import Memory, Pending
from textnb.mailbox.folders import Folder, Mailbox
from textnb.progress import Notice

_T = TypeVar("_T")

# Messages in one command to a server, and between two writes of the memory.
_BATCH = 100
_HELD_BYTES = 50 * limits.MEGABYTE
# Room for all the text that a model reads, in base64.
_FURTHER_BYTES = 2 * limits.MAIL_TEXT


def batches(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    return (keys[start : start + _BATCH] for start in range(0, len(keys), _BATCH))


class FolderReader:
    """Reads mail for one run, and warns of each message that it cannot."""

    def __init__(self, warn: Callable[[str], None], *, by_headers: bool, most: int | None = None) -> None:
        """`by_headers` is that of the memory, and `most` how many bytes of a message to read."""
        self.warn, self._by_headers, self._most = warn, by_headers, most
        self.downloaded = 0
        # New mail may be read to be recognised and again to be judged, but should be downloaded once.
        self._held: dict[tuple[str, str], bytes] = {}
        self._room, self._further_room = _HELD_BYTES, 5 * _FURTHER_BYTES

    def reported(self, items: Iterable[_T | Notice]) -> Iterator[_T]:
        for item in items:
            if isinstance(item, Notice):
                self.warn(item.message)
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


class Tracker:
    """One run over a mailbox. In a dry run it changes the memory alone, which is then a copy."""

    def __init__(
        self, mailbox: Mailbox, memory: Memory, history: History | None, reader: FolderReader, dry_run: bool
    ) -> None:
        self._mailbox, self._memory, self._history, self._dry_run = mailbox, memory, history, dry_run
        self.reader = reader

    def scan(self, folder: Folder, among: Iterable[Folder], newest: int | None = None) -> list[str]:
        """Note what has left a folder and what has come to it, perhaps from another of those `among`.

        With `newest`, only so many are looked at. It returns the folder's keys.
        """
        keys, known = folder.keys(), self._memory.present(folder.id)
        self._memory.note_gone(folder.id, known.keys() - keys)
        others, earlier = {other.id for other in among} - {folder.id}, self._earlier(folder, keys)
        if self._history and folder.id == self._mailbox.inbox.id:
            # Mail that set-up saw in any folder is not new, and so the user has brought it.
            others |= self._history.folders() - {folder.id}
        for batch in batches(
            [key for key in keys[-(newest or 0) :] if key not in known and key not in earlier]
        ):
            self._memory.note_arrived(folder.id, self.reader.digests(folder, batch).items(), others)
        return keys

    def _earlier(self, folder: Folder, keys: Sequence[str]) -> set[str]:
        if self._history is None:
            return set()
        earlier = self._history.earlier(folder)
        if earlier is None and folder.id == self._mailbox.inbox.id:
            self.reader.warn(
                f"{folder.name}: new mail cannot be told from old, as the server has renumbered the folder "
                "or the sorter's memory was lost. What is there now stays, unless you add --all."
            )
            self._history.note_earlier(folder, earlier := set(keys))
        return earlier or set()

    def move(self, source: Folder, keys: Sequence[str], target: Folder) -> list[str]:
        """Move one batch between two folders that have been scanned, and say which keys went."""
        if self._dry_run:
            return [*keys]
        moves = self._memory.intend(source.id, keys, target.id)
        moved = [*self.reader.reported(source.move(keys, target))]
        self._memory.finish(move for move in moves if move.key in moved)
        self._memory.cancel(move for move in moves if move.key not in moved)
        return moved

    def recover(self) -> None:
        """Settle the batch, if there is one, that an earlier run left unfinished."""
        moves = self._memory.pending()
        if not moves:
            return
        source, target = map(self._mailbox.folder_with_id, (moves[0].source, moves[0].target))
        self.scan(target, [])
        listed = set(source.keys())
        copied = self._copied(moves, listed)
        if copied and not self._dry_run:
            source.remove([move.key for move in copied])
        done = [move for move in moves if move in copied or move.key not in listed]
        self._memory.finish(done)
        # The user may have rescued a copy meanwhile, which shows only while the target still awaits it.
        self.scan(source, [target])
        self._memory.cancel(move for move in moves if move not in done)

    def _copied(self, moves: Sequence[Pending], listed: set[str]) -> list[Pending]:
        """The moves with a copy of their own in the target. Of twins, those that have left come first."""
        claimed: Counter[bytes] = Counter()
        copied = []
        for move in sorted(moves, key=lambda move: move.key in listed):
            claimed[move.digest] += 1
            if claimed[move.digest] <= self._memory.copies(move):
                copied.append(move)
        return copied
