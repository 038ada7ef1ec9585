import math

import pytest
from support import starter

from textnb import Classifier, TextnbError


@pytest.fixture
def coin():
    """P(spam | "win") is 2/3."""
    return Classifier.textbook().fit(["win win cash", "lunch"], ["spam", "ham"])


def test_an_empty_model_is_untrained():
    p = Classifier().classify("hello")
    assert (p.label, p.best, p.probabilities, p.reason) == (None, None, {}, "untrained")
    assert Classifier().explain("hello").evidence == []
    with pytest.raises(TextnbError, match="empty"):
        Classifier().predict(["hello"])


def test_a_model_of_one_label_is_not_ready():
    p = Classifier().fit(["win cash", "see prizes"], ["spam", "spam"]).classify("see you at lunch")
    assert (p.label, p.best, p.reason) == (None, "spam", "untrained")


@pytest.mark.parametrize("text", ["zzz qqq", "", " \n"])
def test_a_text_with_nothing_known_has_no_evidence(text):
    p = Classifier().fit(["red apple", "blue sky"], ["a", "b"]).classify(text)
    assert (p.label, p.reason, p.known) == (None, "no-evidence", 0)


def test_a_tie_is_unsure_and_keeps_the_labels_in_order():
    p = Classifier().fit(["card", "card"], ["b", "a"]).classify("card")
    assert (p.label, p.reason, [*p.probabilities]) == (None, "tie", ["a", "b"])


def test_min_known_turns_away_a_text_whose_common_words_alone_are_known():
    texts = [
        "what is the balance",
        "what is the balance of my account",
        "transfer money",
        "send money to mum",
    ]
    clf = Classifier().fit(texts, ["balance", "balance", "transfer", "transfer"])
    assert clf.classify("what is the tallest volcano").label == "balance"
    assert clf.classify("what is the tallest volcano", min_known=0.6).reason == "unfamiliar"
    assert clf.classify("what is my balance", min_known=0.6).label == "balance"


def test_short_and_common_words_count():
    clf = Classifier().fit(["who are you", "how are you", "好", "差"], ["name", "greet", "good", "bad"])
    assert list(clf.predict(["who are you", "how are you", "很好", "很差"])) == [
        "name",
        "greet",
        "good",
        "bad",
    ]


def test_threshold(coin):
    assert coin.classify("win", threshold=0.66).label == "spam"
    p = coin.classify("win", threshold=0.67)
    assert (p.label, p.best, p.reason) == (None, "spam", "low-probability")


@pytest.mark.parametrize(("cost", "label"), [(1, "spam"), (1.9, "spam"), (2, None), (2.1, "ham")])
def test_least_risk(coin, cost, label):
    """R(spam) = cost / 3 and R(ham) = 2 / 3."""
    p = coin.classify("win", loss={("ham", "spam"): cost})
    assert (p.label, p.best) == (label, "spam")


def test_threshold_comes_before_loss(coin):
    assert coin.classify("win", threshold=0.9, loss={("ham", "spam"): 9}).reason == "low-probability"


@pytest.mark.parametrize(
    "arguments",
    [
        {"threshold": 90},
        {"min_known": math.nan},
        {"loss": {("hm", "spam"): 2}},
        {"loss": {"spam": 2}},
        {"loss": [1]},
    ],
)
def test_a_bad_rule_is_refused(coin, arguments):
    with pytest.raises(TextnbError):
        coin.classify("win", **arguments)


def test_explanation_by_hand():
    why = (
        Classifier.textbook()
        .fit(["win win cash", "win", "lunch"], ["spam", "spam", "ham"])
        .explain("Win lunch")
    )
    expected = {
        "lunch": math.log((1 / 7) / (2 / 4)),
        "win": math.log((4 / 7) / (1 / 4)),
        "(prior)": math.log(2),
    }
    assert (why.best, why.rival, [name for name, _ in why.evidence]) == ("spam", "ham", [*expected])
    assert dict(why.evidence) == pytest.approx(expected)


def test_explanation_names_words_and_pairs():
    names = dict(Classifier().fit(*starter("spam")).explain("恭喜中奖 click here").evidence)
    assert names["中奖"] > 0
    assert {*names} <= {"恭喜", "中奖", "click", "here", "恭喜 中奖", "中奖 click", "click here", "(prior)"}
