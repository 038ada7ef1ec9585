"""Numbers by document and label: the record of what a model has counted."""

import numpy as np

from textnb.arrays import Ints, Keys
from textnb.bayes.table import Table

_MOST_RECENT = 2000


class Ledger:
    """A table by identity, with recent changes held beside it."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._recent: dict[int, dict[int, int]] = {}

    def __bool__(self) -> bool:
        return bool(len(self._table) or self._recent)

    def get(self, identity: int) -> dict[int, int]:
        """The numbers above zero, by label."""
        table, numbers = self._table, {}
        row = table.keys.searchsorted(np.uint64(identity)) if len(table) else 0
        if row < len(table) and table.keys[row] == identity:
            cells = slice(table.bounds[row], table.bounds[row + 1])
            numbers = dict(zip(table.labels[cells].tolist(), table.values[cells].tolist(), strict=True))
        for label, change in self._recent.get(identity, {}).items():
            numbers[label] = numbers.get(label, 0) + change
        return {label: number for label, number in numbers.items() if number}

    def look_up(self, identities: Keys, labels: Ints) -> Ints:
        """Each document's number under its label."""
        pairs = zip(identities.tolist(), labels.tolist(), strict=True)
        return np.array([self.get(identity).get(label, 0) for identity, label in pairs], dtype=np.int64)

    def add(self, identities: Keys, labels: Ints, changes: Ints) -> None:
        if not np.count_nonzero(changes):
            return
        if len(self._recent) + len(changes) > _MOST_RECENT:
            self._table = self.table() + Table.of_triples(identities, labels, changes)
            return
        recent = self._recent.copy()
        for identity, label, change in zip(
            identities.tolist(), labels.tolist(), changes.tolist(), strict=True
        ):
            row = recent.get(identity, {})
            recent[identity] = row | {label: row.get(label, 0) + change}
        self._recent = recent

    def table(self) -> Table:
        if self._recent:
            identities = np.array([key for key, row in self._recent.items() for _ in row], dtype=np.uint64)
            labels, changes = np.array([cell for row in self._recent.values() for cell in row.items()]).T
            self._table, self._recent = self._table + Table.of_triples(identities, labels, changes), {}
        return self._table
