"""The documents and corpora that a command line names."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import click

from textnb.cli import options
from textnb.cli.watching import Watcher
from textnb.document import Document
from textnb.paths import expanded

if TYPE_CHECKING:
    from textnb.classifier.model import Model
    from textnb.classifier.settings import Settings
    from textnb.sources.parts import Notice, Part, Reading


@dataclass(frozen=True)
class _Typed:
    """Texts from the command line, as a part."""

    texts: tuple[str, ...]
    mail: bool
    size = 0

    def __iter__(self) -> Iterator[Document]:
        for number, text in enumerate(self.texts, 1):
            yield _as_read(Document(text, id=f"text:{number}"), self.mail)


@dataclass(frozen=True)
class _Lines:
    """A file or pipe in which each line is a document. A pipe can be read only once."""

    path: str
    reading: "Reading"
    size = 0
    mail = False

    def __iter__(self) -> Iterator["Document | Notice"]:
        from textnb.sources import read_lines

        for item in read_lines(self.path, self.reading):
            yield _as_read(item, self.reading.mail) if isinstance(item, Document) else item


def _as_read(document: Document, mail: bool) -> Document:
    if not mail:
        return document
    from textnb.sources.mail import parse_message

    return replace(parse_message(document.text.encode(errors="replace")), id=document.id)


class Inputs(NamedTuple):
    """Documents with no labels."""

    paths: tuple[str, ...]
    texts: tuple[str, ...]
    lines: bool

    @classmethod
    def of(cls, paths: tuple[str, ...], texts: tuple[str, ...], lines: bool) -> "Inputs":
        if not paths and not texts:
            if not lines and (sys.stdin is None or sys.stdin.isatty()):
                raise click.UsageError("Name a file or a folder, pipe text in, or give --text.")
            paths = ("-",)
        return cls(paths, texts, lines)

    @property
    def arriving(self) -> bool:
        """Whether the documents are lines from a pipe, each to be dealt with as soon as it comes."""
        return self.lines and not all(os.path.isfile(expanded(path)) for path in self.paths)  # noqa: PTH113

    def parts(self, reading: "Reading", mail: bool) -> list["Part"]:
        """Files first, then texts. With `mail`, each is read as a message."""
        reading = replace(reading, mail=mail)
        parts: list[Part] = []
        if self.lines:
            parts += [_Lines(path, reading) for path in self.paths]
        elif self.paths:
            from textnb.sources import input_parts

            parts += input_parts(self.paths, reading)
        return [*parts, _Typed(self.texts, mail)] if self.texts else parts


# Passes inputs=Inputs(...).
input_options = options.gathered(
    "inputs",
    Inputs.of,
    paths=click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.PATH),
    texts=click.option(
        "--text", "texts", type=options.WORDS, multiple=True, help="A document, typed here. May be repeated."
    ),
    lines=click.option("--lines", is_flag=True, help="Each line of the input is a document."),
)


def read_corpus(
    specs: Sequence[str], reading: "Reading", settings: "Settings"
) -> tuple[list["Part"], "Settings"]:
    """The parts of a labelled corpus, and the settings, which are for mail if the corpus is mail."""
    from textnb.jobs.feed import is_mail
    from textnb.sources import corpus_parts

    planned = [corpus_parts([spec], replace(reading, mail=settings.mail)) for spec in specs]
    if not settings.mail and is_mail([*chain(*planned)]):
        settings = replace(settings, mail=True)
        for n, spec in enumerate(specs):
            # A folder may also hold messages that do not look like mail. A pipe cannot be planned twice.
            stored = any(os.path.isdir(expanded(path)) for path in (spec, spec.partition("=")[2] or spec))  # noqa: PTH112
            if stored and not all(part.mail for part in planned[n] if part.size):
                planned[n] = corpus_parts([spec], replace(reading, mail=True))
    return [*chain(*planned)], settings


def train_on(
    specs: Sequence[str],
    reading: "Reading",
    settings: "Settings",
    watcher: Watcher,
    jobs: int | None,
    cluster: str | None = None,
) -> "Model":
    from textnb.jobs.counting import train_parts
    from textnb.jobs.feed import total_size

    parts, settings = read_corpus(specs, reading, settings)
    with watcher.bar("Training", total_size(parts)):
        return train_parts(parts, settings, watcher, jobs, cluster)
