"""What each run has moved and learned, to report it, to list it and to take it back."""

import json
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from textnb.core.document import Label
from textnb.mail.rules import RuleName

# "gathered" is good mail that it learned by itself. "held" is a lesson that awaits the user's word.
Action = Literal["moved", "learned", "gathered", "held"]

_MOST_ENTRIES, _MOST_MESSAGES = 20_000, 1_000
_SCHEMA = """
CREATE TABLE IF NOT EXISTS journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    inbox TEXT, run INTEGER, time REAL, action TEXT, folder TEXT, digest BLOB,
    label, subject TEXT NOT NULL DEFAULT '', message BLOB, before TEXT,
    fate TEXT       -- NULL while it stands; 'undone'; or for a move that the user reversed, 'corrected'
);
CREATE INDEX IF NOT EXISTS journal_by_digest ON journal (digest);
-- How many runs have ended, and when the last one that sorted did.
CREATE TABLE IF NOT EXISTS runs (inbox TEXT PRIMARY KEY, ended INTEGER NOT NULL DEFAULT 0, sorted REAL);
"""
# Releases 1.0 and 1.1 remembered the moves of one run. It becomes run 0, or if unfinished the next one.
_UPGRADE = """
BEGIN;
INSERT INTO journal (inbox, run, action, folder, digest)
    SELECT inbox, running, 'moved', folder, digest FROM last_run JOIN inboxes USING (inbox)
    ORDER BY last_run.rowid;
DROP TABLE last_run;
COMMIT;
"""
_FORGET_HELD = "DELETE FROM journal WHERE digest = ? AND action = 'held'"


@dataclass(frozen=True)
class Event:
    """What was done about one message, or in a dry run would be."""

    action: Literal["moved", "kept", "learned", "held", "dropped", "restored", "unlearned"]
    # Where the message was.
    id: str
    label: Label | None
    # Where it is now.
    folder: str
    subject: str
    # The one that overruled the model. An unsaved account has none.
    rule: RuleName | None = None


class Entry(NamedTuple):
    action: Action
    # The id of the folder where the message then lay.
    folder: str
    digest: bytes
    label: Label | None = None
    subject: str = ""
    message: bytes | None = None
    # What a lesson changed, as JSON can hold it.
    before: Any = None
    # These are known once it is written.
    id: int = 0
    time: float | None = None


class Journal:
    """That of one inbox. A run that is cut short and the next one, which finishes its work, count as one."""

    def __init__(self, db: sqlite3.Connection, inbox: str, *, keeps_text: bool) -> None:
        self._db, self._inbox, self._keeps_text = db, inbox, keeps_text
        db.executescript(_SCHEMA)
        if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'last_run'").fetchone():
            db.executescript(_UPGRADE)
        row = db.execute("SELECT ended + 1, sorted FROM runs WHERE inbox = ?", [inbox]).fetchone()
        self._run: int = row[0] if row else 1
        self.last_sorted: float | None = row[1] if row else None

    def end_run(self, *, sorted: bool) -> None:
        with self._db as db:
            when = time.time() if sorted else self.last_sorted
            db.execute("REPLACE INTO runs VALUES (?, ?, ?)", [self._inbox, self._run, when])
            query = """DELETE FROM journal WHERE id <= (SELECT max(id) FROM journal) - ?
                AND (action != 'held' OR fate NOTNULL)"""
            db.execute(query, [_MOST_ENTRIES])

    def note(self, entries: Iterable[Entry]) -> None:
        """One transaction, which also ends any that the caller has begun."""
        with self._db as db:
            for entry in entries:
                # A message has one lesson held at most.
                if entry.action in ("held", "gathered"):
                    db.execute(_FORGET_HELD, [entry.digest])
                text = (entry.subject, entry.message) if self._keeps_text else ("", None)
                row = self._inbox, self._run, time.time(), *entry[:4], *text, json.dumps(entry.before)
                db.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)", row)
            query = """UPDATE journal SET message = NULL WHERE id IN
                (SELECT id FROM journal WHERE message NOTNULL ORDER BY id DESC LIMIT -1 OFFSET ?)"""
            db.execute(query, [_MOST_MESSAGES])

    def note_settled(self, digest: bytes) -> None:
        """The model has learned this message, so a lesson that was held for it awaits no answer."""
        with self._db:
            self._db.execute(_FORGET_HELD, [digest])

    def describe_moves(self, moves: Iterable[tuple[bytes, Label | None, str]]) -> None:
        """Add (digest, label, subject) to moves of this run."""
        query = "UPDATE journal SET label = ?, subject = ? WHERE digest = ? AND action = 'moved' AND run = ?"
        rows = [(label, subject * self._keeps_text, digest, self._run) for digest, label, subject in moves]
        with self._db:
            self._db.executemany(query, rows)

    def note_brought_back(self, folder: str, digest: bytes) -> None:
        """Part of the caller's transaction."""
        query = """UPDATE journal SET fate = 'undone' WHERE id = (SELECT max(id) FROM journal
            WHERE digest = ? AND inbox = ? AND folder = ? AND action = 'moved' AND fate ISNULL)"""
        self._db.execute(query, [digest, self._inbox, folder])

    def note_reversed(self, digest: bytes) -> None:
        """Part of the caller's transaction."""
        query = """UPDATE journal SET fate = 'corrected'
            WHERE digest = ? AND inbox = ? AND action = 'moved' AND fate ISNULL"""
        self._db.execute(query, [digest, self._inbox])

    def note_undone(self, entries: Iterable[Entry]) -> None:
        query = "UPDATE journal SET fate = 'undone', message = NULL WHERE id = ?"
        with self._db:
            self._db.executemany(query, [[entry.id] for entry in entries])

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        query = f"""SELECT action, folder, digest, label, subject, message, before, id, time FROM journal
            WHERE inbox = ? AND {condition} ORDER BY id"""
        entries = map(Entry._make, self._db.execute(query, [self._inbox, *values]))
        return [entry._replace(before=json.loads(entry.before or "null")) for entry in entries]

    def standing(self, action: Action) -> list[Entry]:
        return self._entries("action = ? AND fate ISNULL", action)

    def last_run(self, *actions: Action) -> list[Entry]:
        """What stands of these actions, of the latest run that has any."""
        stands = f"action IN ({', '.join('?' * len(actions))}) AND fate ISNULL"
        latest = f"SELECT max(run) FROM journal WHERE inbox = ? AND {stands}"
        return self._entries(f"{stands} AND run = ({latest})", *actions, self._inbox, *actions)

    def own_move(self, digest: bytes) -> str | None:
        """The folder that we have moved a message to, if that move stands."""
        moves = self._entries("digest = ? AND action = 'moved' AND fate ISNULL", digest)
        return moves[-1].folder if moves else None

    def filed_as(self, digest: bytes) -> Label | None:
        """The label of our last move of a message, whatever became of it."""
        moves = self._entries("digest = ? AND action = 'moved'", digest)
        return moves[-1].label if moves else None

    def reversed_moves(self) -> list[Entry]:
        return self._entries("fate = 'corrected'")

    def refused(self) -> set[tuple[str, bytes]]:
        """(folder, digest) of each message whose latest lesson is held, or was dropped or taken back."""
        latest = "SELECT max(id) FROM journal WHERE action != 'moved' GROUP BY digest"
        entries = self._entries(f"id IN ({latest}) AND (action = 'held' OR fate NOTNULL)")
        return {(entry.folder, entry.digest) for entry in entries}
