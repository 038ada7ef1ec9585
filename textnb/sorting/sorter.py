"""The sorter of files. A run learns what has changed in the library, judges each arrival, and moves it."""

import os
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from textnb import __version__
from textnb.core.document import Record
from textnb.core.progress import Notice, Progress
from textnb.disk import moving
from textnb.disk.moving import Stamp, StillOpen, Unmovable
from textnb.disk.paths import expanded
from textnb.errors import CorpusError, ModelError, listed
from textnb.sorting import THRESHOLD, SortingThreshold
from textnb.sorting.library import ContentReader, ExampleFile, Library, examples_of
from textnb.sorting.memory import Filed, LibraryMemory, Move, MoveState, digest_of, folder_of, remembering
from textnb.sorting.mover import Journal, Mover
from textnb.sources.folders import visible_entries

if TYPE_CHECKING:
    from textnb.model.shared import SharedModel
    from textnb.sorting.verdicts import Judge

_HOME = ".textnb"
# With fewer files than this, a folder seldom gets a sure verdict.
_FEW_EXAMPLES = 5
# FAT keeps a file's time to two seconds.
_SAME_TIME = 2 * 10**9


class FileEvent(NamedTuple):
    """What was done about one file, or in a dry run would be."""

    file: str
    # Where it is now, or None if it stays.
    to: str | None = None
    # The likeliest folder, also for a file that stays.
    folder: str | None = None
    probability: float | None = None
    words: str = ""
    # Why it stays.
    reason: str | None = None
    # Whether it stays only because a program has it open.
    still_open: bool = False

    def staying(self, reason: Unmovable) -> "FileEvent":
        return self._replace(reason=str(reason), still_open=isinstance(reason, StillOpen))

    def record(self) -> Record:
        return {name: value for name, value in self._asdict().items() if name != "still_open"}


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
        inboxes = {existing_folder(name).resolve(): expanded(name) for name in self.inboxes}
        library = Library(existing_folder(self.library).resolve(), inboxes, self.own_files(), self.progress)
        if not self._memory().exists():
            self._start(library)
        with self._journal(library.root) as (memory, journal):
            unfinished = journal.recover()
            run = (
                unfinished.run if unfinished and unfinished.state is MoveState.SORTING else memory.next_run()
            )
            yield from Run(self, library, memory, journal, run).events(inboxes)

    def undo(self) -> Iterator[FileEvent]:
        """Bring back what the last run moved, as far as it is still as it was put."""
        root = existing_folder(self.library).resolve()
        if not self._memory().exists():
            raise ModelError(
                f"There is no {self._memory()}, so no sort to undo. "
                "Name the library, with -m if the sort had it."
            )
        with self._journal(root) as (memory, journal):
            unfinished, moves, files = journal.recover(), memory.last_run(), memory.files()
            # An undo that was killed is finished, and goes no further back.
            if unfinished and unfinished.state is MoveState.UNDOING:
                moves = [move for move in moves if move.run == unfinished.run]
            for move in moves:
                shown = str(expanded(self.library) / move.target)
                event = FileEvent(shown, None, folder_of(move.target))
                try:
                    stamp = _unchanged(root, move, files.get(move.target))
                    yield event._replace(to=str(journal.make(move._replace(state=MoveState.UNDOING), stamp)))
                except Unmovable as reason:
                    # One that is merely open can come back with the next undo.
                    if not isinstance(reason, StillOpen):
                        memory.drop_move(move)
                    yield event.staying(reason)
                except OSError as error:
                    yield _failed(event, error, self.progress)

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
        _check_folders(self.library, folders)
        if not self.dry_run:
            model.parent.mkdir(0o700, parents=True, exist_ok=True)

    @contextmanager
    def _journal(self, root: Path) -> Iterator[tuple[LibraryMemory, Journal]]:
        with remembering(self._memory(), dry_run=self.dry_run) as memory:
            yield memory, Journal(root, memory, Mover(dry_run=self.dry_run))


