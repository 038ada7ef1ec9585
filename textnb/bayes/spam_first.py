"""Mail is judged in two stages: spam against all good mail, and then the labels within each side.

Scored side by side, each topic is a small label with sharp words of its own, and takes spam for itself.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from textnb.arrays import Bools, Ints
from textnb.bayes.scoring import Evidence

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


def sides(evidence: Evidence, columns: Ints, spam: Bools) -> Evidence:
    """The evidence for good mail and for spam. `spam` marks some of the labels' `columns`, but not all."""
    both = evidence.pooled(columns, spam.astype(np.int64))
    return replace(both, bias=np.array([0, bias_to_spam(*both.totals.documents)]))


def topics(evidence: Evidence, columns: Ints, spam: Bools) -> Iterator[tuple[Ints, Evidence]]:
    """For each side that has several labels: their places in `columns`, and the evidence among them alone."""
    for places in np.flatnonzero(~spam), np.flatnonzero(spam):
        if len(places) > 1:
            yield places, evidence.pooled(columns[places], np.arange(len(places)))
