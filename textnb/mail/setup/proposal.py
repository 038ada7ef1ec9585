"""Setting an account up: read its folders, test a model on the latest mail, and then train and save."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from textnb import limits
from textnb.document import Document, Label, batched
from textnb.errors import MailError, ModelError
from textnb.labels import clean_label, is_spam
from textnb.mail.accounts.history import History
from textnb.mail.accounts.lists import homes, label_with_list, list_of
from textnb.mail.accounts.saved import Account, find_account, new_account, saved_accounts
from textnb.mail.accounts.senders import own
from textnb.mail.accounts.survey import Survey, Surveyed, survey
from textnb.mail.roles import Role
from textnb.mail.sorting.memory import remembering
from textnb.mailbox.credentials import Credentials
from textnb.mailbox.imap_connection import ImapUrl, is_imap_url
from textnb.mailbox.opening import open_mailbox
from textnb.model.lessons import with_taught
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.model.training import train
from textnb.paths import expanded
from textnb.progress import Notice, Progress
from textnb.settings import Settings
from textnb.store import Replace, check_replaceable, replacing

HAM, SPAM = "ham", "spam"
_SETTINGS = Settings(mail=True)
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


class _Example(NamedTuple):
    document: Document
    role: Role
    held_out: bool
    mailing_list: str


@dataclass(frozen=True)
class Proposal:
    """What set-up has found. Nothing is written before `accept`."""

    # With the folders that are proposed.
    account: Account
    survey: Survey
    documents: list[Document]
    # The label of each mailing list that has one.
    lists: dict[str, str]
    lost: Share
    caught: Share
    topics: list[TopicResult]
    # The account as it was saved before, if it was.
    before: Account | None
    overwrite: Replace

    def accept(self) -> int:
        """Train on all that was read, save the account, and say how many corrections were kept."""
        account, (inbox, *_) = self.account, self.survey.folders
        account.make_folders()
        with remembering(account.memory, inbox.folder.id, dry_run=False) as memory:
            history = History(memory)
            model, corrections = self._trained(history.lessons())
            model.save(account.model, self.overwrite)
            read = [each for each in self.survey.folders if each.role != "ignored"]
            ids, present = {each.folder.id for each in read}, {}
            for each in read:
                present[each.folder.id] = known = memory.present(each.folder.id)
                memory.note_gone(each.folder.id, known.keys() - each.keys)
            for each in read:
                id = each.folder.id
                new = [(key, digest) for key, digest in each.digests.items() if key not in present[id]]
                memory.note_arrived(id, new[::-1], ids - {id})
                history.note_earlier(each.folder, each.keys)
            history.leave_alone(inbox.folder, inbox.keys)
            history.note_facts(self.survey.facts)
            history.note_lists(self.lists)
            if is_imap_url(account.mailbox):
                history.note_facts([own(ImapUrl.parse(account.mailbox).user)])
        account.save()
        return corrections

    def _old_model(self) -> Model | None:
        with suppress(ModelError):  # It is missing or damaged.
            return SharedModel.load(self.before.model, ("mail",)).current() if self.before else None
        return None

    def _trained(self, lessons: Iterable[tuple[str, bytes]]) -> tuple[SharedModel, int]:
        """With the sorter's lessons, and those that the old model had from other commands."""
        model = train(self.documents, _SETTINGS)
        taught: dict[Document, Label] = {model.read(raw): label for label, raw in lessons}
        if old := self._old_model():
            model = with_taught(model, old)
            for batch in old.batches([*taught, *self.documents]):
                pairs = zip(batch, old.score(batch).taught, strict=True)
                taught |= {replace(document, label=None): label for document, label in pairs if label}
        by_label = defaultdict(list)
        for document, label in taught.items():
            # Its topic may have been given up since.
            kept = label in model.labels or label in self.account.to or is_spam(label)
            by_label[label if kept else HAM].append(document)
        shared = SharedModel(model)
        for label, documents in by_label.items():
            for batch in batched(documents):
                shared.learn(batch, label)
        return shared, len(taught)


def _new(location: str) -> Account:
    if "@" in location and "/" not in location and not os.path.lexists(location):
        raise MailError(
            f"{location} is no folder and no saved account. For an address, name its IMAP server too: "
            f"imaps://{location}@SERVER"
        )
    return new_account(location)


