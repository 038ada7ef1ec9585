"""Whether a text is like a folder's own. A probability only says which folder fits it least badly."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textnb.bayes.matrix import SparseRows
from textnb.bayes.scoring import cells_of
from textnb.bayes.variants import concentration
from textnb.core.arrays import Floats
from textnb.core.document import Document
from textnb.model.model import Model

# A text is like a folder if its cosine there exceeds the mean of the others by both a fixed amount and a
# share of what is typical of the folder. The figures are those of the benchmark `sort-defaults`.
# Without this amount, twice as many strays move where a folder's texts vary much, as newsgroups' do.
_LEAD = 0.024
# Without this share, more than twice as many move in a library of two folders.
_SHARE_OF_TYPICAL = 0.18
# The mean of few rivals says little, so the share grows below this many, by the fourth root of their ratio.
# Without that, half as many again move in a library of two folders.
_ENOUGH_RIVALS = 5
# The files of a small folder may be near copies of one form, which a new one need not be.
_MOST_TYPICAL = 0.45
# A text that resembles just one file is lost in the mean, so that dragging a file would correct nothing. It
# passes if this share of it is in the folder. A larger folder than this has more of any text by chance.
_COVERED, _SMALL_FOLDER = 0.3, 20
# Taken off every count, since a feature that one document has is mostly chance.
_DISCOUNT = 0.7
_FEATURES_AT_ONCE = 200_000


class Likeness(NamedTuple):
    """How much a document resembles each label's own. The arrays are (labels,)."""

    cosines: Floats
    # The share of its features, by weight, that any of the label's documents has.
    covered: Floats
    # How many features it shares with one of them, on average.
    shared: Floats


class Centroids:
    """Each label's counts as a vector, in which a feature weighs the more, the fewer labels use it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        counts = model.counts
        # Documents with no features have the identity 0.
        self._sizes = counts.documents.copy()
        for column, blank in model.state.copies.get(0).items():
            self._sizes[column] -= blank
        # (labels,): how many documents have any.
        self.sizes = self._sizes[model.columns]
        keys, sums = counts.matrix().keys, np.zeros((4, len(self._sizes)))
        for start in range(0, len(keys), _FEATURES_AT_ONCE):
            rows = counts.rows(keys[start : start + _FEATURES_AT_ONCE])
            squares, n = self._weights(rows)[rows.owners()] ** 2, rows.values.astype(np.float64)
            weighted = squares * (n - _DISCOUNT) ** 2, squares * n * (n - 1), squares * n
            for total, terms in zip(sums, (*weighted, n), strict=True):
                total += np.bincount(rows.labels, terms, len(total))
        squared_lengths, between, within, self._volumes = sums[:, model.columns]
        self._lengths = np.sqrt(squared_lengths)
        # (labels,): about the cosine that a further document of the label would have.
        self.typical: Floats = np.sqrt(_ratio(between, within * (self.sizes - 1)))

    def _weights(self, rows: SparseRows) -> Floats:
        """(features,); 1 for one that is not known."""
        return concentration(cells_of(rows, self._sizes[rows.labels], 0, len(self._model.labels))) ** 2

    def compare(self, document: Document) -> Likeness:
        batch, columns = self._model.featurizer.batch([document]), self._model.columns
        rows = self._model.counts.rows(batch.keys)
        squares = self._weights(rows) ** 2
        by_cell, whole = squares[rows.owners()], squares.sum() or 1
        products, covered, shared = (
            np.bincount(rows.labels, terms, len(self._sizes))[columns]
            for terms in (by_cell * (rows.values - _DISCOUNT), by_cell, rows.values)
        )
        return Likeness(
            _ratio(products, whole**0.5 * self._lengths), covered / whole, _ratio(shared, self.sizes)
        )

    def is_like(self, likeness: Likeness, best: int, strictness: float) -> bool:
        (cosines, covered, shared), size = likeness, self.sizes[best]
        if not shared[best]:
            return False
        if covered[best] > _COVERED * max(size / _SMALL_FOLDER, 1) ** 0.25:
            return True
        # A folder of pictures, or in another language, shares nothing and so is no measure.
        others = np.delete(shared, best) ** 2
        # A cosine by chance grows as the root of a folder's volume, so the largest would draw the strays.
        scaled = cosines * np.sqrt(np.maximum(self._volumes[best] / np.maximum(self._volumes, 1), 1))
        lead = cosines[best] - (np.delete(scaled, best) @ others / others.sum() if others.any() else 0)
        # One or two texts do not show which of their words belong to the subject.
        typical = max(min(self.typical[best], _MOST_TYPICAL), 1 / size**2)
        rivals = np.clip(shared.sum() ** 2 / (shared @ shared) - 1, 1, _ENOUGH_RIVALS)
        needed = max(_LEAD, _SHARE_OF_TYPICAL * typical * (_ENOUGH_RIVALS / rivals) ** 0.25)
        return bool(lead >= needed * strictness)


def _ratio(above: NDArray[Any], below: NDArray[Any]) -> Floats:
    ratio: Floats = np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
    return ratio
