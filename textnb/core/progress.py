"""How long work tells its caller what is happening, without printing."""

import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Notice:
    """Something to tell the user. After a failure the batch goes on, and the exit code is 1."""

    # "info" says how the input was read, which only some commands show. A "note" is always shown.
    kind: Literal["info", "note", "warning", "failure"]
    message: str
    # The file or the document that it is about, where its reader says.
    place: str = field(default="", kw_only=True, compare=False)


class Progress:
    """Receives notices and progress. This base drops them."""

    def tell(self, notice: Notice) -> None:
        """Take a notice."""

    def warn(self, messages: Iterable[str]) -> None:
        """Take some warnings, each distinct one once."""
        for message in dict.fromkeys(messages):
            self.tell(Notice("warning", message))

    def advance(self, size: int) -> None:
        """This many more bytes of the input are done."""

    def stage(self, verb: str, size: int, *, slow: bool = False) -> AbstractContextManager[None]:
        """A block that works through `size` bytes. `slow` says that even a few take long."""
        return nullcontext()


class WarningProgress(Progress):
    """For a caller of the library, who hears of a notice through Python's warnings."""

    def tell(self, notice: Notice) -> None:
        warnings.warn(notice.message, stacklevel=1)


class WarningLog(Progress):
    """Keeps each distinct message, for a `warnings` attribute or to be shown after the result."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def tell(self, notice: Notice) -> None:
        self._messages[notice.message] = None

    @property
    def messages(self) -> list[str]:
        return [*self._messages]


class BufferedProgress(Progress):
    """Keeps what it is told, to pass on to another process."""

    def __init__(self) -> None:
        self._notices: list[Notice] = []
        self._size = 0

    def tell(self, notice: Notice) -> None:
        self._notices.append(notice)

    def advance(self, size: int) -> None:
        self._size += size

    def pass_on(self, progress: Progress) -> None:
        for notice in self._notices:
            progress.tell(notice)
        progress.advance(self._size)
