"""Which columns of a table hold the text, the fields and the labels."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from textnb.core.labels import typed_key
from textnb.errors import CorpusError
from textnb.sources.options import ColumnNames, ReadOptions
from textnb.sources.tabular.columns import shapes
from textnb.sources.tabular.columns.corrections import HOW_TO_CLARIFY, LABEL_COLUMN, Results
from textnb.sources.tabular.layout.headers import (
    RESULT_COLUMNS,
    is_title_name,
    label_rank,
    name_key,
    numbered_labels,
    text_rank,
)
from textnb.sources.tabular.table import Table


class Columns(NamedTuple):
    """Columns by their indexes."""

    texts: list[int]
    # By the name of the field.
    fields: dict[str, int]
    label: int | None = None
    # In place of a label column, a column of 0 and 1 for each label.
    flags: Sequence[int] = ()
    # Or else several columns of labels: "label1", "label2".
    numbered: Sequence[int] = ()

    @property
    def of_labels(self) -> Sequence[int]:
        return [*self.flags, *self.numbered] if self.label is None else [self.label]

    @property
    def taken(self) -> set[int | None]:
        return {*self.texts, *self.fields.values(), *self.of_labels}

    @property
    def labelled(self) -> bool:
        return bool(self.of_labels)

    def names(self, table: Table) -> ColumnNames:
        label = None if self.label is None else table.columns[self.label]
        return ColumnNames([table.columns[n] for n in self.texts], label, [*self.fields], _bare_width(table))


def find_column(table: Table, name: str) -> int:
    """The index of the column that the user means by a name, or by a number from 1."""
    if (index := _index_of(table, name)) is not None:
        return index
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    raise CorpusError(f"{table.name}: no column {name!r} among {_listing(table)}. Give a name or a number.")


def corpus_columns(table: Table, reading: ReadOptions) -> Columns:
    """The columns of a labelled table. It has none of labels if corrections are its only labels."""
    stated = _stated(table, reading, reading.label_column)
    found = _with_named_labels(table, stated, reading)
    found = _with_named_text(table, found)
    rest = shapes.candidates(table, found.taken)
    if not found.labelled:
        # A subject is the label only if no other column could be.
        untitled = [
            n for n in rest if not (reading.titles and found.texts and is_title_name(table.columns[n]))
        ]
        label = shapes.label_among(table, untitled or rest, bool(found.texts))
        if _has_only_corrections(table, label):
            return input_columns(table, replace(reading, unlabelled_only=False))
        if label is None:
            raise _no_label_column(table, rest)
        found = found._replace(label=label)
        rest.remove(label)
    found = found._replace(texts=found.texts or _text_by_shape(table, rest))
    return _with_title(table, found) if reading.titles and not stated.texts else found


def _has_only_corrections(table: Table, label: int | None) -> bool:
    """`label` is a column that looks like labels. If it has none of those beside it, it may hold authors."""
    if not (results := Results.of(table)):
        return False
    ours = {typed_key(row[results.label]) for row in table.sample} - {""}
    if label is not None and any(typed_key(row[label]) in ours for row in table.sample):
        return False
    return results.any_typed(table)


def input_columns(table: Table, reading: ReadOptions) -> Columns:
    """The columns of a table that need have no labels. Its labels are found only to skip their rows."""
    named = reading.label_column is not None and _index_of(table, reading.label_column) is not None
    stated = _stated(table, reading, reading.label_column if named else None)
    if reading.unlabelled_only:
        with suppress(CorpusError):
            found = corpus_columns(table, reading)
            # A full column that only looks like labels may as well hold authors.
            gaps = found.label is not None and not all(row[found.label] for row in table.sample)
            if gaps or _with_named_labels(table, stated, reading).labelled:
                return found
    found = _with_named_text(table, stated)
    labels = {index for index, name in enumerate(table.columns) if label_rank(name)}
    labels.update(numbered_labels(table.columns) if reading.multi_label else ())
    if not found.texts:
        rest = shapes.candidates(table, found.taken | labels)
        if found.label is None and not labels:
            rest = shapes.without_label(table, rest)
        joined = rest and not table.has_header and len(rest) <= 2
        found = found._replace(texts=rest if joined else _text_by_shape(table, rest))
    if reading.titles and not stated.texts:
        found = _with_title(table, found)
    return found if reading.unlabelled_only else found._replace(label=None)


def label_columns(table: Table, reading: ReadOptions) -> list[int]:
    """All the columns that plainly hold labels, in a table that is not being read for them."""
    named = {old.label for old in reading.remembered if old.width == _bare_width(table)} | {
        reading.label_column
    }
    fields = {*reading.field_columns, *(name for old in reading.remembered for name in old.fields)}
    found = [n for n, name in enumerate(table.columns) if label_rank(name) or name in named]
    if reading.multi_label:
        found += [*shapes.flags(table, ()), *numbered_labels(table.columns)]
    if not (found or table.has_header):
        rest = shapes.candidates(table, ())
        found = [*{*rest} - {*shapes.without_label(table, rest)}]
    return [n for n in found if table.columns[n] not in fields]


def missing_fields(columns: Columns, reading: ReadOptions) -> list[str]:
    """The fields that each of the model's own tables had, and that this one lacks."""
    first, *others = [old.fields for old in reading.remembered] or [[]]
    return [name for name in first if name not in columns.fields and all(name in old for old in others)]


