"""One step of learning, as the numbers that it adds. The model file's journal is a list of these."""

import json
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textnb.arrays import KEY_BITS, Ints, Keys, low_bits, spans
from textnb.bayes.counts import add_up
from textnb.bayes.table import Rows
from textnb.classifier.sums import Sums
from textnb.document import Label
from textnb.tokens.vocabulary import Vocabulary

ENTRY = np.dtype([("identity", "<u8"), ("label", "<i4"), ("taught", "<i4"), ("copies", "<i8")])
# How many cells, entries and bytes of words a record holds. Its labels come last, as JSON.
_SIZES = struct.Struct("<3Q")


class Change(NamedTuple):
    """Labels are numbered by their place in `labels`, so a change fits any model."""

    labels: list[Label]
    # Distinct feature keys with a label's number in their low bits, and what to add to each.
    cells: Keys
    counts: Ints
    # What to add to the ledgers, as ENTRY records.
    entries: NDArray[Any]
    words: bytes

    @classmethod
    def adding(cls, sums: Sums) -> "Change":
        features, copies = sums.features, sums.copies
        entries = np.zeros(len(copies.values), ENTRY)
        entries["identity"] = copies.keys.repeat(spans(copies.bounds))
        entries["label"], entries["copies"] = copies.labels, copies.values
        cells = Rows(spans(features.bounds), features.labels, features.values).cells(features.keys)
        return cls(sums.labels, cells, features.values, entries, sums.words)

    @classmethod
    def joining(cls, changes: Sequence["Change"]) -> "Change":
        """One change with the effect of them all."""
        numbers: dict[Label, int] = {}
        parts = [
            change.renumbered([numbers.setdefault(label, len(numbers)) for label in change.labels])
            for change in changes
        ]
        cells, counts = add_up(
            np.concatenate([part.cells for part in parts]),
            np.concatenate([part.counts for part in parts], dtype=np.int64),
        )
        entries = np.concatenate([part.entries for part in parts])
        return cls([*numbers], cells, counts, entries, b"".join(part.words for part in parts))

    def renumbered(self, numbers: list[int]) -> "Change":
        """With label n numbered numbers[n] in `cells` and `entries`."""
        new = np.array(numbers, dtype=np.uint64)
        entries = self.entries.copy()
        entries["label"] = new[entries["label"]]
        return self._replace(cells=self.cells & KEY_BITS | new[low_bits(self.cells)], entries=entries)

    def documents(self, n_labels: int) -> Ints:
        return np.bincount(self.entries["label"], self.entries["copies"], n_labels).astype(np.int64)

    def record(self) -> bytes:
        # In the order of the text, the words would be the text.
        words = Vocabulary(self.words).words().joined()
        sizes = _SIZES.pack(len(self.cells), len(self.entries), len(words))
        arrays = (self.cells.astype("<u8"), self.entries, self.counts.astype("<i4"))
        return b"".join([sizes, *(a.tobytes() for a in arrays), words, json.dumps(self.labels).encode()])

    @classmethod
    def of_record(cls, record: bytes) -> "Change":
        n_cells, n_entries, n_bytes = _SIZES.unpack_from(record)
        cells = np.frombuffer(record, "<u8", n_cells, _SIZES.size)
        entries = np.frombuffer(record, ENTRY, n_entries, _SIZES.size + cells.nbytes)
        counts = np.frombuffer(record, "<i4", n_cells, _SIZES.size + cells.nbytes + entries.nbytes)
        rest = record[_SIZES.size + cells.nbytes + entries.nbytes + counts.nbytes :]
        return cls(json.loads(rest[n_bytes:]), cells, counts, entries, rest[:n_bytes])
