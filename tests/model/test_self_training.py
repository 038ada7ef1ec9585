import gzip
import random
import re
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_model, columns, facts, records, run, starter, text_set

from textnb import Classifier, TextnbError
from textnb.bayes.calibration import Calibration
from textnb.core.document import Document


def estimate(clf):
    return clf._model.current().tuning.accuracy


@pytest.fixture(scope="module")
def spam():
    pairs = [*zip(*starter("spam"), strict=True)]
    return columns(pairs[80:120]), columns(pairs[120:1500]), columns(pairs[1500:])


def test_unlabelled_texts_help_and_can_each_be_corrected(spam):
    few, (pool, truth), (tests, answers) = spam
    plain, clf = Classifier().fit(*few), Classifier().fit(*few, unlabelled=iter(pool + few[0] + pool))
    assert np.mean(clf.predict(tests) == answers) > np.mean(plain.predict(tests) == answers) + 0.02
    assert clf._model.current().tuning.sample == 40
    assert {clf.learn(text, label) for text, label in zip(pool[:50], truth, strict=False)} == {"new"}
    clf._model.forget([*map(Document, pool)])
    assert repr(clf) == "<Classifier: 2 labels, 40 documents>"
    assert [p.known for p in clf.classify_many(tests)] == [p.known for p in plain.classify_many(tests)]


@pytest.mark.parametrize("tune", [True, False])
def test_unlabelled_texts_that_clearly_hurt_are_left_out(here, tune):
    """The labels go by colour. The unlabelled texts fall into two topics, each with one colour's word."""
    chance = random.Random(0)

    def topic(name):
        return " ".join(f"{name}{n}" for n in chance.sample(range(30), 8))

    rows = [
        f"{colour} {topic(name)},{colour}" for _ in range(25) for colour in ("red", "blue") for name in "xy"
    ]
    Path("t.csv").write_text("\n".join(["text,label", *rows]))
    Path("more.txt").write_text("".join(f"red {topic('x')}\nblue {topic('y')}\n" for _ in range(1000)))
    assert (
        "unlabelled texts are left out"
        in run("train", "t.csv", "--unlabelled", "more.txt", *["--no-tune"] * (not tune)).stderr
    )
    assert "guessed" not in facts("info")
    with pytest.warns(UserWarning, match="unlabelled texts are left out"):
        Classifier(tune=tune).fit(
            *columns([row.split(",") for row in rows]), unlabelled=Path("more.txt").read_text().splitlines()
        )


def test_a_sheet_with_few_labels_takes_two_commands(here, spam):
    (texts, labels), (pool, _), _ = spam
    rows = [f"{text}\t{label}" for text, label in zip(texts + pool[:400], labels + [""] * 400, strict=True)]
    Path("sheet.tsv").write_text("\n".join(["text\tlabel", *rows]), "utf-8")
    assert "--unlabelled" in run("train", "sheet.tsv").stderr
    result = run("train", "sheet.tsv", "--unlabelled", "sheet.tsv")
    assert "--unlabelled" not in result.stderr
    assert re.search(r"40 documents.*unlabelled texts.*95% interval .* on 40 held-out", result.stdout, re.S)
    before = facts("info")
    assert 200 < sum(before["guessed"].values()) <= 282
    assert "guessed" in run("info").stdout
    assert {r["result"] for r in records("learn", "other", "--lines", input="\n".join(pool[:400]))} == {"new"}
    assert ("guessed" in facts("info"), facts("info")["documents"]) == (
        False,
        before["documents"] | {"other": 400},
    )


def test_a_tail_matches_hand_arithmetic():
    scores = Calibration(2.0, 0.0, 4.0).apply(np.array([[10.0, 2.0]]), np.array([3.0]))
    assert scores[0] == pytest.approx([0, -4 * np.log(1 + 4 / 4)])


def test_near_duplicates_do_not_flatter_the_estimate():
    chance, words = random.Random(0), [f"w{n}" for n in range(3000)]
    pairs = [(" ".join(chance.choices(words, k=30)), chance.choice("ab")) for _ in range(200)]
    replies = [(f"I agree{n}: {text}", label) for n, (text, label) in enumerate(pairs)]
    assert estimate(Classifier().fit(*columns(pairs + replies))) < 0.7


def test_the_automatic_threshold_turns_away_few_valid_queries(tmp_path):
    pairs = [*zip(*starter("intents"), strict=True)]
    Classifier().fit(*columns(pairs[::2])).save(tmp_path / "m")
    clf = Classifier.load(tmp_path / "m")
    unsure = [
        p.reason == "low-probability" for p in clf.classify_many(columns(pairs[1::2])[0], threshold="auto")
    ]
    assert 0 < np.mean(unsure) < 0.1


