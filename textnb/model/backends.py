"""Where a model lives: in memory alone, or in a file that other processes share."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from textnb.errors import ModelError
from textnb.model.model import Model
from textnb.model.state import Delta
from textnb.model.storage import delta_of_record, model_of, record_of_delta, snapshot_of
from textnb.settings import Functions
from textnb.store import ModelFile, Position, Transaction

_T = TypeVar("_T")
Plan = Callable[[Model], tuple[Delta | None, _T]]

# Each opening replays the journal, and each compaction rewrites the file. The journal may grow to a
# share of the file, so that the cost of compaction, spread over the lessons, does not grow with the model.
_SMALLEST_JOURNAL = 500_000
_JOURNAL_SHARE = 1 / 16
_BYTES_A_CELL = 12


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
