"""The three ways from counts to scores: one label, spam first, and several labels; and blends with them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.cutoffs import MailRule
from textnb.bayes.decision import Reason, Rule, Tags, softmax
from textnb.bayes.one_against_rest import USUAL_COEFFICIENTS, TagEvidence, logistic, regressors
from textnb.bayes.scorer import Scorer
from textnb.bayes.scoring import Evidence, gather
from textnb.bayes.spam_first import Stage, sides, topics
from textnb.bayes.tuning import Tuning
from textnb.core.arrays import Arrays, Bools, Floats, Ints, Keys, spans
from textnb.core.document import Label
from textnb.core.labels import EVERY, is_spam, plain_label, plain_labels
from textnb.errors import ArgumentError
from textnb.model.settings import Settings
from textnb.model.state import State

# Stands for a `known` of 0 where a blend has evidence of its own.
_SOME_EVIDENCE = 5e-324


@dataclass(frozen=True, eq=False)
class Scores:
    labels: list[Label]
    probabilities: Floats  # (documents, labels)
    known: Floats  # (documents,): the share of each one's features that the model has seen
    # For each document, what `learn` gave it, if anything.
    taught: list[Any]
    # Works out the model's own threshold. It is one on `familiarity`, (documents,), if a blend gives that.
    threshold: Callable[[], float | None]
    familiarity: Floats | None
    # Works out which documents are like none of the labels, in a model that has another way to tell.
    off_topic: Callable[[], Bools] | None = None
    # For a MailRule.
    scarcity: float = 0.0

    def evidence(self) -> Floats:
        """`known`, which is above 0 for each document that the model has anything to go on for."""
        if self.familiarity is None:
            return self.known
        return np.maximum(self.known, np.isfinite(self.familiarity) * _SOME_EVIDENCE)

    def decide(self, rule: Rule, *, taught: bool = True) -> list[Any]:
        """The rule's Prediction for each document. With `taught`, a label given by `learn` stands."""
        unfamiliar = None
        if rule.automatic and (threshold := self.threshold()) is not None:
            unfamiliar = None if self.familiarity is None else (self.familiarity < threshold).tolist()
            rule = replace(rule, threshold=threshold if unfamiliar is None else None)
            if self.off_topic:
                unfamiliar = self.off_topic().tolist()
        if self.scarcity and isinstance(rule, MailRule):
            rule = replace(rule, scarcity=self.scarcity)
        predictions = rule.decide(self.labels, self.probabilities, self.evidence())
        for n, (prediction, label) in enumerate(zip(predictions, self.taught, strict=True)):
            if prediction.known == _SOME_EVIDENCE:
                predictions[n] = prediction = replace(prediction, known=0.0)
            if taught and label is not None:
                predictions[n] = replace(prediction, label=label, reason=None, taught=True)
            elif unfamiliar and unfamiliar[n] and not prediction.reason:
                predictions[n] = replace(prediction, label=None, reason="unfamiliar")
        return predictions


class TagScores(Scores):
    """Of a multi-label model. Each probability stands alone, and each of `taught` is a list."""

    def decide(self, rule: Rule, *, taught: bool = True) -> list[Any]:
        """The Tags of each document."""
        if rule.loss:
            raise ArgumentError("A loss does not work on a multi-label model. Give a threshold.")
        threshold = float(
            (self.threshold() if rule.automatic or rule.threshold is None else rule.threshold) or 0
        )
        orders = (-self.probabilities).argsort(axis=1, kind="stable").tolist()
        results = []
        for row, order, known, evidence, given in zip(
            self.probabilities.tolist(),
            orders,
            self.known.tolist(),
            self.evidence().tolist(),
            self.taught,
            strict=True,
        ):
            ranked = {self.labels[n]: row[n] for n in order}
            if taught and given is not None:
                results.append(Tags([label for label in ranked if label in given], ranked, known, None, True))
                continue
            labels = [label for label, probability in ranked.items() if probability >= threshold]
            doubts: dict[Reason, bool] = {
                "untrained": not ranked,
                "no-evidence": not evidence,
                "unfamiliar": known < (rule.min_known or 0),
                "low-probability": not labels,
            }
            reason = next((reason for reason, holds in doubts.items() if holds), None)
            results.append(Tags([] if reason else labels, ranked, known, reason))
        return results


