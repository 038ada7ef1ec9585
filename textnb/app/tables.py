"""Training, classifying and evaluating on rows of categories and numbers."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from textnb.app import Record
from textnb.app.decisions import DecisionOptions, record_of
from textnb.arrays import Ints
from textnb.decision import Prediction, Rule
from textnb.document import Document
from textnb.errors import listed
from textnb.evaluation.metrics import Trial
from textnb.evaluation.protocols import stratified_folds
from textnb.evaluation.report import Evaluation
from textnb.labels import typed_as
from textnb.progress import Notice, Progress
from textnb.store import check_replaceable, replacing
from textnb.tables import estimator
from textnb.tables.estimator import Estimator, read_examples
from textnb.tables.factors import TableModel
from textnb.tables.frame import Frame
from textnb.tables.methods import TableOptions
from textnb.tables.targets import Labelled, labelled


class TableFile(NamedTuple):
    path: str
    encoding: str | None
    label_column: str | None = None


def warn(messages: Iterable[str], progress: Progress) -> None:
    for message in dict.fromkeys(messages):
        progress.tell(Notice("warning", message))


def train(file: TableFile, options: TableOptions, path: str, force: bool, progress: Progress) -> Record:
    """The saved model's `rows`, `labels` and `columns`, each of those as (name, type, values, parent)."""
    check_replaceable(path, replacing(force))
    examples = read_examples(options, file.path, file.label_column, file.encoding)
    trained = estimator.train(options, examples)
    trained.save(path, replacing(force))
    model, frame = trained.model, examples.frame
    progress.tell(
        Notice("info", f"{file.path}: label from column {model.schema.label!r} ({', '.join(frame.remarks)}).")
    )
    warn(frame.warnings, progress)
    if len(model.labels) == 1:
        warn(
            [f"The only label is {model.labels[0]!r}. If the labels are elsewhere, use --label-column."],
            progress,
        )
    parents = model.named_parents()
    columns = [
        (c.name, c.kind, c.size if c.discrete else None, parents.get(c.name)) for c in model.schema.columns
    ]
    return {"rows": model.n_rows, "labels": model.labels, "columns": columns}


def classify(
    file: TableFile, path: str, decision: DecisionOptions, top: int, explain: bool, progress: Progress
) -> Iterator[Record]:
    saved = Estimator.load(path)
    model = saved.model
    frame = model.schema.read(file.path, file.encoding)
    frame.refuse_empty()
    rule, places = decision.rule(model.labels), map(frame.place, range(len(frame)))
    for run in saved.scored(frame):
        factors = saved.explain(run) if explain else []
        for row, (prediction, joint) in enumerate(
            zip(saved.decide(run, rule), model.by_label(run.logs), strict=True)
        ):
            record = record_of(next(places), prediction, top) | {"joint": joint}
            yield record | {"factors": factors[row]} if explain else record
    warn(frame.warnings, progress)


def evaluate(
    file: TableFile,
    source: str | tuple[TableOptions, int, int],
    decision: DecisionOptions,
    progress: Progress,
) -> Evaluation:
    """Test the model in a file, or else (options, folds, seed) by cross-validation."""
    if isinstance(source, str):
        saved = Estimator.load(source)
        options = saved.method.settings
        rows = _with_labels(saved.model, saved.model.schema.read(file.path, file.encoding), file.label_column)
        predictions = [*saved.classify(rows.frame, decision.rule(saved.model.labels))]
    else:
        options, folds, seed = source
        rows = read_examples(options, file.path, file.label_column, file.encoding)
        # One fit on the whole table tells its faults once, and not for each fold.
        estimator.train(options, rows)
        dealt = stratified_folds(rows.codes.tolist(), folds, seed)
        predictions = _held_out(options, rows, dealt, decision.rule(rows.labels))
    warn(rows.frame.warnings, progress)
    trials = [*map(Trial.of, _documents(rows), predictions)]
    return Evaluation(trials, settings=vars(options), warnings=[*dict.fromkeys(rows.frame.warnings)])


def _with_labels(model: TableModel, frame: Frame, label_column: str | None) -> Labelled:
    """A table to test a trained model on, with its labels in the type of the model's."""
    rows = labelled(frame, label_column or model.schema.label_in(frame))
    labels = [typed_as(model.labels, label) for label in rows.labels]
    if foreign := [label for label in labels if label not in model.labels]:
        rows.frame.warnings.append(f"The model lacks the labels {listed(foreign, 5)} of {frame.source}.")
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
