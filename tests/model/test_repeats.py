"""A corpus whose rows repeat is judged on both repeated and unseen rows."""

import csv
import random
import re
from pathlib import Path

import numpy as np
import pytest
from support import assert_explained, columns, confidence_and_hits, facts, records, run, starter

from textnb import Classifier


@pytest.fixture(scope="module")
def topics():
    pairs = [*zip(*starter("topics"), strict=True)]
    random.Random(0).shuffle(pairs)
    return pairs


def repeating(pairs, count, seed, slips=0.1):
    """Rows that favour the first texts, as a bank's favour some merchants. A few have a stray label."""
    chance = random.Random(seed)
    rows = chance.choices(pairs, [1 / (n + 5) for n in range(len(pairs))], k=count)
    return [(text, chance.choice(pairs)[1] if chance.random() < slips else label) for text, label in rows]


def write(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


def test_repeated_and_unseen_rows_each_get_their_own_estimate_and_fair_probabilities(here, topics):
    old, new = repeating(topics, 600, 1), repeating(topics, 3000, 2)
    write("t.csv", old)
    said, told, met = run("train", "t.csv").stdout, facts("info"), dict(old)
    clf = Classifier.load("textnb.model")
    unseen, repeated = ([row for row in new if (row[0] in met) == seen] for seen in (False, True))
    for rows, estimate in [(unseen, "estimated_accuracy"), (new, "estimated_accuracy_with_repeats")]:
        assert told[estimate] == pytest.approx(confidence_and_hits(clf, rows)[1].mean(), abs=0.08)
        assert f"{told[estimate]:.1%}" in said
        assert f"{told[estimate]:.1%}" in run("info").stdout
    for rows in (unseen, repeated):
        claimed, right = confidence_and_hits(clf, rows)
        assert claimed.mean() == pytest.approx(right.mean(), abs=0.08)
        assert np.mean([p.label is None for p in clf.classify_many(columns(rows)[0], threshold="auto")]) < 0.1


def test_a_corpus_with_no_repeats_has_one_estimate(here, topics):
    write("t.csv", topics[:200])
    assert "repeat" not in run("train", "t.csv").stdout
    assert "estimated_accuracy_with_repeats" not in facts("info")


def test_names_that_say_nothing_are_sure_only_once_they_have_been_met(tmp_path):
    chance = random.Random(0)
    names = [("shop " + "".join(chance.choices("abcdefgh", k=7)), chance.choice("abcde")) for _ in range(300)]
    rows = [*repeating(names[:200], 500, 1, slips=0), *[("corner store", "a"), ("corner store", "b")] * 10]
    Classifier().fit(*columns(rows)).save(tmp_path / "m")
    clf = Classifier.load(tmp_path / "m")
    assert confidence_and_hits(clf, rows[:500])[0].mean() > 0.95
    assert confidence_and_hits(clf, names[200:])[0].mean() < 0.35
    assert clf.classify("corner store").probability == pytest.approx(0.5, abs=0.1)
    texts = columns(names[::6])[0]
    assert clf.predict_proba(texts).tolist() == [clf.predict_proba([text])[0].tolist() for text in texts]
    for text, seen in [(rows[0][0], True), (names[-1][0], False)]:
        assert ("(repeats)" in dict(clf.explain(text).evidence)) == seen
        assert_explained(clf, text)


def test_audit_and_the_report_list_a_repeated_text_once(here):
    rows = [(f"win cash prize {n}", "spam") for n in range(9)] + [(f"lunch at {n}", "ham") for n in range(9)]
    write("t.csv", rows + [("win a cash prize", "ham")] * 3 + [("hello", "ham")] * 8 + [("hello", "spam")])
    found = [(r["text"], r["label"], r["copies"], r["suggested"]) for r in records("audit", "t.csv")]
    assert sorted(found[:2]) == [("hello", "spam", 1, "ham"), ("win a cash prize", "ham", 3, "spam")]
    assert found[2:] == [("hello", "ham", 8, "ham")]
    shown = run("audit", "t.csv", "--format", "table")
    assert ("(3 times) win" in shown.stdout, "12 of 30 documents" in shown.stderr) == (True, True)
    write("clean.csv", rows)
    run("train", "clean.csv")
    run("evaluate", "t.csv", "--report", "r.html")
    for section in ("mistakes", "pairs", "suspects"):
        html = re.search(f'<section id="{section}">.*?</section>', Path("r.html").read_text("utf-8"), re.S)[0]
        assert (html.count("win a cash prize"), html.count("(3 times)")) == (1, 1)
