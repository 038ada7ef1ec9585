"""Classifying parts, in input order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, TypeVar

from textnb.decision import Prediction, Rule
from textnb.document import Document
from textnb.model.model import Model
from textnb.parallel.pool import mapped, workers_for
from textnb.progress import Progress
from textnb.sources.parts import Part

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Classifying(Generic[_Result]):
    model: Model
    rule: Rule
    # What to keep of a document and its prediction. Workers call it, and send back only what it returns.
    keep: Callable[[Document, Prediction], _Result]
    # Without this, only the probabilities decide.
    taught: bool = True

    def parts(self, parts: Sequence[Part], progress: Progress, jobs: int | None) -> Iterator[_Result]:
        workers = workers_for(parts, jobs)
        if min(workers, len(parts)) < 2 or self.model.settings.encoder:
            yield from self._results(self.model.documents(parts, progress))
            return
        # Done here, the journal is joined to the counts once, and not by each worker at each batch.
        self.model.counts.matrix()
        with closing(mapped(self._part, parts, workers, progress)) as by_part:
            for results in by_part:
                yield from results

    def _part(self, part: Part, progress: Progress) -> list[_Result]:
        return [*self._results(self.model.documents([part], progress))]

    def _results(self, documents: Iterable[Document]) -> Iterator[_Result]:
        for group in self.model.batches(documents):
            yield from map(self.keep, group, self.model.score(group).decide(self.rule, taught=self.taught))
