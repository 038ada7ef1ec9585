"""One file's bytes: unpacked if need be, never past a limit, and with our errors."""

import gzip
import io
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from textnb import limits
from textnb.errors import CorpusError
from textnb.sources.decoding import MARK_MISFITS, MISFIT, decode, is_binary, mend

PART_SIZE = 4 * limits.MEGABYTE


@dataclass(frozen=True)
class Source:
    """A file, or what came down a pipe."""

    # Absolute, so that another process finds it.
    path: Path
    # As the user gave it, for ids and messages.
    name: str
    size: int
    # A pipe can be read only once, so its bytes are kept.
    piped: bytes | None = None

    @classmethod
    def named(cls, name: str) -> "Source":
        """Find a file, or drain a pipe. "-" is standard input."""
        with named_errors(name):
            path = absolute(name)
            if name == "-":
                data = read_up_to(limits.UNPACKED_SIZE, sys.stdin.buffer, name)
            elif stat.S_ISREG((status := path.stat()).st_mode):
                return cls(path, name, status.st_size)
            else:
                with path.open("rb") as stream:
                    data = read_up_to(limits.UNPACKED_SIZE, stream, name)
        return cls(path, name, 0, data)

    @property
    def packed(self) -> bool:
        return self.path.name.lower().endswith(".gz")

    @property
    def suffix(self) -> str:
        """The one that tells the format: ".csv" for "A.CSV.gz"."""
        return (self.path.with_suffix("") if self.packed else self.path).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with (
            named_errors(self.name),
            self.path.open("rb") if self.piped is None else io.BytesIO(self.piped) as raw,
        ):
            # Browsers unpack a download and keep its name.
            packed = self.packed and raw.read(2) == b"\x1f\x8b"
            raw.seek(0)
            yield cast(BinaryIO, gzip.GzipFile(fileobj=raw)) if packed else raw

    def read(self, limit: int) -> bytes:
        with self.open() as stream:
            return read_up_to(limit, stream, self.name)

    def text(self, encoding: str | None, limit: int = limits.DOCUMENT_SIZE) -> tuple[str, str | None]:
        """The whole file as text, and a warning if it has stray bytes."""
        text = decode(self.read(limit), encoding, errors=MARK_MISFITS)
        refuse_binary(text, self.name)
        return mend(text, self.name) if MISFIT in text else (text, None)


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """The text of a small file, such as a user dictionary."""
    return Source.named(os.fspath(path)).text(encoding)[0]


def absolute(name: str) -> Path:
    """The path that a name stands for. A shell leaves "~" alone in some places, such as after "="."""
    if not name:
        raise CorpusError("A path is empty. Name a file or a folder.")
    return Path(name if os.path.lexists(name) else os.path.expanduser(name)).absolute()  # noqa: PTH111


def read_up_to(limit: int, stream: BinaryIO, name: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(1 << 16):
        chunks.append(chunk)
        size += len(chunk)
        if size > limit:
            raise too_large(name, limit)
    return b"".join(chunks)


def too_large(place: str, limit: int, what: str = "it") -> CorpusError:
    return CorpusError(f"{place}: {what} is over the limit of {limit // limits.MEGABYTE} MB. Split it up.")


def refuse_binary(text: str, name: str) -> None:
    if is_binary(text):
        raise CorpusError(
            f"{name}: this is a binary file, not text. Save it as text, or, "
            "if it is UTF-16 with no byte-order mark, pass --encoding utf-16le."
        )


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    """Turn the system's errors on reading `name` into ours."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CorpusError(f"{name}: the .gz file is damaged or cut short. Copy it again.") from error
    except FileNotFoundError as error:
        raise CorpusError(f"{name}: no such file or folder. Check the path.") from error
    except OSError as error:
        raise CorpusError(f"{name}: cannot be read: {error.strerror or error}.") from error
