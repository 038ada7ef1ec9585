"""What the sorter remembers. It has a file of its own, so that training the model again loses none of it."""

import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from enum import IntEnum
from typing import NamedTuple

from textnb.disk.memory import MemoryKind, open_memory
from textnb.errors import MailError
from textnb.mail.accounts import Account
from textnb.mail.sorting.basis import Basis
from textnb.mail.sorting.history import History
from textnb.mail.sorting.journal import Entry, Journal
from textnb.mailbox.folders import Folder

# Long enough to know a message that comes back from the trash.
_KEEP_GONE_SECONDS = 90 * 24 * 3600

_SCHEMA = """
PRAGMA user_version = 1;                    -- 0 where digests are of whole messages
CREATE TABLE mail (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    folder TEXT NOT NULL,
    key TEXT,                               -- NULL once it has left, or while our own move is on its way
    digest BLOB NOT NULL,
    since REAL,                             -- when the key became NULL
    brought INTEGER NOT NULL DEFAULT 0,     -- by the user, and not yet learned from
    sure INTEGER,                           -- NULL until judged and left; if gone from junk, until sought
    UNIQUE (folder, key)
);
CREATE INDEX mail_by_digest ON mail (digest);
-- Where the user has put a message, which we then never move it from.
CREATE TABLE pinned (folder TEXT, digest BLOB, PRIMARY KEY (folder, digest)) WITHOUT ROWID;
-- Written before a move begins. The id is that of the row of `mail` which awaits the message in the target.
CREATE TABLE pending (id INTEGER PRIMARY KEY, inbox TEXT, source TEXT, key TEXT, target TEXT, digest BLOB);
-- `basis` is what the inbox was judged by.
CREATE TABLE inboxes (inbox TEXT PRIMARY KEY, basis TEXT);
"""
# The tables that earlier releases lack.
_LATER_SCHEMA = """
-- Whether the keyword that a message was last seen with says spam.
CREATE TABLE IF NOT EXISTS marks (digest BLOB PRIMARY KEY, spam INTEGER) WITHOUT ROWID;
-- The keys that messages had in the folders that they have left.
CREATE TABLE IF NOT EXISTS former_keys (
    digest BLOB, key TEXT, folder TEXT, since REAL, PRIMARY KEY (digest, key, folder)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS renamed (old TEXT PRIMARY KEY, new TEXT) WITHOUT ROWID;
"""


class Status(IntEnum):
    """The column `sure`. It is NULL for mail that is yet to be judged or, if gone from junk, to be sought."""

    # Of mail in the inbox: why it stays there.
    UNSURE = 0
    SURE = 1
    UNDONE = 2
    BEFORE_SETUP = 3
    # Of mail that has left the junk folder: the other folders have been searched for it.
    SOUGHT = 1


class Pending(NamedTuple):
    id: int
    source: str
    key: str
    target: str
    digest: bytes


@contextmanager
def remembering(account: Account, inbox: str | None, *, dry_run: bool) -> Iterator["Memory"]:
    """The account's memory, which no other sorter has until the block ends. A dry run gets a copy.

    With no `inbox`, it is the one that the memory has known for the shortest time.
    """
    with (
        open_memory(account.memory, MemoryKind(b"tnbs", _SCHEMA, MailError), dry_run=dry_run) as db,
        closing(sqlite3.connect(":memory:")) as empty,
    ):
        if inbox is None:
            (inbox,) = db.execute("SELECT inbox FROM inboxes ORDER BY rowid DESC").fetchone() or ("",)
        history, journal = (
            History(db if account.is_saved else empty),
            Journal(db, inbox, keeps_text=account.is_saved),
        )
        yield Memory(db, inbox, history, journal)


