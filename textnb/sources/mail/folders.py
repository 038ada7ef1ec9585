"""Which files and folders are mail, and which files of a folder are its messages."""

import os
import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import BinaryIO

from textnb.errors import MailError
from textnb.sources.mail.stored import HEADER_NAME, is_mbox, is_named_mbox

# The separator is ":", or ";" or "!" on file systems that forbid a colon.
_TRASHED = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z,]*$")
_MH_MARKERS = {".mh_sequences", ".claws_mark", ".sylpheed_mark"}
_MAIL_SUFFIXES = {".eml", ".emlx", ".msf"}
_DOCUMENT_SUFFIXES = {".txt", ".text", ".md", ".html", ".htm", ".csv", ".tsv", ".json", ".jsonl", ".log"}
_HEADER_LINE = re.compile(rb"(" + HEADER_NAME + rb"):[^\n]*+\n(?:[ \t][^\n]*+\n)*+")
_SNIFFED_BYTES = 16_384


class RefusedFolderError(MailError):
    """One folder cannot be opened or listed, though others may be."""


def is_maildir(folder: Path) -> bool:
    """Whether the folder has the two sub-folders in which a Maildir keeps its messages."""
    return (folder / "cur").is_dir() and (folder / "new").is_dir()


def maildir_messages(folder: Path) -> list[Path]:
    """The files in new/ and cur/ by name, which is by age, less those flagged as trashed."""
    files = (
        file
        for name in ("new", "cur")
        for file in (folder / name).iterdir()
        if not file.name.startswith(".") and not _TRASHED.search(file.name) and file.is_file()
    )
    return sorted(files, key=lambda file: file.name)


def mh_messages(folder: Path) -> list[Path] | None:
    """The numbered files in order, or None if this is no MH folder."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_file()]
    numbers = sorted(filter(str.isdecimal, names), key=int)
    # MH deletes a message by putting "," or "#" before its number.
    only_numbers = numbers and all(name.isdecimal() or name[0] in ".,#" for name in names)
    if _MH_MARKERS.intersection(names) or (only_numbers and is_mail_file(folder / numbers[0])):
        return [folder / number for number in numbers]
    return None


def apple_messages(folder: Path) -> list[Path]:
    """The .emlx files of an Apple Mail folder, less those of the mailboxes inside it."""
    own = (
        file
        for file in folder.rglob("*.emlx")
        if not any(parent.suffix == ".mbox" for parent in file.relative_to(folder).parents)
    )
    return sorted(own, key=lambda file: (len(file.name.partition(".")[0]), file.name))


def is_mail_file(path: Path) -> bool:
    """Whether a file belongs to the mail reader: by its name or, if that does not tell, its first bytes."""
    suffix = path.suffix.lower()
    try:
        if suffix in _MAIL_SUFFIXES or is_named_mbox(path):
            return True
        if suffix in _DOCUMENT_SUFFIXES or not path.is_file():
            return False
        with path.open("rb") as file:
            return opens_like_mail(file)
    except OSError:
        return False


def opens_like_mail(file: BinaryIO, *, memos: bool = False) -> bool:
    """A memo or a news article has From and Subject too, so look for what only mail programs write.

    With `memos`, those two headers are enough.
    """
    data = file.read(_SNIFFED_BYTES).removeprefix(BOM_UTF8)
    position = data.index(b"\n", data.index(b"From ")) + 1 if (envelope := is_mbox(data)) else 0
    names = set()
    while header := _HEADER_LINE.match(data, position):
        names.add(header[1].lower())
        position = header.end()
    if envelope or names & {b"received", b"return-path", b"delivered-to"}:
        return bool(names & {b"from", b"message-id", b"return-path", b"x-gm-thrid", b"x-mozilla-status"})
    if memos and {b"from", b"subject"} <= names and b"newsgroups" not in names:
        return True
    return {b"from", b"to"} <= names and bool(names & {b"message-id", b"mime-version"})
