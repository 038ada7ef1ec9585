"""The gate's rules: what it allows, flags and blocks, and what it learns from whom."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from textnb.api.arguments import Text
from textnb.bayes.batch import Batch
from textnb.bayes.one_against_rest import logistic
from textnb.core.document import Document
from textnb.core.locks import fork_safe_lock
from textnb.disk.paths import expanded
from textnb.errors import ArgumentError, ArgumentTypeError, listed
from textnb.features.keys import identities_of
from textnb.gate.folder import RECORDS, prepare
from textnb.gate.messages import Id, message_of, name_of, stored_document
from textnb.gate.records import Group, Row, Source, Standing, transaction
from textnb.gate.scoring import ENOUGH, GroupModel, batch_of, vector_of
from textnb.model.settings import EncoderSource

Action = Literal["allow", "flag", "block"]

# Until a group's cut-offs are measured, a message is flagged above these log-odds: a probability of 0.9.
_FIRST_FLAG = math.log(9)
# Good messages come into use once in so many of the group's messages, since its model is then made anew.
# Later on that takes longer, and a few messages change it less.
_SETTLE_EVERY, _SETTLE_LATER_EVERY, _LATER = 20, 100, 1000
# A trusted member's flagged message is learned only after so many more, or its copies would pass meanwhile.
_FLAGGED_WAIT = 100
# Everybody writes "hi" or "好的", spammers too. So the report of a text of up to so many bytes blocks it for
# only so many messages, after which it is scored like any other.
_BRIEF_BYTES, _BRIEF_BLOCK = 15, 200
# The models of the groups that were used last are kept in memory, up to this size.
_CACHE_BYTES = 200_000_000


@dataclass(frozen=True)
class Verdict:
    """What to do with a message."""

    __module__ = "textnb"

    action: Action
    """"allow", "flag" (show it, and tell a moderator) or "block"."""
    probability: float
    """Of spam. It is 1 or 0 for a text that a moderator has reported."""
    reason: str
    """For a moderator. It may quote words of the message."""


@dataclass(frozen=True)
class Status:
    """How far the gate has got in one group."""

    blocking: bool
    """Whether it has measured its cut-off. Until then it blocks only texts that were reported."""
    cutoff: float | None
    """The probability of spam above which a newcomer's message is blocked."""
    checked: int
    flagged: int
    blocked: int
    good: int
    """The good messages that it goes by."""
    spam: int
    """The spam reports that it goes by."""
    trusted: int
    """The members who have earned trust."""


@dataclass(frozen=True)
class Lesson:
    """A message that the gate keeps, and has learned or is about to."""

    text: Text
    label: Literal["ham", "spam"]
    member: str | None
    reported: bool
    """False if the gate took it for good by itself."""


