"""The examples that set-up learns from, and a test of how well the older ones predict the latest."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from textnb.bayes.cutoffs import MailRule
from textnb.core import limits
from textnb.core.document import Document, Label
from textnb.core.labels import clean_label, is_spam
from textnb.core.progress import Notice, Progress
from textnb.mail.roles import Role
from textnb.mail.rules import homes, label_with_list, list_of
from textnb.mail.setup.survey import Surveyed
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import train

HAM, SPAM = "ham", "spam"
SETTINGS = Settings(mail=True)
# One in so many of each folder's messages, the latest, is held out for the test.
_HELD_OUT = 4
# What a topic needs in the test to be filed.
_LEAST_PRECISION, _LEAST_RIGHT = 0.85, 2
# A message in several folders, as with Gmail's labels, is learned once, from the first of these.
_PRECEDENCE: tuple[Role, ...] = ("sent", "topic", "good", "spam")


class Share(NamedTuple):
    part: int
    whole: int


class TopicResult(NamedTuple):
    label: str
    folder: str
    # Of the held-out mail that was given the label, how much had it.
    precision: Share
    # Of the held-out mail that had the label, how much was given it.
    recall: Share

    @property
    def passes(self) -> bool:
        right, given = self.precision
        return right >= _LEAST_RIGHT and right >= _LEAST_PRECISION * given


class Results(NamedTuple):
    # Of the held-out good mail, and of the held-out spam, how much was called spam.
    lost: Share
    caught: Share
    topics: list[TopicResult]


class Example(NamedTuple):
    document: Document
    role: Role
    held_out: bool
    mailing_list: str


def _label_of(each: Surveyed) -> str:
    if each.role == "topic":
        return clean_label(each.folder.title)[-limits.LABEL_LENGTH :] or HAM
    return SPAM if each.role == "spam" else HAM


def examples_of(folders: Sequence[Surveyed], progress: Progress) -> Iterator[Example]:
    reader, seen = Model.empty(SETTINGS), set[bytes]()
    for each in (each for role in _PRECEDENCE for each in folders if each.role == role):
        keys = [key for key in each.messages if each.digests[key] not in seen]
        seen.update(each.digests[key] for key in keys)
        for age, key in enumerate(keys):
            document = replace(reader.featurizer.read_mail(each.messages[key]), label=_label_of(each))
            for warning in document.warnings:
                progress.tell(Notice("warning", f"{each.folder.place(key)}: {warning}"))
            yield Example(document, each.role, age < len(keys) // _HELD_OUT, list_of(each.messages[key]))


def list_homes(examples: Iterable[Example]) -> dict[str, str]:
    good = (example for example in examples if example.role in ("good", "topic"))
    return homes((example.mailing_list, str(example.document.label)) for example in good)


def self_test(examples: Sequence[Example], folders: Sequence[Surveyed], rule: MailRule) -> Results:
    outcomes = _outcomes(examples, rule)
    topics = [_result(each, outcomes) for each in folders if each.role == "topic" and each.messages]
    return Results(_share(outcomes, spam=False), _share(outcomes, spam=True), topics)


_Outcomes = Counter[tuple[str, Label | None]]


def _outcomes(examples: Sequence[Example], rule: MailRule) -> _Outcomes:
    """How often each (true, given) pair of labels came. Sent mail is never sorted, and so is no test."""
    older = [example for example in examples if not example.held_out]
    latest = [example for example in examples if example.held_out and example.role != "sent"]
    model, lists = SharedModel(train((example.document for example in older), SETTINGS)), list_homes(older)
    verdicts = model.classify_all([example.document for example in latest], rule)
    return Counter(
        (str(example.document.label), label_with_list(verdict, rule, lists.get(example.mailing_list)))
        for example, verdict in zip(latest, verdicts, strict=True)
    )


def _share(outcomes: _Outcomes, spam: bool) -> Share:
    """How much of the spam, or of the good mail, was called spam."""
    given = [given for true, given in outcomes.elements() if is_spam(true) == spam]
    return Share(sum(map(is_spam, given)), len(given))


def _result(topic: Surveyed, outcomes: _Outcomes) -> TopicResult:
    label = _label_of(topic)
    had, given = (sum(n for pair, n in outcomes.items() if pair[side] == label) for side in (0, 1))
    right = outcomes[label, label]
    return TopicResult(label, topic.folder.title, Share(right, given), Share(right, had))
