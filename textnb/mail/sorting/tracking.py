"""Keep the memory in step with the folders, and move mail so that a kill at any moment does no harm."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from textnb import limits
from textnb.mail.sorting.mailbox import Folder, Mailbox
from textnb.mail.sorting.memory import Memory, Pending
from textnb.mail.stamping import halves
from textnb.progress import Notice

# Messages in one command to a server, and between two writes of the memory.
_BATCH = 100
_HELD_BYTES = 50 * limits.MEGABYTE
# What filters, mail clients and synchronisers add to a stored message.
_CHANGEABLE = re.compile(rb"(?im)^(?:From |x-[^\s:]*+:|status:|content-length:|lines:).*+\n(?:[ \t].*+\n)*+")


def digest(raw: bytes) -> bytes:
    """The same wherever a message is moved, but not for a second delivery, whose Received lines differ.

    The model's own identity for a message would not do: it changes when training changes the features.
    """
    head, rest = halves(raw.replace(b"\r\n", b"\n"))
    return hashlib.sha256(_CHANGEABLE.sub(b"", head) + rest.rstrip(b"\n")).digest()[:16]


def batches(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    return (keys[start : start + _BATCH] for start in range(0, len(keys), _BATCH))


class Tracker:
    """One run over a mailbox. In a dry run it changes the memory alone, which is then a copy."""

    def __init__(self, mailbox: Mailbox, memory: Memory, warn: Callable[[str], None], dry_run: bool) -> None:
        self._mailbox, self._memory, self._warn, self._dry_run = mailbox, memory, warn, dry_run
        # New mail is read to be recognised and again to be judged, but should be downloaded once.
        self._held: dict[tuple[str, str], bytes] = {}
        self._room = _HELD_BYTES

    def read(self, folder: Folder, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        missing = [key for key in keys if (folder.id, key) not in self._held]
        yield from ((key, self._held[folder.id, key]) for key in keys if key not in missing)
        for item in folder.read(missing) if missing else ():
            if isinstance(item, Notice):
                self._warn(item.message)
                continue
            key, raw = item
            if len(raw) <= self._room:
                self._held[folder.id, key] = raw
                self._room -= len(raw)
            yield item

    def scan(self, folder: Folder, among: Iterable[Folder]) -> None:
        """Note what has left a folder and what has come to it, perhaps from another of those `among`."""
        keys, known = folder.keys(), self._memory.present(folder.id)
        self._memory.note_gone(folder.id, known.keys() - keys)
        others = {other.id for other in among} - {folder.id}
        for batch in batches([key for key in keys if key not in known]):
            arrived = [(key, digest(raw)) for key, raw in self.read(folder, batch)]
            self._memory.note_arrived(folder.id, arrived, others)

    def move(self, source: Folder, keys: Sequence[str], target: Folder) -> list[str]:
        """Move one batch between two folders that have been scanned, and say which keys went."""
        if self._dry_run:
            return [*keys]
        moves = self._memory.intend(source.id, keys, target.id)
        moved = source.move(keys, target)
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
