"""Putting files under free names, and the journal by which a move is finished after a kill, or undone."""

import filecmp
import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from textnb.disk import moving
from textnb.disk.moving import Stamp, Unmovable
from textnb.disk.writing import clear_drafts
from textnb.sorting.memory import Filed, LibraryMemory, Move, MoveState, digest_of, folder_of, stamp_text


class Mover:
    """Never replaces a file: a second "a.txt" becomes "a (2).txt". A dry run only works the names out."""

    def __init__(self, *, dry_run: bool, merge_copies: bool = False) -> None:
        """With `merge_copies`, no second copy is made where one of those names holds the same bytes."""
        self.dry_run, self._merge_copies = dry_run, merge_copies
        self._namesakes: dict[Path, _Namesakes] = {}
        # In a dry run, the file that would be at each new path.
        self._planned: dict[Path, Path] = {}

    def put(
        self,
        path: Path,
        wanted: Path,
        stamp: Stamp | None,
        recording: Callable[[Path], AbstractContextManager[object]] = nullcontext,
    ) -> Path:
        """Move the file that has this stamp, or with none copy it, and return where it is.

        Each attempt runs inside `recording(target)`.
        """
        namesakes = self._namesakes.setdefault(wanted, _Namesakes(wanted, self._planned))
        while True:
            free = namesakes.first_free()
            copy = namesakes.copy_of(path) if self._merge_copies else None
            target = copy or free
            if self.dry_run:
                self._planned.setdefault(target, copy or path)
                return target
            target.parent.mkdir(parents=True, exist_ok=True)
            # Another program may take the name first.
            with suppress(FileExistsError), recording(target):
                if stamp and copy:
                    moving.remove(path, stamp)
                elif stamp:
                    moving.move(path, target, stamp)
                elif not copy:
                    moving.copy(path, target)
                return target


class _Namesakes:
    """The files "a.txt", "a (2).txt" and so on of one folder. Each is read at most once to find a copy."""

    def __init__(self, first: Path, planned: dict[Path, Path]) -> None:
        self._names, self._planned = moving.numbered(first), planned
        self._free = next(self._names)
        self._unread: defaultdict[int, list[Path]] = defaultdict(list)  # by size
        self._by_digest: dict[bytes, Path] = {}

    def first_free(self) -> Path:
        while self._free in self._planned or os.path.lexists(self._free):
            # A link is no copy: it may lead to the very file that is about to be removed.
            with suppress(OSError):
                if (taken := self._content(self._free)).is_file() and not self._free.is_symlink():
                    self._unread[taken.stat().st_size].append(self._free)
            self._free = next(self._names)
        return self._free

    def copy_of(self, path: Path) -> Path | None:
        """A name before the first free one that holds the file's bytes."""
        if (size := path.stat().st_size) not in self._unread:
            return None
        while self._unread[size]:
            name = self._unread[size].pop()
            with suppress(OSError):
                self._by_digest[_whole_digest(self._content(name))] = name
        # The copy may have changed since it was read, and filecmp remembers its answers.
        filecmp.clear_cache()
        copy = self._by_digest.get(_whole_digest(path))
        return copy if copy and filecmp.cmp(path, self._content(copy), shallow=False) else None

    def _content(self, name: Path) -> Path:
        return self._planned.get(name, name)


def _whole_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


class Journal:
    """Moves into and out of `root`, each written down first, so that the next run can finish or drop it."""

    def __init__(self, root: Path, memory: LibraryMemory, mover: Mover) -> None:
        self._root, self._memory, self._mover = root, memory, mover

    def _ends(self, move: Move) -> tuple[Path, Path]:
        """Where the file comes from, and where it goes."""
        outside, inside = Path(move.source), self._root / move.target
        return (inside, outside) if move.state is MoveState.UNDOING else (outside, inside)

    def make(self, move: Move, stamp: Stamp) -> Path:
        """Move the file under the first name that is free, and return that."""
        start, wanted = self._ends(move)
        return self._mover.put(start, wanted, stamp, partial(self._recording, move))

    @contextmanager
    def _recording(self, move: Move, end: Path) -> Iterator[None]:
        if move.state is MoveState.UNDOING:
            noted = self._memory.note_move(move._replace(source=str(end)))
        else:
            noted = self._memory.note_move(move._replace(target=end.relative_to(self._root).as_posix()))
        self._memory.commit()
        try:
            yield
        except (OSError, Unmovable):
            self._cancel(noted)
            raise
        self._finish(noted)

    def recover(self) -> Move | None:
        """Settle the move that a run was killed in, if there is one, and return it."""
        move = next((move for move in self._memory.last_run() if move.state is not MoveState.DONE), None)
        if move:
            start, end = self._ends(move)
            if not self._mover.dry_run:
                clear_drafts(end.parent)
            if self._has_arrived(move, start, end):
                self._finish(move)
            else:
                self._cancel(move)
        return move

    def _has_arrived(self, move: Move, start: Path, end: Path) -> bool:
        try:
            if end.is_symlink() or digest_of(end) != move.digest:
                # A file that has been edited since is known by the gap that it left.
                return not os.path.lexists(start)
        except OSError:
            return False
        with suppress(OSError, Unmovable):
            stamp = Stamp.of(start)
            if not self._mover.dry_run and filecmp.cmp(start, end, shallow=False):
                moving.remove(start, stamp)
        return True

    def _finish(self, move: Move) -> None:
        if move.state is MoveState.UNDOING:
            self._memory.drop_move(move)
            self._memory.note_gone(move.target)
            self._memory.note_undone(move.digest, folder_of(move.target), move.threshold)
            return
        path = self._root / move.target
        self._memory.note_move(move._replace(state=MoveState.DONE))
        filed = Filed("", move.digest, str(path.parent.stat().st_ino))
        with suppress(OSError):
            filed = filed._replace(stamp=stamp_text(path.stat()))
        self._memory.note_file(move.target, filed)

    def _cancel(self, move: Move) -> None:
        if move.state is MoveState.UNDOING:
            self._memory.note_move(move._replace(state=MoveState.DONE))
        else:
            self._memory.drop_move(move)
