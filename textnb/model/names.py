"""The labels' names as evidence: what may be given as names, and the blends of a model that has them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.decision import softmax
from textnb.bayes.matrix import KeyedMatrix
from textnb.bayes.scoring import Incidence
from textnb.bayes.spreading import rarities, scale_of
from textnb.core import limits
from textnb.core.arrays import Arrays, Floats, Ints, find
from textnb.core.document import Document, Label
from textnb.core.labels import Spellings, plain_label, sorted_labels
from textnb.errors import ArgumentError, ArgumentTypeError
from textnb.features.encoder import VECTOR_SCALE
from textnb.model.state import State
from textnb.model.strategies import Blend

# Each label, with a description or "".
Descriptions = Mapping[Label, str]

# Words shared with a name count this much beside its meaning.
_SHARED_WORDS = 0.25
# Some names are near every text. Taking off all of the texts' mean would also hide that most are of one kind.
_CENTRING = 0.5
_WORD_STEPS = 10_000
# With this many true labels for each label, the names have half their say.
_HALVING_NAMES = 10
# The share of the probability that is spread evenly with no true label, and how many of those halve it.
_DOUBT, _HALVING_DOUBT = 0.25, 10


def descriptions_of(names: Iterable[Label] | Mapping[Any, str]) -> dict[Label, str]:
    """From a list of names, or a mapping of each to its description. A name that is repeated is one."""
    if isinstance(names, str | bytes) or not isinstance(names, Iterable):
        raise ArgumentTypeError(
            f"names must be a list, or a dict from each name to its description, not {names!r:.40}."
        )
    spellings, found = Spellings(), dict[Label, str]()
    for name, description in names.items() if isinstance(names, Mapping) else ((name, "") for name in names):
        if not isinstance(description, str):
            raise ArgumentTypeError(
                f"The description of {name!r:.40} must be a str. Join keywords with commas."
            )
        found[spellings[plain_label(name)]] = description.strip()
    if len(sorted_labels(found)) > limits.NAMES:
        raise ArgumentError(
            f"There are over {limits.NAMES:,} names, which is the limit. Are these the texts?"
        )
    return found


def name_text(name: Label, description: str) -> str:
    """What a name says. A code such as 4010 says nothing beside its description."""
    words = re.sub(r"_+", " ", str(name))
    if not description:
        return words
    return f"{words}: {description}" if any(map(str.isalpha, words)) else description


def name_document(text: str) -> Document:
    """As the model counts a name. With a field of its own it is no user's text, which a lesson could move."""
    return Document(text, (("(name)", "name"),))


def unit_vectors(vectors: Ints) -> Floats:
    """An encoder's, (documents, dimensions). That of a blank text is 0."""
    return vectors[:, :-1] / VECTOR_SCALE


def normalised(rows: Floats) -> Floats:
    units: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return units


@dataclass(frozen=True, eq=False)
class Names(Blend):
    """score = the score so far + weight · the text's likeness to the name, which fades with true labels."""

    description: ClassVar = "guided by the labels' names"
    blocks_merging: ClassVar[str | None] = "made from names"

    labels: Sequence[Label]
    # The weight of each feature for each name, in whole multiples of `word_unit`.
    words: KeyedMatrix
    word_unit: float
    # With an encoder: where vectors are measured from, (dimensions,), and each name's, (names, dimensions).
    centre: Floats
    directions: Floats
    weight: float = 1.0

    @classmethod
    def of(cls, labels: Sequence[Label], names: Batch, texts: Batch) -> "Names":
        """Scaled to suit some texts, by which a name's rare words also count more than its common ones."""
        places, found = find(texts.keys, names.keys)
        rarity = np.full(len(names.keys), np.log(texts.size + 2))
        rarity[found] = rarities(texts)[places[found]]
        squares = rarity[names.rows()] ** 2
        weights = squares / np.sqrt(np.bincount(names.documents, squares))[names.documents]
        words = KeyedMatrix.of_triples(names.entry_keys, names.documents, (weights * _WORD_STEPS).astype(int))
        blend = cls(labels, words, 1 / _WORD_STEPS, np.zeros(0), np.zeros((0, 0)))
        blend = replace(blend, word_unit=blend.word_unit * _SHARED_WORDS * scale_of(blend.by_words(texts)))
        if names.vectors is not None and texts.vectors is not None:
            points = unit_vectors(names.vectors)
            centre = _CENTRING * unit_vectors(texts.vectors).mean(axis=0)
            blend = replace(blend, centre=centre, directions=normalised(points - points.mean(axis=0)))
            blend = replace(blend, directions=blend.directions * scale_of(blend._by_meaning(texts.vectors)))
        return blend

    def by_words(self, batch: Batch) -> Floats:
        rows = self.words.rows(batch.keys)
        sums = Incidence(batch, rows, len(self.labels)).sum_cells(rows.values * self.word_unit)
        likeness: Floats = sums / np.sqrt(np.maximum(batch.lengths(), 1))[:, None]
        return likeness

    def _by_meaning(self, vectors: Ints) -> Floats:
        return normalised(unit_vectors(vectors) - self.centre) @ self.directions.T * vectors[:, -1:]

    def likeness(self, batch: Batch) -> Floats:
        """(documents, names), with a mean of 0 for each document."""
        likeness = self.by_words(batch)
        if batch.vectors is not None and batch.vectors.any():
            likeness += self._by_meaning(batch.vectors)
        centred: Floats = likeness - likeness.mean(axis=1, keepdims=True)
        return centred

    def fading(self, state: State) -> float:
        return 1 / (1 + state.n_documents() / (_HALVING_NAMES * len(self.labels)))

    def scores(self, scores: Floats, batch: Batch, state: State) -> Floats:
        # A label that came later has no name here, and gets the mean.
        places = {label: n for n, label in enumerate(self.labels)}
        likeness = np.pad(self.likeness(batch), ((0, 0), (0, 1)))
        likeness = likeness[:, [places.get(label, -1) for label in state.labels]]
        return scores + self.weight * self.fading(state) * likeness

    def stored(self, name: str) -> tuple[dict[str, Any], Arrays]:
        arrays = {f"{name}.centre": self.centre, f"{name}.directions": self.directions.ravel()}
        metadata = {"labels": [*self.labels], "word_unit": self.word_unit, "weight": self.weight}
        return metadata, arrays | self.words.arrays(f"{name}.words")

    @classmethod
    def restored(cls, name: str, metadata: dict[str, Any], arrays: Arrays) -> "Names":
        centre, words = arrays[f"{name}.centre"], KeyedMatrix.from_arrays(f"{name}.words", arrays)
        directions = arrays[f"{name}.directions"].reshape(len(metadata["labels"]), len(centre))
        return cls(**metadata, words=words, centre=centre, directions=directions)


@dataclass(frozen=True)
class Caution(Blend):
    """Spreads some of the probability evenly, since guesses that bear each other out can all be wrong.

    With no true label, no probability then reaches 0.9. The share falls as true labels come.
    """

    description: ClassVar = "with cautious probabilities"

    doubt: float = _DOUBT

    def scores(self, scores: Floats, batch: Batch, state: State) -> Floats:
        share = self.doubt / (1 + state.n_documents() / _HALVING_DOUBT)
        logs: Floats = np.log((1 - share) * softmax(scores) + share / scores.shape[1])
        return logs

    def stored(self, name: str) -> tuple[dict[str, Any], Arrays]:
        return asdict(self), {}

    @classmethod
    def restored(cls, name: str, metadata: dict[str, Any], arrays: Arrays) -> "Caution":
        return cls(metadata["doubt"])
