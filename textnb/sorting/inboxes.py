"""The files that wait to be sorted. An inbox is a folder of them, or a single one."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from textnb.content.files import is_clutter
from textnb.disk.moving import Stamp
from textnb.disk.paths import expanded, located
from textnb.errors import CorpusError
from textnb.sorting.exclusions import belongs_to_a_program
from textnb.sources.folders import visible_entries


class Arrival(NamedTuple):
    path: Path
    # As the user would write it.
    shown: str
    stamp: Stamp


def existing_folder(name: str) -> Path:
    if not (name and os.path.isdir(path := expanded(name))):  # noqa: PTH112 (Path.is_dir can raise)
        raise CorpusError(f"{name}: there is no such folder. Check the path.")
    return path


class Inboxes:
    def __init__(self, names: Sequence[str]) -> None:
        # Each one's real path, and the path that the user gave.
        self.folders: dict[Path, Path] = {}
        self.files: dict[Path, Path] = {}
        self._home, self._is_a_programs = expanded("~").resolve(), cache(belongs_to_a_program)
        for name in names:
            if not (name and os.path.lexists(path := expanded(name))):
                raise CorpusError(f"{name}: there is no such folder or file. Check the path.")
            if path.is_dir():
                self.folders[path.resolve()] = path
            else:
                self.files[located(path)] = path

    def arrivals(self, own: Collection[Path]) -> list[Arrival]:
        """Folders, hidden files and our own files are not even listed."""
        found = []
        for path, shown in dict(self._paths()).items():
            with suppress(FileNotFoundError):
                if path not in own and not is_clutter(path.name):
                    found.append(Arrival(path, str(shown), Stamp.of(path)))
        return found

    def _paths(self) -> Iterator[tuple[Path, Path]]:
        for inbox, shown in self.folders.items():
            names = [
                e.name for e in visible_entries(inbox, str(shown)) if not e.is_dir(follow_symlinks=False)
            ]
            yield from ((inbox / name, shown / name) for name in sorted(names, key=_original_first))
        yield from sorted(self.files.items(), key=lambda pair: _original_first(pair[0].name))

    def lies_in_a_program(self, path: Path, library: Path) -> bool:
        """`find` and a shell's "*" also name an unpacked project or a hidden folder, and the files in it."""
        shown = self.files.get(path) or self.folders[path.parent] / path.name
        folders = {*path.parents} - {library, *library.parents, self._home, *self._home.parents}
        # With no single file among them, what lies around the inboxes was chosen by hand.
        if not (self.files or (folders := folders & self._matched)):
            return False
        typed = [part for part in shown.parts if part != ".."]
        return any(map(self._is_a_programs, folders)) or any(map(is_clutter, typed[-2:]))

    @cached_property
    def _matched(self) -> set[Path]:
        """The folders that a wildcard may have given. It gives just one only where there is nothing else."""
        with suppress(CorpusError):
            if len(self.folders) > 1 or len(visible_entries(next(iter(self.folders)).parent, "")) == 1:
                return {folder for folder in self.folders if folder.parent != self._home}
        return set()


def _original_first(name: str) -> tuple[bytes, ...]:
    """Of two equal downloads, "a.pdf" is to be filed, and "a (1).pdf" to stay."""
    return (*os.fsencode(name).split(b"."),)
