"""What can be done with an account: sort once, keep sorting, and undo."""

import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from textnb.core.progress import Notice, Progress
from textnb.core.watching import TellOnce, keep_running
from textnb.errors import MailError, TextnbError, plural
from textnb.features.mail import parse_message
from textnb.mail.accounts import MESSAGE_BYTES, Account, read_again
from textnb.mail.judge import Judge
from textnb.mail.setup.gathering import gather_good_mail
from textnb.mail.sorting.basis import counts_digest
from textnb.mail.sorting.journal import Event
from textnb.mail.sorting.lessons import Answer, Teacher
from textnb.mail.sorting.memory import Status, remembering
from textnb.mail.sorting.reader import FolderReader, batches
from textnb.mail.sorting.routes import Routes
from textnb.mail.sorting.run import Run
from textnb.mail.sorting.tracking import Tracker
from textnb.mailbox.folders import Mailbox
from textnb.mailbox.imap_connection import UnavailableError
from textnb.mailbox.opening import open_mailbox
from textnb.model.shared import SharedModel

# Only the inbox wakes a watcher. This is how long a change elsewhere, or in the model, can go unnoticed.
_WATCH_SECONDS = 60


class Sorter:
    """Sorts one account. With `earlier_too`, it judges the mail from before set-up too.

    `options` lays a command's options over the account, also when a watcher reads its file again.
    """

    def __init__(
        self,
        account: Account,
        progress: Progress,
        *,
        options: Callable[[Account], Account] = lambda account: account,
        dry_run: bool = False,
        earlier_too: bool = False,
    ) -> None:
        self._account, self._options, self._progress = options(account), options, progress
        self._dry_run, self._earlier_too = dry_run, earlier_too
        # How many messages the last run left in the inbox, by the reason.
        self.stayed: Counter[str] = Counter()

    def sort(self, held: Answer | None = None) -> Iterator[Event]:
        """Learn from the user's moves, then move what has a folder to go to."""
        with self._opened() as (model, mailbox):
            yield from self._run(model, mailbox, self._progress, held)

    def watch(self) -> Iterator[Event]:
        """Sort whenever mail comes. It waits for a server, and outlasts any failure once a run has worked."""
        # A message that cannot be read would otherwise be reported every minute.
        once, has_run = TellOnce(self._progress), False

        def runs(worked: Callable[[], None]) -> Iterator[Event]:
            nonlocal has_run
            while True:
                self._account = self._as_it_is_now()
                with self._opened() as (model, mailbox):
                    while self._account == self._as_it_is_now():
                        yield from self._run(model, mailbox, once)
                        if not has_run:
                            worked()
                        has_run = True
                        mailbox.wait(_WATCH_SECONDS)
                        # Only now, or a server that fails at each wait would get a login every other second.
                        worked()

        return keep_running(runs, self._progress, "warning", (UnavailableError,))

    def _as_it_is_now(self) -> Account:
        return self._options(read_again(self._account))

    def undo(self) -> Iterator[Event]:
        """Bring back what the latest run moved, as far as it is still where it was put."""
        account = self._account
        self._check_has_run()
        with (
            open_mailbox(account.mailbox, account.credentials) as mailbox,
            self._tracking(mailbox, self._progress) as tracker,
        ):
            inbox, journal = mailbox.inbox, tracker.memory.journal
            # This brings the journal up to date with any folder that has been renamed since.
            tracker.follow_routes()
            moves = journal.last_run("moved")
            folders = [*map(mailbox.folder_with_id, dict.fromkeys(move.folder for move in moves))]
            for folder in (inbox, *folders):
                tracker.scan(folder, (inbox, *folders))
            for folder in folders:
                present, here = tracker.memory.present(folder.id), [m for m in moves if m.folder == folder.id]
                # A mail program may have marked it as junk for lying there, which must not send it back.
                tracker.memory.note_marks(folder.id, folder.marks())
                there = {*present.values()}
                journal.note_undone(move for move in here if move.digest not in there)
                for batch in batches(_newest_with([move.digest for move in here], present)):
                    found = tracker.reader.messages(folder, batch, parse_message)
                    subjects = {message.key: message.subject for message in found}
                    for key in tracker.move(folder, batch, inbox):
                        yield Event("restored", folder.place(key), None, inbox.name, subjects.get(key, ""))
            journal.end_run(sorted=False)

    def undo_lessons(self) -> Iterator[Event]:
        """Take back what the latest run learned."""
        self._check_has_run()
        with self._opened() as (model, mailbox), self._tracking(mailbox, self._progress) as tracker:
            before = counts_digest(model.current())
            events = Teacher(Judge(model, self._account.rule(), None), tracker).take_back()
            # The sorter's own change of the model must not send undone mail back to the junk folder.
            if (basis := tracker.memory.basis()) and basis.counts == before:
                tracker.memory.note_basis(basis._replace(counts=counts_digest(model.current())))
            tracker.memory.journal.end_run(sorted=False)
        yield from events

    def _check_has_run(self) -> None:
        if not (self._account.is_saved or self._account.memory.exists()):
            raise MailError(
                f"There is no {self._account.memory}, so no sort to undo. "
                "Name the model that did the sorting."
            )

    def why_nothing_moved(self) -> str:
        reasons = [f"{plural(count, 'message')}: {why}" for why, count in (+self.stayed).most_common()]
        return f"In {self._account.mailbox}, {'; '.join(reasons) or 'there is no mail'}."

    @contextmanager
    def _opened(self) -> Iterator[tuple[SharedModel, Mailbox]]:
        account, open_model = self._account, SharedModel.load if self._dry_run else SharedModel.open
        with (
            closing(open_model(account.model, ("mail",))) as model,
            open_mailbox(account.mailbox, account.credentials) as mailbox,
        ):
            yield model, mailbox

    def _run(
        self, model: SharedModel, mailbox: Mailbox, progress: Progress, held: Answer | None = None
    ) -> Iterator[Event]:
        with self._tracking(mailbox, progress) as tracker:
            routes = Routes(tracker, model.current().labels)
            routes.warn_of_slips(progress)
            run = Run(model, routes, tracker)
            self.stayed = run.stayed
            run.scan()
            if held:
                yield from run.teacher.settle(held)
            yield from run.learn()
            gather_good_mail(run)
            yield from run.sort()
            if not run.judge.junks and run.judge.restraint:
                progress.tell(Notice("note", f"{self._account.name}: {run.judge.restraint}."))
            tracker.memory.journal.end_run(sorted=True)

    @contextmanager
    def _tracking(self, mailbox: Mailbox, progress: Progress) -> Iterator[Tracker]:
        """Hold the memory for one run, which first settles any move that was cut short."""
        account = self._account
        with remembering(account, mailbox.inbox.id, dry_run=self._dry_run) as memory:
            if self._earlier_too and account.is_saved:
                mailbox.inbox.keys()  # The history goes by the UIDVALIDITY that a listing gives.
                memory.history.forget_earlier(mailbox.inbox)
                memory.reopen(memory.left(Status.BEFORE_SETUP))
            most = MESSAGE_BYTES if account.is_saved else None
            reader = FolderReader(progress, by_headers=memory.by_headers, most=most)
            tracker = Tracker(account, mailbox, memory, reader, progress, self._dry_run)
            tracker.recover()
            yield tracker


