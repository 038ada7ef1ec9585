"""Keep the memory in step with the folders, and move mail so that a kill at any moment does no harm."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from textnb.core.progress import Notice, Progress
from textnb.mail.accounts import Account
from textnb.mail.sorting.memory import Memory, Pending
from textnb.mail.sorting.reader import FolderReader, batches
from textnb.mailbox.folders import Folder, Mailbox, RefusedFolderError

# How many of a new folder's messages are read, to tell whether it is an old one renamed.
_SAMPLE = 20


@dataclass(frozen=True)
class Tracker:
    """An account's mailbox and memory, for one run. A dry run changes only its copy of the memory."""

    account: Account
    mailbox: Mailbox
    memory: Memory
    reader: FolderReader
    progress: Progress
    dry_run: bool

    def scan(self, folder: Folder, among: Iterable[Folder], newest: int | None = None) -> list[str]:
        """Note what has left a folder and what has come to it, perhaps from another of those `among`.

        With `newest`, only so many are looked at. It returns the folder's keys.
        """
        keys, known = folder.keys(), self.memory.present(folder.id)
        self.memory.note_gone(folder.id, known.keys() - keys)
        others, earlier = {other.id for other in among} - {folder.id}, self._earlier(folder, keys)
        if folder.id == self.mailbox.inbox.id:
            # Mail that set-up saw in any folder is not new, and so the user has brought it.
            others |= self.memory.history.folders() - {folder.id}
        for batch in batches(
            [key for key in keys[-(newest or 0) :] if key not in known and key not in earlier]
        ):
            self.memory.note_arrived(folder.id, self.reader.digests(folder, batch).items(), others)
        return keys

    def _earlier(self, folder: Folder, keys: Sequence[str]) -> set[str]:
        """The keys of the mail that was there before set-up."""
        earlier = self.memory.history.earlier(folder)
        if earlier is None and self.account.is_saved and folder.id == self.mailbox.inbox.id:
            warning = (
                f"{folder.name}: new mail cannot be told from old, as the server has renumbered the folder "
                "or the sorter's memory was lost. What is there now stays, unless you add --all."
            )
            self.progress.tell(Notice("warning", warning))
            self.memory.history.note_earlier(folder, earlier := set(keys))
        return earlier or set()

    def follow(self, named: Folder) -> Folder:
        """A folder that mail is filed in, under the name that the user may have given it since."""
        last, known = self.memory.latest_id(named.id), self.memory.folders() | self.memory.history.folders()
        if named.exists():
            # It has been given its old name back.
            if last != named.id and not self.mailbox.folder_with_id(last).exists():
                self.memory.note_renamed(last, named.id)
            return named
        if last == named.id and last not in known:
            return named
        folders = {folder.id: folder for folder in self.mailbox.folders()}
        if last in folders:
            return folders[last]
        for id, folder in folders.items():
            if id not in (*known, self.mailbox.inbox.id) and self._succeeds(folder, named):
                self.memory.note_renamed(last, id)
                self.progress.tell(
                    Notice("note", f"{named.title} is now {folder.title}, which gets its mail.")
                )
                return folder
        return named

    def follow_routes(self) -> dict[str, str]:
        """The account's routes, with each renamed folder under its new name."""
        routes = dict(self.account.to)
        for label, name in self.account.to.items():
            if (folder := self.follow(named := self.mailbox.folder(name))).id != named.id:
                routes[label] = folder.title
        return routes

    def _succeeds(self, new: Folder, old: Folder) -> bool:
        """Whether each folder has most of the other's mail. Junk may be empty, but has a telling name."""
        roles = {self.account.role(new), self.account.role(old)}
        had = {*self.memory.present(self.memory.latest_id(old.id)).values()}
        if had and roles <= {"good", "topic"}:
            with suppress(RefusedFolderError):
                keys = new.newest_first()
                newest = self.reader.digests(new, keys[:_SAMPLE]).values()
                return len(keys) > len(had) / 2 and sum(digest in had for digest in newest) > len(newest) / 2
        return roles == {"spam"}

    def forget_missing_folders(self) -> None:
        """Note that their mail is gone. The memory of an unsaved account may serve other mailboxes too."""
        for id in self.memory.folders() if self.account.is_saved else ():
            if not self.mailbox.folder_with_id(id).exists():
                self.memory.note_gone(id, self.memory.present(id))

    def move(self, source: Folder, keys: Sequence[str], target: Folder) -> list[str]:
        """Move one batch between two folders that have been scanned, and say which keys went."""
        if self.dry_run:
            return [*keys]
        moves = self.memory.intend(source.id, keys, target.id)
        moved = [*self.reader.reported(source.move(keys, target))]
        self.memory.finish(move for move in moves if move.key in moved)
        self.memory.cancel(move for move in moves if move.key not in moved)
        return moved

    def recover(self) -> None:
        """Settle the batch, if there is one, that an earlier run left unfinished."""
        moves = self.memory.pending()
        if not moves:
            return
        source, target = map(self.mailbox.folder_with_id, (moves[0].source, moves[0].target))
        self.scan(target, [])
        listed = set(source.keys())
        copied = self._copied(moves, listed)
        if copied and not self.dry_run:
            source.remove([move.key for move in copied])
        done = [move for move in moves if move in copied or move.key not in listed]
        self.memory.finish(done)
        # The user may have rescued a copy meanwhile, which shows only while the target still awaits it.
        self.scan(source, [target])
        self.memory.cancel(move for move in moves if move not in done)

    def _copied(self, moves: Sequence[Pending], listed: set[str]) -> list[Pending]:
        """The moves with a copy of their own in the target. Of twins, those that have left come first."""
        claimed: Counter[bytes] = Counter()
        copied = []
        for move in sorted(moves, key=lambda move: move.key in listed):
            claimed[move.digest] += 1
            if claimed[move.digest] <= self.memory.copies(move):
                copied.append(move)
        return copied
