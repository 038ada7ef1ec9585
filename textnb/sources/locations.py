"""From what the user typed to the parts that read it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from textnb.content.decoding import codec_of, decode_names
from textnb.content.files import Source, absolute
from textnb.content.parts import Part
from textnb.core.labels import checked_label
from textnb.core.progress import Notice
from textnb.errors import CorpusError, MailError, listed
from textnb.sources import formats
from textnb.sources.folders import (
    Found,
    LooseFile,
    bundle,
    joined,
    mailbox_parts,
    members,
    plan_file,
    visible_entries,
    walk,
)
from textnb.sources.options import ReadOptions

_ABOUT = re.compile(r"readme|licen[cs]e|说明", re.IGNORECASE)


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


def location_of(spec: str) -> str | None:
    """The path or URL that a corpus is read from. None for a starter set."""
    if _is_imap_url(spec) or os.path.lexists(absolute(spec)):
        return spec
    return None if spec.startswith("starter:") else spec.partition("=")[2] or spec


def check_exists(name: str) -> None:
    """Raise for a mistyped path, without using up a pipe."""
    if not (name == "-" or _is_imap_url(name) or os.path.lexists(absolute(name))):
        files_at(name)


def unlabelled_parts(name: str, reading: ReadOptions, *, is_corpus: bool) -> list[Part]:
    """Texts to learn from. A plain file has one on each line, unless it is also a corpus, and so a table."""
    from textnb.sources.streams import TextFile
    from textnb.sources.tabular.rows import line_parts

    reading = replace(reading, unlabelled_only=True)
    file = _file_or_found(name, None, reading)
    if not isinstance(file, LooseFile):
        return bundle(file, reading)
    plain = formats.format_of(file.source).kind == "text"
    if file.is_mail(reading) or not (plain or file.table):
        return bundle(plan_file(file, reading), reading)
    if is_corpus or is_table(file.source, replace(reading, text_columns=())):
        return file.table_parts(reading)
    text = TextFile.inspect(file.source, reading.encoding)[0]
    return line_parts(text, None, Notice("info", f"{name}: each line is an unlabelled text."))


def files_at(name: str) -> list[Source]:
    """The identified file, or those in it if it is an archive."""
    found = _file_or_members(name)
    return [found] if isinstance(found, Source) else [f.source for f in found if isinstance(f, LooseFile)]


def table_at(name: str) -> Source:
    """A file to read as a table, or the one table in an archive."""
    files = files_at(name)
    tables = [file for file in files if formats.format_of(file).kind == "table"]
    source = _only_table(name, tables or files)
    if formats.format_of(source).kind == "unread":
        raise formats.unread(source)
    return source


def _only_table(name: str, tables: list[Source]) -> Source:
    if not tables:
        raise CorpusError(f"{name}: there is no table in it. Check that it is the right file.")
    if len(tables) > 1:
        names = listed(table.name.rpartition("/")[2] for table in tables)
        raise CorpusError(f"{name}: it has several tables ({names}). Name one, as in {tables[0].name}.")
    return tables[0]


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
        return _folder_corpus(path, spec, reading)
    found = _file_or_members(spec)
    return (
        _labelled_rows(found, reading) if isinstance(found, Source) else _archive_corpus(spec, found, reading)
    )


def _file_or_members(name: str) -> Source | list[LooseFile | Notice]:
    """An identified file, or the files of an archive. A name may lead into one: "data.zip/train"."""
    if name == "-" or os.path.lexists(absolute(name)) or not (archive := _archive_around(name)):
        source = formats.identified(Source.named(name))
        return members(source, None) if formats.format_of(source).kind == "archive" else source
    inner = f"{archive.name}/{Path(name).relative_to(archive.name).as_posix()}"
    found = []
    for item in members(archive, None):
        if isinstance(item, LooseFile) and item.source.name == inner:
            return item.source
        place = item.message if isinstance(item, Notice) else item.source.name
        if place.startswith((f"{inner}/", f"{inner}:")):
            found.append(item)
    if not found:
        raise CorpusError(f"{name}: no such file or folder in {archive.name}. Check the path.")
    return found


def _archive_around(name: str) -> Source | None:
    for parent in Path(name).parents:
        if os.path.isfile(absolute(str(parent))):  # noqa: PTH113
            source = formats.identified(Source.named(str(parent)))
            return source if formats.format_of(source).kind == "archive" else None
    return None


def _labelled_rows(source: Source, reading: ReadOptions) -> list[Part]:
    from textnb.sources.tabular.rows import table_parts

    kind, name = formats.format_of(source).kind, source.name
    if kind == "unread":
        raise formats.unread(source)
    if kind == "document" or LooseFile.of(source, None).is_mail(ReadOptions()):
        raise CorpusError(f"{name}: this file has no labels. Give it one with LABEL={name}.")
    return table_parts(source, reading, None, labelled=True)


def _is_imap_url(name: str) -> bool:
    if "://" not in name:
        return False
    from textnb.mailbox.imap_connection import is_imap_url

    return is_imap_url(name)


def _starter(spec: str) -> Source:
    package = Path(__file__).absolute().parents[1]
    folder = package / "corpora" if (package / "corpora").is_dir() else package.parent / "corpora"
    files = {f"starter:{file.stem}": file for file in sorted(folder.glob("*.tsv"))}
    if spec not in files:
        raise CorpusError(f"{spec}: no such starter corpus. Choose from {', '.join(files)}.")
    return Source.named(str(files[spec]))._replace(name=spec)


def _folder_corpus(folder: Path, name: str, reading: ReadOptions) -> Iterator[Found]:
    from textnb.mailbox.files import is_maildir

    entries = visible_entries(folder, name)
    names = [entry.name for entry in entries if os.path.isdir(entry)]  # noqa: PTH112
    if not names or is_maildir(folder):
        raise _no_label_folders(name, "folder")
    loose = sorted({entry.name for entry in entries} - {*names})
    return _label_folders(
        name, names, loose, lambda sub, label: walk(folder / sub, joined(name, sub), label, reading)
    )


def _archive_corpus(name: str, found: list[LooseFile | Notice], reading: ReadOptions) -> Iterator[Found]:
    """Label folders or one table, however many folders are wrapped around them."""
    notices = [item for item in found if isinstance(item, Notice)]
    files = [item for item in found if isinstance(item, LooseFile)]
    if not files:
        raise CorpusError(notices[0].message)
    yield from notices
    levels = zip(*(file.source.name.split("/")[:-1] for file in files), strict=False)
    top = "/".join(names[0] for names in takewhile(lambda names: len({*names}) == 1, levels))
    folders: dict[str, list[LooseFile | Notice]] = {}
    loose: dict[str, LooseFile] = {}
    for file in files:
        first, slash, _ = file.source.name[len(top) + 1 :].partition("/")
        if slash:
            folders.setdefault(first, []).append(file)
        elif not _ABOUT.match(first):
            loose[first] = file
    tables = [file.source for file in loose.values() if file.table]
    if {"cur", "new"} <= {*folders}:
        raise _no_label_folders(name, "Maildir")
    if len(folders) > 1:
        yield from _label_folders(
            top, [*folders], [*loose], lambda sub, label: _labelled(folders[sub], label)
        )
    elif tables or (len(loose) == 1 and not folders):
        yield from _labelled_rows(_only_table(name, tables or [loose.popitem()[1].source]), reading)
    elif folders:
        yield from _archive_corpus(name, folders.popitem()[1], reading)
    else:
        raise _no_label_folders(name, "archive")


def _labelled(found: list[LooseFile | Notice], label: str | None) -> list[Found]:
    return [item if isinstance(item, Notice) else item._replace(label=label) for item in found]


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


def _location(name: str, label: str | None, reading: ReadOptions) -> Iterable[Found]:
    """A folder, file or mailbox whose documents all get one label, or none."""
    file = _file_or_found(name, label, reading)
    if not isinstance(file, LooseFile):
        return file
    kind = formats.format_of(file.source).kind
    if label is None or kind in ("document", "unread") or file.is_mail(reading):
        return plan_file(file, reading)
    if file.table:
        return file.table_parts(reading)
    return _lines_or_article(file, label, reading)


def _file_or_found(name: str, label: str | None, reading: ReadOptions) -> LooseFile | Iterable[Found]:
    """One file, or else what a folder, an archive or a mailbox holds."""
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
    source = _file_or_members(name)
    if not isinstance(source, Source):
        return _labelled(source, label)
    return LooseFile(source, label, is_table(source, reading))


def is_table(source: Source, reading: ReadOptions) -> bool:
    if (kind := formats.format_of(source).kind) != "text":
        return kind == "table"
    if reading.text_columns or (source.piped is not None and not source.depth):
        return bool(reading.text_columns)
    rasa = source.suffix in (".yml", ".yaml") and re.search(rb"(?m)^nlu:", source.head())
    return bool(rasa) or source.head().removeprefix(b"\xef\xbb\xbf").startswith(b"__label__")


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
