"""A whole file as one document."""

import re
from collections.abc import Iterator
from pathlib import Path

from textnb.document import Document, Markup
from textnb.errors import CorpusError
from textnb.progress import Notice
from textnb.sources import formats
from textnb.sources.files import Source
from textnb.sources.parts import Item

_HTML_START = re.compile(r"\s*<(?:!doctype html|html)[\s>]", re.IGNORECASE)


def read_document(source: Source, label: str | None, encoding: str | None) -> Iterator[Item]:
    path = Path(source.path) if source.piped is None else None
    if source.suffix in (".pdf", ".docx"):
        from textnb.sources.documents import office

        text = office.read_pdf(source) if source.suffix == ".pdf" else office.read_docx(source)
    else:
        text, warning = source.text(encoding)
        if warning:
            yield Notice("warning", warning)
        if text.startswith("{\\rtf"):
            raise CorpusError(f"{source.name}: RTF is not read. Save it as .docx or as plain text.")
        if source.suffix in formats.HTML or _HTML_START.match(text):
            yield Markup(text, source.name, label, path)
            return
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
    yield unless_blank(Document(text, (), source.name, label, path))


def unless_blank(file: Document) -> Document | Notice:
    if file.label is not None and (not file.text or file.text.isspace()):
        return Notice("warning", f"{file.id}: the file has no text and is left out.")
    return file
