"""How like spam a message is in one group, and the cut-offs that the group's good messages call for.

A group has a model of its own lessons alone, whose log-odds are averaged with those of the base model.
Counted into one model, a few dozen reports would be drowned by the starter set's thousands of texts.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import chain, compress, pairwise
from typing import NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.tuning import untuned
from textnb.core.arrays import Bools, Entries, Floats, find, ranges
from textnb.core.document import Document
from textnb.features.keys import identities_of
from textnb.gate.messages import stored_document
from textnb.gate.records import Row, Source
from textnb.model.explanation import explain
from textnb.model.model import Model
from textnb.model.state import Delta, State
from textnb.model.strategies import OneLabel

# The cut-offs are measured on so many of the latest good messages, and not on fewer than ENOUGH.
_WINDOW, ENOUGH = 500, 50
_FOLDS = 5
# The group's own model has at most this share of a score, and half of that with so many spam reports.
_OWN_SHARE, _HALF_AT = 0.8, 5
# A near copy has this share of a reported text's features. A text of a few words has too few to tell.
_NEAR_COPY, _FEWEST_FEATURES = 0.6, 13
# Measured, for the size of a cache.
_BYTES_A_CELL, _BYTES_A_GROUP = 40, 1000


class Cutoffs(NamedTuple):
    """Log-odds of spam, each with the share of good messages that may score higher."""

    block: float
    flag: float
    # For a message that there is another reason to doubt.
    suspect: float


_SHARES = Cutoffs(block=0.008, flag=0.02, suspect=0.1)


def vector_of(base: Model, document: Document) -> bytes | None:
    vectors = base.featurizer.vectors([document])
    return None if vectors is None else vectors.astype("<i2").tobytes()


def batch_of(base: Model, documents: Sequence[Document], vectors: Sequence[bytes | None]) -> Batch:
    """The documents' features, with what `vector_of` gave for each."""
    batch = base.featurizer.batch(documents)
    if base.featurizer.encoder:
        batch.vectors = np.array([np.frombuffer(vector or b"", "<i2") for vector in vectors], np.int64)
    return batch