def account_for(location: str, model: str | None) -> Account:
    """The saved account that this mailbox or name means, or a new one."""
    account = find_account(location) or _new(location)
    if model is None:
        return account
    for other in saved_accounts():
        if other.name != account.name and other.has_model(model):
            raise MailError(f"{model} is the model of the account {other.name}. Name another file.")
    return replace(account, model=os.path.abspath(expanded(model)))  # noqa: PTH100


def propose(account: Account, credentials: Credentials, force: bool, progress: Progress) -> Proposal:
    def warn(message: str) -> None:
        progress.tell(Notice("warning", message))

    before = find_account(account.mailbox)
    again = before is not None and before.has_model(account.model)
    overwrite: Replace = "model" if again and not force else replacing(force)
    if expanded(account.model).parent != account.memory.parent or expanded(account.model).exists():
        check_replaceable(account.model, overwrite)
    with open_mailbox(account.mailbox, credentials) as mailbox:
        found = survey(mailbox, account, warn, progress)
    examples = [*_examples(found.folders, progress)]
    if not examples:
        raise MailError(f"{account.mailbox} has no mail to learn from. Run this again once it has some.")
    outcomes = _tested(examples, account)
    topics = [_result(each, outcomes) for each in found.folders if each.role == "topic" and each.messages]
    offered = {t.label: t.folder for t in topics if t.passes and t.label not in account.offered}
    account = replace(
        account,
        to={**({} if before else {SPAM: found.junk}), **offered, **account.to},
        offered=[*account.offered, *offered],
        folders={each.folder.title: each.role for each in found.folders[1:]},
    )
    lost, caught = (_share(outcomes, junked) for junked in (False, True))
    documents = [example.document for example in examples]
    return Proposal(account, found, documents, _homes(examples), lost, caught, topics, before, overwrite)


def label_of(each: Surveyed) -> str:
    if each.role == "topic":
        return clean_label(each.folder.title)[-limits.LABEL_LENGTH :] or HAM
    return SPAM if each.role == "spam" else HAM


def _examples(folders: Sequence[Surveyed], progress: Progress) -> Iterator[_Example]:
    reader, seen = Model.empty(_SETTINGS), set[bytes]()
    for each in (each for role in _PRECEDENCE for each in folders if each.role == role):
        keys = [key for key in each.messages if each.digests[key] not in seen]
        seen.update(each.digests[key] for key in keys)
        for age, key in enumerate(keys):
            document = replace(reader.read(each.messages[key]), label=label_of(each))
            for warning in document.warnings:
                progress.tell(Notice("warning", f"{each.folder.place(key)}: {warning}"))
            yield _Example(document, each.role, age < len(keys) // _HELD_OUT, list_of(each.messages[key]))


def _homes(examples: Iterable[_Example]) -> dict[str, str]:
    good = (example for example in examples if example.role in ("good", "topic"))
    return homes((example.mailing_list, str(example.document.label)) for example in good)


_Outcomes = Counter[tuple[str, Label | None]]


def _tested(examples: Sequence[_Example], account: Account) -> _Outcomes:
    """How often each (true, given) pair of labels came. Sent mail is never sorted, and so is no test."""
    older = [example for example in examples if not example.held_out]
    latest = [example for example in examples if example.held_out and example.role != "sent"]
    model, lists = SharedModel(train((example.document for example in older), _SETTINGS)), _homes(older)
    verdicts = model.classify_all([example.document for example in latest], rule := account.rule())
    return Counter(
        (str(example.document.label), label_with_list(verdict, rule, lists.get(example.mailing_list)))
        for example, verdict in zip(latest, verdicts, strict=True)
    )


def _share(outcomes: _Outcomes, spam: bool) -> Share:
    """How much of the spam, or of the good mail, was called spam."""
    given = [given for true, given in outcomes.elements() if is_spam(true) == spam]
    return Share(sum(map(is_spam, given)), len(given))


def _result(topic: Surveyed, outcomes: _Outcomes) -> TopicResult:
    label = label_of(topic)
    had, given = (sum(n for pair, n in outcomes.items() if pair[side] == label) for side in (0, 1))
    right = outcomes[label, label]
    return TopicResult(label, topic.folder.title, Share(right, given), Share(right, had))
