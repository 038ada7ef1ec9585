"""The blend for a corpus whose rows repeat: the labels that a very text came with are evidence too."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.calibration import fit_shift
from textnb.core.arrays import Arrays, Floats, Ints, Keys
from textnb.core.document import Label
from textnb.features.keys import identities_of
from textnb.model.state import State
from textnb.model.strategies import Blend

# Up to this many documents are quicker to look up one by one.
_FEW = 20


def copies_of(state: State, identities: Keys) -> Ints:
    """How often the model was given each document under each label, (documents, labels)."""
    copies = np.zeros((len(identities), len(state.names)), np.int64)
    if len(identities) <= _FEW:
        for n, identity in enumerate(identities.tolist()):
            for column, count in state.copies.get(identity).items():
                copies[n, column] = count
    else:
        distinct, places = np.unique(identities, return_inverse=True)
        rows = state.copies.matrix().rows(distinct)
        copies[rows.owners(), rows.labels] = rows.values
        copies = copies[places]
    # Texts with no features all have the identity 0, and are no copies of each other.
    copies[identities == 0] = 0
    return copies[:, state.label_columns]


@dataclass(frozen=True)
class Repeats(Blend):
    """score = weight · the score so far + log(the text's copies under the label + smoothing).

    A text that the model was never given keeps its score, which is calibrated on such texts alone.
    """

    description: ClassVar = "allowing for repeated texts"

    weight: float = 0.5
    smoothing: float = 0.1

    def fitted(self, scores: Floats, copies: Ints, labels: Ints, rows: Ints) -> "Repeats":
        """What best predicts the labels of some repeated texts, each of which stands for so many `rows`."""

        def model(shift: Floats) -> tuple[Floats, tuple[Floats, Floats]]:
            weight, smoothing = np.exp(shift) * (self.weight, self.smoothing)
            logits = Repeats(weight, smoothing).applied(scores, copies)
            return logits, (weight * scores, smoothing / (copies + smoothing))

        shift = fit_shift(model, labels, (1.0, 2.0), [(-5, 2), (-8, 8)], rows)
        return Repeats(*(np.exp(shift) * (self.weight, self.smoothing)).tolist())

    def applied(self, scores: Floats, copies: Ints) -> Floats:
        """All are (documents, labels)."""
        repeated, scores = copies.any(axis=1), scores.copy()
        scores[repeated] = self.weight * scores[repeated] + np.log(copies[repeated] + self.smoothing)
        return scores

    def scores(self, scores: Floats, batch: Batch, state: State) -> Floats:
        return self.applied(scores, copies_of(state, identities_of(batch)))

    def explain(self, batch: Batch, state: State, best: Label, rival: Label | None) -> tuple[float, Floats]:
        return self.weight if copies_of(state, identities_of(batch)).any() else 1.0, np.zeros(len(batch.keys))

    def stored(self, name: str) -> tuple[dict[str, Any], Arrays]:
        return asdict(self), {}

    @classmethod
    def restored(cls, name: str, metadata: dict[str, Any], arrays: Arrays) -> "Repeats":
        return cls(metadata["weight"], metadata["smoothing"])
