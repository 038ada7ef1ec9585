"""The folders of an IMAP account, and waiting for mail with or without IDLE."""

import time
from dataclasses import replace
from itertools import accumulate

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from textnb.core.escapes import visible
from textnb.errors import MailError
from textnb.mailbox.imap_connection import Connection
from textnb.mailbox.imap_folder import ImapFolder, same_name
from textnb.mailbox.imap_url import ImapUrl

_POLL_SECONDS = 5
_NOT_FOLDERS = {rb"\noselect", rb"\nonexistent"}


class ImapMailbox:
    def __init__(self, connection: Connection, url: ImapUrl) -> None:
        self._connection, self._url, client = connection, url, connection.client
        self._list()
        personal, *foreign = client.namespace() if client.has_capability("NAMESPACE") else [None]
        # Some servers keep every folder under "INBOX.".
        self._prefix = personal[0][0] if personal else ""
        # For each namespace's prefix, whether it is the user's own. Cyrus gives shared folders the prefix "".
        self._is_own = {"": True} | {prefix: False for spaces in foreign for prefix, _ in spaces or ()}
        self._is_own |= {prefix: True for prefix, _ in personal or ()}
        self._folders: dict[str, ImapFolder] = {}
        self._idles = client.has_capability("IDLE")
        self.inbox = self.folder(url.folder)
        if not any(same_name(name, self.inbox.name) for name in self._flags):
            raise MailError(f"{url}: no such folder. The server has: {', '.join(sorted(self._flags))}.")

    def _list(self) -> None:
        listing = self._connection.list_folders()
        self._flags = {name: [*map(bytes.lower, flags)] for flags, _, name in listing}
        self._separator = next((mark.decode() for _, mark, _ in listing if mark), "/")

    def folders(self) -> list[ImapFolder]:
        """Not those of other users or shared ones, where nothing private may be filed."""
        self._list()
        return [
            self.folder(name)
            for name, flags in sorted(self._flags.items())
            if _NOT_FOLDERS.isdisjoint(flags)
            and visible(name) == name
            and (
                same_name(name, "INBOX") or self._is_own[max(filter(name.startswith, self._is_own), key=len)]
            )
        ]

    def folder(self, name: str) -> ImapFolder:
        """The server's folder of this name, allowing for its prefix, its separator and its capitals."""
        native = name.replace("/", self._separator)
        native = self._prefix + native.removeprefix(self._prefix)
        alike = (known for known in self._flags if known.lower() in (name.lower(), native.lower()))
        found = "INBOX" if same_name(name, "INBOX") else name if name in self._flags else next(alike, native)
        if visible(found) != found:
            raise MailError(f"{name!r} is not a folder's name. Take the control characters out.")
        if found not in self._folders:
            title = found if "/" in found else found.removeprefix(self._prefix).replace(self._separator, "/")
            url, levels = replace(self._url, folder=found), found.split(self._separator)
            above = accumulate(levels, lambda parent, child: parent + self._separator + child)
            flags = [flag for name in above for flag in self._flags.get(name, ())]
            self._folders[found] = ImapFolder(self._connection, url, title, flags)
        return self._folders[found]

    def folder_with_id(self, id: str) -> ImapFolder:
        return self.folder(ImapUrl.parse(id).folder)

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
