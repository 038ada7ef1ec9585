"""What the sorter remembers of a library. Paths are stored as bytes, since a name need not be text."""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from textnb.disk.memory import MemoryKind, open_memory
from textnb.errors import ModelError
from textnb.sorting import SortingThreshold

# No folder has this path.
ANY_FOLDER = "/"
_RUNS_KEPT = 1000
# Reading the whole of every picture and film would take hours.
_END_BYTES = 128 * 1024
DIGESTED_BYTES = 2 * _END_BYTES
_SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- The columns are those of Filed.
CREATE TABLE files (
    path BLOB PRIMARY KEY, stamp TEXT NOT NULL, digest BLOB NOT NULL, ours TEXT
) WITHOUT ROWID;
-- What the model has counted of each example: it cannot be subtracted without this once the file is gone.
CREATE TABLE contents (digest BLOB PRIMARY KEY, kind TEXT NOT NULL, lacks INTEGER, text BLOB NOT NULL);
-- What the user has taken out of the library.
CREATE TABLE taken (digest BLOB PRIMARY KEY) WITHOUT ROWID;
-- The moves that were undone, and are not to be made again. A threshold may also be "auto".
CREATE TABLE undone (digest BLOB, folder BLOB, threshold REAL, PRIMARY KEY (digest, folder, threshold));
-- The columns are those of Move.
CREATE TABLE moves (
    id INTEGER PRIMARY KEY, run INTEGER, source BLOB, target BLOB, digest BLOB, modified INTEGER,
    threshold REAL, state TEXT
);
-- Why each file was left in its inbox. While its stamp and the library stay the same, it is not read again.
CREATE TABLE verdicts (path BLOB PRIMARY KEY, verdict TEXT NOT NULL) WITHOUT ROWID;
"""
# What turns that layout, which release 1.1 had, into the present one.
_UPGRADE = """
BEGIN;
ALTER TABLE moves ADD COLUMN kind TEXT NOT NULL DEFAULT 'sorted';
ALTER TABLE contents ADD COLUMN scanned INTEGER NOT NULL DEFAULT 0;
-- The text's sentence vector, from the encoder whose signature is the fact "vectors".
ALTER TABLE contents ADD COLUMN vector BLOB;
-- The folders that we made, and that an undo removes once they are empty.
CREATE TABLE made (folder BLOB PRIMARY KEY) WITHOUT ROWID;
-- Where each file of ours was before it went. If it comes back, as from a backup, it is still no example.
CREATE TABLE placed (digest BLOB, folder BLOB, PRIMARY KEY (digest, folder));
-- A rowid tells which rows are the oldest.
ALTER TABLE taken RENAME TO unordered;
CREATE TABLE taken (digest BLOB PRIMARY KEY);
INSERT INTO taken SELECT * FROM unordered;
DROP TABLE unordered;
DELETE FROM verdicts;
-- Its model has a label for each year, and is made again.
UPDATE facts SET value = '' WHERE name = 'model';
PRAGMA user_version = 1;
COMMIT;
"""


class Content(NamedTuple):
    # One word, such as "image", or none.
    kind: str
    text: str
    # Whether an extra that is not installed would give the text.
    lacks_extra: bool = False
    # Whether it is a PDF or a picture in which OCR has nothing more to find.
    scanned: bool = False


def digest_of(path: Path) -> bytes:
    """Of the file's size and both its ends. An empty file has only its name to be known by."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        start = file.read(_END_BYTES) or os.fsencode(path.name)
        file.seek(max(size - _END_BYTES, _END_BYTES))
        return hashlib.sha256(b"%d:%s%s" % (size, start, file.read(_END_BYTES))).digest()[:16]


def folder_of(path: str) -> str:
    """Paths inside the library have "/" on every system."""
    return path.rpartition("/")[0]


