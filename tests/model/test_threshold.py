"""The threshold "auto", whether or not training gave the model one."""

import random
from pathlib import Path

import numpy as np
import pytest
from support import bag_of_letters, columns, run, starter, text_set

from textnb import Classifier, TextnbError

WAYS = {
    "pruned": lambda *examples: Classifier().fit(*examples).prune(),
    "untuned": lambda *examples: Classifier(tune=False).fit(*examples),
    "taught": lambda *examples: taught(Classifier(), *examples),
    "encoded": lambda *examples: taught(Classifier(encoder=bag_of_letters), *examples),
}


def taught(clf, texts, labels):
    for text, label in zip(texts, labels, strict=True):
        clf.learn(text, label)
    return clf


def turned_away(clf, texts):
    return np.mean([prediction.label is None for prediction in clf.classify_many(texts, threshold="auto")])


@pytest.mark.parametrize("way", WAYS)
def test_it_turns_away_few_valid_queries_and_more_of_what_is_off_topic(way):
    pairs = [*zip(*starter("intents"), strict=True)]
    clf = WAYS[way](*columns(pairs[::2]))
    valid = turned_away(clf, columns(pairs[1::2])[0])
    assert valid < 0.15
    assert turned_away(clf, ["zzzz qq", "1234567"] if way == "encoded" else starter("topics")[0]) > valid


@pytest.mark.parametrize("name", ["sms-en", "news-zh", "reviews-zh"])
@pytest.mark.parametrize("way", ["pruned", "untuned"])
def test_it_turns_away_about_a_twentieth_of_real_texts(data, name, way):
    pairs = [*zip(*text_set(data, name, "train"), strict=True)]
    random.Random(1).shuffle(pairs)
    assert 0.005 < turned_away(WAYS[way](*columns(pairs[:1500])), columns(pairs[-1000:])[0]) < 0.1


@pytest.mark.parametrize("encoder", [None, bag_of_letters])
def test_with_one_text_a_label_it_turns_nothing_away(encoder):
    clf = Classifier(encoder=encoder)
    assert clf.classify("win", threshold="auto").reason == "untrained"
    clf.learn("win cash", "spam"), clf.learn("lunch now", "ham")
    assert clf.classify("win", threshold="auto").label == "spam"


def test_the_automatic_threshold_turns_away_few_valid_queries(tmp_path):
    pairs = [*zip(*starter("intents"), strict=True)]
    Classifier().fit(*columns(pairs[::2])).save(tmp_path / "m")
    clf = Classifier.load(tmp_path / "m")
    unsure = [
        p.reason == "low-probability" for p in clf.classify_many(columns(pairs[1::2])[0], threshold="auto")
    ]
    assert 0 < np.mean(unsure) < 0.1


def test_errors_about_the_automatic_threshold_name_the_cause():
    with pytest.raises(TextnbError, match='or "auto"'):
        Classifier().classify("win", threshold="automatic")


def test_evaluate_says_what_was_turned_away_even_if_all_else_was_answered(here):
    Path("t.csv").write_text("text,label\nwin cash,spam\nwin now,spam\nlunch now,ham\nlunch soon,ham")
    Path("other.csv").write_text("text\nnow\n")
    run("train", "t.csv")
    shown = run("evaluate", "t.csv", "--out-of-scope", "other.csv", "--threshold", "auto").stdout
    assert "Answered 4 of 4, and 100.0% of those rightly. Turned away 100.0%" in shown


@pytest.mark.parametrize("phrases", [10, 30])
def test_a_few_intents_turn_away_what_is_off_topic(phrases, tmp_path):
    own, by_intent = ["cancel_order", "refund", "order_status", "reset_password", "opening_hours"], {}
    for text, label in zip(*starter("intents"), strict=True):
        by_intent.setdefault(label, []).append((text, label))
    for pairs in by_intent.values():
        random.Random(0).shuffle(pairs)
    Classifier().fit(*columns([pair for label in own for pair in by_intent[label][:phrases]])).save(
        tmp_path / "m"
    )
    clf = Classifier.load(tmp_path / "m")
    assert turned_away(clf, starter("topics")[0]) > 0.8
    assert turned_away(clf, [text for label in own for text, _ in by_intent[label][phrases:]]) < 0.3
    clf.learn("one large pizza please", "food")
    assert clf.classify("a large pizza", threshold="auto").label == "food"


def test_words_that_any_message_has_make_no_intent():
    phrases = {
        "cancel": ["I want to cancel my order", "cancel the order please", "please cancel it"],
        "refund": ["I want my money back", "can I get a refund", "refund please"],
        "status": ["where is my order", "has my parcel shipped", "track my package"],
        "hours": ["when are you open", "what are your opening hours", "are you open on Sunday"],
        "password": ["I forgot my password", "reset my password", "I can't log in"],
    }
    clf = Classifier().fit(*columns([(text, label) for label, some in phrases.items() for text in some]))
    found = clf.classify_many(["I want a pizza", "I need a refund", "where is my parcel"], threshold="auto")
    assert [prediction.label for prediction in found] == [None, "refund", "status"]