def test_the_estimate_for_newsgroups_is_near_its_test_accuracy(data):
    clf, (tests, truth) = (
        Classifier().fit(*text_set(data, "newsgroups", "train")),
        text_set(data, "newsgroups", "test"),
    )
    assert estimate(clf) == pytest.approx(np.mean(clf.predict(tests) == truth), abs=0.05)


def _write_few(name, spam, unlabelled=()):
    rows = [*zip(spam[0][1], spam[0][0], strict=True), *(("", text) for text in unlabelled)]
    Path(name).write_text(
        "".join(f"{label}\t{text}\n" for label, text in [("label", "text"), *rows]), "utf-8"
    )


def test_unlabelled_texts_give_one_model_however_they_are_saved(here, spam):
    pool = spam[1][0][:60]
    expected = Classifier().fit(*spam[0], unlabelled=pool)
    assert "guessed" in repr(expected)
    _write_few("few.tsv", spam), _write_few("all.txt", spam, pool)
    lines = "\n".join(pool).encode()
    Path("pool").write_bytes(lines), Path("pool.txt.gz").write_bytes(gzip.compress(lines))
    Path("folder.txt").mkdir()
    for n, text in enumerate(pool):
        Path(f"folder.txt/{n:02}.txt").write_text(text, "utf-8")
    for corpus, path in [
        ("all.txt", "./all.txt"),
        *(("few.tsv", p) for p in ("pool", "pool.txt.gz", "folder.txt", "-")),
    ]:
        run("train", corpus, "--unlabelled", path, input=lines)
        assert_same_model(Classifier.load("textnb.model"), expected, pool[:10])


@pytest.mark.parametrize(("path", "cause"), [("typo.txt", "no such file"), ("other.csv", "no column 'text'")])
def test_unlabelled_texts_that_cannot_be_read_save_no_model(here, spam, path, cause):
    _write_few("few.tsv", spam)
    Path("other.csv").write_text("id,body\n1,hello there\n")
    assert cause in run("train", "few.tsv", "--text-column", "text", "--unlabelled", path, code=1).stderr
    assert not Path("textnb.model").exists()


def test_a_pruned_model_still_keeps_its_guesses_apart(spam, tmp_path):
    clf = Classifier(tune=False).fit(*spam[0], unlabelled=spam[1][0][:60])
    before = repr(clf)
    clf.prune().save(tmp_path / "m")
    clf = Classifier.load(tmp_path / "m")
    assert repr(clf) == before
    with pytest.raises(TextnbError, match="before the model was pruned"):
        [*map(clf.forget, spam[1][0][:60])]
    for text in spam[1][0][:60]:
        assert (clf.learn(text, "other"), clf.classify(text).label, clf.forget(text)) == (
            "new",
            "other",
            True,
        )
    assert repr(clf) == before
    assert_same_model(clf, Classifier.load(tmp_path / "m"), spam[1][0][:10])


def test_a_bare_string_of_unlabelled_texts_is_refused_by_name():
    with pytest.raises(TextnbError, match="unlabelled must be a list"):
        Classifier().fit(["x", "y"], ["a", "b"], unlabelled="pool.txt")


def test_errors_about_the_automatic_threshold_name_the_cause():
    with pytest.raises(TextnbError, match='or "auto"'):
        Classifier().classify("win", threshold="automatic")


def test_a_label_with_one_document_counts_as_missed(here):
    rows = ["text,label", "win cash,spam", "win now,spam", "lunch now,ham", "lunch soon,ham"]
    for more, warned in [([], False), (["rain,weather", "goal,sport"], True)]:
        Path("t.csv").write_text("\n".join(rows + more))
        assert ("the 2 labels with only one document" in run("train", "t.csv").stderr) == warned
        assert estimate(Classifier.load("textnb.model")) == pytest.approx(4 / (4 + len(more)))


def test_evaluate_says_what_was_turned_away_even_if_all_else_was_answered(here):
    Path("t.csv").write_text("text,label\nwin cash,spam\nwin now,spam\nlunch now,ham\nlunch soon,ham")
    Path("other.csv").write_text("text\nnow\n")
    run("train", "t.csv")
    shown = run("evaluate", "t.csv", "--out-of-scope", "other.csv", "--threshold", "auto").stdout
    assert "Answered 4 of 4, and 100.0% of those rightly. Turned away 100.0%" in shown
