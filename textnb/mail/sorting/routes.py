"""Which label goes to which folder, and so what it means when the user moves mail there."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from textnb.core.document import Label
from textnb.core.labels import clean_label, is_spam, plain_label, spelled_as
from textnb.core.progress import Notice, Progress
from textnb.errors import ArgumentError, listed
from textnb.mail.roles import is_reserved, role_of
from textnb.mail.sorting.tracking import Tracker
from textnb.mail.teaching import spam_label
from textnb.mailbox.folders import Folder

UNSURE = "unsure"
# difflib's ratio for two letters swapped in a name of four.
_NEARLY = 0.75


class Routes:
    def __init__(self, tracker: Tracker, labels: Sequence[Label]) -> None:
        """The account gives a folder for some labels, or for "unsure". With none, spam goes to junk."""
        mailbox, account = tracker.mailbox, tracker.account
        self._mailbox, self.inbox, self._labels = mailbox, mailbox.inbox, labels
        targets: Mapping[Label | None, Folder]
        if account.to:
            named = {text: mailbox.folder(name) for text, name in account.to.items()}
            targets = {self._label(text, folder): folder for text, folder in named.items()}
        elif len(labels) < 2 or any(map(is_spam, labels)):
            spam = {spam_label(labels), *filter(is_spam, labels)}
            targets = dict.fromkeys(sorted(spam, key=str), account.junk(mailbox))
        else:
            raise ArgumentError(
                f"None of the model's labels ({listed(labels)}) is named spam or junk. "
                "Say where mail should go, with --to LABEL=FOLDER."
            )
        # As they were named: a renaming is no change of the options.
        self.ids = sorted((str(label), folder.id) for label, folder in targets.items())
        # Set-up of release 1.1 may have offered these as topics.
        self._closed = {
            label: folder
            for label, folder in targets.items()
            if label in account.offered and not is_spam(label) and is_reserved(folder.title, folder.flags)
        }
        targets = {
            label: tracker.follow(folder) for label, folder in targets.items() if label not in self._closed
        }
        by_id = {folder.id: folder for folder in (self.inbox, *targets.values())} | {
            self.inbox.id: self.inbox
        }
        # The inbox comes first, and each folder once.
        self.folders = [*by_id.values()]
        self._targets = {label: by_id[folder.id] for label, folder in targets.items()}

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
        is_junk = role_of(folder.title, folder.flags) == "spam"
        if is_junk or any(type(known) is not type(label) for known in self._labels):
            raise ArgumentError(
                f"--to names the label {text!r}, but the model's labels are: {listed(self._labels)}."
            )
        return plain_label(clean_label(text) if isinstance(label, str) else label)

    def warn_of_slips(self, progress: Progress) -> None:
        """A label or a folder that does not exist yet may be meant, or mistyped."""
        for folder in self._closed.values():
            warning = f"Nothing is filed in {folder.title}, which is no place for mail. Take it out of [to]."
            progress.tell(Notice("warning", warning))
        for label, folder in self._targets.items():
            if label is not None and label not in self._labels and not is_spam(label):
                warning = (
                    f"{label!r} is a new label, beside {listed(self._labels)}. "
                    f"It is learned as you move mail from the inbox to {folder.name}."
                )
                progress.tell(Notice("warning", warning))
        if missing := [folder for folder in self.folders[1:] if not folder.exists()]:
            titles = {folder.title.casefold(): folder.title for folder in self._mailbox.folders()}
            for folder in missing:
                for near in get_close_matches(folder.title.casefold(), titles, 1, _NEARLY):
                    warning = (
                        f"There is no folder {folder.title!r}, and moving mail will create it. "
                        f"Did you mean {titles[near]!r}?"
                    )
                    progress.tell(Notice("warning", warning))

    def target(self, label: Label | None) -> Folder:
        """The folder for a label, or with None for unsure mail."""
        return self._targets.get(label, self.inbox)

    def labels_in(self, folder: Folder) -> list[Label]:
        """What mail may be, if the user has put it here. Empty for the trash, which gets good mail too."""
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
