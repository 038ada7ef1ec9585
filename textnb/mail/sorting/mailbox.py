"""What the sorter needs of a mail store, be it a Maildir or an IMAP account, and where each label goes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, Self

from textnb.document import Label
from textnb.errors import ArgumentError
from textnb.labels import spelled_as
from textnb.mail.verdicts import is_spam, spam_label
from textnb.progress import Notice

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


class Routes:
    """Which label goes to which folder, and so what it means when the user moves mail there."""

    def __init__(self, mailbox: Mailbox, to: Mapping[str, str], labels: Sequence[Label]) -> None:
        """`to` gives a folder's name for some of the model's labels. If it is empty, spam goes to junk."""
        self.inbox, self._labels = mailbox.inbox, labels
        if to:
            targets = {self._label(text): mailbox.folder(name) for text, name in to.items()}
        elif len(labels) < 2 or any(map(is_spam, labels)):
            spam = {spam_label(labels), *filter(is_spam, labels)}
            targets = dict.fromkeys(sorted(spam, key=str), mailbox.junk())
        else:
            raise ArgumentError(
                f"None of the model's labels ({self._listed()}) is named spam or junk. "
                "Say where mail should go, with --to LABEL=FOLDER."
            )
        by_id = {folder.id: folder for folder in (self.inbox, *targets.values())} | {
            self.inbox.id: self.inbox
        }
        # The inbox comes first, and each folder once.
        self.folders = [*by_id.values()]
        self._targets = {label: by_id[folder.id] for label, folder in targets.items()}

    def _listed(self) -> str:
        return ", ".join(map(str, self._labels[:20]))

    def _label(self, text: str) -> Label:
        label = spelled_as(self._labels, text)
        if label in self._labels:
            return label
        # A model that has seen no spam yet will learn it from the user's moves.
        if is_spam(label):
            return spam_label([*self._labels, label])
        raise ArgumentError(f"--to names the label {text!r}, but the model's labels are: {self._listed()}.")

    def ids(self) -> list[tuple[str, str]]:
        return sorted((str(label), folder.id) for label, folder in self._targets.items())

    def target(self, label: Label | None) -> Folder:
        return self.inbox if label is None else self._targets.get(label, self.inbox)

    def labels_in(self, folder: Folder) -> list[Label]:
        """What mail may be, if the user has put it here. None for the trash, which gets good mail too."""
        if folder.is_trash:
            return []
        named = [label for label, target in self._targets.items() if target is folder]
        if named:
            return named
        good = [label for label in self._labels if not is_spam(label)]
        return [label for label in good if label not in self._targets] if good else ["ham"]
