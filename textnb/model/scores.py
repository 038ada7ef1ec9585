"""What a model makes of some documents, before and after a rule has decided."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textnb.bayes.decision import Reason, Rule, Tags
from textnb.core.arrays import Floats
from textnb.core.document import Label
from textnb.errors import ArgumentError

# Stands for a `known` of 0 where a blend has evidence of its own.
_SOME_EVIDENCE = 5e-324


@dataclass(frozen=True, eq=False)
class Scores:
    labels: list[Label]
    probabilities: Floats  # (documents, labels)
    known: Floats  # (documents,)
    # For each document, what `learn` gave it, if anything.
    taught: list[Any]
    # Works out the model's own threshold. It is one on `familiarity`, (documents,), if a blend gives that.
    threshold: Callable[[], float | None]
    familiarity: Floats | None

    def evidence(self) -> Floats:
        """`known`, which is above 0 for each document that the model has anything to go on for."""
        if self.familiarity is None:
            return self.known
        return np.maximum(self.known, np.isfinite(self.familiarity) * _SOME_EVIDENCE)

    def decide(self, rule: Rule, *, taught: bool = True) -> list[Any]:
        """The rule's Prediction for each document. With `taught`, a label given by `learn` stands."""
        far = None
        if rule.automatic and (threshold := self.threshold()) is not None:
            far = None if self.familiarity is None else (self.familiarity < threshold).tolist()
            rule = replace(rule, threshold=None if far else threshold)
        predictions = rule.decide(self.labels, self.probabilities, self.evidence())
        for n, (prediction, label) in enumerate(zip(predictions, self.taught, strict=True)):
            if prediction.known == _SOME_EVIDENCE:
                predictions[n] = prediction = replace(prediction, known=0.0)
            if taught and label is not None:
                predictions[n] = replace(prediction, label=label, reason=None, taught=True)
            elif far and far[n] and not prediction.reason:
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
