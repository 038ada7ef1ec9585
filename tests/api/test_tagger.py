import json
import math
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from support import PROBES, assert_same_model, bag_of_letters, facts, records, run, starter, texts

from textnb import Classifier, Tagger, TextnbError
from textnb.bayes.one_against_rest import fit_logistic

corpora = st.lists(st.tuples(texts, st.lists(st.sampled_from("abc"), max_size=3)), min_size=1, max_size=8)
distinct = corpora.map(lambda pairs: [(f"{text} id{n}", labels) for n, (text, labels) in enumerate(pairs)])
ENCODERS = pytest.mark.parametrize("encoder", [None, bag_of_letters], ids=["counts", "encoder"])


def counted(pairs, encoder=None):
    tagger = Tagger(tune=False, char_ngrams=True, encoder=encoder)
    return tagger.partial_fit([text for text, _ in pairs], [labels for _, labels in pairs])


@pytest.fixture(scope="module")
def mixed():
    """Pairs of starter headlines, joined, with the topics of both."""
    rows, chance = [*zip(*starter("topics"), strict=True)], random.Random(0)
    chosen = [chance.sample(rows[n % 2 :: 2], chance.choice([1, 2])) for n in range(600)]
    pairs = [(" ".join(text for text, _ in some), sorted({label for _, label in some})) for some in chosen]
    return [[*zip(*pairs[half::2], strict=True)] for half in (0, 1)]


def test_a_probability_matches_hand_arithmetic():
    tagger = Tagger(tune=False, tokenizer=lambda text: [text], char_ngrams=False)
    tagger.fit(["x", "x", "y", "y"], [["a"], ["a", "b"], ["b"], []])

    def logit(p):
        return math.log(p / (1 - p))

    rate = (2 + 0.5) / (4 + 1)
    p = (2 + 3 * rate) / (2 + 3)
    # "x" is three features: the word, and its pairs with the two ends of the text.
    score = 3 * (logit(p) - logit(rate)) * abs(p - rate) / (3 + 1) ** 0.3
    assert logit(tagger.classify("x").probabilities["a"]) == pytest.approx(
        1.9 * score + 0.8 * logit(rate) - 1
    )


def test_logistic_regression_equals_scikit_learns():
    from sklearn.linear_model import LogisticRegression

    chance = np.random.default_rng(0)
    inputs = chance.normal(size=(500, 3))
    truth = inputs @ [2, -1, 0] + chance.logistic(size=500) > 0
    # A prior of spread 2 is one of spread 1 on inputs twice as large.
    theirs = 2 * LogisticRegression(fit_intercept=False, tol=1e-8).fit(2 * inputs, truth).coef_
    assert fit_logistic(inputs[None], truth[None], (0, 0, 0), 2) == pytest.approx(theirs, abs=0.02)


@ENCODERS
@given(distinct, st.randoms())
@pytest.mark.slow
def test_learning_in_any_order_equals_counting_and_merging(encoder, pairs, chance):
    taught, whole = counted([], encoder), counted(pairs, encoder)
    for text, labels in chance.sample(pairs, len(pairs)):
        taught.learn(text, ["c", "d"])
        assert taught.learn(text, labels) == "moved"
        assert taught.learn(text, labels[::-1]) == "known"
        assert sorted(taught.classify(text).labels) == sorted({*labels})
    assert_same_model(taught, whole)
    assert_same_model(Tagger.merge([counted(pairs[:2], encoder), counted(pairs[2:], encoder)]), whole)


@ENCODERS
@given(corpora, texts, st.lists(st.sampled_from("abd")))
def test_forgetting_undoes_learning(encoder, pairs, text, labels):
    tagger = counted(pairs, encoder)
    assert tagger.learn(f"{text} new", labels) == "new"
    assert tagger.forget(f"{text} new")
    assert_same_model(tagger, counted(pairs, encoder))


@ENCODERS
@given(corpora)
def test_any_corpus_can_be_tuned_on_stored_and_explained(encoder, pairs):
    tagger = Tagger(encoder=encoder).fit(*zip(*pairs, strict=True))
    assert_same_model(pickle.loads(pickle.dumps(tagger)), tagger)
    for label, p in tagger.classify(PROBES[-4]).probabilities.items():
        why = tagger.explain(PROBES[-4], label)
        assert 1 / (1 + math.exp(-why.gap)) == pytest.approx(p)
        assert sum(weight for _, weight in why.evidence) == pytest.approx(why.gap, abs=1e-9)


