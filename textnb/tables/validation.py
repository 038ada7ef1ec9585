"""Predictions for labelled rows, from a model that has not seen them."""

from collections.abc import Iterator

from textnb.arrays import Ints
from textnb.decision import Prediction, Rule
from textnb.document import Document
from textnb.errors import listed
from textnb.labels import typed_like
from textnb.tables.engine import train
from textnb.tables.frame import Frame
from textnb.tables.labels import Labelled, labelled
from textnb.tables.model import Model
from textnb.tables.settings import Settings


def with_labels(model: Model, frame: Frame, label_column: str | None) -> Labelled:
    """A table to test a trained model on, with its labels in the type of the model's."""
    rows = labelled(frame, label_column or model.schema.label_in(frame))
    labels = [typed_like(model.labels, label) for label in rows.labels]
    if foreign := [label for label in labels if label not in model.labels]:
        rows.frame.warnings.append(f"The model lacks the labels {listed(foreign, 5)} of {frame.source}.")
    return rows._replace(labels=labels)


def held_out(settings: Settings, rows: Labelled, folds: Ints, rule: Rule) -> list[Prediction]:
    """Each row's prediction from the other folds. Types, bins and parents are chosen anew for each fold."""
    predictions: dict[int, Prediction] = {}
    for fold in range(int(folds.max()) + 1):
        tested = (folds == fold).nonzero()[0]
        engine = train(settings, labelled(rows.frame.take((folds != fold).nonzero()[0]), rows.column))
        found = engine.classify(rows.frame.take(tested), rule.among(engine.model.labels))
        predictions.update(zip(tested.tolist(), found, strict=True))
    return [predictions[row] for row in range(len(folds))]


def documents(rows: Labelled, *, with_text: bool) -> Iterator[Document]:
    """The rows as an evaluation names and shows them."""
    frame = rows.frame
    shown = [cells for n, cells in enumerate(frame.columns[:50]) if with_text and n != rows.column]
    for row, code in enumerate(rows.codes.tolist()):
        text = ", ".join(str(cells.distinct[cells.index[row]])[:40] for cells in shown)
        yield Document(text, id=frame.place(row), label=rows.labels[code])
