"""A saved mail account that is left alone for a year, with a careless user, mishaps and kills."""

import itertools
import multiprocessing
import os
import random
import re
import shutil
import signal
import sqlite3
import sys
import time
from collections import Counter, defaultdict
from contextlib import closing

from benchmarks.accounts import PASSWORD, Box, deliverable, dovecot, list_of
from benchmarks.common import print_table
from textnb.cli import mail
from textnb.mail.starter import starter_good_mail, starter_log_odds

_BEFORE, _DAYS, _QUARTER, _MONTH, _WEEK = 1_400, 364, 91, 28, 7
_LIST = "Lists/fork"
# By (label, whether it was junked): the chance that the user moves it the other way, within two weeks.
_MOVES = {("spam", False): 0.5, ("ham", True): 0.6, ("ham", False): 0.003, ("spam", True): 0.01}
_KILLED = 0.2
# A run is killed after one of these calls, which are how it changes or reads anything that lasts.
_STEPS = {"execute", "executemany", "rename", "replace", "link", "unlink", "fsync", "sendall"}


def _command(box, day, last_step, arguments):
    """In a child process, which has the clock of that day and kills itself after `last_step`."""
    for name in [name for name in os.environ if name.startswith(("XDG_", "TEXTNB_"))]:
        del os.environ[name]
    os.environ.update(HOME=str(box.home), TEXTNB_IMAP_PASSWORD=PASSWORD)
    sys.stdout = sys.stderr = (box.home / "log").open("a")
    clock, steps = time.time, itertools.count(1)
    time.time = lambda: clock() + day * 24 * 3600

    def count(_frame, event, function):
        is_step = event == "c_return" and function.__name__ in _STEPS
        if is_step and not isinstance(function.__self__, str | bytes) and next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(count if last_step else None)
    mail.mail.main(arguments)


