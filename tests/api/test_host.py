"""Fitting into other people's programs."""

import enum
import itertools
import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import assert_same_model, python, starter

from textnb import Classifier, TextnbError
from textnb.sklearn import TextClassifier

TEXTS, LABELS = ["win cash", "恭喜中奖", "lunch now"], [1, 1, 0]


@pytest.mark.parametrize("wrap", [tuple, iter, np.array, lambda values: pd.Series(values, index=[7, 3, 5])])
@pytest.mark.parametrize("labels", [LABELS, ["b", "b", "a"]])
def test_any_column_will_do_and_labels_come_back_as_python_values(wrap, labels):
    clf = Classifier().fit(wrap(TEXTS), wrap(labels))
    assert_same_model(clf, Classifier().fit(TEXTS, labels))
    assert clf.predict(wrap(TEXTS)).tolist() == labels
    assert type(clf.classify("win").label) is type(labels[0])


def test_an_enum_member_is_its_value():
    kind = enum.Enum("Kind", {"SPAM": "spam"}, type=str)
    assert Classifier().fit(["win"], [kind.SPAM]).classes_.tolist() == ["spam"]


@pytest.mark.parametrize("call", ["classify_many", "predict", "predict_proba"])
def test_one_text_for_many_names_the_single_call(call):
    with pytest.raises(TypeError, match="call classify") as caught:
        getattr(Classifier().fit(TEXTS, LABELS), call)("hello")
    assert isinstance(caught.value, TextnbError)


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        (["a", "b"], ["x"], "only 1 labels"),
        (["a"], ["x", "y"], "only 1 texts"),
        (["a", np.nan], ["x", "y"], "position 1.*missing"),
        ([b"a"], ["x"], "Decode"),
        (["a", "b"], ["x", 1], "all str or all int"),
        (["a"], [None], "label"),
        (["a"], [0.5], "label"),
        (["a"], [["x", "y"]], "one str or int"),
        (pd.DataFrame({"text": ["a"]}), ["x"], "column"),
        (["a"] * 10_001, range(10_001), "10,000 labels"),
    ],
)
def test_bad_input_names_its_cause(texts, labels, cause):
    with pytest.raises(TextnbError, match=cause):
        Classifier().fit(texts, labels)


@pytest.mark.parametrize(
    "setting",
    [{"variant": "gauss"}, {"prior": "flat"}, {"tokenizer": "jieba"}, {"stop_words": "the"}, {"seed": "1"}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(TextnbError, match=next(iter(setting))):
        Classifier(**setting)


def test_classify_many_is_lazy():
    numbers = itertools.count()
    predictions = Classifier().fit(TEXTS, LABELS).classify_many(f"win {n}" for n in numbers)
    assert next(predictions).label == 1
    assert next(numbers) == 1


def test_memory_follows_the_counts_not_features_times_labels():
    tracemalloc.start()
    try:
        clf = Classifier(tune=False, char_ngrams=False)
        clf.fit((f"a{n} b{n} c{n}" for n in range(10_000)), (n % 2000 for n in range(10_000)))
        assert clf.classify("a17 b17").label == 17
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 70_000 * 2000 / 4  # A quarter of a byte for each cell of the dense matrix.


def test_a_classifier_can_be_sent_to_another_process():
    clf = Classifier(user_words=["恭喜中奖"]).fit(TEXTS, LABELS)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(clf.classify, TEXTS) == [*map(clf.classify, TEXTS)]


def test_threads_share_a_classifier():
    clf, texts = Classifier("bernoulli", tune=False), [f"win {n} cash{n % 7}" for n in range(300)]
    labels = [n % 5 for n in range(300)]
    with ThreadPoolExecutor(6) as pool:
        [*pool.map(lambda text, label: (clf.learn(text, label), clf.classify("win")), texts, labels)]
    assert_same_model(clf, Classifier("bernoulli", tune=False).fit(texts, labels))


def test_the_estimator_works_in_scikit_learn():
    texts, labels = starter("spam")
    pipeline = make_pipeline(
        FunctionTransformer(lambda some: [text.strip() for text in some]), TextClassifier()
    )
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    assert cross_val_score(pipeline, texts, labels, cv=folds, scoring="roc_auc").min() > 0.9
    grid = {"alpha": [0.3, 1e6]}
    search = GridSearchCV(TextClassifier(tune=False), grid, cv=folds).fit(pd.Series(texts), labels)
    assert search.best_params_ == {"alpha": 0.3}
    assert_same_model(search.best_estimator_.classifier_, Classifier(tune=False).fit(texts, labels))
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(texts)
    assert TextClassifier().partial_fit(TEXTS, LABELS).score(TEXTS, LABELS) == 1


def test_a_fork_beside_a_busy_thread_gets_a_working_classifier():
    code = """
import os, signal, threading, textnb, warnings
warnings.simplefilter("ignore", DeprecationWarning)
clf = textnb.Classifier().fit(["win", "lunch"], ["a", "b"])
done = threading.Event()
def busy():
    while not done.is_set():
        clf.classify("win " * 1000)
thread = threading.Thread(target=busy)
thread.start()
for _ in range(3):
    if not (child := os.fork()):
        signal.alarm(30)
        os._exit(clf.classify("win").label != "a")
    print(os.waitpid(child, 0)[1])
done.set()
"""
    assert python(code).split() == ["0"] * 3
