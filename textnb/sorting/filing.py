"""Copying or moving files into the folders of their labels: which go, and which stay."""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from textnb.bayes.decision import Prediction
from textnb.bulk.classifying import classified, jobs_for
from textnb.bulk.decisions import DecisionOptions
from textnb.core.document import Document, Label
from textnb.core.escapes import LAYOUT_MARKS
from textnb.core.patterns import regex
from textnb.core.progress import Notice, Progress
from textnb.disk import moving
from textnb.disk.moving import Stamp, Unmovable
from textnb.disk.paths import expanded, located
from textnb.disk.writing import clear_drafts
from textnb.errors import CorpusError
from textnb.model.shared import SharedModel
from textnb.sorting import THRESHOLD
from textnb.sorting.home import home_of
from textnb.sorting.journal import Journal
from textnb.sorting.memory import MoveKind
from textnb.sources.folders import joined, visible_entries
from textnb.sources.inputs import Inputs

# What some system forbids in a name, shows in disguise, or reads as a way out of the folder.
# "%" keeps the escapes distinct.
_UNSAFE = regex(
    rf'[\x00-\x1f\x7f-\x9f{LAYOUT_MARKS}/\\:*?"<>|]|%(?=[0-9A-F]{{2}}|u[0-9A-F]{{4}})|\A[. ]|[. ]\Z'
)
_WINDOWS_DEVICE = regex(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_ROW_OR_MESSAGE = regex(r"[:#]\d+$")


class Filing:
    """Where classified files go."""

    def __init__(self, folder: Path, move: bool, dry_run: bool) -> None:
        self._folder, self._move, self._dry_run = folder, move, dry_run
        self._spared: set[Path] = set()
        self._found: list[str] = []
        self._told: set[str] = set()
        self._stamps: dict[Path, Stamp] = {}
        self._stamped = 0.0
        self._progress, self._open = Progress(), ExitStack()

    @cached_property
    def _journal(self) -> Journal:
        """Opened for the first file that goes, so that a run in which none does leaves nothing behind."""
        root = self._folder.resolve()
        if not self._dry_run:
            root.mkdir(parents=True, exist_ok=True)
        home = home_of(root, self._progress, dry_run=self._dry_run)
        memory = self._open.enter_context(home.opened(dry_run=self._dry_run))
        journal = Journal(root, memory, dry_run=self._dry_run)
        journal.know(self._found)
        return journal

    def close(self) -> None:
        self._open.close()

    def filed(
        self,
        shared: SharedModel,
        inputs: Inputs,
        decision: DecisionOptions,
        progress: Progress,
        jobs: int | None,
    ) -> Iterator[tuple[Document, Prediction, str | None]]:
        """Classify the files, and say where each now is."""
        model = shared.current()
        model.refuse_multi_label("Copying or moving files")
        self._progress = progress
        self.survey(inputs.paths, model.labels)
        inputs = inputs._replace(
            paths=(*(path for name in inputs.paths for path in _on_disk(name, progress)),)
        )
        # Mail has its cut-offs, and a table of losses says what each mistake costs.
        careful = decision.threshold is None and not (model.mail or decision.loss)
        decision = decision._replace(threshold="auto") if careful else decision
        with closing(self):
            for document, prediction in classified(
                shared, inputs, decision, _with_excerpt, progress, jobs_for(model, 0, jobs)
            ):
                # Where labels are alike, the model's own threshold is too low to act on.
                if (
                    careful
                    and prediction.probability < THRESHOLD
                    and not (prediction.reason or prediction.taught)
                ):
                    prediction = replace(prediction, label=None, reason="low-probability")
                yield document, prediction, self.file(document, prediction, progress)

    def survey(self, inputs: Iterable[str], labels: Iterable[Label]) -> None:
        """Look at the input before it is read."""
        folder, paths = self._folder.resolve(), [*map(expanded, inputs)]
        homes = {folder / folder_name(str(label)) for label in labels}
        self._found = [home.name for home in homes if os.path.isdir(home)]  # noqa: PTH112 (Path.is_dir can raise)
        for home in () if self._dry_run else homes:
            clear_drafts(home)
        # If the labels' folders lie inside the input, what is in them may have been put there by hand.
        if any(folder.is_relative_to(path.resolve()) for path in paths):
            self._spared = homes
        for path in paths if self._move else ():
            inside = (Path(parent, name) for parent, _, names in os.walk(path.resolve()) for name in names)
            for file in inside if path.is_dir() else [located(path)]:
                with suppress(OSError):
                    self._stamps[file] = Stamp.of(file)
        self._stamped = time.time()

    def file(self, document: Document, prediction: Prediction, progress: Progress) -> str | None:
        """Where the document's file now is, or None if it is left alone."""
        try:
            path = self._own_file(document)
            if prediction.label is not None and self._spared.isdisjoint(path.resolve().parents):
                return str(self.file_under(path, str(prediction.label)))
        except Unmovable as reason:
            progress.tell(Notice("warning", f"{document.id}: not moved, as {reason}."))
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
            from textnb.mailbox.files import is_maildir

            # A synchroniser would take mail that leaves a Maildir for deleted.
            if is_maildir(mailbox := document.path.parent.parent):
                raise CorpusError(f"{mailbox}: mail is not moved out of a Maildir. Use `textnb mail sort`.")
        return document.path

    def file_under(self, path: Path, label: str) -> Path:
        """Put a file in its label's folder, and return where it is (or, in a dry run, would be).

        Another file of the same name is never replaced: this one becomes "name (2).txt". If such a name
        already holds the same bytes, no second copy is made.
        """
        home = self._folder / folder_name(label)
        try:
            if home.resolve().parent != self._folder.resolve():
                raise CorpusError(
                    f"{home}: this is a link that leads out of {self._folder}. Remove it, or sort elsewhere."
                )
            if home.is_dir() and home.samefile(path.parent):
                return home / path.name
            stamp = self._settled(path) if self._move else Stamp.of(path)
            kind = MoveKind.MOVED if self._move else MoveKind.COPIED
            return home / self._journal.file(located(path), home.name, stamp, kind, merge=True).name
        except (OSError, RuntimeError) as error:
            if not os.path.lexists(path):
                raise Unmovable("another program has taken it") from error
            cause = getattr(error, "strerror", None) or error
            raise CorpusError(
                f"{path}: cannot be filed under {home}: {cause}. It is left where it was."
            ) from error

    def _settled(self, path: Path) -> Stamp:
        moving.check_kind(path)
        if not (stamp := self._stamps.get(located(path))):
            linked = any(parent.is_symlink() for parent in path.parents)
            raise Unmovable(
                "it is behind a link that leads out of the input" if linked else "it has just come"
            )
        moving.check_settled(path, stamp, self._stamped)
        return stamp


def _with_excerpt(document: Document, prediction: Prediction) -> tuple[Document, Prediction]:
    return document.excerpt(), prediction


def _on_disk(name: str, progress: Progress) -> list[str]:
    """The input without its cloud placeholders: itself if it has none, and else its other parts."""
    path = expanded(name)
    try:
        if not path.is_dir():
            if moving.is_placeholder(path.stat()):
                progress.tell(Notice("warning", f"{name}: not read, as {moving.InTheCloud()}."))
                return []
            return [name]
        entries = [] if path.is_symlink() else visible_entries(path, name)
    except (OSError, CorpusError):
        # The reader will say what is wrong with it.
        return [name]
    parts = [joined(name, entry.name) for entry in entries]
    kept = [inner for part in parts for inner in _on_disk(part, progress)]
    return [name] if kept == parts else kept


def _escaped(match: re.Match[str]) -> str:
    return f"%{code:02X}" if (code := ord(match[0])) < 0x100 else f"%u{code:04X}"


def folder_name(label: str) -> str:
    """The label as one harmless name: "a/b" is "a%2Fb". Different labels get different names."""
    name = _UNSAFE.sub(_escaped, label) or "%"
    if _WINDOWS_DEVICE.fullmatch(name):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    if len(spelled := name.encode(errors="replace")) > moving.NAME_BYTES:
        ending = f"~{hashlib.sha256(spelled).hexdigest()[:12]}"
        name = spelled[: moving.NAME_BYTES - len(ending)].decode(errors="ignore") + ending
    # Under an ASCII locale, Python cannot encode a Chinese name by itself.
    with suppress(UnicodeEncodeError):
        os.fsencode(name)
        return name
    return os.fsdecode(name.encode(errors="replace"))
