"""Which columns of a table hold the text and the label."""

import re
from collections.abc import Callable

from textnb.errors import CorpusError
from textnb.sources.parts import ReadOptions
from textnb.sources.tabular.headers import is_number, is_serial_name, label_rank, name_key, text_rank
from textnb.sources.tabular.table import Table

_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T][\d:.+Z-]+)?")


def find_column(table: Table, name: str) -> int:
    """The index of the column that the user means by a name, or by a number from 1."""
    if name in table.columns:
        return table.columns.index(name)
    alike = [index for index, column in enumerate(table.columns) if name_key(column) == name_key(name)]
    if len(alike) == 1:
        return alike[0]
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    raise CorpusError(f"{table.name}: no column {name!r} among {_listing(table)}. Give a name or a number.")


def find_label_column(table: Table, reading: ReadOptions) -> int | None:
    """The index of the column that the user named, else of the one with a usual name, else None."""
    if reading.label_column is not None:
        return find_column(table, reading.label_column)
    texts = [find_column(table, name) for name in reading.text_columns]
    return _by_name(table, label_rank, "label", texts)


def corpus_columns(table: Table, reading: ReadOptions) -> tuple[list[int], int]:
    """The text columns and the label column of a labelled table."""
    label = find_label_column(table, reading)
    texts = _named_texts(table, reading, label)
    rest = _candidates(table, [*texts, label])
    if label is None and texts and len(rest) == 1 and _holds_labels(table, rest[0]):
        label = rest[0]
    elif label is None and not texts:
        label = _label_of_two(table, rest)
    if label is None:
        fix = "Name it with --label-column" if len(table.columns) > 1 else "Put a tab between label and text"
        raise CorpusError(
            f"{table.name}: no label column among {_listing(table)}. "
            f"{fix}, or give every row one label with LABEL={table.name}."
        )
    return texts or _text_by_shape(table, [index for index in rest if index != label]), label


def input_columns(table: Table, reading: ReadOptions) -> list[int]:
    """The text columns of a table that need have no labels."""
    named = reading.label_column is not None and name_key(reading.label_column) in map(
        name_key, table.columns
    )
    label = find_label_column(table, reading) if named else None
    if texts := _named_texts(table, reading, label):
        return texts
    labels = [index for index, name in enumerate(table.columns) if label_rank(name)]
    rest = _candidates(table, [label, *labels])
    if label is None and not labels:
        label = _label_of_two(table, rest)
        # What stands before the first comma of a sentence is short too, but it has spaces and does not recur.
        if label is not None and (
            _repeats(table, label) or not any(" " in row[label] for row in table.sample)
        ):
            rest.remove(label)
    return rest if rest and not table.has_header and len(rest) <= 2 else _text_by_shape(table, rest)


def _named_texts(table: Table, reading: ReadOptions, label: int | None) -> list[int]:
    texts = [find_column(table, name) for name in reading.text_columns]
    if label in texts:
        raise CorpusError(f"{table.name}: one column is named as both text and label. Name two.")
    found = None if texts else _by_name(table, text_rank, "text", [label])
    return texts if found is None else [found]


def _by_name(
    table: Table, rank: Callable[[str], int], role: str, taken: list[int] | list[int | None]
) -> int | None:
    ranks = [0 if index in taken else rank(name) for index, name in enumerate(table.columns)]
    best = [index for index, value in enumerate(ranks) if value == max(ranks) > 0]
    if len(best) > 1:
        rivals = " or ".join(repr(table.columns[index]) for index in best)
        raise CorpusError(
            f"{table.name}: the {role} could be {rivals}, among {_listing(table)}. "
            f"Name it with --{role}-column."
        )
    return best[0] if best else None


def _candidates(table: Table, taken: list[int | None]) -> list[int]:
    """The columns left once empty ones and row numbers are set aside."""
    width = len(table.columns)
    if width == 1:
        return [] if 0 in taken else [0]
    found = []
    for index, name in enumerate(table.columns):
        values = _values(table, index)
        numbered = all(map(str.isdecimal, values)) and not _repeats(table, index)
        serial = is_serial_name(name) or (numbered and (width > 2 or len(values) > 20))
        if index not in taken and values and not serial:
            found.append(index)
    return found


def _label_of_two(table: Table, columns: list[int]) -> int | None:
    """Of two columns, the one whose values recur more or, in a table too small for that, are shorter."""
    if len(columns) != 2:
        return None
    variety = {index: len(set(values := _values(table, index))) / len(values) for index in columns}
    label, text = sorted(columns, key=lambda index: (variety[index], _length(table, index)))
    plain = variety[label] < 0.8 * variety[text] or _length(table, label) < _length(table, text)
    return label if plain and _holds_labels(table, label) and not _numeric(table, text) else None


def _text_by_shape(table: Table, columns: list[int]) -> list[int]:
    """The only column of words, or the one that is far longer than any other."""
    if len(columns) == 1 and not _numeric(table, columns[0]):
        return columns
    lengths = sorted((_length(table, index), index) for index in columns if not _numeric(table, index))
    if len(lengths) == 1 or (lengths and lengths[-1][0] > 3 * lengths[-2][0] and lengths[-2][0] < 20):
        return [lengths[-1][1]]
    raise CorpusError(f"{table.name}: no text column among {_listing(table)}. Name it with --text-column.")


def _holds_labels(table: Table, index: int) -> bool:
    return _length(table, index) < 40 and (len(table.sample) <= 20 or _repeats(table, index))


def _values(table: Table, index: int) -> list[str]:
    # A row that is too long has its cells out of place.
    return [row[index] for row in table.sample if row[index] and len(row) == len(table.columns)]


def _repeats(table: Table, index: int) -> bool:
    values = _values(table, index)
    return len(set(values)) < 0.95 * len(values)


def _length(table: Table, index: int) -> float:
    # In bytes, so that a Chinese text outweighs its English label.
    values = _values(table, index)
    return sum(len(value[:1000].encode()) for value in values) / max(1, len(values))


def _numeric(table: Table, index: int) -> bool:
    values = _values(table, index)
    return bool(values) and all(is_number(value) or _DATE.fullmatch(value) for value in values)


def _listing(table: Table) -> str:
    """The columns for a message. Those with no name show their first value."""
    if table.has_header or not table.sample:
        shown = [repr(name[:40]) for name in table.columns[:30]]
    else:
        shown = [
            f"{name} ({cell[:20]!r})" for name, cell in zip(table.columns[:30], table.sample[0], strict=False)
        ]
    return f"the columns {', '.join(shown)}{', ...' * (len(table.columns) > 30)}"
