"""A model that threads and processes share. The public classes and the commands all go through it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar, cast

from textnb.bayes.decision import Prediction, Rule
from textnb.core.document import Document
from textnb.core.locks import fork_safe_lock
from textnb.disk.paths import expanded
from textnb.disk.privacy import PRIVATE, closed_bits
from textnb.errors import ArgumentError, CorpusError, ModelError
from textnb.model.active import Pool
from textnb.model.explanation import Explained, explain
from textnb.model.guesses import guess_removal
from textnb.model.lessons import Outcome, plan_lesson, pruned
from textnb.model.model import Model
from textnb.model.names import Descriptions
from textnb.model.settings import Functions, Settings
from textnb.model.state import Delta
from textnb.model.storage import delta_of_record, model_of, record_of_delta, snapshot_of
from textnb.model.strategies import Scores
from textnb.store import ModelFile, Position, Replace, Snapshot, Transaction, save

_NO_FUNCTIONS = Functions()
KINDS = ("text", "mail", "multi-label")
_T = TypeVar("_T")
Plan = Callable[[Model], tuple[Delta | None, _T]]

# Each opening replays the journal, and each compaction rewrites the file. The journal may grow to a
# share of the file, so that the cost of compaction, spread over the lessons, does not grow with the model.
_SMALLEST_JOURNAL = 500_000
_JOURNAL_SHARE = 1 / 16
_BYTES_A_CELL = 12


class SharedModel:
    """The current Model, in memory or in a file, behind a lock."""

    def __init__(self, model: "Model | FileBackend", sources: Iterable[str] = ()) -> None:
        # The files that it was made from. A saved copy is no more open than they are.
        self.sources = (model.path,) if isinstance(model, FileBackend) else (*sources,)
        self._backend = MemoryBackend(model) if isinstance(model, Model) else model
        self._lock = fork_safe_lock()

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
        sources: Sequence[str] = (),
    ) -> "SharedModel":
        """The model in a file, which every change goes to.

        With `new`, a missing one is created with those settings, and an old one must agree with them.
        The file is made no more open than the `sources` that it is about to learn from.
        """
        stated = new or {}
        settings = Settings(**stated)
        closed = closed_bits(sources, expanded(path)) if sources else 0
        file = ModelFile(path, create=new is not None, closed=PRIVATE if settings.mail else closed)
        backend = FileBackend(file, kinds, Functions(stated.get("tokenizer"), stated.get("encoder")))
        # An encoder is known by its vectors, not by its name.
        wanted = {
            name: value for name, value in settings.metadata().items() if name in stated.keys() - {"encoder"}
        }
        with ExitStack() as on_failure:
            on_failure.callback(backend.close)
            if new is not None:
                backend.start_with(replace(Model.empty(settings), table_columns=table_columns or {}))
            model = backend.current()
            asked, chosen = model.settings.metadata(), model.settings_in_force()
            for name, value in wanted.items():
                if value not in (asked[name], chosen[name]):
                    raise ArgumentError(
                        f"The model was made with {name}={chosen[name]!r:.60}, not {value!r:.60}. "
                        f"Leave {name} out, or use another file."
                    )
            if closed:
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

    def fit(
        self,
        documents: Iterable[Document],
        unlabelled: Iterable[Document] | None = None,
        names: Descriptions | None = None,
    ) -> None:
        from textnb.model.training import train

        trained = train(documents, self.current().settings, unlabelled, names)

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
        from textnb.model.training import count, peek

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
            removal = guess_removal(model.state, state.copies.matrix().keys)
            return Delta.total([removal, delta]) if removal else delta, None

        with self._lock:
            self._backend.change(plan)

    def learn(self, documents: Sequence[Document], label: object) -> list[Outcome]:
        """Learn one batch of documents, all or none."""
        with self._lock:
            return self._backend.change(
                lambda model: plan_lesson(model, documents, model.strategy_type.counted_under(label))
            )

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


class MemoryBackend:
    """A model that only this object sees."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def current(self) -> Model:
        return self._model

    def pickled(self) -> dict[str, object]:
        settings = self._model.settings
        given = Functions(settings.tokenizer, settings.encoder if callable(settings.encoder) else None)
        return {"bytes": snapshot_of(self._model).to_bytes(), **given._asdict()}

    def change(self, plan: Plan[_T]) -> _T:
        delta, result = plan(self._model)
        if delta:
            self._model = self._model.plus(delta)
        return result

    def replace(self, rebuild: Callable[[Model], Model]) -> None:
        self._model = rebuild(self._model)


class FileBackend:
    """A copy of a file's model, brought up to date at each use. Changes go to the file first."""

    def __init__(self, file: ModelFile, kinds: tuple[str, ...], given: Functions) -> None:
        self._file, self._kinds, self._given = file, kinds, given
        # The copy, and how far into the file it has got.
        self._copy: tuple[Model, Position] | None = None

    @property
    def path(self) -> str:
        return self._file.path

    def pickled(self) -> dict[str, object]:
        return {"path": self.path, "kinds": self._kinds, **self._given._asdict()}

    def start_with(self, model: Model) -> None:
        """Store this model if the file has none."""
        with self._file.transaction() as transaction:
            if not transaction.is_blank():
                return
        with self._file.transaction(write=True) as transaction:
            if transaction.is_blank():
                transaction.replace(snapshot_of(model))

    def current(self) -> Model:
        with self._file.transaction() as transaction:
            return self._catch_up(transaction)[0]

    def change(self, plan: Plan[_T]) -> _T:
        with self._file.transaction(write=True) as transaction:
            model, position = self._catch_up(transaction)
            delta, result = plan(model)
            if not delta:
                return result
            model = model.plus(delta)
            # A lesson too large for the journal would also be too large to replay.
            small = (
                sum(part.values.size for name, part in delta.parts.items() if name != "words") * _BYTES_A_CELL
                <= self._journal_limit()
            )
            # Only a rewrite takes the words of a forgotten document out of the file.
            if small and not delta.forgets:
                position = transaction.append(position, record_of_delta(delta))
            else:
                position = transaction.replace(snapshot_of(model))
        self._copy = model, position
        if position.journal_bytes > self._journal_limit():
            self._compact()
        return result

    def _journal_limit(self) -> float:
        return max(_SMALLEST_JOURNAL, self._file.size() * _JOURNAL_SHARE)

    def replace(self, rebuild: Callable[[Model], Model]) -> None:
        with self._file.transaction(write=True) as transaction:
            model = rebuild(self._catch_up(transaction)[0])
            position = transaction.replace(snapshot_of(model))
        self._copy = model, position
        self._file.shrink()

    def is_at(self, path: str | os.PathLike[str]) -> bool:
        return self._file.is_at(path)

    def close(self) -> None:
        self._file.close()

    def _compact(self) -> None:
        # The lessons are safe in the journal, so a disk too full for this step is no failure of theirs.
        with suppress(ModelError, MemoryError):
            self.replace(lambda model: model)

    def _catch_up(self, transaction: Transaction) -> tuple[Model, Position]:
        position = transaction.position()
        if self._copy and self._copy[1] == position:
            return self._copy
        if self._copy and transaction.follows(self._copy[1]):
            model, since = self._copy
        else:
            self._copy = None
            model = model_of(transaction.snapshot(*self._kinds), self._given, self._file.name)
            since = position.start
        deltas = [*map(delta_of_record, transaction.records(since, position))]
        self._copy = model.plus(Delta.total(deltas)) if deltas else model, position
        return self._copy
