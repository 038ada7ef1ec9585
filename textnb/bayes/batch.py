"""The features of some documents: what the tokenizer makes and the counts take."""

from collections.abc import Sequence

import numpy as np

from textnb.core.arrays import KEY_BITS, Bools, Ints, Keys, low_bits, run_bounds, spans


class Batch:
    """A features × documents matrix by rows, for at most 65,536 documents.

    Feature `keys[i]` is in the documents `documents[bounds[i]:bounds[i + 1]]`. Where repeats count,
    a document is listed once for each.
    """

    def __init__(self, entries: Keys, size: int, vectors: Ints | None = None) -> None:
        """`entries` is sorted, and each is a feature key with a document's number in its low bits."""
        self.size = size
        # From a model's encoder, if it has one: (documents, dimensions + 1).
        self.vectors = vectors
        self.entry_keys = entries & KEY_BITS
        self.documents = low_bits(entries)
        self.bounds = run_bounds(self.entry_keys)
        self.keys = self.entry_keys[self.bounds[:-1]]

    def select(self, chosen: Bools) -> "Batch":
        """The batch of some of the documents."""
        kept = chosen[self.documents]
        numbers = (chosen.cumsum() - 1).astype(np.uint64)
        vectors = None if self.vectors is None else self.vectors[chosen]
        return Batch(self.entry_keys[kept] | numbers[self.documents[kept]], int(chosen.sum()), vectors)

    def rows(self) -> Ints:
        """Each entry's place in `keys`."""
        return np.arange(len(self.keys)).repeat(spans(self.bounds))

    def lengths(self) -> Ints:
        """How many features each document has."""
        return np.bincount(self.documents, minlength=self.size)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        """The documents of at least one batch, in their order."""
        starts = np.cumsum([0, *(batch.size for batch in batches)])
        entries = [b.entry_keys | (b.documents + starts[n]).astype(np.uint64) for n, b in enumerate(batches)]
        vectors = [batch.vectors for batch in batches if batch.vectors is not None]
        return cls(np.sort(np.concatenate(entries)), int(starts[-1]), np.vstack(vectors) if vectors else None)
