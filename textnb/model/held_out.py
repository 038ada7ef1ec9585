"""The training documents that a model is tested on, each as if it had been left out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.decision import softmax
from textnb.bayes.tuning import HeldOut, can_leave_out, held_out_scores
from textnb.core.arrays import Bools, Entries, Floats, HashIndex, Ints, Keys, low_bits, seeded_hashes, spans
from textnb.core.document import Document, Label
from textnb.core.labels import Spellings, plain_label
from textnb.features.keys import FeatureGroup, identities_of
from textnb.features.words import Words
from textnb.model.model import Model

_DOCUMENTS = 10_000
_FEATURES = 600_000
# A longer text would crowd out too many others.
_MOST_FEATURES, _MOST_CHARACTERS = _FEATURES // 20, 1_000_000
# A copied passage is a run of known word pairs, this many of them rare, and this long or most of its text.
_RARE_PAIRS, _PASSAGE, _MOST_OF_A_TEXT = 4, 12, 0.7
# Rare is in a few documents, or in one of this many.
_FEW, _RARE = 3, 400


class HeldOutScores(NamedTuple):
    """What a model makes of held-out documents, before calibration."""

    held_out: HeldOut
    scores: Floats  # (documents, labels)
    known: Floats  # (documents,): how many features are known
    likelihoods: Floats | None = None  # (documents, labels), from an encoder

    def missing(self, lone: Bools) -> "HeldOutScores":
        """With the label of each `lone` document last, since a model without that document lacks it."""

        def demoted(scores: Floats) -> Floats:
            own = lone[:, None] & (np.arange(scores.shape[1]) == self.held_out.columns[:, None])
            return np.where(own, scores.min(axis=1, keepdims=True), scores)

        likelihoods = None if self.likelihoods is None else demoted(self.likelihoods)
        return self._replace(scores=demoted(self.scores), likelihoods=likelihoods)


class _Drawn(NamedTuple):
    document: Document
    features: int


class Sample:
    """A uniform sample: the distinct documents with the smallest seeded hashes."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._drawn: dict[tuple[int, Any], _Drawn] = {}
        self._features = 0
        # The smallest hash that is known not to fit.
        self._cutoff = 2**64 - 1

    def __add__(self, other: "Sample") -> "Sample":
        both = Sample(self._seed)
        both._drawn, both._cutoff = self._drawn | other._drawn, min(self._cutoff, other._cutoff)
        both._trim()
        return both

    def offer(
        self,
        documents: Sequence[Document],
        labels: Sequence[tuple[Label, ...]],
        identities: Keys,
        lengths: Ints,
    ) -> None:
        drawn = seeded_hashes(identities, self._seed)
        for n in ((drawn < self._cutoff) & (lengths > 0) & (lengths <= _MOST_FEATURES)).nonzero()[0].tolist():
            if len(documents[n].text) <= _MOST_CHARACTERS:
                self._drawn[int(drawn[n]), labels[n]] = _Drawn(documents[n], int(lengths[n]))
                self._features += int(lengths[n])
        if len(self._drawn) > 2 * _DOCUMENTS or self._features > 2 * _FEATURES:
            self._trim()

    def documents(self) -> list[tuple[Document, tuple[Label, ...]]]:
        """In the order of their hashes, so that any first few are a fair sample too."""
        self._trim()
        return [(drawn.document, label) for (_, label), drawn in self._drawn.items()]

    def _trim(self) -> None:
        ranked = sorted(self._drawn.items(), key=lambda item: (item[0][0], str(item[0][1])))
        features = np.cumsum([drawn.features for _, drawn in ranked])
        fitting = min(int(features.searchsorted(_FEATURES, side="right")), _DOCUMENTS)
        if fitting < len(ranked):
            self._cutoff = min(self._cutoff, ranked[fitting][0][0])
        self._drawn = {key: drawn for key, drawn in ranked if key[0] < self._cutoff}
        self._features = sum(drawn.features for drawn in self._drawn.values())


