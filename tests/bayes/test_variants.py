import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from support import text_set

from textnb import Classifier, TextnbError
from textnb.bayes.variants import VARIANTS

PEERS = {"multinomial": MultinomialNB, "bernoulli": BernoulliNB, "complement": ComplementNB}


def assert_agrees_with_scikit_learn(variant, alpha, texts, labels, tests):
    vectorizer = CountVectorizer(analyzer=str.split)
    peer = PEERS[variant](alpha=alpha).fit(vectorizer.fit_transform(texts), labels)
    ours = Classifier.textbook(variant, alpha, tokenizer="whitespace").fit(texts, labels)
    assert list(ours.classes_) == list(peer.classes_)
    expected = peer.predict_proba(vectorizer.transform(tests))
    np.testing.assert_allclose(ours.predict_proba(tests), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("variant", PEERS)
@pytest.mark.parametrize("n_labels", [2, 20])
@pytest.mark.parametrize("alpha", [1.0, 0.01])
def test_textbook_posteriors_are_scikit_learns(variant, n_labels, alpha):
    chance = random.Random(n_labels)
    labels = [chance.randrange(n_labels) for _ in range(400)]
    texts = [
        " ".join(f"W{int(chance.expovariate(0.05)) + y}" for _ in range(chance.randrange(15))) for y in labels
    ]
    assert_agrees_with_scikit_learn(variant, alpha, texts[:300], labels[:300], [*texts[300:], "unseen"])


@pytest.mark.parametrize("variant", PEERS)
def test_textbook_posteriors_are_scikit_learns_on_newsgroups(data, variant):
    texts, labels = text_set(data, "newsgroups", "train")
    assert_agrees_with_scikit_learn(variant, 1.0, texts[::8], labels[::8], texts[1::40])


def test_multinomial_by_hand():
    clf = Classifier.textbook().fit(["win win cash", "lunch"], ["spam", "ham"])
    assert clf.classify("win").probability == pytest.approx((3 / 6) / (3 / 6 + 1 / 4))


def test_bernoulli_by_hand_with_three_labels():
    clf = Classifier.textbook("bernoulli").fit(["w", "", "", ""], ["a", "a", "b", "c"])
    joint = [2 / 4 * 2 / 4, 1 / 4 * 1 / 3, 1 / 4 * 1 / 3]
    assert clf.predict_proba(["w"])[0] == pytest.approx(np.array(joint) / sum(joint))


@pytest.mark.parametrize(("prior", "share"), [("learned", 3 / 4), ("laplace", 4 / 6), ("uniform", 1 / 2)])
def test_an_unknown_text_gets_the_prior(prior, share):
    clf = Classifier(prior=prior, tune=False).fit(["a", "b", "c", "d"], ["x", "x", "x", "y"])
    assert clf.classify("zzz").probabilities["x"] == pytest.approx(share)


@pytest.mark.parametrize("alpha", [0, -1, float("nan"), float("inf"), "1"])
def test_an_unusable_alpha_is_refused(alpha):
    with pytest.raises(TextnbError, match="alpha"):
        Classifier(alpha=alpha)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("alpha", [5e-324, 1e308])
def test_an_extreme_alpha_still_gives_probabilities(variant, alpha):
    clf = Classifier(variant, alpha).fit(["a b", "a c", "d", "d e"], ["x", "x", "y", "y"])
    assert clf.predict_proba(["a d b", "zzz"]).sum(axis=1) == pytest.approx([1, 1])
