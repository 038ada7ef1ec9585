"""What the sorter remembers. It has a file of its own, so that training the model again loses none of it."""

import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import IntEnum
from typing import NamedTuple

from textnb.disk.memory import MemoryKind, open_memory
from textnb.errors import MailError
from textnb.mail.accounts import Account
from textnb.mail.sorting.basis import Basis
from textnb.mail.sorting.history import History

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
CREATE TABLE last_run (inbox TEXT, folder TEXT, digest BLOB);
CREATE INDEX last_run_by_digest ON last_run (digest);
-- `basis` is what the inbox was judged by, and `running` whether its last run is unfinished.
CREATE TABLE inboxes (inbox TEXT PRIMARY KEY, basis TEXT, running INTEGER NOT NULL DEFAULT 0);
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
def remembering(account: Account, inbox: str, *, dry_run: bool) -> Iterator["Memory"]:
    """The account's memory, which no other sorter has until the block ends. A dry run gets a copy."""
    with (
        open_memory(account.memory, MemoryKind(b"tnbs", _SCHEMA, MailError), dry_run=dry_run) as db,
        closing(sqlite3.connect(":memory:")) as empty,
    ):
        yield Memory(db, inbox, History(db if account.is_saved else empty))


class Memory:
    """The memory as the sorter of one inbox sees it. Each method is one transaction."""

    def __init__(self, db: sqlite3.Connection, inbox: str, history: History) -> None:
        self._db, self._inbox, self.history = db, inbox, history
        self.by_headers = bool(db.execute("PRAGMA user_version").fetchone()[0])
        with db:
            db.execute("INSERT OR IGNORE INTO inboxes (inbox) VALUES (?)", [inbox])
            db.execute("DELETE FROM mail WHERE since < ?", [time.time() - _KEEP_GONE_SECONDS])
        self._earlier: int = db.execute("SELECT ifnull(max(id), 0) FROM mail").fetchone()[0]

    def present(self, folder: str) -> dict[str, bytes]:
        """The digest of each key, oldest first."""
        query = "SELECT key, digest FROM mail WHERE folder = ? AND key NOTNULL ORDER BY id"
        return dict(self._db.execute(query, [folder]))

    def note_gone(self, folder: str, keys: Iterable[str]) -> None:
        query = """UPDATE mail SET key = NULL, since = ?, sure = CASE folder WHEN ? THEN sure END
            WHERE folder = ? AND key = ?"""
        with self._db:
            self._db.executemany(query, [(time.time(), self._inbox, folder, key) for key in keys])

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
                    brought = any(id <= self._earlier and place in others for place, _, id, *_ in rows)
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

    def note_corrected(self, folder: str, digests: Iterable[bytes], others: Collection[str]) -> None:
        with self._db as db:
            for digest in digests:
                db.execute("UPDATE mail SET brought = 0 WHERE digest = ? AND folder = ?", [digest, folder])
                db.execute("DELETE FROM last_run WHERE digest = ? AND inbox = ?", [digest, self._inbox])
                query = "DELETE FROM mail WHERE digest = ? AND folder = ? AND key ISNULL"
                db.executemany(query, [(digest, other) for other in others])

    def basis(self) -> Basis | None:
        query = "SELECT ifnull(basis, '') FROM inboxes WHERE inbox = ?"
        return Basis.parse(self._db.execute(query, [self._inbox]).fetchone()[0])

    def left(self, status: Status) -> list[str]:
        """The keys of the inbox's mail that was left with this status, newest first."""
        query = """SELECT key FROM mail WHERE folder = ? AND key NOTNULL AND sure = ?
            AND digest NOT IN (SELECT digest FROM pinned WHERE folder = ?) ORDER BY id DESC"""
        return [key for (key,) in self._db.execute(query, [self._inbox, status, self._inbox])]

    def note_basis(self, basis: Basis, stale: Iterable[str]) -> None:
        """What the inbox is judged by from now on, and the keys of the mail to judge again."""
        with self._db as db:
            db.execute("UPDATE inboxes SET basis = ? WHERE inbox = ?", [str(basis), self._inbox])
            query = "UPDATE mail SET sure = NULL WHERE folder = ? AND key = ?"
            db.executemany(query, [(self._inbox, key) for key in stale])

    def unjudged(self) -> list[str]:
        query = """SELECT key FROM mail WHERE folder = ? AND key NOTNULL AND sure ISNULL
            AND digest NOT IN (SELECT digest FROM pinned WHERE folder = ?) ORDER BY id"""
        return [key for (key,) in self._db.execute(query, [self._inbox] * 2)]

    def note_left(self, mail: Iterable[tuple[str, Status]]) -> None:
        """Record (key, status) for mail that stays in the inbox."""
        query = "UPDATE mail SET sure = ? WHERE folder = ? AND key = ?"
        with self._db:
            self._db.executemany(query, [(status, self._inbox, key) for key, status in mail])

    def reopen(self, status: Status) -> None:
        """The inbox's mail of this status is to be judged after all."""
        with self._db:
            self._db.execute(
                "UPDATE mail SET sure = NULL WHERE folder = ? AND sure = ?", [self._inbox, status]
            )

    def intend(self, source: str, keys: Sequence[str], target: str) -> list[Pending]:
        """Write down moves before making them. The first of a run from the inbox replaces the last run."""
        with self._db as db:
            query = "UPDATE inboxes SET running = ? WHERE inbox = ? AND running != ?"
            sorting = source == self._inbox
            if db.execute(query, [sorting, self._inbox, sorting]).rowcount and sorting:
                db.execute("DELETE FROM last_run WHERE inbox = ?", [self._inbox])
            moves = []
            for key in keys:
                query = "SELECT digest FROM mail WHERE folder = ? AND key = ?"
                (digest,) = db.execute(query, [source, key]).fetchone()
                # What comes back counts as judged, or else the next run would undo the undoing.
                query = "INSERT INTO mail (folder, digest, since, sure) VALUES (?, ?, ?, ?)"
                status = None if sorting else Status.UNDONE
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
            for move in moves:
                db.execute("DELETE FROM pending WHERE id = ?", [move.id])
                query = """DELETE FROM mail
                    WHERE digest = ? AND folder = ? AND (key = ? OR key ISNULL AND id < ?)"""
                db.execute(query, [move.digest, move.source, move.key, move.id])
                if move.source == self._inbox:
                    db.execute(
                        "INSERT INTO last_run VALUES (?, ?, ?)", [self._inbox, move.target, move.digest]
                    )
                else:
                    query = """DELETE FROM last_run WHERE rowid =
                        (SELECT rowid FROM last_run WHERE digest = ? AND inbox = ? AND folder = ?)"""
                    db.execute(query, [move.digest, self._inbox, move.source])

    def cancel(self, moves: Iterable[Pending]) -> None:
        ids = [[move.id] for move in moves]
        with self._db as db:
            db.executemany("DELETE FROM pending WHERE id = ?", ids)
            db.executemany("DELETE FROM mail WHERE id = ?", ids)

    def end_run(self) -> None:
        with self._db:
            self._db.execute("UPDATE inboxes SET running = 0 WHERE inbox = ? AND running", [self._inbox])

    def last_run(self) -> dict[str, list[bytes]]:
        """The digests of what went to each folder."""
        moved: dict[str, list[bytes]] = {}
        query = "SELECT folder, digest FROM last_run WHERE inbox = ? ORDER BY rowid"
        for folder, digest in self._db.execute(query, [self._inbox]):
            moved.setdefault(folder, []).append(digest)
        return moved
