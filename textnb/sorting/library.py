"""The library's folders, what the user has done to them since the last run, and what a file holds."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from textnb.content.files import Source
from textnb.core import limits
from textnb.core.document import Document, RawDocument
from textnb.core.progress import Notice, Progress
from textnb.disk import moving
from textnb.errors import CorpusError
from textnb.sorting.memory import Content, Filed, LibraryMemory, digest_of, folder_of, stamp_text
from textnb.sources import formats
from textnb.sources.folders import visible_entries


class ContentReader:
    """A file whose text cannot be had has none. A missing extra is warned of only once."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._warned = progress, False

    @cached_property
    def _read_markup(self) -> Callable[[RawDocument], Document]:
        from textnb.model.settings import Settings

        return Settings().featurizer().read

    def content(self, path: Path) -> Content:
        from textnb.sources.preview import preview

        source = Source.at(str(path), path.name, path.stat().st_size)
        format, text, problem, lacks = formats.format_of(source), "", None, False
        if source.size <= limits.SORTED_SIZE and format.kind != "archive":
            format, text, problem, lacks = preview(source, limits.SORTED_TEXT, self._read_markup)[:4]
        if lacks and format.name == "an image":
            # Or else each run would try all of a library's photos again.
            problem, lacks = None, False
        if lacks and not self._warned:
            self._warned = True
            self._progress.tell(Notice("warning", f"Some files are judged by name alone. {problem}"))
        elif problem and not lacks and format.kind != "unread":
            self._progress.tell(Notice("warning", f"{problem} It is judged by its name alone."))
        # "an image" and "a Word file" give "image" and "word".
        kind = "" if format.kind == "text" else format.name.removesuffix(" file").split()[-1].lower()
        # By bytes, since a Chinese character says about as much as three letters.
        start = (
            b"" if format.kind == "archive" else text.strip().encode(errors="replace")[: limits.SORTED_TEXT]
        )
        return Content(kind, start.decode(errors="ignore"), lacks)


# An interrupted first run keeps what it has read.
_FILES_A_COMMIT = 500


class ExampleFile(NamedTuple):
    """A file that the user has filed."""

    folder: str
    name: str
    digest: bytes


class Library:
    def __init__(self, root: Path, inboxes: Collection[Path], own: set[Path], progress: Progress) -> None:
        self.root, self._progress = root, progress
        inside = (inbox for inbox in inboxes if inbox != root and inbox.is_relative_to(root))
        self._inboxes = tuple(f"{inbox.relative_to(root).as_posix()}/" for inbox in inside)
        self._own = {file.relative_to(root).as_posix() for file in own if file.is_relative_to(root)}
        self._unreadable: list[str] = []

    def scan(self) -> Iterator[tuple[str, os.stat_result]]:
        """Each ordinary file in a folder, by its path inside the library. No link is followed."""
        pending = [""]
        while pending:
            prefix = pending.pop()
            try:
                entries = visible_entries(self.root / prefix, str(self.root / prefix))
            except CorpusError as error:
                if not prefix:
                    raise
                self._skip(prefix, str(error))
                continue
            for entry in entries:
                path = prefix + entry.name
                if path in self._own or f"{path}/" in self._inboxes:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{path}/")
                elif prefix and entry.is_file(follow_symlinks=False) and not moving.is_partial(entry.name):
                    with suppress(OSError):
                        yield path, entry.stat()

    def _skip(self, path: str, message: str) -> None:
        """What cannot be read just now is not taken for deleted."""
        self._unreadable.append(path)
        self._progress.tell(Notice("warning", message))

    def catch_up(
        self, memory: LibraryMemory, reader: ContentReader
    ) -> tuple[dict[str, Filed], dict[str, Filed]]:
        """Read what has changed, and record it. Returns the files as they were, and as they are."""
        before, found = memory.files(), dict(self.scan())
        stamps = {path: stamp_text(status) for path, status in found.items()}
        changed = [path for path in found if path not in before or before[path].stamp != stamps[path]]
        unreadable = tuple(self._unreadable)
        gone = [path for path in before if path not in found and not path.startswith(unreadable)]
        if not (changed or gone):
            return before, before
        # A file of ours is still ours under a new name, or in a folder that has one.
        ours = {key for path in gone if (old := before[path]).moved_inode for key in _places(path, old)}
        now = dict(before)
        with self._progress.stage("Reading", len(changed), slow=len(changed) > _FILES_A_COMMIT):
            for number, path in enumerate(changed, 1):
                try:
                    now[path] = self._read(path, stamps[path], before.get(path), ours, memory, reader)
                except OSError as error:
                    self._skip(path, f"{self.root / path}: cannot be read: {error.strerror}.")
                if number % _FILES_A_COMMIT == 0:
                    memory.commit()
                    self._progress.advance(_FILES_A_COMMIT)
        for path in gone:
            del now[path]
            memory.note_gone(path)
        # A folder that is now named as an inbox has had nothing taken out of it.
        taken = {before[path].digest for path in gone if not path.startswith(self._inboxes)}
        memory.note_taken(taken)
        for path in changed:
            if path in now:
                memory.note_file(path, now[path])
        return before, now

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
        as_ours = Filed(stamp, digest, str(file.parent.stat().st_ino))
        if (old and old.moved_inode) or not ours.isdisjoint(_places(path, as_ours)):
            return as_ours
        known = memory.content(digest)
        content = known if known and not known.lacks else reader.content(file)
        if content != known:
            memory.note_content(digest, content)
            if known:
                memory.note_fact("model", "")
        # With no stamp it is tried again by each run, until the extra that reads it is there.
        return Filed("" if content.lacks else stamp, digest, None)


def _places(path: str, file: Filed) -> list[tuple[bytes, str]]:
    """A file of ours by its folder's name, and by its folder's inode."""
    return [(file.digest, folder_of(path)), (file.digest, f"/{file.moved_inode}")]


def examples_of(files: dict[str, Filed]) -> list[ExampleFile]:
    named = ((path.rpartition("/"), file) for path, file in files.items() if not file.moved_inode)
    return sorted(ExampleFile(folder, name, file.digest) for (folder, _, name), file in named)
