"""Training on parts: count a shard of them in each worker, and add the shards."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

from textnb.classifier.model import Model
from textnb.classifier.settings import Settings
from textnb.classifier.training import Shard, check_extras, count, finish, peek
from textnb.errors import CorpusError
from textnb.jobs.feed import Notices, Watcher, documents_of, share_out, total_size
from textnb.jobs.pool import how_many, mapped
from textnb.sources import label_warnings
from textnb.sources.parts import Part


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
        work = partial(_count_parts, settings, short_texts)
        if cluster:
            from textnb.jobs.cluster import count_on_cluster

            shard = count_on_cluster(cluster, work, parts, watcher)
        else:
            import scipy.sparse  # noqa: F401 (forked workers then have it, and need not each import it)

            with closing(mapped(work, share_out(parts, workers), workers, watcher)) as shards:
                shard = sum(shards, next(shards))
    if not shard.places:
        raise CorpusError("There are no labelled documents to train on. Check the corpus.")
    for warning in label_warnings({str(label): place for label, place in shard.places.items()}):
        watcher.tell(warning)
    return finish(shard, settings, short_texts)


def _count_parts(settings: Settings, short_texts: bool, parts: Sequence[Part], watcher: Watcher) -> Shard:
    return count(documents_of(parts, settings.mail, watcher), settings, short_texts)
