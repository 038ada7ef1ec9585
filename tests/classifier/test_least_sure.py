import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import columns, corpora, starter, texts

from textnb import Classifier, TextnbError


@given(corpora, st.lists(texts, max_size=8), st.integers(0, 10))
def test_the_answer_is_the_start_of_one_order_of_all_positions(corpus, pool, n):
    clf = Classifier(tune=False).fit(*columns(corpus))
    order = clf.least_sure(pool, len(pool))
    assert sorted(order) == [*range(len(pool))]
    assert clf.least_sure(iter(pool), n) == order[:n]


def test_the_smallest_margins_come_first_across_batches():
    known, labels = starter("topics")
    clf = Classifier().fit(known[::3], labels[::3])
    pool = [f"{text} no{n}" for n, text in enumerate(known * 6)]
    second, best = np.sort(clf.predict_proba(pool))[:, -2:].T
    margins = (best - second)[clf.least_sure(pool, 300)]
    np.testing.assert_allclose(margins, np.sort(best - second)[:300], atol=1e-12)


def test_what_would_teach_nothing_comes_last():
    clf = Classifier().fit(["win cash", "win lunch", "lunch at noon"], ["spam", "spam", "ham"])
    pool = ["", "win  LUNCH", "cash at", {"text": "CASH AT"}, "win cash cash now"]
    order = clf.least_sure(pool, 9)
    assert (order[:2], {*order[2:4]}, order[4:]) == ([2, 4], {1, 3}, [0])


def test_an_empty_model_draws_from_the_whole_of_a_sorted_pool():
    pool, labels = zip(*sorted(zip(*starter("topics"), strict=True), key=lambda row: row[1]), strict=True)
    drawn = Classifier().least_sure(pool, 40)
    assert {labels[n] for n in drawn} == {*labels}
    assert Classifier().least_sure(pool, 40) == drawn != Classifier(seed=1).least_sure(pool, 40)


def test_a_model_of_one_label_looks_for_something_else():
    clf = Classifier().fit(["win cash now"], ["spam"])
    assert clf.least_sure(["win cash", "lunch at noon", "win a lunch"], 3) == [1, 2, 0]


@pytest.mark.parametrize(("pool", "n"), [(["a"], -1), (["a"], 0.5), ("a text", 1), ([None], 1)])
def test_bad_arguments_are_refused(pool, n):
    with pytest.raises(TextnbError):
        Classifier().least_sure(pool, n)
