"""`textnb sort`: what it moves, what a large library costs, and what a kill does."""

import datetime
import os
import random
import subprocess
import tempfile
import textwrap
import time
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.common import TEXTNB, output_of, print_table, rows_of, text_set, usage_of
from textnb.core.progress import Progress
from textnb.sorting.inboxes import Inboxes
from textnb.sorting.sorter import FileSorter
from textnb.sources.documents.scans import has_ocr

_FOLDERS, _EXAMPLES, _NEW, _OTHERS = 6, 20, 30, 15
_COLUMNS = ["Set", "Draws", "New files moved, %", "Of those, rightly", "Files on other subjects moved"]


def by_label(texts, labels):
    found = defaultdict(list)
    for text, label in zip(texts, labels, strict=True):
        found[label].append(text)
    return found


def _articles(data, half):
    return {
        label: texts[half::2]
        for label, texts in by_label(*rows_of(data / "articles/articles-zh.jsonl")).items()
    }


def put(folder, text, chance):
    """A finished file whose name says nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{chance.getrandbits(48):012x}.txt"
    path.write_text(text, "utf-8")
    os.utime(path, (10**9, 10**9))
    return path


def _events(library, inbox):
    """Those of a dry run, without its trial on the library's own files."""
    with FileSorter(str(library), Progress(), dry_run=True).running(Inboxes([str(inbox)])) as run:
        return [*run.events()]


def _draw(seed, examples, later, scratch, sizes=(_EXAMPLES,) * _FOLDERS):
    """The three figures of one library. New files come from `later`, or else from the rest of `examples`."""
    chance, truth = random.Random(seed), {}
    subjects = dict(zip(chance.sample(sorted(examples), len(sizes)), sizes, strict=True))
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        library, inbox = Path(home, "library"), Path(home, "inbox")
        for label in sorted(examples):
            texts = chance.sample(examples[label], len(examples[label]))
            for text in texts[: subjects.get(label, 0)]:
                put(library / label, text, chance)
            new = (
                chance.sample(later[label], _NEW)
                if later
                else texts[max(subjects.get(label, 0), _EXAMPLES) :]
            )
            for text in new[: _NEW if label in subjects else _OTHERS]:
                truth[str(put(inbox, text, chance))] = label
        events = _events(library, inbox)
    own = [event for event in events if truth[event.file] in subjects]
    right = [event.folder == truth[event.file] for event in own if event.to]
    strays = [bool(event.to) for event in events if truth[event.file] not in subjects]
    return len(right) / len(own), np.mean(right), np.mean(strays)


def _rows(name, seeds, *sources):
    """The means of the first three draws, and of all."""
    draws = [_draw(seed, *sources) for seed in seeds]
    return [[name, n, *(f"{100 * x:.1f}" for x in np.mean(draws[:n], axis=0))] for n in (3, len(draws))]


def verdicts(data, scratch):
    train, test = (by_label(*text_set(data, "newsgroups", split)) for split in ("train", "test"))
    sets = {
        "articles-zh": (_articles(data, 1), None),
        "newsgroups": (train, None),
        "newsgroups, with new files from its later test split": (train, test),
    }
    print_table(_COLUMNS, (row for name in sets for row in _rows(name, range(30), *sets[name], scratch)))


def defaults(data, scratch):
    """Training data, in other draws, for choosing the constants of textnb/sorting/likeness.py."""
    sets = {name: by_label(*text_set(data, name, "train")) for name in ("newsgroups", "reuters")}
    sets["articles-zh, the other half"] = articles = _articles(data, 0)
    sets["That half and newsgroups together"] = articles | sets["newsgroups"]
    rows = [_rows(name, range(100, 110), sets[name], None, scratch)[1] for name in sets]
    for sizes in (1, 1, 2, 3, 10, 20), (10, 10):
        name = f"articles-zh, with folders of {sizes}"
        rows.append(_rows(name, range(100, 110), articles, None, scratch, sizes)[1])
    sizes = 10, 10, 10, 20, 20, 100
    name = f"newsgroups, with folders of {sizes}"
    rows.append(_rows(name, range(100, 110), sets["newsgroups"], None, scratch, sizes)[1])
    print_table(_COLUMNS, rows)


