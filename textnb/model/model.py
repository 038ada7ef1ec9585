"""A model in memory, and the scores that come of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from textnb.arrays import Arrays, Bools, Floats, Ints, Keys, find, spans
from textnb.batch import Batch
from textnb.bayes.counts import Counts
from textnb.bayes.refinement import Refinement
from textnb.bayes.scorer import Scorer
from textnb.bayes.scoring import Evidence
from textnb.bayes.threshold import simulated_sureness, threshold_of
from textnb.bayes.tuning import Tuning
from textnb.decision import softmax
from textnb.document import BATCH_DOCUMENTS, Document, Label, Markup, batched
from textnb.errors import ModelError
from textnb.features.featurizer import Featurizer
from textnb.features.keys import identities_of
from textnb.labels import EVERY, plain_label
from textnb.model.gaussians import Gaussians
from textnb.model.guesses import scores_without_guesses
from textnb.model.repeats import Repeats
from textnb.model.scores import Scores
from textnb.model.state import Delta, State
from textnb.progress import Notice, Progress
from textnb.settings import Settings
from textnb.sources.parts import Item, Part
from textnb.store import FORMAT

# Scores are dense, documents × labels, so many labels call for smaller batches.
_SCORES_AT_ONCE = 1_000_000
# A feature is looked up once for each batch, so a larger one repeats less.
_CHARACTERS_AT_ONCE = 2_000_000


class Blend(Protocol):
    """A further score that is blended with that of naive Bayes."""

    description: ClassVar[str]
    # What a model is called if this keeps it from being merged.
    blocks_merging: ClassVar[str | None]

    def scores(self, scores: Floats, batch: Batch, model: "Model") -> Floats:
        """The blended log scores, from those so far. Both are (documents, labels)."""

    def familiarity(self, batch: Batch, model: "Model") -> Floats | None:
        """How like the nearest label each document is, (documents,), if it can tell: -inf for no evidence."""

    def explain(self, batch: Batch, model: "Model", best: Label, rival: Label | None) -> tuple[float, Floats]:
        """For one document's gap: the weight of the scores so far, and what it adds, (features,)."""

    def restricted(self, keys: Keys) -> Self:
        """For a model that is pruned to these features."""

    def stored(self, name: str) -> tuple[dict[str, Any], Arrays]:
        """Its facts and arrays for the model file."""

    @classmethod
    def restored(cls, name: str, facts: dict[str, Any], arrays: Arrays) -> Self: ...


