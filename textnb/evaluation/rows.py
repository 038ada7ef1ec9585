"""Measuring a classifier of rows of categories and numbers."""

from collections.abc import Iterator
from dataclasses import replace

from textnb.bayes.decision import Prediction, Rule
from textnb.bulk.decisions import DecisionOptions
from textnb.core.arrays import Ints
from textnb.core.document import Document
from textnb.core.labels import TypedSpellings
from textnb.core.progress import Progress, WarningLog
from textnb.errors import listed
from textnb.evaluation.metrics import Trial
from textnb.evaluation.protocols import Evaluation, stratified_folds
from textnb.tables import estimator
from textnb.tables.estimator import Estimator, TableFile
from textnb.tables.methods import TableOptions
from textnb.tables.targets import Labelled, labelled


def evaluate_saved(
    file: TableFile, model_path: str, decision: DecisionOptions, progress: Progress
) -> Evaluation:
    saved, log = Estimator.load(model_path), WarningLog()
    schema, labels = saved.model.schema, saved.model.labels
    frame = schema.read(file.path, file.encoding, log)
    rows = labelled(frame, file.label_column or schema.label_in(frame)).spelled(TypedSpellings(labels))
    if foreign := [label for label in rows.labels if label not in labels]:
        frame.warn(f"The model lacks the labels {listed(foreign, 5)} of {frame.source}.")
    trials = [*map(Trial.of, _documents(rows), saved.classify(rows.frame, decision.rule(labels)))]
    progress.warn(log.messages)
    return Evaluation(trials, settings=vars(saved.method.settings), warnings=log.messages)


def cross_validate(
    file: TableFile,
    settings: TableOptions,
    folds: int,
    seed: int,
    decision: DecisionOptions,
    progress: Progress,
) -> Evaluation:
    log = WarningLog()
    rows = file.examples(settings, log)
    # One fit on the whole table tells its faults once, and the folds are silent.
    estimator.train(settings, rows)
    silent = rows._replace(frame=replace(rows.frame, progress=Progress()))
    dealt = stratified_folds(rows.codes.tolist(), folds, seed)
    predictions = _held_out(settings, silent, dealt, decision.rule(rows.labels))
    progress.warn(log.messages)
    trials = [*map(Trial.of, _documents(rows), predictions)]
    return Evaluation(trials, settings=vars(settings), warnings=log.messages)


def _held_out(settings: TableOptions, rows: Labelled, folds: Ints, rule: Rule) -> list[Prediction]:
    """Each row's prediction from the other folds. Types, bins and parents are chosen anew for each fold."""
    predictions: dict[int, Prediction] = {}
    for fold in range(int(folds.max()) + 1):
        tested = (folds == fold).nonzero()[0]
        trained = estimator.train(settings, rows.take((folds != fold).nonzero()[0]))
        found = trained.classify(rows.frame.take(tested), rule.among(trained.model.labels))
        predictions.update(zip(tested.tolist(), found, strict=True))
    return [predictions[row] for row in range(len(folds))]


def _documents(rows: Labelled) -> Iterator[Document]:
    """The rows as an evaluation names and shows them."""
    frame = rows.frame
    shown = [cells for n, cells in enumerate(frame.columns[:50]) if n != rows.column]
    for row, code in enumerate(rows.codes.tolist()):
        text = ", ".join(str(cells.distinct[cells.index[row]])[:40] for cells in shown)
        yield Document(text, id=frame.place(row), label=rows.labels[code])
