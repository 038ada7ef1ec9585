"""No mail is lost, doubled or mislearned, wherever a run is cut short and whoever runs beside it."""

import errno
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path

import pytest
from imapclient import IMAPClient
from mail.samples import TEXTNB, documents, mail, sorting

from textnb.disk import writing
from textnb.mail.sorting.memory import Memory
from textnb.mailbox import maildir_folder

KINDS = ["maildir", "imap", "imap-without-move", "imap-bare"]
UNTAUGHT = {"ham": 10, "spam": 10}
# Two are twins, which must not be taken for a message and its copy.
SPAM = sorted(mail("spam", number) for number in (1, 1, 2))
KILLS = int(os.environ.get("TEXTNB_KILLS", "1"))


class Killed(BaseException):
    pass


def cutoff(round):
    """One for each round, so that the mail which undo brought back is judged again."""
    return 0.8 + round / 10_000


def run(box, model, verb="sort", round=0):
    options = ["--spam-cutoff", cutoff(round)] if verb == "sort" else []
    return [record["action"] for record in sorting(verb, box.location, model, *options)]


def was_cut_short(box, model, verb, step):
    """Run until just after the step-th change to the mail or to the record of moves."""
    steps = count(1)

    def mortal(function):
        def call(*args, **options):
            result = function(*args, **options)
            if next(steps) == step:
                raise Killed
            return result

        return call

    changes = {
        Memory: ["intend", "finish"],
        IMAPClient: ["move", "copy", "add_flags", "uid_expunge"],
        maildir_folder: ["move_message"],
        writing: ["sync_folder"],
    }
    with pytest.MonkeyPatch.context() as patch:
        for owner, names in changes.items():
            for name in names:
                patch.setattr(owner, name, mortal(getattr(owner, name)))
        try:
            run(box, model, verb, round=step)
        except Killed:
            return True
    return False


@pytest.mark.parametrize("kind", [*KINDS, "two file systems"])
def test_a_cut_after_every_step_of_sort_and_undo(new_box, model, kind, monkeypatch):
    def rename(path, target):
        if path.parent.name != "tmp":
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        path.replace(target)

    if kind not in KINDS:
        kind = "maildir"
        monkeypatch.setattr(Path, "rename", rename)
    box = new_box(kind)
    box.deliver("INBOX", *SPAM)
    box.deliver("Junk", SPAM[0])
    for step in count(1):
        cut = was_cut_short(box, model, "sort", step)
        run(box, model, round=step)
        assert (box.holds("INBOX"), box.holds("Junk")) == ([], [SPAM[0], *SPAM]), step
        was_cut_short(box, model, "undo", step)
        run(box, model, "undo")
        assert run(box, model, round=step) == [], step
        assert (box.holds("INBOX"), box.holds("Junk")) == (SPAM, [SPAM[0]]), step
        if not cut:
            break
    assert step > 3
    assert documents(model) == UNTAUGHT


@pytest.mark.parametrize("kind", KINDS[:3])
def test_a_rescue_between_the_cut_and_the_rerun_stands(new_box, model, kind):
    box = new_box(kind)
    box.deliver("INBOX", mail("spam"))
    assert was_cut_short(box, model, "sort", 2)
    box.move(mail("spam"), "Junk", "INBOX")
    assert "moved" not in run(box, model) + run(box, model)
    assert (mail("spam") in box.holds("INBOX"), box.holds("Junk")) == (True, [])


@pytest.mark.parametrize("kind", ["maildir", "imap-without-move"])
def test_sorters_at_once_take_turns(new_box, model, kind):
    box = new_box(kind)
    box.deliver("INBOX", *SPAM)
    command = [*TEXTNB, "mail", "sort", box.location, "-m", model]
    with ThreadPoolExecutor() as pool:
        runs = [*pool.map(lambda _: subprocess.run(command, capture_output=True, check=True), range(3))]
    assert sorted(len(done.stdout.splitlines()) for done in runs) == [0, 0, 3]
    assert not any(b"Warning" in done.stderr for done in runs)
    assert (box.holds("Junk"), documents(model)) == (SPAM, UNTAUGHT)


def writes(process, file):
    """Yields whenever the running process has written to the file."""
    seen = file.stat().st_mtime_ns
    while process.poll() is None:
        time.sleep(0.0002)
        if seen != (seen := file.stat().st_mtime_ns):
            yield


@pytest.mark.parametrize("kind", KINDS)
def test_sigkill_at_random_moments(new_box, model, kind):
    """$TEXTNB_KILLS sets how many. Most of a run is start-up, so each is timed from a write to the memory."""
    box, chance = new_box(kind), random.Random(0)
    spam, ham = (sorted(mail(label, n) for n in range(many)) for label, many in (("spam", 120), ("ham", 5)))
    box.deliver("INBOX", *spam, *ham)
    run(box, model)
    kills = round = 0
    while kills < KILLS:
        round += 1
        run(box, model, "undo")
        command = [*TEXTNB, "mail", "sort", box.location, "-m", model, f"--spam-cutoff={cutoff(round)}"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            [*islice(writes(process, Path(f"{model}.sort")), chance.randint(1, 8))]
            time.sleep(chance.uniform(0, 0.005))
            process.kill()
        assert process.returncode in (0, -signal.SIGKILL)
        kills += process.returncode != 0
        # In this order, a command that the server is still carrying out hides nothing.
        assert {*box.holds("INBOX"), *box.holds("Junk")} == {*spam, *ham}
        run(box, model, round=round)
        assert (box.holds("INBOX"), box.holds("Junk")) == (ham, spam)
    assert documents(model) == UNTAUGHT
