"""Classifying parts, in input order."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial

from textnb.decision import Prediction, Rule
from textnb.document import Document
from textnb.model.model import Model
from textnb.model.scores import Scores
from textnb.parallel.pool import mapped, workers_for
from textnb.progress import Progress
from textnb.sources.parts import Part

_ScoredGroup = tuple[list[Document], Scores]
# A worker sends back every probability of a whole part. With more labels, that costs more than it saves.
_MOST_LABELS = 100


def classify_parts(
    model: Model,
    parts: Sequence[Part],
    rule: Rule,
    progress: Progress,
    jobs: int | None,
    *,
    taught: bool = True,
) -> Iterator[tuple[Document, Prediction]]:
    """An excerpt of each document, and its prediction. Without `taught`, only the probabilities decide."""
    for excerpts, scores in _score_parts(model, parts, progress, workers_for(parts, jobs)):
        yield from zip(excerpts, scores.decide(rule, taught=taught), strict=True)


def _score_parts(
    model: Model, parts: Sequence[Part], progress: Progress, workers: int
) -> Iterator[_ScoredGroup]:
    if min(workers, len(parts)) < 2 or len(model.labels) > _MOST_LABELS or model.settings.encoder:
        yield from _score(model, model.documents(parts, progress))
        return
    # Done here, the journal is joined to the counts once, and not by each worker at each batch.
    model.counts.matrix()
    with closing(mapped(partial(_score_part, model), parts, workers, progress)) as results:
        for scored in results:
            yield from scored


def _score_part(model: Model, part: Part, progress: Progress) -> list[_ScoredGroup]:
    return list(_score(model, model.documents([part], progress)))


def _score(model: Model, documents: Iterable[Document]) -> Iterator[_ScoredGroup]:
    for group in model.batches(documents):
        yield [*map(Document.excerpt, group)], model.score(group)
