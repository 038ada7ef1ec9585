"""Naive Bayes blended with an SVM."""

import sys

import pytest
from support import assert_explained, python, starter

from textnb import Classifier, TextnbError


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
        assert_explained(refined, text)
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
