"""What we write holds the words of its sources, and so is no more open than the least open of them."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from textnb.core.progress import Notice, Progress
from textnb.disk.paths import expanded

PRIVATE = stat.S_IRWXG | stat.S_IRWXO


def closed_bits(sources: Iterable[str], target: Path) -> int:
    """The permission bits that a file made from these files and folders must not have.

    "-" is standard input. A pipe or a server has no permissions to go by: a new file made from one is
    private, and an old file keeps those that its owner chose.
    """
    if sys.platform == "win32":
        return 0
    closed, group, above = 0, _group_of(target), {*target.resolve().parents}
    unknown = 0 if os.path.exists(target) else PRIVATE  # noqa: PTH110 (Path.exists can raise)
    for source in sources:
        try:
            for status in _guards(_on_disk(source), above):
                is_stored = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
                closed |= _closed_by(status, group) if is_stored else unknown
                if closed == PRIVATE:
                    return closed
        except (OSError, RuntimeError):
            closed |= unknown
    return closed


@contextmanager
def telling_if_restricted(name: str, progress: Progress) -> Iterator[None]:
    """For a block that writes to a file, which other users' programs may count on reading."""
    before = _mode(expanded(name))
    yield
    if before & ~_mode(expanded(name)):
        progress.tell(
            Notice(
                "note",
                f"{name} now holds words of private files, and so is made as private as they are.",
            )
        )


def _mode(path: Path) -> int:
    try:
        return path.stat().st_mode
    except OSError:
        return 0


def restrict(path: Path, closed: int) -> None:
    """Take these bits from a file that is about to be given private words."""
    # Someone else's file was shared with us on purpose, and some file systems have no permissions.
    with suppress(OSError):
        if (mode := stat.S_IMODE(path.stat().st_mode)) & closed:
            path.chmod(mode & ~closed)


def guard_words(model: Path, source: str, progress: Progress) -> None:
    """Make a model that is open already as private as a source that it is about to learn."""
    with telling_if_restricted(str(model), progress):
        restrict(model, closed_bits([source], model))


def open_output(path: Path, sources: Iterable[str]) -> TextIO:
    """For writing in place, as to a named pipe or a device, whose permissions are left alone."""
    closed = closed_bits(sources, path)
    if path.is_file():
        restrict(path, closed)
    return open(path, "w", opener=lambda name, how: os.open(name, how, 0o666 & ~closed))


def _group_of(target: Path) -> int:
    """That of the file, or the one that it will get."""
    with suppress(OSError):
        return target.stat().st_gid
    with suppress(OSError):
        folder = target.parent.stat()
        if folder.st_mode & stat.S_ISGID or sys.platform != "linux":
            return folder.st_gid
    return os.getegid()


def _on_disk(source: str) -> Path:
    """The file or folder itself, or the archive that a name such as "data.zip/train" leads into."""
    path = Path("/dev/stdin" if source == "-" else source if os.path.lexists(source) else expanded(source))
    return next((parent for parent in path.parents if parent.is_file()), path)


def _guards(source: Path, shared: set[Path]) -> Iterator[os.stat_result]:
    """The folders on the way to a source, and all that is in it. Those `shared` guard the target too."""
    pending, seen = [source], set()
    while pending:
        path = pending.pop().resolve(strict=True)
        if path in seen:
            continue
        seen.add(path)
        yield from (folder.stat() for folder in (path, *path.parents) if folder not in shared)
        if not path.is_dir():
            continue
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_file(follow_symlinks=False):
                    yield entry.stat()
                elif entry.is_dir() or entry.is_file():
                    pending.append(Path(entry))


def _closed_by(status: os.stat_result, group: int) -> int:
    """Whom one file or folder keeps out, of a target that belongs to `group`."""
    if stat.S_ISDIR(status.st_mode):
        members, others = status.st_mode & stat.S_IXGRP, status.st_mode & stat.S_IXOTH
    else:
        members, others = status.st_mode & stat.S_IRGRP, status.st_mode & stat.S_IROTH
    if status.st_gid != group:
        return 0 if members and others else PRIVATE
    return (0 if members else stat.S_IRWXG) | (0 if others else stat.S_IRWXO)
