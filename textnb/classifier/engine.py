"""A classifier of Documents that threads can share. Classifier, MailFilter and the commands wrap it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

from textnb.classifier import combining
from textnb.classifier.change import Change
from textnb.classifier.keepers import FileKeeper, MemoryKeeper
from textnb.classifier.lessons import Outcome, plan_lesson
from textnb.classifier.locks import new_lock
from textnb.classifier.model import Model, Scores
from textnb.classifier.settings import Settings
from textnb.classifier.storage import snapshot_of
from textnb.classifier.summary import settings_in_force
from textnb.classifier.training import count, peek, train
from textnb.decision import Prediction, Rule
from textnb.document import Document, Label
from textnb.errors import ArgumentError, ModelError
from textnb.labels import plain_label, sorted_labels
from textnb.store import ModelFile, Replace, save
from textnb.tokens.features import BATCH_DOCUMENTS, batched

KINDS = ("text", "mail")
# Scores are dense, documents × labels, so many labels call for smaller batches.
_SCORES_AT_ONCE = 1_000_000
# Each batch works out the weights of its features anew, so a larger one repeats less.
_CHARACTERS_AT_ONCE = 2_000_000


def decide(scores: Scores, rule: Rule) -> list[Prediction]:
    """The rule's predictions, except that a label given by `learn` stands."""
    predictions = rule.decide(scores.labels, scores.probabilities, scores.known)
    return [
        prediction if label is None else replace(prediction, label=label, reason=None, taught=True)
        for prediction, label in zip(predictions, scores.taught, strict=True)
    ]


