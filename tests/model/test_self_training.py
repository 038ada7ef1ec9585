"""Training on unlabelled texts beside a few labels."""

import gzip
import random
import re
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_model, columns, facts, records, run, starter, write_text

from textnb import Classifier, TextnbError


@pytest.fixture(scope="module")
def spam():
    pairs = [*zip(*starter("spam"), strict=True)]
    return columns(pairs[80:120]), columns(pairs[120:1500]), columns(pairs[1500:])


def test_unlabelled_texts_help_and_can_each_be_corrected(here, spam):
    few, (pool, truth), (tests, answers) = spam
    plain, clf = Classifier().fit(*few), Classifier().fit(*few, unlabelled=iter(pool + few[0] + pool))
    assert np.mean(clf.predict(tests) == answers) > np.mean(plain.predict(tests) == answers) + 0.02
    assert {clf.learn(text, label) for text, label in zip(pool[:50], truth, strict=False)} == {"new"}
    clf.save("textnb.model")
    run("forget", "--lines", write_text("pool.txt", "\n".join(pool)))
    clf = Classifier.load("textnb.model")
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
