"""The labels in textnb_label that a new run must not overwrite, in its table and in its earlier output."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from textnb.bayes.decision import Prediction, Rule, Tags
from textnb.core.document import Document, Label
from textnb.core.labels import typed_key
from textnb.core.patterns import regex
from textnb.errors import CorpusError, plural
from textnb.labelling.outputs import Output
from textnb.model.model import Model
from textnb.sources.tabular.columns.corrections import LABEL_COLUMN, PROBABILITY_COLUMN, Origin, Results
from textnb.sources.tabular.editing import row_number
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS
from textnb.sources.tabular.rows import TablePart
from textnb.sources.tabular.table import Table

# A number, or what a spreadsheet, R or pandas makes of one or of none.
_NO_NOTE = regex(r"[\W\d]*(e[-+]?\d+)?|na|nan|null|none|#[\w/]+[?!]?", re.IGNORECASE)


class Kept(NamedTuple):
    """A label in textnb_label that is, or may be, the user's."""

    row: Document
    label: str
    typed: bool
    probability: float | None
    # Whether it is from the output of an earlier run, and so is not in the table yet.
    carried: bool = False


def kept_labels(output: Output, model: Model, rule: Rule) -> dict[int, Kept]:
    """By row of the table: its own labels to keep, and those of the file that it will replace."""
    rows, earlier = output.table.rows, output.earlier
    kept = _labels_in(rows, model, rule)
    if earlier and LABEL_COLUMN in earlier.table.columns:
        kept = _with_carried(kept, rows, earlier.rows, model, rule)
    output.refuse_to_lose_edits()
    return kept


def result_cells(found: Prediction | Tags) -> tuple[Label | None, float]:
    """The label, or several joined, and how probable the least sure of them is. If unsure, the best is."""
    probabilities = found.probabilities
    if isinstance(found, Prediction):
        return found.label, found.probability if found.label is None else probabilities[found.label]
    least = min(map(probabilities.__getitem__, found.labels), default=max(probabilities.values(), default=0))
    return ", ".join(map(str, found.labels)) or None, least


def _labels_in(rows: TablePart, model: Model, rule: Rule) -> dict[int, Kept]:
    """By row: the typed labels, and those of unclear origin that the model would not give."""
    _refuse_notes(rows.table)
    if not (results := Results.of(rows.table)):
        return {}
    marked = {line: cells for line, cells in rows.table.rows() if results.origin(cells) is not Origin.OURS}
    kept = {}
    for row in _documents(rows) if marked else ():
        if cells := marked.get(row_number(row)):
            label = results.label_in(cells)
            probability = results.probability_in(cells)
            # Left empty, it would pass for a correction once the other rows have probabilities again.
            probability = 0.0 if results.probability is None else probability
            kept[row_number(row)] = Kept(row, label, results.origin(cells) is Origin.TYPED, probability)
    for group in model.batches([each.row for each in kept.values() if not each.typed]):
        for row, prediction in zip(group, model.score(group).decide(rule), strict=True):
            guess, probability = result_cells(prediction)
            old = kept[row_number(row)]
            if guess is not None and typed_key(guess) == typed_key(old.label):
                del kept[row_number(row)]
            # The model gives that very probability to another label.
            elif guess is not None and old.probability == round(probability, 4) and _is_telling(probability):
                kept[row_number(row)] = old._replace(typed=True)
    return kept


def _is_telling(probability: float) -> bool:
    """Whether it is too precise to recur by chance, unlike 0.5 or 0.9999."""
    return probability < 0.999 and round(probability, 4) != round(probability, 2)


def _refuse_notes(table: Table) -> None:
    """Words in the place of a probability would be overwritten."""
    if PROBABILITY_COLUMN not in table.columns:
        return
    column = table.columns.index(PROBABILITY_COLUMN)
    for line, cells in table.rows():
        # A row that is too long has its cells out of place, and is not written.
        if len(cells) == len(table.columns) and not _NO_NOTE.fullmatch(cell := cells[column].strip()):
            raise CorpusError(
                f"{table.name}:{line}: {cell[:30]!r} in {PROBABILITY_COLUMN} would be overwritten. "
                "Move it to another column."
            )


def _with_carried(
    kept: dict[int, Kept], rows: TablePart, earlier: TablePart, model: Model, rule: Rule
) -> dict[int, Kept]:
    """Add the labels to keep of an earlier output, each at the row with the same content, or refuse."""
    waiting = _labels_in(earlier, model, rule)
    if line := next(_unread_labels(earlier), None):
        raise CorpusError(
            f"{earlier.table.name}:{line}: the row cannot be read and may hold a correction, so the file is "
            "not replaced. Mend the row, or name a new output."
        )
    if not waiting:
        return kept
    kept, free = dict(kept), {row_number(row): row for row in _documents(rows)}
    shared = [
        name for name in rows.table.columns if name in earlier.table.columns and name not in RESULT_COLUMNS
    ]
    new_cells, old_cells = _contents(rows.table, shared), _contents(earlier.table, shared)
    # Of several rows with one text, the best match is that whose other cells, and then place, agree too.
    likenesses: list[Callable[[Document, dict[int, Hashable]], Hashable]] = [
        lambda row, cells: (_content(row), cells[row_number(row)], row_number(row)),
        lambda row, cells: (_content(row), cells[row_number(row)]),
        lambda row, cells: _content(row),
    ]
    for likeness in likenesses:
        alike: dict[Hashable, deque[int]] = defaultdict(deque)
        for line, row in free.items():
            alike[likeness(row, new_cells)].append(line)
        for old_line, old in [*waiting.items()]:
            if lines := alike.get(likeness(old.row, old_cells)):
                line = lines.popleft()
                kept[line] = _reconciled(
                    kept.get(line), old._replace(row=free.pop(line), carried=True), old.row.id
                )
                del waiting[old_line]
    placed = {(_content(each.row), typed_key(each.label)) for each in kept.values()}
    if lost := [old for old in waiting.values() if (_content(old.row), typed_key(old.label)) not in placed]:
        what = "correction" if all(old.typed for old in lost) else "possible correction"
        raise CorpusError(
            f"{lost[0].row.id}: {rows.table.name} lacks this row, so {plural(len(lost), what)} would be "
            f"lost. Name a new output, and keep {earlier.table.name} to learn from."
        )
    return kept


def _reconciled(own: Kept | None, carried: Kept, place: str) -> Kept:
    """Of a row's label in the table and that in the earlier output, the one to keep."""
    if own is None or (carried.typed and not own.typed):
        return carried
    if typed_key(own.label) == typed_key(carried.label):
        return own
    if not own.typed:
        return carried
    raise CorpusError(
        f"{place}: the row is corrected to {carried.label!r} here, and to {own.label!r} at {own.row.id}. "
        "Make the two agree, or name a new output."
    )


def _unread_labels(rows: TablePart) -> Iterator[int]:
    """The lines that give no document, and yet may have a typed label."""
    table, results = rows.table, Results.of(rows.table)
    assert results
    lines = [line for line, cells in table.rows() if results.origin(cells) is not Origin.OURS]
    read = {*map(row_number, _documents(rows))} if lines else set()
    return (line for line in lines if line not in read)


def _documents(rows: TablePart) -> Iterator[Document]:
    return (item for item in rows if isinstance(item, Document))


def _contents(table: Table, names: list[str]) -> dict[int, Hashable]:
    indexes = [*map(table.columns.index, names)]
    return {line: tuple(cells[n].strip() for n in indexes) for line, cells in table.rows()}


def _content(row: Document) -> Hashable:
    return " ".join(row.text.split()), row.fields
