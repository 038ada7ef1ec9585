"""The text layer of a PDF, and what was typed into its form."""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from textnb import limits
from textnb.errors import CorpusError, import_extra
from textnb.sources.files import Source, library_errors


def read_pdf(source: Source, encoding: str | None) -> Iterator[str]:
    """The text of each page that has any."""
    pdfium = import_extra("pypdfium2", "documents", f"{source.name}: reading a PDF")
    blank = True
    with (
        library_errors(source, "a PDF"),
        closing(pdfium.PdfDocument(source.read(limits.UNPACKED_SIZE))) as pdf,
    ):
        pdf.init_forms()
        for page in pdf:
            with closing(page):
                text = "\n".join([page.get_textpage().get_text_bounded(), *_typed(pdfium.raw, pdf, page)])
            # PDFium writes U+0002 where a hyphen and a line break divide a word.
            if text := text.replace("\r\n", "\n").replace("\r", "\n").replace("\x02", "").strip():
                blank = False
                yield text
    if blank:
        raise CorpusError(f"{source.name}: the PDF has no text. If it is a scan, run OCR on it first.")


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
