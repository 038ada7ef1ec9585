"""A map over worker processes, whose results come in order."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from textnb.errors import TextnbError
from textnb.jobs.feed import Notices, Watcher

if TYPE_CHECKING:
    from concurrent.futures import Future
    from multiprocessing.sharedctypes import Synchronized

    from textnb.sources.parts import Notice

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
Work = Callable[[_Item, Watcher], _Result]

# A worker pays for its start once it has about this many bytes to read.
_WORTH_A_WORKER = 2_000_000
_PROGRESS_SECONDS = 0.2


def how_many(jobs: int | None, size: int) -> int:
    """As many as were asked for, or else a worker for each core that `size` bytes can keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return jobs or max(1, min(cores, size // _WORTH_A_WORKER))


def mapped(
    work: Work[_Item, _Result], items: Sequence[_Item], jobs: int, watcher: Watcher
) -> Generator[_Result, None, None]:
    """work(item, watcher) for each item, in `jobs` processes. Few results wait, so memory stays bounded."""
    jobs = min(jobs, len(items))
    if jobs < 2:
        yield from (work(item, watcher) for item in items)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import Value, active_children

    others, done = set(active_children()), Value("q", 0)
    pending: deque[Future[tuple[_Result, Notices]]] = deque()
    with ProcessPoolExecutor(jobs, initializer=_start, initargs=(work, done)) as pool:
        try:
            for item in items:
                pending.append(pool.submit(_call, item))
                if len(pending) > 2 * jobs:
                    yield _awaited(pending.popleft(), done, watcher)
            while pending:
                yield _awaited(pending.popleft(), done, watcher)
        except BrokenExecutor as error:
            raise TextnbError(
                "A worker process was killed, perhaps for lack of memory. Try --jobs 1."
            ) from error
        except BaseException:
            # Leaving the pool would otherwise wait for all the work that it has been given.
            for worker in set(active_children()) - others:
                worker.terminate()
            raise


def _awaited(
    future: "Future[tuple[_Result, Notices]]", done: "Synchronized[int]", watcher: Watcher
) -> _Result:
    from concurrent.futures import wait

    while not wait([future], _PROGRESS_SECONDS).done:
        _show_progress(done, watcher)
    _show_progress(done, watcher)
    result, notices = future.result()
    notices.pass_on(watcher)
    return result


def _show_progress(done: "Synchronized[int]", watcher: Watcher) -> None:
    # A worker may have been killed while it held the lock, so it is not waited for.
    if done.get_lock().acquire(False):
        size, done.value = done.value, 0
        done.get_lock().release()
        watcher.advance(size)


class _Worker(Generic[_Item, _Result]):
    """The watcher inside a worker process: progress goes out at once, and notices with the result."""

    def __init__(self, work: Work[_Item, _Result], done: "Synchronized[int]") -> None:
        self._work, self._done, self._notices = work, done, Notices()

    def tell(self, notice: "Notice") -> None:
        self._notices.tell(notice)

    def advance(self, size: int) -> None:
        with self._done.get_lock():
            self._done.value += size

    def __call__(self, item: _Item) -> tuple[_Result, Notices]:
        self._notices = Notices()
        return self._work(item, self), self._notices


# Set in each worker. The work may hold a whole model, and so is sent only once.
_worker: _Worker[Any, Any]


def _start(work: Work[Any, Any], done: "Synchronized[int]") -> None:
    global _worker
    _worker = _Worker(work, done)
    # Ctrl-C reaches every process in the group, and is for the parent to deal with.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    return _worker(item)
