import random
from collections import Counter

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


def test_each_choice_is_the_best_by_the_formula_worked_out_slowly(monkeypatch):
    monkeypatch.setattr("textnb.model.model.BATCH_DOCUMENTS", 25)
    chance = random.Random(0)
    sets = {frozenset(f"w{int(60 * chance.random() ** 2)}" for _ in range(5)) for _ in range(100)}
    every = sorted(" ".join(sorted(words)) for words in sets)
    chance.shuffle(every)
    known, pool = every[:20], every[20:]
    clf = Classifier.textbook(tokenizer="whitespace").fit(known, [n % 3 for n in range(20)])
    second, best = np.sort(clf.predict_proba(pool))[:, -2:].T
    uses, labelled = Counter(" ".join(pool).split()), Counter(" ".join(known).split())
    left = {*range(len(pool))}

    def worth(n):
        novelty = np.mean([np.log(uses[word]) / (1 + labelled[word]) ** 2 for word in pool[n].split()])
        return (1 - best[n] + second[n]) * (0.05 + novelty)

    for chosen in clf.least_sure(pool, len(pool)):
        assert worth(chosen) == pytest.approx(max(map(worth, left)))
        left.remove(chosen)
        labelled.update(pool[chosen].split())


def test_a_doubtful_text_comes_before_common_ones_that_are_clear():
    clf = Classifier().fit(*starter("spam"))
    clear = [f"Congratulations, you won a cash prize! Claim it now, {name}" for name in ("Al", "Bo", "Cy")]
    assert clf.least_sure([*clear, "qwzx"], 1) == [3]


def test_what_would_teach_nothing_comes_last():
    clf = Classifier().fit(["win cash", "win lunch", "lunch at noon"], ["spam", "spam", "ham"])
    pool = ["", "win  LUNCH", "cash at", {"text": "CASH AT"}, "win cash cash now"]
    order = clf.least_sure(pool, 9)
    assert (order[:2], {*order[2:4]}, order[4:]) == ([2, 4], {1, 3}, [0])


def test_an_empty_model_draws_from_the_whole_of_a_sorted_pool():
    pool, labels = zip(*sorted(zip(*starter("topics"), strict=True), key=lambda row: row[1]), strict=True)
    drawn = Classifier().least_sure(pool, 40)
    assert {labels[n] for n in drawn} == {*labels}
    assert Classifier().least_sure(pool, 40) == drawn


def test_a_model_of_one_label_looks_for_something_else():
    clf = Classifier().fit(["win cash now"], ["spam"])
    assert clf.least_sure(["win cash", "win now", "lunch at noon", "at noon"], 1)[0] in (2, 3)


@pytest.mark.parametrize(("pool", "n"), [(["a"], -1), (["a"], 0.5), ("a text", 1), ([None], 1)])
def test_bad_arguments_are_refused(pool, n):
    with pytest.raises(TextnbError):
        Classifier().least_sure(pool, n)
