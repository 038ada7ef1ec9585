"""A model in memory: its counts, its ledgers, and the scores that come of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from textnb.arrays import Floats, Ints, Keys
from textnb.batch import Batch
from textnb.bayes.counts import Counts
from textnb.bayes.refinement import Refinement
from textnb.bayes.scoring import Evidence, gather
from textnb.bayes.tuning import Tuning
from textnb.classifier.change import Change
from textnb.classifier.ledger import Ledger
from textnb.classifier.settings import Settings
from textnb.classifier.sums import Sums
from textnb.decision import softmax
from textnb.document import Document, Label
from textnb.tokens.features import Featurizer
from textnb.tokens.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that stays as it is while a model learns."""

    settings: Settings
    featurizer: Featurizer
    tuning: Tuning
    refinement: Refinement | None = None
    # The identities of documents counted before a prune, which can no longer be subtracted.
    sealed: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))

    def feature_settings(self) -> dict[str, object]:
        """What two models must share if their counts are to mean the same."""
        facts = self.settings.facts()
        shared = {name: facts[name] for name in ("mail", "textbook", "tokenizer", "user_words", "stop_words")}
        counting = "one that counts repeats" if self.featurizer.repeats else "one that counts presence"
        return shared | {"char_ngrams": self.featurizer.char_ngrams, "variant": counting}


class Scores(NamedTuple):
    """What a model makes of some documents, before any decision."""

    labels: list[Label]
    # Documents × labels.
    probabilities: Floats
    known: Floats
    # For each document, the label that `learn` gave it, if any.
    taught: list[Label | None]


class Model:
    """Not safe for threads by itself: Engine sees to that."""

    def __init__(self, fitted: Fitted, sums: Sums, occurrences: Ints | None = None) -> None:
        self.fitted = fitted
        # Whether it holds lessons that training again would lose.
        self.learned = False
        self.counts = Counts(sums.features, sums.documents, occurrences)
        self.copies, self.taught = Ledger(sums.copies), Ledger(sums.taught)
        self.vocabulary = Vocabulary(sums.words)
        # The label of each column of the counts. One with no documents left is as good as absent.
        self.names = list(sums.labels)
        self._list_labels()

    @classmethod
    def empty(cls, settings: Settings, short_texts: bool = True) -> "Model":
        return cls(Fitted(settings, settings.featurizer(short_texts), settings.default_tuning()), Sums())

    def _list_labels(self) -> None:
        alive = sorted(self.counts.documents.nonzero()[0].tolist(), key=self.names.__getitem__)
        self.labels: list[Label] = [self.names[n] for n in alive]
        self.columns: Ints = np.array(alive, dtype=np.int64)
        self._column_of = dict(zip(self.labels, alive, strict=True))

    def documents(self) -> dict[Label, int]:
        return dict(zip(self.labels, self.counts.documents[self.columns].tolist(), strict=True))

    def sums(self) -> Sums:
        """All that it has counted, with no trace of what it forgot."""
        features = self.counts.table()
        words = self.vocabulary.words(features.keys).joined()
        ledgers = self.copies.table(), self.taught.table()
        return Sums(self.names, self.counts.documents, features, *ledgers, words).tidied()

    def copy(self) -> "Model":
        copy = Model(self.fitted, self.sums(), self.counts.occurrences[self.columns])
        copy.learned = self.learned
        return copy

    def apply(self, change: Change) -> None:
        """All or nothing, even on Ctrl-C. The parts replace their arrays, so the old ones can be put back."""
        before = [(part, vars(part).copy()) for part in (self, self.counts, self.copies, self.taught)]
        try:
            self._apply(change)
        except BaseException:
            for part, state in before:
                vars(part).update(state)
            self.counts.drop_caches()
            raise

    def _apply(self, change: Change) -> None:
        numbers = self._columns_for(change.labels)
        change = change.renumbered(numbers)
        order = change.cells.argsort(kind="stable")
        self.counts.change(change.cells[order], change.counts[order], change.documents(len(self.names)))
        entries = change.entries
        self.copies.add(entries["identity"], entries["label"], entries["copies"])
        self.taught.add(entries["identity"], entries["label"], entries["taught"])
        self.vocabulary.add_joined(change.words)
        self.learned = True
        alive = (self.counts.documents[numbers] > 0).tolist()
        if alive != [label in self._column_of for label in change.labels]:
            self._list_labels()

    def _columns_for(self, labels: Sequence[Label]) -> list[int]:
        """A new label takes an empty column if there is one."""
        columns = [self._column_of.get(label, -1) for label in labels]
        if -1 in columns:
            self.names = self.names.copy()
            free = (self.counts.documents == 0).nonzero()[0].tolist()
            for n, label in enumerate(labels):
                if columns[n] == -1:
                    if not free:
                        free.append(len(self.names))
                        self.names.append(label)
                        self.counts.add_label()
                    columns[n] = free.pop()
                    self.names[columns[n]] = label
        return columns

    def score(self, documents: Sequence[Document]) -> Scores:
        batch = self.fitted.featurizer.batch(documents)
        evidence = gather(self.counts, batch)
        known, lengths = evidence.sizes.T
        probabilities = softmax(self.log_scores(batch, evidence))
        return Scores(self.labels, probabilities, known / np.maximum(lengths, 1), self._taught_labels(batch))

    def log_scores(self, batch: Batch, evidence: Evidence) -> Floats:
        """Documents × labels: the logarithms of the probabilities, up to a constant for each document."""
        tuning, refinement = self.fitted.tuning, self.fitted.refinement
        scores = evidence.scores(tuning.formula)[:, self.columns]
        scores *= tuning.calibration.scale(evidence.sizes[:, 0])[:, None]
        return refinement.blend(scores, batch, self.labels) if refinement else scores

    def _taught_labels(self, batch: Batch) -> list[Label | None]:
        if not self.taught:
            return [None] * batch.size
        # Merged models may have been taught different labels, and then neither stands.
        rows = map(self.taught.get, batch.identities().tolist())
        return [self.names[next(iter(row))] if len(row) == 1 else None for row in rows]
