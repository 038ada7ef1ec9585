from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import texts

from textnb import Classifier, TextnbError
from textnb.core import limits
from textnb.core.document import Document
from textnb.features.featurizer import Featurizer
from textnb.features.words import Tokenizer

FEATURIZER = Featurizer(Tokenizer())


def keys(text, fields=()):
    return {*FEATURIZER.batch([Document(text, fields)]).keys.tolist()}


def spelled_out(text):
    """The features, built the slow way as strings."""
    words = Tokenizer().words(text)
    features = {*words, *pairwise(["^", *words, "$"])} if words else set()
    han = [word if "\u4e00" <= word[0] <= "\u9fff" else " " for word in words]
    for run in "".join(han).split():
        features |= {("han", c) for c in run} | {("han", *pair) for pair in pairwise(run)}
    for word, characters in zip(words, han, strict=True):
        if characters == " " and len(word.encode()) > 2:
            marked = b"<" + word.encode() + b">"
            features |= {marked[n : n + 4] for n in range(len(marked) - 3)}
    return features


@given(texts, texts)
def test_keys_overlap_as_the_spelled_out_features_do(one, other):
    assert len(keys(one)) == len(spelled_out(one))
    assert len(keys(one) & keys(other)) == len(spelled_out(one) & spelled_out(other))


@given(st.lists(texts | st.text(), min_size=1, max_size=6))
def test_a_batch_gives_each_text_the_features_that_it_has_alone(some):
    batch = FEATURIZER.batch([*map(Document, some)])
    for number, text in enumerate(some):
        assert {*batch.entry_keys[batch.documents == number].tolist()} == keys(text)


@pytest.mark.parametrize("text", ["本公司可以开发票", "代 开 发 票", "代開發票"])
def test_chinese_shares_features_however_it_is_cut(text):
    assert keys(text) >= keys("发票") & keys("代开发票") != set()


def test_a_field_has_its_own_vocabulary():
    assert keys("win cash").isdisjoint(keys("", (("subject", "win cash"),)))


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(TextnbError, match="limit"):
        Classifier().learn("a" * (limits.DOCUMENT_SIZE + 1), "x")


def test_a_long_text_keeps_its_last_word():
    clf = Classifier().fit(["filler " * 400_000 + "needle", "filler hay"], ["long", "short"])
    assert clf.classify("needle").known == 2 / 3  # All but the pair of "needle" with the opening edge.


def test_a_mapping_is_a_document_with_fields():
    clf = Classifier().fit(
        [{"text": "hi", "member": "new"}, {"text": "hi", "member": "old"}], ["spam", "ham"]
    )
    assert clf.classify({"text": "hi", "member": "NEW", "note": None}).label == "spam"
    assert clf.classify("new").reason == "no-evidence"
    assert "member:new" in dict(clf.explain({"text": "", "member": "new"}).evidence)
    assert clf.learn({"text": "yo", "posts": 1}, "ham") == "new"
    assert (clf.forget("yo"), clf.forget({"text": "yo", "posts": "1"})) == (False, True)
    assert clf.classify({"text": "hi"}) == clf.classify("hi")
    for wrong in ({"message": "hi"}, {"text": "hi", 1: "x"}, {"text": "hi", "raw": b"x"}):
        with pytest.raises(TextnbError):
            clf.classify(wrong)
