"""The decision on a mail: spam, good mail or unsure, by two cut-offs on the probability of spam."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

from textnb.bayes.decision import Prediction, Rule
from textnb.core.arrays import Floats
from textnb.core.document import Label
from textnb.core.labels import is_spam
from textnb.errors import ArgumentError

Verdict = Literal["spam", "ham", "unsure"]

# On P(spam): spam at the first or above, ham at the second or below, and unsure between.
SPAM_CUTOFF = 0.9
HAM_CUTOFF = 0.2

# With less good mail than this the cut-off is stricter, at first by so much in log-odds: a model of 20 good
# mails needs about that to lose no more than one of 800 does.
_ENOUGH_GOOD, _SCARCITY = 200, 3.5

# How many times as probable as the next a topic must be. A ratio, unlike a fixed probability, asks the
# same of a model with two topics and of one with twenty.
_TOPIC_LEAD = 2


def spamicity(prediction: Prediction) -> float:
    """P(spam): 1 or 0 for a message that was taught, and a half if the model has only one label."""
    if prediction.taught:
        return float(is_spam(prediction.label))
    if prediction.reason == "untrained":
        return 0.5
    return min(sum((p for label, p in prediction.probabilities.items() if is_spam(label)), 0.0), 1.0)


def good_and_spam(sizes: Mapping[Label, int]) -> tuple[int, int]:
    spam = sum(size for label, size in sizes.items() if is_spam(label))
    return sum(sizes.values()) - spam, spam


def scarcity(good: int) -> float:
    """What having learned only so many good mails adds to the spam cut-off, in log-odds."""
    return _SCARCITY * max(1 - good / _ENOUGH_GOOD, 0)


def at_odds(probability: float, times: float) -> float:
    """The probability whose odds are so many times those of this one."""
    return probability * times / (probability * times + 1 - probability)


@dataclass(frozen=True)
class MailRule(Rule):
    """Cut-offs on P(spam). A threshold or a loss takes their place, unless a cut-off is given too."""

    spam_cutoff: float | None = None
    ham_cutoff: float | None = None
    # The model's `scarcity`. It raises the default cut-off as far as a message is unknown to the model,
    # since the good mail that is lost is of kinds that it has not seen yet.
    scarcity: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, share in (("spam", self.spam_cutoff), ("ham", self.ham_cutoff)):
            if share is not None and not (isinstance(share, Real) and 0 <= share <= 1):
                raise ArgumentError(f"The {name} cut-off must be from 0 to 1, not {share!r}.")
        spam, ham = self.cutoffs
        if ham > spam:
            raise ArgumentError(f"The ham cut-off, {ham}, is above the spam cut-off, {spam}. Lower it.")

    @property
    def cutoffs(self) -> tuple[float, float]:
        """Those for spam and for ham."""
        spam = SPAM_CUTOFF if self.spam_cutoff is None else self.spam_cutoff
        return spam, min(HAM_CUTOFF, spam) if self.ham_cutoff is None else self.ham_cutoff

    def decide(self, labels: Sequence[Label], probabilities: Floats, known: Floats) -> list[Prediction]:
        predictions = super().decide(labels, probabilities, known)
        by_default = self.spam_cutoff is None and self.ham_cutoff is None
        if by_default and (self.threshold is not None or self.loss):
            return predictions
        return [prediction if prediction.reason else self._cut(prediction) for prediction in predictions]

    def verdict(self, prediction: Prediction) -> Verdict:
        """For programs that know no topics: good mail is ham, even if its topic is in doubt."""
        if prediction.label is not None:
            return "spam" if is_spam(prediction.label) else "ham"
        doubts_the_label = prediction.reason in ("low-probability", "tie")
        return "ham" if doubts_the_label and spamicity(prediction) <= self.cutoffs[1] else "unsure"

    def _cut(self, prediction: Prediction) -> Prediction:
        spam_cutoff, ham_cutoff = self.cutoffs
        spam = [label for label in prediction.probabilities if is_spam(label)]
        good = [(label, p) for label, p in prediction.probabilities.items() if label not in spam]
        chance = spamicity(prediction)
        if self.scarcity and self.spam_cutoff is None:
            spam_cutoff = at_odds(spam_cutoff, math.exp(self.scarcity * (1 - prediction.known)))
        if spam and chance >= spam_cutoff:
            return replace(prediction, label=spam[0])
        if good and chance <= ham_cutoff and (len(good) == 1 or good[0][1] >= _TOPIC_LEAD * good[1][1]):
            return replace(prediction, label=good[0][0])
        return replace(prediction, label=None, reason="low-probability")
