"""The documents and corpora that a user names. `plan` turns them into parts."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from textnb.content.files import Source, absolute
from textnb.disk.paths import expanded
from textnb.errors import CorpusError
from textnb.sources.options import ReadOptions


class Inputs(NamedTuple):
    """Documents with no labels."""

    paths: tuple[str, ...]
    texts: tuple[str, ...] = ()
    lines: bool = False
    reading: ReadOptions = ReadOptions()
    # Whether a path may also be the id of a row, line or message, such as "reviews.csv:17" or "inbox.mbox#3".
    ids: bool = False

    @property
    def arriving(self) -> bool:
        """Whether the documents are lines from a pipe, each to be dealt with as soon as it comes."""
        return self.lines and not all(os.path.isfile(expanded(path)) for path in self.paths)  # noqa: PTH113


class Corpus(NamedTuple):
    """Labelled documents."""

    specs: Sequence[str]
    reading: ReadOptions = ReadOptions()

    @property
    def paths(self) -> tuple[str, ...]:
        """Where its documents are, unless they come with textnb."""
        return (*filter(None, map(location_of, self.specs)),)


class Unlabelled(NamedTuple):
    """Texts with no labels to learn from. A plain file has one on each line."""

    path: str
    reading: ReadOptions = ReadOptions()
    # Whether the file is also given as a corpus, and so is a table whatever its name.
    is_corpus: bool = False


def location_of(spec: str) -> str | None:
    """The path or URL that a corpus is read from. None for a starter set."""
    if names_imap(spec) or os.path.lexists(absolute(spec)):
        return spec
    return None if spec.startswith("starter:") else spec.partition("=")[2] or spec


def starter(spec: str, suffix: str) -> Source | None:
    """The file of "starter:NAME", among those that come with textnb and have this suffix."""
    if not spec.startswith("starter:") or os.path.lexists(spec):
        return None
    package = Path(__file__).absolute().parents[1]
    folder = package / "corpora" if (package / "corpora").is_dir() else package.parent / "corpora"
    files = {f"starter:{file.stem}": file for file in sorted(folder.glob(f"*{suffix}"))}
    if spec not in files:
        raise CorpusError(f"{spec}: no such starter corpus. Choose from {', '.join(files)}.")
    return Source.named(str(files[spec]))._replace(name=spec)


def names_imap(name: str) -> bool:
    if "://" not in name:
        return False
    from textnb.mailbox.imap_url import is_imap_url

    return is_imap_url(name)
