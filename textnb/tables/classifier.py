"""What every classifier of rows does. A method adds only which counts it needs and how they multiply."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textnb import store
from textnb.arrays import Floats, Ints
from textnb.decision import Loss, Prediction, Rule
from textnb.document import Label
from textnb.errors import ArgumentError, ModelError
from textnb.labels import label_array, sorted_labels
from textnb.tables.counts import Key, checked_alpha
from textnb.tables.frame import Frame, listing
from textnb.tables.labels import Labelled, Labels, labelled
from textnb.tables.model import Explanation, Factor, Model, places_among, posterior, product
from textnb.tables.rows import Row, Rows, frame_of, frame_of_one
from textnb.tables.schema import ColumnNames, Encoded, Schema, column_names, infer, parse_type

# Rows times labels in a run: few enough for the processor's cache.
_SCORES_AT_ONCE = 50_000


class Scored(NamedTuple):
    """A run of rows: log P(c)·P(x|c) for each label, and the share of columns that were evidence."""

    rows: Encoded
    logs: Floats
    known: Floats


class TableClassifier:
    """`categorical` (columns, or True for all) and `types` ({column: type}) override the inferred types.

    `numeric` is the type of the other columns of numbers. After `fit`, `warnings` lists what looked wrong.
    """

    method: ClassVar[str]
    methods: ClassVar[dict[str, type["TableClassifier"]]] = {}
    _numeric = "bins"

    def __init_subclass__(cls) -> None:
        TableClassifier.methods.setdefault(cls.method, cls)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        ignore: ColumnNames = (),
        categorical: ColumnNames | Literal[True] = (),
        types: Mapping[Any, str] | None = None,
        numeric: str | None = None,
    ) -> None:
        self.alpha = checked_alpha(alpha)
        self._ignore = column_names(ignore)
        self._numeric = parse_type(numeric or self._numeric)[0]
        if self._numeric not in ("normal", "bins"):
            raise ArgumentError(f'numeric must be "normal" or "bins", not {numeric!r}.')
        if not isinstance(types, Mapping | None):
            raise ArgumentError(f"types must be a dict from columns to their types, not {types!r}.")
        self._all_categorical = categorical is True
        self._types = dict.fromkeys(column_names(categorical), "categorical")
        self._types.update(zip(column_names(types), (types or {}).values(), strict=True))
        for kind in self._types.values():
            parse_type(kind)
        self.warnings: list[str] = []
        self._learned: Model | None = None

    @property
    def model(self) -> Model:
        if self._learned is None:
            raise ModelError("The model has learned nothing yet. Call fit first.")
        return self._learned

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted, in the order of the columns of `predict_proba`."""
        return label_array(self._learned.labels if self._learned else [])

    @property
    def types(self) -> dict[str, str]:
        """Each column's type, inferred or given."""
        return {column.name: column.kind for column in self.model.schema.columns}

    @property
    def parents(self) -> dict[str, str]:
        """Each column that depends on another one besides the label, and that other one."""
        names = [*self.types]
        return {names[column]: names[parent] for column, parent in self.model.parents.items()}

    def fit(self, rows: Rows, labels: Labels = None) -> Self:
        """Replace all that the model knew. `labels` has one for each row, or names the column that does."""
        examples = self.examples(rows, labels)
        frame = examples.frame
        types = dict.fromkeys(range(len(frame.names)) if self._all_categorical else (), "categorical")
        types |= {frame.find(name): kind for name, kind in self._types.items()}
        self._learn(infer(examples, {*map(frame.find, self._ignore)}, types, self._numeric), examples, None)
        return self

    def examples(self, rows: Rows, labels: Labels = None, encoding: str | None = None) -> Labelled:
        """The rows that `fit` would learn from, with their labels."""
        frame = frame_of(rows, [labels, *self._ignore, *self._types], encoding=encoding)
        return labelled(frame, labels, {*map(frame.find, self._ignore)})

    def partial_fit(self, rows: Rows, labels: Labels = None, classes: object = None) -> Self:
        """Add rows. The first call fixes the types. New labels are welcome, so `classes` is not needed."""
        if self._learned is None:
            return self.fit(rows, labels)
        if binned := [name for name, kind in self.types.items() if kind == "bins"]:
            raise ModelError(
                f"The bins of {listing(binned)} were cut to suit the earlier rows, so no rows can be added. "
                'Call fit with all rows, or use numeric="normal".'
            )
        schema = self.model.schema
        if len(frame := schema.read(rows)):
            self._learn(
                schema, labelled(frame, schema.label_in(frame) if labels is None else labels), self.model
            )
        return self

    def _learn(self, schema: Schema, examples: Labelled, earlier: Model | None) -> None:
        frame = examples.frame
        schema = schema.extended(frame)
        labels = sorted_labels([*examples.labels, *(earlier.labels if earlier else [])])
        rows, codes = schema.encode(frame), places_among(examples.labels, labels)[examples.codes]
        pairs = (
            [key for key in earlier.counts.tables if len(key) == 2] if earlier else self._pairs(schema, frame)
        )
        model = Model.of(schema, labels, pairs, rows, codes, self.alpha)
        if earlier:
            model.add(earlier)
        self._learned = self._with_parents(model, earlier, frame, rows, codes)
        self.warnings = [*dict.fromkeys(frame.warnings)]

    def _pairs(self, schema: Schema, frame: Frame) -> list[Key]:
        """The pairs of columns to count."""
        return []

    def _with_parents(
        self, model: Model, earlier: Model | None, frame: Frame, rows: Encoded, codes: Ints
    ) -> Model:
        """`model` has counted these rows, and those of `earlier`."""
        return model

    def _factors(self, rows: Encoded) -> Iterator[Factor]:
        return self.model.factors(rows)

    def _log_joint(self, rows: Encoded) -> Floats:
        return product(self._factors(rows))

    def explanations(self, rows: Encoded) -> list[Explanation]:
        return self.model.explain(rows, self._factors(rows))

    def scored(self, rows: Rows) -> Iterator[Scored]:
        model = self.model
        frame = model.schema.read(rows)
        encoded, step = model.schema.encode(frame), _SCORES_AT_ONCE // len(model.labels)
        for start in range(0, len(frame), step):
            run = [values[start : start + step] for values in encoded]
            yield Scored(run, self._log_joint(run), model.evidence(run).mean(axis=0))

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
        rule = Rule(threshold, min_known, loss)
        if self._learned is None:
            size = len(frame_of(rows))
            yield from rule.decide([], np.empty((size, 0)), np.zeros(size))
        else:
            for run in self.scored(rows):
                yield from rule.decide(self.model.labels, posterior(run.logs), run.known)

    def predict_proba(self, rows: Rows) -> Floats:
        """Rows × `classes_`."""
        none = np.empty((0, len(self.model.labels)))
        return np.vstack([none, *(posterior(run.logs) for run in self.scored(rows))])

    def predict(self, rows: Rows) -> NDArray[Any]:
        """The most probable label of each row. Never unsure."""
        best: Ints = self.predict_proba(rows).argmax(axis=1)
        return self.classes_[best]

    def joint(self, row: Row) -> dict[Label, float]:
        """P(c)·P(x|c) for each label c. With columns of numbers it is a density, and may exceed 1."""
        return self.model.by_label(next(self.scored(frame_of_one(row))).logs)[0]

    def explain(self, row: Row) -> Explanation:
        """Each factor of `joint`, by name, under each label. AODE gives the terms of its sum instead."""
        return self.explanations(next(self.scored(frame_of_one(row))).rows)[0]

    def _options(self) -> dict[str, Any]:
        """The arguments that made this model, apart from `types`, whose keys JSON would turn into text."""
        return {
            "alpha": self.alpha,
            "ignore": self._ignore,
            "categorical": self._all_categorical,
            "numeric": self._numeric,
        }

    def snapshot(self) -> store.Snapshot:
        return self.model.snapshot(
            {"method": self.method, "options": self._options(), "types": [*self._types.items()]}
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        store.save(path, self.snapshot())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "TableClassifier":
        """The saved model, of whichever method it is."""
        snapshot = store.load(path, "table")
        facts = snapshot.facts
        loaded = cls.methods[facts["method"]](**facts["options"], types=dict(facts["types"]))
        loaded._learned = Model.restored(snapshot, loaded.alpha)
        return loaded
