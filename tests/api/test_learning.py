from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_same_model

from textnb import Classifier, TextnbError


def test_a_taught_text_gets_its_label_whatever_the_probabilities():
    clf = Classifier().fit([f"cheap pills {n}" for n in range(50)] + ["lunch"], ["spam"] * 50 + ["ham"])
    assert not clf.classify("lunch").taught
    before = clf.classify("cheap pills").probabilities["ham"]
    assert clf.learn("cheap pills", "ham") == "new"
    p = clf.classify("Cheap  PILLS", threshold=1)
    assert (p.label, p.best, p.taught, p.reason) == ("ham", "spam", True, None)
    assert p.probabilities["ham"] > before
    assert list(clf.predict(["cheap pills"])) == ["ham"]
    clf.forget("cheap pills")
    assert clf.classify("cheap pills").label == "spam"


def test_learning_what_fit_knew_makes_it_taught():
    clf = Classifier().fit(["a", "b"], ["x", "y"])
    assert clf.learn("a", "x") == "known"
    assert clf.classify("a").taught


def test_fit_replaces_all_that_was_known():
    clf = Classifier()
    clf.learn("old", "gone")
    assert_same_model(clf.fit(["win", "lunch"], ["a", "b"]), Classifier().fit(["win", "lunch"], ["a", "b"]))
    assert not clf.forget("old")


def test_a_new_label_takes_nothing_over_from_a_forgotten_one():
    clf = Classifier("bernoulli", tune=False).fit(["win cash", "lunch", "发票"], ["b", "c", "d"])
    clf.classify("win")
    clf.forget("win cash")
    clf.learn("free now", "z")
    assert_same_model(
        clf, Classifier("bernoulli", tune=False).fit(["free now", "lunch", "发票"], ["z", "c", "d"])
    )


def test_a_failed_call_changes_nothing():
    clf = Classifier().fit(["win", "lunch"], ["a", "b"])
    for call in (
        lambda: clf.learn("cash", 1),
        lambda: clf.partial_fit(["cash"], [1]),
        lambda: clf.partial_fit(["cash", None], ["a", "a"]),
        lambda: clf.fit(["cash", "now"], ["a"]),
    ):
        with pytest.raises(TextnbError):
            call()
    assert_same_model(clf, Classifier().fit(["win", "lunch"], ["a", "b"]))


def test_teaching_an_empty_text_labels_no_other():
    clf = Classifier(stop_words=["the"]).fit(["win", "lunch"], ["a", "b"])
    assert [clf.learn("", "a"), clf.learn(" ", "a"), clf.classify("the").reason] == [
        "new",
        "known",
        "no-evidence",
    ]


@pytest.mark.parametrize("step", ["bayes.counts.Counts._recount", "model.sums.Vocabulary.plus"])
def test_an_interrupted_lesson_is_not_half_learned(monkeypatch, step):
    def new():
        return Classifier("bernoulli", tune=False).fit(["win cash", "lunch"], ["a", "b"])

    def interrupt(*_):
        raise KeyboardInterrupt

    clf = new()
    clf.classify("win")
    with monkeypatch.context() as patch:
        patch.setattr(f"textnb.{step}", interrupt)
        with pytest.raises(KeyboardInterrupt):
            clf.learn("win cash", "c")
    assert_same_model(clf, new())
    assert clf.forget("win cash")
    assert list(clf.classes_) == ["b"]


def test_predict_proba_holds_no_lock_while_it_reads_the_texts():
    clf = Classifier().fit(["win", "lunch"], ["a", "b"])

    def texts():
        yield "win"
        with ThreadPoolExecutor(1) as pool:
            pool.submit(clf.learn, "tea", "c").result(timeout=60)
        yield "tea"

    assert clf.predict_proba(texts()).shape == (2, 2)
