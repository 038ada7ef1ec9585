"""What every reader hands on: parts, which yield documents and notices."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from textnb.document import Document


@dataclass(frozen=True)
class Reading:
    """How to read the input, where the user has said so."""

    encoding: str | None = None
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    # Read every file as mail, whatever its name.
    mail: bool = False


@dataclass(frozen=True)
class Notice:
    """Something to tell the user. After a failure the batch goes on, and the exit code is 1."""

    kind: Literal["info", "warning", "failure"]
    message: str


class Part(Protocol):
    """A share of the input that can be pickled and read, more than once, in another process."""

    @property
    def size(self) -> int:
        """Roughly how many bytes it holds."""

    @property
    def mail(self) -> bool:
        """Whether its documents are mail messages."""

    def __iter__(self) -> Iterator[Document | Notice]: ...
