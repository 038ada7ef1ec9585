"""Spreading a first guess at each text's label to the texts that are like it: soft k-means on two views."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.calibration import fit_weights
from textnb.bayes.decision import softmax
from textnb.bayes.matrix import sparse
from textnb.core.arrays import Floats, Ints, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ROUNDS = 5
# Standardised scores times this are the log-odds of a soft label.
_SHARPNESS = 3.0
# The first guess keeps this say in each round, beside 1 for each view, or the labels would drift.
_FIRST_GUESS = 0.5
# A true label counts as this many guesses.
_TRUE_WEIGHT = 5
# With this many texts a label, the views have half their say.
_FEW_TEXTS = 2
_TINY = 1e-9


def scale_of(scores: Floats) -> float:
    """What gives scores, (documents, labels), a standard deviation of 1 within a document. Else 0."""
    return 1 / deviation if (deviation := np.sqrt(scores.var(axis=1).mean())) > _TINY else 0.0


def standardised(scores: Floats) -> Floats:
    centred: Floats = scores - scores.mean(axis=1, keepdims=True)
    return centred * scale_of(scores)


def rarities(batch: Batch) -> Floats:
    """The inverse document frequency of each of a batch's features."""
    return np.log((batch.size + 2) / (spans(batch.bounds) + 1))


def say_of_texts(texts: int, labels: int) -> float:
    """From 0 to 1: how far to trust what so many texts say of each other."""
    return (texts + 1) / (texts + 1 + _FEW_TEXTS * labels)


class View:
    """Texts as points, (documents, dimensions), which are measured from their mean."""

    def __init__(self, points: "Floats | csr_array[Any]") -> None:
        self._points = points
        self._mean = np.asarray(points.mean(axis=0)).ravel()
        squares = (points * points) @ np.ones(points.shape[1])
        self._squares = (squares - 2 * (points @ self._mean) + self._mean @ self._mean)[:, None]

    @classmethod
    def of_words(cls, batch: Batch) -> "View":
        """Tf-idf, with a length of 1. A feature of one text links it to no other, and is dropped."""
        uses = spans(batch.bounds)
        weights = rarities(batch).repeat(uses)
        weights /= np.sqrt(np.bincount(batch.documents, weights**2))[batch.documents]
        return cls(sparse(weights, batch.documents, batch.bounds, batch.size)[uses > 1].T.tocsr())

    def likeness(self, members: Floats) -> Floats:
        """How far each text lies toward each label's other members. Both are (documents, labels)."""
        sums = self._points.T @ members - np.outer(self._mean, members.sum(axis=0))
        dots = self._points @ sums - self._mean @ sums
        own = self._squares * members
        squares = np.square(sums).sum(axis=0) - members * (2 * dots - own)
        likeness: Floats = (dots - own) / np.sqrt(np.maximum(squares, _TINY))
        return likeness


def spread(views: Sequence[View], first: Floats, rows: Ints, labels: Ints) -> Floats:
    """Log scores, (documents, labels), from a `first` guess at them. Some `rows` have true `labels`."""

    def likeness(members: Floats) -> Floats:
        return sum((standardised(view.likeness(members)) for view in views), np.zeros(first.shape))

    first, true = standardised(first), np.zeros(first.shape)
    # The rounds tend to equal sizes, so the sizes are those of the first guess.
    prior = np.log(softmax(_SHARPNESS * first).sum(axis=0) + 1)
    true[rows, labels] = _TRUE_WEIGHT
    if len(rows):
        # The true labels show how much the first guess is worth beside themselves.
        sizes, alike = np.bincount(labels, minlength=first.shape[1]), standardised(likeness(true))
        stages = first[rows], alike[rows], np.log1p(sizes - (true[rows] > 0))
        weights = fit_weights(stages, labels, (1.0, 1.0, 1.0), 1.0)
        first, prior = standardised(weights[0] * first + weights[1] * alike), weights[2] * np.log1p(sizes)
    scores, say = first, say_of_texts(*first.shape)
    for _ in range(_ROUNDS):
        members = softmax(_SHARPNESS * scores + prior)
        members[rows] = true[rows]
        scores = standardised(say * likeness(members) + _FIRST_GUESS * first)
    logs: Floats = _SHARPNESS * scores + prior
    return logs