def test_a_file_is_shared_and_takes_numbers_as_labels(tmp_path):
    with Tagger.open(tmp_path / "m") as first, Tagger.open(tmp_path / "m") as second:
        assert first.classify("a").reason == "untrained"
        first.learn("nothing", []), first.learn("crash", [1, 2]), second.learn("refund", ["2.0", 3])
        assert (first.classes_.tolist(), sorted(first.classify("refund").labels)) == ([1, 2, 3], [2, 3])
        assert_same_model(Tagger.load(tmp_path / "m"), second, ["crash", "nothing much"])
    with pytest.raises(TextnbError, match="multi-label"):
        Classifier.load(tmp_path / "m")
    with pytest.raises(TextnbError, match="must be a list"):
        Tagger().learn("crash", "bug")


def test_it_is_tuned_calibrated_and_can_say_none(mixed):
    (train, labels), (tests, truth) = mixed
    tagger = Tagger().fit(train, labels)
    true = np.array([[label in some for label in tagger.classes_] for some in truth])
    assert tagger.predict_proba(tests).mean() == pytest.approx(true.mean(), abs=0.08)
    assert (
        f1_score(
            true, [[label in s for label in tagger.classes_] for s in tagger.predict(tests)], average="micro"
        )
        > 0.6
    )
    assert len(tagger.classify(tests[0], threshold=0).labels) == 6
    assert (tagger.classify("qqqq").labels, tagger.classify("qqqq").reason) == ([], "no-evidence")


def test_the_commands(here):
    rows = [
        "app crashes,bug",
        "refund me,refund",
        'crashes so refund me,"bug, refund"',
        "it crashes,bug",
        "hello,",
    ]
    Path("t.csv").write_text("\n".join(["text,label", *rows]))
    assert "--multi-label" in run("train", "t.csv", code=1).stderr
    assert "5 documents, 2 labels" in run("train", "t.csv", "--multi-label").stdout
    assert records("learn", "bug|urgent", "--text", "boom")[0]["result"] == "new"
    assert sorted(records("classify", "--text", "boom")[0]["labels"]) == ["bug", "urgent"]
    assert "urgent" in run("classify", "--text", "boom", "--format", "table").stdout
    assert sorted(why["best"] for why in records("explain", "--text", "boom")) == ["bug", "urgent"]
    assert "over not bug" in run("explain", "--text", "crashes", "--format", "table").stdout
    assert [records("learn", "", "--text", "boom")[0]["result"], *facts("info")["documents"]] == [
        "moved",
        "bug",
        "refund",
    ]
    assert "crashes" in run("info").stdout
    assert {record["result"] for record in records("learn", "--corpus", "t.csv")} == {"known"}
    run("classify", "t.csv", "-o", "out.csv")
    assert '"bug, refund"' in Path("out.csv").read_text().splitlines()[3].partition('refund",')[2].replace(
        "refund, bug", "bug, refund"
    )
    requests = [
        {"op": "learn", "text": "x", "label": ["a", "b"]},
        {"op": "classify", "text": "x"},
        {"op": "explain", "text": "x", "label": "b"},
    ]
    learned, tags, why = map(
        json.loads, run("pipe", input="\n".join(map(json.dumps, requests))).stdout.splitlines()
    )
    assert (learned["outcome"], sorted(tags["labels"]), why["best"]) == ("new", ["a", "b"], "b")
    for refused in (
        ["prune"],
        ["classify", "t.csv", "--copy-to", "x"],
        ["evaluate", "t.csv", "--report", "r.html"],
    ):
        assert "multi-label" in run(*refused, code=1).stderr
    assert "multi-label and refine" in run("train", "t.csv", "--multi-label", "--refine", code=2).stderr


