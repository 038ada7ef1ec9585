"""What tests of several packages share."""

import csv
import json
import math
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import strategies as st

from textnb.cli import main

ROOT = Path(__file__).parents[1]
VARIANTS = ["weighted", "multinomial", "complement", "bernoulli", "robinson"]

_WORDS = ["win", "cash", "lunch", "now", "meeting", "free", "!", "发票", "中奖", "开会", "好", "café"]
texts = st.lists(st.sampled_from(_WORDS), max_size=6).map(" ".join)
corpora = st.lists(st.tuples(texts, st.sampled_from("abc")), min_size=1, max_size=12)
# Each ends in a word of its own, so that no two have the same features.
distinct_corpora = corpora.map(lambda pairs: [(f"{t} id{n}", label) for n, (t, label) in enumerate(pairs)])
PROBES = [*_WORDS, "win cash now !", "发票 中奖 free", "lunch meeting 开会 id1", "unseen", ""]


def columns(pairs):
    return [text for text, _ in pairs], [label for _, label in pairs]


def assert_same_model(left, right, probes=PROBES):
    assert list(left.classes_) == list(right.classes_)
    for one, other in zip(left.classify_many(probes), right.classify_many(probes), strict=True):
        assert one.known == other.known
        ours = [one.probabilities[label] for label in other.probabilities]
        np.testing.assert_allclose(ours, [*other.probabilities.values()], rtol=0, atol=1e-9)


def starter(name):
    with (ROOT / "corpora" / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def text_set(data, name, split):
    with (data / "text" / name / f"{split}.jsonl").open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return [row["text"] for row in rows], [row.get("label") for row in rows]


def run(*arguments, input=None, code=0, env=None):
    """Run a command in this process, and check its exit code."""
    result = CliRunner().invoke(main, [*map(str, arguments)], input, env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def records(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--format", "jsonl", **options).stdout.splitlines()]


def facts(*arguments, **options):
    return json.loads(run(*arguments, "--format", "json", **options).stdout)


def commands(command=main, path=()):
    """Every command and group, with the words that name it."""
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*path, name))


def python(code, *arguments, **options):
    """Run code in a new process, and return what it printed. It must leave stderr empty."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def bag_of_letters(texts):
    """A small encoder: how often each text has a character of each of 24 kinds."""
    return np.array([np.bincount([ord(c) % 24 for c in text], minlength=24) for text in texts])


def assert_explained(clf, text):
    why, found = clf.explain(text), clf.classify(text).probabilities
    assert why.gap == pytest.approx(math.log(found[why.best] / found[why.rival]))
    assert sum(weight for _, weight in why.evidence) == pytest.approx(why.gap)


def confidence_and_hits(clf, pairs):
    found = [*clf.classify_many(columns(pairs)[0])]
    hits = [one.best == label for one, (_, label) in zip(found, pairs, strict=True)]
    return np.array([one.probability for one in found]), np.array(hits)


def write_text(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def label_sizes(*arguments):
    """How many documents of each label `info` reports."""
    return facts("info", *arguments)["documents"]