# One document's weight for each of its features, and its other terms by name.
Terms = tuple[Floats, dict[str, float]]


class OneLabel:
    """Naive Bayes as it is usually meant: the labels' probabilities add up to 1."""

    # How many labels an explanation compares.
    compared = 2
    _results: type[Scores] = Scores
    _probabilities: Callable[[Floats], Floats] = staticmethod(softmax)

    def __init__(self, state: State, tuning: Tuning, changing: bool) -> None:
        """`changing` says that this state will soon give way to another, so little is worth caching."""
        self._state, self._tuning, self._changing = state, tuning, changing

    @staticmethod
    def counted_under(label: object) -> tuple[Label, ...]:
        """The labels to count a document under, if it was given this."""
        return (plain_label(label),)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._state.features, self._tuning.formula, self._changing)

    def log_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        """The calibrated log scores, (documents, labels), and how many features are known, (documents,)."""
        scores, known = self._scorer.scores(batch)
        return self._tuning.calibration.apply(scores.take(self._state.label_columns, axis=1), known), known

    def terms(self, batch: Batch, places: list[int]) -> Terms:
        """Those of one document's gap in `log_scores` between the labels at these places."""
        gap = float(self.log_scores(batch)[0][0, places] @ (1, -1))
        return self._gap_terms(self._scorer.evidence(batch), self._state.label_columns[places], gap)

    def results(
        self,
        logs: Floats,
        known: Floats,
        taught: list[dict[int, int]],
        threshold: Callable[[], float | None],
        familiarity: Floats | None,
    ) -> Scores:
        """`taught` has each document's row of the ledger of lessons."""
        given = [*map(self._taught, taught)]
        return self._results(
            self._state.labels, self._probabilities(logs), known, given, threshold, familiarity
        )

    def _taught(self, row: dict[int, int]) -> object:
        # Merged models may have been taught different labels, and then neither stands.
        return self._state.names[next(iter(row))] if len(row) == 1 else None

    def _gap_terms(self, evidence: Evidence, columns: Ints, gap: float) -> Terms:
        """The terms of `gap`, the calibrated lead of one of the evidence's columns over another."""
        signs, formula = np.zeros(evidence.incidence.n_labels), self._tuning.formula
        signs[columns] = 1, -1
        raw = float(evidence.scores(formula)[0] @ signs)
        # Calibration scales the whole gap, and so each of its terms alike.
        signs *= gap / raw if abs(raw) > 1e-9 else self._tuning.calibration.scale(evidence.known)
        terms, rows, batch = evidence.terms(formula), evidence.incidence.rows, evidence.incidence.batch
        seen = np.bincount(rows.owners(), terms.seen * signs[rows.labels], len(batch.keys))
        weights = (seen + terms.importance * (terms.unseen @ signs)) * spans(batch.bounds)
        return weights, {
            "(prior)": float(terms.prior @ signs),
            "(absent words)": float(terms.constant @ signs),
        }


class SpamFirst(OneLabel):
    """For mail: P(label) = P(its side) · P(label | its side), where the sides are spam and good mail."""

    @cached_property
    def _side_of(self) -> Ints:
        """(labels,): 1 for spam."""
        return np.array([*map(is_spam, self._state.labels)], np.int64)

    @cached_property
    def _stages(self) -> tuple[Stage, list[tuple[Ints, Stage]]] | None:
        """That of the sides, and those of the topics. None if all the labels are of one side."""
        if len({*self._side_of.tolist()}) < 2:
            return None
        columns, spam = self._state.label_columns, self._side_of > 0
        return sides(self._scorer, columns, spam), topics(self._scorer, columns, spam)

    def log_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        if not self._stages:
            return super().log_scores(batch)
        first, later = self._stages
        scores, known = self._stage_logs(first, batch)
        scores = scores[:, self._side_of]
        for places, stage in later:
            scores[:, places] += self._stage_logs(stage, batch)[0]
        return scores, known

    def terms(self, batch: Batch, places: list[int]) -> Terms:
        """By the stage at which the two labels part. What a label loses to others of its side is a term."""
        if not self._stages:
            return super().terms(batch, places)
        first, later = self._stages
        gap = float(self.log_scores(batch)[0][0, places] @ (1, -1))
        for side, stage in later:
            if {*places} <= {*side.tolist()}:
                return self._gap_terms(stage.evidence(batch), side.searchsorted(places), gap)
        columns = self._side_of[places]
        between_sides = float(self._stage_logs(first, batch)[0][0, columns] @ (1, -1))
        weights, others = self._gap_terms(first.evidence(batch), columns, between_sides)
        return weights, others | {"(topic)": gap - between_sides}

    def _stage_logs(self, stage: Stage, batch: Batch) -> tuple[Floats, Floats]:
        """The log probabilities of one stage, (documents, its labels), and the features that it knows."""
        scores, known = stage.scores(batch)
        scores = self._tuning.calibration.apply(scores, known)
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True), known


