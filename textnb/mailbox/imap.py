"""IMAP folders, on servers with or without MOVE, UIDPLUS and IDLE."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Self, cast

from imapclient import DELETED
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError
from imapclient.imapclient import JUNK, TRASH

from textnb.errors import MailError
from textnb.labels import is_spam
from textnb.mail.sorting.roles import is_trash_name, role_of
from textnb.progress import Notice
from textnb.sources.mail.imap import Connection, ImapUrl
from textnb.mailbox.imap_folder import RemoteFolder

_POLL_SECONDS = 5
# Reasons to refuse a move that hold for every message alike.
_NOT_THE_MESSAGE = re.compile(r"\[(?:OVERQUOTA|NOPERM|TRYCREATE|READ-ONLY|LIMIT|THROTTLED)\]")
_NOT_FOLDERS = {rb"\noselect", rb"\nonexistent"}


class ImapFolder:
    """A key is UIDVALIDITY:UID, since a server may renumber a folder."""

    remote = True

    def __init__(self, connection: Connection, url: ImapUrl, title: str, flags: Sequence[bytes]) -> None:
        self._connection, self._folder = connection, RemoteFolder(connection, url)
        self.id, self.name, self.title = str(url), url.folder, title
        self.is_trash = TRASH in flags or is_trash_name(url.folder)
        self.role = role_of(title, flags)
        self._listed: set[str] = set()

    @property
    def validity(self) -> int:
        return self._folder.validity

    def exists(self) -> bool:
        # LIST reads * and % as wildcards, and so may answer with other names.
        listing = self._connection.client.list_folders("", self.name)
        return any(_same(str(name), self.name) for _, _, name in listing)

    def keys(self) -> list[str]:
        keys = [*map(self._key, self._folder.uids())] if self.exists() else []
        self._listed = set(keys)
        return keys

    def newest_first(self) -> list[str]:
        return self.keys()[::-1]

    def has_new_mail(self) -> bool:
        """Leaves the folder selected."""
        return not self._listed.issuperset(map(self._key, self._folder.uids()))

    def _key(self, uid: int) -> str:
        return f"{self.validity}:{uid}"

    def _select(self, keys: Sequence[str], *, readonly: bool = True) -> list[int]:
        """Open the folder, and give the UIDs of those keys that still mean what they meant."""
        self._folder.select(readonly=readonly)
        return [_uid(key) for key in keys if key == self._key(_uid(key))]

    def place(self, key: str) -> str:
        return self._folder.url.message_id(_uid(key))

    def sizes(self, keys: Sequence[str]) -> dict[str, int]:
        return {self._key(uid): size for uid, size in self._folder.sizes(self._select(keys)).items()}

    def read(self, keys: Sequence[str], most: int | None = None) -> Iterator[tuple[str, bytes] | Notice]:
        return self._keyed(self._folder.messages(self._folder.sizes(self._select(keys)), most))

    def headers(self, keys: Sequence[str], names: Sequence[str]) -> Iterator[tuple[str, bytes] | Notice]:
        return self._keyed(self._folder.headers(self._select(keys), names))

    def _keyed(
        self, found: Iterable[tuple[int, bytes | Notice | None]]
    ) -> Iterator[tuple[str, bytes] | Notice]:
        return (
            raw if isinstance(raw, Notice) else (self._key(uid), raw) for uid, raw in found if raw is not None
        )

    def move(self, keys: Sequence[str], target: Self) -> list[str | Notice]:
        client = self._connection.client
        if not target.exists():
            client.create_folder(target.name)
            client.subscribe_folder(target.name)
        results: list[str | Notice] = []
        for group in self._folder.groups(self._select(keys, readonly=False)):
            refused = {}
            if error := self._transfer(group, target):
                refused = {uid: cause for uid in group if (cause := self._transfer([uid], target))}
                if len(refused) == len(group) > 1:
                    raise error
            gone = [uid for uid in group if uid not in refused]
            if gone and not client.has_capability("MOVE"):
                self._delete(gone)
            results += map(self._key, gone)
            results += (
                Notice("failure", f"{self.place(self._key(uid))}: the server will not move it ({cause}).")
                for uid, cause in refused.items()
            )
        return results

    def _transfer(self, uids: Sequence[int], target: Self) -> Exception | None:
        """Move or copy. A refusal that one of the messages may be the cause of is returned."""
        client = self._connection.client
        try:
            (client.move if client.has_capability("MOVE") else client.copy)(uids, target.name)
        except IMAPClientError as error:
            if isinstance(error, IMAPClientAbortError) or _NOT_THE_MESSAGE.search(str(error)):
                raise
            return cast(Exception, error)
        return None

    def remove(self, keys: Sequence[str]) -> None:
        for group in self._folder.groups(self._select(keys, readonly=False)):
            self._delete(group)

    def _delete(self, uids: Sequence[int]) -> None:
        client = self._connection.client
        client.add_flags(uids, [DELETED], silent=True)
        # A plain EXPUNGE would also destroy mail that the user has only flagged as deleted.
        if client.has_capability("UIDPLUS"):
            client.uid_expunge(uids)


def _uid(key: str) -> int:
    return int(key.partition(":")[2])


def _same(name: str, other: str) -> bool:
    return name == other or name.upper() == other.upper() == "INBOX"


class ImapMailbox:
    def __init__(self, connection: Connection, url: ImapUrl) -> None:
        self._connection, self._url, client = connection, url, connection.client
        self._list()
        personal, *foreign = client.namespace() if client.has_capability("NAMESPACE") else [None]
        # Some servers keep every folder under "INBOX.".
        self._prefix = personal[0][0] if personal else ""
        # Those of other users' folders, and of shared ones.
        self._foreign = tuple(prefix for spaces in foreign for prefix, _ in spaces or () if prefix)
        self._folders: dict[str, ImapFolder] = {}
        self._idles = client.has_capability("IDLE")
        self.inbox = self.folder(url.folder)
        if not any(_same(name, self.inbox.name) for name in self._flags):
            raise MailError(f"{url}: no such folder. The server has: {', '.join(sorted(self._flags))}.")

    def _list(self) -> None:
        listing = self._connection.client.list_folders()
        self._flags = {str(name): flags for flags, _, name in listing}
        self._separator = next((mark.decode() for _, mark, _ in listing if mark), "/")

    def folders(self) -> list[ImapFolder]:
        self._list()
        return [
            self.folder(name)
            for name, flags in sorted(self._flags.items())
            if _NOT_FOLDERS.isdisjoint(map(bytes.lower, flags))
            and name.isprintable()
            and not name.startswith(self._foreign)
        ]

    def folder(self, name: str) -> ImapFolder:
        """The server's folder of this name, allowing for its prefix, its separator and its capitals."""
        native = name.replace("/", self._separator)
        native = self._prefix + native.removeprefix(self._prefix)
        alike = (known for known in self._flags if known.lower() in (name.lower(), native.lower()))
        found = "INBOX" if _same(name, "INBOX") else name if name in self._flags else next(alike, native)
        if not found.isprintable():
            raise MailError(f"{name!r} is not a folder's name. Take the control characters out.")
        if found not in self._folders:
            title = found if "/" in found else found.removeprefix(self._prefix).replace(self._separator, "/")
            url, flags = replace(self._url, folder=found), self._flags.get(found, ())
            self._folders[found] = ImapFolder(self._connection, url, title, flags)
        return self._folders[found]

    def folder_with_id(self, id: str) -> ImapFolder:
        return self.folder(ImapUrl.parse(id).folder)

    def junk(self) -> ImapFolder:
        flagged = [name for name, flags in self._flags.items() if JUNK in flags]
        return self.folder([*flagged, *filter(is_spam, self._flags), "Junk"][0])

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        news = self.inbox.has_new_mail()
        while not news and time.monotonic() < end:
            news = self._has_news()

    def _has_news(self) -> bool:
        client = self._connection.client
        if not self._idles:
            time.sleep(_POLL_SECONDS)
            return bool(client.noop()[1])
        try:
            client.idle()
        except IMAPClientAbortError:
            raise
        except IMAPClientError as error:
            self._idles = False
            # An untagged line came first, so the server's answer to IDLE is still to come.
            if "b'* " in str(error):
                self._connection.drop()
            return self.inbox.has_new_mail()
        # News that comes in one packet with the reply to IDLE shows only when IDLE ends, so each is short.
        early = client.idle_check(_POLL_SECONDS)
        return bool(client.idle_done()[1] or early)
