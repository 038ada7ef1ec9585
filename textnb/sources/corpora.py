"""Texts to learn from: a table, a starter set, a folder or archive of label folders, and a file of lines."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from textnb.content.decoding import decode_names
from textnb.content.files import Source, absolute
from textnb.content.parts import Filtered, Part
from textnb.core.labels import checked_label
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.mailbox.files import is_maildir
from textnb.sources import formats
from textnb.sources.archives import file_or_members, only_table
from textnb.sources.folders import (
    Found,
    LooseFile,
    bundle,
    divided,
    is_table,
    joined,
    loose_files,
    visible_entries,
    walk,
)
from textnb.sources.inputs import starter
from textnb.sources.options import ReadOptions
from textnb.sources.streams import TextFile
from textnb.sources.tabular.rows import line_parts, table_parts
from textnb.sources.takeout import is_takeout, labelled_by_gmail

_ABOUT = regex(r"readme|licen[cs]e|说明", re.IGNORECASE)


def labelled_at(name: str, reading: ReadOptions) -> Iterable[Found]:
    """A corpus that holds its own labels."""
    if source := starter(name, ".tsv"):
        return _table_corpus(source, ReadOptions())
    if os.path.isdir(path := absolute(name)):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        return _folder_corpus(path, name, reading)
    found = file_or_members(name)
    return (
        _table_corpus(found, reading) if isinstance(found, Source) else _archive_corpus(name, found, reading)
    )


def _table_corpus(source: Source, reading: ReadOptions) -> Iterable[Found]:
    kind, name = formats.format_of(source).kind, source.name
    if is_takeout(source.head()):
        how = Notice(
            "info", f"{name}: spam and ham from Gmail's labels. Deleted mail and drafts are left out."
        )
        reading = replace(reading, mail=True)
        parts = bundle(divided(LooseFile.of(source, None), reading), reading)
        return [how, *(Filtered(part, labelled_by_gmail) for part in parts)]
    if (kind == "document" and not is_table(source)) or LooseFile.of(source, None).is_mail(ReadOptions()):
        raise CorpusError(f"{name}: this file has no labels. Give it one with LABEL={name}.")
    return table_parts(source, reading, None, labelled=True)


def _folder_corpus(folder: Path, name: str, reading: ReadOptions) -> Iterator[Found]:
    entries = visible_entries(folder, name)
    names = [entry.name for entry in entries if os.path.isdir(entry)]  # noqa: PTH112
    if not names or is_maildir(folder):
        raise _no_label_folders(name, "folder")
    loose = sorted({entry.name for entry in entries} - {*names})
    return _label_folders(
        name, names, loose, lambda sub, label: walk(folder / sub, joined(name, sub), label, reading)
    )


def _archive_corpus(name: str, found: Sequence[Source | Notice], reading: ReadOptions) -> Iterator[Found]:
    """Label folders or one table, however many folders are wrapped around them."""
    notices = [item for item in found if isinstance(item, Notice)]
    files = [item for item in found if isinstance(item, Source)]
    if not files:
        raise CorpusError(notices[0].message)
    yield from notices
    if mailboxes := [file for file in files if "Takeout/" in file.name and is_takeout(file.head())]:
        yield from (found for file in mailboxes for found in _table_corpus(file, reading))
        return
    levels = zip(*(file.name.split("/")[:-1] for file in files), strict=False)
    top = "/".join(names[0] for names in takewhile(lambda names: len({*names}) == 1, levels))
    folders: dict[str, list[Source]] = {}
    loose: dict[str, Source] = {}
    for file in files:
        first, slash, _ = file.name[len(top) + 1 :].partition("/")
        if slash:
            folders.setdefault(first, []).append(file)
        elif formats.format_of(file).kind == "table" or not _ABOUT.match(first):
            loose[first] = file
    tables = [file for file in loose.values() if is_table(file)]
    if {"cur", "new"} <= {*folders}:
        raise _no_label_folders(name, "Maildir")
    if len(folders) > 1:
        yield from _label_folders(
            top, [*folders], [*loose], lambda sub, label: loose_files(folders[sub], label)
        )
    elif tables or (len(loose) == 1 and not folders):
        yield from _table_corpus(only_table(name, tables or [loose.popitem()[1]]), reading)
    elif folders:
        yield from _archive_corpus(name, folders.popitem()[1], reading)
    else:
        raise _no_label_folders(name, "archive")


def _no_label_folders(name: str, what: str) -> CorpusError:
    return CorpusError(
        f"{name}: this {what} has no sub-folder for each label. Make those, or name its files, "
        f"or give all of it one label with LABEL={name}."
    )


def _label_folders(
    name: str, names: list[str], loose: list[str], files_of: Callable[[str, str], Iterable[Found]]
) -> Iterator[Found]:
    """`files_of` takes a sub-folder's name and its label."""
    yield Notice("info", f"{name}: text from the files, label from the sub-folder ({len(names):,} of them).")
    if loose:
        more = f" and {len(loose) - 1:,} more files" if len(loose) > 1 else ""
        yield Notice("warning", f"{name}: left out, as in no label's folder: {loose[0]}{more}.")
    if {"train", "test"} <= {*names}:
        yield Notice(
            "warning",
            f"{name}: 'train' and 'test' are taken for labels. Did you mean {joined(name, 'train')}?",
        )
    # An archive made on Chinese Windows unpacks to names in GBK.
    spelled = decode_names([entry.encode(errors="surrogateescape") for entry in names])
    for entry, spelling in zip(names, spelled, strict=True):
        place = joined(name, entry)
        label = checked_label(spelling, place)
        found = list(files_of(entry, label)) if label else []
        yield from found or [
            Notice("warning", f"{place}: left out, as it has no {'files' if label else 'name'}.")
        ]


def unlabelled_lines(name: str, source: Source, reading: ReadOptions) -> list[Part]:
    text = TextFile.inspect(source, reading.encoding)[0]
    return line_parts(text, None, Notice("info", f"{name}: each line is an unlabelled text."))


def lines_or_article(file: LooseFile, label: str, reading: ReadOptions) -> Iterable[Found]:
    """A plain file under one label is a document a line, unless it looks like prose."""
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
