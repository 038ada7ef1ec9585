"""A model in memory: a featurizer, the state that it has counted, and a strategy that scores by them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.counts import Counts
from textnb.bayes.cutoffs import good_and_spam, scarcity
from textnb.bayes.refinement import Refinement
from textnb.bayes.threshold import simulated_sureness, threshold_of
from textnb.bayes.tuning import Tuning, can_leave_out, held_out_scores
from textnb.core.arrays import Entries, Floats, Ints, Keys, find
from textnb.core.document import BATCH_DOCUMENTS, Document, Label, batched
from textnb.errors import ModelError
from textnb.features.featurizer import Featurizer
from textnb.features.keys import identities_of
from textnb.model.gaussians import Gaussians
from textnb.model.guesses import guesses_of, singly, without_guess
from textnb.model.names import Caution, Names
from textnb.model.off_topic import Ordinary
from textnb.model.repeats import Repeats
from textnb.model.settings import Settings
from textnb.model.state import Delta, State
from textnb.model.strategies import Blend, OneLabel, Scores, SeveralLabels, strategy_for
from textnb.store import FORMAT

# Scores are dense, documents × labels, so many labels call for smaller batches.
_SCORES_AT_ONCE = 1_000_000
# A feature is looked up once for each batch, so a larger one repeats less.
_CHARACTERS_AT_ONCE = 2_000_000


# By their names in the model file and in explanations.
BLENDS: dict[str, type[Blend]] = {
    "refinement": Refinement,
    "encoder": Gaussians,
    "names": Names,
    "caution": Caution,
    "repeats": Repeats,
}


@dataclass(frozen=True, eq=False)
class Model:
    """A value: learning makes a new one, which shares most of its arrays with the old."""

    settings: Settings
    featurizer: Featurizer
    strategy_type: type[OneLabel]
    tuning: Tuning
    state: State = field(default_factory=State)
    blends: Mapping[str, Blend] = field(default_factory=dict)
    # The identities of documents counted before a prune, which can no longer be subtracted,
    # and a hash of each with its label.
    pruned_ids: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    # Whether it holds lessons that training again would lose.
    learned: bool = False
    format: int = FORMAT
    # Whether a table's title column counts beside its text. Models of 1.0 were trained without it.
    reads_titles: bool = True
    # The columns of the tables that it was trained on, as JSON can hold them.
    table_columns: Mapping[str, Any] = field(default_factory=dict)
    # What "auto" also goes by in a model of a few intents that has no encoder.
    ordinary: Ordinary | None = None

    @classmethod
    def empty(cls, settings: Settings, short_texts: bool = True) -> "Model":
        blends = {"encoder": Gaussians()} if settings.encoder else {}
        featurizer, tuning = settings.featurizer(short_texts), settings.default_tuning()
        return cls(settings, featurizer, strategy_for(settings), tuning, blends=blends)

    def plus(self, delta: Delta) -> "Model":
        return replace(self, state=self.state.plus(delta), learned=True)

    @property
    def labels(self) -> list[Label]:
        return self.state.labels

    @property
    def columns(self) -> Ints:
        """The column of the counts for each of `labels`."""
        return self.state.label_columns

    @property
    def counts(self) -> Counts:
        return self.state.features

    @property
    def mail(self) -> bool:
        return self.settings.mail

    @property
    def multi_label(self) -> bool:
        return self.strategy_type is SeveralLabels

    def refuse_multi_label(self, action: str) -> None:
        if self.multi_label:
            raise ModelError(f"{action} does not work on a multi-label model. It needs one label a document.")

    def settings_in_force(self) -> dict[str, Any]:
        """The settings, with what was left to the model replaced by what it chose."""
        chosen = self.tuning.formula._asdict() | {"char_ngrams": self.featurizer.char_ngrams}
        return self.settings.metadata() | chosen

    def feature_settings(self) -> dict[str, object]:
        """What two models must share if their counts are to mean the same."""
        metadata = self.settings.metadata()
        shared = {
            name: metadata[name] for name in ("mail", "textbook", "tokenizer", "user_words", "stop_words")
        }
        counting = "one that counts repeats" if self.featurizer.repeats else "one that counts presence"
        shared |= {"multi-label": self.settings.multi_label, "encoder": bool(self.settings.encoder)}
        return shared | {"char_ngrams": self.featurizer.char_ngrams, "variant": counting}

    def identities(self, documents: Sequence[Document]) -> list[int]:
        """Documents with the same identity are one to this model."""
        return identities_of(self.featurizer.batch(documents)).tolist() if documents else []

    def labels_of(self, documents: Sequence[Document]) -> list[list[Label]]:
        """The labels under which each document is counted."""
        identities = self.identities(documents)
        return [[self.state.names[n] for n in self.state.copies.get(identity)] for identity in identities]

    def holds(self, identities: Sequence[int] | Keys) -> list[bool]:
        """Whether each document is among its own, before a prune or since."""
        keys = np.asarray(identities, np.uint64)
        pruned = zip(keys.tolist(), find(self.pruned_ids, keys)[1].tolist(), strict=True)
        return [old or bool(self.state.copies.get(identity)) for identity, old in pruned]

    def batches(self, documents: Iterable[Document]) -> Iterator[list[Document]]:
        """Lists of a good size to score at once."""
        most = min(BATCH_DOCUMENTS, _SCORES_AT_ONCE // max(len(self.state.names), 1))
        return batched(documents, most, _CHARACTERS_AT_ONCE)

    def score(self, documents: Sequence[Document]) -> Scores:
        return self.score_batch(self.featurizer.encoded(documents))

    def score_batch(self, batch: Batch) -> Scores:
        if self.state.guessed:
            logs, known, familiarity = self._scores_without_guesses(batch)
        else:
            (logs, known), familiarity = self.log_scores(batch), self._familiarity(batch)
        ledger = self.state.taught
        taught = [*map(ledger.get, identities_of(batch).tolist())] if ledger else [{}] * batch.size
        shares = known / np.maximum(batch.lengths(), 1)
        scores = self.strategy.results(logs, shares, taught, lambda: self.threshold, familiarity)
        if self.mail and self.featurizer.version.allows_for_scarcity:
            return replace(scores, scarcity=scarcity(good_and_spam(self.state.sizes())[0]))
        if self.ordinary:
            return replace(scores, off_topic=partial(self.ordinary.off_topic, self.counts, batch))
        return scores

    @cached_property
    def strategy(self) -> OneLabel:
        return self.strategy_type(self.state, self.tuning, changing=self.learned)

    def log_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        """The strategy's, after the blends: logarithms of probabilities, up to a constant for each row."""
        scores, known = self.strategy.log_scores(batch)
        return self.blended(scores, batch), known

    def blended(self, scores: Floats, batch: Batch) -> Floats:
        for blend in self.blends.values():
            scores = blend.scores(scores, batch, self.state)
        return scores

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

    def without_guess(self, batch: Batch) -> "Model":
        """Less its guess of the batch's one document, if it made any."""
        state = without_guess(self.state, batch)
        return self if state is self.state else replace(self, state=state, learned=True)

    def _scores_without_guesses(self, batch: Batch) -> tuple[Floats, Floats, Floats | None]:
        """Each document's log scores, known features and familiarity, as `without_guess` would give them."""
        n_guesses, columns, copies = guesses_of(self.state, batch)
        scores, known = self.strategy.log_scores(batch)
        # The arithmetic of tuning leaves many out at once, but knows nothing of stages or a prune.
        at_once = (n_guesses == 1) & (not (self.mail or len(self.pruned_ids)))
        at_once[at_once] = can_leave_out(self.counts, columns[at_once], copies[at_once])
        blending = self
        if at_once.any():
            some = batch.select(at_once), columns[at_once], copies[at_once]
            left_out, known[at_once] = held_out_scores(self.counts, *some, self.tuning)
            scores[at_once] = left_out[:, self.columns]
            if isinstance(gaussians := self.blends.get("encoder"), Gaussians):
                own = Entries(identities_of(batch), columns, copies * at_once)
                gaussians = replace(gaussians, own=self.state.vectors.of_copies(own))
                blending = replace(self, blends={**self.blends, "encoder": gaussians})
        scores, familiarity = blending.blended(scores, batch), blending._familiarity(batch)
        others = (n_guesses > 0) & ~at_once
        for n, one in zip(others.nonzero()[0], singly(batch, others), strict=True):
            rest = self.without_guess(one)
            scores[n : n + 1], known[n : n + 1] = rest.log_scores(one)
            if familiarity is not None:
                familiarity[n : n + 1] = rest._familiarity(one)
        return scores, known, familiarity

    def _familiarity(self, batch: Batch) -> Floats | None:
        """That of the first blend that can tell."""
        for blend in self.blends.values():
            if (familiarity := blend.familiarity(batch, self.state)) is not None:
                return familiarity
        return None
