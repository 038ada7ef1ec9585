"""This release, an earlier one and the peers, taking turns so that each meets the same machine."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks import peers
from benchmarks.accuracy import spaced
from benchmarks.common import median_ms, output_of, print_table, seconds, text_set

_TURNS = 7
_JOBS = (1, "one job"), (2, "two jobs")
_IN_PROCESS = """
import sys
from pathlib import Path
from benchmarks.common import median_ms, seconds, text_set
from textnb import Classifier
data = Path(sys.argv[1])
training, tests = text_set(data, "newsgroups", "train"), text_set(data, "newsgroups", "test")[0]
model, messages = Classifier().fit(*training), text_set(data, "sms-en", "test")[0]
for line in sys.stdin:
    print(eval(line), flush=True)
"""


class _Release:
    """A release's command, and a process that has its library loaded and a model of newsgroups."""

    def __init__(self, python, data, scratch, stack):
        self.command = Path(python).with_name("textnb")
        scratch.mkdir()
        self.scratch = scratch
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parent.parent}
        self._process = stack.enter_context(
            subprocess.Popen([python, "-c", _IN_PROCESS, data], text=True, **options)
        )
        self.value_of("0")

    def value_of(self, expression):
        print(expression, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())

    def time_of(self, model, *arguments):
        return seconds(lambda: output_of(self.command, *arguments, "-m", self.scratch / model), 1)


def side_by_side(data, scratch):
    if not (earlier := os.environ.get("TEXTNB_EARLIER")):
        print("Set TEXTNB_EARLIER to the Python of a venv that has an earlier textnb.")
        return
    with ExitStack() as stack:
        both = [
            _Release(python, data, scratch / name, stack)
            for name, python in (("now", sys.executable), ("earlier", earlier))
        ]

        def row(work, measure, peer="", theirs=None, unit="s"):
            turns = [[*map(measure, both), theirs() if theirs else 0] for _ in range(_TURNS)]
            now, before, other = map(min, zip(*turns, strict=True))
            beside = [f"{time:.2f} {unit} ({time / now:.2f}×)" for time in (before, other)]
            return [work, f"{now:.2f} {unit}", beside[0], f"{peer}, {beside[1]}" if peer else ""]

        rows = (found for part in (_library, _commands) for found in part(data, scratch, both, row))
        print_table(["Work", "textnb", "The earlier release", "Peer"], rows)


def _library(data, scratch, both, row):
    (texts, labels), tests = text_set(data, "newsgroups", "train"), text_set(data, "newsgroups", "test")[0]
    fast, words = peers.FastText(scratch, spaced(texts), labels).fit(), spaced(tests)
    yield row(
        "Classify newsgroups, one core",
        lambda release: release.value_of("seconds(lambda: model.predict_proba(tests), 1)"),
        "fastText",
        lambda: seconds(lambda: fast.predict(words), 1),
    )
    yield row("One short message", lambda r: r.value_of("median_ms(model.classify, messages)"), unit="ms")
    yield row(
        "Train newsgroups, tuned",
        lambda release: release.value_of("seconds(lambda: Classifier().fit(*training), 1)"),
        "scikit-learn",
        lambda: seconds(lambda: peers.words_and_pairs().fit(texts, labels), 1),
    )


def _commands(data, scratch, both, row):
    ham, spam = (data / "mail" / "english" / label for label in ("ham", "spam"))
    intents = data / "text" / "intents-en" / "train.jsonl"
    queries, note = scratch / "queries.jsonl", scratch / "note.txt"
    queries.write_bytes(intents.read_bytes() * 20)
    note.write_text("Free entry in a weekly draw, text WIN to claim")
    for release in both:
        release.time_of("mail", "train", f"ham={ham}", f"spam={spam}")
        release.time_of("intents", "train", intents)
        release.time_of("sms", "train", data / "text" / "sms-en" / "train.jsonl")
    bogofilter = ["bogofilter", "-C", "-d", scratch, "-e"]
    for flag, place in (("-n", ham), ("-s", spam)):
        output_of(*bogofilter, flag, "-B", *place.iterdir())
    files = [*ham.iterdir(), *spam.iterdir()]
    for jobs, name in _JOBS:
        yield row(
            f"Classify the English mail, {name}",
            lambda release, jobs=jobs: release.time_of("mail", "classify", ham, spam, "-j", jobs),
            "bogofilter",
            lambda: seconds(lambda: output_of(*bogofilter, "-T", "-B", *files), 1),
        )
    raws = [file.read_bytes() for file in sorted(files)[::600]]

    def filtering(*command):
        return median_ms(lambda raw: output_of(*command, input=raw), raws)

    yield row(
        "`mail filter`, one message",
        lambda release: filtering(release.command, "mail", "filter", "-m", release.scratch / "mail"),
        "bogofilter",
        lambda: filtering(*bogofilter, "-p"),
        unit="ms",
    )
    for jobs, name in _JOBS:
        work = f"Classify 300,000 queries among 150 labels, {name}"
        yield row(work, lambda r, jobs=jobs: r.time_of("intents", "classify", queries, "-j", jobs))
    yield row("One short file, whole process", lambda release: release.time_of("sms", "classify", note))
