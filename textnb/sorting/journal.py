"""Moves into and out of the library, each written down first, so that the next run can finish or drop it."""

import filecmp
import os
from contextlib import suppress
from pathlib import Path

from textnb.disk import moving
from textnb.disk.moving import Stamp, Unmovable
from textnb.disk.writing import clear_drafts
from textnb.sorting.contents import digest_of
from textnb.sorting.library import folder_of, stamp_text
from textnb.sorting.memory import Filed, LibraryMemory, Move


class Journal:
    def __init__(self, root: Path, memory: LibraryMemory, *, dry_run: bool) -> None:
        self._root, self._memory, self._dry_run = root, memory, dry_run
        self._planned: set[Path] = set()

    def _ends(self, move: Move) -> tuple[Path, Path]:
        """Where the file comes from, and where it goes."""
        outside, inside = Path(move.source), self._root / move.target
        return (inside, outside) if move.state == "undoing" else (outside, inside)

    def make(self, move: Move, stamp: Stamp) -> Path:
        """Move the file under the first name that is free, and return that."""
        start, wanted = self._ends(move)
        for end in moving.numbered(wanted):
            if os.path.lexists(end) or end in self._planned:
                continue
            if self._dry_run:
                self._planned.add(end)
                break
            end.parent.mkdir(parents=True, exist_ok=True)
            if move.state == "undoing":
                noted = self._memory.note_move(move._replace(source=str(end)))
            else:
                noted = self._memory.note_move(move._replace(target=end.relative_to(self._root).as_posix()))
            self._memory.commit()
            try:
                moving.move(start, end, stamp)
            except (OSError, Unmovable) as error:
                self._cancel(noted)
                if isinstance(error, FileExistsError):
                    continue
                raise
            self._finish(noted)
            break
        return end

    def recover(self) -> Move | None:
        """Settle the move that a run was killed in, if there is one, and return it."""
        move = next((move for move in self._memory.last_run() if move.state != "done"), None)
        if move:
            start, end = self._ends(move)
            if not self._dry_run:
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
            if not self._dry_run and filecmp.cmp(start, end, shallow=False):
                moving.remove(start, stamp)
        return True

    def _finish(self, move: Move) -> None:
        if move.state == "undoing":
            self._memory.drop_move(move)
            self._memory.note_gone(move.target)
            self._memory.note_undone(move.digest, folder_of(move.target), move.threshold)
            return
        path = self._root / move.target
        self._memory.note_move(move._replace(state="done"))
        filed = Filed("", move.digest, str(path.parent.stat().st_ino))
        with suppress(OSError):
            filed = filed._replace(stamp=stamp_text(path.stat()))
        self._memory.note_file(move.target, filed)

    def _cancel(self, move: Move) -> None:
        if move.state == "undoing":
            self._memory.note_move(move._replace(state="done"))
        else:
            self._memory.drop_move(move)
