"""IMAP folders, on servers with or without MOVE, UIDPLUS and IDLE."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from imapclient import DELETED, IMAPClient
from imapclient.imapclient import JUNK, TRASH

from textnb import limits
from textnb.errors import CorpusError, MailError
from textnb.mail.sorting.mailbox import is_trash_name
from textnb.mail.verdicts import is_spam
from textnb.progress import Notice
from textnb.sources.mail.imap import ImapUrl, fetch_messages, fetch_sizes, list_uids, open_folder
from textnb.sources.mail.stored import check_size, unreadable

_POLL_SECONDS = 5


class ImapFolder:
    """A key is UIDVALIDITY:UID, since a server may renumber a folder."""

    def __init__(self, client: IMAPClient, url: ImapUrl, flags: Sequence[bytes] = ()) -> None:
        self._client, self._url = client, url
        self.id, self.name = str(url), url.folder
        self.is_trash = TRASH in flags or is_trash_name(url.folder)
        self._validity = 0
        self._listed: set[int] = set()

    def _exists(self) -> bool:
        # LIST reads * and % as wildcards, and so may answer with other names.
        return any(_same(str(name), self.name) for _, _, name in self._client.list_folders("", self.name))

    def keys(self) -> list[str]:
        if not self._exists():
            return []
        self._validity, uids = list_uids(self._client, self._url)
        self._listed = set(uids)
        return [*map(self._key, uids)]

    def has_new_mail(self) -> bool:
        """Leaves the folder selected."""
        validity, uids = list_uids(self._client, self._url)
        return validity != self._validity or not self._listed.issuperset(uids)

    def _key(self, uid: int) -> str:
        return f"{self._validity}:{uid}"

    def _select(self, keys: Sequence[str], *, readonly: bool) -> list[int]:
        """Open the folder, and give the UIDs of those keys that still mean what they meant."""
        if open_folder(self._client, self._url, readonly=readonly)[0] != self._validity:
            raise MailError(f"{self.id}: the server has renumbered the folder. Run the command again.")
        return [_uid(key) for key in keys if key == self._key(_uid(key))]

    def place(self, key: str) -> str:
        return self._url.message_id(_uid(key))

    def read(self, keys: Sequence[str]) -> Iterator[tuple[str, bytes] | Notice]:
        groups: list[list[int]] = [[]]
        held = 0
        for uid, size in fetch_sizes(self._client, self._select(keys, readonly=True)):
            try:
                check_size(size)
            except CorpusError as error:
                yield unreadable(self._url.message_id(uid), error)
                continue
            held += size
            if held > limits.MAIL_SIZE:
                groups.append([])
                held = size
            groups[-1].append(uid)
        for group in groups:
            yield from ((self._key(uid), raw) for uid, raw in fetch_messages(self._client, group))

    def move(self, keys: Sequence[str], target: Self) -> list[str]:
        if not target._exists():
            self._client.create_folder(target.name)
            self._client.subscribe_folder(target.name)
        uids = self._select(keys, readonly=False)
        if self._client.has_capability("MOVE"):
            self._client.move(uids, target.name)
        else:
            self._client.copy(uids, target.name)
            self._delete(uids)
        return [*keys]

    def remove(self, keys: Sequence[str]) -> None:
        if uids := self._select(keys, readonly=False):
            self._delete(uids)

    def _delete(self, uids: list[int]) -> None:
        self._client.add_flags(uids, [DELETED], silent=True)
        # A plain EXPUNGE would also destroy mail that the user has only flagged as deleted.
        if self._client.has_capability("UIDPLUS"):
            self._client.uid_expunge(uids)


def _uid(key: str) -> int:
    return int(key.partition(":")[2])


def _same(name: str, other: str) -> bool:
    return name == other or name.upper() == other.upper() == "INBOX"


class ImapMailbox:
    def __init__(self, client: IMAPClient, url: ImapUrl) -> None:
        self._client, self._url = client, url
        listing = client.list_folders()
        self._flags = {str(name): flags for flags, _, name in listing}
        self._separator = next((mark.decode() for _, mark, _ in listing if mark), "/")
        personal = client.namespace().personal if client.has_capability("NAMESPACE") else None
        # Some servers keep every folder under "INBOX.".
        self._prefix = personal[0][0] if personal else ""
        self.inbox = self.folder(url.folder)
        if not any(_same(name, self.inbox.name) for name in self._flags):
            raise MailError(f"{url}: no such folder. The server has: {', '.join(sorted(self._flags))}.")

    def folder(self, name: str) -> ImapFolder:
        """The server's folder of this name, allowing for its prefix, its separator and its capitals."""
        native = name.replace("/", self._separator)
        native = self._prefix + native.removeprefix(self._prefix)
        alike = (known for known in self._flags if known.lower() in (name.lower(), native.lower()))
        found = "INBOX" if _same(name, "INBOX") else name if name in self._flags else next(alike, native)
        if not found.isprintable():
            raise MailError(f"{name!r} is not a folder's name. Take the control characters out.")
        return ImapFolder(self._client, replace(self._url, folder=found), self._flags.get(found, ()))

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
        if not self._client.has_capability("IDLE"):
            time.sleep(_POLL_SECONDS)
            return bool(self._client.noop()[1])
        # News that comes in one packet with the reply to IDLE shows only when IDLE ends, so each is short.
        self._client.idle()
        early = self._client.idle_check(_POLL_SECONDS)
        return bool(self._client.idle_done()[1] or early)
