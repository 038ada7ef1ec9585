"""A mail model of format 2 or later, which decides on spam first and then on the topic."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textnb.arrays import Bools, Floats
from textnb.bayes.scoring import Evidence
from textnb.bayes.spam_first import sides, topics
from textnb.labels import is_spam
from textnb.model.model import Model


@dataclass(frozen=True, eq=False)
class MailModel(Model):
    """P(label) = P(its side) · P(label | its side), where the sides are spam and good mail."""

    @cached_property
    def _spam(self) -> Bools:
        return np.array([*map(is_spam, self.labels)], np.bool_)

    @property
    def _one_sided(self) -> bool:
        return len({*self._spam.tolist()}) < 2

    def own_scores(self, evidence: Evidence) -> Floats:
        if self._one_sided:
            return super().own_scores(evidence)
        scores = self._logs(sides(evidence, self.columns, self._spam))[:, self._spam.astype(np.int64)]
        for places, among in topics(evidence, self.columns, self._spam):
            scores[:, places] += self._logs(among)
        return scores

    def terms(self, evidence: Evidence, pair: list[int]) -> tuple[Floats, dict[str, float]]:
        """By the stage at which the two labels part. What a label loses to others of its side is a term."""
        if self._one_sided:
            return super().terms(evidence, pair)
        gap = float(self.own_scores(evidence)[0, pair] @ (1, -1))
        for places, stage in topics(evidence, self.columns, self._spam):
            if {*pair} <= {*places.tolist()}:
                return self._gap_terms(stage, places.searchsorted(pair), gap)
        stage, columns = sides(evidence, self.columns, self._spam), self._spam[pair].astype(np.int64)
        between_sides = float(self._logs(stage)[0, columns] @ (1, -1))
        weights, others = self._gap_terms(stage, columns, between_sides)
        return weights, others | {"(topic)": gap - between_sides}

    def _logs(self, stage: Evidence) -> Floats:
        """The log probabilities of one stage, (documents, its labels)."""
        scores = self.tuning.calibration.apply(stage.scores(self.tuning.formula), stage.sizes[:, 0])
        logs: Floats = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return logs
