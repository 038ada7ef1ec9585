"""Writing a file all or nothing: into a hidden draft beside it, which then takes its name."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from textnb.core.patterns import regex
from textnb.disk.privacy import closed_bits, restrict

if sys.platform != "win32":
    import fcntl

_DRAFT = ".textnb-draft-"
# Release 1.1 named some of its drafts by a random number or a process id alone.
_ANY_DRAFT = regex(rf"{re.escape(_DRAFT)}\w+|\.textnb-(?:[0-9a-f]{{16}}|\d+)")


def write_file(path: Path, data: bytes, sources: Iterable[str] = (), mode: int = 0o666) -> None:
    """Make or replace a file, or the one that a link leads to, and have it on disk.

    An old file's owner and permissions stay, as far as the `sources` of the data are as open.
    """
    target = Path(os.path.realpath(path))
    closed, replacing = closed_bits(sources, target), target.exists()
    clear_drafts(target.parent)
    with drafted(target, 0o600 if replacing else mode & ~closed) as (draft, file):
        if replacing:
            _take_after(draft, target, closed)
        file.write(data)


@contextmanager
def drafted(
    target: Path,
    mode: int = 0o600,
    *,
    via: Path | None = None,
    rename: Callable[[Path, Path], object] = Path.replace,
) -> Iterator[tuple[Path, BinaryIO]]:
    """A draft to write, by name and open. When the block ends it appears whole at `target`, and is on disk.

    It lies beside the target, or in the folder `via` of the same device.
    """
    with _draft_in(via or target.parent, mode) as (draft, file):
        with file:
            yield draft, file
            file.flush()
            os.fsync(file.fileno())
        rename(draft, target)
    sync_folder(target.parent)


@contextmanager
def _draft_in(folder: Path, mode: int) -> Iterator[tuple[Path, BinaryIO]]:
    """A new hidden file, to be closed and then renamed. It is removed if the block leaves it there."""
    with ExitStack() as stack:
        while True:
            draft = folder / f"{_DRAFT}{secrets.token_hex(8)}"
            file = stack.enter_context(open(draft, "xb", opener=lambda name, how: os.open(name, how, mode)))
            stack.callback(_remove, draft, file)
            if sys.platform != "win32":
                # The lock marks it as in use. It outlasts the closing of `file`, but not a kill.
                stack.callback(os.close, held := os.dup(file.fileno()))
                with suppress(OSError):
                    fcntl.flock(held, fcntl.LOCK_EX)
            # Another run may have cleared it just before the lock.
            if draft.exists():
                break
        yield draft, file


def clear_drafts(folder: Path) -> None:
    """Remove the drafts of runs that were killed."""
    with suppress(OSError):
        for name in filter(_ANY_DRAFT.fullmatch, os.listdir(folder)):  # noqa: PTH208 (names alone are quicker)
            with suppress(OSError):
                _remove_unless_in_use(folder / name)


def sync_folder(folder: Path) -> None:
    """A new name is on disk only once its folder is. Windows cannot open a folder, and needs no such step."""
    if sys.platform == "win32":
        return
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Any other error is of a file system that has no such step, as some network shares.
        if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
            raise


def own_like(path: Path, model: Path) -> None:
    """Give it the model's owner and permissions: what root makes among a user's files must be that user's."""
    status = model.stat()
    with suppress(PermissionError):
        if sys.platform != "win32":
            os.chown(path, status.st_uid, status.st_gid)
        path.chmod(stat.S_IMODE(status.st_mode))


def _remove(draft: Path, file: BinaryIO) -> None:
    # On a full disk, closing fails as the write did.
    with suppress(OSError):
        file.close()
    draft.unlink(missing_ok=True)


def _remove_unless_in_use(draft: Path) -> None:
    if sys.platform == "win32":
        draft.unlink()  # Refused while it is open.
    elif stat.S_ISREG(draft.lstat().st_mode):
        with draft.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            draft.unlink()


def _take_after(draft: Path, old: Path, closed: int) -> None:
    """Give an empty draft the old file's owner, group, attributes and permissions, less the closed ones."""
    status = old.stat()
    if sys.platform != "win32":
        for owner, group in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):
                os.chown(draft, owner, group)
    restrict(old, closed)
    with suppress(OSError):
        shutil.copystat(old, draft)
        os.utime(draft)
    # What the old group was allowed is not for another.
    restrict(draft, closed if draft.stat().st_gid == status.st_gid else closed | stat.S_IRWXG)
