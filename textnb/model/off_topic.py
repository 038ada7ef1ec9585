"""How a model of a few intents tells what is none of them.

Its probabilities cannot: "I want a pizza" is far more like "I want to cancel" than like the other intents.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.counts import Counts
from textnb.bayes.scoring import Incidence
from textnb.bayes.tuning import HeldOut
from textnb.core.arrays import Arrays, Bools, Floats, Keys, find, spans
from textnb.core.document import Document
from textnb.features.normalize import HAN_RUN
from textnb.model.settings import Settings

# Two labels are usually a thing and all else, and among many a probability says more.
_FEW_LABELS, _FEW_PHRASES = range(3, 10), 50
# It may turn away this share of the held-out phrases that it got right, to turn away this of ordinary texts.
_OWN_SHARE, _ORDINARY_SHARE = 0.1, 0.98
# The starter set has about so many ordinary texts of each language. Each feature counts as in a few more.
_TEXTS, _A_FEW = 1000, 3
# A feature begins to speak for a label where it is this many times as common there as in ordinary texts.
_TELLING = 10


def has_few_phrases(counts: Counts) -> bool:
    sizes = counts.documents
    return len(sizes) in _FEW_LABELS and bool(sizes.mean() <= _FEW_PHRASES)


def strictest_cutoff(own: Floats) -> float:
    """From how familiar some held-out phrases are, all of which were classified rightly."""
    return float(np.quantile(own, _OWN_SHARE))


@functools.cache
def _ordinary_texts(chinese: bool) -> Batch:
    """The starter set's good messages. A model of English does without the Chinese dictionary."""
    from textnb.sources.inputs import Corpus
    from textnb.sources.plan import plan

    items = (item for part in plan(Corpus(["starter:spam"])) for item in part)
    good = [item for item in items if isinstance(item, Document) and item.label == "ham"]
    return Settings().featurizer().batch([each for each in good if chinese or not HAN_RUN.search(each.text)])


class Ordinary(NamedTuple):
    """The commoner features of ordinary texts, which stand for "none of these"."""

    keys: Keys
    # In how many of those texts each is.
    uses: Floats
    cutoff: float = 0.0

    @classmethod
    def fitted(cls, counts: Counts, right: HeldOut, chinese: bool) -> "Ordinary":
        """`right` are the held-out documents that were classified rightly."""
        texts = _ordinary_texts(chinese)
        common = spans(texts.bounds) >= _A_FEW
        ordinary = cls(texts.keys[common], spans(texts.bounds)[common].astype(np.float32))
        own = ordinary.fit(counts, right.batch, less=1)[np.arange(right.batch.size), right.columns]
        others = ordinary.fit(counts, texts).max(axis=1)
        return ordinary._replace(
            cutoff=min(strictest_cutoff(own), float(np.quantile(others, _ORDINARY_SHARE)))
        )

    def fit(self, counts: Counts, batch: Batch, less: int = 0) -> Floats:
        """(documents, labels): the mean over a text's features of how much commoner they are under the label.

        With a `less` of 1, it is as if each label lacked the text.
        """
        rows, (places, found) = counts.rows(batch.keys), find(self.keys, batch.keys)
        usual = (self.uses.take(places, mode="clip") * found + _A_FEW) / _TEXTS
        rates = (rows.values - less) / np.maximum(counts.documents[rows.labels] - less, 1)
        # That "pizza" is unknown says more than that "I want" is known.
        weights, incidence = usual**-0.5, Incidence(batch, rows, len(counts.documents))
        sums = incidence.sum_cells(np.log1p(rates / usual[rows.owners()] / _TELLING) * weights[rows.owners()])
        means: Floats = sums / np.maximum(incidence.sum_rows(weights), 1)[:, None]
        return means

    def off_topic(self, counts: Counts, batch: Batch) -> Bools:
        off: Bools = self.fit(counts, batch).max(axis=1, initial=0) < self.cutoff
        return off

    def stored(self) -> tuple[dict[str, Any], Arrays]:
        return {"cutoff": self.cutoff}, {"ordinary.keys": self.keys, "ordinary.uses": self.uses}

    @classmethod
    def restored(cls, metadata: dict[str, Any], arrays: Arrays) -> "Ordinary":
        return cls(arrays["ordinary.keys"], arrays["ordinary.uses"], metadata["cutoff"])
