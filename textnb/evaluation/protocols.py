"""Ways to test on text when there is no test corpus: by folds, and online."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from textnb.arrays import Ints
from textnb.classifier.engine import Engine, scoring_batches
from textnb.classifier.model import Model
from textnb.classifier.settings import Settings
from textnb.classifier.training import peek, train
from textnb.decision import Rule
from textnb.document import Document
from textnb.evaluation.folds import shuffled, stratified_folds
from textnb.evaluation.metrics import Trial
from textnb.jobs.feed import Watcher, excerpt
from textnb.jobs.pool import how_many, mapped
from textnb.sources.parts import Notice


class Trials(NamedTuple):
    labelled: list[Trial]
    out_of_scope: list[Trial]


def size_of(documents: Sequence[Document]) -> int:
    return sum(len(document.text) for document in documents)


def _tried(model: Model, documents: Sequence[Document], rule: Rule) -> Iterator[Trial]:
    rule = rule.among(model.labels)
    for group in scoring_batches(documents, model):
        yield from map(Trial.of, map(excerpt, group), rule.decide(*model.score(group)[:3]))


def by_folds(
    documents: Sequence[Document],
    out_of_scope: Sequence[Document],
    settings: Settings,
    rule: Rule,
    n_folds: int,
    watcher: Watcher,
    jobs: int | None,
) -> Trials:
    """Test each fold on a model of the others. The out-of-scope documents are dealt out among the folds."""
    folds = stratified_folds([document.label for document in documents], n_folds, settings.seed)
    work = partial(_test_fold, documents, out_of_scope, folds, settings, rule)
    trials = Trials([], [])
    for fold in mapped(work, range(n_folds), how_many(jobs, size_of(documents) * n_folds), watcher):
        trials.labelled.extend(fold.labelled)
        trials.out_of_scope.extend(fold.out_of_scope)
    return trials


def _test_fold(
    documents: Sequence[Document],
    out_of_scope: Sequence[Document],
    folds: Ints,
    settings: Settings,
    rule: Rule,
    fold: int,
    watcher: Watcher,
) -> Trials:
    model = train((documents[n] for n in (folds != fold).nonzero()[0]), settings)
    tested = [documents[n] for n in (folds == fold).nonzero()[0]]
    watcher.advance(size_of(tested))
    return Trials(
        [*_tried(model, tested, rule)], [*_tried(model, out_of_scope[fold :: folds.max() + 1], rule)]
    )


def online(
    documents: Sequence[Document],
    out_of_scope: Sequence[Document],
    settings: Settings,
    rule: Rule,
    watcher: Watcher,
) -> Trials:
    """Classify each document, then learn it. The out-of-scope documents meet the final model."""
    labels = [document.label for document in documents]
    if len([*groupby(labels)]) == len(set(labels)) > 1:
        watcher.tell(Notice("info", "The documents come label by label, so they are shuffled first."))
        documents = [documents[n] for n in shuffled(len(documents), settings.seed)]
    model = Model.empty(settings, peek(documents, settings)[0])
    engine, trials = Engine(model), list[Trial]()
    for number, document in enumerate(documents, 1):
        trials += _tried(model, [document], rule)
        engine.learn([document], document.label)
        if number % 100 == 0:
            watcher.advance(size_of(documents[number - 100 : number]))
    return Trials(trials, [*_tried(model, out_of_scope, rule)])