def _stated(table: Table, reading: ReadOptions, label_column: str | None) -> Columns:
    """The columns that the user named, and for each other role those that the model remembers."""
    texts = [find_column(table, name) for name in reading.text_columns]
    label = None if label_column is None else find_column(table, label_column)
    field_columns = {find_column(table, name) for name in reading.field_columns}
    if label in texts:
        raise CorpusError(f"{table.name}: one column is named as both text and label. Name two.")
    if not field_columns.isdisjoint([*texts, label]):
        raise CorpusError(f"{table.name}: a field's column is also named as text or label. Name another.")
    # A field keeps the name that the model knows it by, however this table spells that.
    known = {_index_of(table, name): name for old in reading.remembered for name in old.fields}
    found = Columns(texts, {known.get(n, table.columns[n]): n for n in sorted(field_columns)}, label)
    for old in reading.remembered:
        if old.width == _bare_width(table):
            found = _with_remembered(table, found, old)
    return found


def _with_remembered(table: Table, found: Columns, old: ColumnNames) -> Columns:
    taken = found.taken

    def free(names: Sequence[str]) -> dict[str, int]:
        indexes = {name: _index_of(table, name) for name in names}
        return {name: index for name, index in indexes.items() if index is not None and index not in taken}

    texts = free(old.text)
    # Our guesses are taken for labels only in the run that names their column.
    label = free([old.label]).get(old.label) if old.label and old.label != LABEL_COLUMN else None
    return Columns(
        found.texts or ([*texts.values()] if len(texts) == len(old.text) else []),
        found.fields or free(old.fields),
        label if found.label is None else found.label,
    )


def _with_named_labels(table: Table, found: Columns, reading: ReadOptions) -> Columns:
    if not reading.multi_label:
        label = found.label if found.labelled else _by_name(table, label_rank, "label", found.taken)
        return found._replace(label=label)
    # The model may remember "label" from a table that had no "label2" yet.
    used = {*found.texts, *found.fields.values()}
    flags = shapes.flags(table, found.taken)
    numbered = [index for index in numbered_labels(table.columns) if index not in used]
    if {*numbered} - {*flags} and not reading.label_column and found.label in (None, *numbered):
        return found._replace(label=None, numbered=numbered)
    if found.labelled:
        return found
    label = _by_name(table, label_rank, "label", {*found.taken, *flags})
    return found._replace(flags=flags) if label is None else found._replace(label=label)


def _with_named_text(table: Table, found: Columns) -> Columns:
    text = None if found.texts else _by_name(table, text_rank, "text", found.taken)
    return found if text is None else found._replace(texts=[text])


def _with_title(table: Table, found: Columns) -> Columns:
    """A title goes before the body, whichever of the two was found."""
    rest, text = shapes.candidates(table, found.taken), found.texts[0]
    if is_title_name(table.columns[text]) and text_rank(table.columns[text]) < 2:
        rest = [index for index in rest if not label_rank(table.columns[index])]
        return found._replace(texts=[*found.texts, *shapes.body_of(table, text, rest)])
    taken = found.taken
    titles = [n for n, name in enumerate(table.columns) if is_title_name(name) and n not in taken]
    # Beside a title, a "subject" is mostly a category.
    best = sorted(titles, key=lambda index: -len({row[index] for row in table.sample}))[:1]
    return found._replace(texts=[*best, *found.texts])


def _index_of(table: Table, name: str) -> int | None:
    if name in table.columns:
        return table.columns.index(name)
    key = name_key(name)
    alike = [index for index, column in enumerate(table.columns) if name_key(column) == key]
    return alike[0] if len(alike) == 1 else None


def _bare_width(table: Table) -> int | None:
    return None if table.has_header else sum(name not in RESULT_COLUMNS for name in table.columns)


def _by_name(
    table: Table, rank: Callable[[str], int], role: str, taken: Collection[int | None]
) -> int | None:
    ranks = [0 if index in taken else rank(name) for index, name in enumerate(table.columns)]
    highest = max(ranks, default=0)
    best = [index for index, value in enumerate(ranks) if value == highest > 0]
    if len(best) > 1:
        rivals = " or ".join(repr(table.columns[index]) for index in best[:10])
        raise CorpusError(
            f"{table.name}: the {role} could be {rivals}, among {_listing(table)}. "
            f"Name it with --{role}-column."
        )
    return best[0] if best else None


def _text_by_shape(table: Table, columns: list[int]) -> list[int]:
    if (text := shapes.text_among(table, columns)) is None:
        raise CorpusError(
            f"{table.name}: no text column among {_listing(table)}. Name it with --text-column."
        )
    return [text]


def _no_label_column(table: Table, rest: list[int]) -> CorpusError:
    fix = "Name it with --label-column" if len(table.columns) > 1 else "Put a tab between label and text"
    layout = ""
    if LABEL_COLUMN in table.columns:
        layout = f" No label in {LABEL_COLUMN} is seen to be a correction. {HOW_TO_CLARIFY}."
    elif shapes.flags(table, ()):
        layout = " If each column of 0 and 1 is a label, pass --multi-label."
    elif numbered_labels(table.columns):
        layout = " If a row may have a label in each numbered column, pass --multi-label."
    elif shapes.has_a_column_for_each_label(table, rest) and "text" not in table.columns:
        layout = " If there is a column of texts for each label, pass --label-column header."
    return CorpusError(
        f"{table.name}: no label column among {_listing(table)}.{layout} "
        f"{fix}, or give every row one label with LABEL={table.name}."
    )


def _listing(table: Table) -> str:
    """The columns for a message. Those with no name show their first value."""
    if table.has_header or not table.sample:
        shown = [repr(name[:40]) for name in table.columns[:30]]
    else:
        shown = [
            f"{name} ({cell[:20]!r})" for name, cell in zip(table.columns[:30], table.sample[0], strict=False)
        ]
    return f"the columns {', '.join(shown)}{', ...' * (len(table.columns) > 30)}"
