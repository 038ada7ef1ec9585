"""The memory of a sorter, of files or of mail: an SQLite file that one run holds at a time."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from textnb.errors import TextnbError

_PATIENCE_SECONDS = 600


class MemoryKind(NamedTuple):
    """One sorter's kind of SQLite file."""

    # Four bytes that tell it from any other.
    mark: bytes
    # The statements that create its tables.
    schema: str
    error: type[TextnbError]


@contextmanager
def open_memory(path: Path, kind: MemoryKind, *, dry_run: bool) -> Iterator[sqlite3.Connection]:
    """A private file, made if need be, that no other run has until the block ends. A dry run gets a copy."""
    mark = int.from_bytes(kind.mark)
    try:
        if not dry_run:
            with suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)
        with closing(_copy(path, kind) if dry_run else _locked(path, kind)) as db:
            if db.execute("PRAGMA application_id").fetchone() != (mark,):
                if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    raise sqlite3.DatabaseError("another program wrote it")
                db.executescript(f"BEGIN; PRAGMA application_id = {mark}; {kind.schema} COMMIT;")
            yield db
    except sqlite3.OperationalError as error:
        raise kind.error(f"Cannot use {path}: {error}. Check its permissions and the free space.") from error
    except sqlite3.DatabaseError as error:
        raise kind.error(
            f"The sorter's memory {path} is damaged: {error}. Restore a copy, or delete it to start afresh."
        ) from error


def _locked(path: Path, kind: MemoryKind) -> sqlite3.Connection:
    end = time.monotonic() + _PATIENCE_SECONDS
    # Short waits, since Ctrl-C cannot end one.
    while time.monotonic() < end:
        db = sqlite3.connect(path, timeout=0.5)
        try:
            db.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            db.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        else:
            # The lock now outlasts each commit, and ends with the connection or the process.
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.commit()
            return db
    raise kind.error(f"Another sorter has held {path} for {_PATIENCE_SECONDS} seconds. Try again later.")


def _copy(path: Path, kind: MemoryKind) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:")
    if path.exists() and path.stat().st_size:
        with closing(_locked(path, kind)) as db:
            db.backup(copy)
    return copy
