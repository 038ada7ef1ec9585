"""The messages that an account's model is trained and tested on, and training it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from textnb.core import limits
from textnb.core.document import Document, Label, batched
from textnb.core.labels import clean_label, is_spam
from textnb.core.progress import Notice, Progress
from textnb.mail.accounts import Account
from textnb.mail.roles import Role
from textnb.mail.rules import SenderRules, homes, list_of
from textnb.mail.setup.survey import Survey, Surveyed
from textnb.mail.sorting.memory import Memory
from textnb.mail.sorting.reader import Message
from textnb.mail.starter import starter_log_odds
from textnb.mailbox.folders import Folder
from textnb.model.lessons import with_taught
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import train

HAM, SPAM = "ham", "spam"
SETTINGS = Settings(mail=True)
_READER = SETTINGS.featurizer()
# Each folder's mail is cut by age into so many parts, for the test.
FOLDS = 4
# A message in several folders, as with Gmail's labels, is learned once, from the first of these.
_PRECEDENCE: tuple[Role, ...] = ("sent", "topic", "good", "spam")


@dataclass(eq=False)
class Example:
    message: Message
    digest: bytes
    label: Label
    role: Role
    # None for one that only the memory still has.
    folder: Folder | None
    # 0 for the newest part of its folder.
    fold: int
    # Whether the user gave it its label, by a correction.
    taught: bool = False
    # Whether it may be spam that nobody has cleared away: it lies in the inbox, and nothing speaks for it.
    unchecked: bool = False
    starter_log_odds: float = 0.0

    @property
    def document(self) -> Document:
        return replace(self.message.document, label=self.label)


def label_of(each: Surveyed) -> str:
    if each.role == "topic":
        return clean_label(each.folder.title)[-limits.LABEL_LENGTH :] or HAM
    return SPAM if each.role == "spam" else HAM


def examples_of(
    account: Account, survey: Survey, memory: Memory, old: Model | None, progress: Progress
) -> list[Example]:
    """The folders' mail, the spam that earlier set-ups knew, and the corrections, whose labels stand."""
    found: dict[bytes, Example] = {}
    for example in _in_folders(survey, memory, progress):
        found.setdefault(example.digest, example)
    for age, (digest, raw) in enumerate(kept := memory.history.spam()):
        if digest not in found:
            found[digest] = Example(_message("", raw), digest, SPAM, "spam", None, _fold(age, len(kept)))
    for digest, label, raw in memory.history.lessons():
        example = found.get(digest) or Example(
            _message("", raw), digest, label, "good", None, len(found) % FOLDS
        )
        found[digest] = replace(example, label=label, taught=True)
    examples = [*found.values()]
    if old:
        taught = (
            label
            for scores in SharedModel(old).score_all(documents_for(old, examples))
            for label in scores.taught
        )
        for example, given in zip(examples, taught, strict=True):
            if given is not None:
                example.label, example.taught = given, True
    labels = {HAM, *account.to, *map(label_of, survey.folders)}
    rules = SenderRules(account.allow, (), lambda fact: fact in survey.facts or memory.history.knows(fact))
    for example, log_odds in zip(
        examples, starter_log_odds([e.message.document for e in examples]), strict=True
    ):
        # Its topic may have been given up since.
        if not (example.label in labels or is_spam(example.label)):
            example.label = HAM
        in_inbox = example.folder is survey.folders[0].folder
        example.unchecked = in_inbox and not (example.taught or rules.rule_for(example.message.raw))
        example.starter_log_odds = log_odds
    return examples


def _in_folders(survey: Survey, memory: Memory, progress: Progress) -> Iterator[Example]:
    passed_over = _passed_over(survey, memory)
    for each in (each for role in _PRECEDENCE for each in survey.folders if each.role == role):
        keys = [key for key in each.messages if (each.folder.id, each.digests[key]) not in passed_over]
        for age, key in enumerate(keys):
            message = _message(key, each.messages[key])
            for warning in message.document.warnings:
                progress.tell(Notice("warning", f"{each.folder.place(key)}: {warning}"))
            yield Example(
                message, each.digests[key], label_of(each), each.role, each.folder, _fold(age, len(keys))
            )


def _passed_over(survey: Survey, memory: Memory) -> set[tuple[str, bytes]]:
    """(folder, digest) of the mail whose place is not the user's word on it, or may not be."""
    found, inbox = memory.journal.refused(), survey.folders[0].folder.id
    for junk in (each.folder.id for each in survey.folders if each.folder.title == survey.junk):
        # A model that learns its own verdicts only grows surer of them.
        found |= {(junk, move.digest) for move in memory.journal.standing("moved") if move.folder == junk}
        # Moves since the last run are left to the next, which learns them or holds them.
        for folder, other in ((inbox, junk), (junk, inbox)):
            found |= {(folder, digest) for digest in memory.unsettled(folder, other)}
    return found


def _message(key: str, raw: bytes) -> Message:
    return Message(key, raw, _READER.read_mail(raw))


def _fold(age: int, among: int) -> int:
    return ((age + 1) * FOLDS - 1) // among


def documents_for(model: Model, examples: Sequence[Example]) -> list[Document]:
    """As this model reads them, which may be as an earlier release did."""
    if model.featurizer.version == _READER.version:
        return [example.message.document for example in examples]
    return [model.featurizer.read_mail(example.message.raw) for example in examples]


def list_homes(examples: Sequence[Example]) -> dict[str, str]:
    good = (e for e in examples if e.role in ("good", "topic") and not is_spam(e.label))
    return homes((list_of(example.message.raw), str(example.label)) for example in good)


def trained(examples: Sequence[Example], old: Model | None) -> Model:
    """With the labels that the old model was taught, also for mail that is gone."""
    model = train((example.document for example in examples), SETTINGS)
    return with_lessons(with_taught(model, old) if old else model, examples)


def with_lessons(model: Model, examples: Sequence[Example]) -> Model:
    shared, by_label = SharedModel(model), defaultdict(list)
    taught = [example for example in examples if example.taught]
    for example, document in zip(taught, documents_for(model, taught), strict=True):
        by_label[example.label].append(document)
    for label, documents in by_label.items():
        for batch in batched(documents):
            shared.learn(batch, label)
    return shared.current()
