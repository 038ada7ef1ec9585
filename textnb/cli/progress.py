"""Notices and a progress bar on stderr, and the exit code that they come to."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from textnb.cli.output import complain
from textnb.core.progress import Notice, Progress

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_KINDS = {"info": "", "note": "", "warning": "Warning", "failure": "Error"}
_MOST_WARNINGS = 20
# Less than this is over before a bar could be read.
_WORTH_A_BAR = 3_000_000


class TerminalProgress(Progress):
    """Tells the user how the work goes."""

    def __init__(self, quiet: bool, bars: bool) -> None:
        self.failed = False
        self.warnings = 0
        self._quiet, self._bars = quiet, bars
        self._shown: set[Notice] = set()
        self._bar: Bar | None = None

    def tell(self, notice: Notice) -> None:
        self.failed |= notice.kind == "failure"
        if notice.kind == "warning" and notice in self._shown:
            return
        self.warnings += notice.kind == "warning"
        hidden = {"info": self._quiet, "warning": self.warnings > _MOST_WARNINGS}
        if not hidden.get(notice.kind):
            complain(_KINDS[notice.kind], notice.message)
            if notice.kind == "warning":
                self._shown.add(notice)

    def advance(self, size: int) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], advance=size, refresh=True)

    @contextmanager
    def stage(self, verb: str, size: int, *, slow: bool = False) -> Iterator[None]:
        """A bar, on a terminal only."""
        if (size < _WORTH_A_BAR and not slow) or not (self._bars and sys.stderr.isatty()):
            yield
            return
        from rich.console import Console
        from rich.progress import Progress as Bar

        # Refreshing by itself would take a thread, and a process with threads cannot safely fork.
        progress = Bar(
            console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        )
        progress.add_task(verb, total=size)
        self._bar = progress
        try:
            with progress:
                yield
        finally:
            self._bar = None


@contextmanager
def reporting(*, quiet: bool = False, bars: bool = True) -> Iterator[Progress]:
    """The whole of a command. If any input failed, it ends with exit code 1. `quiet` hides "info"."""
    progress = TerminalProgress(quiet, bars)
    yield progress
    if progress.warnings > _MOST_WARNINGS:
        complain("Warning", f"{progress.warnings - _MOST_WARNINGS:,} more warnings are not shown.")
    if progress.failed:
        raise click.exceptions.Exit(1)