class Run:
    def __init__(
        self, sorter: FileSorter, library: Library, memory: LibraryMemory, journal: Journal, number: int
    ) -> None:
        """Learns what has changed in the library. The run's moves are undone together, by its `number`."""
        self._sorter, self._library, self._memory = sorter, library, memory
        self._journal, self._number, self._reader = journal, number, ContentReader(sorter.progress)
        before, files = library.catch_up(memory, self._reader)
        self._examples = examples_of(files)
        self._model = self._learned(self._examples if files is before else examples_of(before))
        self._copies = {(path.rpartition("/")[2], file.digest): path for path, file in files.items()}
        self._earlier = memory.verdicts()
        self._left: dict[str, list[Any]] = {}

    def _learned(self, before: list[ExampleFile]) -> "SharedModel | None":
        """Bring the stored model up to date. None if it was."""
        memory, sorter, path = self._memory, self._sorter, self._sorter.model()
        encoder = str(sorter.encoder)
        intact = (memory.fact("model"), memory.fact("encoder")) == (_mark(path), encoder)
        if intact and before == self._examples:
            return None
        from textnb.sorting import learning

        # If we are killed from here on, the next run trains anew.
        memory.note_fact("model", "")
        memory.note_fact("encoder", encoder)
        memory.note_verdicts({})
        memory.commit()
        model = None
        if intact:
            model = learning.adjusted(path, before, self._examples, memory, dry_run=sorter.dry_run)
        model = model or learning.trained(
            path, self._examples, memory, sorter.encoder, dry_run=sorter.dry_run
        )
        memory.note_fact("model", _mark(path))
        memory.drop_unused_contents()
        memory.commit()
        return model

    @cached_property
    def _judge(self) -> "Judge":
        from textnb.model.shared import SharedModel
        from textnb.sorting.verdicts import Judge

        kinds = self._memory.kinds()
        named = [(example.folder, example.name, kinds.get(example.digest, "")) for example in self._examples]
        return Judge(self._model or SharedModel.load(self._sorter.model()), named, self._sorter.threshold)

    def events(self, inboxes: Mapping[Path, Path]) -> Iterator[FileEvent]:
        """`inboxes` has each one's real path, and the path that the user gave."""
        sizes = Counter(example.folder for example in self._examples)
        _check_folders(self._sorter.library, sizes)
        arrived, since = [*self._arrivals(inboxes)], time.time()
        for path, event, stamp in arrived:
            try:
                moving.check_kind(path)
                moving.check_settled(path, stamp, since)
                digest = self._unless_known(path)
                verdict = self._verdict(path, stamp)
                event = FileEvent(event.file, None, *verdict)
                if not event.reason:
                    event = event._replace(to=self._move(path, stamp, digest, str(event.folder)))
                    self._left.pop(str(path), None)
            except Unmovable as reason:
                event = event.staying(reason)
            except OSError as error:
                if not os.path.lexists(path):
                    continue
                event = _failed(event, error, self._sorter.progress)
            yield event
        elsewhere = {path: row for path, row in self._earlier.items() if Path(path).parent not in inboxes}
        if elsewhere | self._left != self._earlier:
            self._memory.note_verdicts(elsewhere | self._left)
        few = [folder for folder, size in sizes.items() if size < _FEW_EXAMPLES]
        if few and (self._left or 2 * len(few) > len(sizes)):
            advice = f"Too few examples in {listed(few, 10)}: give each folder {_FEW_EXAMPLES} or more files."
            self._sorter.progress.tell(Notice("note", advice))

    def _arrivals(self, inboxes: Mapping[Path, Path]) -> Iterator[tuple[Path, FileEvent, Stamp]]:
        """Folders, hidden files and our own files are not even listed."""
        own = self._sorter.own_files()
        for inbox, shown in inboxes.items():
            for entry in visible_entries(inbox, str(shown)):
                with suppress(FileNotFoundError):
                    if not entry.is_dir(follow_symlinks=False) and (path := Path(entry)) not in own:
                        yield path, FileEvent(str(shown / entry.name)), Stamp.of(path)

    def _unless_known(self, path: Path) -> bytes:
        """The digest of a file that has not come out of the library."""
        digest = digest_of(path)
        if self._memory.was_taken(digest):
            raise Unmovable("you took it out of the library")
        if copy := self._copies.get((path.name, digest)):
            raise Unmovable(f"the library has it already, as {copy}")
        return digest

    def _verdict(self, path: Path, stamp: Stamp) -> list[Any]:
        """An event's folder, probability, words and reason."""
        key = [__version__, self._sorter.threshold, *stamp]
        old_key, *verdict = self._earlier.get(str(path), [None])
        if old_key != key:
            content = self._reader.content(path)
            verdict = [*self._judge.verdict(path.name, content)]
            key = [] if content.lacks else key
        self._left[str(path)] = [key, *verdict]
        return verdict

    def _move(self, path: Path, stamp: Stamp, digest: bytes, folder: str) -> str:
        threshold = self._sorter.threshold
        if self._memory.was_undone(digest, folder, threshold):
            raise Unmovable("you undid this move")
        target = f"{folder}/{path.name}"
        move = Move(
            None, self._number, str(path), target, digest, stamp.modified, threshold, MoveState.SORTING
        )
        end = self._journal.make(move, stamp)
        return str(expanded(self._sorter.library) / end.relative_to(self._library.root))


def _mark(model: Path) -> str:
    """What changes if anything else writes or removes the model."""
    try:
        status = model.stat()
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"


def _check_folders(library: str, folders: Collection[str]) -> None:
    if len(folders) < 2:
        found = f"only {listed(folders)} has" if folders else "no folder has"
        raise CorpusError(
            f"{library}: too few examples, as {found} files that you put there. "
            f"Make at least two folders in it, and put {_FEW_EXAMPLES} or more example files in each."
        )


def _failed(event: FileEvent, error: OSError, progress: Progress) -> FileEvent:
    cause = error.strerror or str(error)
    progress.tell(Notice("failure", f"{event.file}: cannot be moved: {cause}. It is left where it was."))
    return event._replace(reason=cause)


def existing_folder(name: str) -> Path:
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
