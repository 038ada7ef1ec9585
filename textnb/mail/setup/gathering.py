"""An account that is held to a stricter cut-off learns the good mail that has come, and is tested again."""

from textnb.core.labels import is_spam
from textnb.core.progress import Notice, Progress
from textnb.errors import plural
from textnb.mail.setup.examples import Example, documents_for, examples_of
from textnb.mail.setup.self_test import self_test
from textnb.mail.setup.survey import survey
from textnb.mail.sorting.lessons import Lesson
from textnb.mail.sorting.memory import Memory
from textnb.mail.sorting.run import Run

# It reads the folders as set-up does, so it waits for this many messages, and this share of what it knows.
_LEAST_NEW, _LEAST_GROWTH = 20, 0.25
# The starter set's log-odds. Six in seven good mails are below it, and about one spam in twenty.
_PLAINLY_GOOD = -1.0


def gather_good_mail(run: Run) -> None:
    """Only mail that an earlier run has seen, which the user has had a chance to junk."""
    tracker, judge = run.tracker, run.judge
    account, memory = tracker.account, tracker.memory
    waiting = memory.earlier_arrivals - memory.history.arrivals_at_test()
    if not judge.restraint or waiting < max(_LEAST_NEW, _LEAST_GROWTH * judge.sizes[0]):
        return
    found, model = survey(tracker.mailbox, account, Progress()), judge.model.current()
    inbox = found.folders[0]
    seen = memory.present(inbox.folder.id).keys() - memory.new(inbox.folder.id)
    seen |= memory.history.earlier(inbox.folder) or set()
    inbox.messages = {key: raw for key, raw in inbox.messages.items() if key in seen}
    examples = examples_of(account, found, memory, model, Progress())
    good = [example for example in examples if _is_plainly_good(example, memory)]
    documents = documents_for(model, good)
    known = model.holds(model.identities(documents))
    lessons = [
        Lesson(example.folder, example.message._replace(document=document), example.digest, example.label)
        for example, document, is_known in zip(good, documents, known, strict=True)
        if example.folder and not is_known
    ]
    run.teacher.gather(lessons)
    results = self_test(judge.model.current(), examples, judge.asked)
    memory.history.note_test(results.caution, memory.earlier_arrivals)
    state = run.judge.restraint or "It now junks at the usual cut-off"
    note = f"{account.name}: learned {plural(len(lessons), 'message')} that you have kept. {state}."
    tracker.progress.tell(Notice("note", note))


def _is_plainly_good(example: Example, memory: Memory) -> bool:
    """The spam that a strict cut-off lets through lies in the inbox too. What we filed proves nothing."""
    doubtful = example.unchecked and example.starter_log_odds >= _PLAINLY_GOOD
    return not (doubtful or is_spam(example.label) or memory.journal.own_move(example.digest))
