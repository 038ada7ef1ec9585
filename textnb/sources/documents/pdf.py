"""The text layer of a PDF, and what was typed into its form."""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from textnb.content.files import Source, library_errors
from textnb.core import limits
from textnb.errors import CorpusError, import_extra
from textnb.sources.documents.scans import is_scan, read_scan
from textnb.sources.isolation import isolated


def read_pdf(source: Source, encoding: str | None) -> Iterator[str]:
    """The text of each page that has any. Of a scan, also what OCR finds on the first."""
    import_extra("pypdfium2", "documents", f"{source.name}: reading a PDF")
    data, start, layer = source.read(limits.UNPACKED_SIZE), 0, ""
    # The sorter asks for no more than the first of these.
    for enough in limits.SORTED_TEXT, limits.DOCUMENT_SIZE:
        with library_errors(source, "a PDF"):
            try:
                # Drawings that draw each other unfold inside PDFium, where no size can be known beforehand.
                pages, is_all = isolated(_pages, data, start, enough)
            except ChildProcessError:
                raise CorpusError(
                    f"{source.name}: the PDF is damaged, or reading it goes over the limit of "
                    f"{limits.PDF_MEMORY // limits.MEGABYTE:,} MB of memory. Print it to a new PDF."
                ) from None
        start, layer = start + len(pages), layer or "\n".join(filter(None, pages))
        yield from filter(None, pages)
        if is_all:
            break
    if is_scan(data, layer):
        yield read_scan(source, data)


def _pages(data: bytes, start: int, enough: int) -> tuple[list[str], bool]:
    """The pages' texts from `start` until they pass `enough` characters, and whether that is all."""
    import pypdfium2 as pdfium

    pages: list[str] = []
    size = 0
    with closing(pdfium.PdfDocument(data)) as pdf:
        pdf.init_forms()
        for number in range(start, len(pdf)):
            if size > enough:
                return pages, False
            with closing(pdf[number]) as page:
                text = "\n".join([page.get_textpage().get_text_bounded(), *_typed(pdfium.raw, pdf, page)])
            # PDFium writes U+0002 where a hyphen and a line break divide a word.
            pages.append(text.replace("\r\n", "\n").replace("\r", "\n").replace("\x02", "").strip())
            size += len(pages[-1])
    return pages, True


def _typed(api: Any, pdf: Any, page: Any) -> Iterator[str]:
    """The values of a page's text fields and lists, and the text boxes that were put on it."""
    worded = (api.FPDF_FORMFIELD_TEXTFIELD, api.FPDF_FORMFIELD_COMBOBOX, api.FPDF_FORMFIELD_LISTBOX)
    for index in range(api.FPDFPage_GetAnnotCount(page)):
        note = api.FPDFPage_GetAnnot(page, index)
        try:
            if api.FPDFAnnot_GetSubtype(note) == api.FPDF_ANNOT_FREETEXT:
                yield _string(api.FPDFAnnot_GetStringValue, note, b"Contents")
            elif pdf.formenv and api.FPDFAnnot_GetFormFieldType(pdf.formenv, note) in worded:
                yield _string(api.FPDFAnnot_GetFormFieldValue, pdf.formenv, note)
        finally:
            api.FPDFPage_CloseAnnot(note)


def _string(getter: Any, *arguments: object) -> str:
    """PDFium's getters return the size that they need, and fill a buffer of that size with UTF-16."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
