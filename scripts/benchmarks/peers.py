"""The other classifiers, set up as docs/benchmarks.md says."""

import random
import warnings

import fasttext
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import jieba

jieba.setLogLevel("ERROR")

# For texts whose words are already set apart by spaces.
_SPACED = {"tokenizer": str.split, "token_pattern": None}


def on_given_words():
    return {
        "MultinomialNB": make_pipeline(CountVectorizer(**_SPACED), MultinomialNB()),
        "ComplementNB": make_pipeline(CountVectorizer(**_SPACED), ComplementNB()),
        "LinearSVC": make_pipeline(
            TfidfVectorizer(**_SPACED, ngram_range=(1, 2), sublinear_tf=True), LinearSVC(random_state=0)
        ),
    }


def words_and_pairs(chinese=False):
    """The scikit-learn pipeline that speed is compared with."""
    splitting = {"tokenizer": jieba.lcut, "token_pattern": None} if chinese else {}
    return make_pipeline(CountVectorizer(binary=True, ngram_range=(1, 2), **splitting), MultinomialNB())


def word_counts():
    return make_pipeline(CountVectorizer(), MultinomialNB())


class FastText:
    """On one thread, and on texts whose words are already set apart."""

    def __init__(self, scratch, texts, labels):
        lines = [f"__label__{label} {text}\n" for text, label in zip(texts, labels, strict=True)]
        # It reads its file in order, and several of the sets are sorted by label.
        random.Random(0).shuffle(lines)
        self._file = scratch / "fasttext.txt"
        self._file.write_text("".join(lines), "utf-8")

    def fit(self):
        settings = {"wordNgrams": 2, "epoch": 25, "lr": 0.5, "dim": 50, "thread": 1, "verbose": 0}
        self._model = fasttext.train_supervised(str(self._file), **settings)
        return self

    def predict(self, texts):
        return [labels[0].removeprefix("__label__") for labels in self._model.predict(texts)[0]]
