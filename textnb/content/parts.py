"""What every reader hands on: parts, which yield documents and notices."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from textnb.core.document import Document, RawDocument
from textnb.core.progress import Notice

Item = Document | RawDocument | Notice


class Part(Protocol):
    """A share of the input that can be pickled and read, more than once, in another process."""

    @property
    def size(self) -> int:
        """Roughly how many bytes it holds."""

    @property
    def mail(self) -> bool:
        """Whether its documents are mail messages."""

    def __iter__(self) -> Iterator[Item]: ...


@dataclass(frozen=True)
class Filtered:
    """A part whose items pass through a function."""

    part: Part
    through: Callable[[Part], Iterator[Item]]

    @property
    def size(self) -> int:
        return self.part.size

    @property
    def mail(self) -> bool:
        return self.part.mail

    def __iter__(self) -> Iterator[Item]:
        return self.through(self.part)


def total_size(parts: Iterable[Part]) -> int:
    return sum(part.size for part in parts)
