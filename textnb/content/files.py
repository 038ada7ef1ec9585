"""One file's bytes: unpacked if need be, never past a limit, and with our errors."""

import importlib
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, BinaryIO, NamedTuple

from textnb.content.decoding import MARK_MISFITS, MISFIT, decode, is_binary, mend
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.disk.paths import expanded
from textnb.errors import CorpusError, TextnbError

if TYPE_CHECKING:
    import zipfile

PART_SIZE = limits.MEGABYTE
_HEAD_SIZE, _SMALL, _CHUNK = 1024, 100_000, 1 << 16
# A compressed file's first bytes, and the module that unpacks it.
_PACKINGS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh\d1AY&SY": "bz2",
    rb"\xfd7zXZ\0": "lzma",
    rb"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
}
_PACKED = regex(b"|".join(b"(%s)" % start for start in _PACKINGS))
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "icon\r", "$recycle.bin", "@eadir"}


class Source(NamedTuple):
    """A file, a member of an archive, or what came down a pipe."""

    # Absolute, so that another process finds it. pathlib would take longer than reading a small file does.
    path: str
    # As the user gave it, for ids and messages.
    name: str
    size: int
    # The one that tells the format: ".csv" for "A.CSV.gz".
    suffix: str
    packed: bool
    # Its bytes, if they are in memory: those of a pipe or a member, or of a small file once `loaded`.
    content: bytes | None = None
    # Whether it can be read again from its path, as a pipe or a member cannot.
    on_disk: bool = True
    # How many archives lie around it.
    depth: int = 0

    @classmethod
    def at(cls, path: str, name: str, size: int, content: bytes | None = None) -> "Source":
        base = path.rpartition(os.sep)[2].lower()
        packed = base.endswith(_PACKED_SUFFIXES)
        stem, dot, suffix = (base.rpartition(".")[0] if packed else base).rpartition(".")
        return cls(path, name, size, dot + suffix if stem else "", packed, content, content is None)

    @classmethod
    def named(cls, name: str) -> "Source":
        """Find a file, or drain a pipe. "-" is standard input."""
        with named_errors(name):
            path = absolute(name)
            if name == "-":
                data = _read_up_to(limits.UNPACKED_SIZE, sys.stdin.buffer, name)
            elif stat.S_ISREG((status := path.stat()).st_mode):
                return cls.at(str(path), name, status.st_size)
            else:
                with path.open("rb") as stream:
                    data = _read_up_to(limits.UNPACKED_SIZE, stream, name)
        return cls.at(str(path), name, 0, data)

    @property
    def is_pipe(self) -> bool:
        return not self.on_disk and not self.depth

    @property
    def is_plain_file(self) -> bool:
        """Whether its bytes are at its path as they are, with no need to unpack them."""
        return self.on_disk and not self.packed

    def member(self, name: str, data: bytes) -> "Source":
        """A file inside this one. Its name has "/" between folders."""
        if self.depth >= limits.ARCHIVE_DEPTH:
            cause = f"archives are nested over the limit of {limits.ARCHIVE_DEPTH} deep"
            raise CorpusError(f"{self.name}: {cause}. Unpack it first.")
        inner = Source.at(name.rpartition("/")[2], f"{self.name}/{name}", len(data), data)
        return inner._replace(depth=self.depth + 1)

    def loaded(self) -> "Source":
        """A small file with its bytes, so that telling its format and reading it open it only once."""
        if not (self.is_plain_file and 0 < self.size <= _SMALL):
            return self
        return Source(self.path, self.name, self.size, self.suffix, False, self.read(_SMALL))

    def head(self) -> bytes:
        """Enough of the first bytes to tell the format by."""
        if self.content is not None and self.is_plain_file:
            return self.content[:_HEAD_SIZE]
        with self.open() as stream:
            return stream.read(_HEAD_SIZE)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with (
            named_errors(self.name),
            Path(self.path).open("rb") if self.content is None else io.BytesIO(self.content) as raw,
        ):
            # By its bytes, since browsers unpack a download and keep its name, and a pipe has no name.
            name = not self.is_plain_file and packing(raw.read(10))
            raw.seek(0)
            if not name:
                yield raw
                return
            import zlib

            module = importlib.import_module(name)
            own = getattr(module, "LZMAError", getattr(module, "ZstdError", zlib.error))
            try:
                yield module.open(raw)
            except (OSError, EOFError, own) as error:
                cause = "the compressed file is damaged or cut short"
                raise CorpusError(f"{self.name}: {cause}. Copy it again.") from error

    def read(self, limit: int) -> bytes:
        if not (self.is_plain_file and 0 < self.size <= limit):
            with self.open() as stream:
                return _read_up_to(limit, stream, self.name)
        if self.content is not None:
            return self.content
        try:
            with io.FileIO(self.path) as file:
                # Asking for one byte more shows in a single call whether it has grown.
                data = file.read(self.size + 1)
                return data if len(data) == self.size else data + file.readall()
        except OSError as error:
            raise unreadable(self.name, error) from error

    def text(self, encoding: str | None, limit: int = limits.DOCUMENT_SIZE) -> tuple[str, str | None]:
        """The whole file as text, and a warning if it has stray bytes."""
        text = decode(self.read(limit), encoding, errors=MARK_MISFITS)
        refuse_binary(text, self.name)
        return mend(text, self.name) if MISFIT in text else (text, None)


