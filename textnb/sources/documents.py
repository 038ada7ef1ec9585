"""A whole file as one document."""

import re
from collections.abc import Iterator
from pathlib import Path

from textnb.document import Document
from textnb.errors import CorpusError
from textnb.sources import formats
from textnb.sources.files import Source
from textnb.sources.parts import Notice

_HTML_START = re.compile(r"\s*<(?:!doctype html|html)[\s>]", re.IGNORECASE)


def read_document(source: Source, label: str | None, encoding: str | None) -> Iterator[Document | Notice]:
    if source.suffix in (".pdf", ".docx"):
        from textnb.sources import office

        text = office.read_pdf(source) if source.suffix == ".pdf" else office.read_docx(source)
    else:
        text, warning = source.text(encoding)
        if warning:
            yield Notice("warning", warning)
        if text.startswith("{\\rtf"):
            raise CorpusError(f"{source.name}: RTF is not read. Save it as .docx or as plain text.")
        if source.suffix in formats.HTML or _HTML_START.match(text):
            from textnb.sources.html import read_html

            try:
                text = read_html(text).text
            except CorpusError as error:
                raise CorpusError(f"{source.name}: {error}") from error
        elif "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
    if label is not None and (not text or text.isspace()):
        yield Notice("warning", f"{source.name}: the file has no text and is left out.")
    else:
        yield Document(text, (), source.name, label, Path(source.path) if source.piped is None else None)
