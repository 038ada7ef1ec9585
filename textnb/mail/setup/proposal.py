"""What set-up proposes for an account, and training and saving it once the user agrees."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from textnb.bayes.cutoffs import good_and_spam
from textnb.core import limits
from textnb.core.labels import is_spam
from textnb.core.progress import Notice, Progress
from textnb.disk.paths import expanded
from textnb.errors import MailError, ModelError, plural
from textnb.mail.accounts import MESSAGE_BYTES, Account, find_account
from textnb.mail.judge import Judge
from textnb.mail.rules import own
from textnb.mail.setup.examples import (
    HAM,
    SPAM,
    Example,
    examples_of,
    label_of,
    list_homes,
    trained,
    with_lessons,
)
from textnb.mail.setup.self_test import Results, TopicResult, plain_suspects, self_test
from textnb.mail.setup.survey import DOWNLOAD_BYTES, TRAINING_MESSAGES, Survey, survey
from textnb.mail.sorting.memory import Memory, Status, remembering
from textnb.mail.sorting.reader import FolderReader
from textnb.mail.sorting.tracking import Tracker
from textnb.mailbox.credentials import RefusedSecretError, SecretError, in_environment, keep_in_keyring
from textnb.mailbox.folders import Mailbox
from textnb.mailbox.imap_url import ImapUrl
from textnb.mailbox.opening import open_mailbox
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.store import Replace, check_replaceable, replacing

# With fewer, the starter set does most of the work.
_ENOUGH_SPAM = 25
# A new model must know this share of the old one's spam, or of what one folder gives at most.
_LEAST_SPAM_KEPT = 0.75


@dataclass(frozen=True)
class Training:
    """The model to save, and how it tests."""

    # Without the suspects.
    examples: list[Example]
    model: Model
    results: Results
    # If the model is the old one, why.
    kept_because: str | None = None

    @property
    def corrections(self) -> int:
        return sum(example.taught for example in self.examples)


@dataclass(frozen=True)
class Proposal:
    """What set-up has found. Nothing is written before `accept`."""

    # With the folders that are proposed.
    account: Account
    survey: Survey
    training: Training
    topics: list[TopicResult]
    # The account as it was saved before, if it was.
    before: Account | None
    force: bool
    # If it had to be typed.
    password: str = field(repr=False)

    @property
    def routes(self) -> dict[str, str]:
        """Where the sorter will put each label's mail."""
        return dict(self.account.to or {SPAM: self.survey.junk})

    def warn(self, progress: Progress) -> None:
        """Of whatever will keep it from catching as much as it might."""
        training = self.training
        judge = Judge(SharedModel(training.model), self.account.rule(), training.results.caution)
        if training.kept_because:
            progress.warn([f"The old model stays, since {training.kept_because}. --force would replace it."])
        if judge.restraint:
            progress.warn([f"{judge.restraint}. That loosens by itself as good mail gathers."])
        if (spam := judge.sizes[1]) < _ENOUGH_SPAM:
            note = (
                f"With {plural(spam, 'message')} of spam to learn from, it goes mostly by what the "
                f"starter set knows. It learns as you move spam to {self.routes.get(SPAM, self.survey.junk)}."
            )
            progress.tell(Notice("note", note))

    def accept(self, progress: Progress, answers: Mapping[Example, bool]) -> tuple[Account, Training]:
        """Save it all. `answers` says of some suspects whether they are spam, as corrections do."""
        account = self.account
        if self.password:
            account = replace(account, keyring=self._keep_password(progress))
        account.make_folders()
        with remembering(account, self.survey.folders[0].folder.id, dry_run=False) as memory:
            for suspect, is_junk in answers.items():
                memory.history.note_lesson(suspect.digest, SPAM if is_junk else HAM, suspect.message.raw)
            training = self.training
            # A watcher may have learned something meanwhile, too.
            taught = {
                (example.digest, is_spam(example.label)) for example in training.examples if example.taught
            }
            if any((digest, is_spam(label)) not in taught for digest, label, _ in memory.history.lessons()):
                training = _training(account, self.survey, memory, self.before, self.force, Progress())
            SharedModel(training.model).save(account.model, _overwrite(account, self.before, self.force))
            self._remember_survey(memory)
            spam = [(e.digest, e.message.raw) for e in training.examples if is_spam(e.label) and not e.taught]
            memory.history.note_spam(spam)
            homes = list_homes(training.examples)
            memory.history.note_lists(
                {name: label for name, label in homes.items() if label in training.model.labels}
            )
            memory.history.note_test(training.results.caution, memory.arrivals())
        account.save(self.before.to if self.before else {})
        return account, training

    def _keep_password(self, progress: Progress) -> bool:
        kept = keep_in_keyring(ImapUrl.parse(self.account.mailbox).login, self.password)
        if not kept:
            warning = (
                "No keyring would take the password. Before you sort, set $TEXTNB_IMAP_PASSWORD, "
                "or password_command in the account's file."
            )
            progress.tell(Notice("warning", warning))
        return kept

    def _remember_survey(self, memory: Memory) -> None:
        """So that the sorter leaves today's mail alone, and knows it when the user moves it."""
        read = [each for each in self.survey.folders if each.role != "ignored"]
        ids, present = {each.folder.id for each in read}, {}
        for each in read:
            present[each.folder.id] = known = memory.present(each.folder.id)
            memory.note_gone(each.folder.id, known.keys() - each.keys)
        for each in read:
            id = each.folder.id
            new = [(key, digest) for key, digest in each.digests.items() if key not in present[id]]
            memory.note_arrived(id, new[::-1], ids - {id})
            memory.history.note_earlier(each.folder, each.keys)
            # Old keywords may be stale. Only those that call mail spam are left for the next run to learn.
            memory.note_marks(
                id, {key: spam for key, spam in each.marks.items() if each.role == "spam" or not spam}
            )
        # Unlike the history's keys, a status outlasts the server's renumbering.
        memory.note_left((key, Status.BEFORE_SETUP) for key in self.survey.folders[0].keys)
        memory.history.note_facts(self.survey.facts)
        if self.account.is_remote:
            memory.history.note_facts([own(ImapUrl.parse(self.account.mailbox).user)])


