"""Rows whose text has a separator that was not quoted, though they do not look too long.

Under text,label,note the row `hello, see you,ham,` fits once its empty last cell is dropped, and
`hello, see you,ham` fits as it is. Both would make a label of "see you".
"""

from collections import Counter
from itertools import islice

from textnb.core.labels import divided, typed_key
from textnb.core.progress import Notice
from textnb.sources.streams import NumberedRow, Span
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS, is_sentence
from textnb.sources.tabular.table import Table, fitted

# A cell that this many different texts have is a label, whatever the length of their rows.
_RECURRING = 3


class StraySeparators:
    """Judges a row by the habits of the table's first rows. `text` and `label` are indexes of columns."""

    def __init__(self, table: Table, text: int, label: int | None, *, multi_label: bool) -> None:
        self._name, self._separator = table.name, table.separator or ""
        self._text, self._multi_label = text, multi_label
        self._label = label if label is not None and label > text else None
        self._too_many_cells = table.too_many_cells
        self._has_labels = label is not None
        # The user's own columns. Ours, if they follow those, are always in their place.
        self._whole_width = self._width = len(table.columns)
        while self._width > 1 + max(text, label or 0) and table.columns[self._width - 1] in RESULT_COLUMNS:
            self._width -= 1
        records = (row for row in table.records(Span(), fit=False) if not isinstance(row, Notice))
        rows = [self._own(cells) for _, cells in islice(records, len(table.sample))]
        rows = [cells for cells in rows if len(fitted(cells, self._width)) == self._width]
        self._labels: set[str] = set()
        self._label_cells: set[str] = set()
        if self._label is not None:
            rows = self._without_later_labels(rows, self._label)
        after_text = [cells[text + 1] for cells in rows if cells[text + 1 :] and cells[text + 1].strip()]
        # In a sentence a space follows each comma. That tells nothing where all cells are written so.
        self._spaces_tell = 2 * sum(cell.startswith(" ") for cell in after_text) <= len(after_text)
        if self._label is None and 2 * len(after_text) <= len(rows):
            self._spaces_tell = True
        rows = [cells for cells in rows if not self._runs_on(cells, 1)]
        # Spreadsheets pad each row with empty cells, and people leave the last ones off.
        lengths = Counter(map(len, rows))
        self._length = max(self._width, max(lengths, key=lengths.__getitem__, default=0))
        self._has_short_rows = any(length < self._width for length in lengths)
        regular = [cells for cells in rows if len(cells) <= self._length]
        if self._label is not None:
            regular = _with_recurring_label(regular, self._label) or regular
        # The columns that are in use.
        self._filled = {n for cells in regular for n, cell in enumerate(cells) if cell.strip()}
        if self._label is not None:
            self._note_labels(rows, self._label)

    def mended(self, record: NumberedRow) -> NumberedRow | Notice:
        """The row with its text put together, if nothing else can have happened. It may still be too long."""
        line, cells = record
        if self._label and len(cells) == self._whole_width and cells[self._label] in self._label_cells:
            return record
        own = self._own(cells)
        ours = cells[len(own) :]
        if len(fitted(cells, self._whole_width)) > self._whole_width and ours:
            return line, fitted(cells, self._whole_width)
        strays = self._strays_before_label(own, self._label) if self._label else self._strays_by_length(own)
        # A row that was added by hand may run over into our columns.
        if ours and ours[0].startswith(" ") and ours[0].strip() and len(cells) != self._whole_width:
            strays = None
        if strays is None and len(fitted(cells, self._whole_width)) > self._whole_width:
            return Notice("failure", self._too_many_cells(record), place=f"{self._name}:{line}")
        if strays is None:
            return Notice(
                "failure",
                f"{self._name}:{line}: the text seems to run over into the next column, so the row is left "
                "out. Put quotes around the text, and give the row a cell for each column.",
                place=f"{self._name}:{line}",
            )
        if self._multi_label and self._label and not strays:
            # Labels with separators between them make a long row, which is the caller's to mend.
            surplus = len(own) - self._length
            if surplus > 0 and self._is_label(own[self._label + 1]):
                return line, own[: self._width + surplus]
        return line, fitted([*fitted(self._joined(own, strays), self._width), *ours], self._whole_width)

    def _strays_before_label(self, cells: list[str], column: int) -> int | None:
        """How many separators belong to the text, or None if that cannot be told."""
        surplus = len(cells) - self._length
        cells = fitted(cells, max(self._width, len(cells)))
        label = cells[column]
        if self._is_label(label) or (surplus <= 0 and not label.strip()):
            return 0
        too_long = len(fitted(cells, self._width)) > self._width
        shifts = [n for n, cell in enumerate(cells[column:]) if self._is_label(cell)]
        if self._multi_label and too_long:
            return 0
        if surplus > 0 and surplus in shifts:
            return surplus
        if len(shifts) == 1 and self._runs_on(cells, shifts[0]):
            return shifts[0]
        if surplus > 0:
            # The label is new, or the row has none.
            if not shifts and self._runs_on(cells, surplus) and not self._runs_on(cells, surplus + 1):
                return surplus
            if too_long and self._width > 2:
                return surplus if not cells[column + surplus].strip() else None
            return 0 if too_long or not label.strip() else None
        if self._runs_on(cells, 1):
            return None if len(label.split()) > 1 or shifts or self._fills_an_empty_column(cells) else 0
        if (len(label.split()) > 2 or is_sentence(label)) and self._fills_an_empty_column(cells):
            return None if self._has_short_rows else 0
        # A new label, with an old one in a later column. That is plausible only if the column is in use.
        later = {column + shift for shift in shifts}
        if later and (self._has_short_rows or is_sentence(label) or not later <= self._filled):
            return None
        return 0

    def _strays_by_length(self, cells: list[str]) -> int | None:
        """The same where no label follows the text, to show where that ends."""
        surplus, after = len(cells) - self._length, self._text + 1
        if after == self._width or not any(map(str.strip, cells[after:])):
            return 0
        if surplus <= 0:
            pieces = len(cells) - after
            lacks_cells = self._has_short_rows and after not in self._filled
            return pieces if lacks_cells and self._runs_on(cells, pieces) else 0
        if cells[-1].strip():
            return 0
        if self._runs_on(cells, surplus):
            return surplus
        # Either the text or the row has a separator too many.
        return None if self._has_labels and cells[after].strip() and after not in self._filled else 0

    def _own(self, cells: list[str]) -> list[str]:
        return cells if self._width == self._whole_width else cells[: self._width]

    def _joined(self, cells: list[str], strays: int) -> list[str]:
        end = self._text + 1 + strays
        return [*cells[: self._text], self._separator.join(cells[self._text : end]), *cells[end:]]

    def _runs_on(self, cells: list[str], count: int) -> bool:
        """Whether so many cells after the text each start as the rest of a sentence does."""
        pieces = cells[self._text + 1 :][:count]
        spaced = all(piece.startswith(" ") and piece.strip() for piece in pieces)
        return self._spaces_tell and len(pieces) == count and spaced

    def _fills_an_empty_column(self, cells: list[str]) -> bool:
        later = range((self._label or 0) + 1, len(cells))
        return any(cells[n].strip() and n not in self._filled for n in later)

    def _keys(self, cell: str) -> set[str]:
        labels = divided(cell) if self._multi_label else [cell]
        return {typed_key(label) for label in labels} - {""}

    def _is_label(self, cell: str) -> bool:
        keys = self._keys(cell)
        return bool(keys) and keys <= self._labels

    def _without_later_labels(self, rows: list[list[str]], column: int) -> list[list[str]]:
        """Less the rows that may be shifted, as they have a label later and a doubtful one in its place."""
        labels = {cells[column].strip() for cells in rows if cells[column:]} - {""}
        later = [{cell.strip() for cell in cells[column + 1 :]} & labels for cells in rows]
        # A label is sure if it also occurs later, as in a column of second opinions, or with none after it.
        sure = {label for found in later for label in found}
        sure |= {
            cells[column].strip()
            for cells, found in zip(rows, later, strict=True)
            if cells[column:] and not found
        }
        return [
            cells
            for cells, found in zip(rows, later, strict=True)
            if not found or cells[column].strip() in sure
        ]

    def _note_labels(self, rows: list[list[str]], column: int) -> None:
        rows = [cells for cells in rows if cells[column:] and not self._fills_an_empty_column(cells)]
        texts = Counter(label for label, _ in {(cells[column], cells[self._text]) for cells in rows})
        self._label_cells = {
            cells[column]
            for cells in rows
            if len(cells) <= self._length or texts[cells[column]] >= _RECURRING
        }
        self._labels = {key for cell in self._label_cells for key in self._keys(cell)}


def _with_recurring_label(rows: list[list[str]], column: int) -> list[list[str]]:
    counts = Counter(cells[column] for cells in rows if cells[column:])
    return [cells for cells in rows if cells[column:] and counts[cells[column]] > 1]
