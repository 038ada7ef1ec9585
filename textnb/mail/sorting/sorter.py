"""The runs of the sorter: sort once, keep sorting, and undo."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Literal

from textnb.document import Document, Label
from textnb.errors import MailError
from textnb.features.mail import parse_message
from textnb.mail.sorting.imap import ImapMailbox
from textnb.mail.sorting.mailbox import Folder, Mailbox, Routes
from textnb.mail.sorting.maildir import Maildir
from textnb.mail.sorting.memory import Memory, memory_of, remembering
from textnb.mail.sorting.tracking import Tracker, batches
from textnb.mail.verdicts import MailRule, likeliest
from textnb.model.shared import SharedModel
from textnb.sorters import keep_running
from textnb.sources.mail.imap import ImapUrl, connect, is_imap_url

# Only the inbox wakes a watcher. This is how long a change elsewhere, or in the model, can go unnoticed.
_WATCH_SECONDS = 60


@dataclass(frozen=True)
class Event:
    """What was done about one message, or in a dry run would be."""

    action: Literal["moved", "learned", "restored"]
    # Where the message was.
    id: str
    label: Label | None
    # Where it is now.
    folder: str
    subject: str


@contextmanager
def _opened(location: str) -> Iterator[Mailbox]:
    if is_imap_url(location):
        url = ImapUrl.parse(location)
        with connect(url) as client:
            yield ImapMailbox(client, url)
    else:
        yield Maildir(location)


def _subject(document: Document) -> str:
    return next((value for name, value in document.fields if name == "subject"), "")


@dataclass(frozen=True)
class Sorter:
    """Sorts the mailbox at `location` by the model at `model_path`."""

    location: str
    model_path: str
    warn: Callable[[str], None]
    # Label: folder. If empty, spam goes to the junk folder.
    to: Mapping[str, str] = field(default_factory=dict)
    rule: MailRule = field(default_factory=MailRule)
    dry_run: bool = False

    def sort(self) -> Iterator[Event]:
        """Learn from the user's moves, then move what has a folder to go to."""
        with closing(self._open_model()) as model, _opened(self.location) as mailbox:
            yield from self._run(model, mailbox, self.warn)

    def watch(self) -> Iterator[Event]:
        """Sort whenever mail comes. Once a run has worked, a failure is reported and outlasted."""
        # A message that cannot be read would otherwise be reported every minute.
        warn_once = functools.cache(self.warn)

        def runs(worked: Callable[[], None]) -> Iterator[Event]:
            with _opened(self.location) as mailbox:
                while True:
                    yield from self._run(model, mailbox, warn_once)
                    worked()
                    mailbox.wait(_WATCH_SECONDS)

        with closing(self._open_model()) as model:
            yield from keep_running(runs, self.warn)

    def undo(self) -> Iterator[Event]:
        """Bring back what the last run moved, as far as it is still where it was put."""
        if not (path := memory_of(self.model_path)).exists():
            raise MailError(f"There is no {path}, so no sort to undo. Name the model that did the sorting.")
        with _opened(self.location) as mailbox, self._tracked(mailbox, self.warn) as (memory, tracker):
            inbox, moved = mailbox.inbox, memory.last_run()
            folders = [mailbox.folder_with_id(id) for id in moved]
            for folder in (inbox, *folders):
                tracker.scan(folder, (inbox, *folders))
            for folder, digests in zip(folders, moved.values(), strict=True):
                for batch in batches(_newest_with(digests, memory.present(folder.id))):
                    found = dict(_documents(parse_message, tracker, folder, batch, self.warn))
                    for key in tracker.move(folder, batch, inbox):
                        subject = _subject(found[key]) if key in found else ""
                        yield Event("restored", folder.place(key), None, inbox.name, subject)

    def _open_model(self) -> SharedModel:
        return (SharedModel.load if self.dry_run else SharedModel.open)(self.model_path, ("mail",))

    @contextmanager
    def _tracked(self, mailbox: Mailbox, warn: Callable[[str], None]) -> Iterator[tuple[Memory, Tracker]]:
        with remembering(memory_of(self.model_path), mailbox.inbox.id, dry_run=self.dry_run) as memory:
            tracker = Tracker(mailbox, memory, warn, self.dry_run)
            tracker.recover()
            yield memory, tracker
            memory.end_run()

    def _run(self, model: SharedModel, mailbox: Mailbox, warn: Callable[[str], None]) -> Iterator[Event]:
        routes = Routes(mailbox, self.to, model.current().labels)
        with self._tracked(mailbox, warn) as (memory, tracker):
            yield from _SortRun(model, self.rule, routes, memory, tracker, warn).events()


