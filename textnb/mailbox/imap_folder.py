"""One IMAP folder, on servers that cut lists short, withhold a message, or lack MOVE and UIDPLUS."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, cast

from imapclient import DELETED
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError
from imapclient.response_parser import parse_fetch_response

from textnb.core import limits
from textnb.core.document import RawDocument
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import MailError
from textnb.mailbox.folders import MARKS, RefusedFolderError, agreed, is_trash_name
from textnb.mailbox.imap_connection import BUSY, Connection
from textnb.mailbox.imap_url import ImapUrl

# Keeps a command under the 8,192 bytes that RFC 7162 asks servers to accept.
_UIDS_PER_COMMAND = 500
# The answer to a search may be one line, and imaplib refuses a line of over 1,000,000 bytes.
_UIDS_PER_SEARCH = 80_000
# These refusals are about the account, so asking for each message in turn would only make matters worse.
_THROTTLED = regex(r"\[(?:LIMIT|OVERQUOTA|THROTTLED)\]")
# Reasons to refuse a move that hold for every message alike.
_NOT_THE_MESSAGE = regex(r"\[(?:OVERQUOTA|NOPERM|TRYCREATE|READ-ONLY|LIMIT|THROTTLED)\]")
_MOST_HANG_UPS = 10
_MARKED_AMONG = 3_000
_ASK_AGAIN_SECONDS = 3600


class ImapFolder:
    """A key is UIDVALIDITY:UID, since a server may renumber a folder. Reading leaves every flag as it was."""

    remote = True

    def __init__(
        self, connection: Connection, url: ImapUrl, title: str = "", flags: Sequence[bytes] = ()
    ) -> None:
        self._connection, self._url = connection, url
        self.id, self.name, self.title, self.flags = str(url), url.folder, title, flags
        self.is_trash = rb"\trash" in flags or is_trash_name(url.folder)
        # The UIDVALIDITY of the last listing.
        self.validity = 0
        # The status that the last search was made at, and the UIDs that it found undeleted and deleted.
        self._listing: tuple[object, set[int], set[int]] = None, set(), set()
        # What `keys` last gave.
        self._keys: set[str] = set()
        # For each message that the server would not give: until when to believe it, and why.
        self._withheld: dict[int, tuple[float, str]] = {}
        self._hang_ups = 0
        # Those of MARKS that the folder had in use when it was last selected.
        self._keywords: list[str] = []

    def exists(self) -> bool:
        # LIST reads * and % as wildcards, and so may answer with other names.
        listing = self._connection.list_folders(self.name)
        return any(same_name(name, self.name) for _, _, name in listing)

    def keys(self) -> list[str]:
        keys = [*map(self._key, self._uids())] if self.exists() else []
        self._keys = set(keys)
        return keys

    def newest_first(self) -> list[str]:
        return self.keys()[::-1]

    def has_new_mail(self) -> bool:
        """Leaves the folder selected."""
        return not self._keys.issuperset(map(self._key, self._uids()))

    def marks(self) -> dict[str, bool]:
        if not (self._keys and self._keywords):
            return {}
        self._select([])
        # Some programs mark every message, and a watcher asks every minute.
        oldest = sorted(map(_uid, self._keys))[-_MARKED_AMONG:][0]
        found = (
            (uid, word) for word in self._keywords for uid in self._search(f"UID {oldest}:* KEYWORD {word}")
        )
        return agreed(
            (self._key(uid), MARKS[word.lower()]) for uid, word in found if self._key(uid) in self._keys
        )

    def place(self, key: str) -> str:
        return self._url.message_id(_uid(key))

    def sizes(self, keys: Sequence[str]) -> dict[str, int]:
        return {self._key(uid): size for uid, size in self._sizes(self._select(keys)).items()}

    def read(self, keys: Sequence[str], most: int | None = None) -> Iterator[tuple[str, bytes] | Notice]:
        return self._keyed(self._messages(self._sizes(self._select(keys)), most))

    def headers(self, keys: Sequence[str], names: Sequence[str]) -> Iterator[tuple[str, bytes] | Notice]:
        return self._keyed(self._fetch(self._select(keys), f"BODY.PEEK[HEADER.FIELDS ({' '.join(names)})]"))

    def listing(self) -> list[tuple[int, int]]:
        """(UID, size) of each message, for `documents`. Unlike `keys`, it fails if the folder is missing."""
        with self._connection.reported(self._url):
            return [*self._sizes(self._uids()).items()]

    def documents(self, messages: list[tuple[int, int]]) -> Iterator[RawDocument | Notice]:
        """Some of the listing's messages, as input to a model. Any thread or process may ask, much later."""
        with self._connection.turn, self._connection.reported(self._url):
            self._connection.revive()
            self._select([])
            found = dict(self._messages(dict(messages)))
        for uid, _ in messages:
            id, raw = self._url.message_id(uid), found[uid]
            if isinstance(raw, bytes):
                yield RawDocument(raw, id)
            else:
                yield raw or Notice("failure", f"{id}: no longer there.", place=id)

    def move(self, keys: Sequence[str], target: Self) -> list[str | Notice]:
        client = self._connection.client
        if not target.exists():
            client.create_folder(target.name)
            client.subscribe_folder(target.name)
        results: list[str | Notice] = []
        for group in self._groups(self._select(keys, readonly=False)):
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
                Notice("failure", f"{self._url.message_id(uid)}: the server will not move it ({cause}).")
                for uid, cause in refused.items()
            )
        return results

    def remove(self, keys: Sequence[str]) -> None:
        for group in self._groups(self._select(keys, readonly=False)):
            self._delete(group)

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

    def _delete(self, uids: Sequence[int]) -> None:
        client = self._connection.client
        client.add_flags(uids, [DELETED], silent=True)
        # A plain EXPUNGE would also destroy mail that the user has only flagged as deleted.
        if client.has_capability("UIDPLUS"):
            client.uid_expunge(uids)

    def _key(self, uid: int) -> str:
        return f"{self.validity}:{uid}"

    def _keyed(
        self, found: Iterable[tuple[int, bytes | Notice | None]]
    ) -> Iterator[tuple[str, bytes] | Notice]:
        for uid, raw in found:
            if raw is not None:
                yield raw if isinstance(raw, Notice) else (self._key(uid), raw)

    def _status(self, *, readonly: bool = True) -> tuple[int, int, int | None]:
        """Select the folder, and give its UIDVALIDITY, its number of messages and its next UID."""
        client = self._connection.client
        try:
            status = client.select_folder(self.name, readonly)
        except IMAPClientAbortError:
            raise
        except IMAPClientError as error:
            if BUSY.search(str(error)):
                raise
            names = ", ".join(sorted(name for _, _, name in self._connection.list_folders()))
            raise RefusedFolderError(
                f"{self._url}: cannot open the folder ({error}). The server has: {names}."
            ) from error
        in_use = (flag.decode("latin-1") for flag in status.get(b"FLAGS", ()))
        self._keywords = [word for word in in_use if word.lower() in MARKS]
        return int(status.get(b"UIDVALIDITY", 0)), int(status.get(b"EXISTS", 0)), status.get(b"UIDNEXT")

    def _select(self, keys: Sequence[str], *, readonly: bool = True) -> list[int]:
        """Open the folder as it was last listed, and give the UIDs of those keys that are of that listing."""
        if self._status(readonly=readonly)[0] != self.validity:
            raise MailError(f"{self._url}: the server has renumbered the folder. Run the command again.")
        return [_uid(key) for key in keys if key == self._key(_uid(key))]

    def _uids(self) -> list[int]:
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
        stated = re.search(rb"MESSAGELIMIT=([1-9]\d*)", b" ".join(self._connection.client.capabilities()))
        return min(most, int(stated[1])) if stated else most

    def _groups(self, uids: Sequence[int]) -> Iterator[Sequence[int]]:
        """As many at a time as one command may name."""
        most = self._at_once(_UIDS_PER_COMMAND)
        return (uids[start : start + most] for start in range(0, len(uids), most))

    def _search(self, criteria: str) -> set[int]:
        # IMAPClient's own search fails on an answer of several lines.
        result, lines = self._connection.client._imap.uid("SEARCH", criteria)
        if result != "OK":
            raise IMAPClientError(f"search failed: {lines[-1].decode(errors='replace')}")
        return {int(word) for line in lines for word in (line or b"").split() if word.isdigit()}

    def _sizes(self, uids: Sequence[int]) -> dict[int, int]:
        """Of messages in the selected folder. 0 where the server will not say."""
        found = self._fetch(uids, "RFC822.SIZE")
        return {uid: size if isinstance(size, int) else 0 for uid, size in found}

    def _messages(
        self, sizes: Mapping[int, int], most: int | None = None
    ) -> Iterator[tuple[int, bytes | Notice | None]]:
        """Whole messages or their first `most` bytes, with no more than the size limit in one reply."""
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
        """For each message: the item, a failure, or None if it has left the selected folder."""
        now = time.monotonic()
        self._withheld = {uid: held for uid, held in self._withheld.items() if held[0] > now}
        for group in self._groups(uids):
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
            f"{self._url.message_id(uid)}: the server will not give this message ({cause}). "
            "Look at it in your mail program.",
        )

    def _ask(self, uids: Sequence[int], item: str) -> tuple[dict[int, Any], str]:
        """The values that came, and the reason why any did not."""
        client, cause = self._connection.client, "it sent nothing"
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
                self._connection.drop()
                self._select([])
        # Servers spell the item back in their own ways. A choice of headers may be empty; a message is not.
        name, nothing = item[:4].encode(), (None, b"") if "[]" in item else (None,)
        values = ((uid, pair) for uid in uids for pair in replies.get(uid, {}).items())
        found = {uid: value for uid, (key, value) in values if key.startswith(name) and value not in nothing}
        if found and "[" in item:
            self._hang_ups = 0
        return found, cause


def _uid(key: str) -> int:
    return int(key.partition(":")[2])


def same_name(name: str, other: str) -> bool:
    return name == other or name.upper() == other.upper() == "INBOX"
