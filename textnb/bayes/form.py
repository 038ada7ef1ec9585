"""The form that every variant takes. A count of zero adds nothing to it, and so it stays sparse:

    score(label) = Σ over the text's known features of importance · (seen + unseen) + constant + prior

Terms that are the same for every label are left out, since no probability depends on them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textnb.arrays import Floats, Ints
from textnb.bayes.calibration import Calibration
from textnb.bayes.counts import Totals


class Cells(NamedTuple):
    """Non-zero counts of some features. Each array has one element per (feature, label) cell."""

    counts: Floats
    features: Ints
    label_documents: Floats
    all_documents: Floats | float
    n_features: int
    n_labels: int

    def by_feature(self, values: Floats) -> Floats:
        """The sum of each feature's values."""
        return np.bincount(self.features, values, self.n_features)  # type: ignore[return-value]

    def feature_totals(self) -> Floats:
        """For each cell, its feature's count under all labels."""
        return self.by_feature(self.counts)[self.features]


@dataclass(frozen=True)
class Variant:
    """A kind of naive Bayes, with the alpha and calibration that it has until it is tuned."""

    seen: Callable[[Cells, float], Floats]
    unseen: Callable[[Totals, float], Floats]
    alpha: float
    calibration: Calibration
    importance: Callable[[Cells], Floats] | None = None
    constant: Callable[[Totals, Floats, float], Floats] | None = None
    uses_prior: bool = True
