"""From parts to the documents that a model takes, with notices and progress sent aside."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from textnb.document import Document
from textnb.sources.parts import Notice, Part

_EXCERPT = 200
# Larger shares mean less to send and to add up, and more to do again if a worker dies.
_LARGEST_SHARE = 250_000_000
# One stray message in a corpus of texts does not make it mail.
_MAIL_SHARE = 0.05


class Watcher(Protocol):
    """Whoever waits for the work."""

    def tell(self, notice: Notice) -> None: ...

    def advance(self, size: int) -> None:
        """This many more bytes of the input are done."""


class Notices:
    """A watcher that keeps what it is told, for one in another process."""

    def __init__(self) -> None:
        self._notices: list[Notice] = []
        self._size = 0

    def tell(self, notice: Notice) -> None:
        self._notices.append(notice)

    def advance(self, size: int) -> None:
        self._size += size

    def pass_on(self, watcher: Watcher) -> None:
        for notice in self._notices:
            watcher.tell(notice)
        watcher.advance(self._size)


def total_size(parts: Iterable[Part]) -> int:
    return sum(part.size for part in parts)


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


def is_mail(parts: Sequence[Part]) -> bool:
    return total_size(part for part in parts if part.mail) > _MAIL_SHARE * total_size(parts)


def documents_of(parts: Iterable[Part], mail: bool, watcher: Watcher) -> Iterator[Document]:
    """The documents for a mail model, or for a text model, which sees a message's subject and body."""
    for part in parts:
        for item in part:
            if isinstance(item, Notice):
                watcher.tell(item)
            else:
                yield replace(item, text=_shown(item), fields=()) if item.fields and not mail else item
        watcher.advance(part.size)


def excerpt(document: Document) -> Document:
    """The document with only enough of its text to recognise it by."""
    text = " ".join(_shown(document)[: 2 * _EXCERPT].split())[:_EXCERPT]
    return Document(text, (), document.id, document.label, document.path)


def _shown(document: Document) -> str:
    subject = dict(document.fields).get("subject")
    return f"{subject}\n{document.text}" if subject else document.text
