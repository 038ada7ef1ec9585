"""Which folder of texts in the other language a text is like, by sentence vectors.

Among folders in its own language the words decide: vectors find any two bills alike.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from textnb.bayes.decision import softmax
from textnb.core.arrays import Floats, Ints
from textnb.core.document import Document
from textnb.features.normalize import HAN_RUN
from textnb.model.model import Model
from textnb.model.names import normalised, unit_vectors

# Cosines, from the mean of the folders. Strays reach 0.4, so a text that is only near needs a second sign.
_NEAR, _VERY_NEAR = 0.3, 0.55
# That sign: the file's name means much the same as the folder's.
_SAME_NAME = 0.6
# A lead of 0.1 is then odds of about 7 to 1.
_SHARPNESS = 20
# A Chinese character says about as much as three letters.
_LETTERS_A_CHARACTER = 3


def is_chinese(text: str) -> bool:
    characters = sum(len(run[0]) for run in HAN_RUN.finditer(text))
    return _LETTERS_A_CHARACTER * characters > sum(map(str.isalpha, text)) - characters


class Nearest(NamedTuple):
    probabilities: Floats  # (labels,)
    # Whether it is like the likeliest enough to be filed there.
    is_like: bool


class Meanings:
    def __init__(self, model: Model, subjects: Sequence[str], languages: Sequence[set[bool]]) -> None:
        """For each of the model's labels: its subject, and what `is_chinese` says of its texts."""
        self._model, self._subjects, self._languages = model, subjects, languages
        sums = model.state.vectors.sums(model.columns)
        means = normalised(unit_vectors(sums))
        self._centre = means.sum(axis=0) / max(np.count_nonzero(means.any(axis=1)), 1)
        self._directions = normalised(means - self._centre)

    def nearest(self, name: str, text: str) -> Nearest | None:
        """For a file with these words in its name. None if it is near no folder."""
        wanted = {not is_chinese(text)}
        other = np.array([found == wanted for found in self._languages])
        if not other.any():
            return None
        cosines = self._directions @ normalised(self._vectors([text]) - self._centre)[0]
        best = int(np.where(other, cosines, -np.inf).argmax())
        if cosines[best] < _NEAR:
            return None
        # The words have ruled out the folders in its own language.
        probabilities = softmax(_SHARPNESS * np.where(other, cosines, 0)[None])[0]
        return Nearest(probabilities, bool(cosines[best] >= _VERY_NEAR) or self._is_named_like(name, best))

    def _is_named_like(self, name: str, best: int) -> bool:
        vectors = self._vectors([name, *(subject.rpartition("/")[2] for subject in self._subjects)])
        cosines = vectors[1:] @ vectors[0]
        return bool(cosines.argmax() == best and cosines[best] >= _SAME_NAME)

    def _vectors(self, texts: Sequence[str]) -> Floats:
        return unit_vectors(cast(Ints, self._model.featurizer.vectors([*map(Document, texts)])))