class _Year:
    """Each mail is known by its number in the stream, which its first header states."""

    def __init__(self, box, stream, seed):
        self.box, self.chance = box, random.Random(seed)
        self.labels = [label for label, _ in stream]
        self.raws = [b"Received: by mx id %d\n" % n + raw for n, (_, raw) in enumerate(stream)]
        self.state = box.home / ".local/share/textnb"
        self.names = {"list": "FoRK", "archive": "Archive"}
        # The mails that should exist, the moves that the user will make on each day, and a quarter's counts.
        self.expected, self.plans, self.counts = set(), defaultdict(list), Counter()

    def run(self, day, *arguments, last_step=None):
        child = multiprocessing.get_context("fork").Process(
            target=_command, args=(self.box, day, last_step, arguments)
        )
        child.start()
        child.join()
        if child.exitcode not in (0, -signal.SIGKILL):
            raise RuntimeError((self.box.home / "log").read_text()[-2000:])
        self.counts["kills"] += bool(child.exitcode)

    def mail_in(self, folder):
        """Each number's file."""
        found = {}
        for file in self.box.files(folder):
            with file.open("rb") as opened:
                found[int(opened.readline().split()[-1])] = file
        return found

    def move(self, file, folder):
        """Under a new name, as a mail program does it."""
        self.box.count += 1
        file.rename(self.box.folder(folder) / "cur" / f"{1_000_000_000 + self.box.count}.x:2,S")

    def is_listed(self, n):
        return self.labels[n] == "ham" and list_of(self.raws[n]) == _LIST

    def set_up(self):
        self.box.home.mkdir(exist_ok=True)
        good, spam = ([n for n in range(_BEFORE) if self.labels[n] == label] for label in ("ham", "spam"))
        for n in good:
            self.box.deliver(self.names["list"] if self.is_listed(n) else "INBOX", [self.raws[n]])
        self.box.deliver("Junk", [self.raws[n] for n in spam[-100:]])
        self.expected = {*good, *spam[-100:]}
        self.run(0, "setup", self.box.location, "--yes")

    def arrivals(self, day):
        start, end = (_BEFORE + (len(self.raws) - _BEFORE) * max(d, 0) // _DAYS for d in (day - 1, day))
        return range(start, end)

    def live(self, day):
        new = self.arrivals(day)
        self.box.deliver("INBOX", [self.raws[n] for n in new])
        self.expected.update(new)
        before = self.mail_in("INBOX")
        if self.chance.random() < _KILLED:
            self.run(day, "sort", last_step=self.chance.randint(1, 300))
        self.run(day, "sort")
        places = {folder: self.mail_in(folder) for folder in ("INBOX", "Junk")}
        filed = self.mail_in(self.names["list"]) if any(map(self.is_listed, new)) else {}
        self.counts["listed"] += sum(map(self.is_listed, new))
        self.counts["filed"] += sum(n in filed for n in new if self.is_listed(n))
        self.counts.update(self.labels[n] for n in new)
        # Older mail that a lesson has sent to Junk counts too.
        for n in sorted({*new} | (before.keys() & places["Junk"].keys())):
            junked = n in places["Junk"]
            self.counts[self.labels[n], "junked"] += junked and (n in new or self.labels[n] == "ham")
            if self.chance.random() < _MOVES[self.labels[n], junked]:
                self.plans[day + self.chance.randint(1, 2 * _WEEK)].append((n, "Junk" if junked else "INBOX"))
        for n, source in self.plans.pop(day, []):
            if file := places[source].pop(n, None):
                self.move(file, "INBOX" if source == "Junk" else "Junk")

    def tidy(self, day):
        """The provider empties Junk. The user archives the inbox's older mail, with any spam that is left."""
        for n, file in self.mail_in("Junk").items():
            file.unlink()
            self.expected.remove(n)
        for n, file in sorted(self.mail_in("INBOX").items()):
            if n < self.arrivals(day - 2 * _WEEK).start:
                self.move(file, self.names["archive"])

    def rename(self, folder, name):
        self.box.folder(self.names[folder]).rename(self.box.path / f".{name}")
        self.names[folder] = name

    def back_up(self, path):
        """It gives the function that restores it."""
        copy = self.box.home / "backup"
        _replace(copy, path)
        expected = {*self.expected}

        def restore():
            _replace(path, copy)
            if path == self.box.path:
                self.expected = expected

        return restore

    def row(self):
        counts, self.counts = self.counts, Counter()
        # Dovecot drops a carriage return before a line feed as it moves a message.
        stored = (file.read_bytes() for file in self.box.path.glob("**/[cn][ue][rw]/*"))
        found, wanted = (
            Counter(re.sub(rb"\r+\n", b"\n", raw) for raw in raws)
            for raws in (stored, (self.raws[n] for n in self.expected))
        )
        (memory,), (model,) = self.state.glob("*.sort"), self.state.glob("*.model")
        with closing(sqlite3.connect(memory)) as db:
            (journal,) = db.execute("SELECT count(*) FROM journal").fetchone()
        shares = (("ham", "junked"), "ham"), (("spam", "junked"), "spam"), ("filed", "listed")
        return [
            counts["kills"],
            (wanted - found).total(),
            (found - wanted).total(),
            *(
                f"{counts[a]} of {counts[b]} ({counts[a] / counts[b]:.1%})" if counts[b] else ""
                for a, b in shares
            ),
            *(f"{file.stat().st_size / 1e6:.1f} MB" for file in (model, memory)),
            f"{journal:,}",
        ]


def _replace(target, source):
    """With the same owner, which Dovecot needs."""
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
    owner = source.stat()
    for path in (target, *target.rglob("*")):
        os.chown(path, owner.st_uid, owner.st_gid)


def _quarters(year):
    year.set_up()
    restores = {}
    for day in range(1, _DAYS + 1):
        year.live(day)
        if day % _MONTH == 0:
            year.tidy(day)
        if day == 120:
            year.rename("list", "Friends")
            year.rename("archive", "Old mail")
        # First the mail is put back as it was a week before, and later textnb's model and memory.
        if path := {200: year.box.path, 290: year.state}.get(day):
            restores[day + _WEEK] = year.back_up(path)
        if day in restores:
            restores[day]()
        if day % _QUARTER == 0:
            yield [day // _QUARTER, *year.row()]


def year(data, scratch, seed=0):
    # Each run is a fork, and should not have to train the starter set's model again.
    starter_log_odds([*starter_good_mail(chinese=False), *starter_good_mail(chinese=True)])

    def rows(server):
        for name, place, host in (("english", "Maildir", None), ("chinese", "Dovecot", server)):
            for row in _quarters(_Year(Box(scratch / name, host), deliverable(data, name), seed)):
                yield [f"{name.title()}, {place}", *row]

    shares = ["Good mail junked", "Spam caught", "List mail filed"]
    with dovecot() as server:
        print_table(
            ["Mail", "Quarter", "Kills", "Lost", "Doubled", *shares, "Model", "Memory", "Journal entries"],
            rows(server),
        )
