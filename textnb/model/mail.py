"""A mail model of format 2 or later, which decides on spam first and then on the topic."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textnb.arrays import Bools, Floats, Ints
from textnb.batch import Batch
from textnb.bayes.spam_first import Stage, sides, topics
from textnb.labels import is_spam
from textnb.model.model import Model


@dataclass(frozen=True, eq=False)
class MailModel(Model):
    """P(label) = P(its side) · P(label | its side), where the sides are spam and good mail."""

    @cached_property
    def _spam(self) -> Bools:
        return np.array([*map(is_spam, self.labels)], np.bool_)

    @cached_property
    def _stages(self) -> tuple[Stage, list[tuple[Ints, Stage]]] | None:
        """That of the sides, and those of the topics. None if all the labels are of one side."""
        if len({*self._spam.tolist()}) < 2:
            return None
        return sides(self._scorer, self.columns, self._spam), topics(self._scorer, self.columns, self._spam)

    def own_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        if not self._stages:
            return super().own_scores(batch)
        first, later = self._stages
        scores, known = self._logs(first, batch)
        scores = scores[:, self._spam.astype(np.int64)]
        for places, stage in later:
            scores[:, places] += self._logs(stage, batch)[0]
        return scores, known

    def terms(self, batch: Batch, pair: list[int]) -> tuple[Floats, dict[str, float]]:
        """By the stage at which the two labels part. What a label loses to others of its side is a term."""
        if not self._stages:
            return super().terms(batch, pair)
        first, later = self._stages
        gap = float(self.own_scores(batch)[0][0, pair] @ (1, -1))
        for places, stage in later:
            if {*pair} <= {*places.tolist()}:
                return self._gap_terms(stage.evidence(batch), places.searchsorted(pair), gap)
        columns = self._spam[pair].astype(np.int64)
        between_sides = float(self._logs(first, batch)[0][0, columns] @ (1, -1))
        weights, others = self._gap_terms(first.evidence(batch), columns, between_sides)
        return weights, others | {"(topic)": gap - between_sides}

    def _logs(self, stage: Stage, batch: Batch) -> tuple[Floats, Floats]:
        """The log probabilities of one stage, (documents, its labels), and the features that it knows."""
        scores, known = stage.scores(batch)
        scores = self.tuning.calibration.apply(scores, known)
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True), known
