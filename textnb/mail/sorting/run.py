"""One run of the sorter: note what has changed, learn from the user's moves, and judge the inbox."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from textnb.bayes.cutoffs import MailRule
from textnb.bayes.decision import Prediction
from textnb.core import limits
from textnb.core.document import Label
from textnb.mail.judge import Judge
from textnb.mail.rules import SENT_HEADERS, SENT_MESSAGES, RuleName, SenderRules, facts_of, label_with_list
from textnb.mail.sorting.basis import Basis, counts_of
from textnb.mail.sorting.corrections import Corrections
from textnb.mail.sorting.journal import Event
from textnb.mail.sorting.lessons import Teacher
from textnb.mail.sorting.memory import Status
from textnb.mail.sorting.reader import Message, batches
from textnb.mail.sorting.routes import Routes
from textnb.mail.sorting.tracking import Tracker
from textnb.mail.teaching import spam_label
from textnb.mailbox.folders import Folder
from textnb.model.shared import SharedModel

# One lesson changes few verdicts, and mostly on new mail. This is the most that it makes us download again.
_AGAIN_BYTES = 5 * limits.MEGABYTE
_AGAIN_MESSAGES = 500


class Run:
    def __init__(self, model: SharedModel, routes: Routes, tracker: Tracker) -> None:
        self._model, self._routes, self.tracker = model, routes, tracker
        self._account, self._reader = tracker.account, tracker.reader
        self._memory, self._history = tracker.memory, tracker.memory.history
        self._inbox = routes.inbox
        self._in_inbox: list[str] = []
        # How many messages stayed in the inbox, by the reason.
        self.stayed: Counter[str] = Counter()

    @property
    def judge(self) -> Judge:
        return Judge(
            self._model, self._account.rule(), self._history.caution() if self._account.is_saved else None
        )

    @property
    def teacher(self) -> Teacher:
        return Teacher(self.judge, self.tracker)

    def scan(self) -> None:
        """Note what has changed since the last run: in the folders, the model and the options."""
        folders = self._routes.folders
        self._in_inbox = self.tracker.scan(self._inbox, folders)
        for folder in folders[1:]:
            self.tracker.scan(folder, folders)
        self._note_basis(own_lessons=False)

    def learn(self) -> Iterator[Event]:
        return Corrections(self.judge, self._routes, self.tracker).learn()

    def sort(self) -> Iterator[Event]:
        self._note_basis(own_lessons=True)
        if self._account.is_saved:
            self._read_sent_mail()
        unjudged = self._memory.left(None)[::-1]
        self._count_passed_over(self._in_inbox, unjudged)
        for batch in batches(unjudged):
            yield from self._judge(batch)

    def _note_basis(self, *, own_lessons: bool) -> None:
        """If what verdicts depend on has changed, mark the mail that is to be judged again.

        This run's own lessons reopen only unsure mail. Any other change reopens undone mail too.
        """
        model, account, before = self._model.current(), self._account, self._memory.basis()
        counts, settings = counts_of(model), model.settings_in_force()
        basis = Basis.of(
            counts, settings, account.rule().cutoffs, self._routes.ids, account.allow, account.block
        )
        if basis == before:
            return
        stale = self._memory.left(Status.UNSURE) + ([] if own_lessons else self._memory.left(Status.SURE))
        has_only_learned = model.learned and before and before.settings == basis.settings
        if self._inbox.remote and stale and has_only_learned:
            stale = self._worth_downloading(stale)
        self._memory.reopen(stale if own_lessons else stale + self._memory.left(Status.UNDONE))
        self._memory.note_basis(basis)

    def _worth_downloading(self, keys: Sequence[str]) -> list[str]:
        chosen, room = [], _AGAIN_BYTES
        for key, size in self._inbox.sizes(keys[:_AGAIN_MESSAGES]).items():
            if size <= room:
                chosen.append(key)
                room -= size
        return chosen

    def _read_sent_mail(self) -> None:
        for folder in self.tracker.mailbox.folders():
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
        inbox, judge = self._inbox, self.judge
        cutoffs = judge.rule
        found = self._reader.messages(inbox, keys, self._model.current().featurizer.read_mail)
        leaving: dict[Folder, dict[str, Event]] = {folder: {} for folder in self._routes.folders[1:]}
        left = []
        for message, prediction in zip(found, self._predictions(judge, found), strict=True):
            label, target, rule = self._decide(message.raw, prediction, cutoffs)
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
                digests = self._memory.present(inbox.id)
                moved = {key: events[key] for key in self.tracker.move(inbox, [*events], folder)}
                self._memory.journal.describe_moves(
                    (digests[key], e.label, e.subject) for key, e in moved.items()
                )
                yield from moved.values()

    def _predictions(self, judge: Judge, found: Sequence[Message]) -> Iterable[Prediction]:
        verdicts, rule = judge.predictions([message.document for message in found]), judge.rule
        by_key = {message.key: prediction for message, prediction in zip(found, verdicts, strict=True)}
        # Or else a sender could escape by putting an attachment before the text.
        doubted = [(key, raw) for key, raw, _ in found if rule.verdict(by_key[key]) == "unsure"]
        for key, raw in self._reader.read_further(self._inbox, doubted):
            (by_key[key],) = judge.predictions([self._model.current().featurizer.read_mail(raw)])
        return by_key.values()

    def _decide(
        self, raw: bytes, prediction: Prediction, cutoffs: MailRule
    ) -> tuple[Label | None, Folder, RuleName | None]:
        """The label, the folder, and the rule that overruled the model, if one did."""
        account, routes = self._account, self._routes
        label = label_with_list(prediction, cutoffs, self._history.list_label(raw))
        target = routes.target(label)
        rule = SenderRules(account.allow, account.block, self._history.knows).rule_for(raw)
        if rule == "block":
            label = spam_label(self._model.current().labels)
            return label, routes.target(label), rule
        if rule and target is not self._inbox:
            discards = target.is_trash or account.role(target) == "spam"
            if discards or (label == prediction.label and cutoffs.verdict(prediction) != "ham"):
                return label, self._inbox, rule
        return label, target, "list" if target is not routes.target(prediction.label) else None


def _reason(prediction: Prediction, label: Label | None, rule: RuleName | None) -> str:
    if rule:
        return f"kept by the rule {rule}"
    if prediction.reason == "untrained":
        return "unsure, since the model has only one label"
    return "unsure" if label is None else f"{label}, which has no folder"
