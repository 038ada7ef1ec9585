"""The runs of the sorter of files: sort once, keep sorting, and undo."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from textnb.core.progress import Progress
from textnb.core.watching import TellOnce, keep_running
from textnb.disk import moving
from textnb.disk.moving import Stamp, Unmovable
from textnb.disk.paths import expanded
from textnb.errors import CorpusError, ModelError
from textnb.sorting import THRESHOLD, SortingThreshold
from textnb.sorting.contents import digest_of
from textnb.sorting.journal import Journal
from textnb.sorting.library import Library, folder_of
from textnb.sorting.memory import Filed, LibraryMemory, Move, remembering
from textnb.sorting.run import FileEvent, Run, check_folders, failed

_HOME = ".textnb"
# Only an inbox wakes a watcher. This is how long a change in the library can go unnoticed.
_WATCH_SECONDS = 60
# FAT keeps a file's time to two seconds.
_SAME_TIME = 2 * 10**9


@dataclass(frozen=True)
class FileSorter:
    """Sorts the files of the inboxes into the library's folders."""

    library: str
    progress: Progress
    inboxes: Sequence[str] = ()
    # None for the one in the library.
    model_path: str | None = None
    threshold: SortingThreshold = THRESHOLD
    dry_run: bool = False
    # A name, or True for the default.
    encoder: str | bool = False

    def sort(self) -> Iterator[FileEvent]:
        """Learn what the user has changed in the library, and then judge each file of the inboxes."""
        inboxes = {_folder(name).resolve(): expanded(name) for name in self.inboxes}
        library = Library(_folder(self.library).resolve(), inboxes, self.own_files(), self.progress)
        if not self._memory().exists():
            self._start(library)
        with self._journal(library.root) as (memory, journal):
            unfinished = journal.recover()
            run = unfinished.run if unfinished and unfinished.state == "sorting" else memory.next_run()
            yield from Run(self, library, memory, journal, run).events(inboxes)

    def watch(self) -> Iterator[FileEvent]:
        """Sort whenever an inbox changes. A file that stays is listed once."""
        sorter = replace(self, progress=TellOnce(self.progress))
        stayed: set[tuple[str, str | None]] = set()

        def runs(worked: Callable[[], None]) -> Iterator[FileEvent]:
            due = 0.0
            # The watcher is in place at its first tick, so nothing that comes during a run is missed.
            for changed in _ticks(self.inboxes):
                if changed or time.monotonic() >= due:
                    told = stayed.copy()
                    stayed.clear()
                    for event in sorter.sort():
                        if event.reason:
                            stayed.add((event.file, event.reason))
                        if (event.file, event.reason) not in told:
                            yield event
                    worked()
                    # Closing a file is no change, so one that is open is looked at again soon.
                    busy = any(reason == moving.OPEN for _, reason in stayed)
                    due = time.monotonic() + (moving.SETTLE_SECONDS if busy else _WATCH_SECONDS)

        return keep_running(runs, self.progress, "note")

    def undo(self) -> Iterator[FileEvent]:
        """Bring back what the last run moved, as far as it is still as it was put."""
        root = _folder(self.library).resolve()
        if not self._memory().exists():
            raise ModelError(
                f"There is no {self._memory()}, so no sort to undo. "
                "Name the library, with -m if the sort had it."
            )
        with self._journal(root) as (memory, journal):
            unfinished, moves, files = journal.recover(), memory.last_run(), memory.files()
            # An undo that was killed is finished, and goes no further back.
            if unfinished and unfinished.state == "undoing":
                moves = [move for move in moves if move.run == unfinished.run]
            for move in moves:
                shown = str(expanded(self.library) / move.target)
                event = FileEvent(shown, None, folder_of(move.target))
                try:
                    stamp = _unchanged(root, move, files.get(move.target))
                    yield event._replace(to=str(journal.make(move._replace(state="undoing"), stamp)))
                except Unmovable as reason:
                    # One that is merely open can come back with the next undo.
                    if str(reason) != moving.OPEN:
                        memory.drop_move(move)
                    yield event._replace(reason=str(reason))
                except OSError as error:
                    yield failed(event, error, self.progress)

    def model(self) -> Path:
        if self.model_path is None:
            return expanded(self.library) / _HOME / "model"
        return expanded(self.model_path).resolve()

    def own_files(self) -> set[Path]:
        """With -m, they may lie in an inbox or among the examples."""
        names = (file.resolve() for file in (self.model(), self._memory()))
        return {Path(f"{name}{log}") for name in names for log in ("", "-journal")}

    def _memory(self) -> Path:
        return Path(f"{self.model()}.library")

    def _start(self, library: Library) -> None:
        """Leave nothing behind in what is no library, and overwrite no model that we did not make."""
        model = self.model()
        if self.model_path is not None and model.exists() and model.stat().st_size:
            raise ModelError(
                f"{self.model_path} was not made by `textnb sort`, which would replace it. "
                "Name a new file, or leave -m out."
            )
        folders = set()
        for path, _ in library.scan():
            folders.add(folder_of(path))
            if len(folders) > 1:
                break
        check_folders(self.library, folders)
        if not self.dry_run:
            model.parent.mkdir(0o700, parents=True, exist_ok=True)

    @contextmanager
    def _journal(self, root: Path) -> Iterator[tuple[LibraryMemory, Journal]]:
        with remembering(self._memory(), dry_run=self.dry_run) as memory:
            yield memory, Journal(root, memory, dry_run=self.dry_run)


def _ticks(inboxes: Sequence[str]) -> Iterator[bool]:
    """Every second or two, whether more has happened in the inboxes than the growth of a download."""
    import watchfiles

    # It gives up on a name that is not UTF-8, or at the system's limit of watches.
    with suppress(RuntimeError, OSError):
        # With a filter of its own, it would not tick while a download goes on.
        for changes in watchfiles.watch(
            *map(_folder, inboxes),
            watch_filter=None,
            recursive=False,
            rust_timeout=500,
            yield_on_timeout=True,
        ):
            yield any(not moving.is_partial(path) or not os.path.lexists(path) for _, path in changes)
    before = None
    while True:
        times = [_folder(name).stat().st_mtime_ns for name in inboxes]
        yield times != before
        before = times
        time.sleep(1)


def _folder(name: str) -> Path:
    if not (name and os.path.isdir(path := expanded(name))):  # noqa: PTH112 (Path.is_dir can raise)
        raise CorpusError(f"{name}: there is no such folder. Check the path.")
    return path


def _unchanged(root: Path, move: Move, filed: Filed | None) -> Stamp:
    path = root / move.target
    if not (filed and filed.moved_inode and os.path.lexists(path)):
        raise Unmovable("you have moved or deleted it")
    stamp = Stamp.of(path)
    if (
        not path.is_file()
        or abs(stamp.modified - move.modified) > _SAME_TIME
        or digest_of(path) != move.digest
    ):
        raise Unmovable("you have changed it")
    return stamp
