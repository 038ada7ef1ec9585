"""Reading what a user names as one model does: by the columns that it remembers, and its way with mail."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

from textnb.content.files import one_file
from textnb.content.parts import Item, Part
from textnb.core.document import Document, Label, RawDocument
from textnb.core.labels import all_labels, joined_spellings, plain_label, plain_labels
from textnb.core.progress import Notice, Progress
from textnb.errors import CorpusError
from textnb.features.featurizer import Featurizer
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.sources.documents.whole import unless_blank
from textnb.sources.inputs import Corpus, Inputs
from textnb.sources.options import ColumnNames, ColumnsNotice, ReadOptions
from textnb.sources.plan import plan, plan_text_or_mail

_REMEMBERED_TABLES = 20


def reading_for(model: Model, reading: ReadOptions) -> ReadOptions:
    """What the user said of the input, with what the model knows of it."""
    remembered = tuple(ColumnNames(**names) for names in model.table_columns.get("tables", ()))
    return replace(
        reading,
        multi_label=model.multi_label,
        mail=model.mail,
        remembered=remembered,
        titles=model.reads_titles,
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


def parts_for(model: Model, source: Inputs | Corpus) -> list[Part]:
    return plan(source._replace(reading=reading_for(model, source.reading)))


def read_item(featurizer: Featurizer, item: Item) -> Document | Notice:
    """Like `Featurizer.read`, for anything that a part yields, and with a failure as a notice."""
    if not isinstance(item, RawDocument):
        return item
    try:
        with one_file(item.id):
            document = featurizer.read(item)
    except CorpusError as error:
        return Notice("failure", f"{item.id}: {str(error).removeprefix(f'{item.id}: ')}")
    return unless_blank(document) if isinstance(item.content, str) else document


def documents_of(model: Model, parts: Iterable[Part], progress: Progress) -> Iterator[Document]:
    """What the parts yield, as the model reads it. Their notices and sizes go to `progress`."""
    for part in parts:
        for item in map(partial(read_item, model.featurizer), part):
            if isinstance(item, Notice):
                progress.tell(item)
                continue
            for warning in item.warnings:
                progress.tell(Notice("warning", warning))
            # The name of a folder, or the LABEL of LABEL=PATH, is read as a cell is.
            several = model.multi_label and isinstance(item.label, str)
            yield replace(item, label=written_labels(model, str(item.label))) if several else item
        progress.advance(part.size)


def read(model: Model, source: Inputs | Corpus, progress: Progress) -> Iterator[Document]:
    return documents_of(model, parts_for(model, source), progress)


def written_labels(model: Model, text: str) -> Label | tuple[Label, ...]:
    """What a person means by this text in the place of a document's label."""
    if not model.multi_label:
        return plain_label(text)
    return (text,) if text in model.labels else plain_labels(all_labels(text, repr(text), itemized=False))


def for_training(corpus: Corpus, settings: Settings) -> tuple[list[Part], Settings]:
    """The parts, and the settings, which are for mail if the corpus is mail."""
    reading = replace(corpus.reading, mail=settings.mail, multi_label=settings.multi_label)
    # With several labels or an encoder, mail is read as the text of its subject and body.
    if settings.kind != "text" or settings.encoder:
        return plan(corpus._replace(reading=reading)), settings
    parts, mail = plan_text_or_mail(corpus._replace(reading=reading))
    return parts, replace(settings, mail=mail)


def loaded(corpus: Corpus, settings: Settings, progress: Progress) -> tuple[list[Document], Settings]:
    """Like `for_training`, with all the documents in memory, and one spelling for each label."""
    parts, settings = for_training(corpus, settings)
    settings.load_encoder(progress)
    return with_known_labels(documents_of(Model.empty(settings), parts, progress), (), progress), settings
