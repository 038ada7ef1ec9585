"""The classifiers of rows that programs use."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from textnb.decision import Loss, Prediction, Rule
from textnb.document import Label
from textnb.errors import ModelError
from textnb.labels import label_array
from textnb.tables.engine import Engine, Scored, read_examples, train, train_further
from textnb.tables.frame import ColumnName, Frame
from textnb.tables.labels import Labels
from textnb.tables.model import Explanation, posterior
from textnb.tables.rows import ColumnNames, Row, Rows, frame_of, frame_of_one
from textnb.tables.settings import Settings


class _TableClassifier:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engine: Engine | None = None
        self._warnings: list[str] = []

    def __repr__(self) -> str:
        rows = self._engine.model.n_rows if self._engine else 0
        return f"<{type(self).__name__}: {len(self.classes_)} labels, {rows:,} rows>"

    def _trained(self) -> Engine:
        if self._engine is None:
            raise ModelError("The model has learned nothing yet. Call fit first.")
        return self._engine

    def _read(self, rows: Rows) -> Frame:
        return self._trained().model.schema.read(rows)

    def _scored(self, row: Row) -> Scored:
        return next(self._trained().scored(frame_of_one(row)))

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels in order, which is that of `predict_proba`'s columns."""
        return label_array(self._engine.model.labels if self._engine else [])

    @property
    def types(self) -> dict[str, str]:
        """Each column's type, inferred or given."""
        return {column.name: column.kind for column in self._trained().model.schema.columns}

    @property
    def parents(self) -> dict[str, str]:
        """Each column that depends on one other besides the label, and that other. Empty for AODE."""
        return self._trained().model.named_parents()

    @property
    def warnings(self) -> list[str]:
        """What looked wrong in the rows of the last `fit` or `partial_fit`."""
        return [*dict.fromkeys(self._warnings)]

    def fit(self, rows: Rows, labels: Labels = None) -> Self:
        """Replace all that it knew. `labels` has one for each row, or names the column that does."""
        examples = read_examples(self._settings, rows, labels)
        self._engine, self._warnings = train(self._settings, examples), examples.frame.warnings
        return self

    def partial_fit(self, rows: Rows, labels: Labels = None, classes: object = None) -> Self:
        """Add rows. The first call fixes the types. New labels are welcome, so `classes` is ignored."""
        if self._engine is None:
            return self.fit(rows, labels)
        if len(frame := self._read(rows)):
            self._engine, self._warnings = train_further(self._engine, frame, labels)
        return self

    def classify(
        self,
        row: Row,
        *,
        threshold: float | None = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Prediction:
        """Decide on one row. `known` is the share of the model's columns that were evidence."""
        return next(
            self.classify_many(frame_of_one(row), threshold=threshold, min_known=min_known, loss=loss)
        )

    def classify_many(
        self,
        rows: Rows,
        *,
        threshold: float | None = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Iterator[Prediction]:
        """What `classify` gives for each row. The rows are read at once."""
        rule = Rule(threshold, min_known, loss)
        if self._engine:
            return self._engine.classify(self._read(rows), rule)
        size = len(frame_of(rows))
        return iter(rule.decide([], np.empty((size, 0)), np.zeros(size)))

    def predict_proba(self, rows: Rows) -> NDArray[np.float64]:
        """Probabilities, rows × `classes_`."""
        runs = self._trained().scored(self._read(rows))
        return np.vstack([np.empty((0, len(self.classes_))), *(posterior(run.logs) for run in runs)])

    def predict(self, rows: Rows) -> NDArray[Any]:
        """The most probable label of each row. Never unsure."""
        best: NDArray[np.intp] = self.predict_proba(rows).argmax(axis=1)
        return self.classes_[best]

    def joint(self, row: Row) -> dict[Label, float]:
        """P(c)·P(x|c) for each label c. With columns of numbers it is a density, and may exceed 1."""
        return self._trained().model.by_label(self._scored(row).logs)[0]

    def explain(self, row: Row) -> Explanation:
        """Each factor of `joint`, by name, under each label. AODE gives the terms of its sum instead."""
        return self._trained().explain(self._scored(row))[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, all or nothing. An older model is replaced, but no other kind of file."""
        self._trained().save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "NaiveBayes | SPODE | TAN | AODE":
        """The saved model, as the class of the method that it was trained by."""
        engine = Engine.load(path)
        loaded = _CLASSES[engine.method.settings.method]()
        loaded._settings, loaded._engine = engine.method.settings, engine
        return loaded


class NaiveBayes(_TableClassifier):
    """Every column depends on the label alone.

    alpha: what smoothing adds to each count. It may be 0.
    ignore: columns to leave out, each a name or a position from 0.
    categorical: columns whose numbers are categories, or True for all.
    types: {column: "categorical", "bins", "normal", "poisson", "exponential", "geometric" or "binomial:N"}.
    numeric: the type of the other columns of numbers, "normal" or "bins".
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        ignore: ColumnNames = (),
        categorical: ColumnNames | Literal[True] = (),
        types: Mapping[Any, str] | None = None,
        numeric: str = "normal",
    ) -> None:
        super().__init__(Settings.checked("naive", alpha, ignore, categorical, types, numeric))


class SPODE(_TableClassifier):
    """Every column depends on the label and on one super-parent: `parent`, or one chosen by validation.

    The other arguments are those of NaiveBayes.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        parent: ColumnName | None = None,
        ignore: ColumnNames = (),
        categorical: ColumnNames | Literal[True] = (),
        types: Mapping[Any, str] | None = None,
        numeric: str = "bins",
    ) -> None:
        super().__init__(Settings.checked("spode", alpha, ignore, categorical, types, numeric, parent))


class TAN(_TableClassifier):
    """Tree-augmented naive Bayes, rooted at the first column. The arguments are those of NaiveBayes."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        ignore: ColumnNames = (),
        categorical: ColumnNames | Literal[True] = (),
        types: Mapping[Any, str] | None = None,
        numeric: str = "bins",
    ) -> None:
        super().__init__(Settings.checked("tan", alpha, ignore, categorical, types, numeric))


class AODE(_TableClassifier):
    """The mean of the SPODEs whose parent's value has `min_support` training rows.

    A row with no such value is left to naive Bayes. The other arguments are those of NaiveBayes.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        min_support: int = 1,
        ignore: ColumnNames = (),
        categorical: ColumnNames | Literal[True] = (),
        types: Mapping[Any, str] | None = None,
        numeric: str = "bins",
    ) -> None:
        super().__init__(
            Settings.checked("aode", alpha, ignore, categorical, types, numeric, min_support=min_support)
        )


_CLASSES: dict[str, type[NaiveBayes | SPODE | TAN | AODE]] = {
    "naive": NaiveBayes,
    "spode": SPODE,
    "tan": TAN,
    "aode": AODE,
}
