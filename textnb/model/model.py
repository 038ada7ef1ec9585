"""A model in memory, and the scores that come of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from textnb.arrays import Arrays, Floats, Ints, Keys, find
from textnb.batch import Batch
from textnb.bayes.counts import Counts
from textnb.bayes.refinement import Refinement
from textnb.bayes.scoring import Evidence, gather
from textnb.bayes.tuning import Tuning
from textnb.decision import Prediction, Rule, softmax
from textnb.document import BATCH_DOCUMENTS, Document, Label, Markup, batched
from textnb.features.featurizer import Featurizer
from textnb.features.keys import identities_of
from textnb.model.state import Delta, State
from textnb.progress import Notice, Progress
from textnb.settings import Settings
from textnb.sources.parts import Item, Part
from textnb.store import FORMAT

# Scores are dense, documents × labels, so many labels call for smaller batches.
_SCORES_AT_ONCE = 1_000_000
# Each batch works out the weights of its features anew, so a larger one repeats less.
_CHARACTERS_AT_ONCE = 2_000_000


class Blend(Protocol):
    """A further score that is blended with that of naive Bayes."""

    description: ClassVar[str]
    # What a model is called if this keeps it from being merged.
    blocks_merging: ClassVar[str | None]

    def scores(self, scores: Floats, batch: Batch, labels: list[Label]) -> Floats:
        """The blended log scores, from those so far. Both are (documents, labels)."""

    def explain(self, batch: Batch, best: Label, rival: Label) -> tuple[float, Floats]:
        """For one document's gap: the weight of the scores so far, and what it adds, (features,)."""

    def restricted(self, keys: Keys) -> Self:
        """For a model that is pruned to these features."""

    def stored(self, name: str) -> tuple[dict[str, Any], Arrays]:
        """Its facts and arrays for the model file."""

    @classmethod
    def restored(cls, name: str, facts: dict[str, Any], arrays: Arrays) -> Self: ...


# By their names in the model file and in explanations.
BLENDS: dict[str, type[Blend]] = {"refinement": Refinement}


