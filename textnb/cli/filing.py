"""`classify --copy-to` and `--move-to`: which files go under their labels, and which stay."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from textnb.cli import options
from textnb.cli.watching import Watcher
from textnb.document import Document, Label
from textnb.errors import CorpusError
from textnb.paths import expanded

if TYPE_CHECKING:
    from textnb.decision import Prediction

_ROW_OR_MESSAGE = re.compile(r"[:#]\d+$")


class Filing:
    """Where classified files go."""

    def __init__(self, folder: Path, move: bool, dry_run: bool) -> None:
        self._folder, self._move, self._dry_run = folder, move, dry_run
        self._spared: set[Path] = set()
        self._told: set[str] = set()

    @classmethod
    def of(cls, copy_to: str | None, move_to: str | None, dry_run: bool) -> "Filing | None":
        if copy_to and move_to:
            raise click.UsageError("Give --copy-to or --move-to, not both.")
        if folder := copy_to or move_to:
            return cls(expanded(folder), bool(move_to), dry_run)
        if dry_run:
            raise click.UsageError("--dry-run goes with --copy-to or --move-to.")
        return None

    def spare_sorted_files(self, inputs: Iterable[str], labels: Iterable[Label]) -> None:
        """If the labels' folders lie inside the input, what is in them may have been put there by hand."""
        from textnb.sources.filing import folder_name

        folder = self._folder.resolve()
        if any(folder.is_relative_to(expanded(path).resolve()) for path in inputs):
            self._spared = {folder / folder_name(str(label)) for label in labels}

    def file(self, document: Document, prediction: "Prediction", watcher: Watcher) -> str | None:
        """Where the document's file now is, or None if it is left alone."""
        from textnb.sources import Notice, file_under

        try:
            path = self._own_file(document)
            if prediction.label is not None and self._spared.isdisjoint(path.resolve().parents):
                label = str(prediction.label)
                return str(file_under(path, self._folder, label, move=self._move, dry_run=self._dry_run))
        except CorpusError as error:
            if str(error) not in self._told:
                self._told.add(str(error))
                watcher.tell(Notice("failure", str(error)))
        return None

    def _own_file(self, document: Document) -> Path:
        if document.path is None:
            source = _ROW_OR_MESSAGE.sub("", document.id)
            raise CorpusError(f"{source}: not filed, as its documents are not files of their own.")
        if self._move and document.path.parent.name in ("cur", "new"):
            from textnb.sources.mail import is_maildir

            # A synchroniser would take mail that leaves a Maildir for deleted.
            if is_maildir(mailbox := document.path.parent.parent):
                raise CorpusError(f"{mailbox}: mail is not moved out of a Maildir. Use `textnb mail sort`.")
        return document.path


# Passes filing=Filing(...), or None.
filing_options = options.gathered(
    "filing",
    Filing.of,
    copy_to=click.option("--copy-to", type=options.PATH, metavar="DIR", help="Copy each file to DIR/LABEL."),
    move_to=click.option("--move-to", type=options.PATH, metavar="DIR", help="Move each file to DIR/LABEL."),
    dry_run=click.option("--dry-run", is_flag=True, help="Only show where each file would go."),
)
