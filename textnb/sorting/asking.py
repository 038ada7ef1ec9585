"""Going through the files that stayed, with the user. An answer counts as the user's own filing."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from textnb.core.progress import Progress
from textnb.disk import moving
from textnb.disk.moving import Stamp, Unmovable
from textnb.disk.paths import expanded, located
from textnb.errors import CorpusError
from textnb.sorting.events import FileEvent
from textnb.sorting.inboxes import Arrival, Inboxes
from textnb.sorting.memory import MoveKind
from textnb.sorting.sorter import FileSorter
from textnb.sorting.undoing import undo

_CHOICES = 3


class Question(NamedTuple):
    file: str
    # Why it stayed.
    reason: str
    text: str
    # The likeliest folders, with their probabilities.
    choices: dict[str, float]
    # All that the library has, empty ones too.
    folders: list[str]


class Asking:
    """No lock is held while the user thinks, and each answer is learned before the next question."""

    def __init__(self, sorter: FileSorter) -> None:
        self._sorter = sorter
        self._inboxes, self._number = Inboxes(sorter.inboxes), 0
        self.stayed: list[FileEvent] = []
        # For each file that has had its turn, where it went, or None if it was skipped.
        self.answers: list[str | None] = []
        self._folders: list[str] = []

    def sort(self) -> Iterator[FileEvent]:
        with self._sorter.running(self._inboxes) as run:
            self._number = run.journal.number
            for event in run.events():
                # One with no folder was not judged: it is a duplicate, say, or unfinished.
                if event.folder and not event.to:
                    self.stayed.append(event)
                yield event
            run.sum_up()
        # The options are remembered by now, and the warnings have been given.
        self._sorter = replace(self._sorter, progress=Progress(), exclude=())

    def question(self) -> Question | None:
        """That about the next file that is still there."""
        for event in self.stayed[len(self.answers) :]:
            if (path := Path(event.file)).is_file():
                with self._sorter.running(self._inboxes) as run:
                    content, self._folders = run.reader.content(path, ocr=True), run.library.folders
                    choices = [*run.judge.choices(path.name, content).items()][:_CHOICES]
                return Question(event.file, str(event.reason), content.text, dict(choices), self._folders)
            self.skip()
        return None

    def spelled(self, typed: str) -> str:
        """The folder that the user means: "bills/" is "Bills", and so is its whole path."""
        path, root = expanded(typed.strip()), expanded(self._sorter.library).resolve()
        # The records show "Documents/Bills", which is a whole path too unless we stand in the library.
        whole = path.is_absolute() or not Path.cwd().is_relative_to(root)
        if whole and "\0" not in typed and (real := Path(os.path.realpath(path))).is_relative_to(root):
            path = real.relative_to(root)
        if path.anchor:
            return str(path)
        known = {folder.casefold(): folder for folder in self._folders}
        folder = ""
        for name in path.parts:
            folder = f"{folder}/{name.strip()}".removeprefix("/")
            folder = folder if folder in self._folders else known.get(folder.casefold(), folder)
        return folder

    def answer(self, typed: str) -> str:
        """Move the file there, and return its path inside the library."""
        folder, shown = self.spelled(typed), self.stayed[len(self.answers)].file
        if not folder or "\0" in folder or Path(folder).anchor or ".." in Path(folder).parts:
            raise CorpusError(f"{typed}: this is no folder inside the library. Type one such as Bills/Water.")
        path = located(Path(shown))
        try:
            with self._sorter.running(self._inboxes) as run:
                moving.check_kind(path)
                arrival = Arrival(path, shown, Stamp.of(path))
                moving.check_settled(path, arrival.stamp, time.time())
                # One `undo` takes back the whole command.
                run.journal.number = self._number
                end = run.file(arrival, folder, MoveKind.MOVED)
        except (Unmovable, OSError) as error:
            raise CorpusError(f"{shown}: not moved: {getattr(error, 'strerror', None) or error}.") from error
        self.answers.append(end)
        return end

    def skip(self) -> None:
        self.answers.append(None)

    def undo(self) -> bool:
        """Go back one file, and say whether there was one."""
        if not self.answers:
            return False
        if end := self.answers[-1]:
            sorter, last = self._sorter, len(self.answers) - 1
            filed = str(expanded(sorter.library).resolve() / end)
            for event in [*undo(sorter.library, [filed], sorter.model_path, sorter.progress, dry_run=False)]:
                if not event.to:
                    raise CorpusError(f"{end}: not brought back, as {event.reason}.")
                self.stayed[last] = self.stayed[last]._replace(file=event.to)
        self.answers.pop()
        return True
