"""From what the user typed to the parts that read it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from textnb.errors import CorpusError, MailError
from textnb.labels import checked_label
from textnb.progress import Notice
from textnb.sources import formats
from textnb.sources.decoding import codec_of, decode
from textnb.sources.files import Source, absolute
from textnb.sources.folders import (
    Found,
    LooseFile,
    bundle,
    joined,
    mailbox_parts,
    plan_file,
    visible_entries,
    walk,
)
from textnb.sources.parts import Part, ReadOptions


def corpus_parts(specs: Sequence[str], reading: ReadOptions) -> list[Part]:
    """Labelled documents, from folders of label folders, tables, "LABEL=PATH" and "starter:NAME"."""
    _check_encoding(reading)
    return bundle((found for spec in specs for found in _corpus(spec, reading)), reading)


def input_parts(paths: Sequence[str], reading: ReadOptions) -> list[Part]:
    """Documents to classify, in order. What cannot be read is a failure notice in its place."""
    _check_encoding(reading)
    found: list[Found] = []
    for path in paths:
        try:
            found += _location(path, None, reading)
        except (CorpusError, MailError) as error:
            found.append(Notice("failure", str(error)))
    return bundle(found, reading)


def _check_encoding(reading: ReadOptions) -> None:
    """Refuse an unknown encoding once, not for each file."""
    codec_of(b"", reading.encoding)


def _corpus(spec: str, reading: ReadOptions) -> Iterable[Found]:
    if _is_imap_url(spec):
        raise CorpusError("A mail folder has no labels. Give it one, as in spam=imaps://user@host/Junk.")
    path = absolute(spec)
    if not os.path.lexists(path):
        if spec.startswith("starter:"):
            return _labelled_rows(_starter(spec), ReadOptions())
        if "=" in spec:
            name, _, location = spec.partition("=")
            if not (label := checked_label(name, spec)) or not location:
                raise CorpusError(f"{spec}: the label or the path is missing. Write LABEL=PATH.")
            return _location(location, label, reading)
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        return _label_folders(path, spec, reading)
    source = Source.named(spec)
    if source.suffix in formats.DOCUMENTS or LooseFile(source, None, table=False).is_mail(ReadOptions()):
        raise CorpusError(f"{spec}: this file has no labels. Give it one with LABEL={spec}.")
    return _labelled_rows(source, reading)


def _labelled_rows(source: Source, reading: ReadOptions) -> list[Part]:
    from textnb.sources.tabular.rows import table_parts

    return table_parts(source, reading, None, labelled=True)


def _is_imap_url(name: str) -> bool:
    if "://" not in name:
        return False
    from textnb.sources.mail.imap import is_imap_url

    return is_imap_url(name)


def _starter(spec: str) -> Source:
    package = Path(__file__).absolute().parents[1]
    folder = package / "corpora" if (package / "corpora").is_dir() else package.parent / "corpora"
    files = {f"starter:{file.stem}": file for file in sorted(folder.glob("*.tsv"))}
    if spec not in files:
        raise CorpusError(f"{spec}: no such starter corpus. Choose from {', '.join(files)}.")
    return Source.named(str(files[spec]))._replace(name=spec)


def _label_folders(folder: Path, name: str, reading: ReadOptions) -> Iterator[Found]:
    from textnb.sources.mail.folders import is_maildir

    entries = visible_entries(folder, name)
    names = [entry.name for entry in entries if os.path.isdir(entry)]  # noqa: PTH112
    if not names or is_maildir(folder):
        raise CorpusError(
            f"{name}: this folder has no sub-folder for each label. Make those, or name its files, "
            f"or give all of it one label with LABEL={name}."
        )
    yield Notice("info", f"{name}: text from the files, label from the sub-folder ({len(names):,} of them).")
    if loose := sorted({entry.name for entry in entries} - {*names}):
        more = f" and {len(loose) - 1:,} more files" if len(loose) > 1 else ""
        yield Notice("warning", f"{name}: left out, as in no label's folder: {loose[0]}{more}.")
    if {"train", "test"} <= {*names}:
        yield Notice(
            "warning",
            f"{name}: 'train' and 'test' are taken for labels. Did you mean {joined(name, 'train')}?",
        )
    # An archive made on Chinese Windows unpacks to names in GBK. Together they tell more than each alone.
    spelled = decode(b" ".join(os.fsencode(entry) + b"/" for entry in names)).split("/")
    for entry, spelling in zip(names, spelled, strict=False):
        place = joined(name, entry)
        label = checked_label(entry if entry.isprintable() else spelling, place)
        found = list(walk(folder / entry, place, label, reading)) if label else []
        yield from found or [
            Notice("warning", f"{place}: left out, as it has no {'files' if label else 'name'}.")
        ]


def _location(name: str, label: str | None, reading: ReadOptions) -> Iterable[Found]:
    """A folder, file or mailbox whose documents all get one label, or none."""
    if _is_imap_url(name):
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
    source = Source.named(name)
    file = LooseFile(source, label, _is_table(source, reading))
    if label is None or source.suffix in formats.DOCUMENTS or file.is_mail(reading):
        return plan_file(file, reading)
    if file.table:
        return file.table_parts(reading)
    return _lines_or_article(file, label, reading)


def _is_table(source: Source, reading: ReadOptions) -> bool:
    if source.suffix in formats.TABLES + formats.DOCUMENTS:
        return source.suffix in formats.TABLES
    if reading.text_columns or source.piped is not None:
        return bool(reading.text_columns)
    with source.open() as stream:
        return stream.read(20).removeprefix(b"\xef\xbb\xbf").startswith(b"__label__")


def _lines_or_article(file: LooseFile, label: str, reading: ReadOptions) -> Iterable[Found]:
    from textnb.sources.streams import TextFile
    from textnb.sources.tabular.rows import line_parts

    text, head = TextFile.inspect(file.source, reading.encoding)
    name = file.source.name
    if not head.strip():
        return [file]
    if sign := _sign_of_prose(head):
        how = "For a document a line, start with one line of 'text' and name the file .tsv."
        return [
            Notice("info", f"{name}: read as one document labelled {label!r}, as it has {sign}. {how}"),
            file,
        ]
    how = "To make it one document, name its folder instead."
    return line_parts(
        text, label, Notice("info", f"{name}: each line is a document labelled {label!r}. {how}")
    )


def _sign_of_prose(head: str) -> str | None:
    """What shows that these lines make one text, if anything does."""
    lines = head.strip("\r\n").rstrip().split("\n")[:1000]
    lengths = sorted(len(line.rstrip()) for line in lines if line.strip())
    if head.lstrip()[:9].lower().startswith(("<html", "<!doctype")):
        return "HTML markup"
    if len(lengths) < 0.9 * len(lines):
        return "blank lines between paragraphs"
    if sum(line.startswith(("\u3000", "  ")) for line in lines) > len(lines) / 3:
        return "indented paragraphs"
    if len(lengths) > 2 and 60 <= lengths[-1] <= 100 and lengths[len(lengths) // 2] > 0.85 * lengths[-1]:
        return "lines wrapped at one width"
    return None
