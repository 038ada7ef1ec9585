"""The library's folders, and what the user has done to them since the last run."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from textnb.content.files import is_clutter
from textnb.core.progress import Notice, Progress
from textnb.disk import moving
from textnb.disk.moving import Unmovable
from textnb.errors import CorpusError
from textnb.sorting.contents import ContentReader
from textnb.sorting.exclusions import Exclusions, belongs_to_a_program, is_project
from textnb.sorting.memory import ANY_FOLDER, Filed, LibraryMemory, digest_of, folder_of, stamp_text
from textnb.sorting.periods import parsed
from textnb.sources.folders import visible_entries

# An interrupted first run keeps what it has read.
_FILES_A_COMMIT = 500
_FILES_A_STEP = 50
# Of the files that have gone, so many more are remembered than the library had.
_GONE_KEPT = 1000


class ExampleFile(NamedTuple):
    """A file that the user has filed."""

    folder: str
    name: str
    digest: bytes

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}"

    @property
    def subject(self) -> str:
        return parsed(self.folder).subject


class Library:
    """Its folders and files, as they are when this is made, by their paths in it. No link is followed."""

    def __init__(
        self, root: Path, exclusions: Exclusions, spared: Collection[Path], progress: Progress
    ) -> None:
        """`spared` has the inboxes and our own files, which are no part of it."""
        self.root, self.exclusions, self._progress = root, exclusions, progress
        self._spared = {path.relative_to(root).as_posix() for path in spared if path.is_relative_to(root)}
        self._unreadable: list[str] = []
        self.folders: list[str] = []
        # The folders that are no shelves, apart from the spared ones.
        self.skipped: list[str] = []
        self.files: dict[str, os.stat_result] = {}
        # By size, those at its top, which are in no folder.
        self.loose: dict[int, list[str]] = {}
        pending = [""]
        while pending:
            pending += self._scan(pending.pop())
        self.folders.sort()
        self._shelves = {*self.folders}

    def _scan(self, prefix: str) -> Iterator[str]:
        """Note a folder's files, and give its folders."""
        try:
            entries = visible_entries(self.root / prefix, str(self.root / prefix))
        except CorpusError as error:
            if not prefix:
                raise
            self._skip(prefix, str(error))
            return
        for entry in entries:
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                if self._is_shelf(path):
                    self.folders.append(path)
                    yield f"{path}/"
                elif path not in self._spared:
                    self.skipped.append(path)
            elif path in self._spared or self.exclusions.says(path) or moving.is_partial(entry.name):
                continue
            elif entry.is_file(follow_symlinks=False):
                with suppress(OSError):
                    status = entry.stat()
                    if prefix:
                        self.files[path] = status
                    elif status.st_size and not moving.is_placeholder(status):
                        self.loose.setdefault(status.st_size, []).append(path)

    def _is_shelf(self, folder: str) -> bool:
        """Whether files may be filed there, if they may in the folder that holds it."""
        excluded = self.exclusions.says(f"{folder}/")
        if excluded is None:
            excluded = belongs_to_a_program(self.root / folder)
        return not (excluded or folder in self._spared)

    def check_open_to(self, folder: str, name: str) -> None:
        """Refuse a place that the next scan would not see."""
        names = folder.split("/")
        above = ["/".join(names[: n + 1]) for n in range(len(names))]
        linked = any((self.root / path).is_symlink() for path in above)
        unseen = linked or not all(map(self._is_shelf, {*above} - self._shelves))
        if unseen or any(map(is_clutter, names)) or self.exclusions.says(f"{folder}/{name}"):
            raise Unmovable(f"{folder} is no place to file it in")
        if is_project([name]):
            raise Unmovable("it would make its folder pass for a code project")

    def is_on_disk(self, path: str) -> bool:
        return path in self.files and not moving.is_placeholder(self.files[path])

    def _skip(self, path: str, message: str) -> None:
        """What cannot be read just now is not taken for deleted."""
        self._unreadable.append(path)
        self._progress.tell(Notice("warning", message))

    def catch_up(
        self, memory: LibraryMemory, reader: ContentReader
    ) -> tuple[dict[str, Filed], dict[str, Filed]]:
        """Read what has changed, and record it. Returns the files as they were, and as they are."""
        before = memory.files()
        stamps = {path: stamp_text(status) for path, status in self.files.items()}
        changed = [path for path in stamps if path not in before or before[path].stamp != stamps[path]]
        # A placeholder keeps what was known of it.
        changed = [*filter(self.is_on_disk, changed)]
        gone = [
            path for path in before if path not in stamps and not self._is_out_of_sight(path, before[path])
        ]
        if not (changed or gone):
            return before, before
        # A file of ours is still ours under a new name, or in a folder that has one. So it is wherever it
        # went, if all of its subject did: to merge two folders says nothing of each file in them.
        subjects = {parsed(folder).subject for folder in {*map(folder_of, stamps)}}
        left = {path: before[path] for path in gone if before[path].moved_inode}
        memory.note_placed((file.digest, folder_of(path)) for path, file in left.items())
        memory.note_placed(
            (file.digest, ANY_FOLDER)
            for path, file in left.items()
            if parsed(folder_of(path)).subject not in subjects
        )
        ours = memory.placed() | {(file.digest, f"/{file.moved_inode}") for file in left.values()}
        now = dict(before)
        with self._progress.stage("Reading", len(changed), slow=len(changed) > _FILES_A_STEP):
            for number, path in enumerate(changed, 1):
                try:
                    now[path] = self._read(path, stamps[path], before.get(path), ours, memory, reader)
                except OSError as error:
                    self._skip(path, f"{self.root / path}: cannot be read: {error.strerror}.")
                if number % _FILES_A_COMMIT == 0:
                    memory.commit()
                if number % _FILES_A_STEP == 0:
                    self._progress.advance(_FILES_A_STEP)
        for path in gone:
            del now[path]
            memory.note_gone(path)
        # What is now excluded, or named as an inbox, has not been taken out.
        memory.note_taken(before[path].digest for path in gone if not os.path.lexists(self.root / path))
        for path in changed:
            if path in now:
                memory.note_file(path, now[path])
        if gone:
            memory.trim(len(before) + _GONE_KEPT)
        return before, now

    def _is_out_of_sight(self, path: str, file: Filed) -> bool:
        """Whether to keep what is known of a file that the scan did not find."""
        whole = self.root / path
        return (
            path.startswith((*self._unreadable,))
            # Before macOS 14, iCloud left this in a file's place.
            or os.path.lexists(whole.with_name(f".{whole.name}.icloud"))
            # It must not come back from an exclusion as an example.
            or bool(file.moved_inode and os.path.lexists(whole))
        )

    def _read(
        self,
        path: str,
        stamp: str,
        old: Filed | None,
        ours: set[tuple[bytes, str]],
        memory: LibraryMemory,
        reader: ContentReader,
    ) -> Filed:
        file = self.root / path
        digest = digest_of(file)
        inode = str(file.parent.stat().st_ino)
        places = ((digest, place) for place in (folder_of(path), f"/{inode}", ANY_FOLDER))
        if (old and old.moved_inode) or not ours.isdisjoint(places):
            return Filed(stamp, digest, inode)
        known = memory.content(digest)
        content = known if known and not known.lacks_extra else reader.content(file, ocr=False)
        if content != known:
            memory.note_content(digest, content)
            if known:
                memory.note_fact("model", "")
        # With no stamp it is tried again by each run, until the extra that reads it is there.
        return Filed("" if content.lacks_extra else stamp, digest, None)


def examples_of(files: dict[str, Filed]) -> list[ExampleFile]:
    named = ((path.rpartition("/"), file) for path, file in files.items() if not file.moved_inode)
    return sorted(ExampleFile(folder, name, file.digest) for (folder, _, name), file in named)
