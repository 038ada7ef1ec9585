"""The documents and corpora that a user names."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

from textnb.document import Document, Label, Markup
from textnb.labels import joined_spellings
from textnb.model.model import Model
from textnb.paths import expanded
from textnb.progress import Notice, Progress
from textnb.settings import Settings
from textnb.sources.locations import corpus_parts, input_parts, location_of
from textnb.sources.parts import ColumnNames, ColumnsNotice, Item, Part, ReadOptions, total_size

# One stray message in a corpus of texts does not make it mail.
_MAIL_SHARE = 0.05
_REMEMBERED_TABLES = 20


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
    return Markup(document.text.encode(errors="replace"), document.id) if mail else document


def reading_for(model: Model, reading: ReadOptions) -> ReadOptions:
    """What the user said of the input, with what the model knows of it."""
    remembered = tuple(ColumnNames(**names) for names in model.table_columns.get("tables", ()))
    return replace(
        reading,
        multi_label=model.settings.multi_label,
        mail=model.mail,
        remembered=remembered,
        titles=model.format > 1,
    )


class Recorder(Progress):
    """Passes all on, and notes whether any input failed, and which columns of tables were read."""

    def __init__(self, progress: Progress) -> None:
        self.failed = False
        self._progress = progress
        self._tables: list[ColumnNames] = []

    def tell(self, notice: Notice) -> None:
        self.failed |= notice.kind == "failure"
        if isinstance(notice, ColumnsNotice) and notice.columns not in self._tables:
            self._tables.append(notice.columns)
        self._progress.tell(notice)

    def advance(self, size: int) -> None:
        self._progress.advance(size)

    def stage(self, verb: str, size: int, *, slow: bool = False) -> AbstractContextManager[None]:
        return self._progress.stage(verb, size, slow=slow)

    def table_columns(self) -> dict[str, Any]:
        """For a new model to remember."""
        tables = [names._asdict() for names in self._tables[:_REMEMBERED_TABLES]]
        return {"tables": tables} if tables else {}


def with_known_labels(
    documents: Iterable[Document], labels: Collection[Label], progress: Progress | None = None
) -> list[Document]:
    """The documents, each label spelled as among `labels`, or else as most of them have it."""
    documents = [*documents]
    given = (
        document.label if isinstance(document.label, tuple) else (document.label,) for document in documents
    )
    spellings, remarks = joined_spellings(
        Counter(one for some in given for one in some if one is not None), labels
    )
    for remark in remarks:
        (progress or Progress()).tell(Notice("note", remark))
    return [replace(document, label=spellings.of_document(document.label)) for document in documents]


class Inputs(NamedTuple):
    """Documents with no labels."""

    paths: tuple[str, ...]
    texts: tuple[str, ...] = ()
    lines: bool = False
    reading: ReadOptions = ReadOptions()

    @property
    def arriving(self) -> bool:
        """Whether the documents are lines from a pipe, each to be dealt with as soon as it comes."""
        return self.lines and not all(os.path.isfile(expanded(path)) for path in self.paths)  # noqa: PTH113

    def parts(self, model: Model) -> list[Part]:
        """Files first, then texts, as this model reads them."""
        reading = reading_for(model, self.reading)
        parts: list[Part] = []
        if self.lines:
            parts += [_Lines(path, reading) for path in self.paths]
        elif self.paths:
            parts += input_parts(self.paths, reading)
        return [*parts, _TypedTexts(self.texts, model.mail)] if self.texts else parts

    def documents(self, model: Model, progress: Progress) -> Iterator[Document]:
        return model.documents(self.parts(model), progress)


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

    def parts(self, model: Model) -> list[Part]:
        """As this model reads them."""
        return corpus_parts(self.specs, reading_for(model, self.reading))

    def for_training(self, settings: Settings) -> tuple[list[Part], Settings]:
        """The parts, and the settings, which are for mail if the corpus is mail."""
        reading = replace(self.reading, mail=settings.mail, multi_label=settings.multi_label)
        planned = [corpus_parts([spec], reading) for spec in self.specs]
        # With several labels or an encoder, mail is read as the text of its subject and body.
        if not (settings.mail or settings.multi_label or settings.encoder) and is_mail([*chain(*planned)]):
            settings = replace(settings, mail=True)
            for n, spec in enumerate(self.specs):
                # A folder may also hold messages that do not look like mail. A pipe cannot be planned twice.
                stored = any(os.path.isdir(expanded(p)) for p in (spec, spec.partition("=")[2] or spec))  # noqa: PTH112
                if stored and not all(part.mail for part in planned[n] if part.size):
                    planned[n] = corpus_parts([spec], replace(self.reading, mail=True))
        return [*chain(*planned)], settings

    def loaded(self, settings: Settings, progress: Progress) -> tuple[list[Document], Settings]:
        """Like `for_training`, with all the documents in memory, and one spelling for each label."""
        parts, settings = self.for_training(settings)
        return with_known_labels(Model.empty(settings).documents(parts, progress), (), progress), settings
