"""Where a library's model and memory are kept: in the user's data folder, since a library may be shared.

The library holds only a random id, by which it is known under a new name. A copy has the same id, so an index
says where each library of that id was last seen. The folder of `classify --move-to` gets no id, and is known
by its path or its inode.
"""

import filecmp
import os
import re
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from textnb.core.progress import Notice, Progress
from textnb.disk import moving
from textnb.disk.memory import MemoryKind, open_memory
from textnb.disk.paths import data_folder, expanded
from textnb.disk.writing import clear_drafts, write_file
from textnb.errors import ModelError
from textnb.sorting.memory import LibraryMemory, remembering

_HIDDEN = ".textnb"
_INDEX = MemoryKind(
    b"tnbi", "CREATE TABLE libraries (name TEXT PRIMARY KEY, id TEXT, root BLOB, inode TEXT);", ModelError
)


class Home(NamedTuple):
    model: Path
    # Whether it is opened for a copy of its library, which has no moves of its own to undo.
    borrowed: bool = False

    @property
    def memory(self) -> Path:
        return Path(f"{self.model}.library")

    def files(self) -> set[Path]:
        """With -m, they may lie in an inbox or among the examples."""
        return {Path(f"{file}{log}") for file in (self.model, self.memory) for log in ("", "-journal")}

    @contextmanager
    def opened(self, *, dry_run: bool) -> Iterator[LibraryMemory]:
        if not dry_run:
            self.model.parent.mkdir(0o700, parents=True, exist_ok=True)
        with remembering(self.memory, dry_run=dry_run) as memory:
            if self.borrowed:
                memory.drop_history()
            yield memory


class _Seen(NamedTuple):
    """A row of the index."""

    # Of its folder in the data folder.
    name: str
    id: str
    root: bytes
    # A new name on the same disk keeps it.
    inode: str

    @property
    def home(self) -> Home:
        return Home(_libraries() / self.name / "model")


def named_home(model_path: str) -> Home:
    return Home(expanded(model_path).resolve())


def is_known(root: Path) -> bool:
    """Whether anything has been sorted into this folder without -m."""
    return home_of(root, Progress(), dry_run=True).memory.exists()


def home_of(root: Path, progress: Progress, *, dry_run: bool, give_id: bool = False) -> Home:
    """The library's own. Unless this is a dry run, one that release 1.1 left in the library is moved."""
    inside = _home_inside(root)
    if not dry_run:
        _libraries().mkdir(0o700, parents=True, exist_ok=True)
    # The index is also the lock that keeps two first runs from making two homes.
    with open_memory(_libraries() / "index", _INDEX, dry_run=dry_run) as index:
        if (give_id or inside) and not (dry_run or _id_of(root)):
            try:
                (root / _HIDDEN).mkdir(exist_ok=True)
                write_file(root / _HIDDEN / "id", f"{secrets.token_hex(16)}\n".encode())
            except OSError:
                # A shared library may be open to us only further down. It does without an id.
                if inside:
                    raise
        home = _looked_up(root, index, dry_run)
        if not inside:
            return home
        if dry_run:
            return home if home.memory.exists() else inside
        _move_out(inside, home, progress)
        return home


def _libraries() -> Path:
    return data_folder().resolve() / "libraries"


def _id_of(root: Path) -> str:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        return (root / _HIDDEN / "id").read_bytes()[:32].decode("latin-1")
    return ""


def _home_inside(root: Path) -> Home | None:
    """That of release 1.1. In a shared library it may be another user's."""
    home = Home(root / _HIDDEN / "model")
    return home if os.access(home.memory, os.R_OK | os.W_OK) else None


def _looked_up(root: Path, index: sqlite3.Connection, dry_run: bool) -> Home:
    name = f"{re.sub(r'[^A-Za-z0-9]+', '', root.name)[:40] or 'library'}-{secrets.token_hex(4)}"
    here = _Seen(name, _id_of(root), os.fsencode(root), str(root.stat().st_ino) if root.exists() else "")
    query = """
        SELECT * FROM libraries WHERE CASE id WHEN '' THEN root = :root OR inode = :inode ELSE id = :id END
        ORDER BY id DESC, rowid DESC
    """
    rows = [*map(_Seen._make, index.execute(query, here._asdict()))]
    # An inode may have been given out again, and must not keep a memory of 1.1 from its place.
    rows = [row for row in rows if row.id or not _home_inside(root)]
    others = [row for row in rows if _is_elsewhere(row, root)]
    vacated = [row for row in rows if row not in others]
    same = [row for row in vacated if row.root == here.root] or [r for r in vacated if r.inode == here.inode]
    if same:
        here = here._replace(name=same[0].name)
    elif source := next((row for row in vacated + others if row.id and row.home.memory.exists()), None):
        # One that has come from another disk may also be a copy of one that was renamed or unplugged,
        # so it too gets a memory of its own. Only a plain copy has nothing to undo.
        original = source.home._replace(borrowed=source in others)
        if dry_run:
            return original
        # The memory knows which files textnb filed, and those must teach nothing in a copy either.
        here.home.model.parent.mkdir(0o700)
        with original.opened(dry_run=True) as memory:
            write_file(here.home.memory, memory.as_bytes(), mode=0o600)
        if not original.borrowed:
            # No run may ever come to erase the words of its deleted files.
            with original.opened(dry_run=False) as memory:
                memory.drop_contents()
            original.model.unlink(missing_ok=True)
    if here not in rows:
        index.execute("REPLACE INTO libraries VALUES (?, ?, ?, ?)", here)
        index.commit()
    return here.home


def _is_elsewhere(row: _Seen, root: Path) -> bool:
    """Whether that library is still where it was, and is not this one by another spelling."""
    old = Path(os.fsdecode(row.root))
    with suppress(OSError):
        return _id_of(old) == row.id and not old.samefile(root)
    return False


def _move_out(inside: Home, home: Home, progress: Progress) -> None:
    """Each file is whole in its new place before it leaves the old, and the memory leaves last."""
    home.model.parent.mkdir(0o700, exist_ok=True)
    clear_drafts(home.model.parent)
    # Opening it waits for a run of 1.1, and takes back what a killed one left half written.
    with remembering(inside.memory, dry_run=True):
        pass
    if not home.memory.exists():
        moving.copy(inside.memory, home.memory)
    elif not filecmp.cmp(inside.memory, home.memory, shallow=False):
        advice = "An older textnb has made it since. Upgrade that one, and delete the file and its model."
        progress.tell(Notice("warning", f"{inside.memory} is not used, but holds private text. {advice}"))
        return
    with suppress(FileExistsError, FileNotFoundError):
        moving.copy(inside.model, home.model)
    for file in [*inside.files() - {inside.memory}, inside.memory]:
        file.unlink(missing_ok=True)
    progress.tell(Notice("note", f"The sorter's model and memory have moved to {home.model.parent}."))
