"""textnb as a scikit-learn estimator, for Pipeline, cross_val_score and GridSearchCV."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from textnb.api.classifier import Classifier
from textnb.core.document import Label
from textnb.errors import import_extra
from textnb.model.settings import EncoderSource

import_extra("sklearn", "sklearn", "The scikit-learn estimator")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted  # noqa: E402

__all__ = ["TextClassifier"]


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes raw texts, and the arguments of textnb.Classifier. The fitted one is `classifier_`."""

    def __init__(
        self,
        variant: str = "auto",
        alpha: float | None = None,
        prior: str = "learned",
        tune: bool = True,
        refine: bool = False,
        seed: int = 0,
        tokenizer: str | Callable[[str], Iterable[str]] = "auto",
        char_ngrams: bool | Literal["auto"] = "auto",
        user_words: Iterable[str] = (),
        stop_words: Iterable[str] = (),
        encoder: EncoderSource = None,
    ) -> None:
        self.variant = variant
        self.alpha = alpha
        self.prior = prior
        self.tune = tune
        self.refine = refine
        self.seed = seed
        self.tokenizer = tokenizer
        self.char_ngrams = char_ngrams
        self.user_words = user_words
        self.stop_words = stop_words
        self.encoder = encoder

    # For an estimator that was pickled before it had this parameter.
    encoder: EncoderSource = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: Iterable[str], y: Iterable[Label]) -> Self:
        self.classifier_ = Classifier(**self.get_params(deep=False)).fit(X, y)
        return self

    def partial_fit(self, X: Iterable[str], y: Iterable[Label], classes: object = None) -> Self:
        """New labels are welcome at any time, so `classes` is ignored."""
        if not hasattr(self, "classifier_"):
            self.classifier_ = Classifier(**self.get_params(deep=False))
        self.classifier_.partial_fit(X, y)
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        return self._fitted().classes_

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        return self._fitted().predict(X)

    def predict_proba(self, X: Iterable[str]) -> NDArray[np.float64]:
        return self._fitted().predict_proba(X)

    def _fitted(self) -> Classifier:
        check_is_fitted(self)
        return self.classifier_
