"""Measuring a classifier of rows of categories and numbers."""

from collections.abc import Iterator
from dataclasses import replace

from textnb.bayes.decision import Prediction, Rule
from textnb.bulk.decisions import DecisionOptions
from textnb.core.arrays import Ints
from textnb.core.document import Document
from textnb.core.labels import typed_as
from textnb.core.progress import Progress, WarningLog
from textnb.errors import listed
from textnb.evaluation.metrics import Trial
from textnb.evaluation.protocols import Evaluation, stratified_folds
from textnb.tables import estimator
from textnb.tables.estimator import Estimator, TableFile
from textnb.tables.factors import TableModel
from textnb.tables.frame import Frame
from textnb.tables.methods import TableOptions
from textnb.tables.targets import Labelled, labelled


def evaluate_saved(
    file: TableFile, model_path: str, decision: DecisionOptions, progress: Progress
) -> Evaluation:
    saved, log = Estimator.load(model_path), WarningLog()
    rows = _with_labels(
        saved.model, saved.model.schema.read(file.path, file.encoding, log), file.label_column
    )
    predictions = [*saved.classify(rows.frame, decision.rule(saved.model.labels))]
    progress.warn(log.messages)
    return _evaluation(rows, predictions, saved.method.settings, log)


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
    return _evaluation(rows, predictions, settings, log)


def _evaluation(
    rows: Labelled, predictions: list[Prediction], settings: TableOptions, log: WarningLog
) -> Evaluation:
    trials = [*map(Trial.of, _documents(rows), predictions)]
    return Evaluation(trials, settings=vars(settings), warnings=log.messages)


def _with_labels(model: TableModel, frame: Frame, label_column: str | None) -> Labelled:
    """A table to test a trained model on, with its labels in the type of the model's."""
    rows = labelled(frame, label_column or model.schema.label_in(frame))
    labels = [typed_as(model.labels, label) for label in rows.labels]
    if foreign := [label for label in labels if label not in model.labels]:
        rows.frame.warn(f"The model lacks the labels {listed(foreign, 5)} of {frame.source}.")
    return rows._replace(labels=labels)


def _held_out(settings: TableOptions, rows: Labelled, folds: Ints, rule: Rule) -> list[Prediction]:
    """Each row's prediction from the other folds. Types, bins and parents are chosen anew for each fold."""
    predictions: dict[int, Prediction] = {}
    for fold in range(int(folds.max()) + 1):
        tested = (folds == fold).nonzero()[0]
        trained = estimator.train(
            settings, labelled(rows.frame.take((folds != fold).nonzero()[0]), rows.column)
        )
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