class Gate:
    """A spam gate for chat groups. Threads and processes can share its folder.

    It learns spam from moderators' reports, and good messages from members who have earned trust. Each group
    has its own lessons, members and cut-off. An id is a string or a whole number, and a text may be a
    mapping with "text" and other fields. Every call waits for the disk: in asyncio, use `to_thread`.
    """

    __module__ = "textnb"

    def __init__(self, folder: str | os.PathLike[str], *, encoder: EncoderSource = None) -> None:
        """The same as `Gate.open`."""
        if not (isinstance(folder, str | os.PathLike) and os.fspath(folder)):
            raise ArgumentTypeError(f'A gate needs the name of a folder, such as "gate", not {folder!r:.40}.')
        self._folder = expanded(folder).absolute()
        self._base = prepare(self._folder, encoder)
        self._lock = fork_safe_lock()
        # By the group's name, with the revision that each is of. The one that was used last comes last.
        self._models: dict[str, tuple[int, GroupModel]] = {}
        self._cached_bytes = 0
        self._warm_up()

    @classmethod
    def open(cls, folder: str | os.PathLike[str], *, encoder: EncoderSource = None) -> Self:
        """The gate in a folder. A new one starts from starter:spam. All slow loading is done here.

        encoder: as for Classifier. It applies to a new folder, and only a function must be passed again.
        """
        return cls(folder, encoder=encoder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Gate: {self._folder}>"

    def close(self) -> None:
        """Free the groups' models. Everything is on disk already, and any later call reads it again."""
        with self._lock:
            self._models.clear()
            self._cached_bytes = 0

    def check(self, text: Text, member: Id = None, group: Id = None) -> Verdict:
        """Judge a message as it arrives. Call it once for each, since members earn trust by their messages.

        With no member it is from a stranger, and nothing is learned from it.
        """
        message, sender = message_of(text), name_of("member", member)
        if not message.digest:
            return Verdict("allow", 0.0, "It has no text.")
        with self._lock:
            vector = vector_of(self._base, message.document)
            batch = batch_of(self._base, [message.document], [vector])
            with self._group(group) as records:
                (source, age), standing = records.lesson_of(message), records.standing(sender)
                lapsed = age > _BRIEF_BLOCK and 0 < len(message.document.text.encode()) <= _BRIEF_BYTES
                verdict = self._by_report(batch, source, lapsed) or _judged(
                    message.document, batch, standing, self._model_of(records)
                )
                records.use()
                records.count(verdict.action)
                if sender:
                    records.note_sender(sender, message, verdict.action, standing)
                if standing.trusted and not source and verdict.action != "block":
                    wait = _FLAGGED_WAIT if verdict.action == "flag" else 0
                    records.add(message, Source.TRUST, sender, vector, wait)
                every = _SETTLE_EVERY if records.checked < _LATER else _SETTLE_LATER_EVERY
                if records.checked % every == 0:
                    records.settle()
        return verdict

    def report(
        self, text: Text, label: Literal["spam", "ham"], member: Id = None, group: Id = None
    ) -> Literal["new", "known", "moved"]:
        """A moderator's word on a text, checked or not. The last report of a text is the one that holds.

        "spam" blocks the text. Its sender loses trust, and what was learned from them is taken back.
        "ham" allows the text, and gives back the trust that reports of it took.
        member: who sent it. By default it is whoever was last seen to. A blank text only costs their trust.
        """
        if not (isinstance(label, str) and label in ("spam", "ham")):
            raise ArgumentError(f'label must be "spam" or "ham", not {label!r:.40}.')
        message, sender, source = message_of(text), name_of("member", member), Source(label)
        with self._lock:
            vector = vector_of(self._base, message.document)
            with self._group(group) as records:
                records.use()
                if (before := records.lesson_of(message)[0]) != source:
                    sender = sender or records.sender_of(message)
                    records.remove(message)
                if message.digest:
                    records.add(message, source, sender, vector)
                if source == Source.HAM:
                    records.clear(message)
                elif sender:
                    records.strike(sender, message)
                    records.remove_trusted(sender)
                records.settle()
        if before is None:
            return "new" if message.digest else "known"
        return "known" if (before == Source.SPAM) == (source == Source.SPAM) else "moved"

    def status(self, group: Id = None) -> Status:
        """Whether it blocks in this group yet, its cut-off and its counts."""
        with self._group(group) as records:
            model = self._model_of(records)
            cutoff = _probability(model.cutoffs.block) if model.cutoffs else None
            counts = records.checked, records.flagged, records.blocked, model.n_good, model.n_spam
            return Status(cutoff is not None, cutoff, *counts, records.n_trusted())

    def lessons(self, group: Id = None) -> list[Lesson]:
        """Every message that it keeps of this group, the oldest first."""
        with self._group(group) as records:
            return [*map(_lesson_of, records.rows(records.checked))]

    def forget(self, text: Text | None = None, member: Id = None, group: Id = None) -> int:
        """Erase a text's lesson, or a member with the good messages learned from them. Counts the lessons."""
        message, sender = None if text is None else message_of(text), name_of("member", member)
        if bool(message) == bool(sender):
            raise ArgumentError("forget takes either a text or a member. Give just one of them.")
        with self._group(group) as records:
            removed = records.remove(message) if message else records.remove_member(sender)
            records.settle()
        return removed

    @contextmanager
    def _group(self, group: Id) -> Iterator[Group]:
        name = name_of("group", group)
        with self._lock, transaction(self._folder / RECORDS) as db:
            yield Group(db, name)

    def _model_of(self, records: Group) -> GroupModel:
        revision, model = self._models.pop(records.name, (None, None))
        self._cached_bytes -= model.n_bytes if model else 0
        if model is None or revision != records.revision:
            model = GroupModel(self._base, records.rows(records.settled))
        self._cached_bytes += model.n_bytes
        while self._cached_bytes > _CACHE_BYTES and self._models:
            self._cached_bytes -= self._models.pop(next(iter(self._models)))[1].n_bytes
        self._models[records.name] = records.revision, model
        return model

    def _by_report(self, batch: Batch, source: Source | None, lapsed: bool) -> Verdict | None:
        if source == Source.HAM:
            return Verdict("allow", 0.0, "A moderator reported this text as good.")
        if source == Source.SPAM and not lapsed:
            return Verdict("block", 1.0, "A moderator reported this text as spam.")
        if taught := self._base.state.taught:
            columns = taught.get(int(identities_of(batch)[0]))
            if [self._base.state.names[column] for column in columns] == ["spam"]:
                return Verdict("block", 1.0, "The gate's model was taught that this text is spam.")
        return None

    def _warm_up(self) -> None:
        """Dictionaries and modules load at their first use, and no other thread can run while they do."""
        message = message_of({"text": "恭喜您中獎了 f r e e ᴘʀɪᴢᴇ саsh", "field": 1})
        vector = vector_of(self._base, message.document)
        sources = [Source.SPAM, *[Source.HAM] * ENOUGH]
        model = GroupModel(self._base, [Row(message.content, s, "", vector, True) for s in sources])
        model.is_near_copy(message.document)
        model.telling_words(message.document)


def _judged(document: Document, batch: Batch, standing: Standing, model: GroupModel) -> Verdict:
    """The verdict on a text that no report decides."""
    score, cutoffs = model.log_odds(batch), model.cutoffs
    probability, is_copy = _probability(score), model.is_near_copy(document)
    doubt = ""
    if is_copy:
        doubt = "It is much like a text that was reported as spam."
    elif standing.reported:
        doubt = "Its sender has been reported for spam."
    elif standing.doubted and not standing.trusted:
        doubt = "Its sender's last message looked like spam too."

    if not cutoffs:
        block, flag = math.inf, _FIRST_FLAG
    else:
        block, flag = (cutoffs.suspect, cutoffs.suspect) if doubt else (cutoffs.block, cutoffs.flag)
    if score <= flag and not is_copy:
        return Verdict("allow", probability, "It does not look enough like spam.")

    action: Action = "flag"
    if not cutoffs:
        why = f"The gate only flags until it has {ENOUGH} good messages from this group's trusted members."
        if standing.anonymous:
            why += " Nobody earns trust unless the bot passes each message's member."
    elif standing.trusted:
        why = "Its sender is trusted, so it is only flagged."
    elif score <= block:
        why = f"The gate blocks only above {_percent(block)}."
    else:
        action, why = "block", f"The gate blocks above {_percent(block)}."
    words = model.telling_words(document)
    evidence = f"Its most telling words: {listed(words)}." if words else ""
    sentences = f"It is {_percent(score)} likely to be spam.", evidence, doubt, why
    return Verdict(action, probability, " ".join(filter(None, sentences)))


def _probability(log_odds: float) -> float:
    return float(logistic(np.array(log_odds)))


def _percent(log_odds: float) -> str:
    return f"{min(_probability(log_odds), 0.9999):.2%}"


def _lesson_of(row: Row) -> Lesson:
    document = stored_document(row.content)
    text: Text = {"text": document.text, **dict(document.fields)} if document.fields else document.text
    label: Literal["ham", "spam"] = "spam" if row.source == Source.SPAM else "ham"
    return Lesson(text, label, row.member or None, row.source != Source.TRUST)