def of_all(runs: Sequence[Iterator[Event]], progress: Progress, *, endless: bool = False) -> Iterator[Event]:
    """The events of several accounts. One that fails stops no other. If all fail, the last raises."""
    failures = 0
    for item in _at_once(runs) if endless and len(runs) > 1 else _in_turn(runs):
        if isinstance(item, Event):
            yield item
        elif (failures := failures + 1) < len(runs):
            progress.tell(Notice("failure", str(item)))
        else:
            raise item


def _in_turn(runs: Sequence[Iterator[Event]]) -> Iterator[Event | TextnbError]:
    for run in runs:
        try:
            yield from run
        except TextnbError as error:
            yield error


def _at_once(runs: Sequence[Iterator[Event]]) -> Iterator[Event | TextnbError]:
    """Each in a thread, which dies with the process. That harms no run."""
    news: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()

    def pass_on(run: Iterator[Event]) -> None:
        try:
            for event in run:
                news.put(event)
        except BaseException as error:  # noqa: BLE001
            news.put(error)

    for run in runs:
        threading.Thread(target=pass_on, args=[run], daemon=True).start()
    while isinstance(item := news.get(), Event | TextnbError):
        yield item
    raise item


def _newest_with(digests: Sequence[bytes], present: Mapping[str, bytes]) -> list[str]:
    """One key for each of the digests, sparing older twins that were in the folder already."""
    wanted, keys = Counter(digests), []
    for key in reversed([*present]):
        wanted[present[key]] -= 1
        if wanted[present[key]] >= 0:
            keys.append(key)
    return keys[::-1]
