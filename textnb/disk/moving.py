"""Moving a file so that nothing is lost or overwritten, whatever other programs do meanwhile."""

import ctypes
import errno
import os
import re
import shutil
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from textnb.core.patterns import regex
from textnb.disk.attributes import copy_attributes
from textnb.disk.writing import drafted, own_like

NAME_BYTES = 255
# A file that was written less than this long ago may not be finished.
SETTLE_SECONDS = 2.0

# What browsers and download managers call a file until it is whole.
_UNFINISHED = (
    *(".crdownload", ".crswap", ".download", ".downloading", ".opdownload", ".part", ".partial", ".filepart"),
    *(".tmp", ".aria2", ".td", ".xltd", ".qkdownloading", ".!ut", ".!qb", ".bc!", ".dtapart", ".fdmdownload"),
)
# Firefox and aria2 take the final name at once, and keep one of these beside it.
_BESIDE_UNFINISHED = (".part", ".aria2")
# A compressed file keeps the suffix of what it holds, and a part of an archive that of the whole.
_DOUBLE_SUFFIX = regex(r"\.[a-z\d]{1,5}\.(?:gz|bz2|xz|zst|lz|lz4|lzma|br|z|\d{3})$", re.IGNORECASE)
# What marks a file whose bytes are elsewhere: SF_DATALESS on macOS, and on Windows
# FILE_ATTRIBUTE_OFFLINE and FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS.
_DATALESS, _OFFLINE = 0x40000000, 0x1000 | 0x400000
_SHARING_VIOLATION = 32
_AT_FDCWD, _RENAME_NOREPLACE = -100, 1
_renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None


class Unmovable(Exception):
    """The file is best left where it is. The message says why."""


class StillOpen(Unmovable):
    """The file can be moved once it is closed, which changes nothing that a watcher sees."""


class InTheCloud(Unmovable):
    """The file is a placeholder, and to open it would download it."""

    def __init__(self) -> None:
        super().__init__("it is in the cloud, and not on this disk")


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


def is_placeholder(status: os.stat_result) -> bool:
    """Whether iCloud, OneDrive or the like keeps the file's bytes, and would download them for a reader."""
    flags, attributes = getattr(status, "st_flags", 0), getattr(status, "st_file_attributes", 0)
    return bool(flags & _DATALESS or attributes & _OFFLINE)


def check_kind(path: Path) -> None:
    """Refuse what is never opened or moved, whatever it holds."""
    status = path.lstat()
    mode = status.st_mode
    if is_placeholder(status):
        raise InTheCloud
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
    suffix = double[0] if (double := _DOUBLE_SUFFIX.search(path.name)) else path.suffix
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
        with _unless_open():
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
        _unlink(target)
        raise


def remove(path: Path, stamp: Stamp) -> None:
    """Remove an original of which there is a whole copy."""
    _check_unchanged(path, stamp)
    with _unless_open():
        _unlink(path)


@contextmanager
def _unless_open() -> Iterator[None]:
    """Windows neither renames nor removes a file that a program has open."""
    try:
        yield
    except PermissionError as error:
        if getattr(error, "winerror", None) == _SHARING_VIOLATION:
            raise StillOpen("a program has it open") from error
        raise


def _unlink(path: Path) -> None:
    """Windows removes no file that is marked as read-only."""
    mode = stat.S_IMODE(path.lstat().st_mode)
    if sys.platform == "win32" and not mode & stat.S_IWRITE:
        path.chmod(mode | stat.S_IWRITE)
        try:
            path.unlink()
        except OSError:
            path.chmod(mode)
            raise
    else:
        path.unlink()


def copy(path: Path, target: Path, stamp: Stamp | None = None) -> None:
    """Make `target` appear whole and on disk, with the file's dates and permissions, if the name is free.

    With a stamp, the original is about to be removed, so the copy must lack nothing.
    """

    def rename(draft: Path, target: Path) -> None:
        if stamp:
            _check_unchanged(path, stamp)
        _rename(draft, target)

    with drafted(target, rename=rename) as (draft, file):
        try:
            copy_attributes(path, draft)
        except OSError as error:
            if stamp:
                raise Unmovable("the other disk cannot keep its extended attributes") from error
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
    if sys.platform == "win32":
        # A file that is open there could be linked, and then neither of its names removed.
        path.rename(target)
        return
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
