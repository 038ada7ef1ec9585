"""What pruning drops, and what a pruned model still knows."""

import pytest
from support import ROOT, assert_same_model, run, starter

from textnb import Classifier, TextnbError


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


def test_prune_refuses_to_leave_nothing(coin):
    assert "none would be left" in run("prune", "--min-count", 3, code=1).stderr


def test_the_command_says_what_it_dropped(coin):
    assert "from 3 to 1 feature." in run("prune").stdout
    assert "pruned" in run("forget", "--text", "lunch", code=1).stderr
