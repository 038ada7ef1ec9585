"""Merging models whose settings, lessons, guesses or versions of features differ."""

import shutil

import pytest
from support import ROOT, assert_same_model, bag_of_letters, facts, label_sizes, run, starter

from textnb import Classifier, TextnbError
from textnb.mail import MailFilter

PROMISES = ROOT / "tests/promises"
TEXTS, LABELS = starter("spam")
FEW, POOL = (TEXTS[::40], LABELS[::40]), (TEXTS[1::20], LABELS[1::20])


@pytest.mark.parametrize("encoder", [None, bag_of_letters])
def test_a_true_label_replaces_a_guess_as_a_lesson_would(tmp_path, encoder):
    Classifier(encoder=encoder).fit(*FEW, unlabelled=POOL[0]).save(tmp_path / "m")
    guessing, taught, added = (Classifier.load(tmp_path / "m", encoder=encoder) for _ in range(3))
    half = POOL[0][::2], POOL[1][::2]
    for text, label in zip(*half, strict=True):
        taught.learn(text, label)
    assert "guessed" in repr(taught) != repr(guessing)
    both = Classifier.merge([guessing, Classifier(encoder=encoder).fit(*half)])
    for other in both, added.partial_fit(*half):
        assert repr(other) == repr(taught)
        assert_same_model(other, taught, TEXTS[2::40] + POOL[0])


def test_a_merge_refuses_to_count_a_guess_that_it_cannot_take_back(here):
    shutil.copy(PROMISES / "format-2/guessed.model", "old")
    for corpus in "spam", "topics", "intents":
        run("train", f"starter:{corpus}", "-m", corpus)
    with pytest.raises(TextnbError, match="learn --corpus"):
        Classifier.merge(map(Classifier.load, ["old", "spam", "topics", "intents"]))


@pytest.mark.parametrize("old_first", [True, False])
def test_the_texts_of_both_feature_versions_can_be_moved_and_forgotten(tmp_path, old_first):
    texts = ["f r e e  m o n e y today", "代*开*发*票 优惠"]
    old, new = Classifier.load(PROMISES / "format-1/journal.model"), Classifier().fit(["hello"], ["x"])
    order = 1 if old_first else -1
    before = Classifier.merge([old, new][::order])
    old.learn(texts[0], "x"), new.learn(texts[1], "x")
    Classifier.merge([old, new][::order]).save(tmp_path / "m")
    with Classifier.open(tmp_path / "m") as both:
        assert [both.forget(text) for text in texts * 2] == [True, True, False, False]
        assert_same_model(both, before)
    both = Classifier.merge([old, new][::order])
    assert [both.learn(text, label) for label in "xy" for text in texts] == ["known"] * 2 + ["moved"] * 2
    assert all(map(both.forget, texts))
    assert_same_model(both, before)


def test_a_mail_that_the_versions_read_differently_can_be_forgotten(here):
    mail = (
        b'Content-Type: text/html\nSubject: hi\n\n<p>buy</p><p style="color:#fff">minutes of the meeting</p>'
    )
    shutil.copy(PROMISES / "format-1/mail.model", "old")
    with MailFilter.open("old") as old, MailFilter.open("new") as new:
        old.learn(mail, "only"), new.learn(b"Subject: lunch\n\nat noon", "ham")
    run("merge", "new", "old", "-o", "textnb.model")
    assert "forgotten" in run("forget", input=mail).stdout
    assert "only" not in facts("info")["documents"]


@pytest.mark.parametrize(
    ("other", "named"),
    [
        (Classifier(char_ngrams=False), "char_ngrams"),
        (Classifier(tokenizer="whitespace"), "tokenizer"),
        (Classifier(user_words=["开会啦"]), "user_words"),
        (Classifier(stop_words=["the"]), "stop_words"),
        (Classifier.textbook(), "textbook"),
    ],
)
def test_merge_names_the_setting_that_differs(other, named):
    with pytest.raises(TextnbError, match=named):
        Classifier.merge([Classifier(), other])


def test_merge_takes_the_first_tuning_and_leaves_its_inputs_alone():
    first, second = (
        Classifier("bernoulli", 2.0, tune=False).fit(["win"], ["a"]),
        Classifier().fit(["lunch"], ["b"]),
    )
    merged = Classifier.merge([first, second])
    assert_same_model(merged, Classifier("bernoulli", 2.0, tune=False).fit(["win", "lunch"], ["a", "b"]))
    merged.learn("cash", "c")
    assert list(first.classes_) == ["a"]


def test_models_taught_different_labels_leave_the_text_untaught():
    first, second = Classifier(), Classifier()
    first.learn("win", "a"), second.learn("win", "b"), second.learn("lunch", "b")
    merged = Classifier.merge([first, second])
    assert (merged.classify("win").taught, merged.classify("lunch").taught) == (False, True)


def test_the_command_adds_up_models_of_the_same_settings(coin):
    run("train", "coin.csv", "-m", "other")
    assert "textbook" in run("merge", "textnb.model", "other", "-o", "both", code=1).stderr
    run("merge", "textnb.model", "textnb.model", "-o", "both")
    assert label_sizes("-m", "both") == {"ham": 2, "spam": 2}
