"""One run of the sorter: it learns what has changed in the library, judges each arrival, and moves it."""

import filecmp
import os
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from textnb import __version__
from textnb.core.progress import Notice, Progress
from textnb.disk import moving
from textnb.disk.moving import Unmovable
from textnb.disk.paths import expanded
from textnb.errors import CorpusError, listed
from textnb.sorting import SortingThreshold
from textnb.sorting.contents import ContentReader
from textnb.sorting.events import FileEvent
from textnb.sorting.home import Home
from textnb.sorting.inboxes import Arrival, Inboxes
from textnb.sorting.journal import Journal
from textnb.sorting.library import ExampleFile, Library, examples_of
from textnb.sorting.memory import Left, LibraryMemory, MoveKind, digest_of, folder_of
from textnb.sorting.periods import parsed
from textnb.sorting.scans import read_scans
from textnb.sources.documents.scans import has_ocr

if TYPE_CHECKING:
    from textnb.model.shared import SharedModel
    from textnb.sorting.verdicts import Judge

# With fewer files than this, a folder seldom gets a sure verdict.
_FEW_EXAMPLES = 5
# With OCR, more new files than this may take long enough for a progress bar.
_WORTH_A_BAR = 3


class RunOptions(NamedTuple):
    # The library, as the user wrote it.
    shown: str
    threshold: SortingThreshold
    encoder: str | bool
    dry_run: bool
    progress: Progress


