"""Moves into and out of a library, each written down first: so it can be finished after a kill, or undone."""

import errno
import filecmp
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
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
from textnb.sorting.mover import Mover


class Journal:
    def __init__(self, root: Path, memory: LibraryMemory, *, dry_run: bool) -> None:
        """Settles the move that an earlier run was killed in."""
        self._root, self._memory, self._mover = root, memory, Mover(dry_run=dry_run)
        self._seen = {""}
        self.interrupted = memory.unfinished()
        if self.interrupted:
            self._recover(self.interrupted)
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
        target = f"{folder}/{path.name}"
        move = Move(
            None,
            self.number,
            self._as_source(path),
            target,
            digest_of(path),
            stamp.modified,
            threshold,
            kind=kind,
        )
        original = None if kind is MoveKind.COPIED else stamp
        return self._mover.put(
            path, self._root / target, original, partial(self._recording, move), merge=merge
        )

    def take_back(self, move: Move, stamp: Stamp) -> Path:
        """Return where the file is again. A copy whose original is still there is only removed."""
        return self._mover.put(
            self._root / move.target,
            self._root / move.source,
            None if move.kind is MoveKind.MERGED else stamp,
            partial(self._recording, move._replace(state=MoveState.UNDOING)),
            merge=move.kind is MoveKind.COPIED,
        )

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
        for folder in () if self._mover.dry_run else self._memory.made():
            if target.startswith(f"{folder}/"):
                with suppress(OSError):
                    (self._root / folder).rmdir()
                    self._memory.drop_made(folder)
                    self._seen.discard(folder)

    def _recover(self, move: Move) -> None:
        start, end = self._root / move.source, self._root / move.target
        keeps_start = move.kind is MoveKind.COPIED
        if move.state is MoveState.UNDOING:
            start, end, keeps_start = end, start, move.kind is MoveKind.MERGED
        if not self._mover.dry_run:
            clear_drafts(end.parent)
        if not _has_arrived(move, start, end):
            self._cancel(move)
            return
        with suppress(OSError, Unmovable):
            moving.check_kind(start)
            moving.check_kind(end)
            stamp = Stamp.of(start)
            if not (self._mover.dry_run or keeps_start) and filecmp.cmp(start, end, shallow=False):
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
