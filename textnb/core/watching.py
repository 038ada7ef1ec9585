"""The endless loop of a sorter that watches, for files and for mail."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Literal, TypeVar

from textnb.core.progress import Notice, Progress
from textnb.errors import TextnbError

_LONGEST_RETRY_SECONDS = 300

_Event = TypeVar("_Event")


class TellOnce(Progress):
    """Passes each notice on only the first time."""

    def __init__(self, progress: Progress) -> None:
        self._tell = functools.cache(progress.tell)

    def tell(self, notice: Notice) -> None:
        self._tell(notice)


def keep_running(
    runs: Callable[[Callable[[], None]], Iterator[_Event]],
    progress: Progress,
    kind: Literal["note", "warning"],
    passing: tuple[type[TextnbError], ...] = (),
) -> Iterator[_Event]:
    """The events of `runs(worked)`, an endless loop that calls `worked` after each run.

    Once a run has worked, a failure is told as a notice of this `kind`, and the loop is started again after
    a growing delay. A failure of a `passing` type is treated so from the start.
    """
    delay, has_worked = 1, False

    def worked() -> None:
        nonlocal delay, has_worked
        delay, has_worked = 1, True

    while True:
        try:
            yield from runs(worked)
        except TextnbError as error:
            if not (has_worked or isinstance(error, passing)):
                raise
            progress.tell(Notice(kind, f"{error} Trying again in {delay} s."))
            time.sleep(delay)
            delay = min(2 * delay, _LONGEST_RETRY_SECONDS)
