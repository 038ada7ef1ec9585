"""From what the user named to the parts that read it. All the text commands' documents come through `plan`.

The readers of corpora and of lines are imported late, so that classifying a plain file loads neither.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from string import digits

from textnb.content.decoding import codec_of
from textnb.content.files import Source, absolute
from textnb.content.parts import Item, Part, total_size
from textnb.core.document import Document, RawDocument
from textnb.core.labels import checked_label
from textnb.core.progress import Notice
from textnb.disk.paths import expanded
from textnb.errors import CorpusError, MailError
from textnb.sources import formats
from textnb.sources.archives import file_or_members
from textnb.sources.folders import (
    Found,
    LooseFile,
    bundle,
    divided,
    is_table,
    loose_files,
    mailbox_parts,
    walk,
)
from textnb.sources.inputs import Corpus, Inputs, Unlabelled, location_of, names_imap
from textnb.sources.options import ReadOptions
from textnb.sources.transcripts import holds_rows

# One stray message in a corpus of texts does not make it mail.
_MAIL_SHARE = 0.05


def plan(named: Inputs | Corpus | Unlabelled) -> list[Part]:
    """The parts, in order. Among inputs, a path that cannot be read is a failure notice and no error."""
    reading = named.reading
    if reading.encoding:
        # Refuse an unknown encoding once, not for each file.
        codec_of(b"", reading.encoding)
    if isinstance(named, Inputs):
        return bundle(_inputs(named), reading)
    if isinstance(named, Corpus):
        return bundle((found for spec in named.specs for found in _corpus(spec, reading)), reading)
    reading = replace(reading, unlabelled_only=True)
    return bundle(_unlabelled(named.path, reading, is_corpus=named.is_corpus), reading)


def plan_text_or_mail(corpus: Corpus) -> tuple[list[Part], bool]:
    """Like `plan`, and whether the corpus is mail, as which all its files are then read."""
    planned = [plan(Corpus([spec], corpus.reading)) for spec in corpus.specs]
    if mail := is_mail([*chain(*planned)]):
        for n, spec in enumerate(corpus.specs):
            # A folder may also hold messages that do not look like mail. A pipe cannot be planned twice.
            stored = (location := location_of(spec)) and os.path.isdir(absolute(location))  # noqa: PTH112
            if stored and not all(part.mail for part in planned[n] if part.size):
                planned[n] = plan(Corpus([spec], replace(corpus.reading, mail=True)))
    return [*chain(*planned)], mail


def is_mail(parts: Sequence[Part]) -> bool:
    return total_size(part for part in parts if part.mail) > _MAIL_SHARE * total_size(parts)


def check_exists(name: str) -> None:
    """Raise for a mistyped path, without using up a pipe."""
    if not (name == "-" or names_imap(name) or os.path.lexists(absolute(name))):
        file_or_members(name)


def _inputs(inputs: Inputs) -> Iterator[Found]:
    """Files first, then texts."""
    for path in inputs.paths:
        if inputs.ids and _is_id(path):
            yield _Named(path, inputs)
        elif inputs.lines:
            yield _Lines(path, inputs.reading)
        else:
            try:
                yield from _location(path, None, inputs.reading)
            except (CorpusError, MailError) as error:
                yield Notice("failure", str(error), place=path)
    if inputs.texts:
        yield _TypedTexts(inputs.texts, inputs.reading.mail)


def _corpus(spec: str, reading: ReadOptions) -> Iterable[Found]:
    """A corpus that holds its labels, or "LABEL=PATH"."""
    from textnb.sources.corpora import labelled_at

    if names_imap(spec):
        raise CorpusError("A mail folder has no labels. Give it one, as in spam=imaps://user@host/Junk.")
    if "=" not in spec or spec.startswith("starter:") or os.path.lexists(absolute(spec)):
        return labelled_at(spec, reading)
    name, _, location = spec.partition("=")
    if not (label := checked_label(name, spec)) or not location:
        raise CorpusError(f"{spec}: the label or the path is missing. Write LABEL=PATH.")
    return _location(location, label, reading)


def _unlabelled(name: str, reading: ReadOptions, *, is_corpus: bool) -> Iterable[Found]:
    from textnb.sources.corpora import unlabelled_lines

    file = _file_or_found(name, None, reading)
    if not isinstance(file, LooseFile):
        return file
    plain = formats.format_of(file.source).kind == "text"
    if file.is_mail(reading) or not (plain or file.table):
        return divided(file, reading)
    if (
        is_corpus
        or _is_table(file.source, replace(reading, text_columns=()))
        or holds_rows(file.source, by_line=True)
    ):
        return file.table_parts(reading)
    return unlabelled_lines(name, file.source, reading)


def _location(name: str, label: str | None, reading: ReadOptions) -> Iterable[Found]:
    """A folder, file or mailbox whose documents all get one label, or none."""
    file = _file_or_found(name, label, reading)
    if not isinstance(file, LooseFile):
        return file
    kind = formats.format_of(file.source).kind
    if label is None or kind in ("document", "unread") or file.is_mail(reading):
        return divided(file, reading)
    if file.table or holds_rows(file.source, by_line=True):
        return file.table_parts(reading)
    from textnb.sources.corpora import lines_or_article

    return lines_or_article(file, label, reading)


def _file_or_found(name: str, label: str | None, reading: ReadOptions) -> LooseFile | Iterable[Found]:
    """One file, or else what a folder, an archive or a mailbox holds."""
    if names_imap(name):
        return mailbox_parts(name, label, force=True) or ()
    path = absolute(name)
    if name != "-" and os.path.isdir(path):  # noqa: PTH112
        return list(walk(path, name, label, reading)) or [
            Notice("warning", f"{name}: there is nothing in it.")
        ]
    if reading.mail and (name == "-" or not os.path.isfile(path)):  # noqa: PTH113
        mail = mailbox_parts(name, label, force=True)
        if mail is not None:
            return mail
    source = file_or_members(name)
    if not isinstance(source, Source):
        return loose_files(source, label)
    return LooseFile(source, label, _is_table(source, reading))


def _is_table(source: Source, reading: ReadOptions) -> bool:
    if (table := is_table(source)) or formats.format_of(source).kind != "text":
        return table
    if reading.text_columns or source.is_pipe:
        return bool(reading.text_columns)
    return source.head().removeprefix(b"\xef\xbb\xbf").startswith(b"__label__")


@dataclass(frozen=True)
class _TypedTexts:
    """Texts from the command line, as a part."""

    texts: tuple[str, ...]
    mail: bool
    size = 0

    def __iter__(self) -> Iterator[Item]:
        for number, text in enumerate(self.texts, 1):
            yield _as_read(Document(text, id=f"text:{number}"), self.mail)


@dataclass(frozen=True)
class _Lines:
    """A file or pipe in which each line is a document. A pipe can be read only once."""

    path: str
    reading: ReadOptions
    size = 0
    mail = False

    def __iter__(self) -> Iterator[Item]:
        from textnb.sources.documents.lines import read_lines

        for item in read_lines(self.path, self.reading):
            yield _as_read(item, self.reading.mail) if isinstance(item, Document) else item


def _as_read(document: Document, mail: bool) -> Item:
    return RawDocument(document.text.encode(errors="replace"), document.id) if mail else document


def _is_id(path: str) -> bool:
    return bool(re.fullmatch(r".+[:#]\d+", path)) and not os.path.lexists(expanded(path))


@dataclass(frozen=True)
class _Named:
    """The one document that has an id, as a part."""

    id: str
    inputs: Inputs
    size = 0
    mail = False

    def __iter__(self) -> Iterator[Item]:
        id, file = self.id, self.id.rstrip(digits)[:-1]
        # A starter set can only be a corpus, and the lines of a plain file have ids only under a label.
        ways: list[Inputs | Corpus] = [
            self.inputs._replace(paths=(file,), texts=(), ids=False),
            *(Corpus([spec], self.inputs.reading) for spec in (file, f"any={file}")),
        ]
        failures = []
        for way in ways:
            with suppress(CorpusError):
                for item in chain(*plan(way)):
                    if not isinstance(item, Notice):
                        if item.id == id:
                            yield item
                            return
                    elif item.kind == "failure" and item.place in (file, id):
                        failures.append(item)
        missing = Notice(
            "failure", f"{id}: no document starts there. Give an id as classify or a report shows it."
        )
        yield missing if file.startswith("starter:") or not failures else failures[0]
