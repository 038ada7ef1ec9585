"""What set-up reads of a mailbox: its folders, their newest mail, and whom the user has written to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from textnb.core import limits
from textnb.core.escapes import visible
from textnb.core.progress import Notice, Progress
from textnb.mail.accounts import MESSAGE_BYTES, Account
from textnb.mail.roles import Role
from textnb.mail.rules import SENT_HEADERS, SENT_MESSAGES, Fact, facts_of
from textnb.mail.sorting.identity import by_opening
from textnb.mail.sorting.reader import FolderReader, batches
from textnb.mail.sorting.routes import UNSURE
from textnb.mailbox.folders import Folder, Mailbox, RefusedFolderError

TRAINING_BYTES = 50 * limits.MEGABYTE
TRAINING_MESSAGES = 1_000
# For headers: first those of sent mail, and then those of the mail that the user may yet move.
_HEADER_BYTES = 8 * limits.MEGABYTE
# All that, with room for listings and for the batch that ends each budget for headers.
DOWNLOAD_BYTES = 80 * limits.MEGABYTE
_RECOGNISED_MESSAGES = 3_000


@dataclass
class Surveyed:
    """One folder. Everything in it is newest first."""

    folder: Folder
    role: Role
    keys: list[str]
    # The start of each message to train on.
    messages: dict[str, bytes] = field(default_factory=dict)
    # Of those and some more, so that the sorter will know them when the user moves them.
    digests: dict[str, bytes] = field(default_factory=dict)
    # As `Folder.marks` gives them.
    marks: dict[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Survey:
    # The inbox comes first.
    folders: list[Surveyed]
    junk: str
    facts: set[Fact]


def survey(mailbox: Mailbox, account: Account, progress: Progress) -> Survey:
    inbox, reader = mailbox.inbox, FolderReader(progress, by_headers=True, most=MESSAGE_BYTES)
    unsure = mailbox.folder(account.to[UNSURE]).id if UNSURE in account.to else None
    found = [Surveyed(inbox, "good", inbox.newest_first())]
    for folder in mailbox.folders():
        if visible(folder.title) != folder.title:
            warning = f"Nothing is learned from {folder.name}, whose name is not text. Rename it."
            progress.tell(Notice("warning", warning))
        elif folder.id != inbox.id:
            role = account.role(folder)
            role = "ignored" if folder.id == unsure and role != "spam" else role
            try:
                found.append(Surveyed(folder, role, [] if role == "ignored" else folder.newest_first()))
            except RefusedFolderError as error:
                progress.tell(Notice("warning", f"Nothing is learned from {error}"))
    shares = _share_out([each for each in found if each.keys])
    with progress.stage("Reading", sum(len(keys) for _, keys in shares), slow=inbox.remote):
        for each, keys in shares:
            for batch in batches(keys):
                each.messages |= reader.read(each.folder, batch)
                progress.advance(len(batch))
            each.marks = each.folder.marks()
            each.digests = {key: by_opening(raw) for key, raw in each.messages.items()}
    facts = set()
    sent = [(each, each.keys[:SENT_MESSAGES]) for each in found if each.role == "sent"]
    for each, batch in _within_budget(reader, sent):
        facts |= {
            fact for _, raw in reader.headers(each.folder, batch, SENT_HEADERS) for fact in facts_of(raw)
        }
    spam = [each for each in found if each.role == "spam"]
    older = [(each, each.keys[len(each.messages) : _RECOGNISED_MESSAGES]) for each in (*spam, found[0])]
    for each, batch in _within_budget(reader, older):
        each.digests |= reader.digests(each.folder, batch)
    return Survey(found, account.junk(mailbox).title, facts)


def _share_out(folders: Sequence[Surveyed]) -> list[tuple[Surveyed, list[str]]]:
    """The keys to train on: each folder's newest, then each one's next, until the budget is spent."""
    sizes = [each.folder.sizes(each.keys[:TRAINING_MESSAGES]) for each in folders]
    turns = sorted((age, n, key) for n, some in enumerate(sizes) for age, key in enumerate(some))
    chosen: list[list[str]] = [[] for _ in folders]
    room = TRAINING_BYTES
    for _, n, key in turns:
        room -= min(sizes[n][key] or MESSAGE_BYTES, MESSAGE_BYTES)
        if room < 0:
            break
        chosen[n].append(key)
    return [*zip(folders, chosen, strict=True)]


def _within_budget(
    reader: FolderReader, folders: Sequence[tuple[Surveyed, list[str]]]
) -> Iterator[tuple[Surveyed, Sequence[str]]]:
    """Batches of the keys, until the reader has spent the budget for headers."""
    end = reader.downloaded + _HEADER_BYTES
    for each, keys in folders:
        for batch in batches(keys):
            if reader.downloaded >= end:
                return
            yield each, batch
