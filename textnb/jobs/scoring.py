"""Classifying parts, in input order."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial

from textnb.classifier.engine import decide, scoring_batches
from textnb.classifier.model import Model, Scores
from textnb.decision import Prediction, Rule
from textnb.document import Document
from textnb.jobs.feed import Watcher, documents_of, excerpt, total_size
from textnb.jobs.pool import how_many, mapped
from textnb.sources.parts import Part

_Scored = tuple[list[Document], Scores]
# A worker sends back every probability of a whole part. With more labels, that costs more than it saves.
_MOST_LABELS = 100


def classify_parts(
    model: Model,
    parts: Sequence[Part],
    rule: Rule,
    watcher: Watcher,
    jobs: int | None,
    *,
    taught: bool = True,
) -> Iterator[tuple[Document, Prediction]]:
    """An excerpt of each document, and its prediction. Without `taught`, only the probabilities decide."""
    for excerpts, scores in _score_parts(model, parts, watcher, how_many(jobs, total_size(parts))):
        predictions = decide(scores, rule) if taught else rule.decide(*scores[:3])
        yield from zip(excerpts, predictions, strict=True)


def _score_parts(model: Model, parts: Sequence[Part], watcher: Watcher, workers: int) -> Iterator[_Scored]:
    if min(workers, len(parts)) < 2 or len(model.labels) > _MOST_LABELS:
        yield from _score(model, documents_of(parts, model.fitted.settings.mail, watcher))
        return
    # Done here, the journal is joined to the counts once, and not by each worker at each batch.
    model.counts.table()
    with closing(mapped(partial(_score_part, model), parts, workers, watcher)) as results:
        for scored in results:
            yield from scored


def _score_part(model: Model, part: Part, watcher: Watcher) -> list[_Scored]:
    return list(_score(model, documents_of([part], model.fitted.settings.mail, watcher)))


def _score(model: Model, documents: Iterable[Document]) -> Iterator[_Scored]:
    for group in scoring_batches(documents, model):
        yield [*map(excerpt, group)], model.score(group)