class Run:
    def __init__(
        self,
        options: RunOptions,
        library: Library,
        inboxes: Inboxes,
        home: Home,
        memory: LibraryMemory,
        journal: Journal,
    ) -> None:
        """Learns what has changed in the library."""
        self._options, self._inboxes, self._home, self._memory = options, inboxes, home, memory
        self.library, self.reader = library, ContentReader(options.progress)
        self.journal = journal
        journal.know(library.folders)
        before, files = library.catch_up(memory, self.reader)
        self._examples = examples_of(files)
        check_subjects(options.shown, {example.folder for example in self._examples})
        read_scans(self._examples, library, memory, self.reader, options.progress)
        self._model = self._learned(self._examples if files is before else examples_of(before))
        # Where the library has each content, and where its bytes are, which in a dry run is the inbox.
        self._twins: defaultdict[bytes, dict[str, Path | None]] = defaultdict(dict)
        for path, file in files.items():
            self._twins[file.digest][path] = None
        self._earlier = memory.verdicts()
        self._left: dict[str, Left] = {}

    def _learned(self, before: list[ExampleFile]) -> "SharedModel | None":
        """Bring the stored model up to date. None if it was."""
        memory, path, (_, _, encoder, dry_run, progress) = self._memory, self._home.model, self._options
        intact = (memory.fact("model"), memory.fact("encoder")) == (_mark(path), str(encoder))
        if intact and before == self._examples:
            return None
        from textnb.sorting import learning

        # If we are killed from here on, the next run trains anew.
        memory.note_fact("model", "")
        memory.note_verdicts({path: Left(*left[:2], [], []) for path, left in memory.verdicts().items()})
        memory.commit()
        learning.encode_once(self._examples, memory, encoder, progress)
        model = learning.adjusted(path, before, self._examples, memory, dry_run=dry_run) if intact else None
        model = model or learning.trained(path, self._examples, memory, encoder, dry_run=dry_run)
        # Only an encoder that has worked is remembered.
        memory.note_fact("encoder", str(encoder))
        memory.note_fact("model", _mark(path))
        memory.drop_unused_contents()
        memory.commit()
        return model

    @cached_property
    def _texts(self) -> "SharedModel":
        from textnb.model.shared import SharedModel

        return self._model or SharedModel.load(self._home.model)

    @cached_property
    def judge(self) -> "Judge":
        from textnb.sorting.verdicts import Judge

        return Judge(self._texts, self._examples, self.library, self._memory, self._options.threshold)

    def events(self) -> Iterator[FileEvent]:
        arrivals, since = self._inboxes.arrivals(self._home.files()), time.time()
        new = sum(str(arrival.path) not in self._earlier for arrival in arrivals)
        progress = self._options.progress
        with progress.stage("Sorting", len(arrivals), slow=new > _WORTH_A_BAR and has_ocr()):
            for arrival in arrivals:
                yield from self._sorted(arrival, since)
                progress.advance(1)
        kept = {path: left for path, left in (self._earlier | self._left).items() if os.path.lexists(path)}
        if kept != self._earlier:
            self._memory.note_verdicts(kept)

    def _sorted(self, arrival: Arrival, since: float) -> Iterator[FileEvent]:
        """Nothing for a file that another program has taken meanwhile."""
        event = FileEvent(arrival.shown)
        try:
            self._check(arrival, since)
            left = self._left[str(arrival.path)] = self._judged(arrival)
            event = FileEvent(arrival.shown, None, *left.verdict)
            if not event.reason:
                event = event._replace(to=self._move(arrival, bytes.fromhex(left.digest), str(event.folder)))
        except Unmovable as reason:
            event = event.staying(reason)
        except OSError as error:
            if not os.path.lexists(arrival.path):
                return
            event = event.failed(error, self._options.progress)
        yield event

    def sum_up(self) -> None:
        """Say what would help, and on a first run or a dry one, how well it does."""
        progress, sizes = self._options.progress, Counter(example.subject for example in self._examples)
        few = [subject for subject, size in sizes.items() if size < _FEW_EXAMPLES]
        if few and (self._left or 2 * len(few) > len(sizes)):
            advice = f"Too few examples in {listed(few, 10)}: give each folder {_FEW_EXAMPLES} or more files."
            progress.tell(Notice("note", advice))
        if self._options.dry_run or not self._memory.fact("tried"):
            from textnb.sorting.learning import encode_once
            from textnb.sorting.trial import trial

            if skipped := sorted(self.library.skipped):
                progress.tell(
                    Notice("note", f"Left alone, as projects, packages or excluded: {listed(skipped, 10)}.")
                )
            if not self._model:
                encode_once(self._examples, self._memory, self._options.encoder, progress)
            model, threshold = self._texts.current(), self._options.threshold
            if result := trial(model, self._examples, self.library, self._memory, threshold):
                progress.tell(Notice("note", result))
            self._memory.note_fact("tried", "yes")

    def _check(self, arrival: Arrival, since: float) -> None:
        """Refuse what is not even read."""
        moving.check_kind(arrival.path)
        if self.library.exclusions.says(arrival.path.name):
            raise Unmovable("it is excluded")
        if self._inboxes.lies_in_a_program(arrival.path, self.library.root):
            raise Unmovable("it is part of a project or a package")
        moving.check_settled(arrival.path, arrival.stamp, since)

    def _judged(self, arrival: Arrival) -> Left:
        path, stamp = arrival.path, [*arrival.stamp[:3]]
        old = self._earlier.get(str(path))
        old = old if old and old.stamp == stamp else None
        digest = bytes.fromhex(old.digest) if old else digest_of(path)
        twins, taken = self._twins_of(arrival, digest), self._memory.was_taken(digest)
        basis = [*self._basis, taken, *twins]
        if old and old.basis == basis:
            return old
        verdict: list[Any]
        if twin := next((name for name, file in twins.items() if _is_same(path, file)), None):
            verdict = [None, None, "", f"the library has it already, as {twin}"]
        elif taken:
            verdict = [None, None, "", "you took it out of the library"]
        else:
            content = self.reader.content(path, ocr=True)
            folder, probability, doubt = self.judge.verdict(path.name, content)
            words = "" if doubt and content.lacks_extra else self.judge.words(path.name, content, folder)
            verdict, basis = [folder, probability, words, doubt], [] if content.lacks_extra else basis
        return Left(stamp, digest.hex(), basis, verdict)

    @cached_property
    def _basis(self) -> list[Any]:
        """An empty folder may be the one that a file's date calls for."""
        empty = {*self.library.folders} - {*map(folder_of, self.library.files)}
        empty -= {*map(folder_of, self.library.folders)}
        layout = zlib.crc32(ascii([sorted(empty), self.library.exclusions.lines]).encode())
        return [__version__, self._options.threshold, layout, has_ocr()]

    def _twins_of(self, arrival: Arrival, digest: bytes) -> dict[str, Path]:
        """The library's files that may have the same bytes: a digest is only of a file's ends."""
        root = self.library.root
        twins = {name: file or root / name for name, file in sorted(self._twins.get(digest, {}).items())}
        if root not in self._inboxes.folders:
            twins |= {name: root / name for name in self.library.loose.get(arrival.stamp.size, ())}
        return {name: file for name, file in twins.items() if file != arrival.path}

    def _move(self, arrival: Arrival, digest: bytes, folder: str) -> str:
        if self._memory.was_undone(digest, folder, self._options.threshold):
            raise Unmovable("you undid this move")
        end = self.file(arrival, folder, MoveKind.SORTED)
        del self._left[str(arrival.path)]
        self._twins[digest][end] = arrival.path if self._options.dry_run else None
        return str(expanded(self._options.shown) / end)

    def file(self, arrival: Arrival, folder: str, kind: MoveKind) -> str:
        """Move a file to that folder, and return its path inside the library."""
        if arrival.path.parent == self.library.root / folder:
            raise Unmovable("it is in its folder already")
        self.library.check_open_to(folder, arrival.path.name)
        end = self.journal.file(arrival.path, folder, arrival.stamp, kind, self._options.threshold)
        return end.relative_to(self.library.root).as_posix()


def _is_same(path: Path, twin: Path) -> bool:
    with suppress(OSError):
        # For a placeholder, the digest that was taken before it left the disk has to do.
        return moving.is_placeholder(twin.lstat()) or filecmp.cmp(path, twin, shallow=False)
    return False


def _mark(model: Path) -> str:
    """What changes if anything else writes or removes the model."""
    try:
        status = model.stat()
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"


def check_subjects(library: str, folders: Collection[str]) -> None:
    subjects = sorted({parsed(folder).subject for folder in folders})
    if len(subjects) < 2:
        found = f"only {listed(subjects)} has" if subjects else "no folder has"
        raise CorpusError(
            f"{library}: too few examples, as {found} files that you put there. "
            f"Make at least two folders in it, and put {_FEW_EXAMPLES} or more example files in each."
        )
