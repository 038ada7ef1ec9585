"""The label of each row of a table, and what the user should hear of them afterwards."""

import re
from collections import Counter
from collections.abc import Iterator
from operator import itemgetter

from textnb.core.labels import (
    WRITTEN_LIST,
    Spellings,
    all_labels,
    checked_label,
    divided,
    label_key,
    typed_key,
)
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import CorpusError, listed, plural
from textnb.sources.options import ReadOptions
from textnb.sources.streams import Span
from textnb.sources.tabular.columns.choosing import Columns
from textnb.sources.tabular.columns.corrections import HOW_TO_CLARIFY, LABEL_COLUMN, Origin, Results
from textnb.sources.tabular.columns.shapes import flag
from textnb.sources.tabular.columns.structure import structure_error
from textnb.sources.tabular.layout.headers import is_number, is_split_name, label_rank, text_rank
from textnb.sources.tabular.readers.records import cell_of, record_in
from textnb.sources.tabular.table import Table

# After this many notices of one kind in a part, the rest are only counted.
NOTICES = 5
# A tuple for a multi-label model. The empty string is a row that is not labelled yet.
RowLabel = str | tuple[str, ...]
# Between two labels, unlike that of "C#" or "C#.NET".
_HASH = regex(r"(?<=[^\s#])#(?=[^\s#.])|(?<=\b[A-Za-z]#)#(?=\S)")


class LabelReader:
    """For one reading of a part. With `results`, a correction in textnb_label is its row's label."""

    def __init__(
        self,
        table: Table,
        columns: Columns,
        reading: ReadOptions,
        known: frozenset[str],
        results: Results | None,
    ) -> None:
        self.table, self.columns, self.reading = table, columns, reading
        # The caller counts these, as it leaves out some rows.
        self.sizes: Counter[RowLabel | None] = Counter()
        self.unlabelled_lines: list[int] = []
        self._known, self._results = known, results
        # Elsewhere than in doccano's export, "#" is known to join labels if they also stand alone.
        self._hashed = bool(table.export and table.export.hashed) or any(
            len(pieces := _HASH.split(key)) > 1 and known.issuperset(pieces) for key in known
        )
        self._label_cells = itemgetter(*columns.of_labels) if columns.labelled else None
        self._by_cells: dict[object, RowLabel] = {}
        self._spellings = Spellings()
        self._origins: Counter[Origin] = Counter()
        self._overruled: list[str] = []

    def read(self, cells: list[str], place: str) -> RowLabel | Notice:
        if self._results:
            origin = self._results.origin(cells)
            self._origins[origin] += 1
            if origin is Origin.TYPED:
                return self._correction(cells[self._results.label], cells, place)
        if self._label_cells is None:
            return ""
        key = self._label_cells(cells)
        if label := self._by_cells.get(key):
            return label
        first, text = cells[self.columns.of_labels[0]], cells[self.columns.texts[-1]]
        if not self.columns.flags and self._is_header(first, text):
            return Notice("warning", f"{place}: a header stands among the rows, and is left out.")
        if self.table.export and self.table.export.rewrites and not first:
            # Nobody has labelled it, which is not the same as finding that no label fits.
            return ""
        self._by_cells[key] = self._spelled(self._own_labels(cells, place))
        return self._by_cells[key]

    def has_label(self, cells: list[str]) -> bool:
        corrected = self._results is not None and self._results.origin(cells) is Origin.TYPED
        return corrected or self._has_own_label(cells)

    def notices(self, span: Span) -> Iterator[Notice]:
        """Once all the rows of this span are read."""
        yield from self._on_corrections()
        if self.columns.labelled:
            yield from self._on_unlabelled_rows(span)
            yield from self._on_doubtful_labels(span)

    def _correction(self, typed: str, cells: list[str], place: str) -> RowLabel:
        new = self._labels_in([typed], place)
        own = self._own_labels(cells, place) if self._has_own_label(cells) else []
        if own and {*map(typed_key, own)} != {*map(typed_key, new)}:
            self._overruled.append(
                f"{place}: the correction {listed(new)} in {LABEL_COLUMN} is taken, and not the row's label "
                f"{listed(own)}. Make the two agree."
            )
        return self._spelled(new)

    def _has_own_label(self, cells: list[str]) -> bool:
        if self.columns.flags:
            return any(flag(cells[index]) is not False for index in self.columns.flags)
        return any(label_key(cells[index]) not in ("", "[]") for index in self.columns.of_labels)

    def _own_labels(self, cells: list[str], place: str) -> list[str]:
        own = [cells[index] for index in self.columns.of_labels]
        if self.columns.flags:
            return flagged_labels([self.table.columns[n] for n in self.columns.flags], own, place)
        return self._labels_in(own, place)

    def _labels_in(self, cells: list[str], place: str) -> list[str]:
        plain = [self._plain(cell, place) for cell in cells]
        if self.reading.multi_label:
            return [each for cell, itemized in plain for each in all_labels(cell, place, itemized=itemized)]
        return [one_label(plain[0][0], self._known, place)]

    def _plain(self, cell: str, place: str) -> tuple[str, bool]:
        """The cell with no JSON or "#" between its labels, and whether a list there has an item a line."""
        if (value := record_in(cell)) is not None:
            if record_in(plain := cell_of(value)) is not None:
                column = (
                    self.columns.of_labels[0]
                    if self.columns.labelled
                    else self.table.columns.index(LABEL_COLUMN)
                )
                cells = [cell]
                raise structure_error(place, self.table.columns[column], cells, "label")
            return plain, True
        if self._hashed and "\n" not in cell and len(pieces := _HASH.split(cell)) > 1:
            return "\n".join(pieces), True
        return cell, self.table.keyed

    def _spelled(self, found: list[str]) -> RowLabel:
        labels = tuple(dict.fromkeys(str(self._spellings[label]) for label in found))
        return labels if self.reading.multi_label else labels[0]

    def _is_header(self, label: str, text: str) -> bool:
        # "spam" is a column's name less often than it is a label.
        return (
            not self.table.keyed and bool(label_rank(label) and text_rank(text)) and label.lower() != "spam"
        )

    def _on_corrections(self) -> Iterator[Notice]:
        name = self.table.name
        yield from (Notice("warning", message) for message in self._overruled)
        if typed := self._origins[Origin.TYPED]:
            yield Notice("note", f"{name}: took {plural(typed, 'correction')} from {LABEL_COLUMN}.")
        if unclear := self._origins[Origin.UNCLEAR]:
            yield Notice(
                "note",
                f"{name}: left out {plural(unclear, 'label')} in {LABEL_COLUMN}, since a rounded probability "
                f"does not tell a correction from a guess. {HOW_TO_CLARIFY}.",
            )

    def _on_unlabelled_rows(self, span: Span) -> Iterator[Notice]:
        name, lines, labelled = self.table.name, self.unlabelled_lines, self.sizes.total()
        bare = self.sizes[()]
        if 2 * bare > labelled:
            yield Notice(
                "note",
                f"{name}: {bare:,} of {labelled:,} rows have no label, and count as examples of none. "
                "Leave out any that are just not labelled yet.",
            )
        elif len(lines) <= min(NOTICES, labelled) and not self.reading.unlabelled_used:
            yield from (
                Notice("warning", f"{name}:{n}: the row has no label and is left out.") for n in lines
            )
        elif lines:
            share = f"{labelled:,} of {labelled + len(lines):,} rows are labelled"
            where = "" if span == Span() else f" in the stretch from line {span.line:,}"
            advice = f" To learn from the others too, train with --unlabelled {name}."
            suggest = bool(labelled) and not self.reading.unlabelled_used
            yield Notice("note", f"{name}: {share}{where}.{advice * suggest}")

    def _on_doubtful_labels(self, span: Span) -> Iterator[Notice]:
        if self.columns.label is None or span.start or self.reading.multi_label:
            return
        sizes = Counter({str(label): count for label, count in self.sizes.items()})
        column = f"{self.table.name}: the label column {self.table.columns[self.columns.label]!r}"
        for doubt in doubts(sizes):
            yield Notice("warning", f"{column} {doubt}. If it is the wrong column, use --label-column.")


