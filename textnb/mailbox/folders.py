"""What a Maildir and an IMAP account have in common: folders of messages that can be read and moved."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol, Self

from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import MailError

# As Outlook, Gmail and the common mail programs name it, in their main languages.
_TRASH_NAME = regex(
    r"trash|bin|deleted(?: items| messages)?|已删除(?:邮件)?|已刪除(?:郵件|的郵件|項目)?"
    r"|刪除的郵件|垃圾桶|废件箱|回收站"
    r"|corbeille|éléments supprimés|papierkorb|gelöschte (?:elemente|objekte)|papelera|elementos eliminados"
    r"|cestino|posta eliminata|lixeira|itens (?:excluídos|eliminados)|prullenbak|verwijderde items"
    r"|papperskorg(?:en)?|borttagna objekt|borttaget|slettet post|slettede elementer|roskakori|poistetut"
    r"|kosz|elementy usunięte|koš|odstraněná pošta|törölt elemek|çöp kutusu|silinmiş öğeler"
    r"|корзина|удал[её]нные|ゴミ箱|ごみ箱|削除済みアイテム|휴지통|지운 편지함",
    re.IGNORECASE,
)
# The keywords by which mail programs mark spam (True) and good mail. Thunderbird's have no dollar sign.
MARKS = {"$junk": True, "junk": True, "$notjunk": False, "nonjunk": False}


class RefusedFolderError(MailError):
    """One folder cannot be opened or listed, though others may be."""


def is_trash_name(name: str) -> bool:
    """Whether a folder's name, with any levels above it, is that of the trash or of a folder below it."""
    return any(map(_TRASH_NAME.fullmatch, levels_of(name)))


def levels_of(name: str) -> list[str]:
    """The names from the top folder down. macOS stores an accent apart from its letter."""
    return re.split(r"[./]", unicodedata.normalize("NFC", name))


def decoded_name(name: bytes | str | int) -> str:
    """A folder's name from modified UTF-7, or as it stands if it is not valid, like "R&D"."""
    from imapclient import imap_utf7

    text = os.fsdecode(name) if isinstance(name, bytes) else str(name)
    with suppress(UnicodeError):
        return str(imap_utf7.decode(text.encode("ascii")))
    return text


def agreed(marks: Iterable[tuple[str, bool]]) -> dict[str, bool]:
    """From (key, is spam) pairs, the mark of each message that does not have both."""
    pairs = set(marks)
    return {key: spam for key, spam in pairs if (key, not spam) not in pairs}


class Folder(Protocol):
    """A folder, which is made when mail is first moved to it. A key names one message while it is there."""

    # A URL, the same however the user spelled the folder.
    id: str
    name: str
    # The name as a mail program shows it, with "/" between levels. `Mailbox.folder` takes it.
    title: str
    # A server's, in lower case, of it and the folders above it, such as its special use (RFC 6154).
    flags: Sequence[bytes]
    is_trash: bool
    # Whether reading it costs a download.
    remote: bool
    # What changes if the messages get new keys, as of the last listing.
    validity: int

    def exists(self) -> bool: ...

    def keys(self) -> list[str]:
        """Those of the messages that are not flagged as deleted. The methods below act on this listing."""

    def newest_first(self) -> list[str]:
        """A listing like that of `keys`."""

    def sizes(self, keys: Sequence[str]) -> dict[str, int]: ...

    def marks(self) -> dict[str, bool]:
        """For each key that has one of the keywords of MARKS, whether that says spam."""

    def place(self, key: str) -> str:
        """Where a person would look for the message."""

    def read(self, keys: Sequence[str], most: int | None = None) -> Iterator[tuple[str, bytes] | Notice]:
        """The messages that are still there, or their first `most` bytes. Unread mail stays unread."""

    def headers(self, keys: Sequence[str], names: Sequence[str]) -> Iterator[tuple[str, bytes] | Notice]:
        """Like `read`, but perhaps with no more of each message than these headers."""

    def move(self, keys: Sequence[str], target: Self) -> list[str | Notice]:
        """Move those that are still there, and say which. If cut short, it may leave mail in both."""

    def remove(self, keys: Sequence[str]) -> None:
        """Finish a move that was cut short after its copies were made."""


class Mailbox(Protocol):
    """The folder to sort, and the way to those around it."""

    @property
    def inbox(self) -> Folder: ...

    def folder(self, name: str) -> Folder: ...

    def folders(self) -> Sequence[Folder]:
        """All that the user has."""

    def folder_with_id(self, id: str) -> Folder: ...

    def wait(self, seconds: float) -> None:
        """Return soon after the inbox differs from its last listing, and after `seconds` at the latest."""
