"""What a file holds, as far as the sorter needs it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from textnb.content.files import Source
from textnb.core import limits
from textnb.core.document import Document, RawDocument
from textnb.core.progress import Notice, Progress
from textnb.sorting.memory import Content
from textnb.sources import formats


class ContentReader:
    """A file whose text cannot be had has none. A missing extra is warned of only once."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._warned = progress, False

    @cached_property
    def _read_markup(self) -> Callable[[RawDocument], Document]:
        from textnb.model.settings import Settings

        return Settings().featurizer().read

    def content(self, path: Path) -> Content:
        from textnb.sources.preview import preview

        source = Source.at(str(path), path.name, path.stat().st_size)
        format, text, problem, lacks = formats.format_of(source), "", None, False
        if source.size <= limits.SORTED_SIZE and format.kind != "archive":
            format, text, problem, lacks = preview(source, limits.SORTED_TEXT, self._read_markup)[:4]
        if lacks and not self._warned:
            self._warned = True
            self._progress.tell(Notice("warning", f"Some files are judged by name alone. {problem}"))
        elif problem and not lacks and format.kind != "unread":
            self._progress.tell(Notice("warning", f"{problem} It is judged by its name alone."))
        # "an image" and "a Word file" give "image" and "word".
        kind = "" if format.kind == "text" else format.name.removesuffix(" file").split()[-1].lower()
        # By bytes, since a Chinese character says about as much as three letters.
        start = (
            b"" if format.kind == "archive" else text.strip().encode(errors="replace")[: limits.SORTED_TEXT]
        )
        return Content(kind, start.decode(errors="ignore"), lacks)
