"""A guess is no evidence for itself, and a corpus whose rows repeat is judged on both kinds of row."""

import copy
import csv
import math
import random
import re
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, VARIANTS, bag_of_letters, columns, facts, records, run, starter, text_set

from textnb import Classifier


@pytest.fixture(scope="module")
def topics():
    pairs = [*zip(*starter("topics"), strict=True)]
    random.Random(0).shuffle(pairs)
    return pairs


def assert_explained(clf, text):
    why, found = clf.explain(text), clf.classify(text).probabilities
    assert why.gap == pytest.approx(math.log(found[why.best] / found[why.rival]))
    assert sum(weight for _, weight in why.evidence) == pytest.approx(why.gap)


def assert_scored_as_if_forgotten(clf, texts):
    guessed = 0
    for text, row in zip(texts, clf.predict_proba(texts), strict=True):
        without = copy.deepcopy(clf)
        guessed += without.forget(text)
        assert row == pytest.approx(without.predict_proba([text])[0])
        assert row == pytest.approx(clf.predict_proba([text])[0], rel=1e-12)
        assert clf.classify(text).known == without.classify(text).known
        assert dict(clf.explain(text).evidence) == pytest.approx(dict(without.explain(text).evidence))
        assert_explained(clf, text)
    assert guessed


@pytest.mark.parametrize(
    "settings",
    [
        *({"variant": variant, "tune": False} for variant in VARIANTS),
        {"refine": True},
        {"encoder": bag_of_letters},
    ],
    ids=[*VARIANTS, "refine", "encoder"],
)
def test_a_guessed_text_is_scored_as_if_it_were_forgotten(settings):
    texts, labels = starter("spam")
    pool = texts[120:420]
    assert_scored_as_if_forgotten(
        Classifier(**settings).fit(texts[80:120], labels[80:120], unlabelled=pool), pool[:8]
    )


def test_the_guesses_of_merged_models_are_all_left_out(topics):
    pool = columns(topics[60:100])[0]
    models = [Classifier(tune=False).fit(*columns(topics[n : n + 30]), unlabelled=pool) for n in (0, 30)]
    assert_scored_as_if_forgotten(Classifier.merge(models), pool[:12])


def test_a_pruned_model_leaves_out_what_it_still_has_of_a_guess():
    texts, pool = ["win cash", "win cash now", "lunch soon", "lunch soon ok"], ["win prize", "cash prize"]
    pool += [f"{word} x{n}" for n in range(5) for word in ("win", "lunch")]
    clf = Classifier(tune=False, char_ngrams=False).fit(texts, ["a", "a", "b", "b"], unlabelled=pool)
    before = [*clf.classify_many(pool)]
    for text, old, new in zip(pool, before, clf.prune().classify_many(pool), strict=True):
        assert (new.best, new.known > 0) == (old.best, True)
        assert_explained(clf, text)


def test_a_mail_model_leaves_out_its_guesses(here):
    texts, labels = starter("spam")
    for n, (text, label) in enumerate(zip(texts[:50], labels[:30] + ["pool"] * 20, strict=True)):
        folder = Path("pool") if label == "pool" else Path("mail", label)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{n}.eml").write_text(f"From: a@example.org\nSubject: hello\n\n{text}\n", "utf-8")
    run("train", "mail", "--mail", "--unlabelled", "pool")
    model, results = Path("textnb.model").read_bytes(), set()
    for found in records("classify", "pool")[:6]:
        Path("copy").write_bytes(model)
        results.add(records("forget", found["id"], "-m", "copy")[0]["result"])
        (expected,) = records("classify", found["id"], "-m", "copy")
        assert found["probabilities"] == pytest.approx(expected["probabilities"])
    assert "forgotten" in results


def test_the_guesses_of_a_model_of_the_last_release_are_left_out_too():
    clf = Classifier.load(ROOT / "tests/promises/format-2/guessed.model")
    assert_scored_as_if_forgotten(clf, starter("topics")[0][5:24:6])


def confidence_and_hits(clf, pairs):
    found = [*clf.classify_many(columns(pairs)[0])]
    hits = [one.best == label for one, (_, label) in zip(found, pairs, strict=True)]
    return np.array([one.probability for one in found]), np.array(hits)


@pytest.mark.parametrize("name", ["news-zh", "intents-zh", "intents-en"])
def test_unlabelled_rows_are_about_as_often_right_as_is_claimed(data, name):
    """A hundred rows of the intents lack many of the labels."""
    pairs = [*zip(*text_set(data, name, "train"), strict=True)]
    random.Random(0).shuffle(pairs)
    clf = Classifier().fit(*columns(pairs[:100]), unlabelled=columns(pairs[100:2100])[0])
    claimed, right = confidence_and_hits(clf, pairs[100:2100])
    assert -0.2 < claimed.mean() - right.mean() < 0.08
    assert right[claimed >= 0.9].sum() >= 0.88 * (claimed >= 0.9).sum()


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