def held_out_of(model: Model, drawn: Sequence[tuple[Document, tuple[Label, ...]]]) -> HeldOut:
    """A sample's documents, each under the last of its labels."""
    spellings = Spellings(model.state.columns)
    documents = [document for document, _ in drawn]
    columns = np.array([model.state.columns[spellings[labels[-1]]] for _, labels in drawn])
    pieces = [*model.featurizer.pieces(documents)]
    words, groups, keys, owners = model.featurizer.scan(pieces)
    entries = keys | np.array([piece.document for piece in pieces], np.uint64)[owners]
    batch = model.featurizer.batch_of(entries.copy(), len(documents))
    identities = identities_of(batch)
    copies = model.state.copies.look_up(identities, columns)
    if model.featurizer.encoder:
        batch.vectors = model.state.vectors.of_copies(
            Entries(identities, columns, np.ones_like(copies))
        ).values
    if len(groups) < 2:
        return HeldOut(batch, batch, identities, columns, copies, copies)
    rows, owners = model.counts.rows(batch.keys), low_bits(entries)
    features = HashIndex(batch.keys).find(keys)[0]
    totals = np.bincount(rows.owners(), rows.values * model.state.totalled()[rows.labels], len(batch.keys))
    elsewhere = (totals[features] - copies[owners]).astype(np.float64)
    limits, main = _passages(words, groups, elsewhere, model.state.n_documents())
    # A document that is mostly one copied passage is left out together with the others of its label.
    cells = rows.owners() << 16 | rows.labels
    own = rows.values[cells.searchsorted(features[main] << 16 | columns[owners[main]])]
    sizes = model.counts.documents[columns]
    fewest = sizes.copy()
    np.minimum.at(fewest, owners[main], own)
    near_copies = np.where(fewest < sizes, np.maximum(fewest, copies), copies)
    echoes = ((elsewhere > 0) & (elsewhere <= limits)) | ((near_copies > copies)[owners] & ~main)
    fresh = batch.entry_keys | batch.documents.astype(np.uint64)
    fresh = fresh[~HashIndex(np.sort(entries[echoes])).find(fresh)[1]]
    return HeldOut(batch, Batch(fresh, batch.size, batch.vectors), identities, columns, copies, near_copies)


def _passages(
    words: Words, groups: list[FeatureGroup], elsewhere: Floats, documents: int
) -> tuple[Floats, Bools]:
    """Find the passages that other documents share: a reply that quotes a post would be tested on the post.

    All is (features,). `elsewhere` is in how many other documents each is. The results are how many of those
    a passage accounts for, and whether that passage is most of its text.
    """
    size, pairs = len(words.hashes), groups[1].words
    # By word, for the pair that it starts. Each unknown pair, like each end of a text, ends a run.
    counts = np.zeros(size)
    counts[pairs] = elsewhere[size : size + len(pairs)]
    bounds = np.append(0, (counts <= 0).nonzero()[0] + 1)
    starts, lengths = bounds[:-1], spans(bounds)
    rare = np.add.reduceat((counts > 0) & (counts <= max(_FEW, documents / _RARE)), starts, dtype=np.int64)
    most = _MOST_OF_A_TEXT * np.bincount(words.texts)[words.texts[starts]]
    copied = (rare >= _RARE_PAIRS) & (lengths > np.minimum(_PASSAGE, most))
    # The passage is in as many documents as its rarest pair. A long one brings a thread's own words with it.
    fewest = np.minimum.reduceat(np.where(counts > 0, counts, np.inf), starts)
    limits = np.where(copied, np.maximum(fewest, documents / _RARE * (lengths > _PASSAGE)), 0)
    runs = np.arange(len(starts)).repeat(lengths)[np.concatenate([group.words for group in groups])]
    return limits[runs], ((copied & (lengths > most))[runs]) & (elsewhere >= fewest[runs])


def has_one_label(model: Model, identities: Keys) -> Bools:
    """Only such a text is new to a model that lacks its copies under its label."""
    return np.array([len(model.state.copies.get(n)) == 1 for n in identities.tolist()], np.bool_)


def held_out_probabilities(model: Model, documents: Sequence[Document]) -> tuple[Keys, list[Floats | None]]:
    """Each training document's identity, and its probabilities, (labels,), from a model of the others."""
    batch = model.featurizer.batch(documents)
    identities = identities_of(batch)
    columns = np.array([model.state.columns[plain_label(document.label)] for document in documents])
    copies = model.state.copies.look_up(identities, columns)
    # Of a text with several labels only one copy is left out, so that a stray one cannot outvote fifty.
    copies = np.where(has_one_label(model, identities), copies, np.minimum(copies, 1))
    possible = can_leave_out(model.counts, columns, copies) & (batch.lengths() > 0)
    scores, _ = held_out_scores(
        model.counts, batch.select(possible), columns[possible], copies[possible], model.tuning
    )
    rows = iter(softmax(scores[:, model.columns]))
    return identities, [next(rows) if has_row else None for has_row in possible]
