"""Making, describing, merging and pruning whole models."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from textnb.app import Record
from textnb.app.inputs import ColumnRecorder, Corpus
from textnb.model.explanation import one_sided_lessons, summary, telling_words
from textnb.model.lessons import merged
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.parallel.counting import train_parts
from textnb.progress import Notice, Progress
from textnb.settings import Settings
from textnb.sources.parts import total_size
from textnb.store import FORMAT, check_replaceable, replacing


class TrainOptions(NamedTuple):
    corpus: Corpus
    settings: Settings = Settings()
    jobs: int | None = None
    cluster: str | None = None


def trained(options: TrainOptions, progress: Progress) -> Model:
    parts, settings = options.corpus.for_training(options.settings)
    recorder = ColumnRecorder(progress)
    with progress.stage("Training", total_size(parts)):
        model = train_parts(parts, settings, recorder, options.jobs, options.cluster)
    return replace(model, table_columns=recorder.table_columns())


def train(options: TrainOptions, path: str, force: bool, progress: Progress) -> Record:
    check_replaceable(path, replacing(force))
    return _saved(trained(options, progress), path, force)


def merge(paths: Sequence[str], output: str, force: bool) -> Record:
    return _saved(merged([SharedModel.load(path).current() for path in paths], paths), output, force)


def _saved(model: Model, path: str, force: bool) -> Record:
    SharedModel(model).save(path, replacing(force))
    more = {"held_out": model.tuning.sample, "blends": [blend.description for blend in model.blends.values()]}
    return summary(model) | more


def info(path: str, n_words: int, progress: Progress) -> Record:
    model = SharedModel.load(path).current()
    if warning := one_sided_lessons(model):
        progress.tell(warning)
    if model.format < FORMAT and not model.settings.textbook:
        better = "sees through disguised text and has better probabilities"
        progress.tell(Notice("note", f"{path} is from textnb 1.0. One that is trained again {better}."))
    return summary(model) | {"words": telling_words(model, n_words)}


def prune(path: str, min_count: int, max_features: int | None) -> tuple[int, int]:
    """How many features it had, and how many are left."""
    with closing(SharedModel.open(path)) as model:
        before = summary(model.current())["features"]
        model.prune(min_count, max_features)
        return before, summary(model.current())["features"]
