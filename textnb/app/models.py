"""Making, describing, merging and pruning whole models."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from textnb.app import Record
from textnb.app.inputs import Corpus, Recorder, reading_for
from textnb.disk.privacy import telling_if_restricted
from textnb.document import Document
from textnb.errors import CorpusError
from textnb.evaluation.metrics import wilson_interval
from textnb.labels import TypedSpellings
from textnb.model.explanation import one_sided_lessons, summary, telling_words
from textnb.model.merging import merged
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.parallel.counting import train_parts
from textnb.progress import Notice, Progress
from textnb.settings import Settings
from textnb.sources.files import absolute
from textnb.sources.locations import check_exists, unlabelled_parts
from textnb.sources.parts import total_size
from textnb.store import FORMAT, check_replaceable, exists, replacing


class TrainOptions(NamedTuple):
    corpus: Corpus
    settings: Settings = Settings()
    jobs: int | None = None
    cluster: str | None = None
    unlabelled: Sequence[str] = ()
    # The files that the settings' lists of words are from.
    word_files: Sequence[str] = ()


def trained(options: TrainOptions, progress: Progress) -> Model:
    for path in options.unlabelled:
        check_exists(path)
    reading = replace(options.corpus.reading, unlabelled_used=bool(options.unlabelled))
    parts, settings = options.corpus._replace(reading=reading).for_training(options.settings)
    recorder = Recorder(progress)

    def unlabelled(empty: Model) -> Iterator[Document]:
        reader = replace(empty, table_columns=recorder.table_columns())
        corpora = {*map(absolute, options.corpus.specs)}
        for path in options.unlabelled:
            found = unlabelled_parts(path, reading_for(reader, reading), is_corpus=absolute(path) in corpora)
            yield from reader.documents(found, progress)

    with progress.stage("Training", total_size(parts), slow=bool(settings.encoder)):
        model = train_parts(
            parts,
            settings,
            recorder,
            options.jobs,
            options.cluster,
            unlabelled if options.unlabelled else None,
        )
    return replace(model, table_columns=recorder.table_columns())


def train(options: TrainOptions, path: str, force: bool, progress: Progress) -> Record:
    check_replaceable(path, replacing(force))
    recorder = Recorder(progress)
    model = trained(options, recorder)
    if recorder.failed and exists(path):
        raise CorpusError(
            f"Some of the corpus could not be read, so {path} is left as it was. "
            "Mend or take out what is named above, or save the rest under a new name with -m."
        )
    with telling_if_restricted(path, progress):
        return _saved(model, path, [*options.corpus.paths, *options.unlabelled, *options.word_files], force)


def merge(paths: Sequence[str], output: str, force: bool) -> Record:
    models = [SharedModel.load(path).current() for path in paths]
    return _saved(merged(models, paths, TypedSpellings), output, paths, force)


def _saved(model: Model, path: str, sources: Sequence[str], force: bool) -> Record:
    SharedModel(model, sources).save(path, replacing(force))
    more: dict[str, Any] = {
        "held_out": model.tuning.sample,
        "blends": [blend.description for blend in model.blends.values()],
    }
    if (accuracy := model.tuning.accuracy) is not None and not model.settings.multi_label:
        more["interval"] = wilson_interval(round(accuracy * model.tuning.sample), model.tuning.sample)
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
