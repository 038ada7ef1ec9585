"""Listing and reading one IMAP folder, on servers that cut lists short or withhold a message."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError
from imapclient.response_parser import parse_fetch_response

from textnb import limits
from textnb.document import Markup
from textnb.errors import MailError
from textnb.progress import Notice
from textnb.sources.mail.folders import RefusedFolderError
from textnb.sources.mail.imap import BUSY, Connection, ImapUrl

# Keeps a command under the 8,192 bytes that RFC 7162 asks servers to accept.
_UIDS_PER_COMMAND = 500
# The answer to a search may be one line, and imaplib refuses a line of over 1,000,000 bytes.
_UIDS_PER_SEARCH = 80_000
# These refusals are about the account, so asking for each message in turn would only make matters worse.
_THROTTLED = re.compile(r"\[(?:LIMIT|OVERQUOTA|THROTTLED)\]")
_MOST_HANG_UPS = 10
_ASK_AGAIN_SECONDS = 3600


class RemoteFolder:
    """Reading leaves every flag as it was."""

    def __init__(self, connection: Connection, url: ImapUrl) -> None:
        self.connection, self.url = connection, url
        # The UIDVALIDITY of the last listing.
        self.validity = 0
        self._listing: tuple[object, set[int], set[int]] = None, set(), set()
        # For each message that the server would not give: until when to believe it, and why.
        self._withheld: dict[int, tuple[float, str]] = {}
        self._hang_ups = 0

    def _status(self, *, readonly: bool = True) -> tuple[int, int, int | None]:
        """Select the folder, and give its UIDVALIDITY, its number of messages and its next UID."""
        client = self.connection.client
        try:
            status = client.select_folder(self.url.folder, readonly)
        except IMAPClientAbortError:
            raise
        except IMAPClientError as error:
            if BUSY.search(str(error)):
                raise
            names = ", ".join(sorted(str(name) for _, _, name in client.list_folders()))
            raise RefusedFolderError(
                f"{self.url}: cannot open the folder ({error}). The server has: {names}."
            ) from error
        return int(status.get(b"UIDVALIDITY", 0)), int(status.get(b"EXISTS", 0)), status.get(b"UIDNEXT")

    def select(self, *, readonly: bool = True) -> None:
        """Open the folder, in which the UIDs of the last listing must still mean what they meant."""
        if self._status(readonly=readonly)[0] != self.validity:
            raise MailError(f"{self.url}: the server has renumbered the folder. Run the command again.")

    def uids(self) -> list[int]:
        """Select the folder, and list the mail that is not flagged as deleted."""
        status = validity, count, next_uid = self._status()
        if validity != self.validity:
            self.validity, self._withheld = validity, {}
        before, kept, deleted = self._listing
        # A watcher lists the folder every minute, which for a large one adds up to a day's allowance.
        if next_uid is None or status != before or self._search("DELETED") != deleted:
            most = self._at_once(_UIDS_PER_SEARCH)
            kept, deleted = set(), set()
            # From the end, since removing one message gives those after it lower numbers.
            spans = [(max(end - most, 0) + 1, end) for end in range(count, 0, -most)][::-1]
            while spans:
                low, high = spans.pop()
                span, size = "" if (low, high) == (1, count) else f"{low}:{high} ", high - low + 1
                found = self._search(f"{span}UNDELETED")
                flagged = self._search(f"{span}DELETED") if len(found) < size else set()
                kept, deleted = kept | found, deleted | flagged
                if 0 < len(found) + len(flagged) < size:  # The server has cut its answer short.
                    spans += [(low, low + size // 2 - 1), (low + size // 2, high)]
            self._listing = status, kept, deleted
        return sorted(kept)

    def _at_once(self, most: int) -> int:
        """RFC 9738 lets a server state how many messages one command may touch."""
        stated = re.search(rb"MESSAGELIMIT=([1-9]\d*)", b" ".join(self.connection.client.capabilities()))
        return min(most, int(stated[1])) if stated else most

    def groups(self, uids: Sequence[int]) -> Iterator[Sequence[int]]:
        """As many at a time as one command may name."""
        most = self._at_once(_UIDS_PER_COMMAND)
        return (uids[start : start + most] for start in range(0, len(uids), most))

    def _search(self, criteria: str) -> set[int]:
        # IMAPClient's own search fails on an answer of several lines.
        result, lines = self.connection.client._imap.uid("SEARCH", criteria)
        if result != "OK":
            raise IMAPClientError(f"search failed: {lines[-1].decode(errors='replace')}")
        return {int(word) for line in lines for word in (line or b"").split() if word.isdigit()}

    def sizes(self, uids: Sequence[int]) -> dict[int, int]:
        """Of messages in the selected folder. 0 where the server will not say."""
        found = self._fetch(uids, "RFC822.SIZE")
        return {uid: size if isinstance(size, int) else 0 for uid, size in found}

    def headers(
        self, uids: Sequence[int], names: Sequence[str]
    ) -> Iterator[tuple[int, bytes | Notice | None]]:
        """Some of each message's headers, a failure, or None if it has left the selected folder."""
        return self._fetch(uids, f"BODY.PEEK[HEADER.FIELDS ({' '.join(names)})]")

    def messages(
        self, sizes: Mapping[int, int], most: int | None = None
    ) -> Iterator[tuple[int, bytes | Notice | None]]:
        """Like `headers`, for whole messages or their first `most` bytes."""
        group: list[int] = []
        item, held = "BODY.PEEK[]" if most is None else f"BODY.PEEK[]<0.{most}>", 0
        for uid, size in sizes.items():
            size = min(size, most or size)
            held += size
            if held > limits.MAIL_SIZE:
                yield from self._fetch(group, item)
                group, held = [], size
            if size > limits.MAIL_SIZE:
                # One byte past the limit shows that there was more.
                yield from self._fetch([uid], f"BODY.PEEK[]<0.{limits.MAIL_SIZE + 1}>")
            else:
                group.append(uid)
        yield from self._fetch(group, item)

    def _fetch(self, uids: Sequence[int], item: str) -> Iterator[tuple[int, Any]]:
        now = time.monotonic()
        self._withheld = {uid: held for uid, held in self._withheld.items() if held[0] > now}
        for group in self.groups(uids):
            found, _ = self._ask([uid for uid in group if uid not in self._withheld], item)
            for uid in group:
                yield uid, found[uid] if uid in found else self._fetch_alone(uid, item)

    def _fetch_alone(self, uid: int, item: str) -> Any:
        if uid not in self._withheld:
            found, cause = self._ask([uid], item)
            if found or not self._search(f"UID {uid}"):
                return found.get(uid)
            if not item.startswith("BODY"):
                return None
            self._withheld[uid] = time.monotonic() + _ASK_AGAIN_SECONDS, cause
        cause = self._withheld[uid][1]
        return Notice(
            "failure",
            f"{self.url.message_id(uid)}: the server will not give this message ({cause}). "
            "Look at it in your mail program.",
        )

    def _ask(self, uids: Sequence[int], item: str) -> tuple[dict[int, Any], str]:
        """The values that came, and the reason why any did not."""
        client, cause = self.connection.client, "it sent nothing"
        try:
            replies = client.fetch(uids, [item])
        except IMAPClientError as error:
            cause, came = str(error), client._imap.untagged_responses
            # By default, Dovecot says BYE and hangs up when it cannot read a message's file.
            hung_up = isinstance(error, IMAPClientAbortError)
            self._hang_ups += hung_up
            if _THROTTLED.search(cause) or (
                hung_up and ("BYE" not in came or self._hang_ups > _MOST_HANG_UPS)
            ):
                raise
            replies = parse_fetch_response(came.pop("FETCH", [None]))
            if hung_up:
                self.connection.drop()
                self.select()
        # Servers spell the item back in their own ways. A choice of headers may be empty; a message is not.
        name, nothing = item[:4].encode(), (None, b"") if "[]" in item else (None,)
        values = ((uid, pair) for uid in uids for pair in replies.get(uid, {}).items())
        found = {uid: value for uid, (key, value) in values if key.startswith(name) and value not in nothing}
        if found and "[" in item:
            self._hang_ups = 0
        return found, cause


def list_messages(url: ImapUrl) -> tuple[RemoteFolder, dict[int, int]]:
    """The folder, and the size of each message that is not flagged as deleted, by UID."""
    folder = RemoteFolder(Connection.shared(url), url)
    with folder.connection.reported(url):
        return folder, folder.sizes(folder.uids())


def read_messages(folder: RemoteFolder, messages: list[tuple[int, int]]) -> Iterator[Markup | Notice]:
    """Some messages of a listed folder, given as (UID, size)."""
    with folder.connection.turn, folder.connection.reported(folder.url):
        folder.connection.revive()
        folder.select()
        found = dict(folder.messages(dict(messages)))
    for uid, _ in messages:
        id, raw = folder.url.message_id(uid), found[uid]
        yield (
            Markup(raw, id) if isinstance(raw, bytes) else raw or Notice("failure", f"{id}: no longer there.")
        )
