"""Finding the folders around a Maildir."""

import os
import time
from contextlib import suppress
from pathlib import Path

from imapclient import imap_utf7

from textnb.errors import MailError
from textnb.mail.sorting.maildir_folder import MaildirFolder, is_subfolder, plain_name, reported
from textnb.mail.verdicts import is_spam
from textnb.paths import expanded, path_of
from textnb.sources.mail.folders import is_maildir

_POLL_SECONDS = 0.5


class Maildir:
    """Folders are in the Maildir++ layout, as with Dovecot, or side by side, as with mbsync."""

    def __init__(self, location: str) -> None:
        path = expanded(location)
        with reported(path):
            if not is_maildir(path):
                cause = "not a Maildir, which has cur/ and new/" if path.exists() else "no such folder"
                raise MailError(f"{location}: {cause}. Only a Maildir or an imaps:// folder can be sorted.")
        self.inbox = MaildirFolder(path)
        if path.name in ("", ".."):
            path = self.inbox.path
        self._top = path.parent if is_subfolder(path) else path
        self._around = _maildirs_in(self._top)
        self._beside = _maildirs_in(self._top.parent)
        self._side_by_side = not any(map(is_subfolder, self._around)) and any(
            folder.name.lower() == "inbox" for folder in (self._top, *self._beside)
        )

    def folder(self, name: str) -> MaildirFolder:
        path = self._path_of(name)
        if os.path.lexists(path) and not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
            raise MailError(f"{path} is not a Maildir, and mail is moved to no other kind of folder.")
        return MaildirFolder(path)

    def _path_of(self, name: str) -> Path:
        typed = expanded(name)
        beside = "/" in name and os.path.realpath(typed.parent) in (
            os.path.realpath(self._top),
            os.path.realpath(self._top.parent),
        )
        if typed.is_absolute() or name.startswith(("./", "../")) or beside:
            return typed
        dotted = name.removeprefix(".").replace("/", ".")
        if not all(dotted.split(".")):
            raise MailError(f"{name!r} is not a folder's name. Give one such as Junk, or a whole path.")
        if name.lower() == "inbox" and not self._side_by_side:
            return self._top
        nested, sibling = self._top / f".{imap_utf7.encode(dotted).decode()}", self._top.parent / name
        existing = filter(_is_readable_maildir, (nested, self._top / f".{dotted}", self._top / name, sibling))
        return next(existing, sibling if self._side_by_side else nested)

    def folder_with_id(self, id: str) -> MaildirFolder:
        return MaildirFolder(Path(path_of(id)))

    def junk(self) -> MaildirFolder:
        for path in self._beside if self._side_by_side else self._around:
            if is_spam(plain_name(path).removeprefix(".INBOX")):
                return MaildirFolder(path)
        return self.folder("Junk")

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        time.sleep(_POLL_SECONDS)
        while time.monotonic() < end and not self.inbox.has_changed():
            time.sleep(_POLL_SECONDS)


def _maildirs_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(filter(_is_readable_maildir, folder.iterdir()))
    return []


def _is_readable_maildir(path: Path) -> bool:
    with suppress(OSError):
        return is_maildir(path)
    return False
