"""The optional second stage: a linear SVM's margins, blended with the naive Bayes scores."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.matrix import KeyedMatrix
from textnb.bayes.scoring import Incidence
from textnb.core.arrays import Arrays, Floats, Keys, find
from textnb.core.document import Label

_VECTORS = ("biases", "shared", "importances")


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


class _WithLabels(Protocol):
    @property
    def labels(self) -> list[Label]: ...


@dataclass(frozen=True, eq=False)
class Refinement:
    """score = bayes_weight · naive Bayes score + Σ weights / length + bias.

    A document's length is that of the vector of its features' importances.
    """

    description: ClassVar = "refined by a linear SVM"
    blocks_merging: ClassVar[str | None] = "refined"

    labels: list[Label]
    bayes_weight: float
    weights: KeyedMatrix
    biases: Floats
    # The features that came with several labels, and their importances. Any other has 1.
    shared: Keys
    importances: Floats

    @cached_property
    def _column_of(self) -> dict[Label, int]:
        return {label: n for n, label in enumerate(self.labels)}

    def stored(self, name: str) -> tuple[dict[str, Any], Arrays]:
        arrays = {f"{name}.{part}": getattr(self, part) for part in _VECTORS}
        metadata = {"labels": self.labels, "bayes_weight": self.bayes_weight}
        return metadata, self.weights.arrays(f"{name}.weights") | arrays

    @classmethod
    def restored(cls, name: str, metadata: dict[str, Any], arrays: Arrays) -> "Refinement":
        weights = KeyedMatrix.from_arrays(f"{name}.weights", arrays)
        vectors = (arrays[f"{name}.{part}"] for part in _VECTORS)
        return cls(metadata["labels"], metadata["bayes_weight"], weights, *vectors)

    def restricted(self, keys: Keys) -> "Refinement":
        shared = find(keys, self.shared)[1]
        weights = self.weights.select(find(keys, self.weights.keys)[1])
        return replace(
            self, weights=weights, shared=self.shared[shared], importances=self.importances[shared]
        )

    def margins(self, batch: Batch) -> Floats:
        """Documents × `labels`."""
        incidence, lengths = self._look_up(batch)
        margins: Floats = (
            incidence.sum_cells(incidence.rows.values.astype(np.float64)) / lengths[:, None] + self.biases
        )
        return margins

    def scores(self, scores: Floats, batch: Batch, state: _WithLabels) -> Floats:
        """Refine log scores, (documents, labels).

        A label that came after the SVM was trained keeps its naive Bayes probability.
        The others share the rest by their blended scores.
        """
        margins, labels = self.margins(batch), state.labels
        if labels == self.labels:
            return self.bayes_weight * scores + margins
        old = [n for n, label in enumerate(labels) if label in self._column_of]
        blended = self.bayes_weight * scores[:, old] + margins[:, [self._column_of[labels[n]] for n in old]]
        refined = scores.copy()
        if old:
            total = np.logaddexp.reduce
            refined[:, old] = blended + (total(scores[:, old], axis=1) - total(blended, axis=1))[:, None]
        return refined

    def familiarity(self, batch: Batch, state: _WithLabels) -> None:
        """A margin only compares labels."""

    def explain(
        self, batch: Batch, state: _WithLabels, best: Label, rival: Label | None
    ) -> tuple[float, Floats]:
        if best not in self._column_of or rival is None or rival not in self._column_of:
            return 1.0, np.zeros(len(batch.keys))
        incidence, lengths = self._look_up(batch)
        sides = np.zeros(len(self.labels))
        sides[[self._column_of[best], self._column_of[rival]]] = 1, -1
        rows = incidence.rows
        return self.bayes_weight, np.bincount(
            rows.owners(), rows.values * sides[rows.labels], len(batch.keys)
        ) / lengths

    def _look_up(self, batch: Batch) -> tuple[Incidence, Floats]:
        incidence = Incidence(batch, self.weights.rows(batch.keys), len(self.labels))
        places, found = find(self.shared, batch.keys)
        importances = np.ones(len(batch.keys))
        importances[found] = self.importances[places[found]]
        lengths = np.sqrt(incidence.sum_rows(importances**2))
        return incidence, np.where(lengths, lengths, 1.0)
