import math
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, assert_same_model, python, run, starter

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


@pytest.mark.parametrize(
    ("other", "named"),
    [
        (Classifier(char_ngrams=False), "char_ngrams"),
        (Classifier(tokenizer="whitespace"), "tokenizer"),
        (Classifier(user_words=["开会啦"]), "user_words"),
        (Classifier(stop_words=["the"]), "stop_words"),
        (Classifier.textbook(), "textbook"),
    ],
)
def test_merge_names_the_setting_that_differs(other, named):
    with pytest.raises(TextnbError, match=named):
        Classifier.merge([Classifier(), other])


def test_merge_takes_the_first_tuning_and_leaves_its_inputs_alone():
    first, second = (
        Classifier("bernoulli", 2.0, tune=False).fit(["win"], ["a"]),
        Classifier().fit(["lunch"], ["b"]),
    )
    merged = Classifier.merge([first, second])
    assert_same_model(merged, Classifier("bernoulli", 2.0, tune=False).fit(["win", "lunch"], ["a", "b"]))
    merged.learn("cash", "c")
    assert list(first.classes_) == ["a"]


def test_models_taught_different_labels_leave_the_text_untaught():
    first, second = Classifier(), Classifier()
    first.learn("win", "a"), second.learn("win", "b"), second.learn("lunch", "b")
    merged = Classifier.merge([first, second])
    assert (merged.classify("win").taught, merged.classify("lunch").taught) == (False, True)


def test_prune_drops_rare_features_and_seals_the_documents():
    clf = Classifier.textbook().fit(["win win cash", "lunch lunch lunch now"], ["spam", "ham"]).prune()
    assert_same_model(clf, Classifier.textbook().fit(["win win", "lunch lunch lunch"], ["spam", "ham"]))
    with pytest.raises(TextnbError, match="pruned"):
        clf.forget("win win cash")
    with pytest.raises(TextnbError, match="pruned"):
        Classifier.merge([clf])
    assert not clf.forget("never seen")
    assert clf.learn("win win cash", "ham") == "new"
    assert clf.forget("win win cash")
    assert [p.known for p in clf.prune(1, max_features=1).classify_many(["win", "lunch"])] == [0, 1]


@pytest.fixture
def refined():
    return Classifier(refine=True).fit(*starter("topics"))


def test_a_refined_model_keeps_learning_and_explains_itself(refined):
    texts = ["the knitting needles and wool", "央行 interest rates", "knitting 比赛 in the final"]
    before = refined.predict_proba(texts)
    lessons = ["knitting with wool", "new knitting needles", "wool for the knitting club"]
    for lesson in lessons:
        refined.learn(lesson, "crafts")
    assert refined.classify(texts[0]).label == "crafts"
    for text in texts:
        why, p = refined.explain(text), refined.classify(text).probabilities
        assert sum(weight for _, weight in why.evidence) == pytest.approx(
            math.log(p[why.best] / p[why.rival])
        )
    assert all(map(refined.forget, lessons))
    assert refined.predict_proba(texts) == pytest.approx(before)
    with pytest.raises(TextnbError, match="refined"):
        Classifier.merge([refined])


def test_a_refined_explanation_leaves_only_the_bias_unnamed(refined):
    first, second = (refined.explain(f"央行 interest rates{end}") for end in ("", " bank"))
    assert (first.best, first.rival) == (second.best, second.rival)
    assert dict(first.evidence)["(refinement)"] == pytest.approx(dict(second.evidence)["(refinement)"])


def test_classifying_with_a_refined_model_needs_no_scikit_learn(refined, tmp_path):
    refined.prune().save(tmp_path / "m")
    code = """
import sys, textnb
sys.modules["sklearn"] = None
print(textnb.Classifier.load(sys.argv[1]).classify("interest rates").probability)
"""
    assert float(python(code, tmp_path / "m")) == refined.classify("interest rates").probability


def test_refining_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(TextnbError, match='"sklearn" extra'):
        Classifier(refine=True).fit(["a"], ["x"])


@pytest.mark.parametrize("texts", [["a", "b"], ["", ""], ["a", "a"], ["a", "b", "a", "", "c"]])
def test_refining_survives_a_corpus_too_small_to_test_on(texts):
    clf = Classifier(refine=True).fit(texts, [n % 2 for n in range(len(texts))])
    assert clf.predict_proba(["a", ""]).sum(axis=1) == pytest.approx([1, 1])


def test_teaching_an_empty_text_labels_no_other():
    clf = Classifier(stop_words=["the"]).fit(["win", "lunch"], ["a", "b"])
    assert [clf.learn("", "a"), clf.learn(" ", "a"), clf.classify("the").reason] == [
        "new",
        "known",
        "no-evidence",
    ]


@pytest.mark.parametrize("step", ["bayes.counts.Counts._recount", "model.vocabulary.Vocabulary.plus"])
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


def test_after_a_prune_a_training_text_is_not_counted_again(here):
    texts, labels = starter("topics")
    Classifier().fit(texts, labels).prune().save("textnb.model")
    clf = Classifier.load("textnb.model")
    assert clf.learn(texts[0], labels[0]) == "known"
    assert clf.classify(texts[0]).taught
    assert [clf.learn(texts[0], "other"), clf.learn(texts[0], labels[0])] == ["new", "moved"]
    assert_same_model(clf, Classifier.load("textnb.model"), texts[:5])
    assert "flatters" in run("evaluate", "starter:topics").stderr


def test_a_model_that_release_1_pruned_counts_no_training_text_again():
    clf = Classifier.load(ROOT / "tests/promises/format-1/pruned.model")
    text = "Late header sends the home side into the cup final after a tense second half"
    assert clf.learn(text, "sports") == "known"


def test_predict_proba_holds_no_lock_while_it_reads_the_texts():
    clf = Classifier().fit(["win", "lunch"], ["a", "b"])

    def texts():
        yield "win"
        with ThreadPoolExecutor(1) as pool:
            pool.submit(clf.learn, "tea", "c").result(timeout=60)
        yield "tea"

    assert clf.predict_proba(texts()).shape == (2, 2)
