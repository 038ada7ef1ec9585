"""What a gate remembers of each group, in one SQLite file. Every call of the gate is one transaction."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from textnb.core import limits
from textnb.disk.paths import uri_of
from textnb.disk.privacy import PRIVATE, restrict
from textnb.errors import ModelError
from textnb.gate.messages import Message

_APPLICATION_ID, _FORMAT = int.from_bytes(b"tnbG"), 1
_PATIENCE_SECONDS = 120
# A member is trusted after this many messages that were allowed, the first of them this many of the group's
# messages ago. By then, moderators have had time to report it.
_TRUST_MESSAGES, _TRUST_AGE = 2, 60
# A reported member is forgiven after this many more, with no block or report between. Moderators err, and
# stolen accounts are recovered, so with no end to it a group's regulars would become suspects one by one.
_FORGIVEN_AFTER = 10
# When SQLite moves a row to another page, it may leave a copy that no deletion erases. It never moves what
# overflows a page, so a page of padding goes before each lesson's vector and content.
_PAGE_BYTES = 512
# A group's time is the count of its messages, `checked`. The columns first, last, due and settled are times.
_SCHEMA = f"""
CREATE TABLE settings (name TEXT PRIMARY KEY, value);
CREATE TABLE groups (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, used INTEGER NOT NULL DEFAULT 0,
    checked INTEGER NOT NULL DEFAULT 0, flagged INTEGER NOT NULL DEFAULT 0,
    blocked INTEGER NOT NULL DEFAULT 0, settled INTEGER NOT NULL DEFAULT 0,
    revision INTEGER NOT NULL DEFAULT 0);
CREATE INDEX groups_by_use ON groups (used);
CREATE TABLE members (
    id INTEGER PRIMARY KEY, group_id INTEGER NOT NULL REFERENCES groups ON DELETE CASCADE,
    name TEXT NOT NULL, messages INTEGER NOT NULL DEFAULT 0, first INTEGER NOT NULL DEFAULT 0,
    last INTEGER NOT NULL DEFAULT 0, last_digest BLOB, doubted INTEGER NOT NULL DEFAULT 0,
    UNIQUE (group_id, name));
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY, group_id INTEGER NOT NULL REFERENCES groups ON DELETE CASCADE,
    digest BLOB NOT NULL, source TEXT NOT NULL, member TEXT NOT NULL, first INTEGER NOT NULL,
    due INTEGER NOT NULL, padding BLOB DEFAULT (zeroblob({_PAGE_BYTES})), vector BLOB,
    content TEXT NOT NULL, UNIQUE (group_id, digest));
CREATE TABLE strikes (
    member_id INTEGER NOT NULL REFERENCES members ON DELETE CASCADE,
    lesson_id INTEGER NOT NULL REFERENCES lessons ON DELETE CASCADE,
    PRIMARY KEY (member_id, lesson_id)) WITHOUT ROWID;
