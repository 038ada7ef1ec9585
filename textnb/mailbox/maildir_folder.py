"""One Maildir folder, and moving a message to another without changing it."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from string import ascii_lowercase
from typing import Self
from urllib.parse import quote
from uuid import uuid4

from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.disk.moving import move_message
from textnb.disk.writing import clear_drafts, drafted, own_like, sync_folder
from textnb.errors import CorpusError, MailError
from textnb.mailbox.files import is_maildir, maildir_messages, read_message_file, unreadable, whole_file
from textnb.mailbox.folders import MARKS, RefusedFolderError, agreed, decoded_name, is_trash_name

# The separator is ":", or ";" or "!" on file systems that forbid a colon.
_NAME = regex(r"(?P<unique>.*?)(?:(?P<info>[:;!]2,)(?P<flags>[A-Za-z]*)(?:,.*)?)?", re.DOTALL)
_SYNC_MARK = regex(r",(?:U=\d+|FMD5=\w+)")
_SIZES = regex(r",[SW]=\d+")
_KEYWORDS = "dovecot-keywords"
_LOCK_SECONDS = 10
_HEADER_BYTES = 64_000


@contextmanager
def reported(place: Path, kind: type[MailError] = MailError) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise kind(
            f"{error.filename or place}: {error.strerror}. No mail is lost: put that right, and run again."
        ) from error


class MaildirFolder:
    remote = False
    validity = 0
    flags: Sequence[bytes] = ()

    def __init__(self, path: Path, title: str = "") -> None:
        self.path = Path(os.path.realpath(path))
        self.id, self.name = self.path.as_uri(), str(path)
        # A folder outside the mailbox has its whole path for a title, where "bin" means nothing.
        self.is_trash = is_trash_name(
            title if title and not Path(title).is_absolute() else decoded_name(path.name)
        )
        self.title = title
        self._files: dict[str, Path] = {}
        self._listed: list[int] = []

    def keys(self) -> list[str]:
        with reported(self.path, RefusedFolderError):
            self._listed = self._times()
            files = maildir_messages(self.path) if self._listed else []
        self._files = {_key(file): file for file in files}
        return [*self._files]

    def newest_first(self) -> list[str]:
        keys = self.keys()[::-1]
        return sorted(keys, key=lambda key: -_modified(self._files[key]))

    def exists(self) -> bool:
        with reported(self.path):
            return is_maildir(self.path)

    def has_changed(self) -> bool:
        with reported(self.path):
            return self._times() != self._listed

    def _times(self) -> list[int]:
        return [(self.path / n).stat().st_mtime_ns for n in ("new", "cur")] if is_maildir(self.path) else []

    def marks(self) -> dict[str, bool]:
        with reported(self.path, RefusedFolderError):
            words = {letter: word.decode("latin-1").lower() for letter, word in _keywords(self.path).items()}
        letters = {letter: MARKS[word] for letter, word in words.items() if word in MARKS}
        flags = ((key, _parts(file)["flags"] or "") for key, file in self._files.items() if letters)
        return agreed((key, letters[flag]) for key, some in flags for flag in some if flag in letters)

    def place(self, key: str) -> str:
        return str(Path(self.name, *self._files[key].parts[-2:]))

    def sizes(self, keys: Sequence[str]) -> dict[str, int]:
        return {key: whole_file(self._files[key], key).size for key in keys}

    def headers(self, keys: Sequence[str], names: Sequence[str]) -> Iterator[tuple[str, bytes] | Notice]:
        return self.read(keys, _HEADER_BYTES)

    def read(self, keys: Sequence[str], most: int | None = None) -> Iterator[tuple[str, bytes] | Notice]:
        for key in keys:
            try:
                yield key, read_message_file(self._files[key], most)
            except FileNotFoundError:
                continue
            except (OSError, CorpusError) as error:
                yield unreadable(self.place(key), error)

    def move(self, keys: Sequence[str], target: Self) -> list[str | Notice]:
        moved: list[str | Notice] = []
        with reported(target.path):
            _create(target.path, like=self.path)
            clear_drafts(target.path / "tmp")
            letters = _keyword_letters(self.path, target.path, [self._files[key] for key in keys])
            for key in keys:
                file = self._files[key]
                try:
                    name = _fresh_name(file, letters)
                    move_message(file, target.path / file.parent.name / name, via=target.path / "tmp")
                    moved.append(key)
                except FileNotFoundError:
                    if file.exists():  # Otherwise a mail client has just renamed or moved it.
                        raise
            for folder in (target.path, self.path):
                sync_folder(folder / "new")
                sync_folder(folder / "cur")
        return moved

    def remove(self, keys: Sequence[str]) -> None:
        with reported(self.path):
            for key in self._files.keys() & keys:
                self._files[key].unlink()


def _modified(file: Path) -> int:
    with suppress(OSError):
        return file.stat().st_mtime_ns
    return 0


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


def _keyword_letters(source: Path, target: Path, files: Sequence[Path]) -> dict[str, str]:
    """Dovecot gives each folder its own lower-case letters for keywords: the target's for the source's."""
    used = {flag for file in files for flag in _parts(file)["flags"] or ""}
    ours = {letter: word for letter, word in _keywords(source).items() if letter in used}
    if _lacking(ours, _keywords(target)):
        with _dovecot_lock(target):
            _add_keywords(ours, target, like=source / _KEYWORDS)
    theirs = {word.lower(): letter for letter, word in _keywords(target).items()}
    return {letter: theirs[word.lower()] for letter, word in ours.items() if word.lower() in theirs}


def _keywords(folder: Path) -> dict[str, bytes]:
    file = folder / _KEYWORDS
    lines = re.findall(rb"(?m)^(1?\d|2[0-5]) (.+)", file.read_bytes()) if file.exists() else []
    return {ascii_lowercase[int(number)]: word for number, word in lines}


def _lacking(ours: dict[str, bytes], theirs: dict[str, bytes]) -> dict[str, bytes]:
    """Those of our keywords that they lack, each with a letter that they have free."""
    words = (word for word in ours.values() if word.lower() not in map(bytes.lower, theirs.values()))
    return dict(zip((letter for letter in ascii_lowercase if letter not in theirs), words, strict=False))


def _add_keywords(ours: dict[str, bytes], folder: Path, like: Path) -> None:
    file, theirs = folder / _KEYWORDS, _keywords(folder)
    keywords = sorted((theirs | _lacking(ours, theirs)).items())
    # Dovecot reads the file again only if its time, in whole seconds, has changed.
    changed = max(time.time(), file.stat().st_mtime + 1 if file.exists() else 0)
    with drafted(file, via=folder / "tmp") as (draft, written):
        written.writelines(b"%d %s\n" % (ascii_lowercase.index(a), word) for a, word in keywords)
        written.flush()
        own_like(draft, like)
        os.utime(draft, (changed, changed))


@contextmanager
def _dovecot_lock(folder: Path) -> Iterator[None]:
    """Dovecot holds this for moments, so one that lasts was left by a killed process, and is taken over."""
    lock, end = folder / "dovecot-uidlist.lock", time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            lock.touch(0o644, exist_ok=time.monotonic() > end)
            break
        except FileExistsError:
            time.sleep(0.05)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _create(folder: Path, like: Path) -> None:
    for path in (*reversed(folder.parents), folder, folder / "tmp", folder / "new", folder / "cur"):
        if not path.is_dir():
            path.mkdir(0o700, exist_ok=True)
            own_like(path, like)
            sync_folder(path.parent)
    marker = folder / "maildirfolder"
    if is_subfolder(folder) and not marker.exists():
        marker.touch(0o600)
        own_like(marker, like)
        marker.chmod(marker.stat().st_mode & 0o666)


def is_subfolder(path: Path) -> bool:
    """In the Maildir++ layout, the other folders lie inside the inbox, and their names begin with a dot."""
    return path.name.startswith(".") and is_maildir(path.parent)
