"""What the sorter takes from inside a file: a digest to know it by, its kind, and some text."""

import hashlib
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from textnb.content.files import Source
from textnb.core import limits
from textnb.core.document import Document, RawDocument
from textnb.core.progress import Notice, Progress
from textnb.sources import formats

# Reading the whole of every picture and film would take hours.
_END_BYTES = 128 * 1024


class Content(NamedTuple):
    # One word, such as "image", or none.
    kind: str
    text: str
    # Whether an extra that is not installed would give the text.
    lacks: bool = False


def digest_of(path: Path) -> bytes:
    """Of the file's size and both its ends. An empty file has only its name to be known by."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        start = file.read(_END_BYTES) or os.fsencode(path.name)
        file.seek(max(size - _END_BYTES, _END_BYTES))
        return hashlib.sha256(b"%d:%s%s" % (size, start, file.read(_END_BYTES))).digest()[:16]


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
            format, text, problem, lacks = preview(source, limits.SORTED_TEXT, self._read_markup)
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
