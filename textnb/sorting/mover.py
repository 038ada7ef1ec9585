"""Putting files under free names."""

import filecmp
import hashlib
import os
import stat
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from textnb.disk import moving
from textnb.disk.moving import Stamp


class Mover:
    """Never replaces a file: a second "a.txt" becomes "a (2).txt". A dry run only works the names out."""

    def __init__(self, *, dry_run: bool) -> None:
        self.dry_run = dry_run
        self._namesakes: dict[Path, _Namesakes] = {}
        # In a dry run, the file that would be at each new path.
        self._planned: dict[Path, Path] = {}

    def put(
        self,
        path: Path,
        wanted: Path,
        stamp: Stamp | None,
        recording: Callable[[Path, bool], AbstractContextManager[object]],
        *,
        merge: bool,
    ) -> Path:
        """Move the file that has this stamp, or with none copy it, and return where it is.

        With `merge`, no second copy is made where one of those names holds the same bytes.
        Each attempt runs inside `recording(target, whether it is such a one)`.
        """
        namesakes = self._namesakes.setdefault(wanted, _Namesakes(wanted, self._planned))
        while True:
            free = namesakes.first_free()
            copy = namesakes.copy_of(path) if merge else None
            target = copy or free
            if self.dry_run:
                self._planned.setdefault(target, copy or path)
                return target
            if copy and not stamp:
                return copy
            # Another program may take the name first.
            with suppress(FileExistsError), recording(target, bool(copy)):
                if stamp and copy:
                    moving.remove(path, stamp)
                elif stamp:
                    moving.move(path, target, stamp)
                else:
                    moving.copy(path, target)
                return target


class _Namesakes:
    """The files "a.txt", "a (2).txt" and so on of one folder. Each is read at most once to find a copy."""

    def __init__(self, first: Path, planned: dict[Path, Path]) -> None:
        self._names, self._planned = moving.numbered(first), planned
        self._free = next(self._names)
        self._unread: defaultdict[int, list[Path]] = defaultdict(list)  # by size
        self._by_digest: dict[bytes, Path] = {}

    def first_free(self) -> Path:
        while self._free in self._planned or os.path.lexists(self._free):
            # A link is no copy: it may lead to the very file that is about to be removed.
            with suppress(OSError):
                status = self._content(self._free).lstat()
                if stat.S_ISREG(status.st_mode) and not moving.is_placeholder(status):
                    self._unread[status.st_size].append(self._free)
            self._free = next(self._names)
        return self._free

    def copy_of(self, path: Path) -> Path | None:
        """A name before the first free one that holds the file's bytes."""
        if (size := path.stat().st_size) not in self._unread:
            return None
        while self._unread[size]:
            name = self._unread[size].pop()
            with suppress(OSError):
                self._by_digest[_whole_digest(self._content(name))] = name
        # The copy may have changed since it was read, and filecmp remembers its answers.
        filecmp.clear_cache()
        copy = self._by_digest.get(_whole_digest(path))
        return copy if copy and filecmp.cmp(path, self._content(copy), shallow=False) else None

    def _content(self, name: Path) -> Path:
        return self._planned.get(name, name)


def _whole_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
