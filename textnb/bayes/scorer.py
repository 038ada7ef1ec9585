"""Scoring many batches with one model, which in time pays for a table of every feature's weights."""

from typing import NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.counts import Counts
from textnb.bayes.scoring import Evidence, Formula, gather, sum_dense
from textnb.core.arrays import Floats, HashIndex, Ints

# The table costs as much to make as this many cells of the counts do, one with another, and a batch that
# is scored without it costs these many more for itself and for each of its entries.
_A_BATCH, _AN_ENTRY = 1500, 1
# Counts that are not expected to change get their table after this share of its cost was spent without it.
_SOONER = 1 / 25
# The most numbers in a table: 96 MB.
_LARGEST = 12_000_000


class _Weights(NamedTuple):
    keys: HashIndex
    rows: Ints  # (keys,): each one's row of `weights`. Features with the same counts share one.
    # (rows, labels + 2): `seen` by label, the importance, and 1. Row 0, for unknown features, is all 0.
    weights: Floats
    unseen: Floats
    baseline: Floats


class Scorer:
    """One formula over one model's counts. The table only remembers what Evidence works out."""

    def __init__(self, counts: Counts, formula: Formula, changing: bool) -> None:
        """With `changing`, the table is made only once doing without has cost as much."""
        self.counts, self.formula, self.changing = counts, formula, changing
        self._table: _Weights | None = None
        self._until_table = counts.n_cells * (1 if changing else _SOONER)

    def evidence(self, batch: Batch) -> Evidence:
        return gather(self.counts, batch)

    def scores(self, batch: Batch) -> tuple[Floats, Floats]:
        """Log scores, (documents, labels), and how many of each one's features are known, (documents,)."""
        if self._table is None and self._until_table > 0:
            self._until_table -= _A_BATCH + _AN_ENTRY * len(batch.documents)
            if self._until_table <= 0:
                self._table = self._tabulated()
        if self._table is None:
            evidence = self.evidence(batch)
            return evidence.scores(self.formula), evidence.known
        keys, rows, weights, unseen, baseline = self._table
        places, found = keys.find(batch.keys)
        sums = sum_dense(batch, weights, rows.take(places, mode="clip") * found)
        return sums[:, :-2] + sums[:, -2:-1] * unseen + baseline, sums[:, -1]

    def _tabulated(self) -> _Weights | None:
        matrix = self.counts.matrix()
        chosen, rows = matrix.distinct_rows()
        examples = matrix.keys[chosen]
        if not 0 < len(examples) * (len(self.counts.documents) + 2) <= _LARGEST:
            return None
        evidence = self.evidence(Batch(examples, 1))
        terms, incidence = evidence.terms(self.formula), evidence.incidence
        weights = np.zeros((len(examples) + 1, incidence.n_labels + 2))
        weights[evidence.cells.features + 1, incidence.rows.labels] = terms.seen
        weights[1:, -2], weights[1:, -1] = terms.importance, incidence.rows.lengths > 0
        return _Weights(HashIndex(matrix.keys), rows + 1, weights, terms.unseen, terms.constant + terms.prior)
