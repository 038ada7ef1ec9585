"""The features of some documents: what the tokenizer makes and the counts take."""

from collections.abc import Sequence

import numpy as np

from textnb.arrays import KEY_BITS, Bools, Ints, Keys, low_bits, run_bounds, spans


class Batch:
    """A features × documents matrix by rows, for at most 65,536 documents.

    Feature `keys[i]` is in the documents `documents[bounds[i]:bounds[i + 1]]`. Where repeats count,
    a document is listed once for each.
    """

    def __init__(self, entries: Keys, size: int) -> None:
        """`entries` is sorted, and each is a feature key with a document's number in its low bits."""
        self.size = size
        self.entry_keys = entries & KEY_BITS
        self.documents = low_bits(entries)
        self.bounds = run_bounds(self.entry_keys)
        self.keys = self.entry_keys[self.bounds[:-1]]

    @classmethod
    def of(cls, documents: Sequence[Keys]) -> "Batch":
        """A batch from each document's keys."""
        entries = np.concatenate([keys | np.uint64(n) for n, keys in enumerate(documents)])
        entries.sort()
        return cls(entries, len(documents))

    def select(self, chosen: Bools) -> "Batch":
        """The batch of some of the documents."""
        kept = chosen[self.documents]
        numbers = (chosen.cumsum() - 1).astype(np.uint64)
        return Batch(self.entry_keys[kept] | numbers[self.documents[kept]], int(chosen.sum()))

    def rows(self) -> Ints:
        """Each entry's place in `keys`."""
        return np.arange(len(self.keys)).repeat(spans(self.bounds))

    def lengths(self) -> Ints:
        """How many features each document has."""
        return np.bincount(self.documents, minlength=self.size)
