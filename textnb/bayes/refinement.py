"""The optional second stage: a linear SVM's margins, blended with the naive Bayes scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from textnb.arrays import Floats, Keys, find
from textnb.batch import Batch
from textnb.bayes.links import Links
from textnb.bayes.table import Table
from textnb.document import Label


@dataclass(frozen=True, eq=False)
class Examples:
    """Every training document's features, which the SVM needs all at once."""

    batches: list[Batch] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    identities: list[Keys] = field(default_factory=list)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(
            self.batches + other.batches, self.labels + other.labels, self.identities + other.identities
        )

    def add(self, batch: Batch, labels: Sequence[Label], identities: Keys) -> None:
        self.batches.append(batch)
        self.labels.extend(labels)
        self.identities.append(identities)


@dataclass(frozen=True, eq=False)
class Refinement:
    """score = bayes_weight · naive Bayes score + Σ weights / length + bias.

    A document's length is that of the vector of its features' importances.
    """

    labels: list[Label]
    bayes_weight: float
    weights: Table
    biases: Floats
    # The features that came with several labels, and their importances. Any other has 1.
    shared: Keys
    importances: Floats

    @cached_property
    def _column_of(self) -> dict[Label, int]:
        return {label: n for n, label in enumerate(self.labels)}

    def restricted(self, keys: Keys) -> "Refinement":
        """With weights for these features only."""
        shared = find(keys, self.shared)[1]
        weights = self.weights.select(find(keys, self.weights.keys)[1])
        return replace(
            self, weights=weights, shared=self.shared[shared], importances=self.importances[shared]
        )

    def margins(self, batch: Batch) -> Floats:
        """Documents × `labels`."""
        links, lengths = self._look_up(batch)
        margins: Floats = (
            links.sum_cells(links.rows.values.astype(np.float64)) / lengths[:, None] + self.biases
        )
        return margins

    def blend(self, scores: Floats, batch: Batch, labels: list[Label]) -> Floats:
        """Refine log scores whose columns are `labels`.

        A label that came after the SVM was trained keeps its naive Bayes probability.
        The others share the rest by their blended scores.
        """
        margins = self.margins(batch)
        if labels == self.labels:
            return self.bayes_weight * scores + margins
        old = [n for n, label in enumerate(labels) if label in self._column_of]
        blended = self.bayes_weight * scores[:, old] + margins[:, [self._column_of[labels[n]] for n in old]]
        refined = scores.copy()
        if old:
            total = np.logaddexp.reduce
            refined[:, old] = blended + (total(scores[:, old], axis=1) - total(blended, axis=1))[:, None]
        return refined

    def gap_terms(self, batch: Batch, best: Label, rival: Label) -> tuple[float, Floats]:
        """For one document: the weight of naive Bayes in a gap, and what the SVM adds for each feature."""
        if best not in self._column_of or rival not in self._column_of:
            return 1.0, np.zeros(len(batch.keys))
        links, lengths = self._look_up(batch)
        sides = np.zeros(len(self.labels))
        sides[[self._column_of[best], self._column_of[rival]]] = 1, -1
        rows = links.rows
        return self.bayes_weight, np.bincount(
            rows.owners(), rows.values * sides[rows.labels], len(batch.keys)
        ) / lengths

    def _look_up(self, batch: Batch) -> tuple[Links, Floats]:
        links = Links(batch, self.weights.rows(batch.keys), len(self.labels))
        places, found = find(self.shared, batch.keys)
        importances = np.ones(len(batch.keys))
        importances[found] = self.importances[places[found]]
        lengths = np.sqrt(links.sum_rows(importances**2))
        return links, np.where(lengths, lengths, 1.0)