def _newest_with(digests: Sequence[bytes], present: Mapping[str, bytes]) -> list[str]:
    """One key for each of the digests, sparing older twins that were in the folder already."""
    wanted, keys = Counter(digests), []
    for key in reversed([*present]):
        wanted[present[key]] -= 1
        if wanted[present[key]] >= 0:
            keys.append(key)
    return keys[::-1]


def _documents(
    read: Callable[[bytes], Document],
    tracker: Tracker,
    folder: Folder,
    keys: Sequence[str],
    warn: Callable[[str], None],
) -> Iterator[tuple[str, Document]]:
    for key, raw in tracker.read(folder, keys):
        document = read(raw)
        for warning in document.warnings:
            warn(f"{folder.place(key)}: {warning}")
        yield key, document


@dataclass(frozen=True)
class _SortRun:
    model: SharedModel
    rule: MailRule
    routes: Routes
    memory: Memory
    tracker: Tracker
    warn: Callable[[str], None]

    def events(self) -> Iterator[Event]:
        folders = self.routes.folders
        for folder in folders:
            self.tracker.scan(folder, folders)
        self.memory.note_basis(self._basis(), slight=False)
        for folder in folders:
            yield from self._learn(folder, {other.id for other in folders} - {folder.id})
        self.memory.note_basis(self._basis(), slight=True)
        for batch in batches(self.memory.unjudged()):
            yield from self._judge(batch)

    def _basis(self) -> str:
        """All that verdicts depend on. While it stays the same, mail that was left need not be read again."""
        return ascii((*self.model.current().fingerprint(), self.rule.cutoffs, self.routes.ids()))

    def _learn(self, folder: Folder, others: set[str]) -> Iterator[Event]:
        corrections = self.memory.corrections(folder.id, others)
        if not corrections:
            return
        labels, digests = self.routes.labels_in(folder), self.memory.present(folder.id)
        for batch in batches(corrections):
            found = dict(_documents(self.model.current().read, self.tracker, folder, batch, self.warn))
            for key, document in found.items():
                if labels and (document.text or document.fields):
                    label = likeliest(self.model, document, labels)
                    # Learning comes first: it can be repeated, if we are killed before it is noted.
                    self.model.learn([document], label)
                    yield Event("learned", folder.place(key), label, folder.name, _subject(document))
            self.memory.note_corrected(folder.id, [digests[key] for key in found], others)

    def _judge(self, keys: Sequence[str]) -> Iterator[Event]:
        inbox = self.routes.inbox
        found = dict(_documents(self.model.current().read, self.tracker, inbox, keys, self.warn))
        predictions = self.model.classify_all(found.values(), self.rule)
        labels = {key: prediction.label for key, prediction in zip(found, predictions, strict=True)}
        targets = {key: self.routes.target(label) for key, label in labels.items()}
        self.memory.note_left((key, labels[key] is not None) for key in found if targets[key] is inbox)
        for folder in self.routes.folders:
            if folder is not inbox and (leaving := [key for key in found if targets[key] is folder]):
                for key in self.tracker.move(inbox, leaving, folder):
                    yield Event("moved", inbox.place(key), labels[key], folder.name, _subject(found[key]))
