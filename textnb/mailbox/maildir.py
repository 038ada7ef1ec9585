"""Finding the folders around a Maildir."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from imapclient import imap_utf7

from textnb.core.escapes import visible
from textnb.disk.paths import expanded, path_of
from textnb.errors import MailError
from textnb.mailbox.files import is_maildir
from textnb.mailbox.folders import decoded_name
from textnb.mailbox.maildir_folder import MaildirFolder, is_subfolder, reported

_POLL_SECONDS = 0.5
# How deep folders that lie side by side are looked for.
_DEPTH = 5


class Maildir:
    """Folders are in the Maildir++ layout, as with Dovecot, or side by side, as with mbsync."""

    def __init__(self, location: str) -> None:
        path = expanded(location)
        with reported(path):
            if not is_maildir(path):
                cause = "not a Maildir, which has cur/ and new/" if path.exists() else "no such folder"
                raise MailError(f"{location}: {cause}. Only a Maildir or an imaps:// folder can be sorted.")
        self.inbox = MaildirFolder(path, "INBOX")
        if path.name in ("", ".."):
            path = self.inbox.path
        self._top = path.parent if is_subfolder(path) else path
        has_inbox = any(f.name.lower() == "inbox" for f in (self._top, *_maildirs_under(self._top.parent, 1)))
        self._side_by_side = has_inbox and not any(map(is_subfolder, _maildirs_under(self._top, 1)))
        self._root = self._top.parent if self._side_by_side else self._top

    def folder(self, name: str) -> MaildirFolder:
        path = self._path_of(name)
        if os.path.lexists(path) and not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
            raise MailError(f"{path} is not a Maildir, and mail is moved to no other kind of folder.")
        return self._at(path)

    def folders(self) -> list[MaildirFolder]:
        found = [self._top, *_maildirs_under(self._root, _DEPTH)]
        return [*{folder.id: folder for folder in map(self._at, found)}.values()]

    def _at(self, path: Path) -> MaildirFolder:
        """The folder, with the title by which `folder` finds it again."""
        if not path.is_relative_to(self._root):
            return MaildirFolder(path, str(path.absolute()))
        names = [*map(decoded_name, path.relative_to(self._root).parts)]
        if len(names) == 1 and names[0].startswith("."):
            names = names[0][1:].split(".")
        return MaildirFolder(path, "/".join(names) or "INBOX")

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
        encoded = imap_utf7.encode(name).decode()
        places = (nested, self._top / f".{dotted}", self._top / name, sibling)
        for path in (*places, self._top / encoded, self._top.parent / encoded):
            if _is_readable_maildir(path):
                return path
        if visible(name) != name:
            raise MailError(f"{name!r} is not a folder's name. Take the control characters out.")
        if not self._side_by_side:
            return nested
        # mbsync before 1.5 keeps the server's modified UTF-7, and cannot upload a name in any other form.
        in_utf7 = any(
            decoded_name(path.name) != path.name for path in _maildirs_under(self._top.parent, _DEPTH)
        )
        return self._top.parent / encoded if in_utf7 else sibling

    def folder_with_id(self, id: str) -> MaildirFolder:
        return MaildirFolder(Path(path_of(id)))

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        time.sleep(_POLL_SECONDS)
        while time.monotonic() < end and not self.inbox.has_changed():
            time.sleep(_POLL_SECONDS)


def _maildirs_under(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            if _is_readable_maildir(path):
                yield path
            if depth > 1 and path.name not in ("cur", "new", "tmp") and not path.name.startswith("."):
                yield from _maildirs_under(path, depth - 1)


def _is_readable_maildir(path: Path) -> bool:
    with suppress(OSError):
        return is_maildir(path)
    return False
