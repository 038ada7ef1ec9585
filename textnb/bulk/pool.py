"""A map over worker processes, whose results come in order."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from textnb.content.parts import Part, total_size
from textnb.core.cores import usable_cores
from textnb.core.progress import BufferedProgress, Notice, Progress
from textnb.errors import TextnbError

if TYPE_CHECKING:
    from concurrent.futures import Future
    from multiprocessing.sharedctypes import Synchronized

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
Work = Callable[[_Task, Progress], _Result]

# A worker pays for its start once it has about this many bytes to read.
_WORTH_A_WORKER = 2_000_000
_PROGRESS_SECONDS = 0.2
# While one worker loads a dictionary, another gets through several parts, and should not have to wait.
_AHEAD = 4
# Larger shares mean less to send and to add up, and more to do again if a worker dies.
_LARGEST_SHARE = 250_000_000
# ProcessPoolExecutor refuses more there.
_MOST_ON_WINDOWS = 61


def how_many(jobs: int | None, size: int) -> int:
    """As many as were asked for, or else a worker for each core that `size` bytes can keep busy."""
    wanted = jobs or max(1, min(usable_cores(), size // _WORTH_A_WORKER))
    return min(wanted, _MOST_ON_WINDOWS) if sys.platform == "win32" else wanted


def workers_for(parts: Sequence[Part], jobs: int | None) -> int:
    """Each worker would open a connection of its own to a server that holds parts, and servers allow few."""
    return 1 if any(getattr(part, "remote", False) for part in parts) else how_many(jobs, total_size(parts))


def share_out(parts: Sequence[Part], workers: int) -> list[list[Part]]:
    """Runs of parts of much the same size, equally many for each worker."""
    total = total_size(parts) + 1
    count = workers * -(-total // (workers * _LARGEST_SHARE))
    shares: list[list[Part]] = [[] for _ in range(count)]
    done = 0
    for part in parts:
        shares[(2 * done + part.size) * count // (2 * total)].append(part)
        done += part.size
    return [share for share in shares if share]


def mapped(
    work: Work[_Task, _Result], items: Sequence[_Task], jobs: int, progress: Progress, ahead: int = _AHEAD
) -> Generator[_Result, None, None]:
    """work(item, watcher) for each item, in `jobs` processes.

    Only `ahead` results for each process may wait, so memory stays bounded.
    """
    jobs = min(jobs, len(items))
    if jobs < 2:
        yield from (work(item, progress) for item in items)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import Value, active_children

    others, done = set(active_children()), Value("q", 0)
    pending: deque[Future[tuple[_Result, BufferedProgress]]] = deque()
    with ProcessPoolExecutor(jobs, initializer=_start, initargs=(work, done)) as pool:
        try:
            for item in items:
                pending.append(pool.submit(_call, item))
                if len(pending) > ahead * jobs:
                    yield _awaited(pending.popleft(), done, progress)
            while pending:
                yield _awaited(pending.popleft(), done, progress)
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
    future: "Future[tuple[_Result, BufferedProgress]]", done: "Synchronized[int]", progress: Progress
) -> _Result:
    from concurrent.futures import wait

    while not wait([future], _PROGRESS_SECONDS).done:
        _show_progress(done, progress)
    _show_progress(done, progress)
    result, notices = future.result()
    notices.pass_on(progress)
    return result


def _show_progress(done: "Synchronized[int]", progress: Progress) -> None:
    # A worker may have been killed while it held the lock, so it is not waited for.
    if done.get_lock().acquire(False):
        size, done.value = done.value, 0
        done.get_lock().release()
        progress.advance(size)


class _Worker(Progress, Generic[_Task, _Result]):
    """Inside a worker process: progress goes out at once, and notices with the result."""

    def __init__(self, work: Work[_Task, _Result], done: "Synchronized[int]") -> None:
        self._work, self._done, self._notices = work, done, BufferedProgress()

    def tell(self, notice: Notice) -> None:
        self._notices.tell(notice)

    def advance(self, size: int) -> None:
        with self._done.get_lock():
            self._done.value += size

    def __call__(self, item: _Task) -> tuple[_Result, BufferedProgress]:
        self._notices = BufferedProgress()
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
