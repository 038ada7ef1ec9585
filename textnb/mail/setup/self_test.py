"""Testing a model on an account's own mail: which of the inbox's may be spam, and what cut-off is safe."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from textnb.bayes.cutoffs import SPAM_CUTOFF, MailRule, spamicity
from textnb.bayes.decision import Prediction
from textnb.core.document import Label
from textnb.core.labels import is_spam
from textnb.mail.judge import Caution, Judge
from textnb.mail.rules import label_with_list, list_of
from textnb.mail.setup.examples import FOLDS, Example, documents_for, list_homes
from textnb.mail.teaching import without
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.model.strategies import Scores

_CUTOFF = math.log(SPAM_CUTOFF / (1 - SPAM_CUTOFF))
# The starter set's log-odds from which a message in the inbox is a suspect, as about 2% of good mail is.
# From the second it is one if the account's own model would junk it.
_SUSPECT, _SECOND_SUSPECT = 1.0, -2.0
# The starter set's cut-off is to lie so many standard deviations above the middle of the good mail.
_DEVIATIONS = 2.4
# The share of good mail that the cut-off may lose in the test. Later mail is harder.
_MOST_LOST = 0.005
# For each suspect, about so much more of the inbox's spam passes for good mail, and then seems to be lost.
_UNSUSPECTED = 0.03
# What a topic needs in the test to be filed.
_LEAST_PRECISION, _LEAST_RIGHT = 0.85, 2
# What chance alone may put between two models that are as good: in good mail lost, and in spam caught.
_LOST_MARGIN, _CAUGHT_MARGIN = 0.005, 0.03


class Share(NamedTuple):
    part: int
    whole: int

    def exceeds(self, other: "Share", margin: float) -> bool:
        """For two parts of one whole."""
        return self.part - other.part > max(margin * self.whole, 1)


class TopicResult(NamedTuple):
    label: str
    # Of the held-out mail that was given the label, how much had it.
    precision: Share
    # Of the held-out mail that had the label, how much was given it.
    recall: Share

    @property
    def passes(self) -> bool:
        right, given = self.precision
        return right >= _LEAST_RIGHT and right >= _LEAST_PRECISION * given


@dataclass(frozen=True)
class Results:
    caution: Caution
    # The likeliest spam first. They are neither learned nor counted.
    suspects: list[Example]
    # The label that each other example got from a model that had not seen it.
    given: dict[Example, Label | None]

    def latest(self) -> "Results":
        """Of the newest mail alone, which is the most like what will come."""
        return replace(
            self, given={example: label for example, label in self.given.items() if not example.fold}
        )

    def junked(self, *, spam: bool) -> Share:
        """How much of the spam, or of the good mail, was called spam."""
        labels = [label for example, label in self.given.items() if is_spam(example.label) == spam]
        return Share(sum(map(is_spam, labels)), len(labels))

    def topic(self, label: str) -> TopicResult:
        pairs = Counter((example.label == label, given == label) for example, given in self.given.items())
        right = pairs[True, True]
        return TopicResult(
            label, Share(right, right + pairs[False, True]), Share(right, right + pairs[True, False])
        )

    def is_worse_than(self, other: "Results") -> bool:
        """On the examples that both have."""
        both = self.given.keys() & other.given.keys()
        ours, theirs = (
            replace(r, given={example: r.given[example] for example in both}) for r in (self, other)
        )
        lost, their_lost = ours.junked(spam=False), theirs.junked(spam=False)
        catches_less = theirs.junked(spam=True).exceeds(ours.junked(spam=True), _CAUGHT_MARGIN)
        return lost.exceeds(their_lost, _LOST_MARGIN) or (
            catches_less and not their_lost.exceeds(lost, _LOST_MARGIN)
        )


def plain_suspects(examples: Sequence[Example]) -> set[Example]:
    """Those by the starter set alone, which must be known before a model is trained."""
    least = _SUSPECT + _shift(examples)
    return {example for example in examples if example.unchecked and example.starter_log_odds >= least}


def _shift(examples: Sequence[Example]) -> float:
    """How much further up this account's good mail reaches by the starter set than is usual.

    Spam in the inbox must not count, so it goes by the median and the spread of the half below.
    """
    good = [example for example in examples if not is_spam(example.label) and example.role != "sent"]
    scores = np.array(
        [e.starter_log_odds for e in good if not (e.unchecked and e.starter_log_odds >= _CUTOFF)]
    )
    if not len(scores):
        return 0.0
    low, middle = np.quantile(scores, [0.16, 0.5])
    return max(float(middle + _DEVIATIONS * (middle - low)) - _CUTOFF, 0.0)


def self_test(model: Model, examples: Sequence[Example], rule: MailRule) -> Results:
    """Each fold is judged by the model less that fold. Sent mail is never sorted, and so is no test."""
    shift, suspects = _shift(examples), plain_suspects(examples)
    folds = [[e for e in examples if e.fold == fold and e.role != "sent"] for fold in range(FOLDS)]
    scores = [_held_out(model, fold, shift) for fold in folds]
    lists = [
        list_homes([e for e in examples if e.fold != fold and e not in suspects]) for fold in range(FOLDS)
    ]

    def judged(rule: MailRule) -> dict[Example, tuple[Label | None, Prediction]]:
        found = {}
        for fold, batches, homes in zip(folds, scores, lists, strict=True):
            predictions = (prediction for batch in batches for prediction in batch.decide(rule, taught=False))
            for example, prediction in zip(fold, predictions, strict=True):
                home = homes.get(list_of(example.message.raw))
                found[example] = label_with_list(prediction, rule, home), prediction
        return found

    usual = judged(MailRule())
    junked = {
        example: _log_odds(prediction) for example, (label, prediction) in usual.items() if is_spam(label)
    }
    suspects |= {e for e in junked if e.unchecked and e.starter_log_odds >= _SECOND_SUSPECT}
    good = [example for example in usual if not is_spam(example.label) and example not in suspects]
    lost = sorted((junked[example] for example in good if example in junked), reverse=True)
    allowed = math.ceil(_MOST_LOST * len(good)) + int(_UNSUSPECTED * len(suspects))
    # A little above the first message that must not be lost.
    caution = Caution(shift, lost[allowed] - _CUTOFF + 0.1 if len(lost) > allowed else 0.0)
    final = judged(Judge(SharedModel(model), rule, caution).rule)
    ranked = sorted((e for e in usual if e in suspects), key=lambda example: -_log_odds(usual[example][1]))
    return Results(caution, ranked, {e: label for e, (label, _) in final.items() if e not in suspects})


def _held_out(model: Model, fold: Sequence[Example], shift: float) -> list[Scores]:
    documents = documents_for(model, fold)
    judge = Judge(without(model, documents), MailRule(), Caution(shift))
    return judge.scores(documents, np.array([example.starter_log_odds for example in fold]))


def _log_odds(prediction: Prediction) -> float:
    chance = min(max(spamicity(prediction), 1e-15), 1 - 1e-15)
    return math.log(chance / (1 - chance))
