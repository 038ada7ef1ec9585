"""The text classifier that programs use."""

import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any, Literal, Self, TypedDict, Unpack

from numpy.typing import NDArray

from textnb.api.arguments import Text, document_of, documents_of, labelled_documents
from textnb.api.base import TextModelOwner, not_empty
from textnb.bayes.decision import Loss, Prediction, Rule, Threshold, label_array
from textnb.core.document import Label
from textnb.errors import ArgumentError, ArgumentTypeError
from textnb.model.explanation import Explanation
from textnb.model.model import Model
from textnb.model.names import descriptions_of
from textnb.model.settings import EncoderSource, Settings, TokenizerSource
from textnb.model.shared import SharedModel


class _Stated(TypedDict, total=False):
    variant: str
    alpha: float | None
    prior: str
    tune: bool
    refine: bool
    seed: int
    tokenizer: TokenizerSource
    char_ngrams: bool | Literal["auto"]
    user_words: Iterable[str]
    stop_words: Iterable[str]
    encoder: EncoderSource


class Classifier(TextModelOwner):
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
    encoder: blend in sentence vectors, from the default encoder (True), a model's name, a folder, or a
        function from a list of texts to an array. All but a function need the "semantic" extra.
    """

    # A pickle then names the class where programs find it.
    __module__ = "textnb"
    _KIND = "text"

    def __init__(
        self,
        variant: str = "auto",
        alpha: float | None = None,
        prior: str = "learned",
        tune: bool = True,
        refine: bool = False,
        seed: int = 0,
        tokenizer: TokenizerSource = "auto",
        char_ngrams: bool | Literal["auto"] = "auto",
        user_words: Iterable[str] = (),
        stop_words: Iterable[str] = (),
        encoder: EncoderSource = None,
    ) -> None:
        settings = Settings(
            variant,
            alpha,
            prior,
            tune,
            refine,
            seed,
            tokenizer,
            char_ngrams,
            user_words,
            stop_words,
            encoder=encoder,
        )
        self._model = SharedModel(Model.empty(settings))

    @classmethod
    def textbook(
        cls, variant: str = "multinomial", alpha: float = 1.0, tokenizer: TokenizerSource = "auto"
    ) -> Self:
        """Plain naive Bayes: words only, raw counts, raw posteriors and no tuning."""
        return cls._around(
            SharedModel(Model.empty(Settings(variant, alpha, tokenizer=tokenizer, textbook=True)))
        )

    @classmethod
    def open(cls, path: str | os.PathLike[str], **settings: Unpack[_Stated]) -> Self:
        """The model in a file, which is created if missing.

        Each change is on disk when its call returns, and each call sees what other processes have learned.
        The settings are those of Classifier(). They apply to a new file, and must agree with an old one.
        """
        return cls._opened(path, settings, _Stated.__optional_keys__)

    def fit(
        self,
        texts: Iterable[Text],
        labels: Iterable[Label],
        *,
        unlabelled: Iterable[Text] | None = None,
        names: Iterable[Label] | Mapping[Any, str] | None = None,
    ) -> Self:
        """Replace all that it knew, then tune and calibrate.

        It also counts its surest guesses among the `unlabelled` texts, unless that clearly hurts.
        With `names`, a list of labels or a dict from each to its description, it needs no labelled text.
        """
        self._model.fit(
            labelled_documents(texts, labels),
            None if unlabelled is None else documents_of(unlabelled, "unlabelled"),
            None if names is None else descriptions_of(names),
        )
        return self

    def partial_fit(self, texts: Iterable[Text], labels: Iterable[Label], classes: object = None) -> Self:
        """Add documents, repeats included. New labels are welcome, so scikit-learn's `classes` is ignored."""
        self._model.partial_fit(labelled_documents(texts, labels))
        return self

    def learn(self, text: Text, label: Label) -> Literal["new", "known", "moved"]:
        """Give this text this label: add it, or move it from the label that it had."""
        return self._model.learn([document_of(text)], label)[0]

    def prune(self, min_count: int = 2, max_features: int | None = None) -> Self:
        """Drop rare features. The documents counted so far can then no longer be subtracted."""
        self._model.prune(min_count, max_features)
        return self

    def classify(
        self,
        text: Text,
        *,
        threshold: Threshold = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Prediction:
        """Decide on a label, or be unsure.

        threshold: be unsure if the best label's probability is lower. "auto" is the one that turned away
            5% of the held-out training documents. With an encoder, it goes by distance.
        min_known: be unsure if a smaller share of the text's features is known.
        loss: {(true, decided): cost}. The label of least expected cost is chosen. Other mistakes cost 1.
        """
        return self._model.classify(document_of(text), Rule(threshold, min_known, loss))

    def classify_many(
        self,
        texts: Iterable[Text],
        *,
        threshold: Threshold = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Iterator[Prediction]:
        """What `classify` gives for each text, lazily. It reads ahead in batches that grow from one text."""
        return self._decided(documents_of(texts), Rule(threshold, min_known, loss))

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

    def predict(self, texts: Iterable[Text]) -> NDArray[Any]:
        """Each text's most probable label, or the one that `learn` gave it. Never unsure."""
        labels: list[Label] = []
        for scores in map(not_empty, self._model.score_all(documents_of(texts))):
            best = scores.probabilities.argmax(axis=1).tolist()
            labels += [scores.labels[n] if t is None else t for n, t in zip(best, scores.taught, strict=True)]
        return label_array(labels)
