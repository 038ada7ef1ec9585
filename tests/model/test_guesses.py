"""A guess is no evidence for itself."""

import copy
import random
from pathlib import Path

import pytest
from support import (
    ROOT,
    VARIANTS,
    assert_explained,
    bag_of_letters,
    columns,
    confidence_and_hits,
    records,
    run,
    starter,
    text_set,
)

from textnb import Classifier


@pytest.fixture(scope="module")
def topics():
    pairs = [*zip(*starter("topics"), strict=True)]
    random.Random(0).shuffle(pairs)
    return pairs


def assert_scored_as_if_forgotten(clf, texts):
    guessed = 0
    for text, row in zip(texts, clf.predict_proba(texts), strict=True):
        without = copy.deepcopy(clf)
        guessed += without.forget(text)
        assert row == pytest.approx(without.predict_proba([text])[0])
        assert row == pytest.approx(clf.predict_proba([text])[0], rel=1e-12)
        assert clf.classify(text).known == without.classify(text).known
        assert dict(clf.explain(text).evidence) == pytest.approx(dict(without.explain(text).evidence))
        assert_explained(clf, text)
    assert guessed


@pytest.mark.parametrize(
    "settings",
    [
        *({"variant": variant, "tune": False} for variant in VARIANTS),
        {"refine": True},
        {"encoder": bag_of_letters},
    ],
    ids=[*VARIANTS, "refine", "encoder"],
)
def test_a_guessed_text_is_scored_as_if_it_were_forgotten(settings):
    texts, labels = starter("spam")
    pool = texts[120:420]
    assert_scored_as_if_forgotten(
        Classifier(**settings).fit(texts[80:120], labels[80:120], unlabelled=pool), pool[:8]
    )


def test_the_guesses_of_merged_models_are_all_left_out(topics):
    pool = columns(topics[60:100])[0]
    models = [Classifier(tune=False).fit(*columns(topics[n : n + 30]), unlabelled=pool) for n in (0, 30)]
    assert_scored_as_if_forgotten(Classifier.merge(models), pool[:12])


def test_a_pruned_model_leaves_out_what_it_still_has_of_a_guess():
    texts, pool = ["win cash", "win cash now", "lunch soon", "lunch soon ok"], ["win prize", "cash prize"]
    pool += [f"{word} x{n}" for n in range(5) for word in ("win", "lunch")]
    clf = Classifier(tune=False, char_ngrams=False).fit(texts, ["a", "a", "b", "b"], unlabelled=pool)
    before = [*clf.classify_many(pool)]
    for text, old, new in zip(pool, before, clf.prune().classify_many(pool), strict=True):
        assert (new.best, new.known > 0) == (old.best, True)
        assert_explained(clf, text)


def test_a_mail_model_leaves_out_its_guesses(here):
    texts, labels = starter("spam")
    for n, (text, label) in enumerate(zip(texts[:50], labels[:30] + ["pool"] * 20, strict=True)):
        folder = Path("pool") if label == "pool" else Path("mail", label)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{n}.eml").write_text(f"From: a@example.org\nSubject: hello\n\n{text}\n", "utf-8")
    run("train", "mail", "--mail", "--unlabelled", "pool")
    model, results = Path("textnb.model").read_bytes(), set()
    for found in records("classify", "pool")[:6]:
        Path("copy").write_bytes(model)
        results.add(records("forget", found["id"], "-m", "copy")[0]["result"])
        (expected,) = records("classify", found["id"], "-m", "copy")
        assert found["probabilities"] == pytest.approx(expected["probabilities"])
    assert "forgotten" in results


def test_the_guesses_of_a_model_of_the_last_release_are_left_out_too():
    clf = Classifier.load(ROOT / "tests/promises/format-2/guessed.model")
    assert_scored_as_if_forgotten(clf, starter("topics")[0][5:24:6])


@pytest.mark.parametrize("name", ["news-zh", "intents-zh", "intents-en"])
def test_unlabelled_rows_are_about_as_often_right_as_is_claimed(data, name):
    """A hundred rows of the intents lack many of the labels."""
    pairs = [*zip(*text_set(data, name, "train"), strict=True)]
    random.Random(0).shuffle(pairs)
    clf = Classifier().fit(*columns(pairs[:100]), unlabelled=columns(pairs[100:2100])[0])
    claimed, right = confidence_and_hits(clf, pairs[100:2100])
    assert -0.2 < claimed.mean() - right.mean() < 0.08
    assert right[claimed >= 0.9].sum() >= 0.88 * (claimed >= 0.9).sum()
