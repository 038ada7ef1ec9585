"""How the user or the model wants input read, and how a table then was."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textnb.core.progress import Notice


class ColumnNames(NamedTuple):
    """The columns that were read from a table, as a model remembers them."""

    text: Sequence[str]
    label: str | None
    fields: Sequence[str]
    # If the table has no header, its number of columns: the names are then their numbers.
    width: int | None


@dataclass(frozen=True)
class ColumnsNotice(Notice):
    """Says how a table is read."""

    columns: ColumnNames


@dataclass(frozen=True)
class ReadOptions:
    """How to read the input, where the user or the model has said so."""

    encoding: str | None = None
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    # Read every file as mail, whatever its name.
    mail: bool = False
    # Of a table to classify, give only the rows whose label cell is empty.
    unlabelled_only: bool = False
    # Whether the rows with no label are put to use, so that there is no need to suggest it.
    unlabelled_used: bool = False
    # A labelled table gives each document a tuple of labels.
    multi_label: bool = False
    field_columns: tuple[str, ...] = ()
    # The columns of the model's own tables, for a table that has them too.
    remembered: tuple[ColumnNames, ...] = ()
    # Whether a subject or title counts beside a text column that nobody named.
    titles: bool = True
    # The one label that all the documents are about to be taught.
    teaching: str | None = None
