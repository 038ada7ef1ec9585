"""The classifier that gives a document any number of labels."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, Self, TypedDict, Unpack

from textnb.api.arguments import Text, document_of, documents_of, tagged_documents
from textnb.api.base import TextModelOwner
from textnb.bayes.decision import Rule, Tags, Threshold
from textnb.core.document import Label
from textnb.core.labels import plain_labels
from textnb.model.explanation import Explanation
from textnb.model.model import Model
from textnb.model.settings import EncoderSource, Settings, TokenizerSource
from textnb.model.shared import SharedModel


class _TaggerSettings(TypedDict, total=False):
    tune: bool
    seed: int
    tokenizer: TokenizerSource
    char_ngrams: bool | Literal["auto"]
    user_words: Iterable[str]
    stop_words: Iterable[str]
    encoder: EncoderSource


class Tagger(TextModelOwner):
    """Gives a text any number of labels, each with a probability of its own. Threads can share one.

    >>> texts = ["the app crashes", "refund me", "it crashes, so refund me", "hello"]
    >>> tagger = Tagger().fit(texts, [["bug"], ["refund"], ["bug", "refund"], []])
    >>> sorted(tagger.classify("it crashes, refund me").labels)
    ['bug', 'refund']

    The settings are those of Classifier.
    """

    __module__ = "textnb"
    _KIND = "multi-label"

    def __init__(
        self,
        *,
        tune: bool = True,
        seed: int = 0,
        tokenizer: TokenizerSource = "auto",
        char_ngrams: bool | Literal["auto"] = "auto",
        user_words: Iterable[str] = (),
        stop_words: Iterable[str] = (),
        encoder: EncoderSource = None,
    ) -> None:
        words = Settings(
            tokenizer=tokenizer, char_ngrams=char_ngrams, user_words=user_words, stop_words=stop_words
        )
        self._model = SharedModel(
            Model.empty(replace(words, tune=tune, seed=seed, encoder=encoder, multi_label=True))
        )

    @classmethod
    def open(cls, path: str | os.PathLike[str], **settings: Unpack[_TaggerSettings]) -> Self:
        """The model in a file, which is created if missing. See Classifier.open."""
        return cls._opened(
            path, {**settings, "multi_label": True}, {*_TaggerSettings.__optional_keys__, "multi_label"}
        )

    def fit(self, texts: Iterable[Text], labels: Iterable[Iterable[Label]]) -> Self:
        """Replace all that it knew, and tune. Each text has a list of labels."""
        self._model.fit(tagged_documents(texts, labels))
        return self

    def partial_fit(self, texts: Iterable[Text], labels: Iterable[Iterable[Label]]) -> Self:
        """Add documents, repeats included."""
        self._model.partial_fit(tagged_documents(texts, labels))
        return self

    def learn(self, text: Text, labels: Iterable[Label]) -> Literal["new", "known", "moved"]:
        """Give this text just these labels, which may be none."""
        return self._model.learn([document_of(text)], plain_labels(labels))[0]

    def classify(self, text: Text, *, threshold: Threshold = None, min_known: float | None = None) -> Tags:
        """The labels whose probability reaches `threshold`, by default the one that `fit` chose."""
        return next(self.classify_many([text], threshold=threshold, min_known=min_known))

    def classify_many(
        self, texts: Iterable[Text], *, threshold: Threshold = None, min_known: float | None = None
    ) -> Iterator[Tags]:
        """What `classify` gives for each text, lazily."""
        return self._decided(documents_of(texts), Rule(threshold, min_known))

    def predict(self, texts: Iterable[Text]) -> list[list[Label]]:
        """Each text's labels."""
        return [tags.labels for tags in self.classify_many(texts)]

    def explain(self, text: Text, label: Label | None = None) -> Explanation:
        """The evidence for a label, by default the most probable. It adds up to that label's log-odds."""
        return self._model.explain(document_of(text), label).explanation
