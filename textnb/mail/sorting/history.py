"""What set-up has seen of an account, and what the next set-up will need. An unsaved account's is empty."""

import hashlib
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from textnb.core.document import Label
from textnb.core.labels import is_spam
from textnb.mail.judge import Caution
from textnb.mail.rules import Fact, junked, list_of
from textnb.mailbox.folders import Folder

_MOST_LESSONS, _MOST_SPAM = 2_000, 1_000
_SCHEMA = """
-- The keys that need no reading: of mail that was there before set-up, and of sent mail that has been read.
CREATE TABLE IF NOT EXISTS earlier (folder INTEGER, key TEXT, PRIMARY KEY (folder, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS folders (id INTEGER PRIMARY KEY, url TEXT UNIQUE, validity INTEGER);
CREATE TABLE IF NOT EXISTS facts (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS lists (name TEXT PRIMARY KEY, label TEXT) WITHOUT ROWID;
-- The user's corrections, to learn again after training, when the mail itself may be long deleted.
CREATE TABLE IF NOT EXISTS lessons (digest BLOB UNIQUE, label TEXT, message BLOB);
-- The spam that set-up has learned, newest first, since providers empty the junk folder.
CREATE TABLE IF NOT EXISTS spam (digest BLOB, message BLOB);
-- One row: the last self-test. `arrivals` is the memory's count of them at that time.
CREATE TABLE IF NOT EXISTS tested (shift REAL, strictness REAL, arrivals INTEGER);
"""


class Traces(NamedTuple):
    """What a lesson about one message changes here."""

    label: Label | None
    list_label: str | None
    sender_is_junked: bool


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

    def traces(self, digest: bytes, message: bytes) -> Traces:
        row = self._db.execute("SELECT label FROM lessons WHERE digest = ?", [digest]).fetchone()
        fact = junked(message)
        return Traces(row and row[0], self.list_label(message), bool(fact and self.knows(fact)))

    def note_lesson(self, digest: bytes, label: Label, message: bytes, filed_as: Label | None = None) -> None:
        """A list is left to the model once the user refiles its mail. Junking or rescuing one is not that."""
        home = self.list_label(message)
        refiled = filed_as == home != label and not is_spam(label)
        self.note_traces(digest, message, Traces(label, None if refiled else home, is_spam(label)))

    def note_traces(self, digest: bytes, message: bytes, traces: Traces) -> None:
        with self._db as db:
            db.execute("DELETE FROM lessons WHERE digest = ?", [digest])
            if traces.label is not None:
                row = db.execute("INSERT INTO lessons VALUES (?, ?, ?)", [digest, traces.label, message])
                db.execute("DELETE FROM lessons WHERE rowid <= ?", [(row.lastrowid or 0) - _MOST_LESSONS])
            db.execute("DELETE FROM lists WHERE name = ?", [list_of(message)])
            if traces.list_label:
                db.execute("INSERT INTO lists VALUES (?, ?)", [list_of(message), traces.list_label])
            if fact := junked(message):
                db.execute("DELETE FROM facts WHERE digest = ?", [_digest(fact)])
                if traces.sender_is_junked:
                    db.execute("INSERT INTO facts VALUES (?)", [_digest(fact)])

    def lessons(self) -> list[tuple[bytes, str, bytes]]:
        """(digest, label, message), oldest first."""
        return self._db.execute("SELECT digest, label, message FROM lessons ORDER BY rowid").fetchall()

    def spam(self) -> list[tuple[bytes, bytes]]:
        """(digest, message), newest first."""
        return self._db.execute("SELECT digest, message FROM spam ORDER BY rowid").fetchall()

    def note_spam(self, spam: Sequence[tuple[bytes, bytes]]) -> None:
        with self._db as db:
            db.execute("DELETE FROM spam")
            db.executemany("INSERT INTO spam VALUES (?, ?)", spam[:_MOST_SPAM])

    def caution(self) -> Caution:
        return next(map(Caution._make, self._db.execute("SELECT shift, strictness FROM tested")), Caution())

    def arrivals_at_test(self) -> int:
        return int(self._db.execute("SELECT ifnull(max(arrivals), 0) FROM tested").fetchone()[0])

    def note_test(self, caution: Caution, arrivals: int) -> None:
        with self._db as db:
            db.execute("DELETE FROM tested")
            db.execute("INSERT INTO tested VALUES (?, ?, ?)", [*caution, arrivals])
