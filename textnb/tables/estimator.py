"""Training, scoring and storing a classifier of rows. The public classes and the commands both use it."""

import os
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import NamedTuple

from textnb import store
from textnb.bayes.decision import Prediction, Rule
from textnb.core.arrays import Floats
from textnb.core.labels import Spellings, TypedSpellings, sorted_labels
from textnb.core.progress import Progress
from textnb.disk.paths import anchored
from textnb.errors import ModelError, listed
from textnb.tables.factors import FactorValues, TableModel, places_among, posterior
from textnb.tables.frame import Frame
from textnb.tables.methods import METHODS, Method, TableOptions
from textnb.tables.rows import RowsLike, frame_of
from textnb.tables.schema import Encoded, Schema, infer
from textnb.tables.targets import Labelled, Labels, labelled

# Rows times labels in a run: few enough for the processor's cache.
_SCORES_AT_ONCE = 50_000


class TableFile(NamedTuple):
    path: str
    encoding: str | None
    label_column: str | None = None

    def examples(self, settings: TableOptions, progress: Progress) -> Labelled:
        return read_examples(settings, self.path, self.label_column, progress, self.encoding)

    def rows_for(self, schema: Schema, progress: Progress) -> Frame:
        """The rows to classify, of which there must be some."""
        frame = schema.read(self.path, self.encoding, progress)
        frame.refuse_empty()
        return frame


class Scored(NamedTuple):
    """A run of rows: log P(c)·P(x|c) for each label, and the share of columns that were evidence."""

    rows: Encoded
    logs: Floats
    known: Floats


class Estimator(NamedTuple):
    """A trained model, and the method that it was trained by."""

    method: Method
    model: TableModel
    # The files that it was made from.
    sources: tuple[str, ...] = ()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Estimator":
        return cls.restored(store.load(path, "table"), os.fspath(path))._replace(sources=(anchored(path),))

    @classmethod
    def restored(cls, snapshot: store.Snapshot, name: str) -> "Estimator":
        store.check_known(
            name, "setting", snapshot.metadata["settings"], [f.name for f in fields(TableOptions)]
        )
        settings = TableOptions(**snapshot.metadata["settings"])
        store.check_known(name, "method", [settings.method], METHODS)
        return cls(METHODS[settings.method](settings), TableModel.restored(snapshot, settings.alpha))

    def snapshot(self) -> store.Snapshot:
        return self.model.snapshot(asdict(self.method.settings))

    def save(self, path: str | os.PathLike[str], replace: store.Replace = "model") -> None:
        store.save(path, self.snapshot(), self.sources, replace)

    def scored(self, frame: Frame) -> Iterator[Scored]:
        model = self.model
        encoded, step = model.schema.encode(frame), _SCORES_AT_ONCE // len(model.labels)
        for start in range(0, len(frame), step):
            run = [values[start : start + step] for values in encoded]
            yield Scored(run, self.method.log_joint(model, run), model.evidence(run).mean(axis=0))

    def decide(self, run: Scored, rule: Rule) -> list[Prediction]:
        return rule.decide(self.model.labels, posterior(run.logs), run.known)

    def classify(self, frame: Frame, rule: Rule) -> Iterator[Prediction]:
        for run in self.scored(frame):
            yield from self.decide(run, rule)

    def explain(self, run: Scored) -> list[FactorValues]:
        return self.method.explain(self.model, run.rows)


def read_examples(
    settings: TableOptions, rows: RowsLike, labels: Labels, progress: Progress, encoding: str | None = None
) -> Labelled:
    """The rows to train on, with their labels."""
    named = [labels, settings.parent, *settings.ignore, *dict(settings.types)]
    frame = frame_of(rows, named, encoding=encoding, progress=progress)
    return labelled(frame, labels, {*map(frame.find, settings.ignore)})


def train(settings: TableOptions, examples: Labelled) -> Estimator:
    frame = examples.frame
    types = dict.fromkeys(range(len(frame.names)) if settings.all_categorical else (), "categorical")
    types |= {frame.find(name): kind for name, kind in settings.types}
    schema = infer(examples, {*map(frame.find, settings.ignore)}, types, settings.numeric)
    return _counted(METHODS[settings.method](settings), schema, examples, None)


def train_file(file: TableFile, settings: TableOptions, progress: Progress) -> tuple[Estimator, Frame]:
    """A new estimator, and the rows as they were read."""
    examples = file.examples(settings, progress)
    trained = train(settings, examples)
    if len(labels := trained.model.labels) == 1:
        examples.frame.warn(
            f"The only label is {labels[0]!r}. If the labels are elsewhere, use --label-column."
        )
    return trained, examples.frame


def train_further(estimator: Estimator, frame: Frame, labels: Labels) -> Estimator:
    """A new estimator that has these rows too."""
    schema = estimator.model.schema
    if binned := [column.name for column in schema.columns if column.kind == "bins"]:
        raise ModelError(
            f"The bins of {listed(binned)} were cut to suit the earlier rows, so no rows can be added. "
            'Call fit with all rows, or use numeric="normal".'
        )
    examples = labelled(frame, schema.label_in(frame) if labels is None else labels)
    examples = examples.spelled((TypedSpellings if frame.file else Spellings)(estimator.model.labels))
    used = {examples.column, *schema.places(frame).values()}
    if new := [name for place, name in enumerate(frame.names) if place not in used]:
        examples.frame.warn(f"The first rows had no column {listed(new)}, so it is left out.")
    further = _counted(estimator.method, schema, examples, estimator.model)
    return further._replace(sources=(*{*estimator.sources, *further.sources},))


def _counted(method: Method, schema: Schema, examples: Labelled, earlier: TableModel | None) -> Estimator:
    frame = examples.frame
    schema = schema.extended(frame)
    labels = sorted_labels([*examples.labels, *(earlier.labels if earlier else [])])
    rows, codes = schema.encode(frame), places_among(examples.labels, labels)[examples.codes]
    pairs = earlier.counts.pairs if earlier else method.pairs(schema, frame)
    model = TableModel.of(schema, labels, pairs, rows, codes, method.settings.alpha)
    if earlier:
        model.add(earlier)
    return Estimator(method, method.with_parents(model, earlier, frame, rows, codes), frame.sources)
