"""Starting from the labels' names, in Python."""

import re
import warnings
from zlib import crc32

import numpy as np
import pytest
from support import starter
from tickets import NAMES, TOPICS, tickets

from textnb import Classifier, TextnbError

SYNONYMS = {"退款": "refund", "快递": "delivery", "挂失": "lost"}


def meanings(texts):
    """A toy encoder: a dimension for each topic, and each word adds some noise of its own."""
    vectors = np.zeros((len(texts), 24))
    for vector, text in zip(vectors, texts, strict=True):
        for word in (SYNONYMS.get(word, word) for word in text.split()):
            vector[:3] += [word in words.split() for words in TOPICS.values()]
            vector[3 + crc32(word.encode()) % 21] += 0.7
    return vectors


def accuracy(clf, texts, labels):
    return np.mean(clf.predict(texts) == np.array(labels, object))


@pytest.mark.parametrize("encoder", [None, meanings])
@pytest.mark.parametrize("sizes", [(40, 40, 40), (150, 15, 15)])
def test_names_alone_label_the_pool_and_fresh_texts_modestly(encoder, sizes):
    texts, labels = tickets(sizes)
    clf = Classifier(encoder=encoder).fit([], [], unlabelled=texts, names=NAMES)
    assert accuracy(clf, texts, labels) > 0.85
    assert accuracy(clf, *tickets(sizes, seed=1)) > 0.85
    assert clf.predict(["the courier van"]).tolist() == ["delivery"]
    assert clf.predict_proba(texts).max() < 0.9


def test_a_name_may_be_in_another_language_or_be_a_code_with_a_description():
    texts, labels = tickets()
    clf = Classifier(encoder=meanings).fit([], [], unlabelled=texts, names=[*SYNONYMS])
    assert accuracy(clf, texts, [[*SYNONYMS][NAMES.index(label)] for label in labels]) > 0.9
    clf = Classifier().fit([], [], unlabelled=texts, names={7: "refund, money", 8: "parcel", 9: "stolen"})
    assert accuracy(clf, texts, [7 + NAMES.index(label) for label in labels]) > 0.9


@pytest.mark.parametrize("encoder", [None, meanings])
@pytest.mark.parametrize("pool", [None, [], [""], ["refund"], ["refund my money", "lost my card"]])
def test_with_hardly_any_texts_it_goes_by_the_nearest_name(encoder, pool):
    clf = Classifier(encoder=encoder).fit([], [], unlabelled=pool, names=NAMES)
    assert clf.predict(["a refund", "my delivery", "lost my card"]).tolist() == NAMES


@pytest.mark.parametrize("encoder", [None, meanings])
def test_it_is_an_ordinary_model(encoder, tmp_path):
    texts, _ = tickets()
    clf = Classifier(encoder=encoder).fit([], [], unlabelled=texts, names=NAMES)
    before, fresh = clf.predict_proba(texts), "a new parcel"
    clf.save(tmp_path / "m")
    with Classifier.open(tmp_path / "m", encoder=encoder) as clf:
        assert clf.predict_proba(texts) == pytest.approx(before)
        why, (best, second, _) = clf.explain(texts[0]), sorted(before[0], reverse=True)
        assert sum(weight for _, weight in why.evidence) == pytest.approx(np.log(best / second))
        clf.learn(fresh, "other")
        assert clf.classify(fresh).label == "other"
        assert clf.forget(fresh)
        assert clf.predict_proba(texts) == pytest.approx(before)
        # A row of the pool is scored as if it had been left out.
        assert clf.forget(texts[0])
        assert clf.predict_proba(texts[:1]) == pytest.approx(before[:1])
        assert not clf.forget("refund")
        assert clf.prune().classify(texts[1]).label == "refund"
    with pytest.raises(TextnbError, match="made from names"):
        Classifier.merge([clf, clf])


def test_the_order_of_the_texts_and_names_does_not_matter():
    texts, _ = tickets()
    one, other = (Classifier().fit([], [], unlabelled=texts[::way], names=NAMES[::way]) for way in (1, -1))
    assert np.array_equal(one.predict_proba(texts), other.predict_proba(texts))


@pytest.mark.parametrize("encoder", [None, meanings])
def test_true_labels_take_over_from_misleading_names(encoder):
    swapped = dict(zip(NAMES, NAMES[1:] + NAMES[:1], strict=True))
    (few, given), (texts, labels) = tickets((15, 15, 15), seed=2), tickets()
    clf = Classifier(encoder=encoder).fit(few, map(swapped.get, given), unlabelled=texts, names=NAMES)
    assert accuracy(clf, texts, [*map(swapped.get, labels)]) > 0.9


def test_a_true_label_that_is_no_name_joins_them():
    texts, labels = tickets()
    clf = Classifier().fit(["stolen wallet"], ["theft"], unlabelled=texts, names=NAMES[:2])
    assert accuracy(clf, texts, [label.replace("lost card", "theft") for label in labels]) > 0.85


@pytest.mark.parametrize("encoder", [None, meanings])
@pytest.mark.parametrize(
    ("names", "warning"),
    [
        ([*NAMES, "zebra"], "drew no texts.*'zebra'"),
        ([*NAMES, "a refund"], "same texts: 'a refund' and 'refund'"),
    ],
)
def test_it_says_which_names_are_amiss(encoder, names, warning):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        clf = Classifier(encoder=encoder).fit([], [], unlabelled=tickets()[0], names=names)
    assert any(re.search(warning, str(each.message)) for each in caught)
    assert clf.classes_.tolist() == sorted(names)


def test_it_says_when_the_names_tell_it_nothing():
    with pytest.warns(UserWarning, match="next to nothing"):
        clf = Classifier().fit([], [], unlabelled=tickets()[0], names=["4010", "6200"])
    assert clf.classify("refund my money").label is None


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("refund, delivery", "must be a list"),
        ([], "at least two"),
        (["refund", "refund"], "at least two"),
        (["refund", " "], "from 1 to"),
        (["refund", 1], "all str or all int"),
        ({"refund": ["money"], "delivery": ""}, "must be a str"),
        (range(1001), "limit"),
    ],
)
def test_bad_names_are_refused_and_the_model_stays(names, cause):
    clf = Classifier().fit(["win", "lunch"], ["spam", "ham"])
    with pytest.raises(TextnbError, match=cause):
        clf.fit([], [], unlabelled=["a refund"], names=names)
    assert clf.classify("win").label == "spam"


@pytest.mark.semantic
@pytest.mark.filterwarnings("ignore:Downloading")
def test_english_names_label_headlines_in_both_languages():
    texts, labels = (column[::3] for column in starter("topics"))
    clf = Classifier(encoder=True).fit([], [], unlabelled=texts, names=sorted({*labels}))
    assert accuracy(clf, texts, labels) > 0.8


@pytest.mark.parametrize("encoder", [None, meanings])
def test_names_join_labels_with_no_further_texts(encoder):
    clf = Classifier(encoder=encoder).fit(*tickets((15, 15, 0)), names=NAMES)
    assert clf.predict(["money owed", "late van", "I lost my card"]).tolist() == NAMES
