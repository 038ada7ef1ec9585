"""All that a model knows by counting. Sums add up, which makes sharding and merging exact."""

from dataclasses import dataclass, field

import numpy as np

from textnb.arrays import Ints
from textnb.bayes.table import Table
from textnb.document import Label
from textnb.labels import sorted_labels
from textnb.tokens.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Sums:
    """Column n of each table is labels[n]."""

    labels: list[Label] = field(default_factory=list)
    documents: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    # By feature key: in how many documents it is, or for a textbook model how often.
    features: Table = field(default_factory=Table.empty)
    # By a document's identity: how many copies were counted, and whether `learn` was given it.
    copies: Table = field(default_factory=Table.empty)
    taught: Table = field(default_factory=Table.empty)
    # The bytes of a Vocabulary.
    words: bytes = b""

    def __add__(self, other: "Sums") -> "Sums":
        labels = sorted_labels([*self.labels, *other.labels])
        left, right = self._under(labels), other._under(labels)
        vocabulary = Vocabulary(left.words)
        vocabulary.add_joined(right.words)
        return Sums(
            labels,
            left.documents + right.documents,
            left.features + right.features,
            left.copies + right.copies,
            left.taught + right.taught,
            bytes(vocabulary),
        )

    def tidied(self) -> "Sums":
        """With the labels in order, and without those that have no documents."""
        return self._under(sorted_labels(self.labels[n] for n in self.documents.nonzero()[0]))

    def _under(self, labels: list[Label]) -> "Sums":
        column = {label: n for n, label in enumerate(labels)}
        numbers = np.array([column.get(label, 0) for label in self.labels], dtype=np.int64)
        documents = np.zeros(len(labels), np.int64)
        np.add.at(documents, numbers[self.documents > 0], self.documents[self.documents > 0])
        tables = (table.relabelled(numbers) for table in (self.features, self.copies, self.taught))
        return Sums(labels, documents, next(tables), next(tables), next(tables), self.words)