# From a subject and the date that its folders go by, to a folder.
_LAYOUTS = {
    "Subject/2025": "{0}/{1:%Y}".format,
    "2025/Subject": "{1:%Y}/{0}".format,
    "Subject 2025": "{0} {1:%Y}".format,
    "Subject/2025/03": "{0}/{1:%Y}/{1:%m}".format,
    "2025/March/Subject": "{1:%Y}/{1:%B}/{0}".format,
    "Subject/2025年/3月": lambda subject, day: f"{subject}/{day.year}年/{day.month}月",
    "Subject/2025-26, from April": lambda subject, day: (
        f"{subject}/{(year := day.year - (day.month < 4))}-{year % 100 + 1}"
    ),
}
SPELLINGS = [
    *("{0.day} {0:%B %Y}", "{0:%b} {0.day}, {0:%Y}", "{0:%Y-%m-%d}", "{0:%d/%m/%Y}"),
    "{0.year}年{0.month}月{0.day}日",
]
# The first date is the one that the folders go by. The second is up to three years off.
HEADINGS = ["Date: {0}\n", "Member since {1}\nIssued {0}\n", "发布日期：{0} 有效期至 {1}\n", "{0}\n", None]


def _dated_draw(seed, examples, layout, scratch):
    """Three years are filed. Of the new files, a quarter are of a fourth year, and a tenth undated."""
    chance, truth = random.Random(seed), {}
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        library, inbox = Path(home, "library"), Path(home, "inbox")
        for subject in chance.sample(sorted(examples), _FOLDERS):
            heading, spelling = chance.choice(HEADINGS), chance.choice(SPELLINGS)
            for n, text in enumerate(chance.sample(examples[subject], _EXAMPLES + _NEW)):
                is_new = n >= _EXAMPLES
                day = datetime.date(2021, 1, 1) + datetime.timedelta(chance.randrange(365 * (3 + is_new)))
                other = day + datetime.timedelta(chance.randint(-1100, 1100))
                folder = None if is_new and n % 10 == 0 else layout(subject, day)
                if folder and heading:
                    text = heading.format(spelling.format(day), spelling.format(other)) + text
                path = put(inbox if is_new else library / folder, text, chance)
                if folder and not heading:
                    path = path.rename(path.with_stem(f"{day} {path.stem}"))
                truth[str(path)] = subject, folder
        return Counter(_outcome(event, *truth[event.file]) for event in _events(library, inbox))


def _outcome(event, subject, folder):
    if not event.to:
        return "Left" if "date" not in event.reason else "Left for its date" if folder else "Left, undated"
    return (
        "Right" if event.folder == folder else "Wrong period" if subject in event.folder else "Wrong subject"
    )


def dated(data, scratch):
    """Real texts, which name years of their own, under made-up headings or names."""
    examples = _articles(data, 0) | by_label(*text_set(data, "reuters", "train"))
    examples = {label: texts for label, texts in examples.items() if len(texts) >= _EXAMPLES + _NEW}
    columns = ["Right", "Wrong subject", "Wrong period", "Left", "Left for its date", "Left, undated"]
    counts = {
        name: sum((_dated_draw(10 * n + draw, examples, layout, scratch) for draw in range(2)), Counter())
        for n, (name, layout) in enumerate(_LAYOUTS.items())
    }
    print_table(
        ["Layout", *columns], ([name, *map(row.__getitem__, columns)] for name, row in counts.items())
    )


