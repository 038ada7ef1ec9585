"""Where a model lives: in memory alone, or in a file that other processes share."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from textnb.classifier.change import Change
from textnb.classifier.model import Model
from textnb.classifier.storage import model_of, snapshot_of
from textnb.errors import ModelError
from textnb.store import ModelFile, Position, Transaction

_T = TypeVar("_T")
Plan = Callable[[Model], tuple[Change | None, _T]]

# Each opening replays the journal, and each folding rewrites the file. The journal may grow to a
# share of the file, so that the cost of folding, spread over the lessons, does not grow with the model.
_SMALLEST_FOLD = 500_000
_JOURNAL_SHARE = 1 / 16
_BYTES_A_CELL = 12


class MemoryKeeper:
    """A model that only this object sees."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def current(self) -> Model:
        return self._model

    def change(self, plan: Plan[_T]) -> _T:
        change, result = plan(self._model)
        if change:
            self._model.apply(change)
        return result

    def replace(self, rebuild: Callable[[Model], Model]) -> None:
        self._model = rebuild(self._model)

    def is_at(self, path: str | os.PathLike[str]) -> bool:
        return False

    def close(self) -> None:
        """There is nothing to release."""


class FileKeeper:
    """A copy of a file's model, brought up to date at each use. Changes go to the file first."""

    def __init__(self, file: ModelFile, kinds: tuple[str, ...], tokenizer: object) -> None:
        self._file, self._kinds, self._tokenizer = file, kinds, tokenizer
        # The copy, and how far into the file it has got. None while the two may disagree.
        self._copy: tuple[Model, Position] | None = None
        self._forgot = False

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_copy": None, "_forgot": False}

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
            change, result = plan(model)
            if not change:
                return result
            # A lesson too large for the journal would also be too large to replay.
            journaled = len(change.cells) * _BYTES_A_CELL <= self._journal_limit()
            if journaled:
                position = transaction.append(position, change.record())
            else:
                self._copy = None
                model.apply(change)
                position = transaction.replace(snapshot_of(model))
        self._advance(model, change if journaled else None, position)
        self._forgot |= bool(change.entries["copies"].sum() < 0)
        if position.journal_bytes > self._journal_limit():
            self._fold()
        return result

    def _journal_limit(self) -> float:
        return max(_SMALLEST_FOLD, self._file.size() * _JOURNAL_SHARE)

    def replace(self, rebuild: Callable[[Model], Model]) -> None:
        with self._file.transaction(write=True) as transaction:
            model = rebuild(self._catch_up(transaction)[0])
            position = transaction.replace(snapshot_of(model))
        self._copy, self._forgot = (model, position), False
        self._file.shrink()

    def is_at(self, path: str | os.PathLike[str]) -> bool:
        return self._file.is_at(path)

    def close(self) -> None:
        # Until the journal is folded in, the file still holds the words of what was forgotten.
        if self._forgot:
            self._fold()
        self._file.close()

    def _fold(self) -> None:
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
            model = model_of(transaction.snapshot(*self._kinds), self._tokenizer, self._file.name)
            since = position.start
        changes = [Change.of_record(record) for record in transaction.records(since, position)]
        return self._advance(model, Change.joining(changes) if changes else None, position)

    def _advance(self, model: Model, change: Change | None, position: Position) -> tuple[Model, Position]:
        self._copy = None
        if change:
            model.apply(change)
        self._copy = model, position
        return self._copy
