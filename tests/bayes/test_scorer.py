"""A score is the same to the last bit with or without the table of weights, in a batch of any size."""

from bisect import bisect_left

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import starter

from textnb import Classifier
from textnb.bayes import scorer
from textnb.bayes import scoring as incidence
from textnb.core.arrays import HashIndex
from textnb.mail import MailFilter

TEXTS, LABELS = starter("topics")
QUERIES = [*(f"{text} unheard 饕餮 {text[:9]}" for text in TEXTS[::7]), "", "qqqq"]


def probabilities(model, queries):
    return [model.classify(query).probabilities for query in queries]


@pytest.fixture
def tables(monkeypatch):
    """Sets whether a new model makes its table at once, or never. It lists the tables made."""
    made, tabulated = [], scorer.Scorer._tabulated

    def choose(wanted):
        def table_of(self):
            made.append(tabulated(self) if wanted else None)
            return made[-1]

        monkeypatch.setattr(scorer, "_A_BATCH", 10**9)
        monkeypatch.setattr(scorer.Scorer, "_tabulated", table_of)
        return made

    return choose


@pytest.mark.parametrize("variant", ["weighted", "multinomial", "complement", "bernoulli", "robinson"])
def test_the_table_changes_no_score(tables, monkeypatch, variant):
    results = []
    for wanted in (False, True):
        made = tables(wanted)
        model = Classifier(variant, tune=False).fit(TEXTS, LABELS)
        model.learn("a lesson after training", "new")
        results.append([[one[label] for label in model.classes_] for one in probabilities(model, QUERIES)])
        monkeypatch.setattr(incidence, "_BLOCK", 1)
        for worth_scipy, sparsest in ((10**9, 0), (0, 0), (0, 10**9)):
            monkeypatch.setattr(incidence, "_WORTH_SCIPY", worth_scipy)
            monkeypatch.setattr(incidence, "_SPARSEST", sparsest)
            results.append(model.predict_proba(QUERIES).tolist())
        monkeypatch.setattr(incidence, "_WORTH_SCIPY", 10**9)
    assert made[-1] is not None
    assert all(result == results[0] for result in results)


def test_the_table_changes_no_stage_of_a_mail_model(tables):
    results = []
    for wanted in (False, True):
        made, mail = tables(wanted), MailFilter()
        for text, label in [*zip(TEXTS, LABELS, strict=True)][::4]:
            mail.learn(f"Subject: {text}\n\n{text}".encode(), "spam" if label == LABELS[0] else label)
        results.append(probabilities(mail, [f"Subject: x\n\n{query}".encode() for query in QUERIES]))
    assert made[-1] is not None
    assert results[0] == results[1]


def test_a_lesson_counts_at_once_in_a_model_that_has_its_table(tables):
    tables(True)
    model = Classifier(tune=False).fit(TEXTS, LABELS)
    assert model.classify("zzyzx").reason == "no-evidence"
    model.learn("zzyzx zzyzx road", "new")
    assert model.classify("zzyzx").best == "new"


hashes = st.lists(
    st.integers(0, 2**64 - 1) | st.integers(0, 9) | st.integers(2**64 - 9, 2**64 - 1), min_size=1
)


@given(hashes, hashes)
def test_the_index_finds_what_a_binary_search_does(held, others):
    ordered, wanted = sorted({*held}), [*held, *others]
    index = HashIndex(np.array(ordered, np.uint64))
    index._MANY = 0
    places, found = index.find(np.array(wanted, np.uint64))
    assert places.tolist() == [bisect_left(ordered, value) for value in wanted]
    assert found.tolist() == [value in held for value in wanted]
