"""What the sorter needs of a mail store, be it a Maildir or an IMAP account, and where each label goes."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Protocol, Self

from textnb.document import Label
from textnb.errors import ArgumentError, listed
from textnb.labels import clean_label, is_spam, plain_label, spelled_as
from textnb.mail.sorting.roles import Role
from textnb.mail.verdicts import spam_label
from textnb.progress import Notice

UNSURE = "unsure"
# difflib's ratio for two letters swapped in a name of four.
_NEARLY = 0.75


class Folder(Protocol):
    """A folder, which is made when mail is first moved to it. A key names one message while it is there."""

    @property
    def id(self) -> str:
        """A URL, the same however the user spelled the folder."""

    @property
    def name(self) -> str: ...

    @property
    def title(self) -> str:
        """The name as a mail program shows it, with "/" between levels. `Mailbox.folder` takes it."""

    @property
    def role(self) -> Role: ...

    @property
    def is_trash(self) -> bool: ...

    @property
    def remote(self) -> bool:
        """Whether reading it costs a download."""

    @property
    def validity(self) -> int:
        """What changes if the messages get new keys, as of the last listing."""

    def exists(self) -> bool: ...

    def keys(self) -> list[str]:
        """Those of the messages that are not flagged as deleted. The methods below act on this listing."""

    def newest_first(self) -> list[str]:
        """A listing like that of `keys`."""

    def sizes(self, keys: Sequence[str]) -> dict[str, int]: ...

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

    def junk(self) -> Folder:
        """The junk folder that there is, or else one to be made."""

    def wait(self, seconds: float) -> None:
        """Return soon after the inbox differs from its last listing, and after `seconds` at the latest."""


class Routes:
    """Which label goes to which folder, and so what it means when the user moves mail there."""

    def __init__(self, mailbox: Mailbox, to: Mapping[str, str], labels: Sequence[Label]) -> None:
        """`to` gives a folder's name for some labels, or for "unsure". If it is empty, spam goes to junk."""
        self._mailbox, self.inbox, self._labels = mailbox, mailbox.inbox, labels
        targets: Mapping[Label | None, Folder]
        if to:
            named = {text: mailbox.folder(name) for text, name in to.items()}
            targets = {self._label(text, folder): folder for text, folder in named.items()}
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

    def _label(self, text: str, folder: Folder) -> Label | None:
        label = spelled_as(self._labels, text)
        if label in self._labels:
            return label
        if text == UNSURE:
            return None
        # A model that has seen no spam yet will learn it from the user's moves.
        if is_spam(label):
            return spam_label([*self._labels, label])
        # A new topic in the junk folder would learn spam as good mail.
        if folder.role == "spam" or any(type(known) is not type(label) for known in self._labels):
            raise ArgumentError(
                f"--to names the label {text!r}, but the model's labels are: {self._listed()}."
            )
        return plain_label(clean_label(text) if isinstance(label, str) else label)

    def warnings(self) -> Iterator[str]:
        """About what may be a slip in typing."""
        for label, folder in self._targets.items():
            if label is not None and label not in self._labels and not is_spam(label):
                yield (
                    f"{label!r} is a new label, beside {listed(self._labels)}. "
                    f"It is learned as you move mail from the inbox to {folder.name}."
                )
        if missing := [folder for folder in self.folders[1:] if not folder.exists()]:
            titles = {folder.title.casefold(): folder.title for folder in self._mailbox.folders()}
            for folder in missing:
                for near in get_close_matches(folder.title.casefold(), titles, 1, _NEARLY):
                    yield (
                        f"There is no folder {folder.title!r}, and moving mail will create it. "
                        f"Did you mean {titles[near]!r}?"
                    )

    def ids(self) -> list[tuple[str, str]]:
        return sorted((str(label), folder.id) for label, folder in self._targets.items())

    def target(self, label: Label | None) -> Folder:
        """The folder for a label, or with None for unsure mail."""
        return self._targets.get(label, self.inbox)

    def labels_in(self, folder: Folder) -> list[Label]:
        """What mail may be, if the user has put it here. None for the trash, which gets good mail too."""
        if folder.is_trash:
            return []
        named = [label for label, target in self._targets.items() if target is folder]
        if named:
            return [label for label in named if label is not None]
        good = [label for label in self._labels if not is_spam(label)]
        unfiled: list[Label] = [label for label in good if label not in self._targets] if good else ["ham"]
        if folder is self.inbox:
            return unfiled
        title = clean_label(folder.title).casefold()
        return [label for label in good if str(label).casefold() == title] or unfiled or good