def one_label(cell: str, known: frozenset[str], place: str) -> str:
    """The label in a cell. `known` are the keys of the labels of the table's first rows."""
    lines = cell.strip().split("\n")
    if len(lines) > 1:
        raise several_labels(place, lines)
    label = checked_label(cell, place)
    pieces = [*filter(str.strip, divided(label))]
    # "Health, Fitness" is one label, unless "Health" and "Fitness" are labels too.
    if len(pieces) > 1 and (WRITTEN_LIST.fullmatch(label) or known.issuperset(map(label_key, pieces))):
        raise several_labels(place, [label])
    return label


def flagged_labels(names: list[str], cells: list[str], place: str) -> list[str]:
    """The names of those columns of 0 and 1 that have a 1."""
    labels = []
    for name, cell in zip(names, cells, strict=True):
        if (present := flag(cell)) is None:
            cause = f"the column {name!r} has {cell[:30]!r}, not 0 or 1"
            raise CorpusError(f"{place}: {cause}. Correct it, or delete the column if it is no label.")
        labels += [checked_label(name, place)] * present
    return labels


def several_labels(place: str, labels: list[str]) -> CorpusError:
    shown = " and ".join(repr(label.strip()[:40]) for label in labels[:5])
    return CorpusError(
        f"{place}: the row has several labels ({shown}). Choose one, or give --multi-label to train or "
        "to evaluate --folds. audit, label and classify --corpus need one label a row."
    )


def doubts(sizes: Counter[str]) -> Iterator[str]:
    """Reasons to think that a column holds no labels, given how many rows each value has."""
    words = [label for label in sizes if not is_number(label)]
    fractions = [label for label in sizes if re.fullmatch(r"-?\d*[.,]\d+", label_key(label))]
    # Numbered sections, such as 1.1 and 1.2, recur and have no whole numbers among them.
    if len(fractions) > 1 and not words and (len(fractions) < len(sizes) or 2 * len(sizes) > sizes.total()):
        yield f"holds scores, such as {listed(fractions, 3)}, and each is a label of its own. Round them"
    elif sizes.total() > 4 and len(sizes) > 0.8 * sizes.total():
        yield (
            f"has nearly a label for each row: {len(sizes):,} in {sizes.total():,} rows. "
            "If there is a column of texts for each label, pass --label-column header"
        )
    elif len(sizes) > 1 and all(map(is_split_name, sizes)):
        yield f"holds the names of splits, {listed(sizes)}"
    elif len(words) == 1 < len(sizes) - 1 and sizes[words[0]] == 1:
        yield f"has numbers, but also {words[0]!r} in one row. If that row is a header, delete it"