CREATE INDEX strikes_by_lesson ON strikes (lesson_id)
"""
_REPORTED = "EXISTS (SELECT 1 FROM strikes WHERE member_id = members.id)"
_TRUSTED = f"messages >= {_TRUST_MESSAGES} AND first <= :now - {_TRUST_AGE} AND NOT {_REPORTED}"


class Source(StrEnum):
    """Why a text is a lesson: a report, or a trusted member who sent it."""

    SPAM = "spam"
    HAM = "ham"
    TRUST = "trust"


class Row(NamedTuple):
    """A lesson as it is stored."""

    content: str
    source: str
    member: str
    # The encoder's, if the gate has one.
    vector: bytes | None
    # False while it only counts toward the cut-off.
    learned: bool


class Standing(NamedTuple):
    trusted: bool = False
    reported: bool = False
    # Their last message was flagged or blocked.
    doubted: bool = False
    # The bot gave no member.
    anonymous: bool = False


@contextmanager
def transaction(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """All or nothing, and one at a time. No connection outlives it, so none can cross a fork."""
    uri = f"{uri_of(path)}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=_PATIENCE_SECONDS, isolation_level=None)) as db:
            if create:
                restrict(path, PRIVATE)
                db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            # With the rollback journal, unlike a write-ahead log, this leaves no deleted text in the folder.
            db.execute("PRAGMA secure_delete = ON")
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("BEGIN IMMEDIATE")
            _check_format(db, path, create)
            yield db
            db.commit()
    except sqlite3.OperationalError as error:
        raise ModelError(
            f"Cannot use {path}: {error}. Check that it is there, its permissions and the free space."
        ) from error
    except sqlite3.DatabaseError as error:
        raise ModelError(
            f"{path} is damaged: {error}. Restore a copy, or delete it to start every group afresh."
        ) from error


def _check_format(db: sqlite3.Connection, path: Path, create: bool) -> None:
    if db.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
        if not create or db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise ModelError(f"{path} is not a gate's file. Give the gate a folder of its own.")
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {_FORMAT}")
        for statement in _SCHEMA.split(";"):
            db.execute(statement)
    if db.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
        raise ModelError(f"{path} was written by a newer textnb. Upgrade to open it.")


class Group:
    """One group's records, within a transaction. A group that has none reads as empty."""

    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        self._db, self.name = db, name
        query = "SELECT id, checked, flagged, blocked, settled, revision FROM groups WHERE name = ?"
        row: tuple[int, ...] = db.execute(query, [name]).fetchone() or (0,) * 6
        # `revision` changes whenever its rows as of `settled` may have.
        self._id, self.checked, self.flagged, self.blocked, self.settled, self.revision = row

    def _run(self, statement: str, **values: object) -> sqlite3.Cursor:
        return self._db.execute(statement, {"group": self._id, "now": self.checked, **values})

    def use(self) -> None:
        """Before anything is added. A new group may take the place of the one that was idle longest."""
        is_new = not self._id
        self._id = self._id or self._run("INSERT INTO groups (name) VALUES (:n)", n=self.name).lastrowid or 0
        self._run("UPDATE groups SET used = (SELECT max(used) + 1 FROM groups) WHERE id = :group")
        # Counting reads them all, and there are no more of them than the newest id.
        if is_new and self._id > limits.GATE_GROUPS:
            self._run(
                f"""DELETE FROM groups WHERE used = (SELECT min(used) FROM groups)
                AND (SELECT count(*) FROM groups) > {limits.GATE_GROUPS}"""
            )

    def standing(self, member: str) -> Standing:
        query = f"SELECT {_TRUSTED}, {_REPORTED}, doubted FROM members WHERE group_id = :group AND name = :m"
        row = self._run(query, m=member).fetchone()
        return Standing(*map(bool, row)) if row else Standing(anonymous=not member)

    def n_trusted(self) -> int:
        query = f"SELECT count(*) FROM members WHERE group_id = :group AND {_TRUSTED}"
        return int(self._run(query).fetchone()[0])

    def lesson_of(self, message: Message) -> tuple[Source | None, int]:
        """Why it is a lesson, if it is one, and for how many of the group's messages it has been."""
        query = "SELECT source, :now - first FROM lessons WHERE group_id = :group AND digest = :d"
        row = self._run(query, d=message.digest).fetchone()
        return (Source(row[0]), row[1]) if row else (None, 0)

    def sender_of(self, message: Message) -> str:
        """Who last sent it, as far as the records tell."""
        row = self._run(
            """SELECT name, last FROM members WHERE group_id = :group AND last_digest = :d UNION ALL
            SELECT member, first FROM lessons WHERE group_id = :group AND digest = :d AND source = 'trust'
            ORDER BY 2 DESC""",
            d=message.digest,
        ).fetchone()
        return str(row[0]) if row else ""

    def rows(self, time: int) -> list[Row]:
        """Its lessons as they were at that time, the oldest first. It is judged by those of `settled`."""
        query = """SELECT content, source, member, vector, due <= :time FROM lessons
            WHERE group_id = :group AND first <= :time ORDER BY id"""
        return [*map(Row._make, self._run(query, time=time))]

    def count(self, action: str) -> None:
        """One more message has been checked."""
        self.checked += 1
        self._run(
            """UPDATE groups SET checked = :now, flagged = flagged + (:a = 'flag'),
            blocked = blocked + (:a = 'block') WHERE id = :group""",
            a=action,
        )

    def note_sender(self, member: str, message: Message, action: str, standing: Standing) -> None:
        """An allowed message counts toward trust. After a block, a newcomer starts again."""
        id = self._member_id(member)
        self._run(
            "UPDATE members SET last = :now, last_digest = :d, doubted = :doubted WHERE id = :id",
            id=id,
            d=message.digest,
            doubted=action != "allow",
        )
        if standing.trusted:
            return
        if action == "block":
            self._set_back(member, _TRUST_MESSAGES if standing.reported else 0)
        elif action == "allow":
            self._run(
                """UPDATE members SET messages = messages + 1,
                first = CASE messages WHEN 0 THEN :now ELSE first END WHERE id = :id""",
                id=id,
            )
            self._run(
                f"""DELETE FROM strikes WHERE member_id = :id
                AND (SELECT messages FROM members WHERE id = :id) >= {_TRUST_MESSAGES + _FORGIVEN_AFTER}""",
                id=id,
            )

    def _set_back(self, member: str, messages: int) -> None:
        """No more than so many of their messages count toward trust."""
        query = "UPDATE members SET messages = min(messages, :n) WHERE group_id = :group AND name = :m"
        self._run(query, m=member, n=messages)

    def trust(self, member: str) -> None:
        self._run(
            f"UPDATE members SET messages = {_TRUST_MESSAGES}, first = :now - {_TRUST_AGE} WHERE id = :id",
            id=self._member_id(member),
        )

    def _member_id(self, member: str) -> int:
        self._run("INSERT OR IGNORE INTO members (group_id, name, last) VALUES (:group, :m, :now)", m=member)
        query = "SELECT id FROM members WHERE group_id = :group AND name = :m"
        return int(self._run(query, m=member).fetchone()[0])

    def add(self, message: Message, source: Source, member: str, vector: bytes | None, wait: int = 0) -> None:
        """It is learned once the group has had `wait` more messages. A lesson that is there is renewed."""
        self._run(
            """INSERT INTO lessons (group_id, digest, source, member, first, due, vector, content)
            VALUES (:group, :d, :source, :m, :now, :now + :wait, :vector, :content)
            ON CONFLICT (group_id, digest) DO UPDATE SET first = :now""",
            d=message.digest,
            source=source.value,
            m=member,
            wait=wait,
            vector=vector,
            content=message.content,
        )

    def remove(self, message: Message) -> int:
        """Its lesson, and so the strikes for it. Returns how many lessons that was."""
        return self._run(
            "DELETE FROM lessons WHERE group_id = :group AND digest = :d", d=message.digest
        ).rowcount

    def remove_trusted(self, member: str) -> int:
        """The lessons that rest on trust in this member. Returns how many they were."""
        query = "DELETE FROM lessons WHERE group_id = :group AND member = :m AND source = 'trust'"
        return self._run(query, m=member).rowcount

    def remove_member(self, member: str) -> int:
        """All that names them. The reports of their texts stay."""
        removed = self.remove_trusted(member)
        self._run("UPDATE lessons SET member = '' WHERE group_id = :group AND member = :m", m=member)
        self._run("DELETE FROM members WHERE group_id = :group AND name = :m", m=member)
        return removed

    def strike(self, member: str, message: Message) -> None:
        """The member has no trust while this text stands reported as spam, unless they are forgiven."""
        # Their trust comes back if the report is reversed. One of a blank message is not kept, and cannot be.
        self._set_back(member, _TRUST_MESSAGES if message.digest else 0)
        self._run(
            """INSERT OR IGNORE INTO strikes
            SELECT :id, id FROM lessons WHERE group_id = :group AND digest = :d""",
            id=self._member_id(member),
            d=message.digest,
        )

    def clear(self, message: Message) -> None:
        """Nobody is doubted for having sent this."""
        query = "UPDATE members SET doubted = 0 WHERE group_id = :group AND last_digest = :d"
        self._run(query, d=message.digest)

    def settle(self) -> None:
        """Drop the oldest of what is past the limits, and bring all the other lessons into use."""
        old = f"""SELECT id FROM (
            SELECT id, count(*) OVER newer AS n, sum(length(content)) OVER newer AS size FROM lessons
            WHERE group_id = :group WINDOW newer AS (PARTITION BY source ORDER BY first DESC, id DESC)
        ) WHERE n > {limits.GATE_LESSONS} OR size > {limits.GATE_CHARACTERS}"""
        for (id,) in self._run(old).fetchall():
            # A report that merely grew old gives no trust back.
            struck = "SELECT member_id FROM strikes WHERE lesson_id = :id"
            self._run(f"UPDATE members SET messages = 0 WHERE id IN ({struck})", id=id)
            self._run("DELETE FROM lessons WHERE id = :id", id=id)
        # Each kind has its own limit, so that a flood of newcomers pushes out no regular.
        for kind in ("<", ">="):
            self._run(
                f"""DELETE FROM members WHERE id IN (
                SELECT id FROM members WHERE group_id = :group AND messages {kind} {_TRUST_MESSAGES}
                ORDER BY last DESC, id DESC LIMIT -1 OFFSET {limits.GATE_MEMBERS})"""
            )
        # A counter could come to the same number twice, after a backup is put back.
        self.settled, self.revision = self.checked, secrets.randbits(63)
        self._run("UPDATE groups SET settled = :now, revision = :r WHERE id = :group", r=self.revision)
