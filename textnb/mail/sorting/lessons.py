"""Learning from the user's moves and marks, holding back what looks like an accident, and taking it back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from textnb.bayes.cutoffs import spamicity
from textnb.core.document import Document, Label, batched
from textnb.core.labels import is_spam
from textnb.core.progress import Notice
from textnb.errors import plural
from textnb.mail.judge import Judge
from textnb.mail.sorting.history import Traces
from textnb.mail.sorting.journal import Entry, Event
from textnb.mail.sorting.reader import Message
from textnb.mail.sorting.tracking import Tracker
from textnb.mail.starter import starter_log_odds
from textnb.mail.teaching import without
from textnb.mailbox.folders import Folder
from textnb.model.shared import SharedModel

# What the user may say of the lessons that are held.
Answer = Literal["accept", "drop"]

# A run's lessons of spam, or those of good mail, are held if so many of them, and this share, are contrary.
# Of the spam that a user drags to the junk folder, up to a quarter looks like good mail.
_MANY, _SHARE = 10, 0.5


class Lesson(NamedTuple):
    folder: Folder
    message: Message
    digest: bytes
    label: Label

    def event(self, action: Literal["learned", "held"]) -> Event:
        return Event(
            action, self.folder.place(self.message.key), self.label, self.folder.name, self.message.subject
        )

    def entry(self, action: Literal["learned", "gathered", "held"], before: object = None) -> Entry:
        return Entry(
            action, self.folder.id, self.digest, self.label, self.message.subject, self.message.raw, before
        )


class Before(NamedTuple):
    """All that a lesson changes, as it was."""

    # One for each copy of the message that the model had counted.
    labels: list[Label]
    taught: bool
    traces: Traces | None


class Teacher:
    """Every change that a run makes to the model goes through it, and into the journal."""

    def __init__(self, judge: Judge, tracker: Tracker) -> None:
        self._judge, self._model, self._tracker = judge, judge.model, tracker
        self._history, self._journal = tracker.memory.history, tracker.memory.journal

    def teach(self, lessons: Sequence[Lesson]) -> Iterator[Event]:
        """All the lessons of one run together, since often only their number shows an accident."""
        held = [
            is_one_of_many or self._tracker.memory.is_restored(lesson.folder, lesson.message.key)
            for lesson, is_one_of_many in zip(lessons, self._to_hold(lessons), strict=True)
        ]
        for lesson, holds in zip(lessons, held, strict=True):
            if holds:
                self._tracker.memory.pin(lesson.folder.id, [lesson.digest])
                self._journal.note([lesson.entry("held")])
            else:
                self._learn(lesson.entry("learned"), lesson.message)
            yield lesson.event("held" if holds else "learned")
        if any(held):
            command = self._tracker.account.command("sort")
            warning = (
                f"Held {plural(sum(held), 'correction')}, and learned nothing from them: "
                "they look like a restored backup or another filter's work. "
                f"Run `{command} --held accept` or `{command} --held drop`."
            )
            self._tracker.progress.tell(Notice("warning", warning))

    def _to_hold(self, lessons: Sequence[Lesson]) -> list[bool]:
        if len(lessons) < _MANY:
            return [False] * len(lessons)
        pairs = [*zip((is_spam(lesson.label) for lesson in lessons), self._contrary(lessons), strict=True)]
        sides = {spam: [contrary for side, contrary in pairs if side == spam] for spam in (True, False)}
        held = {spam for spam, some in sides.items() if sum(some) >= max(_MANY, _SHARE * len(some))}
        # A restored backup also takes back a few moves that went the other way.
        return [spam in held or bool(held and contrary) for spam, contrary in pairs]

    def _contrary(self, lessons: Sequence[Lesson]) -> list[bool]:
        """Whether each reverses a move of ours or an earlier lesson, or goes against a sure verdict."""
        documents = [lesson.message.document for lesson in lessons]
        taught = [label for scores in self._model.score_all(documents) for label in scores.taught]
        # Set-up has learned the inbox's spam as good mail, which must not vouch for itself.
        judge = replace(self._judge, model=without(self._model.current(), documents))
        spam_cutoff, ham_cutoff = judge.rule.cutoffs
        chances = map(spamicity, judge.predictions(documents))
        found = []
        for lesson, label, chance, starter in zip(
            lessons, taught, chances, starter_log_odds(documents), strict=True
        ):
            reverses = self._journal.own_move(lesson.digest) not in (None, lesson.folder.id)
            # A model with little spam is sure of much that is spam, so the starter set must agree.
            sure = (chance <= ham_cutoff and starter < 0) if is_spam(lesson.label) else chance >= spam_cutoff
            found.append(bool(reverses or sure or label not in (None, lesson.label)))
        return found

    def _learn(self, entry: Entry, message: Message) -> None:
        """The journal comes first, and learning can be repeated, so a kill loses nothing."""
        assert entry.label is not None
        state, (identity,) = self._model.current().state, self._model.current().identities([message.document])
        labels = [state.names[n] for n, copies in state.copies.get(identity).items() for _ in range(copies)]
        before = Before(
            labels, bool(state.taught.get(identity)), self._history.traces(entry.digest, message.raw)
        )
        self._journal.note([entry._replace(action="learned", before=before)])
        self._model.learn([message.document], entry.label)
        if self._tracker.account.is_saved:
            self._history.note_lesson(
                entry.digest, entry.label, message.raw, self._journal.filed_as(entry.digest)
            )
        self._journal.note_settled(entry.digest)

    def gather(self, lessons: Sequence[Lesson]) -> None:
        """Count good mail that is new to the model, as set-up does. It fixes no verdict."""
        self._journal.note(lesson.entry("gathered", Before([], False, None)) for lesson in lessons)
        self._model.partial_fit(replace(lesson.message.document, label=lesson.label) for lesson in lessons)

    def settle(self, answer: Answer) -> Iterator[Event]:
        """Learn the lessons that are held, or drop them. The mail stays where it is."""
        held = self._journal.standing("held")
        if answer == "accept":
            for entry, message in self._with_messages(held):
                self._learn(entry, message)
                yield self._event("learned", entry, message.subject)
        else:
            yield from (self._event("dropped", entry, entry.subject) for entry in held)
        self._journal.note_undone(held)

    def take_back(self) -> list[Event]:
        """The lessons of the latest run that has any."""
        entries = self._journal.last_run("learned", "gathered")
        # Of two lessons about one message, the earlier knows how things were before the run.
        first = {entry.digest: entry for entry in reversed(entries)}
        found = [
            (entry, message, Before(*entry.before))
            for entry, message in self._with_messages([*first.values()][::-1])
        ]
        _restore(self._model, [(message.document, before) for _, message, before in found])
        for entry, message, before in found[::-1]:
            if before.traces:
                self._history.note_traces(entry.digest, message.raw, Traces(*before.traces))
        self._journal.note_undone(entries)
        return [self._event("unlearned", entry, message.subject) for entry, message, _ in found]

    def _with_messages(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Message]]:
        """From the journal, or where that has no text, from the folder that the message was in."""
        tracker, parse = self._tracker, self._model.current().featurizer.read_mail
        places: dict[tuple[str, bytes], tuple[Folder, str]] = {}
        for folder in map(tracker.mailbox.folder_with_id, {e.folder for e in entries if e.message is None}):
            listed, known = set(folder.keys()), tracker.memory.present(folder.id)
            places |= {(folder.id, digest): (folder, key) for key, digest in known.items() if key in listed}
        found = 0
        for entry in entries:
            messages = [Message("", entry.message, parse(entry.message))] if entry.message is not None else []
            if not messages and (place := places.get((entry.folder, entry.digest))):
                messages = tracker.reader.messages(place[0], [place[1]], parse)
            found += len(messages)
            yield from ((entry, message) for message in messages)
        if missing := len(entries) - found:
            warning = f"Passed over {plural(missing, 'lesson')} whose mail has since been moved or deleted."
            tracker.progress.tell(Notice("warning", warning))

    def _event(self, action: Literal["learned", "dropped", "unlearned"], entry: Entry, subject: str) -> Event:
        folder = self._tracker.mailbox.folder_with_id(entry.folder)
        return Event(action, folder.name, entry.label, folder.name, subject)


def _restore(model: SharedModel, earlier: Sequence[tuple[Document, Before]]) -> None:
    for batch in batched([document for document, _ in earlier]):
        model.forget(batch)
    model.partial_fit(
        replace(document, label=label) for document, before in earlier for label in before.labels
    )
    for document, before in earlier:
        if before.taught and before.labels:
            model.learn([document], before.labels[0])