# By their names in the model file and in explanations.
BLENDS: dict[str, type[Blend]] = {"refinement": Refinement, "encoder": Gaussians, "repeats": Repeats}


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
        blends = {"encoder": Gaussians()} if settings.encoder else {}
        return cls.of_kind(settings)(
            settings, settings.featurizer(short_texts), settings.default_tuning(), blends=blends
        )

    @staticmethod
    def of_kind(settings: Settings, format: int = FORMAT) -> type["Model"]:
        if settings.multi_label:
            from textnb.model.tagging import TagModel

            return TagModel
        if settings.mail and format > 1 and settings.variants == ("robinson",) and not settings.refine:
            from textnb.model.mail import MailModel

            return MailModel
        return Model

    def labels_for(self, label: object) -> tuple[Label, ...]:
        """The labels to count a document under, if it was given this."""
        return (plain_label(label),)

    def written_labels(self, text: str) -> Label | tuple[Label, ...]:
        """What a person means by this text in the place of a document's label."""
        return plain_label(text)

    def refuse_multi_label(self, action: str) -> None:
        if self.settings.multi_label:
            raise ModelError(f"{action} does not work on a multi-label model. It needs one label a document.")

    def more_facts(self) -> dict[str, Any]:
        """What a subclass adds to the model file."""
        return {}

    def with_facts(self, facts: Mapping[str, Any]) -> Self:
        return self

    def plus(self, delta: Delta) -> "Model":
        return replace(self, state=self.state.plus(delta), learned=True)

    def compacted(self) -> "Model":
        return replace(self, state=self.state.compacted())

    @cached_property
    def labels(self) -> list[Label]:
        return [label for label in self.state.columns if label != EVERY]

    @cached_property
    def columns(self) -> Ints:
        """The column of the counts for each of `labels`."""
        return np.array([*self.state.columns.values()][: len(self.labels)], np.int64)

    @property
    def counts(self) -> Counts:
        return self.state.features

    @property
    def mail(self) -> bool:
        return self.settings.mail

    def sizes(self) -> dict[Label, int]:
        """How many documents each label was given."""
        guessed = self.guesses()
        counted = zip(self.labels, self.counts.documents[self.columns].tolist(), strict=True)
        return {label: size - guessed.get(label, 0) for label, size in counted}

    def n_documents(self) -> int:
        return int(self.counts.documents @ self.totalled()) - sum(self.guesses().values())

    def totalled(self) -> Bools:
        """Which columns add up to the counts of all the documents, each once."""
        return np.array([(name == EVERY) == self.settings.multi_label for name in self.state.names], np.bool_)

    def guesses(self) -> dict[Label, int]:
        """How many more documents self-training gave to each label."""
        _, columns, copies = self.state.guessed.entries()
        sums = np.bincount(columns, copies, len(self.state.names)).astype(int)
        return {label: int(sums[n]) for label, n in self.state.columns.items() if sums[n]}

    def settings_in_force(self) -> dict[str, Any]:
        """The settings, with what was left to the model replaced by what it chose."""
        chosen = self.tuning.formula._asdict() | {"char_ngrams": self.featurizer.char_ngrams}
        return self.settings.facts() | chosen

    def feature_settings(self) -> dict[str, object]:
        """What two models must share if their counts are to mean the same."""
        facts = self.settings.facts()
        shared = {name: facts[name] for name in ("mail", "textbook", "tokenizer", "user_words", "stop_words")}
        counting = "one that counts repeats" if self.featurizer.repeats else "one that counts presence"
        shared |= {"multi-label": self.settings.multi_label, "encoder": bool(self.settings.encoder)}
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
        return self.score_batch(self.featurizer.encoded(documents))

    def score_batch(self, batch: Batch) -> Scores:
        if self.state.guessed:
            logs, known, familiarity = scores_without_guesses(self, batch)
        else:
            (logs, known), familiarity = self.log_scores(batch), self.familiarity(batch)
        taught = self.state.taught
        return self._scores(
            logs,
            known / np.maximum(batch.lengths(), 1),
            [*map(taught.get, identities_of(batch).tolist())] if taught else [{}] * batch.size,
            familiarity,
        )

    def _scores(
        self, logs: Floats, known: Floats, taught: list[dict[int, int]], familiarity: Floats | None
    ) -> Scores:
        # Merged models may have been taught different labels, and then neither stands.
        labels = [self.state.names[next(iter(row))] if len(row) == 1 else None for row in taught]
        return Scores(self.labels, softmax(logs), known, labels, lambda: self.threshold, familiarity)

    @cached_property
    def threshold(self) -> float | None:
        """What "auto" stands for: what training measured, or else what the counts suggest."""
        # Mail goes by its cut-offs.
        if self.tuning.threshold is not None or self.mail:
            return self.tuning.threshold
        if isinstance(gaussians := self.blends.get("encoder"), Gaussians):
            return threshold_of(gaussians.own_familiarity(self.state))
        counts = self.state.in_order().features
        return max(threshold_of(simulated_sureness(counts, self.tuning, self.settings.seed)), 0)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.counts, self.tuning.formula, changing=self.learned)

    def own_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        """The calibrated log scores before any blend, (documents, labels), and the known features."""
        scores, known = self._scorer.scores(batch)
        return self.tuning.calibration.apply(scores.take(self.columns, axis=1), known), known

    def terms(self, batch: Batch, pair: list[int]) -> tuple[Floats, dict[str, float]]:
        """One document's gap in `own_scores` between two labels: by feature, and then the other terms."""
        gap = float(self.own_scores(batch)[0][0, pair] @ (1, -1))
        return self._gap_terms(self._scorer.evidence(batch), self.columns[pair], gap)

    def _gap_terms(self, evidence: Evidence, columns: Ints, gap: float) -> tuple[Floats, dict[str, float]]:
        """The terms of `gap`, the calibrated lead of one of the evidence's columns over another."""
        sides, formula = np.zeros(evidence.incidence.n_labels), self.tuning.formula
        sides[columns] = 1, -1
        raw = float(evidence.scores(formula)[0] @ sides)
        # Calibration scales the whole gap, and so each of its terms alike.
        sides *= gap / raw if abs(raw) > 1e-9 else self.tuning.calibration.scale(evidence.known)
        terms, rows, batch = evidence.terms(formula), evidence.incidence.rows, evidence.incidence.batch
        seen = np.bincount(rows.owners(), terms.seen * sides[rows.labels], len(batch.keys))
        weights = (seen + terms.importance * (terms.unseen @ sides)) * spans(batch.bounds)
        return weights, {
            "(prior)": float(terms.prior @ sides),
            "(absent words)": float(terms.constant @ sides),
        }

    def log_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        """Like `own_scores`, after the blends: logarithms of probabilities, up to a constant for each row."""
        scores, known = self.own_scores(batch)
        return self.blended(scores, batch), known

    def blended(self, scores: Floats, batch: Batch) -> Floats:
        for blend in self.blends.values():
            scores = blend.scores(scores, batch, self)
        return scores

    def familiarity(self, batch: Batch) -> Floats | None:
        """That of the first blend that can tell."""
        for blend in self.blends.values():
            if (familiarity := blend.familiarity(batch, self)) is not None:
                return familiarity
        return None
