"""Moves into and out of a library, each written down first: so it can be finished after a kill, or undone."""

import errno
import filecmp
import hashlib
import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from textnb.disk import moving
from textnb.disk.moving import Stamp, Unmovable
from textnb.disk.writing import clear_drafts
from textnb.sorting import SortingThreshold
from textnb.sorting.memory import (
    Filed,
    LibraryMemory,
    Move,
    MoveKind,
    MoveState,
    digest_of,
    folder_of,
    stamp_text,
)

# What a file manager leaves in a folder that it has shown.
_VIEW_FILES = {".DS_Store", "._.DS_Store", "Thumbs.db", "desktop.ini", ".directory"}


class Journal:
    """Never replaces a file: a second "a.txt" becomes "a (2).txt". A dry run only works the names out."""

    def __init__(self, root: Path, memory: LibraryMemory, *, dry_run: bool) -> None:
        """Settles the move that an earlier run was killed in."""
        self._root, self._memory, self._dry_run = root, memory, dry_run
        self._namesakes: dict[Path, _Namesakes] = {}
        # In a dry run, the file that would be at each new path.
        self._planned: dict[Path, Path] = {}
        self._seen = {""}
        self.interrupted = memory.unfinished()
        if self.interrupted:
            self._recover(self.interrupted)
        for folder in memory.made():
            if not os.path.lexists(root / folder):
                memory.drop_made(folder)
        # The moves of one number are undone together. A run that was killed goes on under its own.
        if self.interrupted and self.interrupted.state is MoveState.SORTING:
            self.number = self.interrupted.run
        else:
            self.number = memory.next_run()

    def know(self, folders: Iterable[str]) -> None:
        """These are there now. One that goes was renamed or removed by the user, and is not made again."""
        self._seen.update(folders)

    def file(
        self,
        path: Path,
        folder: str,
        stamp: Stamp,
        kind: MoveKind,
        threshold: SortingThreshold = 0,
        *,
        merge: bool = False,
    ) -> Path:
        """Put a file in a folder of the library, under the first name that is free, and return its path."""
        source, target = self._as_source(path), f"{folder}/{path.name}"
        move = Move(None, self.number, source, target, digest_of(path), stamp.modified, threshold, kind=kind)
        return self._put(move, path, self._root / target, None if kind is MoveKind.COPIED else stamp, merge)

    def take_back(self, move: Move, stamp: Stamp) -> Path:
        """Return where the file is again. A copy whose original is still there is only removed."""
        return self._put(
            move._replace(state=MoveState.UNDOING),
            self._root / move.target,
            self._root / move.source,
            None if move.kind is MoveKind.MERGED else stamp,
            merge=move.kind is MoveKind.COPIED,
        )

    def _put(self, move: Move, path: Path, wanted: Path, stamp: Stamp | None, merge: bool) -> Path:
        """Move the file that has this stamp, or with none copy it, and return where it is.

        With `merge`, no second copy is made where one of the numbered names holds the same bytes.
        """
        namesakes = self._namesakes.setdefault(wanted, _Namesakes(wanted, self._planned))
        while True:
            free = namesakes.first_free()
            copy = namesakes.copy_of(path) if merge else None
            target = copy or free
            if self._dry_run:
                self._planned.setdefault(target, copy or path)
                return target
            if copy and not stamp:
                return copy
            # Another program may take the name first.
            with suppress(FileExistsError), self._recording(move, target, merged=bool(copy)):
                if stamp and copy:
                    moving.remove(path, stamp)
                elif stamp:
                    moving.move(path, target, stamp)
                else:
                    moving.copy(path, target)
                return target

    def _as_source(self, path: Path) -> str:
        """An inbox inside the library goes with it to a new name or place."""
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    @contextmanager
    def _recording(self, move: Move, end: Path, merged: bool) -> Iterator[None]:
        if move.state is MoveState.UNDOING:
            end.parent.mkdir(parents=True, exist_ok=True)
            move = move._replace(source=self._as_source(end))
        else:
            target = end.relative_to(self._root).as_posix()
            move = move._replace(target=target, kind=MoveKind.MERGED if merged else move.kind)
            self._make_folder(folder_of(target))
        noted = self._memory.note_move(move)
        self._memory.commit()
        try:
            yield
        except (OSError, Unmovable):
            self._cancel(noted)
            raise
        self._finish(noted)

    def _make_folder(self, folder: str) -> None:
        if not (self._root / folder).is_dir():
            if folder in self._seen:
                raise Unmovable("its folder has just been renamed or removed")
            self._make_folder(folder_of(folder))
            if os.path.lexists(self._root / folder):
                raise OSError(errno.ENOTDIR, f"{self._root / folder} is no folder")
            self._memory.note_made(folder)
            self._memory.commit()
            (self._root / folder).mkdir(exist_ok=True)
        self._seen.add(folder)

    def _remove_made_folders(self, target: str) -> None:
        """Those that we made on the way to this file, if they are now empty."""
        for folder in () if self._dry_run else self._memory.made():
            if target.startswith(f"{folder}/"):
                with suppress(OSError):
                    inside = [*(self._root / folder).iterdir()]
                    if {path.name for path in inside} <= _VIEW_FILES:
                        for path in inside:
                            path.unlink()
                    (self._root / folder).rmdir()
                    self._memory.drop_made(folder)
                    self._seen.discard(folder)

    def _recover(self, move: Move) -> None:
        start, end = self._root / move.source, self._root / move.target
        keeps_start = move.kind is MoveKind.COPIED
        if move.state is MoveState.UNDOING:
            start, end, keeps_start = end, start, move.kind is MoveKind.MERGED
        if not self._dry_run:
            clear_drafts(end.parent)
        if not _has_arrived(move, start, end):
            self._cancel(move)
            return
        with suppress(OSError, Unmovable):
            moving.check_kind(start)
            moving.check_kind(end)
            stamp = Stamp.of(start)
            if not (self._dry_run or keeps_start) and filecmp.cmp(start, end, shallow=False):
                moving.remove(start, stamp)
        self._finish(move)

    def _finish(self, move: Move) -> None:
        # Only the next scan may change the list of examples, since the model has to change with it.
        ours = move.kind is MoveKind.SORTED
        if move.state is MoveState.UNDOING:
            self._memory.drop_move(move)
            self._remove_made_folders(move.target)
            if ours:
                self._memory.note_gone(move.target)
                self._memory.note_undone(move.digest, folder_of(move.target), move.threshold)
            return
        self._memory.note_move(move._replace(state=MoveState.DONE))
        if ours:
            path, filed = self._root / move.target, Filed("", move.digest, "unknown")
            with suppress(OSError):
                filed = Filed(stamp_text(path.stat()), move.digest, str(path.parent.stat().st_ino))
            self._memory.note_file(move.target, filed)

    def _cancel(self, move: Move) -> None:
        if move.state is MoveState.UNDOING:
            self._memory.note_move(move._replace(state=MoveState.DONE))
        else:
            self._memory.drop_move(move)
            self._remove_made_folders(move.target)


def _has_arrived(move: Move, start: Path, end: Path) -> bool:
    try:
        moving.check_kind(end)
        if digest_of(end) == move.digest:
            return True
    except Unmovable:
        pass
    except OSError:
        return False
    # A file that has been edited since is known by the gap that it left.
    return not os.path.lexists(start)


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
                status = self._content(self._free).lstat()
                if stat.S_ISREG(status.st_mode) and not moving.is_placeholder(status):
                    self._unread[status.st_size].append(self._free)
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
