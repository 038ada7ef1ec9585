"""What a file holds, as far as the sorter needs it."""

from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from textnb.content.files import Source
from textnb.core import limits
from textnb.core.document import Document, RawDocument
from textnb.core.progress import Notice, Progress
from textnb.sorting.memory import Content
from textnb.sources import formats
from textnb.sources.documents.scans import has_words

# The kinds of file that OCR reads.
SCAN_KINDS = ("pdf", "image")
_WITHOUT_OCR = (
    'Scans and pictures are judged by name alone. The "ocr" extra reads them, in Chinese and English. '
    'In the textnb checkout, run: pip install ".[ocr]"'
)


class ContentReader:
    """A file whose text cannot be had has none. Each missing extra is told of only once."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._told = progress, set[str]()

    @cached_property
    def _read_markup(self) -> Callable[[RawDocument], Document]:
        from textnb.model.settings import Settings

        return Settings().featurizer().read

    def content(self, path: Path, *, ocr: bool) -> Content:
        from textnb.sources.preview import Preview, preview

        source = Source.at(str(path), path.name, path.stat().st_size)
        found = Preview(formats.format_of(source), "")
        if source.size <= limits.SORTED_SIZE:
            found = preview(source, limits.SORTED_TEXT, self._read_markup, ocr=ocr)
        format, text, problem, lacks, needs_ocr = found
        # "an image" and "a Word file" give "image" and "word".
        kind = "" if format.kind == "text" else format.name.removesuffix(" file").split()[-1].lower()
        if lacks and (kind == "image" or (kind == "pdf" and find_spec("pypdfium2"))):
            # Such a file waits for the extra, and is not tried again by each run.
            self._tell_once(Notice("note", _WITHOUT_OCR))
            return Content(kind, "")
        if lacks:
            self._tell_once(Notice("warning", f"Some files are judged by name alone. {problem}"))
        elif problem and format.kind != "unread":
            self._progress.tell(Notice("warning", f"{problem} It is judged by its name alone."))
        if kind in SCAN_KINDS and not has_words(text):
            text = ""
        # By bytes, since a Chinese character says about as much as three letters.
        start = text.strip().encode(errors="replace")[: limits.SORTED_TEXT].decode(errors="ignore")
        return Content(kind, start, lacks, scanned=kind in SCAN_KINDS and not needs_ocr)

    def _tell_once(self, notice: Notice) -> None:
        if notice.kind not in self._told:
            self._told.add(notice.kind)
            self._progress.tell(notice)
