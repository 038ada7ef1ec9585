"""A model that threads and processes share. The public classes and the commands all go through it."""

import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice
from typing import Any, cast

from textnb.decision import Prediction, Rule
from textnb.disk.privacy import PRIVATE, closed_bits
from textnb.document import Document
from textnb.errors import ArgumentError, CorpusError, ModelError
from textnb.model.active import Pool
from textnb.model.backends import FileBackend, MemoryBackend
from textnb.model.explanation import Explained, explain
from textnb.model.lessons import Outcome, plan_lesson, pruned
from textnb.model.model import Model
from textnb.model.scores import Scores
from textnb.model.state import Delta
from textnb.model.storage import model_of, snapshot_of
from textnb.model.training import count, peek, train
from textnb.paths import expanded
from textnb.settings import Functions, Settings
from textnb.store import ModelFile, Replace, Snapshot, save

_LOCKS: "weakref.WeakSet[Any]" = weakref.WeakSet()
_LISTING = threading.RLock()
_held: list[Any] = []
_NO_FUNCTIONS = Functions()
KINDS = ("text", "mail", "multi-label")


def _new_lock() -> "threading.RLock":
    """A lock that a fork waits for, so that no child starts with a file in the middle of a write."""
    lock = threading.RLock()
    with _LISTING:
        _LOCKS.add(lock)
    return lock


def _take_all() -> None:
    _LISTING.acquire()
    for lock in list(_LOCKS):
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _LISTING.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)


