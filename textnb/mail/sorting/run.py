"""One run of the sorter: note what has changed, learn from the user's moves, and judge the inbox."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from textnb.bayes.decision import Prediction
from textnb.core import limits
from textnb.core.document import Label
from textnb.core.progress import Notice
from textnb.mail.rules import SENT_HEADERS, SENT_MESSAGES, RuleName, SenderRules, facts_of, label_with_list
from textnb.mail.sorting.basis import Basis
from textnb.mail.sorting.memory import Status
from textnb.mail.sorting.reader import Message, batches
from textnb.mail.sorting.routes import Routes
from textnb.mail.sorting.tracking import Tracker
from textnb.mail.teaching import likeliest, spam_label
from textnb.mailbox.folders import Folder, RefusedFolderError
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
    # The one that overruled the model. An unsaved account has none.
    rule: RuleName | None = None


class Run:
    def __init__(self, model: SharedModel, routes: Routes, tracker: Tracker) -> None:
        self._model, self._routes, self._tracker = model, routes, tracker
        self._account, self._reader = tracker.account, tracker.reader
        self._memory, self._history = tracker.memory, tracker.memory.history
        self._inbox, self._rule = routes.inbox, tracker.account.rule()
        # How many messages stayed in the inbox, by the reason.
        self.stayed: Counter[str] = Counter()

    def events(self) -> Iterator[Event]:
        folders = self._routes.folders
        in_inbox = self._tracker.scan(self._inbox, folders)
        for folder in folders[1:]:
            self._tracker.scan(folder, folders)
        self._note_basis(own_lessons=False)
        for folder in folders:
            yield from self._learn(folder, {other.id for other in folders} - {folder.id})
        for folder in folders[1:]:
            if self._account.role(folder) == "spam" and self._memory.missing(folder.id):
                yield from self._seek_rescues(folder)
        self._note_basis(own_lessons=True)
        if self._account.is_saved:
            self._read_sent_mail()
        unjudged = self._memory.unjudged()
        self._count_passed_over(in_inbox, unjudged)
        for batch in batches(unjudged):
            yield from self._judge(batch)

    def _note_basis(self, *, own_lessons: bool) -> None:
        """If what verdicts depend on has changed, mark the mail that is to be judged again.

        This run's own lessons reopen only unsure mail. Any other change reopens undone mail too.
        """
        model, account, before = self._model.current(), self._account, self._memory.basis()
        counts = model.state.sizes(), model.counts.occurrences[model.columns].tolist()
        settings = model.settings_in_force()
        basis = Basis.of(
            counts, settings, self._rule.cutoffs, self._routes.ids(), account.allow, account.block
        )
        if basis == before:
            return
        stale = self._memory.left(Status.UNSURE) + ([] if own_lessons else self._memory.left(Status.SURE))
        has_only_learned = model.learned and before and before.settings == basis.settings
        if self._inbox.remote and stale and has_only_learned:
            stale = self._worth_downloading(stale)
        self._memory.note_basis(basis, stale if own_lessons else stale + self._memory.left(Status.UNDONE))

    def _worth_downloading(self, keys: Sequence[str]) -> list[str]:
        chosen, room = [], _AGAIN_BYTES
        for key, size in self._inbox.sizes(keys[:_AGAIN_MESSAGES]).items():
            if size <= room:
                chosen.append(key)
                room -= size
        return chosen

    def _learn(self, folder: Folder, others: set[str]) -> Iterator[Event]:
        """From the mail that the user has moved to this folder from one of the `others`."""
        corrections = self._memory.corrections(folder.id, others)
        if not corrections:
            return
        labels, digests = self._routes.labels_in(folder), self._memory.present(folder.id)
        # Set-up has learned such folders as ham, whatever topics their mail has.
        if self._account.is_saved and "ham" in labels and self._account.role(folder) == "good":
            labels = ["ham"]
        for batch in batches(corrections):
            found = self._reader.messages(folder, batch, self._model.current().featurizer.read_mail)
            for message in found:
                key, raw, document = message
                if labels and (document.text or document.fields):
                    label = likeliest(self._model, document, labels)
                    # Learning comes first: it can be repeated, if we are killed before it is noted.
                    self._model.learn([document], label)
                    if self._account.is_saved:
                        self._history.note_lesson(digests[key], label, raw)
                    yield Event("learned", folder.place(key), label, folder.name, message.subject)
            self._memory.note_corrected(folder.id, [digests[message.key] for message in found], others)

    def _seek_rescues(self, junk: Folder) -> Iterator[Event]:
        """Look in the good folders that are not watched. Mostly, the mail has just been deleted."""
        watched = {folder.id for folder in self._routes.folders}
        newest = _SOUGHT_AMONG if self._memory.by_headers else _SOUGHT_AMONG // 10
        for folder in self._tracker.mailbox.folders():
            if folder.id not in watched and self._account.role(folder) in ("good", "topic"):
                try:
                    self._tracker.scan(folder, [junk], newest if folder.remote else None)
                except RefusedFolderError as error:
                    self._tracker.progress.tell(
                        Notice("warning", f"Rescued mail was not looked for in {error}")
                    )
                    continue
                yield from self._learn(folder, {junk.id})
        self._memory.note_sought(junk.id)

    def _read_sent_mail(self) -> None:
        for folder in self._tracker.mailbox.folders():
            if self._account.role(folder) == "sent":
                keys, read = folder.keys(), self._history.earlier(folder) or set()
                for batch in batches([key for key in keys[-SENT_MESSAGES:] if key not in read]):
                    found = dict(self._reader.headers(folder, batch, SENT_HEADERS))
                    self._history.note_facts(fact for raw in found.values() for fact in facts_of(raw))
                    self._history.note_earlier(folder, found)

    def _count_passed_over(self, in_inbox: Sequence[str], unjudged: Sequence[str]) -> None:
        earlier = {*(self._history.earlier(self._inbox) or ()), *self._memory.left(Status.BEFORE_SETUP)}
        earlier.intersection_update(in_inbox)
        known = self._memory.present(self._inbox.id).keys() - unjudged - earlier
        self.stayed["came before set-up (--all includes those)"] = len(earlier)
        self.stayed["left by an earlier run, or put back by you"] = len(known)

    def _judge(self, keys: Sequence[str]) -> Iterator[Event]:
        inbox = self._inbox
        found = self._reader.messages(inbox, keys, self._model.current().featurizer.read_mail)
        leaving: dict[Folder, dict[str, Event]] = {folder: {} for folder in self._routes.folders[1:]}
        left = []
        for message, prediction in zip(found, self._predictions(found), strict=True):
            label, target, rule = self._decide(message.raw, prediction)
            event = Event("kept", inbox.place(message.key), label, inbox.name, message.subject, rule)
            if target is not inbox:
                leaving[target][message.key] = replace(event, action="moved", folder=target.name)
                continue
            left.append((message.key, Status.UNSURE if label is None and rule is None else Status.SURE))
            self.stayed[_reason(prediction, label, rule)] += 1
            if rule:
                yield event
        self._memory.note_left(left)
        self.stayed["could not be read"] += len(keys) - len(found)
        for folder, events in leaving.items():
            if events:
                yield from (events[key] for key in self._tracker.move(inbox, [*events], folder))

    def _predictions(self, found: Sequence[Message]) -> Iterable[Prediction]:
        verdicts = self._model.classify_all([message.document for message in found], self._rule)
        by_key = {message.key: prediction for message, prediction in zip(found, verdicts, strict=True)}
        # Or else a sender could escape by putting an attachment before the text.
        doubted = [(key, raw) for key, raw, _ in found if self._rule.verdict(by_key[key]) == "unsure"]
        for key, raw in self._reader.read_further(self._inbox, doubted):
            by_key[key] = self._model.classify(self._model.current().featurizer.read_mail(raw), self._rule)
        return by_key.values()

    def _decide(self, raw: bytes, prediction: Prediction) -> tuple[Label | None, Folder, RuleName | None]:
        """The label, the folder, and the rule that overruled the model, if one did."""
        account, routes = self._account, self._routes
        label = label_with_list(prediction, self._rule, self._history.list_label(raw))
        target = routes.target(label)
        rule = SenderRules(account.allow, account.block, self._history.knows).rule_for(raw)
        if rule == "block":
            label = spam_label(self._model.current().labels)
            return label, routes.target(label), rule
        if rule and target is not self._inbox:
            discards = target.is_trash or account.role(target) == "spam"
            if discards or self._rule.verdict(prediction) != "ham":
                return label, self._inbox, rule
        return label, target, "list" if target is not routes.target(prediction.label) else None


def _reason(prediction: Prediction, label: Label | None, rule: RuleName | None) -> str:
    if rule:
        return f"kept by the rule {rule}"
    if prediction.reason == "untrained":
        return "unsure, since the model has only one label"
    return "unsure" if label is None else f"{label}, which has no folder"
