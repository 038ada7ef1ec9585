"""Word files and PDFs: the formats that a library reads whole."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager

from textnb import limits
from textnb.errors import CorpusError, TextnbError, import_extra
from textnb.sources.files import Source, too_large

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_BREAKS = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}cr": "\n", f"{_WORD}tab": "\t"}


def read_docx(source: Source) -> str:
    docx = import_extra("docx", "documents", f"{source.name}: reading a Word file")
    with library_errors(source, "a Word file"):
        data = source.read(limits.UNPACKED_SIZE)
        with open_zip(data, source.name) as archive:
            markup = sum(
                member.file_size for member in archive.infolist() if member.filename.endswith(".xml")
            )
        if markup > limits.DOCUMENT_SIZE:
            raise too_large(source.name, limits.DOCUMENT_SIZE, "its text with its markup")
        # Walking the XML also reaches tables, text boxes and tracked insertions.
        nodes = docx.Document(io.BytesIO(data)).element.body.iter(f"{_WORD}t", *_WORD_BREAKS)
        return "".join(_WORD_BREAKS.get(node.tag) or node.text or "" for node in nodes).strip()


def read_pdf(source: Source) -> str:
    pdfium = import_extra("pypdfium2", "documents", f"{source.name}: reading a PDF")
    pages, size = [], 0
    with (
        library_errors(source, "a PDF"),
        closing(pdfium.PdfDocument(source.read(limits.UNPACKED_SIZE))) as pdf,
    ):
        for page in pdf:
            with closing(page):
                pages.append(page.get_textpage().get_text_bounded())
            size += len(pages[-1])
            if size > limits.DOCUMENT_SIZE:
                raise too_large(source.name, limits.DOCUMENT_SIZE, "its text")
    # PDFium writes U+0002 where a hyphen and a line break divide a word.
    text = "\n".join(pages).replace("\r\n", "\n").replace("\x02", "").strip()
    if not text:
        raise CorpusError(f"{source.name}: the PDF has no text. If it is a scan, run OCR on it first.")
    return text


def open_zip(data: bytes, name: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_SIZE:
        raise too_large(name, limits.UNPACKED_SIZE, "once unpacked, it")
    return archive


@contextmanager
def library_errors(source: Source, kind: str) -> Iterator[None]:
    """A damaged file brings any error at all out of these libraries, a Rust panic included."""
    try:
        yield
    except (TextnbError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise CorpusError(
            f"{source.name}: cannot be read as {kind} ({str(error) or type(error).__name__}). "
            "If it is damaged or has a password, open it and save a plain copy."
        ) from error
