"""All that a model knows by counting. States add up, which makes learning, sharding and merging exact."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.counts import Counts
from textnb.bayes.matrix import bounds_of
from textnb.core.arrays import NO_ENTRIES, Arrays, Bools, Entries, Ints, Keys, ranges
from textnb.core.document import Label
from textnb.core.labels import EVERY, Spellings, sorted_labels
from textnb.model.sums import GuessedFeatures, Ledger, StatePart, Vectors, Vocabulary


def counts_of(batch: Batch, steps: Entries) -> Entries:
    """The counts that come with so many more copies of documents, by their places, under labels."""
    documents = steps.keys.astype(np.int64)
    order, per_document = documents.argsort(kind="stable"), np.bincount(documents, minlength=batch.size)
    lengths = per_document[batch.documents]
    taken = order[ranges(bounds_of(per_document)[batch.documents], lengths)]
    return Entries(batch.entry_keys.repeat(lengths), steps.labels[taken], steps.values[taken])


class Delta(NamedTuple):
    """What one step of learning adds to a State, by the name of the part. The journal is a list of these.

    Entries number labels by their place in `labels`, so a delta fits any model.
    """

    labels: list[Label]
    parts: dict[str, Entries]
    # Whether it takes a document out of the model.
    forgets: bool = False

    @classmethod
    def total(cls, deltas: Sequence["Delta"]) -> "Delta":
        """One delta with the effect of them all."""
        numbers: dict[Label, int] = {}
        places = [
            np.array([numbers.setdefault(label, len(numbers)) for label in d.labels], int) for d in deltas
        ]
        found: dict[str, list[Entries]] = defaultdict(list)
        for delta, place in zip(deltas, places, strict=True):
            for name, (keys, labels, values) in delta.parts.items():
                if values.size:
                    found[name].append(Entries(keys, place[labels], values))
        parts = {name: Entries(*map(np.concatenate, zip(*some, strict=True))) for name, some in found.items()}
        return cls([*numbers], parts, any(delta.forgets for delta in deltas))

    @classmethod
    def counting(
        cls, labels: list[Label], batch: Batch, identities: Keys, steps: Entries, ledger: str
    ) -> "Delta":
        """The delta of so many more copies of some documents. The keys of `steps` are places in the batch."""
        documents, columns, copies = steps.keys.astype(np.int64), steps.labels, steps.values
        parts = {"features": counts_of(batch, steps), ledger: Entries(identities[documents], columns, copies)}
        if ledger == "guessed":
            taken = counts_of(batch, steps._replace(values=documents))
            parts["guessed_features"] = Entries(identities[taken.values], taken.labels, taken.keys)
        if batch.vectors is not None:
            parts["vectors"] = Entries(
                identities[documents], columns, batch.vectors[documents] * copies[:, None]
            )
        return cls(labels, parts)

    def documents(self) -> Ints:
        """The change in each label's documents, (labels,)."""
        ledgers = (self.parts[name] for name in ("copies", "guessed") if name in self.parts)
        sums = (
            np.bincount(labels, copies, len(self.labels)).astype(np.int64) for _, labels, copies in ledgers
        )
        return sum(sums, np.zeros(len(self.labels), np.int64))