class SeveralLabels(OneLabel):
    """Each label against the documents without it. Its score is its log-odds, by a logistic regression."""

    compared = 1
    _results = TagScores
    _probabilities = staticmethod(logistic)

    @staticmethod
    def counted_under(label: object) -> tuple[Label, ...]:
        return *plain_labels(label), EVERY

    @cached_property
    def _coefficients(self) -> Floats:
        """(labels, 4). A label that training did not see has those of EVERY."""
        fitted = self._tuning.logistic or {EVERY: USUAL_COEFFICIENTS}
        return np.array([fitted.get(label, fitted[EVERY]) for label in self._state.labels]).reshape(-1, 4)

    def log_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        evidence = gather(self._state.features, batch)
        return (tag_regressors(self._state, evidence) * self._coefficients).sum(axis=-1), evidence.known

    def terms(self, batch: Batch, places: list[int]) -> Terms:
        (n,), state = places, self._state
        evidence = gather(state.features, batch)
        _, others, base, bias = (tag_regressors(state, evidence)[0, n] * self._coefficients[n]).tolist()
        weights = TagEvidence(evidence, state.columns[EVERY]).terms(state.label_columns[n])
        return self._coefficients[n, 0] * weights, {"(prior)": base + bias, "(other labels)": others}

    def _taught(self, row: dict[int, int]) -> object:
        return [self._state.names[n] for n in row] if len({*row.values()}) == 1 else None


def tag_regressors(state: State, evidence: Evidence) -> Floats:
    """What the logistic regression of SeveralLabels weighs, (documents, labels, 4)."""
    if not state.labels:
        return np.zeros((len(evidence.known), 0, 4))
    tags = TagEvidence(evidence, state.columns[EVERY])
    return regressors(tags.scores()[:, state.label_columns], tags.rates[state.label_columns])


class Blend(Protocol):
    """A further score that is blended with that of naive Bayes. The defaults suit one with no features."""

    description: ClassVar[str]
    # What a model is called if this keeps it from being merged.
    blocks_merging: ClassVar[str | None] = None

    def scores(self, scores: Floats, batch: Batch, state: State) -> Floats:
        """The blended log scores, from those so far. Both are (documents, labels)."""

    def familiarity(self, batch: Batch, state: State) -> Floats | None:
        """How like the nearest label each document is, (documents,), if it can tell: -inf for no evidence."""
        return None

    def explain(self, batch: Batch, state: State, best: Label, rival: Label | None) -> tuple[float, Floats]:
        """For one document's gap: the weight of the scores so far, and what it adds, (features,)."""
        return 1.0, np.zeros(len(batch.keys))

    def restricted(self, keys: Keys) -> Self:
        """For a model that is pruned to these features."""
        return self

    def stored(self, name: str) -> tuple[dict[str, Any], Arrays]:
        """Its metadata and arrays for the model file."""

    @classmethod
    def restored(cls, name: str, metadata: dict[str, Any], arrays: Arrays) -> Self: ...


def strategy_for(settings: Settings) -> type[OneLabel]:
    if settings.multi_label:
        return SeveralLabels
    in_stages = settings.mail and settings.variants == ("robinson",) and not settings.refine
    return SpamFirst if in_stages else OneLabel