def stamp_text(status: os.stat_result) -> str:
    """Without ctime, which a backup, a tag or a change of permissions moves too."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


class Filed(NamedTuple):
    """A file of the library."""

    stamp: str
    digest: bytes
    # If we put it there, its folder's inode, which outlasts a new name. Otherwise it is an example.
    # The column is named `ours`.
    moved_inode: str | None


class Left(NamedTuple):
    """A file that stayed in its inbox, so that the next run need not read it."""

    # Its size, time and inode.
    stamp: list[int]
    digest: str
    # All else that the verdict rests on, apart from the examples.
    basis: list[Any]
    # An event's folder, probability, words and reason.
    verdict: list[Any]


class MoveState(StrEnum):
    """The values are stored. SORTING and UNDOING are written before the file is touched."""

    SORTING = "sorting"
    DONE = "done"
    UNDOING = "undoing"


class MoveKind(StrEnum):
    """The values are stored."""

    # The sorter chose the folder, so the file is no example. The others are.
    SORTED = "sorted"
    # By the user's answer, or by the user's own model.
    MOVED = "moved"
    COPIED = "copied"
    # The folder had the same bytes already, and the file was only removed.
    MERGED = "merged"


class Move(NamedTuple):
    id: int | None
    run: int
    # Where it was: the whole path, unless that too is inside the library.
    source: str
    # The path inside the library.
    target: str
    digest: bytes
    modified: int
    threshold: SortingThreshold
    state: MoveState = MoveState.SORTING
    kind: MoveKind = MoveKind.SORTED


@contextmanager
def remembering(path: Path, *, dry_run: bool) -> Iterator["LibraryMemory"]:
    """The memory, which no other run has until the block ends. A dry run gets a copy."""
    with open_memory(path, MemoryKind(b"tnbf", _SCHEMA, ModelError), dry_run=dry_run) as db:
        # Neither the file nor a journal beside it is to keep the text of a deleted file.
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA journal_size_limit = 0")
        if db.execute("PRAGMA user_version").fetchone() == (0,):
            db.executescript(_UPGRADE)
        yield LibraryMemory(db)
        db.commit()


class LibraryMemory:
    """Changes last once they are committed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.commit = db.commit

    def as_bytes(self) -> bytes:
        self._db.commit()
        return self._db.serialize()

    def fact(self, name: str) -> str:
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else ""

    def note_fact(self, name: str, value: str) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", [name, value])

    def files(self) -> dict[str, Filed]:
        # A stamp of release 1.1 has a fourth part, the ctime.
        return {
            os.fsdecode(path): Filed(" ".join(stamp.split()[:3]), *rest)
            for path, stamp, *rest in self._db.execute("SELECT * FROM files")
        }

    def note_file(self, path: str, file: Filed) -> None:
        self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", [os.fsencode(path), *file])
        self._db.execute("DELETE FROM taken WHERE digest = ?", [file.digest])
        self._db.execute(
            "DELETE FROM placed WHERE digest = ? AND folder = ?", [file.digest, ANY_FOLDER.encode()]
        )

    def note_gone(self, path: str) -> None:
        self._db.execute("DELETE FROM files WHERE path = ?", [os.fsencode(path)])

    def note_taken(self, digests: Iterable[bytes]) -> None:
        self._db.executemany("REPLACE INTO taken VALUES (?)", zip(digests))

    def was_taken(self, digest: bytes) -> bool:
        return bool(self._db.execute("SELECT 1 FROM taken WHERE digest = ?", [digest]).fetchone())

    def note_placed(self, places: Iterable[tuple[bytes, str]]) -> None:
        rows = ((digest, os.fsencode(folder)) for digest, folder in places)
        self._db.executemany("REPLACE INTO placed VALUES (?, ?)", rows)

    def placed(self) -> set[tuple[bytes, str]]:
        return {(digest, os.fsdecode(folder)) for digest, folder in self._db.execute("SELECT * FROM placed")}

    def trim(self, kept: int) -> None:
        """Drop all but the latest records of each kind, unless their file is in the library or an inbox."""
        here = {digest for (digest,) in self._db.execute("SELECT digest FROM files")}
        here.update(bytes.fromhex(left.digest) for left in self.verdicts().values())
        for table in "taken", "placed", "undone", "moves":
            query = f"SELECT rowid, digest FROM {table} ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            old = [row for row, digest in self._db.execute(query, [kept]) if digest not in here]
            self._db.executemany(f"DELETE FROM {table} WHERE rowid = ?", zip(old))

    def content(self, digest: bytes) -> Content | None:
        query = "SELECT kind, text, lacks, scanned FROM contents WHERE digest = ?"
        row = self._db.execute(query, [digest]).fetchone()
        return Content(row[0], zlib.decompress(row[1]).decode(), *map(bool, row[2:])) if row else None

    def text(self, digest: bytes) -> str:
        return content.text if (content := self.content(digest)) else ""

    def blanks(self) -> dict[bytes, Content]:
        """The contents that have no text."""
        query = "SELECT digest, kind, lacks, scanned FROM contents WHERE text = ?"
        rows = self._db.execute(query, [zlib.compress(b"")])
        return {digest: Content(kind, "", *map(bool, flags)) for digest, kind, *flags in rows}

    def kinds(self) -> dict[bytes, str]:
        return dict(self._db.execute("SELECT digest, kind FROM contents"))

    def note_content(self, digest: bytes, content: Content) -> None:
        row = [
            digest,
            content.kind,
            content.lacks_extra,
            zlib.compress(content.text.encode()),
            content.scanned,
        ]
        self._db.execute("REPLACE INTO contents VALUES (?, ?, ?, ?, ?, NULL)", row)

    def vectors(self) -> dict[bytes, bytes]:
        return dict(self._db.execute("SELECT digest, vector FROM contents WHERE vector NOTNULL"))

    def note_vector(self, digest: bytes, vector: bytes) -> None:
        self._db.execute("UPDATE contents SET vector = ? WHERE digest = ?", [vector, digest])

    def drop_vectors(self) -> None:
        self._db.execute("UPDATE contents SET vector = NULL WHERE vector NOTNULL")

    def drop_contents(self) -> None:
        """The next run reads each file again."""
        self._db.execute("DELETE FROM contents")
        self._db.execute("UPDATE files SET stamp = ''")
        self.note_fact("model", "")

    def drop_unused_contents(self) -> None:
        self._db.execute(
            "DELETE FROM contents WHERE digest NOT IN (SELECT digest FROM files WHERE ours ISNULL)"
        )

    def moves(self) -> list[Move]:
        """All that can be undone, the oldest first."""
        return self._moves("TRUE")

    def last_run(self) -> list[Move]:
        return self._moves("run = (SELECT max(run) FROM moves)")

    def unfinished(self) -> Move | None:
        """Each run begins by settling this one, so there is never a second."""
        return next(iter(self._moves(f"state != '{MoveState.DONE}'")), None)

    def _moves(self, condition: str) -> list[Move]:
        rows = self._db.execute(f"SELECT * FROM moves WHERE {condition} ORDER BY id")
        return [
            Move._make(
                [id, run, *map(os.fsdecode, (source, target)), *rest, MoveState(state), MoveKind(kind)]
            )
            for id, run, source, target, *rest, state, kind in rows
        ]

    def note_move(self, move: Move) -> Move:
        row = [*move[:2], os.fsencode(move.source), os.fsencode(move.target), *move[4:]]
        return move._replace(id=self._db.execute(f"REPLACE INTO moves VALUES (?{', ?' * 8})", row).lastrowid)

    def drop_move(self, move: Move) -> None:
        self._db.execute("DELETE FROM moves WHERE id = ?", [move.id])

    def drop_history(self) -> None:
        self._db.execute("DELETE FROM moves")

    def note_made(self, folder: str) -> None:
        self._db.execute("REPLACE INTO made VALUES (?)", [os.fsencode(folder)])

    def made(self) -> list[str]:
        """A folder comes before the one that holds it."""
        return [os.fsdecode(row[0]) for row in self._db.execute("SELECT * FROM made ORDER BY folder DESC")]

    def drop_made(self, folder: str) -> None:
        self._db.execute("DELETE FROM made WHERE folder = ?", [os.fsencode(folder)])

    def next_run(self) -> int:
        run: int = self._db.execute("SELECT ifnull(max(run), 0) + 1 FROM moves").fetchone()[0]
        self._db.execute("DELETE FROM moves WHERE run < ?", [run - _RUNS_KEPT])
        return run

    def note_undone(self, digest: bytes, folder: str, threshold: SortingThreshold) -> None:
        self._db.execute("REPLACE INTO undone VALUES (?, ?, ?)", [digest, os.fsencode(folder), threshold])

    def was_undone(self, digest: bytes, folder: str, threshold: SortingThreshold) -> bool:
        query = "SELECT 1 FROM undone WHERE digest = ? AND folder = ? AND threshold = ?"
        return bool(self._db.execute(query, [digest, os.fsencode(folder), threshold]).fetchone())

    def verdicts(self) -> dict[str, Left]:
        rows = self._db.execute("SELECT * FROM verdicts")
        return {os.fsdecode(path): Left(*json.loads(row)) for path, row in rows}

    def note_verdicts(self, verdicts: dict[str, Left]) -> None:
        """These replace all that were kept."""
        self._db.execute("DELETE FROM verdicts")
        rows = ((os.fsencode(path), json.dumps(row)) for path, row in verdicts.items())
        self._db.executemany("INSERT INTO verdicts VALUES (?, ?)", rows)
