"""Counting on a Dask cluster. Dask does the scheduling, and repeats the work of a worker that dies."""

import operator
from collections.abc import Sequence
from functools import partial

from textnb.classifier.training import Shard
from textnb.errors import TextnbError, import_extra
from textnb.jobs.feed import Notices, Watcher, share_out
from textnb.jobs.pool import Work
from textnb.sources.parts import Notice, Part

_CONNECT_SECONDS = 10


def count_on_cluster(
    address: str, work: Work[Sequence[Part], Shard], parts: Sequence[Part], watcher: Watcher
) -> Shard:
    """Workers read the parts themselves, so each must see the files under the same paths."""
    distributed = import_extra("distributed", "cluster", "Training on a cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TextnbError(f"No Dask scheduler answers at {address}: {error}. Check the address.") from error
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            watcher.tell(Notice("warning", f"{address} has no workers yet. Waiting for one."))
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
                report.result().pass_on(watcher)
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


def _count(work: Work[Sequence[Part], Shard], parts: Sequence[Part]) -> tuple[Shard, Notices]:
    notices = Notices()
    return work(parts, notices), notices
