"""A short text's features, found in plain Python, are exactly those that the arrays give."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import texts

from textnb.core.document import Document
from textnb.features.featurizer import Featurizer
from textnb.features.versions import VERSIONS
from textnb.features.words import Tokenizer

FEATURIZERS = [
    Featurizer(Tokenizer()),
    Featurizer(Tokenizer(), version=VERSIONS[1], char_ngrams=False),
    Featurizer(Tokenizer(), words_only=True, repeats=True),
    Featurizer(
        Tokenizer(user_words=["c++", "T恤"], stop_words=["的", "a", "don't"]), repeats=True, mail=True
    ),
    Featurizer(Tokenizer(str.split, stop_words=["a", "发票"])),
]
pieces = st.sampled_from(
    [
        *"a的发票㐀䶮é1!😀\x7f\x00 \n",
        "c++",
        "T恤",
        "don't",
        "f r e e ",
        "fr ee pri ze ",
        "⻓",
        "ｗin",
        "frее",
        "代*开*发*票",
        "abcdefgh",
    ]
)
anything = texts | st.text(max_size=60) | st.lists(pieces, max_size=12).map("".join)
fields = st.lists(st.tuples(st.sampled_from(["", "subject", "sender"]), anything), max_size=2).map(tuple)


@pytest.mark.parametrize("featurizer", FEATURIZERS)
@given(anything, fields)
@example("x" * 8 + " " + "y" * 9 + " " + "z" * 16 + " " + "w" * 17 + " 发 的 票 a发票b \ud800", ())
def test_both_ways_give_the_same_keys(featurizer, text, fields):
    documents = [Document(text, fields)]
    short, by_arrays = featurizer._short_batch(documents), featurizer.batch(documents, [])
    for name in ("keys", "entry_keys", "bounds", "documents"):
        assert getattr(short, name).tolist() == getattr(by_arrays, name).tolist()