def test_evaluate_equals_scikit_learn(here, mixed):
    for name, rows in zip(("train", "test"), mixed, strict=True):
        lines = (json.dumps({"text": text, "labels": labels}) for text, labels in zip(*rows, strict=True))
        Path(f"{name}.jsonl").write_text("\n".join(lines))
    run("train", "train.jsonl", "--multi-label")
    figures, tagger = facts("evaluate", "test.jsonl"), Tagger.load("textnb.model")
    true, found = (
        [[label in s for label in tagger.classes_] for s in side]
        for side in (mixed[1][1], tagger.predict(mixed[1][0]))
    )
    for average in ("micro", "macro"):
        assert figures[f"{average}_f1"] == pytest.approx(f1_score(true, found, average=average))
    assert [row["f1"] for row in figures["labels"].values()] == pytest.approx(
        f1_score(true, found, average=None)
    )
    assert "Micro F1" in run("evaluate", "train.jsonl", "--multi-label", "--folds", 2).stdout


def test_labels_are_written_alike_wherever_they_are_given(here):
    Path("a.txt").write_text("crash")
    run("train", "bug, urgent=a.txt", "--multi-label")
    assert facts("info")["documents"] == {"bug": 1, "urgent": 1}
    for label, expected in [("bug|new", ["bug", "new"]), ("", [])]:
        requests = [{"op": "learn", "text": "x", "label": label}, {"op": "classify", "text": "x"}]
        reply = run("pipe", input="\n".join(map(json.dumps, requests))).stdout.splitlines()[1]
        assert sorted(json.loads(reply)["labels"]) == expected


def test_columns_of_flags_are_not_learned_under_one_label(here):
    Path("t.csv").write_text("text,bug,refund\napp crashes,1,0\nrefund me,0,1\n")
    run("train", "t.csv", "--multi-label")
    assert "learn --corpus t.csv" in run("learn", "bug", "t.csv", code=1).stderr
    assert facts("info")["documents"] == {"bug": 1, "refund": 1}


def test_labels_of_the_wrong_shape_are_refused_by_name():
    matrix = [[1, 0, 0], [0, 1, 1]]
    for model, labels, cause in [
        (Tagger(), matrix, "row of 0 and 1"),
        (Tagger(), np.array(matrix), "inverse_transform"),
        (Classifier(), [["a"], ["a", "b"]], "Tagger"),
    ]:
        with pytest.raises(TextnbError, match=cause):
            model.fit(["x", "y"], labels)
    assert Tagger().fit(["x", "y"], [[0, 1], [1]]).classes_.tolist() == [0, 1]


def test_the_commands_say_what_may_mislead(here):
    Path("t.csv").write_text("text,label\napp crashes,bug\nrefund me,refund\nboth,bug|refund\n")
    Path("thin.csv").write_text("text,label\nslow,speed\nhello,\nnot read yet,\n")
    assert "audit, label" in run("audit", "t.csv", code=1).stderr
    advised = run("train", "t.csv", "--multi-label").stdout.split("`")[1].split()[1:]
    assert "is not used" in run(*advised, "t.csv", "--folds", 2, "-m", "textnb.model").stderr
    told = run("evaluate", "thin.csv").stderr
    assert "2 of 3 rows have no label" in told
    assert "lacks 1 label of the corpus: 'speed'" in told


def test_lessons_can_start_one(here):
    Path("t.csv").write_text("text,label1,label2\ncrash,bug,urgent\nhello,,\n")
    started = run("learn", "", "--text", "hello", "--multi-label", "-m", "typed")
    assert "Started a new multi-label model" in started.stderr
    run("learn", "bug, urgent", "--text", "crash", "-m", "typed")
    run("learn", "--corpus", "t.csv", "--multi-label", "-m", "table")
    lessons = [("bad", [["a"]]), ("hello", []), ("crash", ["bug", "urgent"])]
    requests = (json.dumps({"op": "learn", "text": text, "label": label}) for text, label in lessons)
    run("pipe", "-m", "piped", input="\n".join(requests))
    expected = Tagger()
    expected.learn("hello", []), expected.learn("crash", ["bug", "urgent"])
    for name in ("typed", "table", "piped"):
        assert_same_model(Tagger.load(name), expected, ["crash now", "hello there"])

    assert "learn --corpus t.csv" in run("learn", "bug", "t.csv", "--multi-label", code=1).stderr
    assert not Path("textnb.model").exists()
    run("learn", "bug", "--text", "crash")
    assert "multi-label" in run("learn", "bug", "--text", "boom", "--multi-label", code=1).stderr
