"""The features of each text that self-training counted, so that a true label can replace its guess."""

import numpy as np

from textnb.core.arrays import NO_ENTRIES, Arrays, Entries, Ints, Keys, is_first, run_bounds, spans


class GuessedFeatures:
    """(identity, feature key) pairs. A StatePart, whose values are those keys and whose labels mean nothing.

    A merge has no texts to work the features out from.
    """

    def __init__(self, identities: Keys = NO_ENTRIES.keys, features: Keys = NO_ENTRIES.keys) -> None:
        self._identities, self._features = identities, features

    def plus(self, entries: Entries, documents: Ints) -> "GuessedFeatures":
        if not len(entries.keys):
            return self
        return GuessedFeatures(
            np.concatenate([self._identities, entries.keys]), np.concatenate([self._features, entries.values])
        )

    def entries(self) -> Entries:
        return Entries(self._identities, np.zeros(len(self._identities), np.int64), self._features)

    def relabelled(self, numbers: Ints, size: int) -> "GuessedFeatures":
        return self

    def among(self, identities: Keys) -> "GuessedFeatures":
        """Those of these texts alone, in order and each once."""
        kept = np.isin(self._identities, identities).nonzero()[0]
        kept = kept[np.lexsort((self._features[kept], self._identities[kept]))]
        kept = kept[is_first(self._identities[kept]) | is_first(self._features[kept])]
        return GuessedFeatures(self._identities[kept], self._features[kept])

    def arrays(self, name: str) -> Arrays:
        if not len(self._identities):
            return {}
        bounds = run_bounds(self._identities)
        return {
            f"{name}.keys": self._identities[bounds[:-1]],
            f"{name}.bounds": bounds,
            f"{name}.values": self._features,
        }

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> "GuessedFeatures":
        if f"{name}.keys" not in arrays:
            return cls()
        return cls(arrays[f"{name}.keys"].repeat(spans(arrays[f"{name}.bounds"])), arrays[f"{name}.values"])
