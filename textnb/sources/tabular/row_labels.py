"""The label or labels of a row, as people write them, and what shows that a column holds none."""

import re
from collections import Counter
from collections.abc import Iterator

from textnb.core.labels import WRITTEN_LIST, checked_label, divided, label_key
from textnb.errors import CorpusError, listed
from textnb.sources.tabular.headers import is_number, is_split_name
from textnb.sources.tabular.shapes import flag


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