@dataclass(frozen=True, eq=False)
class State:
    """Every field but the first is a StatePart, and is added, relabelled and stored as one."""

    # The label of each column. One with no documents left is as good as absent.
    names: list[Label] = field(default_factory=list)
    # By feature key: in how many documents it is, or for a textbook model how often.
    features: Counts = field(default_factory=Counts)
    # By a document's identity: how many copies were counted, and whether `learn` was given it.
    copies: Ledger = field(default_factory=Ledger)
    taught: Ledger = field(default_factory=Ledger)
    words: Vocabulary = field(default_factory=Vocabulary)
    # The documents that self-training counted under a label of its own choice.
    guessed: Ledger = field(default_factory=Ledger)
    guessed_features: GuessedFeatures = field(default_factory=GuessedFeatures)
    vectors: Vectors = field(default_factory=Vectors)

    @cached_property
    def columns(self) -> dict[Label, int]:
        """The column of each label that has documents, in the labels' order."""
        alive = [(self.names[n], n) for n in self.features.documents.nonzero()[0].tolist()]
        return dict(sorted(alive, key=lambda pair: (pair[0] == EVERY, pair)))

    @cached_property
    def labels(self) -> list[Label]:
        return [label for label in self.columns if label != EVERY]

    @cached_property
    def label_columns(self) -> Ints:
        """The column of each of `labels`."""
        return np.array([*self.columns.values()][: len(self.labels)], np.int64)

    def sizes(self) -> dict[Label, int]:
        """How many documents each label was given."""
        guessed = self.guesses()
        counted = zip(self.labels, self.features.documents[self.label_columns].tolist(), strict=True)
        return {label: size - guessed.get(label, 0) for label, size in counted}

    def guesses(self) -> dict[Label, int]:
        """How many more documents self-training gave to each label."""
        _, columns, copies = self.guessed.entries()
        sums = np.bincount(columns, copies, len(self.names)).astype(int)
        return {label: int(sums[n]) for label, n in self.columns.items() if sums[n]}

    def n_documents(self) -> int:
        return int(self.features.documents @ self.totalled()) - sum(self.guesses().values())

    def totalled(self) -> Bools:
        """Which columns add up to the counts of all the documents, each once."""
        return np.array([(name == EVERY) == (EVERY in self.columns) for name in self.names], np.bool_)

    def _parts(self) -> dict[str, StatePart]:
        return {name: getattr(self, name) for name in _PARTS}

    def plus(self, delta: Delta) -> "State":
        """A new label takes an empty column if there is one."""
        names, numbers = self.names, np.array([self.columns.get(label, -1) for label in delta.labels], int)
        if new := (numbers < 0).nonzero()[0].tolist():
            sorted_labels([*self.columns, *delta.labels])
            free = [*(self.features.documents == 0).nonzero()[0], *range(len(names), len(names) + len(new))]
            numbers[new] = free[: len(new)]
            by_column = dict(enumerate(names)) | dict(zip(numbers.tolist(), delta.labels, strict=True))
            names = [by_column[n] for n in range(len(by_column))]
        documents = np.zeros(len(names), np.int64)
        documents[numbers] = delta.documents()
        parts: dict[str, Any] = self._parts()
        # The counts also hold the number of documents, which even a text with no features changes.
        for name, (keys, labels, values) in ({"features": NO_ENTRIES} | delta.parts).items():
            parts[name] = parts[name].plus(Entries(keys, numbers[labels], values), documents)
        return State(names, **parts)

    def as_delta(self) -> Delta:
        """For a state in which each column has a label of its own, as after `in_order`."""
        return Delta(self.names, {name: part.entries() for name, part in self._parts().items()})

    def matched(self, delta: Delta, spellings: type[Spellings] = Spellings) -> Delta:
        """The delta with its labels spelled as here. `plus` takes them as they are, as a journal needs."""
        return delta._replace(labels=spellings(self.columns).kept_apart(delta.labels))

    def __add__(self, other: "State") -> "State":
        return self.plus(self.matched(other.as_delta())) if self.names else other

    def in_order(self) -> "State":
        """With a column for each label that has documents, in the labels' order."""
        numbers = np.zeros(len(self.names), np.int64)
        numbers[[*self.columns.values()]] = range(len(self.columns))
        parts: dict[str, Any] = {
            n: p.relabelled(numbers, len(self.columns)) for n, p in self._parts().items()
        }
        return State([*self.columns], **parts)

    def compacted(self) -> "State":
        """In order, and with no trace of what was forgotten."""
        return replace(
            self.in_order(),
            words=self.words.among(self.features.matrix().keys),
            guessed_features=self.guessed_features.among(self.guessed.matrix().keys),
        )

    def arrays(self) -> Arrays:
        # Format 1 has no guesses.
        parts = {name: part for name, part in self._parts().items() if part or name != "guessed"}
        return {key: a for name, part in parts.items() for key, a in part.arrays(name).items()}

    @classmethod
    def from_arrays(cls, names: list[Label], arrays: Arrays) -> "State":
        return cls(names, **{name: kind.from_arrays(name, arrays) for name, kind in _PARTS.items()})


_PARTS: dict[str, Any] = {part.name: part.default_factory for part in fields(State)[1:]}
