"""How like spam a message is in one group, and the cut-offs that the group's good messages call for.

A group has a model of its own lessons alone, whose log-odds are averaged with those of the base model.
Counted into one model, a few dozen reports would be drowned by the starter set's thousands of texts.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.tuning import untuned
from textnb.core.arrays import Entries, Floats, Ints, Keys, find, ranges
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
_BYTES_A_FEATURE, _BYTES_A_LESSON, _BYTES_A_GROUP = 40, 800, 5000


class Features(NamedTuple):
    keys: Keys
    # Those of the text alone, and with no n-grams: in some alphabets, any long text has most of those.
    text_keys: Keys
    vector: bytes | None

    @classmethod
    def of(cls, base: Model, document: Document, vector: bytes | None) -> "Features":
        words = replace(base.featurizer, char_ngrams=False).batch([Document(document.text)])
        return cls(base.featurizer.batch([document]).entry_keys, words.keys, vector)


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


class GroupModel:
    """A value that follows from the base model and a group's lessons, and so is alike in every process."""

    def __init__(self, base: Model, rows: Sequence[Row], known: Mapping[str, Features]) -> None:
        """`known` has the features of some of the lessons, by their content."""
        self._base = base
        self.features = {
            row.content: known.get(row.content) or Features.of(base, stored_document(row.content), row.vector)
            for row in rows
        }
        spam = [row for row in rows if row.source == Source.SPAM]
        good = [row for row in rows if row.source != Source.SPAM]
        self.n_spam, self.n_good = len(spam), len(good)
        self._reported = _batch_of([self.features[row.content].text_keys for row in spam])
        self._own: Model | None = None
        self._share = 0.0
        self.cutoffs: Cutoffs | None = None
        # Taught spam alone, a model takes every word of the group for a sign of it.
        if len(good) >= ENOUGH:
            if spam:
                empty = replace(base, state=State(), strategy_type=OneLabel)
                blends = {name: blend for name, blend in base.blends.items() if name == "encoder"}
                empty = replace(empty, tuning=untuned("robinson", None, "uniform"), blends=blends)
                self._own = empty.plus(self._delta(rows, 1))
                self._share = _OWN_SHARE * len(spam) / (len(spam) + _HALF_AT)
            self.cutoffs = self._measured(good[-_WINDOW:])
        n_features = sum(len(features.keys) for features in self.features.values())
        n_vector_bytes = sum(len(row.vector or b"") for row in rows)
        self.n_bytes = (
            _BYTES_A_GROUP + _BYTES_A_LESSON * len(rows) + _BYTES_A_FEATURE * n_features + 5 * n_vector_bytes
        )

    def log_odds(self, features: Features) -> float:
        return float(self._mixed(self._own, _encoded([features]))[0])

    def is_near_copy(self, features: Features) -> bool:
        """Whether it holds most of some text that was reported as spam."""
        reported = self._reported
        places, found = find(reported.keys, features.text_keys)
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

    def _delta(self, rows: Sequence[Row], copies: int) -> Delta:
        """For so many more copies of those lessons that are due."""
        rows = [row for row in rows if row.learned]
        batch = _encoded([self.features[row.content] for row in rows])
        columns = np.array([row.source == Source.SPAM for row in rows], np.int64)
        steps = Entries(np.arange(len(rows), dtype=np.uint64), columns, np.full(len(rows), copies))
        return Delta.counting(["ham", "spam"], batch, identities_of(batch), steps, "copies")

    def _measured(self, good: list[Row]) -> Cutoffs:
        """By cross-validation, so that the cut-offs suit the model as it is after the latest report.

        A member's messages are held out together, since a newcomer's way of writing is new to the model too.
        """
        good = sorted(good, key=lambda row: row.member)
        scores: list[float] = []
        for n in range(_FOLDS):
            fold = good[n * len(good) // _FOLDS : (n + 1) * len(good) // _FOLDS]
            rest = self._own.plus(self._delta(fold, -1)) if self._own else None
            scores += self._mixed(rest, _encoded([self.features[row.content] for row in fold])).tolist()
        scores.sort(reverse=True)
        # One more good message beats the k-th highest of n with a chance of k / (n + 1).
        ranks = [max(math.floor(share * (len(scores) + 1)), 1) for share in _SHARES]
        return Cutoffs(*(max(scores[rank - 1], 0) for rank in ranks))


def _batch_of(keys: Sequence[Keys], vectors: Ints | None = None) -> Batch:
    entries = np.concatenate([np.zeros(0, np.uint64), *(own | np.uint64(n) for n, own in enumerate(keys))])
    return Batch(np.sort(entries), len(keys), vectors)


def _encoded(features: Sequence[Features]) -> Batch:
    vectors = [np.frombuffer(each.vector, "<i2") for each in features if each.vector]
    return _batch_of([each.keys for each in features], np.array(vectors, np.int64) if vectors else None)


def _log_odds(model: Model, batch: Batch) -> Floats:
    """Of spam against all the other labels, (documents,). 0 from a model that has no other."""
    if len(model.labels) < 2:
        return np.zeros(batch.size)
    logs, spam = model.log_scores(batch)[0], model.labels.index("spam")
    log_odds: Floats = logs[:, spam] - np.logaddexp.reduce(np.delete(logs, spam, axis=1), axis=1)
    return log_odds
