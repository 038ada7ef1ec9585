"""The blend for a model with an encoder: a Gaussian for each label, all with one covariance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, cast

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.threshold import MOST_DOCUMENTS
from textnb.bayes.tuning import HeldOut
from textnb.core.arrays import Arrays, Entries, Floats, Ints, Keys
from textnb.core.document import Label
from textnb.core.labels import EVERY
from textnb.features.encoder import VECTOR_SCALE
from textnb.model.state import State
from textnb.model.strategies import Blend
from textnb.model.sums import check_dimensions

# The covariance is shrunk toward a sphere, as if by this many documents.
_SHRINKAGE = 768
# The mean squared distance of a unit vector from its label's mean, until training has measured it.
_USUAL_SCATTER = 0.5
_MOST_ROWS = 50_000
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Gaussians(Blend):
    """score = weights · (naive Bayes score, log-likelihood, 1).

    The means are the model's sums, and so follow each lesson. All else stays as training left it.
    """

    description: ClassVar = "blended with sentence vectors"

    weights: Sequence[float] = (0.5, 8.0, 0.0)
    # (dimensions, dimensions), or empty for a sphere. It scales so that a label's variance sums to about 1.
    whitening: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    # That sum, as the training documents have it.
    spread: float = 1.0
    # While one batch is scored: for each of its documents, a column and what to leave out of that one's sum.
    own: Entries | None = None

    def fitted(self, state: State, without: Keys | None = None) -> "Gaussians":
        """With the covariance of a state's documents, less some."""
        keys, labels, rows = state.vectors.entries()
        kept = (~np.isin(keys, [] if without is None else without)).nonzero()[0][:_MOST_ROWS]
        freedom = len(kept) - len(np.unique(labels[kept]))
        if freedom < 1:
            return self
        points, labels = _means(rows[kept]), labels[kept]
        for label in np.unique(labels):
            points[labels == label] -= points[labels == label].mean(axis=0)
        scatter, size = points.T @ points, points.shape[1]
        # A few documents may happen to be all alike.
        variance = (np.trace(scatter) + _USUAL_SCATTER) / (freedom + 1) / size
        covariance = (scatter + _SHRINKAGE * variance * np.eye(size)) / (freedom + _SHRINKAGE)
        whitening = (np.linalg.inv(np.linalg.cholesky(covariance)).T / math.sqrt(size)).astype(np.float32)
        spread = float(np.square(points @ whitening).sum()) / freedom
        return replace(self, whitening=whitening.astype(np.float64), spread=spread)

    def _whitened(self, sums: Ints) -> Floats:
        return (
            _means(sums) @ self.whitening if self.whitening.size else _means(sums) / math.sqrt(_USUAL_SCATTER)
        )

    def _closeness(self, vectors: Ints, sums: Ints, *, paired: bool = False) -> Floats:
        """Minus the squared distances, (documents, labels), or (documents,) for each from its own mean."""
        check_dimensions(sums, vectors)
        if not (sums.size and vectors.size):
            return np.zeros(len(vectors) if paired else (len(vectors), len(sums)))
        points, means = self._whitened(vectors), self._whitened(sums)
        squares, present = np.square(points).sum(axis=1), vectors[:, -1]
        dots = (points * means).sum(axis=1) if paired else points @ means.T
        if not paired:
            squares, present = squares[:, None], present[:, None]
        # The mean of n documents is off by spread / n, which would keep a new label from ever winning.
        by_label = np.square(means).sum(axis=1) - self.spread / np.maximum(sums[:, -1], 1)
        closeness: Floats = (2 * dots - squares - by_label) * present
        return closeness

    def likelihoods(self, batch: Batch, state: State) -> Floats:
        """(documents, labels). In a multi-label model, each is less that of the documents without it."""
        vectors, sums = cast(Ints, batch.vectors), state.vectors.sums(state.label_columns)
        likelihoods = self._closeness(vectors, sums)
        if self.own:
            guessed = self.own.values[:, -1].nonzero()[0]
            columns = self.own.labels[guessed]
            places = (columns[:, None] == state.label_columns).argmax(axis=1)
            rest = sums[places] - self.own.values[guessed]
            likelihoods[guessed, places] = self._closeness(vectors[guessed], rest, paired=True)
        if EVERY in state.columns:
            every = state.vectors.sums(np.array([state.columns[EVERY]]))
            likelihoods = likelihoods - self._closeness(vectors, every - sums)
        return likelihoods

    def left_out(self, held_out: HeldOut, state: State) -> Floats:
        """The log-likelihoods of training documents, as if each were not one."""
        vectors, sums = cast(Ints, held_out.batch.vectors), state.vectors.sums(state.label_columns)
        likelihoods = np.zeros((len(vectors), len(sums)))
        for tested in held_out.folds(_FOLDS):
            others = Gaussians().fitted(state, held_out.identities[tested])
            likelihoods[tested] = others._closeness(vectors[tested], sums)
            own = tested.nonzero()[0], held_out.columns[tested]
            rest = sums[own[1]] - vectors[tested] * held_out.copies[tested, None]
            likelihoods[own] = others._closeness(vectors[tested], rest, paired=True)
        return likelihoods

    def own_familiarity(self, state: State) -> Floats:
        """That of some of the model's documents, each with itself left out of its label's mean."""
        _, labels, rows = state.vectors.entries()
        if not len(labels):
            return np.zeros(0)
        sums = state.vectors.sums(np.arange(len(state.names)))
        chosen = (sums[labels, -1] > rows[:, -1]).nonzero()[0][:MOST_DOCUMENTS]
        labels, rows = labels[chosen], rows[chosen].astype(np.int64)
        vectors = rows // rows[:, -1:]
        closeness = self._closeness(vectors, sums)
        closeness[np.arange(len(labels)), labels] = self._closeness(vectors, sums[labels] - rows, paired=True)
        nearest: Floats = closeness[:, sums[:, -1] > 0].max(axis=1)
        return nearest

    def scores(self, scores: Floats, batch: Batch, state: State) -> Floats:
        own, vectors, bias = self.weights
        blended: Floats = own * scores + vectors * self.likelihoods(batch, state) + bias
        return blended

    def familiarity(self, batch: Batch, state: State) -> Floats:
        nearest = self.likelihoods(batch, state).max(axis=1, initial=-np.inf)
        return np.where(cast(Ints, batch.vectors).any(axis=1), nearest, -np.inf)

    def explain(self, batch: Batch, state: State, best: Label, rival: Label | None) -> tuple[float, Floats]:
        return self.weights[0], np.zeros(len(batch.keys))

    def stored(self, name: str) -> tuple[dict[str, Any], Arrays]:
        return {"weights": self.weights, "spread": self.spread}, {
            f"{name}.whitening": self.whitening.astype(np.float32)
        }

    @classmethod
    def restored(cls, name: str, metadata: dict[str, Any], arrays: Arrays) -> "Gaussians":
        return cls(metadata["weights"], arrays[f"{name}.whitening"].astype(np.float64), metadata["spread"])


def _means(sums: Ints) -> Floats:
    means: Floats = sums[:, :-1] / (np.maximum(sums[:, -1:], 1.0) * VECTOR_SCALE)
    return means
