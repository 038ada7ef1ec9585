"""Pictures and scanned PDFs: whether OCR is run on one, and the cache that spares a second run."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path

from textnb.content.files import Source, library_errors
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.disk.paths import user_folder
from textnb.disk.writing import write_file
from textnb.errors import CorpusError, MissingExtraError
from textnb.sources import formats
from textnb.sources.documents import ocr
from textnb.sources.isolation import isolated

# In UTF-8, where a Chinese character counts as three.
_LEAST_LETTERS = 40
# PDF never compresses or encrypts the heading of a picture.
_PICTURE = regex(rb"/Subtype\s*/Image")
_skipped: ContextVar[list[str] | None] = ContextVar("skipped", default=None)
# A folder of photos would repeat it a thousand times, so only the first error has it.
_advice = iter(
    [' It reads Chinese and English scans and pictures. In the textnb checkout, run: pip install ".[ocr]"']
)


@contextmanager
def skipping_ocr() -> Iterator[list[str]]:
    """Within the block, a scan that is not in the cache has no text, and its name is added to the list."""
    names: list[str] = []
    token = _skipped.set(names)
    try:
        yield names
    finally:
        _skipped.reset(token)


def read_picture(source: Source, encoding: str | None) -> Iterator[str]:
    _require_extra(f"{source.name}: this is an image. Reading that binary file")
    yield _text(source, source.read(limits.UNPACKED_SIZE), is_pdf=False)


def has_words(text: str) -> bool:
    """Whether it is more than a photo's sign, or the "Scanned with CamScanner" on each page of a scan."""
    lines = {"".join(filter(str.isalpha, line)) for line in text[: limits.SORTED_TEXT].splitlines()}
    return len("".join(lines).encode()) >= _LEAST_LETTERS


def is_scan(data: bytes, text_layer: str) -> bool:
    """With no OCR, a few words are better than none."""
    return not text_layer or (not has_words(text_layer) and has_ocr() and bool(_PICTURE.search(data)))


def read_scan(source: Source, data: bytes) -> str:
    """The first page of a PDF."""
    _require_extra(f"{source.name}: the PDF has no text. Reading it as a scan")
    return _text(source, data, is_pdf=True)


def has_ocr() -> bool:
    """Whether the extra is installed. It is not imported: that takes seconds, and sets up logging."""
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def _require_extra(purpose: str) -> None:
    if not has_ocr():
        raise MissingExtraError(f'{purpose} needs OCR, from the "ocr" extra.{next(_advice, "")}')


def _text(source: Source, data: bytes, *, is_pdf: bool) -> str:
    entry = _CacheEntry(data)
    if (cached := entry.read()) is not None:
        return cached
    if (skipped := _skipped.get()) is not None:
        skipped.append(source.name)
        return ""
    with library_errors(source, formats.format_of(source).name):
        try:
            text = isolated(ocr.first_page, data, is_pdf)
        except ChildProcessError:
            raise CorpusError(
                f"{source.name}: the file is damaged, or OCR on it goes over the limit of "
                f"{limits.PDF_MEMORY // limits.MEGABYTE:,} MB of memory. Save a smaller copy."
            ) from None
    if isinstance(text, ocr.Refusal):
        raise CorpusError(f"{source.name}: {text.reason}")
    entry.write(text)
    return text


class _CacheEntry:
    """The text of one content, in a file of the user's cache folder. A cache that fails only costs time.

    Half of the content's hash names the file, and the other half is the key that its text is encrypted
    with. So a scan that was deleted, or that a model forgot, leaves no words that can be read without it.
    """

    def __init__(self, content: bytes) -> None:
        digest = hashlib.sha512(content).digest()
        self._path = user_folder("XDG_CACHE_HOME", "~/.cache") / "ocr" / digest[:32].hex()
        self._key = digest[32:]

    def read(self) -> str | None:
        try:
            # zlib's checksum shows an entry that is damaged.
            return zlib.decompress(self._crypt(self._path.read_bytes())).decode()
        except (OSError, zlib.error):
            return None

    def write(self, text: str) -> None:
        folder = self._path.parent
        with suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            write_file(self._path, self._crypt(zlib.compress(text.encode())), mode=0o600)
            with os.scandir(folder) as found:
                entries = [*found]
            if len(entries) > limits.CACHED_SCANS:
                entries.sort(key=lambda entry: entry.stat().st_mtime_ns)
                for entry in entries[: -limits.CACHED_SCANS]:
                    Path(entry).unlink()

    def _crypt(self, data: bytes) -> bytes:
        """Encrypt or decrypt, with SHAKE-256 as a stream cipher."""
        stream = hashlib.shake_256(self._key).digest(len(data))
        return bytes(a ^ b for a, b in zip(data, stream, strict=True))
