"""Sorting files as they come."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from textnb.core.watching import TellOnce, keep_running
from textnb.disk import moving
from textnb.sorting.events import FileEvent
from textnb.sorting.inboxes import existing_folder
from textnb.sorting.sorter import FileSorter

# Only an inbox wakes a watcher. This is how long a change in the library can go unnoticed.
_WATCH_SECONDS = 60


def watch(sorter: FileSorter) -> Iterator[FileEvent]:
    """Sort whenever an inbox changes. A file that stays is listed once."""
    telling_once = replace(sorter, progress=TellOnce(sorter.progress))
    stayed: set[tuple[str, str | None]] = set()

    def runs(worked: Callable[[], None]) -> Iterator[FileEvent]:
        due = 0.0
        # The watcher is in place at its first tick, so nothing that comes during a run is missed.
        for changed in _ticks(sorter.inboxes):
            if changed or time.monotonic() >= due:
                told, busy = stayed.copy(), False
                stayed.clear()
                for event in telling_once.sort():
                    busy |= event.still_open
                    if event.reason:
                        stayed.add((event.file, event.reason))
                    if (event.file, event.reason) not in told:
                        yield event
                worked()
                # Closing a file is no change, so one that is open is looked at again soon.
                due = time.monotonic() + (moving.SETTLE_SECONDS if busy else _WATCH_SECONDS)

    return keep_running(runs, sorter.progress, "note")


def _ticks(inboxes: Sequence[str]) -> Iterator[bool]:
    """Every second or two, whether more has happened in the inboxes than the growth of a download."""
    import watchfiles

    # It gives up on a name that is not UTF-8, or at the system's limit of watches.
    with suppress(RuntimeError, OSError):
        # With a filter of its own, it would not tick while a download goes on.
        for changes in watchfiles.watch(
            *map(existing_folder, inboxes),
            watch_filter=None,
            recursive=False,
            rust_timeout=500,
            yield_on_timeout=True,
        ):
            yield any(not moving.is_partial(path) or not os.path.lexists(path) for _, path in changes)
    before = None
    while True:
        times = [existing_folder(name).stat().st_mtime_ns for name in inboxes]
        yield times != before
        before = times
        time.sleep(1)
