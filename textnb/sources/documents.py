"""A whole file as one document."""

import re
from collections.abc import Iterator

from textnb.document import Document
from textnb.errors import CorpusError
from textnb.sources.files import Source
from textnb.sources.html import read_html
from textnb.sources.parts import Notice

_HTML = (".html", ".htm", ".xhtml")
_HTML_START = re.compile(r"\s*<(?:!doctype html|html)[\s>]", re.IGNORECASE)
# Files whose lines never stand alone.
DOCUMENT_SUFFIXES = (".md", ".markdown", ".pdf", ".docx", *_HTML)


def read_document(source: Source, label: str | None, encoding: str | None) -> Iterator[Document | Notice]:
    if source.suffix in (".pdf", ".docx"):
        from textnb.sources import office

        text = office.read_pdf(source) if source.suffix == ".pdf" else office.read_docx(source)
    else:
        text, warning = source.text(encoding)
        if warning:
            yield Notice("warning", warning)
        if source.suffix in _HTML or _HTML_START.match(text):
            try:
                text = read_html(text).text
            except CorpusError as error:
                raise CorpusError(f"{source.name}: {error}") from error
        elif "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
    if label is not None and not text.strip():
        yield Notice("warning", f"{source.name}: the file has no text and is left out.")
    else:
        yield Document(text, id=source.name, label=label, path=source.path if source.piped is None else None)