def scoring_batches(documents: Iterable[Document], model: Model) -> Iterator[list[Document]]:
    most = min(BATCH_DOCUMENTS, _SCORES_AT_ONCE // max(len(model.names), 1))
    return batched(documents, most, _CHARACTERS_AT_ONCE)


class Engine:
    """A model, wherever it lives, behind a lock."""

    def __init__(self, model: Model | FileKeeper) -> None:
        self._keeper = MemoryKeeper(model) if isinstance(model, Model) else model
        self._lock = new_lock()

    def __reduce__(self) -> tuple[Any, ...]:
        with self.model() as model:
            if isinstance(self._keeper, FileKeeper):
                return Engine, (self._keeper,)
            return Engine, (model.copy(),)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], kinds: tuple[str, ...] = KINDS, tokenizer: object = None
    ) -> "Engine":
        """A copy in memory."""
        with closing(FileKeeper(ModelFile(path), kinds, tokenizer)) as keeper:
            return cls(keeper.current())

    @classmethod
    def open(
        cls, path: str | os.PathLike[str], kinds: tuple[str, ...] = KINDS, new: Settings | None = None
    ) -> "Engine":
        """The model in a file, which every change goes to. With `new`, a missing one is created."""
        file = ModelFile(path, create=bool(new), private=bool(new and new.mail))
        return cls._opened(FileKeeper(file, kinds, None), Model.empty(new) if new else None, {})

    @classmethod
    def open_or_create(cls, path: str | os.PathLike[str], stated: Mapping[str, Any]) -> "Engine":
        """Like `open`. A new file gets the `stated` settings, and an old one must agree with them."""
        settings = Settings(**stated)
        file = ModelFile(path, create=True, private=settings.mail)
        keeper = FileKeeper(file, (settings.kind,), stated.get("tokenizer"))
        wanted = {name: value for name, value in settings.facts().items() if name in stated}
        return cls._opened(keeper, Model.empty(settings), wanted)

    @classmethod
    def _opened(cls, keeper: FileKeeper, first: Model | None, wanted: Mapping[str, Any]) -> "Engine":
        with ExitStack() as on_failure:
            on_failure.callback(keeper.close)
            if first:
                keeper.start_with(first)
            model = keeper.current()
            asked, chosen = model.fitted.settings.facts(), settings_in_force(model)
            for name, value in wanted.items():
                if value not in (asked[name], chosen[name]):
                    raise ArgumentError(
                        f"The model was made with {name}={chosen[name]!r:.60}, not {value!r:.60}. "
                        f"Leave {name} out, or use another file."
                    )
            on_failure.pop_all()
        return cls(keeper)

    @classmethod
    def merge(cls, engines: Sequence["Engine"], names: Sequence[str]) -> "Engine":
        copies = []
        for engine in engines:
            with engine.model() as model:
                copies.append(model.copy())
        return cls(combining.merged(copies, names))

    def close(self) -> None:
        with self._lock:
            self._keeper.close()

    @contextmanager
    def model(self) -> Iterator[Model]:
        """The up-to-date model, to read while other threads wait."""
        with self._lock:
            yield self._keeper.current()

    @contextmanager
    def frozen(self) -> Iterator["Engine"]:
        """An engine to read from, whose model no thread or process changes meanwhile."""
        with self.model() as model:
            frozen = Engine.__new__(Engine)
            frozen._keeper, frozen._lock = MemoryKeeper(model), self._lock
            yield frozen

    @property
    def labels(self) -> list[Label]:
        with self.model() as model:
            return list(model.labels)

    @property
    def settings(self) -> Settings:
        with self.model() as model:
            return model.fitted.settings

    def score(self, documents: Sequence[Document]) -> Scores:
        with self._lock:
            return self._keeper.current().score(documents)

    def score_all(self, documents: Iterable[Document]) -> Iterator[Scores]:
        """Batch by batch. Other threads may learn between two batches."""
        with self.model() as model:
            groups = scoring_batches(documents, model)
        return map(self.score, groups)

    def classify(self, document: Document, rule: Rule) -> Prediction:
        return decide(self.score([document]), rule)[0]

    def fit(self, documents: Iterable[Document]) -> None:
        trained = train(documents, self.settings)
        with self._lock:
            self._keeper.replace(lambda _: trained)

    def partial_fit(self, documents: Iterable[Document]) -> None:
        with self._lock:
            fitted = self._keeper.current().fitted
            if not self.labels:
                short_texts, documents = peek(documents, fitted.settings)
                empty = Model.empty(fitted.settings, short_texts)
                if empty.fitted.feature_settings() != fitted.feature_settings():
                    self._keeper.replace(lambda model: model if model.labels else empty)
                    fitted = self._keeper.current().fitted
        counting = replace(fitted.settings, tune=False, refine=False)
        sums = count(documents, counting, fitted.featurizer.char_ngrams).sums

        def plan(model: Model) -> tuple[Change | None, None]:
            if model.fitted.feature_settings() != fitted.feature_settings():
                raise ModelError("The model was replaced by one with other features meanwhile. Try again.")
            sorted_labels([*model.labels, *sums.labels])
            return Change.adding(sums) if sums.labels else None, None

        with self._lock:
            self._keeper.change(plan)

    def learn(self, documents: Sequence[Document], label: object) -> list[Outcome]:
        """Learn one batch of documents, all or none."""
        name = plain_label(label)
        with self._lock:
            return self._keeper.change(lambda model: plan_lesson(model, documents, name))

    def forget(self, documents: Sequence[Document]) -> list[bool]:
        """Forget one batch of documents, all or none, and say which of them had been learned."""
        with self._lock:
            outcomes = self._keeper.change(lambda model: plan_lesson(model, documents, None))
        return [outcome != "new" for outcome in outcomes]

    def prune(self, min_count: int, max_features: int | None) -> None:
        with self._lock:
            self._keeper.replace(lambda model: combining.pruned(model, min_count, max_features))

    def save(self, path: str | os.PathLike[str], replace: Replace = "model") -> None:
        with self._lock:
            if self._keeper.is_at(path):  # Reading and writing in one step loses nobody's lesson.
                self._keeper.replace(lambda model: model)
                return
            snapshot = snapshot_of(self._keeper.current())
        save(path, snapshot, replace)