class GroupModel:
    """A value that follows from the base model and a group's lessons, and so is alike in every process."""

    def __init__(self, base: Model, rows: Sequence[Row]) -> None:
        documents = [stored_document(row.content) for row in rows]
        spam = np.array([row.source == Source.SPAM for row in rows], np.bool_)
        self.n_spam, self.n_good = int(spam.sum()), int((~spam).sum())
        self._base, self._share = base, 0.0
        self._reported = self._words_of([*compress(documents, spam)]) if self.n_spam else None
        self._own: Model | None = None
        self.cutoffs: Cutoffs | None = None
        # Taught spam alone, a model takes every word of the group for a sign of it.
        if self.n_good >= ENOUGH:
            batch = batch_of(base, documents, [row.vector for row in rows])
            learned = np.array([row.learned for row in rows], np.bool_)
            if self.n_spam:
                empty = replace(base, state=State(), strategy_type=OneLabel)
                blends = {name: blend for name, blend in base.blends.items() if name == "encoder"}
                empty = replace(empty, tuning=untuned("robinson", None, "uniform"), blends=blends)
                self._own = empty.plus(_delta(batch, learned, spam, 1))
                self._share = _OWN_SHARE * self.n_spam / (self.n_spam + _HALF_AT)
            self.cutoffs = self._measured(rows, batch, learned)
        self.n_bytes = _BYTES_A_GROUP + _BYTES_A_CELL * (
            len(self._reported.documents) if self._reported else 0
        )
        if self._own:
            self.n_bytes += _BYTES_A_CELL * self._own.counts.n_cells + 4 * sum(
                len(r.vector or b"") for r in rows
            )

    def log_odds(self, batch: Batch) -> float:
        """Of a batch of one message."""
        return float(self._mixed(self._own, batch)[0])

    def is_near_copy(self, document: Document) -> bool:
        """Whether it holds most of some text that was reported as spam."""
        if not (reported := self._reported):
            return False
        places, found = find(reported.keys, self._words_of([document]).keys)
        starts, ends = reported.bounds[places[found]], reported.bounds[places[found] + 1]
        shared = np.bincount(reported.documents[ranges(starts, ends - starts)], minlength=reported.size)
        sizes = reported.lengths()
        return bool(((shared >= _NEAR_COPY * sizes) & (sizes >= _FEWEST_FEATURES)).any())

    def telling_words(self, document: Document) -> list[str]:
        """The words of its text that speak most for spam."""
        weights: dict[str, float] = defaultdict(float)
        for model, share in ((self._base, 1 - self._share), (self._own, self._share)):
            if model:
                by_words = replace(model, featurizer=replace(model.featurizer, encoder=None), blends={})
                explained = explain(by_words, document)
                sign = 1 if explained.explanation.best == "spam" else -1
                for word, weight in explained.words:
                    weights[word] += sign * share * weight
        ranked = sorted(weights, key=weights.__getitem__, reverse=True)
        return [word for word in ranked if weights[word] > 0 and word.isalnum()][:3]

    def _mixed(self, own: Model | None, batch: Batch) -> Floats:
        scores = _log_odds(self._base, batch)
        return (1 - self._share) * scores + self._share * _log_odds(own, batch) if own else scores

    def _words_of(self, documents: Sequence[Document]) -> Batch:
        """Of the texts alone, and with no n-grams: in some alphabets, any long text has most of those."""
        return replace(self._base.featurizer, char_ngrams=False).batch([Document(d.text) for d in documents])

    def _measured(self, rows: Sequence[Row], batch: Batch, learned: Bools) -> Cutoffs:
        """By cross-validation, so that the cut-offs suit the model as it is after the latest report.

        A member's messages are held out together, since a newcomer's way of writing is new to the model too.
        """
        latest = [n for n, row in enumerate(rows) if row.source != Source.SPAM][-_WINDOW:]
        good = sorted(latest, key=lambda n: rows[n].member)
        by_member: dict[str | int, list[float]] = defaultdict(list)
        for start, end in pairwise(n * len(good) // _FOLDS for n in range(_FOLDS + 1)):
            fold, rest = np.isin(np.arange(len(rows)), good[start:end]), self._own
            if rest:
                rest = rest.plus(_delta(batch, fold & learned, np.zeros_like(fold), -1))
            for n, score in zip(sorted(good[start:end]), self._mixed(rest, batch.select(fold)), strict=True):
                by_member[rows[n].member or n].append(score)
        return Cutoffs(*(_cutoff([*by_member.values()], share) for share in _SHARES))


def _delta(batch: Batch, chosen: Bools, spam: Bools, copies: int) -> Delta:
    """For so many more copies of each chosen document."""
    batch = batch.select(chosen)
    steps = Entries(np.arange(batch.size, dtype=np.uint64), spam[chosen] * 1, np.full(batch.size, copies))
    return Delta.counting(["ham", "spam"], batch, identities_of(batch), steps, "copies")


def _cutoff(by_member: Sequence[list[float]], share: float) -> float:
    """The log-odds, at least 0, that this share of the scores are above.

    Of those, no member has over twice their share. Otherwise the unreported spam of one stolen account
    would raise the cut-off until nothing is blocked.
    """
    # One more good message beats the k-th highest of n with a chance of k / (n + 1).
    rank = max(math.floor(share * (sum(map(len, by_member)) + 1)), 1)
    highest = (nlargest(math.ceil(2 * share * len(scores)), scores) for scores in by_member)
    return max(float(nlargest(rank, chain(*highest))[-1]), 0)


def _log_odds(model: Model, batch: Batch) -> Floats:
    """Of spam against all the other labels, (documents,). 0 from a model that has no other."""
    if len(model.labels) < 2:
        return np.zeros(batch.size)
    logs, spam = model.log_scores(batch)[0], model.labels.index("spam")
    log_odds: Floats = logs[:, spam] - np.logaddexp.reduce(np.delete(logs, spam, axis=1), axis=1)
    return log_odds
