"""One run of the sorter: note what has changed, learn from the user's moves, and judge the inbox."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from textnb import limits
from textnb.decision import Prediction
from textnb.document import Document, Label
from textnb.mail.accounts.history import History
from textnb.mail.accounts.lists import label_with_list
from textnb.mail.accounts.saved import Account
from textnb.mail.accounts.senders import SENT_HEADERS, RuleName, SenderRules, facts_of
from textnb.mail.accounts.survey import SENT_MESSAGES
from textnb.mail.roles import Role, role_of
from textnb.mail.sorting.memory import EARLIER, UNDONE, Memory
from textnb.mail.sorting.routes import Routes
from textnb.mail.sorting.tracking import FolderReader, Tracker, batches
from textnb.mail.verdicts import MailRule, likeliest, spam_label
from textnb.mailbox.folders import Folder, Mailbox, RefusedFolderError
from textnb.model.shared import SharedModel

# One lesson changes few verdicts, and mostly on new mail. This is the most that it makes us download again.
_AGAIN_BYTES = 5 * limits.MEGABYTE
_AGAIN_MESSAGES = 500
# How many of a server folder's newest messages are searched for mail that has left the junk folder.
# A memory whose digests need whole messages can afford only a tenth.
_SOUGHT_AMONG = 200


@dataclass(frozen=True)
class Event:
    """What was done about one message, or in a dry run would be."""

    action: Literal["moved", "kept", "learned", "restored"]
    # Where the message was.
    id: str
    label: Label | None
    # Where it is now.
    folder: str
    subject: str
    # Of a saved account: the one that overruled the model.
    rule: RuleName | None = None


def subject_of(document: Document) -> str:
    return next((value for name, value in document.fields if name == "subject"), "")


def parsed(
    read: Callable[[bytes], Document], reader: FolderReader, folder: Folder, keys: Sequence[str]
) -> Iterator[tuple[str, bytes, Document]]:
    for key, raw in reader.read(folder, keys):
        document = read(raw)
        for warning in document.warnings:
            reader.warn(f"{folder.place(key)}: {warning}")
        yield key, raw, document


@dataclass(frozen=True)
class SortRun:
    model: SharedModel
    rule: MailRule
    mailbox: Mailbox
    routes: Routes
    memory: Memory
    tracker: Tracker
    # Both or neither.
    account: Account | None
    history: History | None
    # How many messages stayed in the inbox, by the reason.
    stayed: Counter[str] = field(default_factory=Counter)

    def events(self) -> Iterator[Event]:
        folders, inbox = self.routes.folders, self.routes.inbox
        listed = self.tracker.scan(inbox, folders)
        for folder in folders[1:]:
            self.tracker.scan(folder, folders)
        self._note_basis(own_lessons=False)
        for folder in folders:
            yield from self._learn(folder, {other.id for other in folders} - {folder.id})
        for folder in folders[1:]:
            if self._role(folder) == "spam" and self.memory.missing(folder.id):
                yield from self._seek_rescues(folder)
        self._note_basis(own_lessons=True)
        unjudged, earlier = self.memory.unjudged(), set()
        if self.history:
            self._read_sent_mail(self.history)
            earlier = {*(self.history.earlier(inbox) or ()), *self.memory.left(EARLIER)}.intersection(listed)
            self.stayed["came before set-up (--all includes those)"] = len(earlier)
        known = self.memory.present(inbox.id).keys() - unjudged - earlier
        self.stayed["left by an earlier run, or put back by you"] = len(known)
        for batch in batches(unjudged):
            yield from self._judge(batch)

    def _role(self, folder: Folder) -> Role:
        return self.account.role(folder) if self.account else role_of(folder.title, folder.flags)

    def _note_basis(self, *, own_lessons: bool) -> None:
        """The basis is all that verdicts depend on. While it holds, mail that was left is not read again."""
        model, inbox, before = self.model.current(), self.routes.inbox, self.memory.basis()
        counts, *settings = model.fingerprint()
        lists = [self.account.allow, self.account.block] if self.account else []
        rest = (*settings, self.rule.cutoffs, self.routes.ids(), *lists)
        if (basis := ascii((counts, *rest))) == before:
            return
        stale = self.memory.left(0) + ([] if own_lessons else self.memory.left(1))
        if inbox.remote and stale and model.learned and before.endswith(ascii(rest)[1:]):
            sizes, stale, room = inbox.sizes(stale[:_AGAIN_MESSAGES]), [], _AGAIN_BYTES
            for key, size in sizes.items():
                if size <= room:
                    stale.append(key)
                    room -= size
        self.memory.note_basis(basis, stale if own_lessons else stale + self.memory.left(UNDONE))

    def _seek_rescues(self, junk: Folder) -> Iterator[Event]:
        """Look in the good folders that are not watched. Mostly, the mail has just been deleted."""
        watched = {folder.id for folder in self.routes.folders}
        newest = _SOUGHT_AMONG if self.memory.by_headers else _SOUGHT_AMONG // 10
        for folder in self.mailbox.folders():
            if folder.id not in watched and self._role(folder) in ("good", "topic"):
                try:
                    self.tracker.scan(folder, [junk], newest if folder.remote else None)
                except RefusedFolderError as error:
                    self.tracker.reader.warn(f"Rescued mail was not looked for in {error}")
                    continue
                yield from self._learn(folder, {junk.id})
        self.memory.note_sought(junk.id)

    def _read_sent_mail(self, history: History) -> None:
        for folder in self.mailbox.folders():
            if self._role(folder) == "sent":
                keys, read = folder.keys(), history.earlier(folder) or set()
                for batch in batches([key for key in keys[-SENT_MESSAGES:] if key not in read]):
                    found = dict(self.tracker.reader.headers(folder, batch, SENT_HEADERS))
                    history.note_facts(fact for raw in found.values() for fact in facts_of(raw))
                    history.note_earlier(folder, found)

    def _learn(self, folder: Folder, others: set[str]) -> Iterator[Event]:
        corrections = self.memory.corrections(folder.id, others)
        if not corrections:
            return
        labels, digests = self.routes.labels_in(folder), self.memory.present(folder.id)
        # Set-up has learned such folders as ham, whatever topics their mail has.
        if self.account and "ham" in labels and self._role(folder) == "good":
            labels = ["ham"]
        for batch in batches(corrections):
            found = [*parsed(self.model.current().read, self.tracker.reader, folder, batch)]
            for key, raw, document in found:
                if labels and (document.text or document.fields):
                    label = likeliest(self.model, document, labels)
                    # Learning comes first: it can be repeated, if we are killed before it is noted.
                    self.model.learn([document], label)
                    if self.history:
                        self.history.note_lesson(digests[key], label, raw)
                    yield Event("learned", folder.place(key), label, folder.name, subject_of(document))
            self.memory.note_corrected(folder.id, [digests[key] for key, *_ in found], others)

    def _judge(self, keys: Sequence[str]) -> Iterator[Event]:
        inbox = self.routes.inbox
        found = [*parsed(self.model.current().read, self.tracker.reader, inbox, keys)]
        leaving: dict[Folder, dict[str, Event]] = {folder: {} for folder in self.routes.folders[1:]}
        left = []
        for (key, raw, document), prediction in zip(found, self._predictions(found), strict=True):
            label, target, rule = self._decide(raw, prediction)
            event = Event("kept", inbox.place(key), label, inbox.name, subject_of(document), rule)
            if target is not inbox:
                leaving[target][key] = replace(event, action="moved", folder=target.name)
                continue
            left.append((key, label is not None or rule is not None))
            self.stayed[_reason(prediction, label, rule)] += 1
            if rule:
                yield event
        self.memory.note_left(left)
        self.stayed["could not be read"] += len(keys) - len(found)
        for folder, events in leaving.items():
            if events:
                yield from (events[key] for key in self.tracker.move(inbox, [*events], folder))

    def _predictions(self, found: Sequence[tuple[str, bytes, Document]]) -> Iterable[Prediction]:
        verdicts = self.model.classify_all([document for *_, document in found], self.rule)
        by_key = {key: prediction for (key, *_), prediction in zip(found, verdicts, strict=True)}
        # Or else a sender could escape by putting an attachment before the text.
        doubted = [(key, raw) for key, raw, _ in found if self.rule.verdict(by_key[key]) == "unsure"]
        for key, raw in self.tracker.reader.read_further(self.routes.inbox, doubted):
            by_key[key] = self.model.classify(self.model.current().read(raw), self.rule)
        return by_key.values()

    def _decide(self, raw: bytes, prediction: Prediction) -> tuple[Label | None, Folder, RuleName | None]:
        """The label, the folder, and the rule that overruled the model, if one did."""
        if not (self.account and self.history):
            return prediction.label, self.routes.target(prediction.label), None
        label = label_with_list(prediction, self.rule, self.history.list_label(raw))
        target = self.routes.target(label)
        rule = SenderRules(self.account.allow, self.account.block, self.history.knows).rule_for(raw)
        if rule == "block":
            label = spam_label(self.model.current().labels)
            return label, self.routes.target(label), rule
        suspected = self.rule.verdict(prediction) != "ham" or target.is_trash or self._role(target) == "spam"
        if rule and suspected and target is not self.routes.inbox:
            return label, self.routes.inbox, rule
        return label, target, "list" if target is not self.routes.target(prediction.label) else None


def _reason(prediction: Prediction, label: Label | None, rule: RuleName | None) -> str:
    if rule:
        return f"kept by the rule {rule}"
    if prediction.reason == "untrained":
        return "unsure, since the model has only one label"
    return "unsure" if label is None else f"{label}, which has no folder"
