"""Moving a file so that nothing is lost or overwritten, whatever other programs do meanwhile."""

import ctypes
import errno
import os
import shutil
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from textnb.disk.writing import drafted, own_like

NAME_BYTES = 255
# A file that was written less than this long ago may not be finished.
SETTLE_SECONDS = 2.0

# What browsers and download managers call a file until it is whole.
_UNFINISHED = (
    *(".crdownload", ".crswap", ".download", ".downloading", ".opdownload", ".part", ".partial", ".filepart"),
    *(".tmp", ".aria2", ".td", ".xltd", ".qkdownloading", ".!ut", ".!qb", ".bc!"),
)
# Firefox and aria2 take the final name at once, and keep one of these beside it.
_BESIDE_UNFINISHED = (".part", ".aria2")
_AT_FDCWD, _RENAME_NOREPLACE = -100, 1
_renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None


class Unmovable(Exception):
    """The file is best left where it is. The message says why."""


class StillOpen(Unmovable):
    """The file can be moved once it is closed, which changes nothing that a watcher sees."""


class Stamp(NamedTuple):
    """What changes when a file is written or replaced. Take it before reading the file."""

    size: int
    modified: int  # nanoseconds
    inode: int
    # Unlike `modified`, no program can set it back.
    changed: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.lstat()
        # Moving one of a file's several names changes this time for all.
        changed = status.st_ctime_ns if status.st_nlink == 1 else 0
        return cls(status.st_size, status.st_mtime_ns, status.st_ino, changed)


def is_partial(name: str) -> bool:
    return name.lower().endswith(_UNFINISHED)


def check_kind(path: Path) -> None:
    """Refuse what is never moved, whatever it holds."""
    mode = path.lstat().st_mode
    if not stat.S_ISREG(mode):
        raise Unmovable("it is a link" if stat.S_ISLNK(mode) else "it is not an ordinary file")
    if is_partial(path.name) or any(os.path.lexists(f"{path}{end}") for end in _BESIDE_UNFINISHED):
        raise Unmovable("it is an unfinished download")


def check_settled(path: Path, stamp: Stamp, since: float) -> None:
    """Refuse a file that has changed since the time of its stamp. A recent one is given time to."""
    # `since` bounds the wait for a file that is dated in the future.
    time.sleep(max(0, min(stamp.modified / 1e9, since) + SETTLE_SECONDS - time.time()))
    _check_unchanged(path, stamp)


def _check_unchanged(path: Path, stamp: Stamp) -> None:
    if _is_open_for_writing(path):
        raise StillOpen("a program is still writing it")
    if Stamp.of(path) != stamp:
        raise Unmovable("it is still changing")


def _is_open_for_writing(path: Path) -> bool:
    """Linux tells a file's owner, by refusing a lease. Windows refuses the move itself."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            # A writer that comes during the lease sends a signal, and the usual one would end this process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return _grants_leases(path.parent)
    except OSError:
        pass
    return False


def _grants_leases(folder: Path) -> bool:
    """NFS and SMB refuse a lease also when nobody is writing."""
    device = folder.stat().st_dev
    with suppress(OSError):
        for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
            if line.split()[2] == b"%d:%d" % (os.major(device), os.minor(device)):
                return not line.partition(b" - ")[2].startswith((b"nfs", b"cifs", b"smb"))
    return True


def numbered(path: Path) -> Iterator[Path]:
    """The path, and then "name (2).txt" and so on."""
    yield path
    suffix = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    stem = path.name.removesuffix(suffix)
    for number in count(2):
        while stem and len(os.fsencode(f"{stem} ({number}){suffix}")) > NAME_BYTES:
            stem = stem[:-1]
        yield path.with_name(f"{stem} ({number}){suffix}")


def move(path: Path, target: Path, stamp: Stamp) -> None:
    """Move the file that has this stamp. FileExistsError if `target` is taken.

    On one device this is one step. Across two, a kill can leave the whole file in both places, or a draft.
    """
    _check_unchanged(path, stamp)
    try:
        _rename(path, target)
        return
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    copy(path, target, stamp)
    try:
        remove(path, stamp)
    except FileNotFoundError:
        # Whoever took the original may count on this copy.
        pass
    except (OSError, Unmovable):
        target.unlink()
        raise


def remove(path: Path, stamp: Stamp) -> None:
    """Remove an original of which there is a whole copy."""
    _check_unchanged(path, stamp)
    path.unlink()


def copy(path: Path, target: Path, stamp: Stamp | None = None) -> None:
    """Make `target` appear whole and on disk, with the file's dates and permissions, if the name is free."""

    def rename(draft: Path, target: Path) -> None:
        if stamp:
            _check_unchanged(path, stamp)
        _rename(draft, target)

    with drafted(target, rename=rename) as (draft, file):
        _fill(draft, file, path)


def move_message(path: Path, target: Path, via: Path) -> None:
    """Move a file that is never written, to a name that only we know. A copy is drafted in `via`.

    A plain rename is all or nothing, even beside a mail client that renames the file too.
    """
    # A relative link would lead elsewhere from its new place.
    if not path.is_symlink():
        try:
            path.rename(target)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    with drafted(target, via=via, rename=Path.rename) as (draft, file):
        _fill(draft, file, path)
        own_like(draft, path)
    try:
        path.unlink()
    except FileNotFoundError as error:
        # A client has renamed it, so it is still somewhere, and the next run has to finish the move.
        raise OSError(errno.EBUSY, "another program moved it while it was copied", str(path)) from error


def _fill(draft: Path, file: BinaryIO, original: Path) -> None:
    """The draft is private until it has the original's bytes, and then gets its dates and permissions."""
    with original.open("rb") as source:
        shutil.copyfileobj(source, file)
    file.flush()
    # Some file systems, such as FAT, keep no permissions.
    with suppress(OSError):
        shutil.copystat(original, draft)


def _rename(path: Path, target: Path) -> None:
    """Python's rename replaces a file of the new name, except on Windows."""
    old, new = os.fsencode(path), os.fsencode(target)
    if _renameat2 and _renameat2(_AT_FDCWD, old, _AT_FDCWD, new, _RENAME_NOREPLACE) == 0:
        return
    # Whatever made that fail, other than a file system that lacks it, is raised below.
    try:
        os.link(path, target)
    except OSError:
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target)) from None
        # Some file systems, such as FAT, have no hard links.
        path.rename(target)
        return
    try:
        path.unlink(missing_ok=True)
    except OSError:
        target.unlink()
        raise
