"""Training on a corpus: count a shard of it in each worker, here or on a Dask cluster, and add the shards."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from textnb.bulk.naming import trained_on_corpus
from textnb.bulk.pool import Work, mapped, share_out, workers_for
from textnb.bulk.reading import Recorder, documents_of, for_training, reading_for
from textnb.content.files import absolute
from textnb.content.parts import Part, total_size
from textnb.core.document import Document
from textnb.core.labels import Spellings, joined_spellings
from textnb.core.progress import BufferedProgress, Notice, Progress
from textnb.disk.privacy import telling_if_restricted
from textnb.errors import ArgumentError, CorpusError, TextnbError, import_extra
from textnb.model.model import Model
from textnb.model.names import Descriptions
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import Shard, check_extras, count, finish, peek
from textnb.sources.inputs import Corpus, Unlabelled
from textnb.sources.plan import check_exists, plan
from textnb.store import check_replaceable, exists, replacing

_CONNECT_SECONDS = 10


class TrainOptions(NamedTuple):
    corpus: Corpus
    settings: Settings = Settings()
    jobs: int | None = None
    cluster: str | None = None
    unlabelled: Sequence[str] = ()
    # The files that the settings' lists of words are from.
    word_files: Sequence[str] = ()
    names: Descriptions | None = None

    @property
    def sources(self) -> list[str]:
        return [*self.corpus.paths, *self.unlabelled, *self.word_files]


def trained(options: TrainOptions, progress: Progress) -> Model:
    if options.names:
        if options.cluster:
            raise ArgumentError("names and cluster do not work together. Leave one out.")
        return trained_on_corpus(
            options.corpus, options.unlabelled, options.names, options.settings, progress
        )
    for path in options.unlabelled:
        check_exists(path)
    reading = replace(options.corpus.reading, unlabelled_used=bool(options.unlabelled))
    parts, settings = for_training(options.corpus._replace(reading=reading), options.settings)
    recorder = Recorder(progress)

    def unlabelled(empty: Model) -> Iterator[Document]:
        reader = replace(empty, table_columns=recorder.table_columns())
        corpora = {*map(absolute, options.corpus.specs)}
        for path in options.unlabelled:
            found = plan(Unlabelled(path, reading_for(reader, reading), is_corpus=absolute(path) in corpora))
            yield from documents_of(reader, found, progress)

    if not options.cluster:
        settings.load_encoder(progress)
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


def train(options: TrainOptions, path: str, force: bool, progress: Progress) -> Model:
    """Make a model and save it, unless that would replace one with a model of part of the corpus."""
    check_replaceable(path, replacing(force))
    recorder = Recorder(progress)
    model = trained(options, recorder)
    if recorder.failed and exists(path):
        raise CorpusError(
            f"Some of the corpus could not be read, so {path} is left as it was. "
            "Mend or take out what is named above, or save the rest under a new name with -m."
        )
    with telling_if_restricted(path, progress):
        SharedModel(model, options.sources).save(path, replacing(force))
    return model


def train_parts(
    parts: Sequence[Part],
    settings: Settings,
    progress: Progress,
    jobs: int | None,
    cluster: str | None = None,
    unlabelled: Callable[[Model], Iterable[Document]] | None = None,
) -> Model:
    """The same model, however the work is shared out. `unlabelled` reads texts as a model does."""
    check_extras(settings, unlabelled is not None)
    if cluster and settings.encoder:
        raise ArgumentError("encoder and cluster do not work together. Leave one out.")
    counting = partial(_counted, parts, settings, jobs, cluster, sampled=unlabelled is not None)
    empty, shard = counting(Spellings(), progress)
    if not shard.state.names:
        raise CorpusError("There are no labelled documents to train on. Check the corpus.")
    spellings, remarks = joined_spellings(shard.state.sizes())
    # Only now is it known which spelling is the commonest.
    if remarks:
        empty, shard = counting(spellings, Progress())
    for remark in remarks:
        progress.tell(Notice("note", remark))
    return finish(shard, empty, unlabelled and unlabelled(empty), progress)


def _counted(
    parts: Sequence[Part],
    settings: Settings,
    jobs: int | None,
    cluster: str | None,
    spellings: Spellings,
    progress: Progress,
    *,
    sampled: bool,
) -> tuple[Model, Shard]:
    """The empty model whose features suit the documents, and their counts."""
    # An encoder uses every core by itself.
    workers = 1 if settings.encoder else workers_for(parts, jobs)
    reader = Model.empty(settings)
    if not parts or (not cluster and min(workers, len(parts)) < 2):
        empty, documents = peek(documents_of(reader, parts, progress), settings)
        return empty, count(_respelled(documents, spellings), empty, sampled)
    empty = peek(documents_of(reader, parts, Progress()), settings)[0]
    work = partial(_count_parts, empty, spellings, sampled)
    if cluster:
        return empty, count_on_cluster(cluster, work, parts, progress)
    import scipy.sparse  # noqa: F401 (forked workers then have it, and need not each import it)

    with closing(mapped(work, share_out(parts, workers), workers, progress, ahead=2)) as shards:
        return empty, sum(shards, next(shards))


def _count_parts(
    empty: Model, spellings: Spellings, sampled: bool, parts: Sequence[Part], progress: Progress
) -> Shard:
    return count(_respelled(documents_of(empty, parts, progress), spellings), empty, sampled)


def _respelled(documents: Iterable[Document], spellings: Spellings) -> Iterable[Document]:
    if not spellings:
        return documents
    return (replace(document, label=spellings.of_document(document.label)) for document in documents)


def count_on_cluster(
    address: str, work: Work[Sequence[Part], Shard], parts: Sequence[Part], progress: Progress
) -> Shard:
    """Dask repeats the work of a worker that dies. Each reads the files itself, under the same paths."""
    distributed = import_extra("distributed", "cluster", "Training on a cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TextnbError(f"No Dask scheduler answers at {address}: {error}. Check the address.") from error
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            progress.tell(Notice("warning", f"{address} has no workers yet. Waiting for one."))
        shares = share_out(parts, max(threads, 2))
        # Bound in advance, so that Dask does not search the parts for tasks of its own.
        counted = [client.submit(partial(_count, work, share), pure=False) for share in shares]
        reports = [client.submit(operator.getitem, future, 1) for future in counted]
        level = [client.submit(operator.getitem, future, 0) for future in counted]
        del counted
        while len(level) > 1:
            pairs = [client.submit(operator.add, *level[n : n + 2]) for n in range(0, len(level) - 1, 2)]
            level = pairs + level[2 * len(pairs) :]
        try:
            for report in reports:
                report.result().pass_on(progress)
            shard: Shard = level[0].result()
        except (
            distributed.KilledWorker,
            distributed.client.FutureCancelledError,
            OSError,
            ImportError,
        ) as error:
            raise TextnbError(
                f"The cluster at {address} failed: {error} Each worker needs this version of textnb, "
                "the corpus under the same path, and memory for the model."
            ) from error
    return shard


def _count(work: Work[Sequence[Part], Shard], parts: Sequence[Part]) -> tuple[Shard, BufferedProgress]:
    notices = BufferedProgress()
    return work(parts, notices), notices
