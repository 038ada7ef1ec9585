"""From parts to the documents that a model takes, with notices and progress sent aside."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from textnb.document import Document
from textnb.sources.parts import Notice, Part

_EXCERPT = 200
# One stray message in a corpus of texts does not make it mail.
_MAIL_SHARE = 0.05


class Watcher(Protocol):
    """Whoever waits for the work."""

    def tell(self, notice: Notice) -> None: ...

    def advance(self, size: int) -> None:
        """This many more bytes of the input are done."""


class Notices(list[Notice]):
    """A watcher that keeps its notices for another process."""

    def tell(self, notice: Notice) -> None:
        self.append(notice)

    def advance(self, size: int) -> None:
        """Progress is shown where the results arrive."""


def total_size(parts: Iterable[Part]) -> int:
    return sum(part.size for part in parts)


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
