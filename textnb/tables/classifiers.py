"""The classifiers of rows that programs use."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from textnb.bayes.decision import Loss, Prediction, Rule, label_array
from textnb.core.document import Label
from textnb.core.progress import WarningLog
from textnb.errors import ModelError
from textnb.store import Snapshot
from textnb.tables.estimator import Estimator, Scored, read_examples, train, train_further
from textnb.tables.factors import FactorValues, posterior
from textnb.tables.frame import ColumnName, Frame
from textnb.tables.methods import TableOptions
from textnb.tables.rows import ColumnNames, Row, RowsLike, frame_of, frame_of_one
from textnb.tables.targets import Labels


class _TableClassifier:
    def __init__(self, settings: TableOptions) -> None:
        self._settings = settings
        self._estimator: Estimator | None = None
        self._warnings: list[str] = []

    def __getstate__(self) -> dict[str, Any]:
        data = self._estimator and self._estimator.snapshot().to_bytes()
        return vars(self) | {"_settings": vars(self._settings), "_estimator": data}

    def __setstate__(self, state: dict[str, Any]) -> None:
        data = state["_estimator"]
        estimator = data and Estimator.restored(Snapshot.from_bytes(data), "The pickled model")
        vars(self).update(state, _settings=TableOptions(**state["_settings"]), _estimator=estimator)

    def __repr__(self) -> str:
        rows = self._estimator.model.n_rows if self._estimator else 0
        return f"<{type(self).__name__}: {len(self.classes_)} labels, {rows:,} rows>"

    def _trained(self) -> Estimator:
        if self._estimator is None:
            raise ModelError("The model has learned nothing yet. Call fit first.")
        return self._estimator

    def _read(self, rows: RowsLike) -> Frame:
        return self._trained().model.schema.read(rows)

    def _scored(self, row: Row) -> Scored:
        return next(self._trained().scored(frame_of_one(row)))

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels in order, which is that of `predict_proba`'s columns."""
        return label_array(self._estimator.model.labels if self._estimator else [])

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

    def fit(self, rows: RowsLike, labels: Labels = None) -> Self:
        """Replace all that it knew. `labels` has one for each row, or names the column that does."""
        log = WarningLog()
        examples = read_examples(self._settings, rows, labels, log)
        self._estimator, self._warnings = train(self._settings, examples), log.messages
        return self

    def partial_fit(self, rows: RowsLike, labels: Labels = None, classes: object = None) -> Self:
        """Add rows. The first call fixes the types. New labels are welcome, so `classes` is ignored."""
        if self._estimator is None:
            return self.fit(rows, labels)
        log = WarningLog()
        if len(frame := self._estimator.model.schema.read(rows, progress=log)):
            self._estimator, self._warnings = train_further(self._estimator, frame, labels), log.messages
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
        rows: RowsLike,
        *,
        threshold: float | None = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Iterator[Prediction]:
        """What `classify` gives for each row. The rows are read at once."""
        rule = Rule(threshold, min_known, loss)
        if self._estimator:
            return self._estimator.classify(self._read(rows), rule)
        size = len(frame_of(rows))
        return iter(rule.decide([], np.empty((size, 0)), np.zeros(size)))

    def predict_proba(self, rows: RowsLike) -> NDArray[np.float64]:
        """Probabilities, rows × `classes_`."""
        runs = self._trained().scored(self._read(rows))
        return np.vstack([np.empty((0, len(self.classes_))), *(posterior(run.logs) for run in runs)])

    def predict(self, rows: RowsLike) -> NDArray[Any]:
        """The most probable label of each row. Never unsure."""
        best: NDArray[np.intp] = self.predict_proba(rows).argmax(axis=1)
        return self.classes_[best]

    def joint(self, row: Row) -> dict[Label, float]:
        """P(c)·P(x|c) for each label c. With columns of numbers it is a density, and may exceed 1."""
        return self._trained().model.by_label(self._scored(row).logs)[0]

    def explain(self, row: Row) -> FactorValues:
        """Each factor of `joint`, by name, under each label. AODE gives the terms of its sum instead."""
        return self._trained().explain(self._scored(row))[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, all or nothing. An older model is replaced, but no other kind of file."""
        self._trained().save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "NaiveBayes | SPODE | TAN | AODE":
        """The saved model, as the class of the method that it was trained by."""
        estimator = Estimator.load(path)
        loaded = _CLASSES[estimator.method.settings.method]()
        loaded._settings, loaded._estimator = estimator.method.settings, estimator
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
        super().__init__(TableOptions.checked("naive", alpha, ignore, categorical, types, numeric))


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
        super().__init__(TableOptions.checked("spode", alpha, ignore, categorical, types, numeric, parent))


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
        super().__init__(TableOptions.checked("tan", alpha, ignore, categorical, types, numeric))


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
            TableOptions.checked("aode", alpha, ignore, categorical, types, numeric, min_support=min_support)
        )


_CLASSES: dict[str, type[NaiveBayes | SPODE | TAN | AODE]] = {
    "naive": NaiveBayes,
    "spode": SPODE,
    "tan": TAN,
    "aode": AODE,
}
