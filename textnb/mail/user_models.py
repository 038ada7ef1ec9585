"""A folder with a model for each user of the spamd server."""

import functools
import hashlib
import threading
from urllib.parse import quote

from textnb import store
from textnb.disk.paths import expanded
from textnb.errors import MailError
from textnb.model.shared import SharedModel

_KEPT_OPEN = 64
# A file's name has at most 255 bytes, and SQLite adds to it.
_LONGEST_NAME = 200


def file_name(user: bytes) -> str:
    """Whatever a client sends, a plain name of its own. spamd also takes no name to mean nobody."""
    name = quote(user or b"nobody", safe="@+")
    if name.startswith((".", "-", "~")):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    if len(name) > _LONGEST_NAME:
        name = f"{name[:100]}={hashlib.sha256(user).hexdigest()}"
    return f"{name}.model"


class UserModels:
    def __init__(self, folder: str) -> None:
        self._folder, self._lock = expanded(folder), threading.Lock()
        try:
            self._folder.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise MailError(f"Cannot keep models in {folder}: {error.strerror}. Name a folder.") from error
        self._opened = functools.lru_cache(_KEPT_OPEN)(functools.partial(SharedModel.open, kinds=("mail",)))

    def of(self, user: bytes, start: SharedModel | None) -> SharedModel | None:
        """The user's model. A missing one is made as a copy of `start`, if that is given."""
        path = self._folder / file_name(user)
        with self._lock:
            if not store.exists(path):
                if start is None:
                    return None
                start.save(path, "unlearned")
        return self._opened(path)