def packing(head: bytes) -> str | None:
    """The module that unpacks a file that begins so, if it is compressed."""
    match = _PACKED.match(head)
    return [*_PACKINGS.values()][match.lastindex - 1] if match and match.lastindex else None


def is_sealed(head: bytes) -> bool:
    """Whether a file that begins so is a message that only Dovecot can read."""
    return head.startswith((b"Dovecot-LZ4\r", b"CRYPTED\x03\x07"))


def is_clutter(name: str) -> bool:
    """What systems and programs put in a folder. Office keeps a "~$" file beside each open document."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """The text of a small file, such as a user dictionary."""
    return Source.named(os.fspath(path)).text(encoding)[0]


def absolute(name: str) -> Path:
    """The path that a name stands for. A shell leaves "~" alone in some places, such as after "="."""
    if not name:
        raise CorpusError("A path is empty. Name a file or a folder.")
    return (Path(name) if os.path.lexists(name) else expanded(name)).absolute()


def open_zip(data: bytes, name: str) -> "zipfile.ZipFile":
    """An archive, or an Office file, whose stated sizes are within the limits."""
    import zipfile

    # Each member has this mark, and counting them is far quicker than listing them.
    check_archive(name, data.count(b"PK\x01\x02"), 0)
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_archive(name, 0, sum(member.file_size for member in archive.infolist()))
    return archive


def check_archive(name: str, members: int, size: int) -> None:
    fix = "Split it up, or name the unpacked folder."
    if members > limits.ARCHIVE_MEMBERS:
        raise CorpusError(f"{name}: it has over the limit of {limits.ARCHIVE_MEMBERS:,} files. {fix}")
    if size > limits.UNPACKED_SIZE:
        raise too_large(name, limits.UNPACKED_SIZE, "once unpacked, it", fix)


def read_at_most(size: int, stream: IO[bytes]) -> bytes:
    """Asked for at once, all that memory would be set aside, however small the file."""
    chunks = []
    while size > 0 and (chunk := stream.read(min(size, _CHUNK))):
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


def _read_up_to(limit: int, stream: BinaryIO, name: str) -> bytes:
    if len(data := read_at_most(limit + 1, stream)) > limit:
        raise too_large(name, limit)
    return data


def too_large(place: str, limit: int, what: str = "it", fix: str = "Split it up.") -> CorpusError:
    return CorpusError(f"{place}: {what} is over the limit of {limit // limits.MEGABYTE} MB. {fix}")


def refuse_binary(text: str, name: str) -> None:
    if is_binary(text):
        # In UTF-16, every other byte of Latin text is zero, and so is one of each line break.
        head = text[:8000]
        fewer, more = sorted([head[0::2].count("\0"), head[1::2].count("\0")])
        wide = " If it is UTF-16 with no byte-order mark, pass --encoding utf-16le." * (more > 5 * fewer)
        raise CorpusError(f"{name}: this is a binary file, not text. Leave it out, or save it as text.{wide}")


def unreadable(name: str, error: OSError) -> CorpusError:
    if isinstance(error, FileNotFoundError):
        return CorpusError(f"{name}: no such file or folder. Check the path.")
    return CorpusError(f"{name}: cannot be read: {error.strerror or error}.")


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    """Turn the system's errors on reading `name` into ours."""
    try:
        yield
    except OSError as error:
        raise unreadable(name, error) from error


@contextmanager
def library_errors(source: Source, kind: str) -> Iterator[None]:
    """A damaged file brings any error at all out of the libraries that read it, a Rust panic included."""
    try:
        yield
    except (TextnbError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        raise CorpusError(
            f"{source.name}: cannot be read as {kind} ({str(error) or type(error).__name__}). "
            "If it is damaged or has a password, open it and save a plain copy."
        ) from error


@contextmanager
def one_file(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into an error that names it, so that a run can go on."""
    try:
        yield
    except TextnbError:
        raise
    except OSError as error:
        raise unreadable(name, error) from error
    except MemoryError:
        raise CorpusError(f"{name}: there is not enough memory to read it. Split it up.") from None
    except Exception as error:
        raise CorpusError(
            f"{name}: cannot be read ({type(error).__name__}: {error}). Open it and save a plain copy."
        ) from error
