"""Copying or moving files into the folders of their labels: which go, and which stay."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from textnb.decision import Prediction
from textnb.document import Document, Label
from textnb.errors import CorpusError
from textnb.paths import expanded
from textnb.progress import Notice, Progress

# What some system forbids in a name, or reads as a way out of the folder. "%" keeps the escapes distinct.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|]|%(?=[0-9A-F]{2})|\A[. ]|[. ]\Z')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_NAME_BYTES = 255
_ROW_OR_MESSAGE = re.compile(r"[:#]\d+$")


class Filing:
    """Where classified files go."""

    def __init__(self, folder: Path, move: bool, dry_run: bool) -> None:
        self._folder, self._move, self._dry_run = folder, move, dry_run
        self._spared: set[Path] = set()
        self._told: set[str] = set()

    def spare_sorted_files(self, inputs: Iterable[str], labels: Iterable[Label]) -> None:
        """If the labels' folders lie inside the input, what is in them may have been put there by hand."""
        folder = self._folder.resolve()
        if any(folder.is_relative_to(expanded(path).resolve()) for path in inputs):
            self._spared = {folder / folder_name(str(label)) for label in labels}

    def file(self, document: Document, prediction: Prediction, progress: Progress) -> str | None:
        """Where the document's file now is, or None if it is left alone."""
        try:
            path = self._own_file(document)
            if prediction.label is not None and self._spared.isdisjoint(path.resolve().parents):
                label = str(prediction.label)
                return str(file_under(path, self._folder, label, move=self._move, dry_run=self._dry_run))
        except CorpusError as error:
            if str(error) not in self._told:
                self._told.add(str(error))
                progress.tell(Notice("failure", str(error)))
        return None

    def _own_file(self, document: Document) -> Path:
        if document.path is None:
            source = _ROW_OR_MESSAGE.sub("", document.id)
            raise CorpusError(f"{source}: not filed, as its documents are not files of their own.")
        if self._move and document.path.parent.name in ("cur", "new"):
            from textnb.sources.mail.folders import is_maildir

            # A synchroniser would take mail that leaves a Maildir for deleted.
            if is_maildir(mailbox := document.path.parent.parent):
                raise CorpusError(f"{mailbox}: mail is not moved out of a Maildir. Use `textnb mail sort`.")
        return document.path


def file_under(path: Path, folder: Path, label: str, *, move: bool, dry_run: bool) -> Path:
    """Put a file in `folder`/`label`, and return where it is (or, in a dry run, would be).

    Another file of the same name is never replaced: this one becomes "name (2).txt". If that name already
    holds the same bytes, no second copy is made.
    """
    home = folder / folder_name(label)
    try:
        if home.resolve().parent != folder.resolve():
            raise CorpusError(
                f"{home}: this is a link that leads out of {folder}. Remove it, or sort elsewhere."
            )
        path.stat()
        if home.is_dir() and home.samefile(path.parent):
            return home / path.name
        if not dry_run:
            home.mkdir(parents=True, exist_ok=True)
        for target in _names(home, path):
            if _holds_copy(target, path) or (
                not os.path.lexists(target) and (dry_run or _place(path, target, move))
            ):
                break
        if move and not dry_run:
            path.unlink()
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CorpusError(
            f"{path}: cannot be filed under {home}: {cause}. It is left where it was."
        ) from error
    return target


def folder_name(label: str) -> str:
    """The label as one harmless name: "a/b" is "a%2Fb". Different labels get different names."""
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", label) or "%"
    if _WINDOWS_DEVICE.fullmatch(name):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    # Under an ASCII locale, Python cannot encode a Chinese name by itself.
    with suppress(UnicodeEncodeError):
        os.fsencode(name)
        return name
    return os.fsdecode(name.encode(errors="replace"))


def _names(home: Path, path: Path) -> Iterator[Path]:
    yield home / path.name
    suffix = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    stem = path.name.removesuffix(suffix)
    for number in count(2):
        while stem and len(os.fsencode(f"{stem} ({number}){suffix}")) > _NAME_BYTES:
            stem = stem[:-1]
        yield home / f"{stem} ({number}){suffix}"


def _holds_copy(target: Path, path: Path) -> bool:
    # A link is no copy: it may lead to the very file that is about to be removed.
    if target.is_symlink() or not target.is_file():
        return False
    # filecmp remembers its answers by size and time, which a changed file can keep.
    filecmp.clear_cache()
    return filecmp.cmp(path, target, shallow=False)


def _place(path: Path, target: Path, move: bool) -> bool:
    """Make `target` a whole copy that is on disk. False if another process took the name first."""
    # A relative link would point elsewhere from its new place, so what it leads to is copied.
    if move and not path.is_symlink():
        # Hard links work neither across file systems nor on all of them.
        with suppress(OSError):
            target.hardlink_to(path)
            return True
    # The copy is private until it has the original's permissions.
    try:
        descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o600)
    except FileExistsError:
        return False
    try:
        with os.fdopen(descriptor, "wb") as copy, path.open("rb") as original:
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())
    except BaseException:
        target.unlink()
        raise
    # Some file systems, such as FAT, keep no permissions.
    with suppress(OSError):
        shutil.copystat(path, target)
    # The new name must be on disk before the old one goes. Windows cannot open a folder.
    with suppress(OSError):
        descriptor = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return True
