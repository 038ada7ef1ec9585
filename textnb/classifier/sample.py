"""The documents that tuning tests on: a bounded sample that does not depend on their order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textnb.arrays import Ints, Keys, lots
from textnb.bayes.leave_out import affordable, leave_out
from textnb.bayes.scoring import Evidence
from textnb.classifier.model import Model
from textnb.document import Document, Label

_DOCUMENTS = 10_000
_FEATURES = 600_000
# A longer text would crowd out too many others.
_MOST_FEATURES, _MOST_CHARACTERS = _FEATURES // 20, 1_000_000


class _Drawn(NamedTuple):
    document: Document
    features: int


class Sample:
    """The distinct documents that draw the lowest lots. A lot comes from the identity and the seed."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._drawn: dict[tuple[int, Label], _Drawn] = {}
        self._features = 0
        # The lowest lot that is known not to fit.
        self._cutoff = 2**64 - 1

    def __add__(self, other: "Sample") -> "Sample":
        both = Sample(self._seed)
        both._drawn, both._cutoff = self._drawn | other._drawn, min(self._cutoff, other._cutoff)
        both._trim()
        return both

    def offer(
        self, documents: Sequence[Document], labels: Sequence[Label], identities: Keys, lengths: Ints
    ) -> None:
        drawn = lots(identities, self._seed)
        for n in ((drawn < self._cutoff) & (lengths > 0) & (lengths <= _MOST_FEATURES)).nonzero()[0].tolist():
            if len(documents[n].text) <= _MOST_CHARACTERS:
                self._drawn[int(drawn[n]), labels[n]] = _Drawn(documents[n], int(lengths[n]))
                self._features += int(lengths[n])
        if len(self._drawn) > 2 * _DOCUMENTS or self._features > 2 * _FEATURES:
            self._trim()

    def documents(self) -> list[tuple[Document, Label]]:
        """In the order of their lots, so that any first few are a fair sample too."""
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


def held_out(model: Model, sample: Sample) -> tuple[Evidence, Ints] | None:
    """The leave-one-out evidence on as much of the sample as is cheap, and its labels' columns."""
    drawn = sample.documents()
    if not drawn:
        return None
    column = {label: n for n, label in enumerate(model.names)}
    columns = np.array([column[label] for _, label in drawn])
    batch = model.fitted.featurizer.batch([document for document, _ in drawn])
    copies = model.copies.look_up(batch.identities(), columns)
    chosen = affordable(model.counts, batch, columns, copies)
    if not chosen.any():
        return None
    return leave_out(model.counts, batch.select(chosen), columns[chosen], copies[chosen]), columns[chosen]
