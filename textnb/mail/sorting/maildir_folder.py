"""One Maildir folder, and moving a message to another without changing it."""

import errno
import os
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote
from uuid import uuid4

from imapclient import imap_utf7

from textnb.errors import CorpusError, MailError
from textnb.mail.sorting.mailbox import is_trash_name
from textnb.sources.mail import is_maildir, maildir_messages
from textnb.sources.mail.stored import unreadable, whole_file
from textnb.sources.parts import Notice

# The separator is ":", or ";" or "!" on file systems that forbid a colon.
_NAME = re.compile(r"(?P<unique>.*?)(?:(?P<info>[:;!]2,)(?P<flags>[A-Za-z]*)(?:,.*)?)?", re.DOTALL)
_SYNC_MARK = re.compile(r",(?:U=\d+|FMD5=\w+)")
_SIZES = re.compile(r",[SW]=\d+")
_KEYWORDS = "dovecot-keywords"


@contextmanager
def reported(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MailError(
            f"{error.filename or place}: {error.strerror}. No mail is lost: put that right, and run again."
        ) from error


class MaildirFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))
        self.id, self.name = self.path.as_uri(), str(path)
        self.is_trash = is_trash_name(plain_name(path))
        self._files: dict[str, Path] = {}
        self._listed: list[int] = []

    def keys(self) -> list[str]:
        with reported(self.path):
            self._listed = self._times()
            files = maildir_messages(self.path) if self._listed else []
        self._files = {_key(file): file for file in files}
        return [*self._files]

    def has_changed(self) -> bool:
        with reported(self.path):
            return self._times() != self._listed

    def _times(self) -> list[int]:
        return [(self.path / n).stat().st_mtime_ns for n in ("new", "cur")] if is_maildir(self.path) else []

    def place(self, key: str) -> str:
        return str(Path(self.name, *self._files[key].parts[-2:]))

    def read(self, keys: Sequence[str]) -> Iterator[tuple[str, bytes] | Notice]:
        for key in keys:
            try:
                yield key, whole_file(self._files[key], key).read() or b""
            except FileNotFoundError:
                continue
            except (OSError, CorpusError) as error:
                yield unreadable(self.place(key), error)

    def move(self, keys: Sequence[str], target: Self) -> list[str]:
        moved = []
        with reported(target.path):
            _create(target.path, like=self.path)
            letters = _keyword_letters(self.path, target.path)
            for key in keys:
                file = self._files[key]
                try:
                    _move(file, target.path / file.parent.name / _fresh_name(file, letters))
                    moved.append(key)
                except FileNotFoundError:
                    if file.exists():  # Otherwise a mail client has just renamed or moved it.
                        raise
            for folder in (target.path, self.path):
                _sync(folder / "new")
                _sync(folder / "cur")
        return moved

    def remove(self, keys: Sequence[str]) -> None:
        with reported(self.path):
            for key in self._files.keys() & keys:
                self._files[key].unlink()


def _parts(file: Path) -> re.Match[str]:
    parts = _NAME.fullmatch(file.name)
    assert parts
    return parts


def _key(file: Path) -> str:
    """The part of the name that neither a mail client nor a synchroniser changes."""
    return quote(os.fsencode(_SYNC_MARK.sub("", _parts(file)["unique"])))


def _fresh_name(file: Path, letters: dict[str, str]) -> str:
    """mbsync reads ",U=" as the server's id: keeping it after a move deletes the server's copy."""
    parts = _parts(file)
    flags = sorted(flag if flag.isupper() else letters.get(flag, "") for flag in parts["flags"] or "")
    sizes = _SIZES.findall(parts["unique"])
    return "".join(
        [f"{int(file.stat().st_mtime)}.R{uuid4().hex}.textnb", *sizes, parts["info"] or "", *flags]
    )


def _keyword_letters(source: Path, target: Path) -> dict[str, str]:
    """Dovecot gives each folder its own lower-case letters for keywords: the target's for the source's."""
    if (source / _KEYWORDS).exists() and not (target / _KEYWORDS).exists():
        _copy(source / _KEYWORDS, target / _KEYWORDS, via=target / "tmp")
    ours, theirs = _keywords(source), _keywords(target)
    return {letter: theirs[word] for word, letter in ours.items() if word in theirs}


def _keywords(folder: Path) -> dict[bytes, str]:
    file = folder / _KEYWORDS
    lines = re.findall(rb"(?m)^(1?\d|2[0-5]) (.+)", file.read_bytes()) if file.exists() else []
    return {word: chr(ord("a") + int(number)) for number, word in lines}


def _move(file: Path, target: Path) -> None:
    """A rename is all or nothing, even beside a mail client, and the target's random name is free."""
    # A relative link would lead elsewhere from its new place.
    if not file.is_symlink():
        try:
            file.rename(target)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    _copy(file, target, via=target.parent.with_name("tmp"))
    try:
        file.unlink()
    except FileNotFoundError as error:
        # A client has renamed it, so it is still somewhere, and the next run has to finish the move.
        raise OSError(errno.EBUSY, "another program moved it while it was copied", str(file)) from error


def _copy(file: Path, target: Path, via: Path) -> None:
    """The target appears whole, and is on disk when this returns."""
    draft = via / f"{uuid4().hex}.textnb"
    try:
        draft.touch(0o600)
        shutil.copyfile(file, draft)
        _own_like(draft, file)
        shutil.copystat(file, draft)
        _sync(draft)
        draft.rename(target)
    finally:
        draft.unlink(missing_ok=True)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _own_like(path: Path, model: Path) -> None:
    """When root sorts a user's mail, what it makes must be that user's."""
    status = model.stat()
    with suppress(PermissionError):
        os.chown(path, status.st_uid, status.st_gid)
        path.chmod(stat.S_IMODE(status.st_mode))


def _create(folder: Path, like: Path) -> None:
    for path in (*reversed(folder.parents), folder, folder / "tmp", folder / "new", folder / "cur"):
        if not path.is_dir():
            path.mkdir(0o700, exist_ok=True)
            _own_like(path, like)
            _sync(path.parent)
    marker = folder / "maildirfolder"
    if is_subfolder(folder) and not marker.exists():
        marker.touch(0o600)
        _own_like(marker, like)
        marker.chmod(marker.stat().st_mode & 0o666)


def is_subfolder(path: Path) -> bool:
    """In the Maildir++ layout, the other folders lie inside the inbox, and their names begin with a dot."""
    return path.name.startswith(".") and is_maildir(path.parent)


def plain_name(path: Path) -> str:
    with suppress(UnicodeError):
        return str(imap_utf7.decode(path.name.encode("ascii")))
    return path.name
