from support import facts

from textnb import Classifier


def test_every_word_of_a_long_corpus_keeps_its_spelling(here):
    texts = [" ".join(f"w{n * step % 150_001}" for n in range(5000)) for step in range(1, 120)]
    Classifier(tune=False, char_ngrams=False).fit(texts, ["a"] * len(texts)).save("textnb.model")
    assert {*facts("info", "-k", 150_001)["words"]["a"]} == {*" ".join(texts).split()}