def large_library(data, scratch):
    chance, library, inbox = random.Random(0), scratch / "library", scratch / "inbox"
    pairs = [*zip(*text_set(data, "newsgroups", "train"), strict=True)]
    chance.shuffle(pairs)
    paths = [put(library / label, text, chance) for text, label in pairs[:10_000]]
    for text, _ in pairs[10_000:10_050]:
        put(inbox, text, chance)

    def row(name):
        used = usage_of(TEXTNB, "sort", inbox, "--into", library, "-m", scratch / "model")
        return [name, f"{used.cpu_seconds:.2f} s", f"{used.megabytes:.0f} MB"]

    def rows():
        yield row("The first, with 50 new files")
        yield row("Nothing new")
        put(inbox, pairs[-1][0], chance)
        yield row("One new file")
        paths[0].unlink()
        paths[1].rename(library / pairs[2][1] / "dragged.txt")
        yield row("After one deletion and one drag")

    print_table(["Run", "CPU time", "Peak memory"], rows())
    print(*(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB" for path in scratch.glob("model*")))


def _sized_runs(pairs, times, scratch):
    """What each kind of run takes, with so many times 1,000 files in 20 folders and 100 new ones."""
    chance, library, inbox = random.Random(0), scratch / "library", scratch / "inbox"
    for n, (text, label) in enumerate(pairs[: 1100 * times]):
        # A group is divided at random, so only a heading tells its folders apart.
        folder = f"{label}/{'abcdefghij'[chance.randrange(times)]}"
        heading = " ".join(random.Random(folder).sample(pairs[0][0].split() + pairs[1][0].split(), 30))
        put(inbox if n % 11 == 0 else library / folder, f"{heading}\n{text}", chance)
    model = "-m", scratch / "model"
    sort = TEXTNB, "sort", inbox, "--into", library, *model
    earlier = {*library.rglob("*.txt")}
    yield "The first", usage_of(*sort)
    yield "Nothing new", usage_of(*sort)
    filed = {*library.rglob("*.txt")} - earlier
    min(earlier).rename(max(earlier).with_name("dragged.txt"))
    yield "After a drag", usage_of(*sort)
    yield "Undo of each file, by name", usage_of(TEXTNB, "undo", library, *model, *filed)


def _ocr_runs(pairs, times, scratch):
    """Small pages, half as pictures and half as PDFs."""
    from PIL import Image, ImageDraw

    chance, library, inbox = random.Random(0), scratch / "shelves", scratch / "scans"
    for text, label in pairs[:100]:
        put(library / label, text, chance)
    inbox.mkdir()
    for n, (text, _) in enumerate(pairs[100 * times :][: 2 * times]):
        page = Image.new("L", (600, 300), "white")
        ImageDraw.Draw(page).multiline_text((20, 20), "\n".join(textwrap.wrap(text, 50)[:8]), font_size=20)
        page.save(path := inbox / f"{n}.{('png', 'pdf')[n % 2]}")
        os.utime(path, (10**9, 10**9))
    # The peak is that of the largest process, which is the one that does the OCR.
    command = TEXTNB, "sort", inbox, "--into", library, "-m", scratch / "scans.model"
    yield "Scans, 2 or 20", usage_of(*command, env=os.environ | {"XDG_CACHE_HOME": str(scratch)})


def tenfold(data, scratch):
    """Ten times the files, folders and new files at once. The scans need the "ocr" extra."""
    pairs = [*zip(*text_set(data, "newsgroups", "train"), strict=True)]
    random.Random(0).shuffle(pairs)

    def rows(runs):
        usual, large = (runs(pairs, times, scratch / str(times)) for times in (1, 10))
        for (name, one), (_, ten) in zip(usual, large, strict=True):
            times = (f"{used.cpu_seconds:.2f} s" for used in (one, ten))
            yield [name, *times, f"{one.megabytes:.0f} MB", f"{ten.megabytes:.0f} MB"]

    print_table(
        ["Run", "CPU time", "At ten times the size", "Peak memory", "At ten times the size"],
        chain(rows(_sized_runs), rows(_ocr_runs) if has_ocr() else ()),
    )


def _contents(*folders):
    files = (path for folder in folders for path in folder.rglob("*"))
    return Counter((path.name, path.read_bytes()) for path in files if path.is_file())


def _killed(chance, *arguments):
    """Kill a run at some moment after its first move. False if it ended before that."""
    command, environment = [TEXTNB, *arguments], os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as run:
        run.stdout.readline()
        time.sleep(chance.uniform(0, 0.03))
        run.kill()
    return run.returncode < 0


def kills(data, scratch):
    articles, chance = _articles(data, 0), random.Random(0)

    def row(name, parent):
        library, killed, lost, doubled = scratch / name, 0, 0, 0
        for label in sorted(articles)[:2]:
            for text in articles[label][:_EXAMPLES]:
                put(library / label, text, chance)
        while killed < 50:
            with tempfile.TemporaryDirectory(dir=parent) as inbox:
                for text in articles[min(articles)][_EXAMPLES:]:
                    put(Path(inbox), f"{text} {chance.random()}" * 100, chance)
                before = _contents(library, Path(inbox))
                for command in ["sort", inbox, "--into", library], ["undo", library]:
                    command += ["-m", f"{library}.model"]
                    killed += _killed(chance, *command)
                    lost += (before - _contents(library, Path(inbox))).total()
                    output_of(TEXTNB, *command)
                    after = _contents(library, Path(inbox))
                    lost, doubled = lost + (before - after).total(), doubled + (after - before).total()
        return [name, killed, lost, doubled]

    places = {"One device": scratch, "Two devices": "/dev/shm"}
    print_table(
        ["Inbox and library", "Kills", "Files lost", "Doubled after the next run"],
        (row(*place) for place in places.items()),
    )