def propose(
    account: Account, progress: Progress, *, force: bool, ask_password: Callable[[str], str] | None
) -> Proposal:
    """`ask_password` is given USER@HOST, if no password is configured and the keyring has none that works."""
    download = f", and downloading at most {DOWNLOAD_BYTES // limits.MEGABYTE} MB" * account.is_remote
    progress.tell(Notice("note", f"Reading each folder's newest {TRAINING_MESSAGES:,} messages{download}."))
    configured = in_environment() or account.password_command or account.token_command
    if account.is_remote and not configured:
        account = replace(account, keyring=True)
    try:
        return _proposal(account, "", force, progress)
    except SecretError as error:
        if configured or not ask_password:
            raise
        if isinstance(error, RefusedSecretError):
            progress.tell(Notice("warning", str(error)))
    return _proposal(account, ask_password(ImapUrl.parse(account.mailbox).login), force, progress)


def _proposal(account: Account, password: str, force: bool, progress: Progress) -> Proposal:
    before = find_account(account.mailbox)
    if expanded(account.model).parent != account.memory.parent or expanded(account.model).exists():
        check_replaceable(account.model, _overwrite(account, before, force))
    with open_mailbox(account.mailbox, replace(account.credentials, typed=password)) as mailbox:
        account = _after_renames(account, mailbox, progress) if before else account
        found = survey(mailbox, account, progress)
    with remembering(account, found.folders[0].folder.id, dry_run=True) as memory:
        training = _training(account, found, memory, before, force, progress)
    folders = {
        label_of(each): each.folder.title for each in found.folders if each.role == "topic" and each.messages
    }
    topics = [*map(training.results.latest().topic, folders)]
    offered = {t.label: folders[t.label] for t in topics if t.passes and t.label not in account.offered}
    # A new model calls a renamed folder's mail by the new name.
    known = {title: label for label, title in folders.items() if label in training.model.labels}
    stale = {*account.offered} - {*training.model.labels}
    routes = {known.get(to, label) if label in stale else label: to for label, to in account.to.items()}
    account = replace(
        account,
        to={**({} if before else {SPAM: found.junk}), **offered, **routes},
        offered=[*account.offered, *offered],
        folders={each.folder.title: each.role for each in found.folders[1:]},
    )
    return Proposal(account, found, training, topics, before, force, password)


def _after_renames(account: Account, mailbox: Mailbox, progress: Progress) -> Account:
    with remembering(account, mailbox.inbox.id, dry_run=True) as memory:
        reader = FolderReader(progress, by_headers=memory.by_headers, most=MESSAGE_BYTES)
        tracker = Tracker(account, mailbox, memory, reader, progress, dry_run=True)
        return replace(account, to=tracker.follow_routes())


def _overwrite(account: Account, before: Account | None, force: bool) -> Replace:
    return "model" if before and before.has_model(account.model) and not force else replacing(force)


def _training(
    account: Account, found: Survey, memory: Memory, before: Account | None, force: bool, progress: Progress
) -> Training:
    """A new model, unless the old one is better."""
    old = None
    with suppress(ModelError):  # It is missing or damaged.
        old = SharedModel.load(before.model, ("mail",)).current() if before else None
    examples = examples_of(account, found, memory, old, progress)
    if not examples:
        raise MailError(f"{account.mailbox} has no mail to learn from. Run this again once it has some.")
    plain = plain_suspects(examples)
    results = self_test(trained([e for e in examples if e not in plain], old), examples, account.rule())
    suspects = {*results.suspects}
    learned = [example for example in examples if example not in suspects]
    new = Training(learned, trained(learned, old), results)
    if not old or force:
        return new
    old = with_lessons(old, examples)
    old_results = self_test(old, [e for e in examples if e not in suspects - plain], account.rule())
    kept = Training(learned, old, replace(old_results, suspects=results.suspects))
    if results.is_worse_than(old_results):
        return replace(kept, kept_because="a new one tests worse")
    # Release 1.1 kept no spam to train or to test on, once the provider had emptied the junk folder.
    had, has = (good_and_spam(model.state.sizes())[1] for model in (old, new.model))
    if has < _LEAST_SPAM_KEPT * min(had, TRAINING_MESSAGES):
        return replace(kept, kept_because=f"it knows {had:,} spam and a new one would know {has:,}")
    return new
