"""What set-up proposes for an account, and training and saving it once the user agrees."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from textnb.core import limits
from textnb.core.document import Document, Label, batched
from textnb.core.labels import is_spam
from textnb.core.progress import Notice, Progress
from textnb.disk.paths import expanded
from textnb.errors import MailError, ModelError, plural
from textnb.mail.accounts import Account, find_account
from textnb.mail.rules import own
from textnb.mail.setup.self_test import HAM, SETTINGS, SPAM, Results, examples_of, list_homes, self_test
from textnb.mail.setup.survey import DOWNLOAD_BYTES, TRAINING_MESSAGES, Survey, survey
from textnb.mail.sorting.memory import Memory, Status, remembering
from textnb.mailbox.credentials import RefusedSecretError, SecretError, in_environment, keep_in_keyring
from textnb.mailbox.imap_connection import ImapUrl
from textnb.mailbox.opening import open_mailbox
from textnb.model.lessons import with_taught
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.model.training import train
from textnb.store import Replace, check_replaceable, replacing

# With fewer, the share of spam that is caught is both low and uncertain.
_ENOUGH_SPAM = 25


@dataclass(frozen=True)
class Proposal:
    """What set-up has found. Nothing is written before `accept`."""

    # With the folders that are proposed.
    account: Account
    survey: Survey
    documents: list[Document]
    # The label of each mailing list that has one.
    lists: dict[str, str]
    results: Results
    # The account as it was saved before, if it was.
    before: Account | None
    overwrite: Replace
    # If it had to be typed.
    password: str = field(repr=False)

    @property
    def routes(self) -> dict[str, str]:
        """Where the sorter will put each label's mail."""
        return dict(self.account.to or {SPAM: self.survey.junk})

    def warn_of_little_spam(self, progress: Progress) -> None:
        if (spam := sum(document.label == SPAM for document in self.documents)) < _ENOUGH_SPAM:
            warning = (
                f"With {plural(spam, 'message')} of spam to learn from, {'little' if spam else 'none'} "
                f"will be caught at first. "
                f"It learns as you move spam to {self.routes.get(SPAM, self.survey.junk)}."
            )
            progress.tell(Notice("warning", warning))

    def accept(self, progress: Progress) -> tuple[Account, int]:
        """Train on all that was read, and save. It returns the account and the number of corrections."""
        account = self.account
        if self.password:
            account = replace(account, keyring=self._keep_password(progress))
        account.make_folders()
        with remembering(account, self.survey.folders[0].folder.id, dry_run=False) as memory:
            model, corrections = self._trained(memory.history.lessons())
            model.save(account.model, self.overwrite)
            self._remember_survey(memory)
        account.save()
        return account, corrections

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
        # Unlike the history's keys, a status outlasts the server's renumbering.
        memory.note_left((key, Status.BEFORE_SETUP) for key in self.survey.folders[0].keys)
        memory.history.note_facts(self.survey.facts)
        memory.history.note_lists(self.lists)
        if self.account.is_remote:
            memory.history.note_facts([own(ImapUrl.parse(self.account.mailbox).user)])

    def _old_model(self) -> Model | None:
        with suppress(ModelError):  # It is missing or damaged.
            return SharedModel.load(self.before.model, ("mail",)).current() if self.before else None
        return None

    def _trained(self, lessons: Iterable[tuple[str, bytes]]) -> tuple[SharedModel, int]:
        """With the sorter's lessons, and those that the old model had from other commands."""
        model = train(self.documents, SETTINGS)
        taught: dict[Document, Label] = {model.featurizer.read_mail(raw): label for label, raw in lessons}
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
    again = before is not None and before.has_model(account.model)
    overwrite: Replace = "model" if again and not force else replacing(force)
    if expanded(account.model).parent != account.memory.parent or expanded(account.model).exists():
        check_replaceable(account.model, overwrite)
    with open_mailbox(account.mailbox, replace(account.credentials, typed=password)) as mailbox:
        found = survey(mailbox, account, progress)
    examples = [*examples_of(found.folders, progress)]
    if not examples:
        raise MailError(f"{account.mailbox} has no mail to learn from. Run this again once it has some.")
    results = self_test(examples, found.folders, account.rule())
    offered = {t.label: t.folder for t in results.topics if t.passes and t.label not in account.offered}
    account = replace(
        account,
        to={**({} if before else {SPAM: found.junk}), **offered, **account.to},
        offered=[*account.offered, *offered],
        folders={each.folder.title: each.role for each in found.folders[1:]},
    )
    documents = [example.document for example in examples]
    return Proposal(account, found, documents, list_homes(examples), results, before, overwrite, password)
