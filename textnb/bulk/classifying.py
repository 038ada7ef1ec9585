"""Classifying many documents, in input order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, TypeVar

from textnb.bayes.decision import Prediction, Rule
from textnb.bulk.decisions import DecisionOptions
from textnb.bulk.pool import mapped, workers_for
from textnb.bulk.reading import documents_of, parts_for
from textnb.content.parts import Part, total_size
from textnb.core.document import Document
from textnb.core.progress import Progress
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.sources.inputs import Inputs

_Result = TypeVar("_Result")
_MOST_PROBABILITIES = 200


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
            yield from self._results(documents_of(self.model, parts, progress))
            return
        # Done here, the journal is joined to the counts once, and not by each worker at each batch.
        self.model.counts.matrix()
        with closing(mapped(self._part, parts, workers, progress)) as by_part:
            for results in by_part:
                yield from results

    def _part(self, part: Part, progress: Progress) -> list[_Result]:
        return [*self._results(documents_of(self.model, [part], progress))]

    def _results(self, documents: Iterable[Document]) -> Iterator[_Result]:
        for group in self.model.batches(documents):
            yield from map(self.keep, group, self.model.score(group).decide(self.rule, taught=self.taught))


def classified(
    shared: SharedModel,
    inputs: Inputs,
    decision: DecisionOptions,
    keep: Callable[[Document, Prediction], _Result],
    progress: Progress,
    jobs: int | None,
) -> Iterator[_Result]:
    """What `keep` makes of each document and its prediction, in order."""
    model = shared.current()
    rule, parts = decision.rule(model.labels, model.mail), parts_for(model, inputs)
    with progress.stage("Classifying", total_size(parts)):
        if inputs.arriving:
            # Lines from a pipe each meet all that the model has learned by then.
            yield from (
                keep(line, shared.classify(line, rule)) for line in documents_of(model, parts, progress)
            )
        else:
            yield from Classifying(model, rule, keep).parts(parts, progress, jobs)


def jobs_for(model: Model, top: int, jobs: int | None) -> int | None:
    """A worker holds a whole part's results, which take too much memory if each has many probabilities."""
    return 1 if min(len(model.labels), top or len(model.labels)) > _MOST_PROBABILITIES else jobs
