"""Training on parts: count a shard of them in each worker, and add the shards."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from textnb.classifier.model import Model
from textnb.classifier.settings import Settings
from textnb.classifier.training import Shard, check_extras, count, finish, peek
from textnb.errors import CorpusError
from textnb.jobs.feed import Notices, Watcher, documents_of, total_size
from textnb.jobs.pool import how_many, mapped
from textnb.sources import label_warnings
from textnb.sources.parts import Part

# Larger shards mean less to send and to add; smaller ones, a progress bar that moves.
_SHARD_SIZE = 64_000_000


class Counted(NamedTuple):
    """A worker's result."""

    shard: Shard
    notices: Notices
    size: int


def count_parts(settings: Settings, short_texts: bool, parts: Sequence[Part]) -> Counted:
    notices = Notices()
    shard = count(documents_of(parts, settings.mail, notices), settings, short_texts)
    return Counted(shard, notices, total_size(parts))


def share_out(parts: Sequence[Part], workers: int) -> list[list[Part]]:
    """Runs of parts of much the same size, equally many for each worker."""
    total = total_size(parts) + 1
    count = workers * -(-total // (workers * _SHARD_SIZE))
    shares: list[list[Part]] = [[] for _ in range(count)]
    done = 0
    for part in parts:
        shares[(2 * done + part.size) * count // (2 * total)].append(part)
        done += part.size
    return [share for share in shares if share]


def train_parts(
    parts: Sequence[Part], settings: Settings, watcher: Watcher, jobs: int | None, cluster: str | None = None
) -> Model:
    """The same model, however the work is shared out."""
    check_extras(settings)
    workers = how_many(jobs, total_size(parts))
    if not parts or (not cluster and min(workers, len(parts)) < 2):
        short_texts, documents = peek(documents_of(parts, settings.mail, watcher), settings)
        shard = count(documents, settings, short_texts)
    else:
        short_texts = peek(documents_of(parts, settings.mail, Notices()), settings)[0]
        work = partial(count_parts, settings, short_texts)
        if cluster:
            from textnb.jobs.cluster import count_on_cluster

            shard = count_on_cluster(cluster, work, parts, watcher)
        else:
            with closing(mapped(work, share_out(parts, workers), workers)) as results:
                shard = _added(_reported(results, watcher))
    if not shard.places:
        raise CorpusError("There are no labelled documents to train on. Check the corpus.")
    for warning in label_warnings({str(label): place for label, place in shard.places.items()}):
        watcher.tell(warning)
    return finish(shard, settings, short_texts)


def _reported(results: Iterable[Counted], watcher: Watcher) -> Iterator[Shard]:
    for result in results:
        for notice in result.notices:
            watcher.tell(notice)
        watcher.advance(result.size)
        yield result.shard


def _added(shards: Iterator[Shard]) -> Shard:
    return sum(shards, next(shards))
