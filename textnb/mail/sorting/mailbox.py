"""What the sorter needs of a mail store, be it a Maildir or an IMAP account."""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol, Self

from textnb.sources.parts import Notice

_TRASH_NAME = re.compile(
    r"(?:.*[./])?(?:trash|bin|deleted(?: items| messages)?|已删除(?:邮件)?|已刪除(?:郵件)?|垃圾桶)",
    re.IGNORECASE,
)


def is_trash_name(name: str) -> bool:
    return _TRASH_NAME.fullmatch(name) is not None


class Folder(Protocol):
    """A folder, which is made when mail is first moved to it. A key names one message while it is there."""

    @property
    def id(self) -> str:
        """A URL, the same however the user spelled the folder."""

    @property
    def name(self) -> str: ...

    @property
    def is_trash(self) -> bool: ...

    def keys(self) -> list[str]:
        """Those of the messages that are not flagged as deleted. The methods below act on this listing."""

    def place(self, key: str) -> str:
        """Where a person would look for the message."""

    def read(self, keys: Sequence[str]) -> Iterator[tuple[str, bytes] | Notice]:
        """The messages that are still there. Unread mail stays unread."""

    def move(self, keys: Sequence[str], target: Self) -> list[str]:
        """Move those that are still there, and say which. If cut short, it may leave mail in both."""

    def remove(self, keys: Sequence[str]) -> None:
        """Finish a move that was cut short after its copies were made."""


class Mailbox(Protocol):
    """The folder to sort, and the way to those around it."""

    @property
    def inbox(self) -> Folder: ...

    def folder(self, name: str) -> Folder: ...

    def folder_with_id(self, id: str) -> Folder: ...

    def junk(self) -> Folder:
        """The junk folder that there is, or else one to be made."""

    def wait(self, seconds: float) -> None:
        """Return soon after the inbox differs from its last listing, and after `seconds` at the latest."""
