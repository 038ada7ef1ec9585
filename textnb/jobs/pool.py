"""A map over worker processes, whose results come in order."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from textnb.errors import TextnbError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# A worker pays for its start once it has about this many bytes to read.
_WORTH_A_WORKER = 2_000_000
# In a worker, the function to call. It may hold a whole model, and so is sent only once.
_function: Callable[[Any], Any]


def how_many(jobs: int | None, size: int) -> int:
    """As many as were asked for, or else a worker for each core that `size` bytes can keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return jobs or max(1, min(cores, size // _WORTH_A_WORKER))


def mapped(
    function: Callable[[_Item], _Result], items: Sequence[_Item], jobs: int
) -> Generator[_Result, None, None]:
    """map(function, items) in `jobs` processes. Few results wait at a time, so memory stays bounded."""
    jobs = min(jobs, len(items))
    if jobs < 2:
        yield from map(function, items)
        return
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import active_children

    others = set(active_children())
    pending: deque[Future[_Result]] = deque()
    with ProcessPoolExecutor(jobs, initializer=_start, initargs=(function,)) as pool:
        try:
            for item in items:
                pending.append(pool.submit(_call, item))
                if len(pending) > 2 * jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor as error:
            raise TextnbError(
                "A worker process was killed, perhaps for lack of memory. Try --jobs 1."
            ) from error
        except BaseException:
            # Leaving the pool would otherwise wait for all the work that it has been given.
            for worker in set(active_children()) - others:
                worker.terminate()
            raise


def _start(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    # Ctrl-C reaches every process in the group, and is for the parent to deal with.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    return _function(item)