class Scores(NamedTuple):
    """What a model makes of some documents, before any decision."""

    labels: list[Label]
    probabilities: Floats  # (documents, labels)
    known: Floats  # (documents,)
    # For each document, the label that `learn` gave it, if any.
    taught: list[Label | None]

    def decide(self, rule: Rule, *, taught: bool = True) -> list[Prediction]:
        """The rule's predictions. With `taught`, a label given by `learn` stands."""
        predictions = rule.decide(self.labels, self.probabilities, self.known)
        return [
            replace(prediction, label=label, reason=None, taught=True)
            if taught and label is not None
            else prediction
            for prediction, label in zip(predictions, self.taught, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Model:
    """A value: learning makes a new one, which shares most of its arrays with the old."""

    settings: Settings
    featurizer: Featurizer
    tuning: Tuning
    state: State = field(default_factory=State)
    blends: Mapping[str, Blend] = field(default_factory=dict)
    # The identities of documents counted before a prune, which can no longer be subtracted,
    # and a hash of each with its label.
    sealed: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    # Whether it holds lessons that training again would lose.
    learned: bool = False
    format: int = FORMAT
    # The columns of the tables that it was trained on, as JSON can hold them.
    table_columns: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def empty(cls, settings: Settings, short_texts: bool = True) -> "Model":
        return cls(settings, settings.featurizer(short_texts), settings.default_tuning())

    def plus(self, delta: Delta) -> "Model":
        return replace(self, state=self.state.plus(delta), learned=True)

    def compacted(self) -> "Model":
        return replace(self, state=self.state.compacted())

    @cached_property
    def labels(self) -> list[Label]:
        return [*self.state.columns]

    @cached_property
    def columns(self) -> Ints:
        """The column of the counts for each of `labels`."""
        return np.array([*self.state.columns.values()], np.int64)

    @property
    def counts(self) -> Counts:
        return self.state.features

    @property
    def mail(self) -> bool:
        return self.settings.mail

    def sizes(self) -> dict[Label, int]:
        """How many documents each label has."""
        return dict(zip(self.labels, self.counts.documents[self.columns].tolist(), strict=True))

    def settings_in_force(self) -> dict[str, Any]:
        """The settings, with what was left to the model replaced by what it chose."""
        chosen = self.tuning.formula._asdict() | {"char_ngrams": self.featurizer.char_ngrams}
        return self.settings.facts() | chosen

    def feature_settings(self) -> dict[str, object]:
        """What two models must share if their counts are to mean the same."""
        facts = self.settings.facts()
        shared = {name: facts[name] for name in ("mail", "textbook", "tokenizer", "user_words", "stop_words")}
        counting = "one that counts repeats" if self.featurizer.repeats else "one that counts presence"
        return shared | {"char_ngrams": self.featurizer.char_ngrams, "variant": counting}

    def fingerprint(self) -> tuple[object, ...]:
        """What changes whenever it learns or is trained again."""
        return (self.sizes(), self.counts.occurrences[self.columns].tolist()), self.settings_in_force()

    def read(self, content: bytes, id: str = "") -> Document:
        """A mail as this model reads it."""
        return self.featurizer.read(Markup(content, id))

    def items(self, items: Iterable[Item]) -> Iterator[Document | Notice]:
        return map(self.featurizer.item, items)

    def documents(self, parts: Iterable[Part], progress: Progress) -> Iterator[Document]:
        """The documents of some parts, as it reads them. Their notices and sizes go to `progress`."""
        for part in parts:
            for item in self.items(part):
                if isinstance(item, Notice):
                    progress.tell(item)
                    continue
                for warning in item.warnings:
                    progress.tell(Notice("warning", warning))
                yield item
            progress.advance(part.size)

    def words(self, document: Document) -> list[str]:
        return self.featurizer.words(document)

    def identities(self, documents: Sequence[Document]) -> list[int]:
        """Documents with the same identity are one to this model."""
        return identities_of(self.featurizer.batch(documents)).tolist() if documents else []

    def labels_of(self, documents: Sequence[Document]) -> list[list[Label]]:
        """The labels under which each document is counted."""
        identities = self.identities(documents)
        return [[self.state.names[n] for n in self.state.copies.get(identity)] for identity in identities]

    def has_counted(self, documents: Sequence[Document]) -> list[bool]:
        """Whether each document is among its own, before a prune or since."""
        return self.holds(np.array(self.identities(documents), np.uint64))

    def holds(self, identities: Keys) -> list[bool]:
        """`has_counted`, by the documents' identities."""
        sealed = zip(identities.tolist(), find(self.sealed, identities)[1].tolist(), strict=True)
        return [old or bool(self.state.copies.get(identity)) for identity, old in sealed]

    def batches(self, documents: Iterable[Document]) -> Iterator[list[Document]]:
        """Lists of a good size to score at once."""
        most = min(BATCH_DOCUMENTS, _SCORES_AT_ONCE // max(len(self.state.names), 1))
        return batched(documents, most, _CHARACTERS_AT_ONCE)

    def score(self, documents: Sequence[Document]) -> Scores:
        return self.score_batch(self.featurizer.batch(documents))

    def score_batch(self, batch: Batch) -> Scores:
        evidence = gather(self.counts, batch)
        known, lengths = evidence.sizes.T
        probabilities = softmax(self.log_scores(batch, evidence))
        return Scores(self.labels, probabilities, known / np.maximum(lengths, 1), self._taught_labels(batch))

    def log_scores(self, batch: Batch, evidence: Evidence) -> Floats:
        """(documents, labels): the logarithms of the probabilities, up to a constant for each document."""
        scores = evidence.scores(self.tuning.formula)[:, self.columns]
        scores *= self.tuning.calibration.scale(evidence.sizes[:, 0])[:, None]
        for blend in self.blends.values():
            scores = blend.scores(scores, batch, self.labels)
        return scores

    def _taught_labels(self, batch: Batch) -> list[Label | None]:
        if not self.state.taught:
            return [None] * batch.size
        # Merged models may have been taught different labels, and then neither stands.
        rows = map(self.state.taught.get, identities_of(batch).tolist())
        return [self.state.names[next(iter(row))] if len(row) == 1 else None for row in rows]
