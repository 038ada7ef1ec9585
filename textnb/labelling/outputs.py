"""What becomes of an output that exists already. Nothing that a person typed there may be lost."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from textnb.core.progress import Notice, Progress
from textnb.disk.paths import data_folder
from textnb.disk.writing import write_file
from textnb.errors import CorpusError, plural
from textnb.sources.options import ReadOptions
from textnb.sources.tabular.comparing import first_extra
from textnb.sources.tabular.editing import EditableTable
from textnb.sources.tabular.rows import TablePart
from textnb.sources.tabular.table import Cells

_RECEIPTS = 1_000


class Output:
    """The `table` to classify and save, and an `earlier` output that it will replace.

    A receipt in the user's data folder has the digests of the table and the output of the last run. An output
    that is still the same is simply replaced. If only the table is, the output takes its place, and so
    keeps every edit. Otherwise the two files must be compared.
    """

    def __init__(
        self, path: str, output: str, reading: ReadOptions, sources: Sequence[str], progress: Progress
    ) -> None:
        self.table = table = EditableTable(path, output, reading, sources)
        self.earlier: EditableTable | None = None
        self._receipt = data_folder() / "outputs" / _digest(os.fsencode(table.output))
        if not table.replaces_another:
            return
        made_from, made = self._last_digests()
        with suppress(OSError):
            if made == _digest(table.output.read_bytes()):
                return
        earlier = _opened_like(table, output, reading)
        if made_from == _digest(table.data) and goes_on(table.rows, earlier.rows, progress):
            note = f"{output} has been edited and {path} has not, so the guesses in {output} are refreshed."
            progress.tell(Notice("note", note))
            self.table = earlier
        else:
            self.earlier = earlier

    def refuse_to_lose_edits(self) -> None:
        """Apart from those in our own columns."""
        if self.earlier and (extra := first_extra(self.earlier, self.table)):
            output = self.earlier.table.name
            raise CorpusError(
                f"{output} has {extra} that {self.table.table.name} lacks, so it is not replaced. "
                f"To keep all that it has, run this again with {output} as both the table and the output. "
                "Otherwise name a new output, or delete this one."
            )

    def save(self, cells: Cells, *, carried: bool) -> None:
        """`carried` says that some labels are from the earlier output, and cannot be made again."""
        written = self.table.save(cells)
        if self.table.in_place:
            return
        # Without a receipt the next run only takes more care.
        with suppress(OSError):
            self._receipt.parent.mkdir(0o700, parents=True, exist_ok=True)
            digests = f"{_digest(self.table.data)} {'' if carried else _digest(written)}"
            write_file(self._receipt, digests.encode(), mode=0o600)
            for old in sorted(self._receipt.parent.iterdir(), key=os.path.getmtime)[:-_RECEIPTS]:
                old.unlink()

    def _last_digests(self) -> tuple[str, str]:
        with suppress(OSError, ValueError):
            table, output = self._receipt.read_text("ascii").split(" ")
            return table, output
        return "", ""


def goes_on(table: TablePart, output: TablePart, progress: Progress) -> bool:
    """Whether the output has most of the table's texts. It warns of those that it lacks."""
    texts = _texts(table)
    lacking = len(texts - _texts(output))
    if 2 * lacking > len(texts):
        return False
    if lacking:
        warning = f"{output.table.name} lacks {plural(lacking, 'text')} of {table.table.name}."
        progress.tell(Notice("warning", f"{warning} Copy there any that you want."))
    return True


def _texts(rows: TablePart) -> set[str]:
    # Once a table has been given a header, only the last of several columns may be its text.
    column = rows.columns.texts[-1]
    return {record[1][column].strip() for record in rows.records() if not isinstance(record, Notice)} - {""}


def _opened_like(table: EditableTable, output: str, reading: ReadOptions) -> EditableTable:
    """With its text in the same columns if it has them, since a column of notes may look like text too."""
    texts = tuple(table.rows.columns.names(table.rows.table).text)
    with suppress(CorpusError):
        return EditableTable(output, output, replace(reading, text_columns=texts))
    try:
        return EditableTable(output, output, reading)
    except CorpusError as error:
        raise CorpusError(
            f"{error} This file may hold your edits, so it is not replaced. Mend it, or name a new output."
        ) from error


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