class Memory:
    """The memory as the sorter of one inbox sees it. Each method is one transaction."""

    def __init__(self, db: sqlite3.Connection, inbox: str, history: History, journal: Journal) -> None:
        self._db, self._inbox, self.history, self.journal = db, inbox, history, journal
        self.by_headers = bool(db.execute("PRAGMA user_version").fetchone()[0])
        db.executescript(_LATER_SCHEMA)
        with db:
            db.execute("INSERT OR IGNORE INTO inboxes (inbox) VALUES (?)", [inbox])
            long_ago = [time.time() - _KEEP_GONE_SECONDS]
            db.execute("DELETE FROM former_keys WHERE since < ?", long_ago)
            if db.execute("DELETE FROM mail WHERE since < ?", long_ago).rowcount:
                for table in ("marks", "pinned"):
                    db.execute(f"DELETE FROM {table} WHERE digest NOT IN (SELECT digest FROM mail)")
        self.earlier_arrivals = self.arrivals()

    def arrivals(self) -> int:
        """A count that rises with each message that comes to any folder."""
        return int(self._db.execute("SELECT ifnull(max(id), 0) FROM mail").fetchone()[0])

    def new(self, folder: str) -> set[str]:
        """The keys that this run is the first to see."""
        query = "SELECT key FROM mail WHERE folder = ? AND key NOTNULL AND id > ?"
        return {key for (key,) in self._db.execute(query, [folder, self.earlier_arrivals])}

    def present(self, folder: str) -> dict[str, bytes]:
        """The digest of each key, oldest first."""
        query = "SELECT key, digest FROM mail WHERE folder = ? AND key NOTNULL ORDER BY id"
        return dict(self._db.execute(query, [folder]))

    def note_gone(self, folder: str, keys: Iterable[str]) -> None:
        query = """UPDATE mail SET key = NULL, since = ?, sure = CASE folder WHEN ? THEN sure END
            WHERE folder = ? AND key = ?"""
        with self._db:
            for key in keys:
                self._note_former_key(folder, key)
                self._db.execute(query, [time.time(), self._inbox, folder, key])

    def _note_former_key(self, folder: str, key: str) -> None:
        query = (
            "REPLACE INTO former_keys SELECT digest, key, folder, ? FROM mail WHERE folder = ? AND key = ?"
        )
        self._db.execute(query, [time.time(), folder, key])

    def is_restored(self, folder: Folder, key: str) -> bool:
        """Whether a backup, and not the user, has brought a message back to a folder."""
        query = """SELECT former.folder, former.key FROM mail JOIN former_keys former USING (digest)
            WHERE mail.folder = ? AND mail.key = ? AND brought"""
        former = self._db.execute(query, [folder.id, key]).fetchall()
        if folder.remote:
            # Undeleting brings back a key too. But no move gives the folder a new UIDVALIDITY.
            return any(
                place == folder.id and not old.startswith(f"{folder.validity}:") for place, old in former
            )
        # A move keeps a file's name or makes a new one. Only a backup brings back an earlier name.
        return [place for place, old in former if old == key] == [folder.id]

    def folders(self) -> set[str]:
        """Those in which it knows of mail."""
        return {id for (id,) in self._db.execute("SELECT DISTINCT folder FROM mail WHERE key NOTNULL")}

    def latest_id(self, folder: str) -> str:
        """That of a folder after all the renamings that are known."""
        row = self._db.execute("SELECT new FROM renamed WHERE old = ?", [folder]).fetchone()
        return str(row[0]) if row else folder

    def note_renamed(self, old: str, new: str) -> None:
        with self._db as db:
            db.execute("REPLACE INTO renamed VALUES (?, ?)", [old, new])
            db.execute("UPDATE renamed SET new = ? WHERE new = ?", [new, old])
            for table in ("mail", "pinned", "former_keys", "journal"):
                db.execute(f"UPDATE OR REPLACE {table} SET folder = ? WHERE folder = ?", [new, old])

    def missing(self, folder: str) -> int:
        """How many messages have left a folder, and have been neither found elsewhere nor sought."""
        query = "SELECT count(*) FROM mail WHERE folder = ? AND key ISNULL AND sure ISNULL"
        return int(self._db.execute(query, [folder]).fetchone()[0])

    def note_sought(self, folder: str) -> None:
        with self._db:
            self._db.execute(
                "UPDATE mail SET sure = ? WHERE folder = ? AND key ISNULL", [Status.SOUGHT, folder]
            )

    def note_arrived(self, folder: str, mail: Iterable[tuple[str, bytes]], others: Collection[str]) -> None:
        """Record (key, digest) pairs. The user brought any that an earlier run saw in the `others`."""
        with self._db as db:
            for key, digest in mail:
                query = "SELECT folder, key, id, brought, sure FROM mail WHERE digest = ? ORDER BY id"
                rows = db.execute(query, [digest]).fetchall()
                # Our own move, or the same message under a new key.
                awaited = [state for place, old, *state in rows if place == folder and old is None]
                if awaited:
                    id, brought, sure = awaited[-1]
                    db.execute("DELETE FROM mail WHERE id = ?", [id])
                else:
                    brought = any(
                        id <= self.earlier_arrivals and place in others for place, _, id, *_ in rows
                    )
                    sure = None
                if brought:
                    db.execute("INSERT OR IGNORE INTO pinned VALUES (?, ?)", [folder, digest])
                query = "INSERT INTO mail (folder, key, digest, brought, sure) VALUES (?, ?, ?, ?, ?)"
                db.execute(query, [folder, key, digest, brought, sure])

    def corrections(self, folder: str, others: Collection[str]) -> list[str]:
        """The keys of mail that the user has moved here from one of the `others`, and not merely copied."""
        query = """SELECT here.key, there.folder FROM mail here JOIN mail there USING (digest)
            WHERE here.folder = ? AND here.brought AND here.key NOTNULL AND there.key ISNULL"""
        return [*{key: None for key, origin in self._db.execute(query, [folder]) if origin in others}]

    def unsettled(self, folder: str, other: str) -> set[bytes]:
        """The digests that, if found in this folder, came from the other and await a lesson."""
        query = """SELECT digest FROM mail WHERE folder = ?
            EXCEPT SELECT digest FROM mail WHERE folder = ? AND NOT brought"""
        return {digest for (digest,) in self._db.execute(query, [other, folder])}

    def note_corrected(self, folder: str, digests: Iterable[bytes], others: Collection[str]) -> None:
        with self._db as db:
            for digest in digests:
                db.execute("UPDATE mail SET brought = 0 WHERE digest = ? AND folder = ?", [digest, folder])
                self.journal.note_reversed(digest)
                query = "DELETE FROM mail WHERE digest = ? AND folder = ? AND key ISNULL"
                db.executemany(query, [(digest, other) for other in others])

    def marks(self) -> dict[bytes, bool]:
        return {digest: bool(spam) for digest, spam in self._db.execute("SELECT digest, spam FROM marks")}

    def note_marks(self, folder: str, marks: Mapping[str, bool]) -> None:
        """For some keys, whether their keyword says spam. The same keyword will teach nothing again."""
        query = "REPLACE INTO marks SELECT digest, ? FROM mail WHERE folder = ? AND key = ?"
        with self._db:
            self._db.executemany(query, [(spam, folder, key) for key, spam in marks.items()])

    def pin(self, folder: str, digests: Iterable[bytes]) -> None:
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO pinned VALUES (?, ?)", [(folder, d) for d in digests])

    def basis(self) -> Basis | None:
        query = "SELECT ifnull(basis, '') FROM inboxes WHERE inbox = ?"
        return Basis.parse(self._db.execute(query, [self._inbox]).fetchone()[0])

    def left(self, status: Status | None) -> list[str]:
        """The keys of the inbox's mail that has this status and may be moved, newest first."""
        query = """SELECT key FROM mail WHERE folder = ? AND key NOTNULL AND sure IS ?
            AND digest NOT IN (SELECT digest FROM pinned WHERE folder = ?) ORDER BY id DESC"""
        return [key for (key,) in self._db.execute(query, [self._inbox, status, self._inbox])]

    def note_basis(self, basis: Basis) -> None:
        """What the inbox is judged by from now on."""
        with self._db:
            self._db.execute("UPDATE inboxes SET basis = ? WHERE inbox = ?", [str(basis), self._inbox])

    def note_left(self, mail: Iterable[tuple[str, Status | None]]) -> None:
        """Record (key, status) for mail that stays in the inbox."""
        query = "UPDATE mail SET sure = ? WHERE folder = ? AND key = ?"
        with self._db:
            self._db.executemany(query, [(status, self._inbox, key) for key, status in mail])

    def reopen(self, keys: Iterable[str]) -> None:
        """This mail of the inbox is to be judged again."""
        self.note_left((key, None) for key in keys)

    def intend(self, source: str, keys: Sequence[str], target: str) -> list[Pending]:
        """Write down moves before making them."""
        with self._db as db:
            moves = []
            for key in keys:
                query = "SELECT digest FROM mail WHERE folder = ? AND key = ?"
                (digest,) = db.execute(query, [source, key]).fetchone()
                # What comes back counts as judged, or else the next run would undo the undoing.
                query = "INSERT INTO mail (folder, digest, since, sure) VALUES (?, ?, ?, ?)"
                status = None if source == self._inbox else Status.UNDONE
                id = db.execute(query, [target, digest, time.time(), status]).lastrowid or 0
                query = "INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?)"
                db.execute(query, [id, self._inbox, source, key, target, digest])
                moves.append(Pending(id, source, key, target, digest))
        return moves

    def pending(self) -> list[Pending]:
        query = "SELECT id, source, key, target, digest FROM pending WHERE inbox = ? ORDER BY id"
        return [Pending(*row) for row in self._db.execute(query, [self._inbox])]

    def copies(self, move: Pending) -> int:
        """How many of this message have reached the target since the move was written down."""
        query = "SELECT count(*) FROM mail WHERE digest = ? AND folder = ? AND key NOTNULL AND id > ?"
        return int(self._db.execute(query, [move.digest, move.target, move.id]).fetchone()[0])

    def finish(self, moves: Iterable[Pending]) -> None:
        with self._db as db:
            sorted_out = []
            for move in moves:
                db.execute("DELETE FROM pending WHERE id = ?", [move.id])
                self._note_former_key(move.source, move.key)
                query = """DELETE FROM mail
                    WHERE digest = ? AND folder = ? AND (key = ? OR key ISNULL AND id < ?)"""
                db.execute(query, [move.digest, move.source, move.key, move.id])
                if move.source == self._inbox:
                    sorted_out.append(Entry("moved", move.target, move.digest))
                else:
                    self.journal.note_brought_back(move.source, move.digest)
            self.journal.note(sorted_out)

    def cancel(self, moves: Iterable[Pending]) -> None:
        ids = [[move.id] for move in moves]
        with self._db as db:
            db.executemany("DELETE FROM pending WHERE id = ?", ids)
            db.executemany("DELETE FROM mail WHERE id = ?", ids)
