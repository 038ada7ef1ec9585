from textnb.core.document import Document
from textnb.model.settings import Settings
from textnb.model.training import train


def test_every_word_of_a_long_corpus_keeps_its_spelling():
    texts = [" ".join(f"w{n * step % 150_001}" for n in range(5000)) for step in range(1, 120)]
    model = train([Document(text, label="a") for text in texts], Settings())
    assert {*model.state.words.words().spellings()} == {*" ".join(texts).encode().split()}
