"""What every reader hands on: parts, which yield documents and notices."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from textnb.document import Document, Markup
from textnb.progress import Notice

Item = Document | Markup | Notice


@dataclass(frozen=True)
class ReadOptions:
    """How to read the input, where the user has said so."""

    encoding: str | None = None
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    # Read every file as mail, whatever its name.
    mail: bool = False
    # Of a table to classify, give only the rows whose label cell is empty.
    unlabelled_only: bool = False
    # Whether the rows with no label are put to use, so that there is no need to suggest it.
    unlabelled_used: bool = False
    # A labelled table gives each document a tuple of labels.
    multi_label: bool = False


class Part(Protocol):
    """A share of the input that can be pickled and read, more than once, in another process."""

    @property
    def size(self) -> int:
        """Roughly how many bytes it holds."""

    @property
    def mail(self) -> bool:
        """Whether its documents are mail messages."""

    def __iter__(self) -> Iterator[Item]: ...


def total_size(parts: Iterable[Part]) -> int:
    return sum(part.size for part in parts)
