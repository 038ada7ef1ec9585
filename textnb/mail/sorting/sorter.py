"""The runs of the sorter: sort once, keep sorting, and undo."""

import functools
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field

from textnb.errors import MailError, TextnbError, plural
from textnb.features.mail import parse_message
from textnb.mail.accounts.history import History
from textnb.mail.accounts.saved import Account
from textnb.mail.accounts.survey import MESSAGE_BYTES
from textnb.mail.sorting.memory import Memory, memory_of, remembering
from textnb.mail.sorting.routes import Routes
from textnb.mail.sorting.run import Event, SortRun, parsed, subject_of
from textnb.mail.sorting.tracking import FolderReader, Tracker, batches
from textnb.mail.verdicts import MailRule
from textnb.mailbox.folders import Mailbox
from textnb.mailbox.imap_connection import UnavailableError
from textnb.mailbox.opening import open_mailbox
from textnb.model.shared import SharedModel
from textnb.sorters import keep_running

# Only the inbox wakes a watcher. This is how long a change elsewhere, or in the model, can go unnoticed.
_WATCH_SECONDS = 60


@dataclass(frozen=True)
class Sorter:
    """Sorts the mailbox at `location` by the model at `model_path`."""

    location: str
    model_path: str
    warn: Callable[[str], None]
    # Label: folder. If empty, spam goes to the junk folder.
    to: Mapping[str, str] = field(default_factory=dict)
    rule: MailRule = field(default_factory=MailRule)
    dry_run: bool = False
    # The saved account that this is, whose memory, credentials and rules then apply.
    account: Account | None = None
    # Whether to judge the account's mail from before set-up too.
    earlier_too: bool = False
    # How many messages the last run left in the inbox, by the reason.
    stayed: Counter[str] = field(default_factory=Counter)

    def sort(self) -> Iterator[Event]:
        """Learn from the user's moves, then move what has a folder to go to."""
        with closing(self._open_model()) as model, self._opened() as mailbox:
            yield from self._run(model, mailbox, self.warn)

    def watch(self) -> Iterator[Event]:
        """Sort whenever mail comes. It waits for a server, and outlasts any failure once a run has worked."""
        # A message that cannot be read would otherwise be reported every minute.
        warn_once, has_run = functools.cache(self.warn), False

        def runs(worked: Callable[[], None]) -> Iterator[Event]:
            nonlocal has_run
            with self._opened() as mailbox:
                while True:
                    yield from self._run(model, mailbox, warn_once)
                    if not has_run:
                        worked()
                    has_run = True
                    mailbox.wait(_WATCH_SECONDS)
                    # Only now, or a server that fails at each wait would get a login every other second.
                    worked()

        with closing(self._open_model()) as model:
            yield from keep_running(runs, self.warn, (UnavailableError,))

    def undo(self) -> Iterator[Event]:
        """Bring back what the last run moved, as far as it is still where it was put."""
        if not (self.account or (path := memory_of(self.model_path)).exists()):
            raise MailError(f"There is no {path}, so no sort to undo. Name the model that did the sorting.")
        with self._opened() as mailbox, self._tracked(mailbox, self.warn) as (memory, _, tracker):
            inbox, moved = mailbox.inbox, memory.last_run()
            folders = [mailbox.folder_with_id(id) for id in moved]
            for folder in (inbox, *folders):
                tracker.scan(folder, (inbox, *folders))
            for folder, digests in zip(folders, moved.values(), strict=True):
                for batch in batches(_newest_with(digests, memory.present(folder.id))):
                    found = parsed(parse_message, tracker.reader, folder, batch)
                    subjects = {key: subject_of(document) for key, _, document in found}
                    for key in tracker.move(folder, batch, inbox):
                        yield Event("restored", folder.place(key), None, inbox.name, subjects.get(key, ""))

    def why_nothing_moved(self) -> str:
        reasons = [f"{plural(count, 'message')}: {why}" for why, count in (+self.stayed).most_common()]
        return f"In {self.location}, {'; '.join(reasons) or 'there is no mail'}."

    def _opened(self) -> AbstractContextManager[Mailbox]:
        return open_mailbox(self.location, self.account.credentials if self.account else None)

    def _open_model(self) -> SharedModel:
        return (SharedModel.load if self.dry_run else SharedModel.open)(self.model_path, ("mail",))

    @contextmanager
    def _tracked(
        self, mailbox: Mailbox, warn: Callable[[str], None]
    ) -> Iterator[tuple[Memory, History | None, Tracker]]:
        path = self.account.memory if self.account else memory_of(self.model_path)
        with remembering(path, mailbox.inbox.id, dry_run=self.dry_run) as memory:
            history = History(memory) if self.account else None
            if history and self.earlier_too:
                mailbox.inbox.keys()
                history.include_earlier(mailbox.inbox)
            reader = FolderReader(warn, by_headers=memory.by_headers, most=MESSAGE_BYTES if history else None)
            tracker = Tracker(mailbox, memory, history, reader, self.dry_run)
            tracker.recover()
            yield memory, history, tracker
            memory.end_run()

    def _run(self, model: SharedModel, mailbox: Mailbox, warn: Callable[[str], None]) -> Iterator[Event]:
        routes = Routes(mailbox, self.to, model.current().labels)
        for warning in routes.warnings():
            warn(warning)
        self.stayed.clear()
        with self._tracked(mailbox, warn) as (memory, history, tracker):
            run = SortRun(
                model, self.rule, mailbox, routes, memory, tracker, self.account, history, self.stayed
            )
            yield from run.events()


def in_turn(runs: Sequence[Iterator[Event]], fail: Callable[[TextnbError], None]) -> Iterator[Event]:
    """The events of several accounts, of which one that fails stops no other."""
    for run in runs:
        try:
            yield from run
        except TextnbError as error:
            fail(error)


def at_once(runs: Sequence[Iterator[Event]], fail: Callable[[TextnbError], None]) -> Iterator[Event]:
    """Like `in_turn`, for runs that never end. Their threads die with the process, which harms no run."""
    news: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()

    def pass_on(run: Iterator[Event]) -> None:
        try:
            for event in run:
                news.put(event)
        except BaseException as error:  # noqa: BLE001
            news.put(error)

    for run in runs:
        threading.Thread(target=pass_on, args=[run], daemon=True).start()
    for _ in runs:
        while isinstance(item := news.get(), Event):
            yield item
        if not isinstance(item, TextnbError):
            raise item
        fail(item)


def _newest_with(digests: Sequence[bytes], present: Mapping[str, bytes]) -> list[str]:
    """One key for each of the digests, sparing older twins that were in the folder already."""
    wanted, keys = Counter(digests), []
    for key in reversed([*present]):
        wanted[present[key]] -= 1
        if wanted[present[key]] >= 0:
            keys.append(key)
    return keys[::-1]
