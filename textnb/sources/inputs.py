"""The documents and corpora that a user names."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, groupby
from string import digits
from typing import NamedTuple

from textnb.content.parts import Item, Part, total_size
from textnb.core.document import Document, RawDocument
from textnb.core.progress import Notice
from textnb.disk.paths import expanded
from textnb.errors import CorpusError
from textnb.sources.locations import corpus_parts, input_parts, location_of
from textnb.sources.options import ReadOptions

# One stray message in a corpus of texts does not make it mail.
_MAIL_SHARE = 0.05


@dataclass(frozen=True)
class _TypedTexts:
    """Texts from the command line, as a part."""

    texts: tuple[str, ...]
    mail: bool
    size = 0

    def __iter__(self) -> Iterator[Item]:
        for number, text in enumerate(self.texts, 1):
            yield _as_read(Document(text, id=f"text:{number}"), self.mail)


@dataclass(frozen=True)
class _Lines:
    """A file or pipe in which each line is a document. A pipe can be read only once."""

    path: str
    reading: ReadOptions
    size = 0
    mail = False

    def __iter__(self) -> Iterator[Item]:
        from textnb.sources.documents.lines import read_lines

        for item in read_lines(self.path, self.reading):
            yield _as_read(item, self.reading.mail) if isinstance(item, Document) else item


def _as_read(document: Document, mail: bool) -> Item:
    return RawDocument(document.text.encode(errors="replace"), document.id) if mail else document


class Inputs(NamedTuple):
    """Documents with no labels."""

    paths: tuple[str, ...]
    texts: tuple[str, ...] = ()
    lines: bool = False
    reading: ReadOptions = ReadOptions()
    # Whether a path may also be the id of a row, line or message, such as "reviews.csv:17" or "inbox.mbox#3".
    ids: bool = False

    @property
    def arriving(self) -> bool:
        """Whether the documents are lines from a pipe, each to be dealt with as soon as it comes."""
        return self.lines and not all(os.path.isfile(expanded(path)) for path in self.paths)  # noqa: PTH113

    def parts(self) -> list[Part]:
        """Files first, then texts."""
        parts: list[Part] = []
        for are_ids, paths in groupby(self.paths, lambda path: self.ids and _is_id(path)):
            if are_ids:
                parts += [_Named(id, self) for id in paths]
            elif self.lines:
                parts += [_Lines(path, self.reading) for path in paths]
            else:
                parts += input_parts([*paths], self.reading)
        return [*parts, _TypedTexts(self.texts, self.reading.mail)] if self.texts else parts


def is_mail(parts: Sequence[Part]) -> bool:
    return total_size(part for part in parts if part.mail) > _MAIL_SHARE * total_size(parts)


class Corpus(NamedTuple):
    """Labelled documents."""

    specs: Sequence[str]
    reading: ReadOptions = ReadOptions()

    @property
    def paths(self) -> tuple[str, ...]:
        """Where its documents are, unless they come with textnb."""
        return (*filter(None, map(location_of, self.specs)),)

    def parts(self) -> list[Part]:
        return corpus_parts(self.specs, self.reading)

    def parts_of_text_or_mail(self) -> tuple[list[Part], bool]:
        """Like `parts`, and whether the corpus is mail, as which all its files are then read."""
        planned = [corpus_parts([spec], self.reading) for spec in self.specs]
        if mail := is_mail([*chain(*planned)]):
            for n, spec in enumerate(self.specs):
                # A folder may also hold messages that do not look like mail. A pipe cannot be planned twice.
                stored = any(os.path.isdir(expanded(p)) for p in (spec, spec.partition("=")[2] or spec))  # noqa: PTH112
                if stored and not all(part.mail for part in planned[n] if part.size):
                    planned[n] = corpus_parts([spec], replace(self.reading, mail=True))
        return [*chain(*planned)], mail


def _is_id(path: str) -> bool:
    return bool(re.fullmatch(r".+[:#]\d+", path)) and not os.path.lexists(expanded(path))


@dataclass(frozen=True)
class _Named:
    """The one document that has an id, as a part."""

    id: str
    inputs: Inputs
    size = 0
    mail = False

    def __iter__(self) -> Iterator[Item]:
        id, file = self.id, self.id.rstrip(digits)[:-1]
        # A starter set can only be a corpus, and the lines of a plain file have ids only under a label.
        ways: list[Inputs | Corpus] = [
            self.inputs._replace(paths=(file,), texts=(), ids=False),
            *(Corpus([spec], self.inputs.reading) for spec in (file, f"any={file}")),
        ]
        failures = []
        for way in ways:
            with suppress(CorpusError):
                for item in chain(*way.parts()):
                    if not isinstance(item, Notice):
                        if item.id == id:
                            yield item
                            return
                    elif item.kind == "failure" and item.message.startswith((f"{file}: ", f"{id}: ")):
                        failures.append(item)
        missing = Notice(
            "failure", f"{id}: no document starts there. Give an id as classify or a report shows it."
        )
        yield missing if file.startswith("starter:") or not failures else failures[0]
