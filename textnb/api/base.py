"""The base classes of the public classes that hold a model."""

import os
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from textnb.api.arguments import Text, document_of, documents_of
from textnb.bayes.decision import Rule, label_array
from textnb.core.document import BATCH_DOCUMENTS, Document
from textnb.errors import ArgumentTypeError, ModelError
from textnb.model.merging import merged
from textnb.model.settings import EncoderSource, Functions, TokenizerSource
from textnb.model.shared import SharedModel
from textnb.model.strategies import Scores


class ModelOwner:
    """Saving, closing, pickling and `with`, for Classifier, Tagger and MailFilter."""

    _model: SharedModel

    @classmethod
    def _around(cls, model: SharedModel) -> Self:
        owner = cls.__new__(cls)
        owner._model = model
        return owner

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": self._model.pickled()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _model=SharedModel.unpickled(state["_model"]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = self._model.current().state
        guessed = f", {count:,} guessed" if (count := sum(state.guesses().values())) else ""
        return (
            f"<{type(self).__name__}: {len(state.labels)} labels, {state.n_documents():,} documents{guessed}>"
        )

    def close(self) -> None:
        """Let go of the file, if there is one. Any later call opens it again."""
        self._model.close()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, all or nothing. An older model is replaced, but no other kind of file."""
        self._model.save(path)


class TextModelOwner(ModelOwner):
    """What Classifier and Tagger share."""

    _KIND: ClassVar[str]

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        tokenizer: TokenizerSource | None = None,
        encoder: EncoderSource = None,
    ) -> Self:
        """A copy in memory. A model that was trained with a function as tokenizer or encoder needs it again.

        Only an encoder that is named here is downloaded.
        """
        return cls._around(SharedModel.load(path, (cls._KIND,), Functions(tokenizer, encoder)))

    @classmethod
    def _opened(
        cls, path: str | os.PathLike[str], settings: Mapping[str, Any], known: Container[str]
    ) -> Self:
        if unknown := sorted(name for name in settings if name not in known):
            raise ArgumentTypeError(f"{unknown[0]} is not a setting. See help({cls.__name__}).")
        return cls._around(SharedModel.open(path, (cls._KIND,), settings))

    @classmethod
    def merge(cls, classifiers: Iterable[Self]) -> Self:
        """A new one with the counts of them all, and the tuning of the first."""
        listed = list(classifiers) if isinstance(classifiers, Iterable) else [None]
        models = [
            each._model for each in listed if isinstance(each, TextModelOwner) and each._KIND == cls._KIND
        ]
        if len(models) < len(listed):
            name = cls.__name__
            raise ArgumentTypeError(
                f"merge takes a list of {name.lower()}s. Load each file with {name}.load."
            )
        names = [f"model {n + 1}" for n in range(len(models))]
        model = merged([each.current() for each in models], names)
        return cls._around(SharedModel(model, [source for each in models for source in each.sources]))

    def forget(self, text: Text) -> bool:
        """Subtract every copy of a text. False if there was none."""
        return self._model.forget([document_of(text)])[0]

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels in order, which is that of `predict_proba`'s columns."""
        return label_array(self._model.current().labels)

    def predict_proba(self, texts: Iterable[Text]) -> NDArray[np.float64]:
        """Probabilities, texts × `classes_`."""
        # One model throughout, since a label learned midway would add a column.
        model = self._model.current()
        scored = (not_empty(self._model.score(group, model)) for group in model.batches(documents_of(texts)))
        return np.concatenate(
            [np.zeros((0, len(model.labels))), *(scores.probabilities for scores in scored)]
        )

    def _decided(self, documents: Iterator[Document], rule: Rule) -> Iterator[Any]:
        size = 1
        while size:
            answered = 0
            for scores in self._model.score_all(islice(documents, size)):
                answered += len(scores.known)
                yield from scores.decide(rule)
            size = min(4 * answered, 8 * BATCH_DOCUMENTS)


def not_empty(scores: Scores) -> Scores:
    if not scores.labels:
        raise ModelError("The model is empty, and so has no label to predict. Call fit or learn first.")
    return scores
