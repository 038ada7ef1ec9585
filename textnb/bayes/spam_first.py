"""Mail is judged in two stages: spam against all good mail, and then the labels within each side.

Scored side by side, each topic is a small label with sharp words of its own, and takes spam for itself.
"""

from dataclasses import replace

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.scorer import Scorer
from textnb.bayes.scoring import Evidence
from textnb.core.arrays import Bools, Floats, Ints

# A side's thinness falls from 1 to a quarter at this many messages. The bias for a feature is the
# difference in thinness times the first of these if spam is thinner, or the second if good mail is, which
# costs more to lose. They lose about 1% of good mail at 600 to 25, and at 50 to 600.
_THIN = 150
_FOR_SPAM, _FOR_GOOD = 0.78, 1.55
# The bias has half its strength at this many. A side of two or three messages would else claim every mail.
_TOO_FEW = 12


def bias_to_spam(good: float, spam: float) -> float:
    """What each feature adds to the log-odds of spam, since the thinner side lacks words of its own mail."""
    lead = (_THIN / (_THIN + spam)) ** 2 - (_THIN / (_THIN + good)) ** 2
    strength = 1 - 1 / (1 + (min(good, spam) / _TOO_FEW) ** 4)
    return lead * (_FOR_SPAM if lead > 0 else _FOR_GOOD) * strength


class Stage(Scorer):
    """It scores as if only some `columns` had been counted, each under the number of its pool."""

    def __init__(self, scorer: Scorer, columns: Ints, pools: Ints, bias: Floats | float = 0.0) -> None:
        super().__init__(scorer.counts, scorer.formula, scorer.changing)
        self._columns, self._pools, self._bias = columns, pools, bias

    def evidence(self, batch: Batch) -> Evidence:
        return replace(super().evidence(batch).pooled(self._columns, self._pools), bias=self._bias)


def sides(scorer: Scorer, columns: Ints, spam: Bools) -> Stage:
    """Good mail against spam. `spam` marks some of the labels' `columns`, but not all."""
    pools = spam.astype(np.int64)
    bias = bias_to_spam(*np.bincount(pools, scorer.counts.documents[columns]))
    return Stage(scorer, columns, pools, np.array([0, bias]))


def topics(scorer: Scorer, columns: Ints, spam: Bools) -> list[tuple[Ints, Stage]]:
    """For each side that has several labels: their places in `columns`, and the stage among them alone."""
    both = np.flatnonzero(~spam), np.flatnonzero(spam)
    return [(side, Stage(scorer, columns[side], np.arange(len(side)))) for side in both if len(side) > 1]
