"""Opening, locking and replacing a model file. SQLite's rollback journal makes every write all or nothing."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Literal

from textnb.disk.paths import expanded, uri_of
from textnb.disk.privacy import PRIVATE, closed_bits, restrict
from textnb.errors import ModelError
from textnb.store import schema
from textnb.store.schema import Position, Snapshot

# What a save may overwrite: only a model that has not learned since training, any model, or any file.
Replace = Literal["unlearned", "model", "anything"]

_PATIENCE_SECONDS = 120
# Closing any descriptor of a file drops the process's locks on it. So the only one that we open
# ourselves is the one that creates it, and no thread connects meanwhile.
_CREATING = threading.Lock()
# For each kind of model: the command that uses it, the one that makes it, and the class that opens it.
_KINDS = {
    "text": ("classify", "train", "Classifier"),
    "mail": ("classify", "train --mail", "textnb.mail.MailFilter"),
    "multi-label": ("classify", "train --multi-label", "Tagger"),
    "table": ("table classify", "table train", "a classifier of textnb.tables"),
    "network": ("net", "net fit", "textnb.tables.BayesianNetwork"),
}


class UnreadableError(ModelError):
    """The file is damaged, or was never a model."""


class ModelFile:
    """A connection to one model file, for one thread at a time."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False, closed: int = 0) -> None:
        """A file that is created lacks the `closed` permission bits."""
        self._db: sqlite3.Connection | None = None
        self._opened: tuple[int, ...] | None = None
        self.name = os.fspath(path)
        self._path = expanded(path).absolute()
        if create:
            with self._os_errors(), _CREATING, suppress(FileExistsError):
                flags = os.O_CREAT | os.O_EXCL | os.O_WRONLY
                os.close(os.open(self._path.resolve(), flags, 0o666 & ~closed))

    @property
    def path(self) -> str:
        return str(self._path)

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = self._opened = None

    def is_at(self, path: str | os.PathLike[str]) -> bool:
        return expanded(path).resolve() == self._path.resolve()

    def size(self) -> int:
        with self._os_errors():
            return self._path.stat().st_size

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator["Transaction"]:
        """A consistent view of the file. With `write`, changes are on disk when the block ends."""
        with self._sqlite_errors():
            with self._os_errors():
                db = self._connection()
            try:
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield Transaction(db, self)
                db.commit()
            finally:
                db.rollback()

    def restrict(self, closed: int) -> None:
        restrict(self._path, closed)

    def shrink(self) -> None:
        """Give back the space of a larger model that was replaced. Failing to is harmless."""
        with suppress(OSError, sqlite3.Error):
            db = self._connection()
            free, pages = (db.execute(f"PRAGMA {n}_count").fetchone()[0] for n in ("freelist", "page"))
            if free > pages / 5:
                db.execute("VACUUM")

    def _connection(self) -> sqlite3.Connection:
        """Connects anew after a fork, and when the file has changed: SQLite may miss a copy made over it."""
        status = self._path.stat()
        identity = (os.getpid(), status.st_dev, status.st_ino, status.st_ctime_ns)
        if self._db is None or identity != self._opened:
            self.close()
            if not self._path.is_file():
                raise ModelError(f"{self.name} is not a file. A model is one file: give its name.")
            with _CREATING:
                self._db = sqlite3.connect(
                    f"{uri_of(self._path)}?mode=rw",
                    uri=True,
                    timeout=_PATIENCE_SECONDS,
                    isolation_level=None,
                    check_same_thread=False,
                )
            # EXTRA also syncs the folder, without which a commit can be undone by a power cut.
            self._db.execute("PRAGMA synchronous = EXTRA")
            self._db.execute("PRAGMA secure_delete = ON")
            self._opened = identity
        return self._db

    @contextmanager
    def _os_errors(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, NotADirectoryError) as error:
            fix = (
                "Train one first, or name another file."
                if self._path.parent.is_dir()
                else "Its folder is missing."
            )
            raise ModelError(f"There is no model at {self.name}. {fix}") from error
        except OSError as error:
            raise ModelError(f"Cannot use the model {self.name}: {error.strerror}.") from error

    @contextmanager
    def _sqlite_errors(self) -> Iterator[None]:
        try:
            yield
        except (schema.DamageError, sqlite3.Error, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _TROUBLES:
                raise ModelError(f"Cannot use the model {self.name}: {error}. {_TROUBLES[code]}") from error
            if code == sqlite3.SQLITE_NOTADB:
                raise self.not_a_model() from error
            raise self.damaged(str(error)) from error

    def not_a_model(self) -> ModelError:
        return UnreadableError(f"{self.name} is not a textnb model. Check the path.")

    def damaged(self, cause: str) -> ModelError:
        return UnreadableError(f"The model {self.name} is damaged: {cause}. Restore a copy, or train again.")


_TROUBLES = {
    sqlite3.SQLITE_BUSY: f"Another program has held it for {_PATIENCE_SECONDS} seconds.",
    sqlite3.SQLITE_FULL: "Free some space; the model is as it was.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space; the model is as it was.",
    sqlite3.SQLITE_READONLY: "Writing needs permission for both the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "Check the permissions of the file and its folder.",
    sqlite3.SQLITE_PERM: "Check the permissions of the file and its folder.",
}


class Transaction:
    """The reads and writes of a locked file."""

    def __init__(self, db: sqlite3.Connection, file: ModelFile) -> None:
        self._db, self._file = db, file

    def is_blank(self) -> bool:
        """Whether nothing was ever saved here. Refuses what is neither that nor a model that we can read."""
        (application,) = self._db.execute("PRAGMA application_id").fetchone()
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if application != schema.APPLICATION_ID:
            # SQLite takes a file of one byte for an empty one.
            if self._file.size():
                raise self._file.not_a_model()
            return True
        schema.check_format(version, self._file.name)
        return False

    def position(self) -> Position:
        if self.is_blank():
            raise ModelError(f"{self._file.name} is empty: no model is saved in it. Train one first.")
        return schema.read_position(self._db)

    def snapshot(self, *kinds: str) -> Snapshot:
        """The stored model, which must be of one of these kinds."""
        self.position()
        snapshot = schema.read_snapshot(self._db)
        if snapshot.kind not in kinds:
            raise _wrong_kind(self._file.name, snapshot.kind, kinds[0])
        return snapshot

    def follows(self, earlier: Position) -> bool:
        return schema.follows(self._db, earlier)

    def records(self, since: Position, until: Position) -> list[bytes]:
        return schema.read_records(self._db, since, until)

    def append(self, position: Position, record: bytes) -> Position:
        return schema.append_record(self._db, position, record)

    def replace(self, snapshot: Snapshot) -> Position:
        # A mail model holds the words of private mail. If it replaces one, that one's mode was chosen.
        if snapshot.kind == "mail" and self.stored_kind() != "mail":
            self._file.restrict(PRIVATE)
        return schema.write_snapshot(self._db, snapshot)

    def stored_kind(self) -> str | None:
        return None if self.is_blank() else str(schema.read_manifest(self._db)["kind"])

    def check_replaceable(self, replace: Replace) -> None:
        if self.is_blank():
            return
        learned = self.position().records or schema.read_manifest(self._db)["learned"]
        if learned and replace == "unlearned":
            raise ModelError(
                f"{self._file.name} has learned since it was trained, and replacing it would lose that. "
                "Choose another file, or use --force."
            )


def load(path: str | os.PathLike[str], *kinds: str) -> Snapshot:
    """Read a model of a kind that keeps no journal."""
    with closing(ModelFile(path)) as file, file.transaction() as transaction:
        return transaction.snapshot(*kinds)


def exists(path: str | os.PathLike[str]) -> bool:
    """Whether something is stored there. The file is empty while another process starts a model in it."""
    try:
        return expanded(path).stat().st_size > 0 or not expanded(path).is_file()
    except OSError:
        return False


def stored_kind(path: str | os.PathLike[str]) -> str | None:
    with closing(ModelFile(path)) as file, file.transaction() as transaction:
        return transaction.stored_kind()


def replacing(force: bool) -> Replace:
    """What a command may overwrite."""
    return "anything" if force else "unlearned"


def check_replaceable(path: str | os.PathLike[str], replace: Replace) -> None:
    """Raise now what `save` would raise after all the work of training."""
    target = expanded(path)
    if not target.parent.is_dir():
        raise ModelError(f"Cannot save {path}: there is no folder {target.parent}. Create it first.")
    if os.path.exists(target):  # noqa: PTH110 (Path.exists raises where a folder is closed to us)
        with closing(ModelFile(path)) as file:
            try:
                with file.transaction() as transaction:
                    transaction.check_replaceable(replace)
            except UnreadableError as error:
                if replace != "anything":
                    fix = (
                        "To overwrite it, use --force." if replace == "unlearned" else "It is left as it is."
                    )
                    raise ModelError(f"{error} {fix}") from error


def save(
    path: str | os.PathLike[str], snapshot: Snapshot, sources: Iterable[str] = (), replace: Replace = "model"
) -> None:
    """Write in place, not by renaming, so that programs that have the file open see the new model.

    The file is no more open than the `sources` that the model was made from.
    """
    check_replaceable(path, replace)
    closed = closed_bits(sources, expanded(path))
    try:
        _save(path, snapshot, closed, replace)
    except UnreadableError:
        if replace != "anything":
            raise
        try:
            expanded(path).resolve().unlink()
        except OSError as error:
            raise ModelError(f"Cannot replace {path}: {error.strerror}.") from error
        _save(path, snapshot, closed, replace)


def _save(path: str | os.PathLike[str], snapshot: Snapshot, closed: int, replace: Replace) -> None:
    with closing(ModelFile(path, create=True, closed=PRIVATE if snapshot.kind == "mail" else closed)) as file:
        with file.transaction(write=True) as transaction:
            transaction.check_replaceable(replace)
            file.restrict(closed)
            transaction.replace(snapshot)
        file.shrink()


def _wrong_kind(name: str, kind: str, wanted: str) -> ModelError:
    """The message is for a user of the commands. The note, which only a traceback shows, is for a program."""
    if kind not in _KINDS:
        return ModelError(f"{name} is a {kind} model. Open it with a newer textnb.")
    (command, _, opener), (_, maker, _) = _KINDS[kind], _KINDS[wanted]
    error = ModelError(
        f"{name} is a {kind} model. Use it with `textnb {command}`, or make a {wanted} model with "
        f"`textnb {maker}`."
    )
    error.add_note(f"In Python, open it with {opener}.")
    return error
