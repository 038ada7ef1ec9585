"""What set-up has seen of an account, and what the next set-up will need. An unsaved account's is empty."""

import hashlib
import sqlite3
from collections.abc import Iterable, Mapping

from textnb.core.document import Label
from textnb.core.labels import is_spam
from textnb.mail.rules import Fact, list_of
from textnb.mailbox.folders import Folder

_MOST_LESSONS = 2_000
_SCHEMA = """
-- The keys that need no reading: of mail that was there before set-up, and of sent mail that has been read.
CREATE TABLE IF NOT EXISTS earlier (folder INTEGER, key TEXT, PRIMARY KEY (folder, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS folders (id INTEGER PRIMARY KEY, url TEXT UNIQUE, validity INTEGER);
CREATE TABLE IF NOT EXISTS facts (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS lists (name TEXT PRIMARY KEY, label TEXT) WITHOUT ROWID;
-- The user's corrections, to learn again after training, when the mail itself may be long deleted.
CREATE TABLE IF NOT EXISTS lessons (digest BLOB UNIQUE, label TEXT, message BLOB);
"""


def _digest(fact: Fact) -> bytes:
    return hashlib.sha256(ascii(fact).encode()).digest()[:12]


class History:
    """Each method is one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._db.executescript(_SCHEMA)

    def _number(self, folder: Folder) -> int | None:
        query = "SELECT id FROM folders WHERE url = ? AND validity = ?"
        return next((int(id) for (id,) in self._db.execute(query, [folder.id, folder.validity])), None)

    def folders(self) -> set[str]:
        return {url for (url,) in self._db.execute("SELECT url FROM folders")}

    def earlier(self, folder: Folder) -> set[str] | None:
        """For a folder that has been listed. None if it is new to us, or its mail has new keys."""
        if (number := self._number(folder)) is None:
            return None
        return {key for (key,) in self._db.execute("SELECT key FROM earlier WHERE folder = ?", [number])}

    def note_earlier(self, folder: Folder, keys: Iterable[str]) -> None:
        with self._db as db:
            if (number := self._number(folder)) is None:
                query = "DELETE FROM earlier WHERE folder = (SELECT id FROM folders WHERE url = ?)"
                db.execute(query, [folder.id])
                query = "REPLACE INTO folders (url, validity) VALUES (?, ?)"
                number = db.execute(query, [folder.id, folder.validity]).lastrowid
            db.executemany("INSERT OR IGNORE INTO earlier VALUES (?, ?)", [(number, key) for key in keys])

    def forget_earlier(self, folder: Folder) -> None:
        """From now on, none of a listed folder's mail counts as earlier."""
        self.note_earlier(folder, [])
        with self._db as db:
            db.execute("DELETE FROM earlier WHERE folder = ?", [self._number(folder)])

    def note_facts(self, facts: Iterable[Fact]) -> None:
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO facts VALUES (?)", [[_digest(fact)] for fact in facts])

    def knows(self, fact: Fact) -> bool:
        return bool(self._db.execute("SELECT 1 FROM facts WHERE digest = ?", [_digest(fact)]).fetchone())

    def note_lists(self, homes: Mapping[str, str]) -> None:
        with self._db as db:
            db.execute("DELETE FROM lists")
            db.executemany("INSERT INTO lists VALUES (?, ?)", homes.items())

    def list_label(self, message: bytes) -> str | None:
        rows = self._db.execute("SELECT label FROM lists WHERE name = ?", [list_of(message)])
        return next((str(label) for (label,) in rows), None)

    def note_lesson(self, digest: bytes, label: Label, message: bytes) -> None:
        """A list whose good mail the user has put elsewhere is left to the model."""
        with self._db as db:
            if not is_spam(label):
                db.execute("DELETE FROM lists WHERE name = ? AND label != ?", [list_of(message), label])
            row = db.execute("REPLACE INTO lessons VALUES (?, ?, ?)", [digest, label, message]).lastrowid or 0
            db.execute("DELETE FROM lessons WHERE rowid <= ?", [row - _MOST_LESSONS])

    def lessons(self) -> list[tuple[str, bytes]]:
        """(label, message), oldest first."""
        return self._db.execute("SELECT label, message FROM lessons ORDER BY rowid").fetchall()
