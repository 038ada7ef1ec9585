"""A saved account's verdicts: its model and the starter set together, at a measured cut-off."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from textnb.bayes.cutoffs import MailRule, at_odds, good_and_spam, scarcity
from textnb.bayes.decision import Prediction, softmax
from textnb.core.arrays import Floats
from textnb.core.document import Document, Label
from textnb.core.labels import is_spam
from textnb.errors import plural
from textnb.mail.starter import is_chinese, starter_good_mail, starter_log_odds
from textnb.model.shared import SharedModel
from textnb.model.strategies import Scores

# With less good mail nothing is junked.
_LEAST_GOOD = 10
# The account's own log-odds count for up to 0.9, and half of that at 20 spams. The starter set's case for
# spam fades from 1 to 0.4, half-way at 100 spams. Its case for good mail stays whole, since more spam never
# shows that a receipt or a one-time code is none.
_OWN_WEIGHT, _OWN_HALF = 0.9, 20
_LASTING_WEIGHT, _FADED_HALF = 0.4, 100
# A model that knows only personal mail takes any receipt or notice for spam, and its own test cannot show
# that. So it is also tried on the starter set's good mail: up to this quantile, its log-odds prove nothing.
_BIAS_QUANTILE = 0.9
# Keeps every probability strictly between 0 and 1.
_MOST_LOG_ODDS = 30.0


class Caution(NamedTuple):
    """What the self-test has found that an account needs, both in log-odds."""

    # Taken off the starter set's scores, for good mail that looks more like spam than most.
    # None for an account of release 1.1, which does without the starter set until it is tested.
    shift: float | None = None
    # Added to the cut-off.
    strictness: float = 0.0


@dataclass(frozen=True)
class Judge:
    """With no `caution`, as for a mailbox that is no saved account, it is the model and the rule alone."""

    model: SharedModel
    # With the cut-offs that the user has asked for.
    asked: MailRule
    caution: Caution | None

    @property
    def sizes(self) -> tuple[int, int]:
        """How much good mail the model has learned, and how much spam."""
        return good_and_spam(self.model.current().state.sizes())

    @property
    def _shift(self) -> float | None:
        return self.caution.shift if self.caution else None

    @property
    def scarcity(self) -> float:
        """What the lack of good mail adds to the cut-off, in log-odds."""
        return scarcity(self.sizes[0])

    @property
    def junks(self) -> bool:
        good, spam = self.sizes
        return good >= _LEAST_GOOD and bool(spam or self._shift is not None)

    @property
    def rule(self) -> MailRule:
        if not self.caution:
            return self.asked
        spam, ham = self.asked.cutoffs
        stricter = at_odds(spam, math.exp(max(self.scarcity, self.caution.strictness)))
        return MailRule(
            spam_cutoff=max(stricter, spam) if self.sizes[0] >= _LEAST_GOOD else 1.0, ham_cutoff=ham
        )

    @property
    def restraint(self) -> str | None:
        """If it junks less than was asked for, why."""
        if not self.caution:
            return None
        good, cutoff = plural(self.sizes[0], "good message"), self.rule.cutoffs[0]
        # Two digits after the nines.
        cutoff = round(cutoff, 1 - math.floor(math.log10(max(1 - cutoff, 1e-12))))
        if self.sizes[0] < _LEAST_GOOD:
            return f"With only {good} to learn from, it junks nothing yet"
        if self.caution.strictness > self.scarcity:
            return f"Since its test lost too much good mail, it junks only at the stricter cut-off {cutoff}"
        if self.scarcity:
            return f"With only {good} to learn from, it junks only at the stricter cut-off {cutoff}"
        return None

    def predictions(self, documents: Sequence[Document]) -> list[Prediction]:
        rule = self.rule
        return [prediction for scores in self.scores(documents) for prediction in scores.decide(rule)]

    def scores(self, documents: Sequence[Document], starter: Floats | None = None) -> list[Scores]:
        """In batches. `starter` has the documents' `starter_log_odds`, if they are at hand."""
        batches = [*self.model.score_all(documents)]
        if self._shift is None or not (self.sizes[0] and documents):
            return batches
        starter = (starter_log_odds(documents) if starter is None else starter) - self._shift
        chinese, bias = np.array([*map(is_chinese, documents)]), np.zeros(len(documents))
        known = np.concatenate([scores.known for scores in batches])
        for language in {*chinese.tolist()} if self.sizes[1] else ():
            bias[chinese == language] = self._bias(known[chinese == language], chinese=language)
        ends = np.cumsum([len(scores.known) for scores in batches])[:-1]
        return [*map(self._blended, batches, np.split(starter, ends), np.split(bias, ends))]

    def _bias(self, known: Floats, *, chinese: bool) -> Floats:
        """The log-odds of spam that the model gives to unfamiliar good mail. Less, for mail that it knows."""
        good = self.model.score(starter_good_mail(chinese=chinese))
        bias = max(float(np.quantile(_log_odds(good.labels, _logs(good)), _BIAS_QUANTILE)), 0.0)
        return np.interp(known, [float(np.median(good.known)), 1], [bias, 0])

    def _blended(self, scores: Scores, starter: Floats, bias: Floats) -> Scores:
        """P(spam) by the weighted sum of the two log-odds. Each side's labels keep their shares of it."""
        labels, logs = scores.labels, _logs(scores)
        if not (n := self.sizes[1]):
            labels, logs = [*labels, "spam"], np.column_stack([logs, np.zeros(len(logs))])
        own, own_weight = _log_odds(labels, logs), _OWN_WEIGHT * n**2 / (n**2 + _OWN_HALF**2)
        faded = 1 - (1 - _LASTING_WEIGHT) * n / (n + _FADED_HALF)
        blend = own_weight * own + np.where(starter > 0, faded, 1) * starter
        # Only what is beyond its bias can make the model's verdict harsher than the starter set's.
        blend = np.minimum(blend, own_weight * np.maximum(own - bias, 0) + starter)
        logs[:, [*map(is_spam, labels)]] += (blend.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS) - own)[:, None]
        # The starter set may know words that the account does not.
        known = np.where(starter > 0, np.maximum(scores.known, np.finfo(float).tiny), scores.known)
        return replace(scores, labels=labels, probabilities=softmax(logs), known=known)


def _logs(scores: Scores) -> Floats:
    return np.log(np.maximum(scores.probabilities, np.finfo(float).tiny))


def _log_odds(labels: Sequence[Label], logs: Floats) -> Floats:
    """Of spam, from the log probabilities of the labels, (documents, labels)."""
    spam = np.array([*map(is_spam, labels)])
    for_spam, for_good = (np.logaddexp.reduce(logs[:, side], axis=1) for side in (spam, ~spam))
    log_odds: Floats = for_spam - for_good
    return log_odds
