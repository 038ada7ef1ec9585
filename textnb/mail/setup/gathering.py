"""An account that is held to a stricter cut-off learns the good mail that has come, and is tested again."""

from textnb.core.labels import is_spam
from textnb.core.progress import Notice, Progress
from textnb.errors import plural
from textnb.mail.setup.examples import Example, documents_for, examples_of, trained
from textnb.mail.setup.self_test import plain_suspects, self_test
from textnb.mail.setup.survey import survey
from textnb.mail.sorting.lessons import Lesson
from textnb.mail.sorting.memory import Memory
from textnb.mail.sorting.run import Run

# It reads the folders as set-up does, so it waits for this many messages, and this share of what it knows.
_LEAST_NEW, _LEAST_GROWTH = 20, 0.25
# The starter set's log-odds. Six in seven good mails are below it, and about one spam in twenty.
_PLAINLY_GOOD = -1.0


def gather_good_mail(run: Run) -> None:
    """No suspects, and only mail that an earlier run has seen, which the user has had a chance to junk."""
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
    # A model of too little good mail suspects it all, so the suspects are those of one that has learned it.
    plain = plain_suspects(examples)
    suspects = {
        *self_test(trained([e for e in examples if e not in plain], None), examples, judge.asked).suspects
    }
    documents = documents_for(model, examples)
    lessons = [
        Lesson(example.folder, example.message._replace(document=document), example.digest, example.label)
        for example, document, known in zip(
            examples, documents, model.holds(model.identities(documents)), strict=True
        )
        if example.folder and not known and example not in suspects and _is_plainly_good(example, memory)
    ]
    run.teacher.gather(lessons)
    results = self_test(
        judge.model.current(), [e for e in examples if e not in suspects - plain], judge.asked
    )
    memory.history.note_test(results.caution, memory.earlier_arrivals)
    state = run.judge.restraint or "It now junks at the usual cut-off"
    note = f"{account.name}: learned {plural(len(lessons), 'message')} that you have kept. {state}."
    tracker.progress.tell(Notice("note", note))


def _is_plainly_good(example: Example, memory: Memory) -> bool:
    """The spam that a strict cut-off lets through lies in the inbox too. What we filed proves nothing."""
    doubtful = example.unchecked and example.starter_log_odds >= _PLAINLY_GOOD
    return not (doubtful or is_spam(example.label) or memory.journal.own_move(example.digest))
