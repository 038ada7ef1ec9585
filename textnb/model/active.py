"""Active learning: which documents are most worth labelling next."""

import heapq
from collections.abc import Iterable, Iterator

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.matrix import bounds_of
from textnb.core.arrays import Floats, seeded_hashes
from textnb.features.keys import identities_of
from textnb.model.model import Model

# Added to each document's novelty, so that doubt alone ranks those that have none.
_LEAST_NOVELTY = 0.05


def _doubts(model: Model, batch: Batch) -> Floats:
    """(documents,): one less the best label's lead over the second, and never quite nothing."""
    if len(model.labels) < 2:
        return np.ones(batch.size)
    second, best = np.partition(model.score_batch(batch).probabilities, -2)[:, -2:].T
    doubts: Floats = np.maximum(1 - best, 1e-12) + second
    return doubts


class Pool:
    """Documents that could be labelled, kept as features so that ranking them again is quick.

    A document's worth is the model's doubt about it times its novelty: the mean, over its features, of
    ln(documents of the pool that have it) / (1 + labelled documents that have it)². Doubt alone would pick
    oddities that teach nothing about the rest, and many of one kind at once.
    """

    def __init__(self, batches: Iterable[Batch]) -> None:
        """There must be at least one document."""
        self._batches = [*batches]
        self._identities = np.concatenate([*map(identities_of, self._batches)])
        self._lengths = np.concatenate([batch.lengths() for batch in self._batches])
        by_document = [batch.entry_keys[batch.documents.argsort(kind="stable")] for batch in self._batches]
        self._keys, self._features, uses = np.unique(
            np.concatenate(by_document), return_inverse=True, return_counts=True
        )
        self._weights = np.log(uses)

    def ranked(self, model: Model) -> Iterator[int]:
        """Every position, best first. Each is chosen as if the features of those before were labelled.

        Last come those that would teach nothing: repeats and the model's own, then those with no features.
        """
        doubts = np.concatenate([_doubts(model, batch) for batch in self._batches])
        rows = model.counts.rows(self._keys)
        labelled = np.bincount(rows.owners(), rows.values, len(self._keys))
        bounds, lengths = bounds_of(self._lengths), np.maximum(self._lengths, 1)
        gains = self._weights / (1 + labelled) ** 2
        sums = np.bincount(np.arange(len(doubts)).repeat(self._lengths), gains[self._features], len(doubts))
        worths = doubts * (_LEAST_NOVELTY + sums / lengths)
        # Ties go by chance, since a table is often sorted by topic or date.
        chances = seeded_hashes(self._identities, model.settings.seed)
        queue = sorted(zip((-worths).tolist(), chances.tolist(), range(len(doubts)), strict=True))
        met, last = {0}, []
        while queue:
            _, chance, n = heapq.heappop(queue)
            identity, features = int(self._identities[n]), self._features[bounds[n] : bounds[n + 1]]
            # A worth only falls, so one that still leads when brought up to date is the best.
            entry = -float(doubts[n] * (_LEAST_NOVELTY + gains[features].sum() / lengths[n])), chance, n
            if queue and entry > queue[0]:
                heapq.heappush(queue, entry)
            elif identity in met or model.holds(self._identities[n : n + 1])[0]:
                last.append(n)
            else:
                met.add(identity)
                labelled[features] += 1
                gains[features] = self._weights[features] / (1 + labelled[features]) ** 2
                yield n
        yield from sorted(last, key=lambda n: self._lengths[n] == 0)
