"""A whole file as one document, through the reader that the table of formats names."""

import importlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import escape
from pathlib import Path

from textnb.content.files import Source, too_large
from textnb.content.parts import Item
from textnb.core import limits
from textnb.core.document import Document, RawDocument
from textnb.core.progress import Notice
from textnb.sources import formats

# What a reader yields, in order: runs of text, a page or a mail, and warnings.
Piece = str | RawDocument | Notice


def read_document(
    source: Source, label: str | None, encoding: str | None, enough: int | None = None
) -> Iterator[Item]:
    """The document in an identified source. Reading stops once it has `enough` characters."""
    content: list[str | RawDocument] = []
    size = 0
    for piece in pieces_of(source, encoding):
        if isinstance(piece, Notice):
            yield piece
            continue
        content.append(piece)
        size += len(piece) if isinstance(piece, str) else 0
        if enough is not None and size >= enough:
            break
        if size > limits.DOCUMENT_SIZE:
            raise too_large(source.name, limits.DOCUMENT_SIZE, "its text")
    path = Path(source.path) if source.on_disk else None
    texts = [piece for piece in content if isinstance(piece, str)]
    if len(texts) == len(content):
        yield unless_blank(Document("\n".join(texts), (), source.name, label, path))
    else:
        yield replace(_one_markup(content), id=source.name, label=label, path=path)


def pieces_of(source: Source, encoding: str | None) -> Iterable[Piece]:
    row = formats.format_of(source)
    if row.kind == "unread":
        raise formats.unread(source)
    if row.reader == formats.TEXT.reader:
        return read_plain(source, encoding)
    module, function = row.reader.split(".")
    reader = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    pieces: Iterable[Piece] = reader(source, encoding)
    return pieces


def _one_markup(content: list[str | RawDocument]) -> RawDocument:
    """A mail as it is, or pages and the text between them as one page."""
    if len(content) == 1 and isinstance(content[0], RawDocument):
        return content[0]
    blocks = (escape(piece) if isinstance(piece, str) else piece.content for piece in content)
    return RawDocument("".join(f"<div>{block!s}</div>" for block in blocks))


def read_plain(source: Source, encoding: str | None) -> Iterator[Piece]:
    text, warning = source.text(encoding)
    if warning:
        yield Notice("warning", warning)
    # In UTF-16 the first bytes do not show that it is a page.
    if formats.opens_like_html(text[:1000].encode(errors="replace")):
        yield RawDocument(text)
    else:
        yield text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def unless_blank(file: Document) -> Document | Notice:
    if file.label is not None and (not file.text or file.text.isspace()):
        return Notice("warning", f"{file.id}: the file has no text and is left out.")
    return file
