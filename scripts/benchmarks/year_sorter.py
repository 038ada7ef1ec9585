"""`textnb sort`, run each week for a year, in the home of a careless user."""

import datetime
import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from benchmarks.common import print_table, rows_of, text_set
from benchmarks.sorting import HEADINGS, SPELLINGS, by_label, put
from textnb.core.progress import Progress
from textnb.sorting.home import home_of
from textnb.sorting.sorter import FileSorter
from textnb.sorting.undoing import undo

_START, _WEEKS_A_QUARTER = datetime.date(2023, 7, 3), 13
_EXAMPLES, _DOWNLOADS_A_WEEK = 20, 30
_DUPLICATES, _STRAYS = 0.05, 0.15
# A kill comes just before or after one of these.
_WRITES = {"Connection.commit", "fsync", "mkdir", "rename", "replace", "rmdir", "unlink"}


class _Truth(NamedTuple):
    # None for a stray, which has no right place.
    subject: str | None
    year: int | None = None


def _killed(work, step):
    """Do the work in a child that is killed at that step of its writing. False if it has fewer."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status > 0:
            raise RuntimeError("A run failed before its kill.")
        return status < 0
    steps, status = itertools.count(), 1

    def watch(frame, event, function):
        if event.startswith("c_") and function.__qualname__ in _WRITES and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.setprofile(watch)
        work()
        status = 0
    finally:
        os._exit(status)


def _files(*folders):
    """The bytes of each visible file. In the order of those, since a name may depend on a kill."""
    paths = (path for folder in folders for path in folder.rglob("[!.]*.txt"))
    return dict(sorted(((path, path.read_bytes()) for path in paths), key=lambda pair: pair[::-1]))


def _move(path, folder):
    """As a file manager does, with another name if that one is taken."""
    target = folder / path.name
    while target.exists():
        target = target.with_stem(f"{target.stem} copy")
    shutil.move(path, target)


class _Home:
    """The user, who knows where each file belongs and which files there should be."""

    def __init__(self, data, scratch, other_disk, seed):
        self.chance = chance = random.Random(seed)
        self.library, self.backup = scratch / "Documents", scratch / "backup"
        self.inboxes = [scratch / "Downloads", other_disk]
        self.inboxes[0].mkdir()
        articles = by_label(*rows_of(data / "articles/articles-zh.jsonl"))
        posts, news = (by_label(*text_set(data, name, "train")) for name in ("newsgroups", "reuters"))
        chinese, english = chance.sample(sorted(articles), 3), chance.sample(sorted(posts), 4)
        dated = ["acq", "crude", "earn"]
        self.texts = {name: [*dict.fromkeys(texts)] for name, texts in (articles | posts | news).items()}
        for texts in self.texts.values():
            chance.shuffle(texts)
        self.folders = {subject: subject for subject in (*chinese, *english, *dated)}
        self.styles = {subject: (chance.choice(HEADINGS[:-1]), chance.choice(SPELLINGS)) for subject in dated}
        self.strays = sorted({*articles, *posts} - {*self.folders})
        # Each subject comes as often as its texts last for.
        self.weights = [min(len(self.texts[subject]) - _EXAMPLES, 300) for subject in self.folders]
        self.truth, self.expected, self.tally = {}, Counter(), Counter()
        # The contents that the sorter has filed and the user has not picked up since.
        self.unseen = set()
        for subject in [*self.folders] * _EXAMPLES:
            text = self.new_text(subject, _START - datetime.timedelta(chance.randrange(900)))
            self.add(self.place_for(text.encode()), text)

    def new_text(self, subject, day):
        text, truth = self.texts[subject].pop(), _Truth(subject if subject in self.folders else None)
        if subject in self.styles:
            heading, spelling = self.styles[subject]
            other = day + datetime.timedelta(self.chance.randint(-1100, 1100))
            text = heading.format(spelling.format(day), spelling.format(other)) + text
            truth = _Truth(subject, day.year)
        self.truth[text.encode()] = truth
        return text

    def place_for(self, content):
        subject, year = self.truth[content]
        return subject and self.library / self.folders[subject] / str(year or "")

    def add(self, folder, text):
        put(folder, text, self.chance)
        self.expected[text.encode()] += 1

    def drag(self, path, content, folder):
        folder.mkdir(parents=True, exist_ok=True)
        _move(path, folder)
        self.unseen.discard(content)

    def delete(self, files, share):
        for path, content in files.items():
            if self.chance.random() < share:
                path.unlink()
                self.expected[content] -= 1

    def download(self, day):
        filed = [*_files(self.library).values()]
        for _ in range(_DOWNLOADS_A_WEEK):
            kind = self.chance.random()
            if kind < _DUPLICATES:
                text = self.chance.choice(filed).decode()
            elif kind < _DUPLICATES + _STRAYS:
                text = self.new_text(self.chance.choice(self.strays), day)
            else:
                weights = [w * bool(self.texts[s]) for s, w in zip(self.folders, self.weights, strict=True)]
                text = self.new_text(self.chance.choices([*self.folders], weights)[0], day)
            self.add(self.chance.choices(self.inboxes, (4, 1))[0], text)

    def tidy(self):
        """Corrects a few mistakes, files a little by hand and some of that wrongly, and deletes at random."""
        filed = _files(self.library)
        for path, content in filed.items():
            if path.parent != (place := self.place_for(content)) and self.chance.random() < 0.05:
                self.drag(path, content, place or self.inboxes[0])
        shelves = sorted({path.parent for path in filed})
        for path, content in _files(*self.inboxes).items():
            if (place := self.place_for(content)) and self.chance.random() < 0.04:
                self.drag(path, content, self.chance.choice(shelves) if self.chance.random() < 0.1 else place)
        self.delete(_files(self.library), 0.002)

    def purge(self):
        self.delete(_files(self.library), 0.3)
        self.delete(_files(*self.inboxes), 0.7)

    def rename(self):
        old = self.chance.choice(sorted({*self.folders.values()}))
        (self.library / old).rename(self.library / f"My {old}")
        self.folders = {s: f"My {old}" if name == old else name for s, name in self.folders.items()}

    def merge(self):
        plain = {name for subject, name in self.folders.items() if subject not in self.styles}
        old, new = self.chance.sample(sorted(plain), 2)
        for path in [*(self.library / old).iterdir()]:
            _move(path, self.library / new)
        (self.library / old).rmdir()
        self.folders = {s: new if name == old else name for s, name in self.folders.items()}

    def back_up(self):
        shutil.rmtree(self.backup, ignore_errors=True)
        shutil.copytree(self.library, self.backup)
        self.backed_up = self.folders.copy(), self.unseen.copy()

    def restore(self):
        """With new inodes and times, and a run that comes when only half is back. What is newer is lost."""
        self.delete(_files(self.library), 1)
        shutil.rmtree(self.library)
        shutil.copytree(self.backup / ".textnb", self.library / ".textnb")
        self.folders, unseen = self.backed_up
        self.unseen |= unseen
        files = _files(self.backup)
        for number, (path, content) in enumerate(files.items()):
            if number == len(files) // 2:
                self.run(self.sort)
            target = self.library / path.relative_to(self.backup)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            self.expected[content] += 1

    def sort(self):
        return [*FileSorter(str(self.library), Progress(), [*map(str, self.inboxes)]).sort()]

    def undo(self):
        return [*undo(str(self.library), (), None, Progress(), dry_run=False)]

    def run(self, command, kill_at=None):
        """Judge it by where the files are, and not by what it says."""
        before = _files(self.library)
        if kill_at is not None:
            self.tally["Kills"] += _killed(command, kill_at)
            self.tally["Lost"] += (self.expected - self.contents()).total()
        command()
        found, held = self.contents(), {*before.values()}
        self.tally["Lost"] += (self.expected - found).total()
        self.tally["Doubled"] += (found - self.expected).total()
        for path, content in _files(self.library).items():
            if path not in before:
                right = path.parent == self.place_for(content) and content not in held
                self.tally["Right" if right else "Wrong" if self.truth[content].subject else "Strays"] += 1
                held.add(content)
                self.unseen.add(content)

    def contents(self):
        return Counter(_files(self.library, *self.inboxes).values())

    def week(self, number):
        earlier = {*_files(*self.inboxes)}
        self.download(_START + datetime.timedelta(weeks=number))
        self.run(self.sort, self.chance.randrange(60) if number % 2 else None)
        self.tally["Left"] += len({*_files(*self.inboxes)} - earlier)
        if number % 9 == 4:
            self.run(self.undo, self.chance.randrange(12))
        self.tidy()
        events = {8: self.rename, 17: self.merge, 27: self.back_up, 29: self.rename, 31: self.restore}
        if event := self.purge if number % _WEEKS_A_QUARTER == 6 else events.get(number % 52):
            event()

    def self_taught(self):
        """How many files the sorter takes for examples, although it filed them itself."""
        with home_of(self.library, Progress(), dry_run=True).opened(dry_run=True) as memory:
            examples = {self.library / path for path, file in memory.files().items() if not file.moved_inode}
        return sum(
            path in examples and content in self.unseen for path, content in _files(self.library).items()
        )


def year(data, scratch, seed=0, quarters=4):
    counted = ["Kills", "Lost", "Doubled", "Right", "Wrong", "Strays", "Left"]

    def rows(home):
        for quarter in range(quarters):
            home.tally.clear()
            for number in range(_WEEKS_A_QUARTER):
                home.week(quarter * _WEEKS_A_QUARTER + number)
            sizes = Counter()
            for path in filter(Path.is_file, (scratch / "state").rglob("*")):
                sizes[path.name if path.name in ("model", "model.library") else ""] += path.stat().st_size
            yield [
                quarter + 1,
                *(home.tally[name] for name in counted),
                home.self_taught(),
                len(_files(home.library)),
                *(f"{sizes[name] / 1000:,.0f}" for name in ("model", "model.library", "")),
            ]

    folders = {f"XDG_{kind}_HOME": str(scratch / "state") for kind in ("DATA", "CACHE")}
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other_disk, mock.patch.dict(os.environ, folders):
        state = ["Own moves learned", "Files in the library", "Model, kB", "Memory, kB", "Other state, kB"]
        print_table(["Quarter", *counted, *state], rows(_Home(data, scratch, Path(other_disk), seed)))
