import random
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from support import VARIANTS, columns, corpora, run, starter

from textnb import Classifier
from textnb.bayes.calibration import Calibration, fit_calibration
from textnb.bayes.decision import softmax
from textnb.bayes.tuning import can_leave_out, held_out_scores
from textnb.core.document import Document
from textnb.features.keys import identities_of
from textnb.model import held_out, training


def model_of(classifier):
    return classifier._model.current()


@pytest.mark.parametrize("variant", VARIANTS)
@given(corpora)
def test_leaving_one_out_equals_training_without_it(variant, pairs):
    """All its copies under its label go. A feature that only it has is unknown, and not in the vocabulary."""
    settings = {"variant": variant, "tune": False, "char_ngrams": True}
    model = model_of(Classifier(**settings).fit(*columns(pairs)))
    batch = model.featurizer.batch([Document(text) for text, _ in pairs])
    identities, labels = (
        identities_of(batch),
        np.array([model.state.names.index(label) for _, label in pairs]),
    )
    copies = model.state.copies.look_up(identities, labels)
    chosen = can_leave_out(model.counts, labels, copies)
    scores, _ = held_out_scores(
        model.counts, batch.select(chosen), labels[chosen], copies[chosen], model.tuning
    )
    for n, left_out in zip(chosen.nonzero()[0], softmax(scores), strict=True):
        rest = [pairs[m] for m in ((identities != identities[n]) | (labels != labels[n])).nonzero()[0]]
        retrained = Classifier(**settings).fit(*columns(rest)).predict_proba([pairs[n][0]])[0]
        np.testing.assert_allclose(left_out, retrained, rtol=0, atol=1e-9)


def test_calibration_recovers_the_scale_that_made_the_labels():
    chance, truth = np.random.default_rng(0), Calibration(0.3, 0.8, 5.0)
    known = chance.integers(1, 300, 20_000) * 1.0
    logits = chance.normal(0, 2, (len(known), 3))
    scores = logits / truth.scale(known)[:, None]
    labels = (truth.apply(scores, known) + chance.gumbel(size=logits.shape)).argmax(axis=1)
    found = fit_calibration(scores, known, labels, Calibration(0.5, 0.6, 10.0))
    assert found[:2] == pytest.approx(truth[:2], abs=0.04)
    assert found.tail == pytest.approx(truth.tail, rel=0.2)


def test_values_that_the_user_set_stay(here):
    said = run("train", "starter:spam", "--variant", "bernoulli", "--alpha", 7).stdout
    assert "variant bernoulli, alpha 7." in said
    assert f"on {len(starter('spam')[0]):,} held-out documents" in said


def test_the_sample_is_bounded_and_does_not_depend_on_order(monkeypatch):
    monkeypatch.setattr(held_out, "_DOCUMENTS", 50)
    monkeypatch.setattr(training, "batched", partial(training.batched, most=20))
    pairs = sorted(zip(*starter("topics"), strict=True), key=lambda pair: pair[1])
    in_order = model_of(Classifier().fit(*columns(pairs))).tuning
    assert in_order.sample == 50
    random.Random(0).shuffle(pairs)
    assert model_of(Classifier().fit(*columns(pairs))).tuning == in_order
    assert model_of(Classifier(seed=1).fit(*columns(pairs))).tuning != in_order


@pytest.mark.parametrize("refine", [False, True])
def test_three_examples_a_label_give_right_answers_and_some_doubt(refine):
    texts = [
        "book a flight",
        "book me a ticket",
        "find a flight",
        "play a song",
        "play some music",
        "next song",
    ]
    clf = Classifier(refine=refine).fit(texts, ["travel"] * 3 + ["music"] * 3)
    assert list(clf.predict(["I need a flight", "play jazz"])) == ["travel", "music"]
    assert clf.classify("a").probability < 0.9


def test_a_tail_matches_hand_arithmetic():
    scores = Calibration(2.0, 0.0, 4.0).apply(np.array([[10.0, 2.0]]), np.array([3.0]))
    assert scores[0] == pytest.approx([0, -4 * np.log(1 + 4 / 4)])
