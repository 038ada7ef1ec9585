"""The sorter of files: what the user has asked of it, and what it remembers of that."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from textnb.core.progress import Notice, Progress
from textnb.disk.paths import anchored, data_folder, expanded
from textnb.errors import ModelError, listed
from textnb.sorting import THRESHOLD, SortingThreshold
from textnb.sorting.events import FileEvent
from textnb.sorting.exclusions import Exclusions, with_patterns
from textnb.sorting.home import Home, home_of, is_known, named_home
from textnb.sorting.inboxes import Inboxes, existing_folder
from textnb.sorting.journal import Journal
from textnb.sorting.library import Library
from textnb.sorting.memory import LibraryMemory, folder_of
from textnb.sorting.run import Run, RunOptions, check_subjects


@dataclass(frozen=True)
class FileSorter:
    """Sorts the files of the inboxes into the library's folders."""

    library: str
    progress: Progress
    inboxes: Sequence[str] = ()
    # None for the one in the user's data folder.
    model_path: str | None = None
    threshold: SortingThreshold = THRESHOLD
    dry_run: bool = False
    # A name, True for the default, False for none, or None for that of the last run.
    encoder: str | bool | None = None
    # Patterns to add to the remembered ones.
    exclude: Sequence[str] = ()

    def sort(self) -> Iterator[FileEvent]:
        """Learn what the user has changed in the library, and then judge each file of the inboxes."""
        with self.running(Inboxes(self.inboxes)) as run:
            yield from run.events()
            run.sum_up()

    @contextmanager
    def running(self, inboxes: Inboxes) -> Iterator[Run]:
        """A run that has learned the library as it is now. No other starts until the block ends."""
        root = existing_folder(self.library).resolve()
        home = self._home(root, inboxes)
        with home.opened(dry_run=self.dry_run) as memory:
            # It settles a move that was killed, which the scan must not see half made.
            journal = Journal(root, memory, dry_run=self.dry_run)
            remembered = json.loads(memory.fact("exclusions") or "[]")
            patterns = with_patterns(remembered, self.exclude, root)
            library = self._scanned(
                root, patterns, {*inboxes.folders, *inboxes.files, *home.files(), data_folder().resolve()}
            )
            # A pattern that leaves nothing to learn from is refused before it is remembered.
            self._check(library)
            if patterns != remembered and not self.dry_run:
                memory.note_fact("exclusions", json.dumps(patterns))
                self.progress.tell(Notice("note", f"Excluded from now on: {listed(patterns) or 'nothing'}."))
            options = RunOptions(
                self.library, self.threshold, self._encoder(memory), self.dry_run, self.progress
            )
            yield Run(options, library, inboxes, home, memory, journal)

    def _home(self, root: Path, inboxes: Inboxes) -> Home:
        """Leave nothing behind in what is no library, and overwrite no model that we did not make."""
        home = None if self.model_path is None else named_home(self.model_path)
        if not (home.memory.exists() if home else is_known(root)):
            if home and home.model.exists() and home.model.stat().st_size:
                raise ModelError(
                    f"{self.model_path} was not made by `textnb sort`, which would replace it. "
                    "Name a new file, or leave -m out."
                )
            patterns = with_patterns([], self.exclude, root)
            self._check(self._scanned(root, patterns, {*inboxes.folders, *inboxes.files}, quiet=True))
        return home or home_of(root, self.progress, dry_run=self.dry_run, give_id=True)

    def _scanned(self, root: Path, patterns: list[str], spared: set[Path], quiet: bool = False) -> Library:
        return Library(root, Exclusions(root, patterns), spared, Progress() if quiet else self.progress)

    def _check(self, library: Library) -> None:
        check_subjects(self.library, {*map(folder_of, library.files)})

    def _encoder(self, memory: LibraryMemory) -> str | bool:
        if self.encoder is None:
            stored = memory.fact("encoder")
            return {"": False, "False": False, "True": True}.get(stored, stored)
        # A later run may start in another folder.
        is_folder = isinstance(self.encoder, str) and expanded(self.encoder).is_dir()
        return anchored(str(self.encoder)) if is_folder else self.encoder