class SharedModel:
    """The current Model, in memory or in a file, behind a lock."""

    def __init__(self, model: Model | FileBackend, sources: Iterable[str] = ()) -> None:
        # The files that it was made from. A saved copy is no more open than they are.
        self.sources = (model.path,) if isinstance(model, FileBackend) else (*sources,)
        self._backend = MemoryBackend(model) if isinstance(model, Model) else model
        self._lock = _new_lock()

    def pickled(self) -> dict[str, Any]:
        """Plain values for a pickle: the model's bytes or its path, and any functions."""
        with self._lock:
            return self._backend.pickled()

    @classmethod
    def unpickled(cls, values: Mapping[str, Any]) -> "SharedModel":
        given = Functions(values["tokenizer"], values.get("encoder"))
        if "path" in values:
            return cls(FileBackend(ModelFile(values["path"]), values["kinds"], given))
        return cls(model_of(Snapshot.from_bytes(values["bytes"]), given, "The pickled model"))

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], kinds: tuple[str, ...] = KINDS, given: Functions = _NO_FUNCTIONS
    ) -> "SharedModel":
        """A copy in memory."""
        with closing(FileBackend(ModelFile(path), kinds, given)) as backend:
            return cls(backend.current(), [backend.path])

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        kinds: tuple[str, ...] = KINDS,
        new: Mapping[str, Any] | None = None,
        table_columns: Mapping[str, Any] | None = None,
        sources: Iterable[str] = (),
    ) -> "SharedModel":
        """The model in a file, which every change goes to.

        With `new`, a missing one is created with those settings, and an old one must agree with them.
        The file is made no more open than the `sources` that it is about to learn from.
        """
        stated = new or {}
        settings = Settings(**stated)
        closed = closed_bits(sources, expanded(path))
        file = ModelFile(path, create=new is not None, closed=PRIVATE if settings.mail else closed)
        backend = FileBackend(file, kinds, Functions(stated.get("tokenizer"), stated.get("encoder")))
        # An encoder is known by its vectors, not by its name.
        wanted = {
            name: value for name, value in settings.facts().items() if name in stated.keys() - {"encoder"}
        }
        with ExitStack() as on_failure:
            on_failure.callback(backend.close)
            if new is not None:
                backend.start_with(replace(Model.empty(settings), table_columns=table_columns or {}))
            model = backend.current()
            asked, chosen = model.settings.facts(), model.settings_in_force()
            for name, value in wanted.items():
                if value not in (asked[name], chosen[name]):
                    raise ArgumentError(
                        f"The model was made with {name}={chosen[name]!r:.60}, not {value!r:.60}. "
                        f"Leave {name} out, or use another file."
                    )
            file.restrict(closed)
            on_failure.pop_all()
        return cls(backend)

    def close(self) -> None:
        with self._lock:
            if isinstance(self._backend, FileBackend):
                self._backend.close()

    def current(self) -> Model:
        """The model as it is now. Later lessons do not change it."""
        with self._lock:
            return self._backend.current()

    def score(self, documents: Sequence[Document], model: Model | None = None) -> Scores:
        """By the current model, or by an earlier one. The lock keeps a tokenizer function to one thread."""
        with self._lock:
            return (model or self._backend.current()).score(documents)

    def score_all(self, documents: Iterable[Document]) -> Iterator[Scores]:
        """Batch by batch. Other threads may learn between two batches."""
        return map(self.score, self.current().batches(documents))

    def classify(self, document: Document, rule: Rule) -> Prediction:
        """Or the Tags of a multi-label model."""
        return cast(Prediction, self.score([document]).decide(rule)[0])

    def classify_all(self, documents: Iterable[Document], rule: Rule) -> list[Prediction]:
        return [prediction for scores in self.score_all(documents) for prediction in scores.decide(rule)]

    def least_sure(self, documents: Iterable[Document], n: int) -> list[int]:
        model, batches = self.current(), []
        for group in model.batches(documents):
            with self._lock:
                batches.append(model.featurizer.encoded(group))
        return [*islice(Pool(batches).ranked(model), n)] if batches else []

    def explain(self, document: Document, label: object = None) -> Explained:
        with self._lock:
            return explain(self._backend.current(), document, label)

    def fit(self, documents: Iterable[Document], unlabelled: Iterable[Document] | None = None) -> None:
        trained = train(documents, self.current().settings, unlabelled)

        def replacement(model: Model) -> Model:
            if model.state.names and not trained.state.names:
                raise CorpusError(
                    "There are no labelled documents to train on, so the model is left as it was. "
                    "If the texts come from an iterator, check that it is not used up."
                )
            return trained

        with self._lock:
            self._backend.replace(replacement)

    def partial_fit(self, documents: Iterable[Document]) -> None:
        before = self.current()
        if not before.labels:
            empty, documents = peek(documents, before.settings)
            if empty.feature_settings() != before.feature_settings():
                featurizer = replace(before.featurizer, char_ngrams=empty.featurizer.char_ngrams)
                empty = replace(before, featurizer=featurizer)
                with self._lock:
                    self._backend.replace(lambda model: model if model.labels else empty)
                before = self.current()
        counting = replace(before, settings=replace(before.settings, tune=False, refine=False))
        state = count(documents, counting).state

        def plan(model: Model) -> tuple[Delta | None, None]:
            if (model.feature_settings(), model.format) != (before.feature_settings(), before.format):
                raise ModelError("The model was replaced by one with other features meanwhile. Try again.")
            if not state.names:
                return None, None
            delta = model.state.matched(state.as_delta())
            removal = model.state.guess_removal(state.copies.matrix().keys)
            return Delta.total([removal, delta]) if removal else delta, None

        with self._lock:
            self._backend.change(plan)

    def learn(self, documents: Sequence[Document], label: object) -> list[Outcome]:
        """Learn one batch of documents, all or none."""
        with self._lock:
            return self._backend.change(lambda model: plan_lesson(model, documents, model.labels_for(label)))

    def forget(self, documents: Sequence[Document]) -> list[bool]:
        """Forget one batch of documents, all or none, and say which of them had been learned."""
        with self._lock:
            outcomes = self._backend.change(lambda model: plan_lesson(model, documents, ()))
        return [outcome != "new" for outcome in outcomes]

    def prune(self, min_count: int, max_features: int | None) -> None:
        with self._lock:
            self._backend.replace(lambda model: pruned(model, min_count, max_features))

    def save(self, path: str | os.PathLike[str], replace: Replace = "model") -> None:
        with self._lock:
            # Reading and writing in one step loses nobody's lesson.
            if isinstance(self._backend, FileBackend) and self._backend.is_at(path):
                self._backend.replace(lambda model: model)
                return
            snapshot = snapshot_of(self._backend.current())
        save(path, snapshot, self.sources, replace)
