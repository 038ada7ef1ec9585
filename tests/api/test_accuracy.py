"""The promised figures, on public data. scripts/benchmark.py prints them."""

import random
from itertools import pairwise

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold
from support import text_set

from textnb import Classifier

# The better of scikit-learn's MultinomialNB and ComplementNB.
PEER = {
    "sms-en": 98.9, "sms-zh": 98.2, "news-zh": 84.6, "newsgroups": 81.8, "reuters": 95.5,
    "reviews-en": 78.3, "reviews-zh": 87.6, "intents-en": 84.5, "intents-zh": 81.6,
}  # fmt: skip


def accuracy_and_calibration_error(clf, texts, labels):
    probabilities = clf.predict_proba(texts)
    top, right = probabilities.max(axis=1), clf.classes_[probabilities.argmax(axis=1)] == labels
    gaps = np.bincount(np.minimum(top * 15, 14).astype(int), top - right)
    return 100 * right.mean(), np.abs(gaps).sum() / len(top)


@pytest.mark.slow
@pytest.mark.parametrize(("refine", "mean"), [(False, 90.0), (True, 91.2)])
def test_accurate_and_calibrated_with_no_option(data, refine, mean):
    figures = []
    for name, peer in PEER.items():
        clf = Classifier(refine=refine).fit(*text_set(data, name, "train"))
        figures.append(accuracy_and_calibration_error(clf, *text_set(data, name, "test")))
        assert figures[-1][0] >= peer - 0.5, name
    accuracy, calibration_error = np.mean(figures, axis=0)
    assert accuracy >= mean
    assert calibration_error <= (0.035 if refine else 0.017)


def test_a_threshold_turns_away_out_of_scope_queries(data):
    clf = Classifier().fit(*text_set(data, "intents-en", "train"))
    inside, outside = (
        clf.predict_proba(text_set(data, "intents-en", split)[0]).max(axis=1)
        for split in ("test", "out-of-scope-test")
    )
    assert (outside < np.quantile(inside, 0.05)).mean() >= 0.6


@pytest.mark.slow
def test_wang_and_mannings_figure(data):
    """Binarised multinomial naive Bayes on words and pairs, alpha 1, 10 folds: 79.0."""
    splits = [text_set(data, "reviews-en", split) for split in ("train", "test")]
    texts, labels = (np.array([*a, *b], object) for a, b in zip(*splits, strict=True))

    def features(text):
        words = text.split()
        return {*words, *map(" ".join, pairwise(words))}

    right = 0
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(texts, labels):
        clf = Classifier.textbook(tokenizer=features).fit(texts[train], labels[train])
        right += (clf.predict(texts[test]) == labels[test]).sum()
    assert 100 * right / len(texts) == pytest.approx(79.0, abs=0.8)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["intents-en", "intents-zh"])
def test_a_model_built_by_learn_alone_is_close_to_a_tuned_one(data, name):
    train, test, clf = text_set(data, name, "train"), text_set(data, name, "test"), Classifier()
    for text, label in zip(*train, strict=True):
        clf.learn(text, label)
    accuracy, calibration_error = accuracy_and_calibration_error(clf, *test)
    assert accuracy >= accuracy_and_calibration_error(Classifier().fit(*train), *test)[0] - 2
    assert calibration_error <= 0.08


@pytest.mark.slow
@pytest.mark.parametrize("refine", [False, True])
def test_labels_learned_after_fit_are_nearly_as_good(data, refine):
    (texts, labels), (tests, truth) = (
        map(np.array, text_set(data, "intents-en", s)) for s in ("train", "test")
    )
    withheld = random.Random(0).sample(sorted({*labels}), 15)
    late, asked = np.isin(labels, withheld), np.isin(truth, withheld)
    grown = Classifier(refine=refine).fit(texts[~late], labels[~late])
    for text, label in zip(texts[late], labels[late], strict=True):
        grown.learn(text, label)
    refit = Classifier(refine=refine).fit(texts, labels)
    recall, full = (
        accuracy_and_calibration_error(clf, tests[asked], truth[asked])[0] for clf in (grown, refit)
    )
    assert recall >= full - 5
