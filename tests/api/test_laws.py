"""What holds for every variant and every corpus."""

import math
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PROBES, VARIANTS, assert_same_model, columns, corpora, distinct_corpora, texts

from textnb import Classifier

KINDS = {variant: lambda variant=variant: Classifier(variant, tune=False) for variant in VARIANTS}
KINDS["textbook"] = Classifier.textbook
pytestmark = pytest.mark.parametrize("new", KINDS.values(), ids=KINDS)
few = settings(max_examples=20)


@few
@given(distinct_corpora, st.randoms(use_true_random=False))
def test_learning_one_by_one_in_any_order_equals_fit(new, pairs, chance):
    clf = new()
    for text, label in chance.sample(pairs, len(pairs)):
        assert clf.learn(text, label) == "new"
        clf.classify("win")  # Whatever it caches must keep up.
    assert_same_model(clf, new().fit(*columns(pairs)))


@few
@given(corpora, texts, st.sampled_from("abz"))
def test_forget_undoes_learn(new, pairs, text, label):
    clf = new().fit(*columns(pairs))
    clf.learn(f"{text} unseen", label)
    clf.classify("win")
    assert clf.forget(f"{text} unseen")
    assert_same_model(clf, new().fit(*columns(pairs)))


@few
@given(distinct_corpora, st.integers(1, 3))
def test_every_copy_given_to_fit_can_be_moved_and_forgotten(new, pairs, copies):
    (text, _), *rest = pairs
    clf = new().fit(*columns([(text, "a"), *[(text, "b")] * copies, *rest]))
    assert clf.learn(text, "z") == "moved"
    assert clf.learn(text, "z") == "known"
    assert_same_model(clf, new().fit(*columns([*[(text, "z")] * (copies + 1), *rest])))
    assert clf.forget(text)
    assert not clf.forget(text)
    assert_same_model(clf, new().fit(*columns(rest)))


@few
@given(corpora, corpora)
def test_merge_and_partial_fit_equal_training_on_the_concatenation(new, first, second):
    whole = new().fit(*columns(first + second))
    merged = Classifier.merge([new().fit(*columns(first)), new().fit(*columns(second))])
    grown = new().fit(*columns(first)).partial_fit(*columns(second))
    for _ in range(2):
        assert_same_model(merged, whole)
        assert_same_model(grown, whole)
        for clf in (whole, merged, grown):
            clf.forget(second[0][0])


@few
@given(corpora, corpora)
def test_load_undoes_save_and_so_does_pickle(new, tmp_path_factory, pairs, lessons):
    clf, path = new().fit(*columns(pairs)), tmp_path_factory.mktemp("laws") / "m"
    for text, label in lessons:
        clf.learn(text, label)
    clf.forget(pairs[0][0])
    clf.save(path)
    for copy in (Classifier.load(path), pickle.loads(pickle.dumps(clf))):
        assert_same_model(copy, clf)
        assert [copy.classify(text).taught for text, _ in lessons] == [
            clf.classify(t).taught for t, _ in lessons
        ]


@few
@given(corpora)
def test_batch_equals_single(new, pairs):
    clf = new().fit(*columns(pairs))
    for text, many, row in zip(PROBES, clf.classify_many(PROBES), clf.predict_proba(PROBES), strict=True):
        one = clf.classify(text)
        assert (one.label, one.reason, one.known) == (many.label, many.reason, many.known)
        assert [one.probabilities[label] for label in clf.classes_] == pytest.approx(row, abs=1e-12)
        assert sum(row) == pytest.approx(1)


@few
@given(corpora, texts | st.text())
def test_evidence_adds_up_to_the_gap(new, pairs, text):
    clf = new().fit(*columns([*pairs, ("win", "a"), ("lunch", "b")]))
    why, probabilities = clf.explain(text), clf.classify(text).probabilities
    assert why.gap == pytest.approx(math.log(probabilities[why.best] / probabilities[why.rival]), abs=1e-9)
    assert sum(weight for _, weight in why.evidence) == pytest.approx(why.gap, abs=1e-9)
    assert [probabilities[why.best], probabilities[why.rival]] == pytest.approx([*probabilities.values()][:2])
