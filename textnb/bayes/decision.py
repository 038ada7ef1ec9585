"""From probabilities to a decision: the most probable label, the label of least risk, or unsure."""

import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from textnb.core.arrays import Floats
from textnb.core.document import Label
from textnb.core.labels import Spellings
from textnb.errors import ArgumentError, listed

Reason = Literal["untrained", "no-evidence", "tie", "unfamiliar", "low-probability"]
# loss[true label, decided label]. The keys are typed loosely because Mapping is invariant in them.
Loss = Mapping[tuple[Any, Any], float]
Threshold = float | Literal["auto"] | None

# Far above the rounding in a sum of logarithms, and far below any real difference.
_TIE = 1e-11


@dataclass(frozen=True)
class Prediction:
    """What a classifier makes of one document or row."""

    __module__ = "textnb"

    label: Label | None
    """The decision, or None when unsure."""
    best: Label | None
    """The most probable label, even when unsure. None if the model is empty."""
    probability: float
    """The probability of `best`."""
    probabilities: dict[Label, float]
    """Every label's probability, best first."""
    known: float
    """The share of the document's features that the model has seen."""
    reason: Reason | None = None
    """Why there is no label."""
    taught: bool = False
    """Whether this very text was given to `learn`, which then fixes `label`."""


@dataclass(frozen=True)
class Tags:
    """What a Tagger makes of one document."""

    __module__ = "textnb"

    labels: list[Label]
    """Those that apply, the surest first. There may be none."""
    probabilities: dict[Label, float]
    """Each label's own probability, best first. They need not add up to 1."""
    known: float
    """The share of the document's features that the model has seen."""
    reason: Reason | None = None
    """Why there is no label."""
    taught: bool = False
    """Whether this very text was given to `learn`, which then fixes `labels`."""


def softmax(scores: Floats) -> Floats:
    """Log scores, documents × labels, to probabilities."""
    odds: Floats = np.exp(scores - np.maximum.reduce(scores, axis=1, keepdims=True, initial=-np.inf))
    odds /= np.add.reduce(odds, axis=1, keepdims=True)
    return odds


@dataclass(frozen=True)
class Rule:
    """When to be unsure, and what each mistake costs."""

    # A model replaces "auto" by its own threshold before the rule decides.
    threshold: Threshold = None
    min_known: float | None = None
    loss: Loss | None = None

    def __post_init__(self) -> None:
        for name, share in (
            ("threshold", None if self.automatic else self.threshold),
            ("min_known", self.min_known),
        ):
            if share is not None and not (isinstance(share, Real) and 0 <= share <= 1):
                auto = ' or "auto"' * (name == "threshold")
                raise ArgumentError(f"{name} must be from 0 to 1{auto}, not {share!r}.")
        if self.loss is not None and not isinstance(self.loss, Mapping):
            raise ArgumentError("loss must be a dict from (true, decided) pairs to numbers.")
        for pair, cost in (self.loss or {}).items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise ArgumentError(f"Each key of loss must be a (true, decided) pair, not {pair!r}.")
            if not (isinstance(cost, Real) and abs(cost) <= sys.float_info.max):
                raise ArgumentError(f"The loss for {pair} must be a finite number, not {cost!r}.")

    @property
    def automatic(self) -> bool:
        return isinstance(self.threshold, str) and self.threshold == "auto"

    def among(self, labels: Collection[Label]) -> Self:
        """For a model that may lack labels which the loss names, as that of a fold may."""
        if not self.loss:
            return self
        costs = self._costs(labels).items()
        return replace(self, loss={pair: cost for pair, cost in costs if {*pair} <= {*labels}})

    def _costs(self, labels: Collection[Label]) -> Loss:
        """The loss, with its labels spelled as these are."""
        own = Spellings(labels)
        return {(own[true], own[decided]): cost for (true, decided), cost in (self.loss or {}).items()}

    def risks(self, labels: Sequence[Label], probabilities: Floats) -> Floats:
        """R(decided | x) = Σ loss[true, decided] · P(true | x), with 0/1 loss wherever none is given."""
        risks = 1 - probabilities
        if self.loss:
            column = {label: n for n, label in enumerate(labels)}
            for (true, decided), cost in self._costs(labels).items():
                for label in (true, decided):
                    if label not in column:
                        raise ArgumentError(
                            f"The loss names {label!r}, but the model's labels are {listed(labels)}."
                        )
                risks[:, column[decided]] += (cost - (true != decided)) * probabilities[:, column[true]]
        return risks

    def decide(self, labels: Sequence[Label], probabilities: Floats, known: Floats) -> list[Prediction]:
        """One prediction for each row of `probabilities`, whose columns are `labels`."""
        if self.automatic and len(labels) > 1:
            raise ArgumentError(
                'A model of mail or of tables has no "auto" threshold. Give a number, or leave it out.'
            )
        if len(labels) < 2:
            sole: dict[Label, float] = dict.fromkeys(labels, 1.0)
            best = labels[0] if labels else None
            return [Prediction(None, best, len(sole) * 1.0, {**sole}, k, "untrained") for k in known.tolist()]
        orders = (-probabilities).argsort(axis=1, kind="stable").tolist()
        risks = self.risks(labels, probabilities) if self.loss else None
        predictions = []
        for n, (row, order, share) in enumerate(
            zip(probabilities.tolist(), orders, known.tolist(), strict=True)
        ):
            top = choice = order[0]
            # Under 0/1 loss the risks differ as the probabilities do.
            lead = row[top] - row[order[1]]
            if risks is not None:
                choice, second = risks[n].argsort(kind="stable")[:2].tolist()
                lead = risks[n, second] - risks[n, choice]
            reason = self._doubt(row[top], share, lead <= _TIE)
            ranked = {labels[column]: row[column] for column in order}
            label = None if reason else labels[choice]
            predictions.append(Prediction(label, labels[top], row[top], ranked, share, reason))
        return predictions

    def _doubt(self, probability: float, known: float, tie: bool) -> Reason | None:
        if known == 0:
            return "no-evidence"
        if tie:
            return "tie"
        if known < (self.min_known or 0):
            return "unfamiliar"
        if probability < float(self.threshold or 0):
            return "low-probability"
        return None


def label_array(labels: list[Label]) -> NDArray[Any]:
    """An array like scikit-learn's, except that the strings in it are Python's own."""
    return np.array(labels, dtype=None if labels and isinstance(labels[0], int) else object)
