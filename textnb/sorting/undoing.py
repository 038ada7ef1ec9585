"""Bringing back what `sort` or `classify` put into a library."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from textnb.core.progress import Notice, Progress
from textnb.disk import moving
from textnb.disk.moving import InTheCloud, Stamp, StillOpen, Unmovable
from textnb.disk.paths import expanded, located
from textnb.errors import ModelError
from textnb.sorting.events import FileEvent
from textnb.sorting.home import home_of, is_known, named_home
from textnb.sorting.inboxes import existing_folder
from textnb.sorting.journal import Journal
from textnb.sorting.memory import (
    DIGESTED_BYTES,
    Filed,
    LibraryMemory,
    Move,
    MoveKind,
    MoveState,
    digest_of,
    folder_of,
)

# FAT keeps a file's time to two seconds.
_SAME_TIME = 2 * 10**9


def undo(
    library: str, names: Sequence[str], model_path: str | None, progress: Progress, *, dry_run: bool
) -> Iterator[FileEvent]:
    """Bring back the named files, or else those of the last run, if they are still as they were put."""
    root = existing_folder(library).resolve()
    home = None
    if model_path is not None:
        home = named_home(model_path)
    elif is_known(root):
        home = home_of(root, progress, dry_run=dry_run)
    if not (home and home.memory.exists()):
        raise ModelError(
            f"{library}: there is no sort to undo, as nothing is remembered of this folder. "
            "Name the library, with -m if the sort had it."
        )
    with home.opened(dry_run=dry_run) as memory:
        journal = Journal(root, memory, dry_run=dry_run)
        moves = _named(names, root, memory, progress) if names else _of_last_run(memory, journal.interrupted)
        files = memory.files()
        # A file that was merged with another is copied from that one, which must still be there.
        for move in sorted(moves, key=lambda move: move.kind is not MoveKind.MERGED):
            event = FileEvent(str(expanded(library) / move.target), None, folder_of(move.target))
            try:
                back = journal.take_back(move, _unchanged(root, move, files.get(move.target)))
                yield event._replace(to=str(back))
            except Unmovable as reason:
                # These can come back with the next undo.
                if not isinstance(reason, StillOpen | InTheCloud):
                    memory.drop_move(move)
                yield event.staying(reason)
            except OSError as error:
                yield event.failed(error, progress)


def _of_last_run(memory: LibraryMemory, interrupted: Move | None) -> list[Move]:
    """An undo that was killed is finished, and goes no further back."""
    if interrupted and interrupted.state is MoveState.UNDOING:
        return [move for move in memory.last_run() if move.run == interrupted.run]
    return memory.last_run()


def _named(names: Sequence[str], root: Path, memory: LibraryMemory, progress: Progress) -> list[Move]:
    """A file is named by where it is or was, by its path inside the library, or by its name alone."""
    stored = memory.moves()
    latest = {move.target: move for move in stored if move.kind is not MoveKind.MERGED}
    by_target, by_source, by_name = (defaultdict[object, list[Move]](list) for _ in range(3))
    for move in *latest.values(), *(move for move in stored if move.kind is MoveKind.MERGED):
        by_target[root / move.target].append(move)
        by_source[root / move.source].append(move)
        by_name[Path(move.target).name].append(move)
    chosen = []
    for name in names:
        places = located(path := expanded(name)), root / path
        found = [move for place in places for move in by_target[place]]
        found = found or [move for place in places for move in by_source[place]] or by_name[name]
        if len(targets := sorted({move.target for move in found})) == 1:
            chosen += found
            if any(move.kind is not MoveKind.MERGED for move in found):
                # Once the file has left, those that were merged with it could not come back.
                chosen += by_target[root / targets[0]]
        elif targets:
            progress.tell(
                Notice("failure", f"{name}: this may be {' or '.join(targets)}. Name one of those.")
            )
        else:
            progress.tell(Notice("failure", f"{name}: textnb has moved no such file here. Check the path."))
    return [*dict.fromkeys(chosen)]


def _unchanged(root: Path, move: Move, filed: Filed | None) -> Stamp:
    path = root / move.target
    # One that the user has put back in the same place is theirs.
    theirs = move.kind is MoveKind.SORTED and not (filed and filed.moved_inode)
    if theirs or not os.path.lexists(path):
        raise Unmovable("you have moved or deleted it")
    if moving.is_placeholder(path.lstat()):
        raise InTheCloud
    stamp = Stamp.of(path)
    # A restore gives new times. They matter only where the digest does not cover the whole file.
    timed = move.kind is not MoveKind.MERGED and stamp.size > DIGESTED_BYTES
    touched = timed and abs(stamp.modified - move.modified) > _SAME_TIME
    if not path.is_file() or touched or digest_of(path) != move.digest:
        raise Unmovable("you have changed it")
    return stamp
