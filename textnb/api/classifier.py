"""The text classifier that programs use."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from numbers import Integral
from typing import Any, Literal, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from textnb.api.arguments import Text, document_of, documents_of, labelled_documents
from textnb.api.base import ModelOwner
from textnb.decision import Loss, Prediction, Rule, label_array
from textnb.document import BATCH_DOCUMENTS, Label
from textnb.errors import ArgumentError, ArgumentTypeError, ModelError
from textnb.model.explanation import Explanation
from textnb.model.lessons import merged
from textnb.model.model import Model, Scores
from textnb.model.shared import SharedModel
from textnb.settings import Settings

_Splitting = str | Callable[[str], Iterable[str]]


class _Stated(TypedDict, total=False):
    variant: str
    alpha: float | None
    prior: str
    tune: bool
    refine: bool
    seed: int
    tokenizer: _Splitting
    char_ngrams: bool | Literal["auto"]
    user_words: Iterable[str]
    stop_words: Iterable[str]


class Classifier(ModelOwner):
    """A naive Bayes classifier of Chinese and English text. Threads can share one.

    >>> clf = Classifier().fit(["win cash now", "恭喜中奖", "lunch at noon?"], ["spam", "spam", "ham"])
    >>> clf.classify("恭喜, you win").label
    'spam'

    Wherever a text is taken, so is a mapping such as {"text": "hi", "member": "new"}. Its other keys are
    fields, whose words count apart from the text's.

    variant: "weighted", "multinomial", "complement", "bernoulli", "robinson", or "auto" to let `fit` choose.
    alpha: what smoothing adds to each count. None lets `fit` choose.
    prior: "learned" from the labels' shares, "laplace" (one more document each), or "uniform".
    tune: whether `fit` chooses what was left to it and calibrates the probabilities, by leave-one-out.
    refine: whether `fit` blends in a linear SVM. Training then needs the "sklearn" extra.
    seed: picks the sample for tuning and the folds for refining.
    tokenizer: "auto", "whitespace" (exactly str.split), or a function from a text to its words.
    char_ngrams: whether 4-grams of words are features. "auto" has them for short texts.
    user_words: words to keep whole, each in jieba's dictionary format.
    stop_words: words to ignore.
    """

    # A pickle then names the class where programs find it.
    __module__ = "textnb"

    def __init__(
        self,
        variant: str = "auto",
        alpha: float | None = None,
        prior: str = "learned",
        tune: bool = True,
        refine: bool = False,
        seed: int = 0,
        tokenizer: _Splitting = "auto",
        char_ngrams: bool | Literal["auto"] = "auto",
        user_words: Iterable[str] = (),
        stop_words: Iterable[str] = (),
    ) -> None:
        settings = Settings(
            variant, alpha, prior, tune, refine, seed, tokenizer, char_ngrams, user_words, stop_words
        )
        self._model = SharedModel(Model.empty(settings))

    @classmethod
    def textbook(
        cls, variant: str = "multinomial", alpha: float = 1.0, tokenizer: _Splitting = "auto"
    ) -> Self:
        """Plain naive Bayes: words only, raw counts, raw posteriors and no tuning."""
        return cls._around(
            SharedModel(Model.empty(Settings(variant, alpha, tokenizer=tokenizer, textbook=True)))
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, tokenizer: _Splitting | None = None) -> Self:
        """A copy in memory. A model that was trained with a function as tokenizer needs it again."""
        return cls._around(SharedModel.load(path, ("text",), tokenizer))

    @classmethod
    def open(cls, path: str | os.PathLike[str], **settings: Unpack[_Stated]) -> Self:
        """The model in a file, which is created if missing.

        Each change is on disk when its call returns, and each call sees what other processes have learned.
        The settings are those of Classifier(). They apply to a new file, and must agree with an old one.
        """
        if unknown := sorted(settings.keys() - _Stated.__optional_keys__):
            raise ArgumentTypeError(f"{unknown[0]} is not a setting. See help(Classifier).")
        return cls._around(SharedModel.open(path, ("text",), settings))

    @classmethod
    def merge(cls, classifiers: Iterable["Classifier"]) -> Self:
        """A new classifier with the counts of them all, and the tuning of the first."""
        listed = list(classifiers) if isinstance(classifiers, Iterable) else [None]
        models = [classifier._model.current() for classifier in listed if isinstance(classifier, Classifier)]
        if len(models) < len(listed):
            raise ArgumentTypeError("merge takes a list of classifiers. Load each file with Classifier.load.")
        return cls._around(SharedModel(merged(models, [f"model {n + 1}" for n in range(len(models))])))

    def fit(self, texts: Iterable[Text], labels: Iterable[Label]) -> Self:
        """Replace all that it knew, then tune and calibrate."""
        self._model.fit(labelled_documents(texts, labels))
        return self

    def partial_fit(self, texts: Iterable[Text], labels: Iterable[Label], classes: object = None) -> Self:
        """Add documents, repeats included. New labels are welcome, so scikit-learn's `classes` is ignored."""
        self._model.partial_fit(labelled_documents(texts, labels))
        return self

    def learn(self, text: Text, label: Label) -> Literal["new", "known", "moved"]:
        """Give this text this label: add it, or move it from the label that it had."""
        return self._model.learn([document_of(text)], label)[0]

    def forget(self, text: Text) -> bool:
        """Subtract every copy of a text. False if there was none."""
        return self._model.forget([document_of(text)])[0]

    def prune(self, min_count: int = 2, max_features: int | None = None) -> Self:
        """Drop rare features. The documents counted so far can then no longer be subtracted."""
        self._model.prune(min_count, max_features)
        return self

    def classify(
        self,
        text: Text,
        *,
        threshold: float | None = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Prediction:
        """Decide on a label, or be unsure.

        threshold: be unsure if the best label's probability is lower.
        min_known: be unsure if a smaller share of the text's features is known.
        loss: {(true, decided): cost}. The label of least expected cost is chosen. Other mistakes cost 1.
        """
        return self._model.classify(document_of(text), Rule(threshold, min_known, loss))

    def classify_many(
        self,
        texts: Iterable[Text],
        *,
        threshold: float | None = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Iterator[Prediction]:
        """What `classify` gives for each text, lazily. It reads ahead in batches that grow from one text."""
        rule, documents = Rule(threshold, min_known, loss), documents_of(texts)

        def predictions() -> Iterator[Prediction]:
            size = 1
            while size:
                answered = 0
                for scores in self._model.score_all(islice(documents, size)):
                    answered += len(scores.known)
                    yield from scores.decide(rule)
                size = min(4 * answered, 8 * BATCH_DOCUMENTS)

        return predictions()

    def explain(self, text: Text) -> Explanation:
        """The evidence for the most probable label against the second."""
        return self._model.explain(document_of(text)).explanation

    def least_sure(self, texts: Iterable[Text], n: int) -> list[int]:
        """The positions of the `n` texts most worth labelling next, the best first.

        Their two likeliest labels are close, and their words are common in `texts` but new to the model and
        unlike each other's. Repeats, texts that it was already given and texts with no words come last.
        """
        if not isinstance(n, Integral):
            raise ArgumentTypeError(f"n must be a whole number, not {n!r:.40}.")
        if n < 0:
            raise ArgumentError(f"n must be 0 or more, not {n}.")
        return self._model.least_sure(documents_of(texts), n)

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels in order, which is that of `predict_proba`'s columns."""
        return label_array(self._model.current().labels)

    def predict(self, texts: Iterable[Text]) -> NDArray[Any]:
        """Each text's most probable label, or the one that `learn` gave it. Never unsure."""
        labels: list[Label] = []
        for scores in map(_not_empty, self._model.score_all(documents_of(texts))):
            best = scores.probabilities.argmax(axis=1).tolist()
            labels += [scores.labels[n] if t is None else t for n, t in zip(best, scores.taught, strict=True)]
        return label_array(labels)

    def predict_proba(self, texts: Iterable[Text]) -> NDArray[np.float64]:
        """Probabilities, texts × `classes_`."""
        # One model throughout, since a label learned midway would add a column.
        model = self._model.current()
        scored = (_not_empty(self._model.score(group, model)) for group in model.batches(documents_of(texts)))
        return np.concatenate(
            [np.zeros((0, len(model.labels))), *(scores.probabilities for scores in scored)]
        )


def _not_empty(scores: Scores) -> Scores:
    if not scores.labels:
        raise ModelError("The model is empty, and so has no label to predict. Call fit or learn first.")
    return scores
