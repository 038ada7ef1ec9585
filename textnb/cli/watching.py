"""Notices and a progress bar on stderr, and the exit code that they come to."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from textnb.cli.output import complain

if TYPE_CHECKING:
    from rich.progress import Progress

    from textnb.sources.parts import Notice

_KINDS = {"info": "", "warning": "Warning", "failure": "Error"}
_MOST_WARNINGS = 20
# Less than this is over before a bar could be read.
_WORTH_A_BAR = 3_000_000


class Watcher:
    """Tells the user how the work goes."""

    def __init__(self, quiet: bool) -> None:
        self.failed = False
        self.warnings = 0
        self._quiet = quiet
        self._progress: Progress | None = None

    def tell(self, notice: "Notice") -> None:
        self.failed |= notice.kind == "failure"
        self.warnings += notice.kind == "warning"
        hidden = {"info": self._quiet, "warning": self.warnings > _MOST_WARNINGS, "failure": False}
        if not hidden[notice.kind]:
            complain(_KINDS[notice.kind], notice.message)

    def advance(self, size: int) -> None:
        if self._progress:
            self._progress.update(self._progress.task_ids[0], advance=size, refresh=True)

    @contextmanager
    def bar(self, verb: str, size: int, *, always: bool = False) -> Iterator[None]:
        """A bar for `size` bytes of work, on a terminal only. `always` is for work that is slow."""
        if (size < _WORTH_A_BAR and not always) or not sys.stderr.isatty():
            yield
            return
        from rich.console import Console
        from rich.progress import Progress

        # Refreshing by itself would take a thread, and a process with threads cannot safely fork.
        progress = Progress(
            console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )
        progress.add_task(verb, total=size)
        self._progress = progress
        try:
            with progress:
                yield
        finally:
            self._progress = None


@contextmanager
def watching(*, quiet: bool = False) -> Iterator[Watcher]:
    """The whole of a command. If any input failed, it ends with exit code 1. `quiet` hides plain news."""
    watcher = Watcher(quiet)
    yield watcher
    if watcher.warnings > _MOST_WARNINGS:
        complain("Warning", f"{watcher.warnings - _MOST_WARNINGS:,} more warnings are not shown.")
    if watcher.failed:
        raise click.exceptions.Exit(1)
