"""The mistakes that a report shows, and the words that led to them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from textnb.core import limits
from textnb.core.document import Document, Label
from textnb.evaluation.metrics import Trial
from textnb.model.explanation import explain
from textnb.model.model import Model

_SUREST, _OF_A_PAIR, _TERMS = 50, 5, 6
# A term with less than this share of the strongest one's weight is not worth reading.
_WEAK = 0.1


class Mistakes(NamedTuple):
    """Positions among some trials, the most confident first. A repeated mistake is listed once."""

    surest: list[int]
    # By (true, called).
    by_pair: dict[tuple[object, Label | None], list[int]]
    # How often each was made, by its position.
    times: dict[int, int]

    @classmethod
    def among(cls, trials: Sequence[Trial]) -> "Mistakes":
        """One that is chosen among all the trials is also chosen among those of its own fold."""
        wrong = [n for n, trial in enumerate(trials) if trial.best not in (None, trial.document.label)]
        wrong.sort(key=lambda n: -trials[n].probability)
        alike = defaultdict(list)
        for n in wrong:
            document = trials[n].document
            alike[document.text.casefold(), document.label, trials[n].best].append(n)
        times = {found[0]: len(found) for found in alike.values()}
        by_pair = defaultdict(list)
        for n in times:
            by_pair[trials[n].document.label, trials[n].best].append(n)
        surest = [n for n in times if trials[n].answerable][:_SUREST]
        return cls(surest, {pair: found[:_OF_A_PAIR] for pair, found in by_pair.items()}, times)


def explained(model: Model, documents: Iterable[Document], trials: Sequence[Trial]) -> list[Trial]:
    """The model's trials on these documents, with `misleading` filled in where a report may show it."""
    mistakes, result = Mistakes.among(trials), [*trials]
    shown = {*mistakes.surest}.union(*mistakes.by_pair.values())
    for n, document in zip(range(max(shown, default=-1) + 1), documents, strict=False):
        truth = trials[n].document.label
        if n in shown and isinstance(truth, str | int) and truth in model.labels:
            start = replace(document, text=document.text[: limits.EXPLAINED_SIZE])
            evidence = explain(model, start, against=truth).explanation.evidence
            least = _WEAK * max([0, *(weight for _, weight in evidence)])
            result[n] = trials[n]._replace(misleading=[term for term in evidence if term[1] > least][:_TERMS])
    return result
