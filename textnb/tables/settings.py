"""What the user chose for a classifier of rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from textnb.errors import ArgumentError
from textnb.tables.frame import ColumnName
from textnb.tables.rows import column_names
from textnb.tables.schema import parse_type


@dataclass(frozen=True)
class Settings:
    """Stored in the model file, field by field."""

    method: str
    alpha: float
    ignore: list[ColumnName]
    all_categorical: bool
    # Pairs, since JSON would turn a position into text if it were a key.
    types: list[tuple[ColumnName, str]]
    # The type of the other columns of numbers.
    numeric: str
    parent: ColumnName | None
    min_support: int

    @classmethod
    def checked(
        cls,
        method: str,
        alpha: Any,
        ignore: Any,
        categorical: Any,
        types: Any,
        numeric: str | None,
        parent: ColumnName | None = None,
        min_support: Any = 1,
    ) -> Self:
        """From the arguments of a public class, or the options of the command line."""
        numeric = parse_type(numeric or ("normal" if method == "naive" else "bins"))[0]
        if numeric not in ("normal", "bins"):
            raise ArgumentError(f'numeric must be "normal" or "bins", not {numeric!r}.')
        if not isinstance(types, Mapping | None):
            raise ArgumentError(f"types must be a dict from columns to their types, not {types!r}.")
        typed = dict.fromkeys(column_names(categorical), "categorical")
        typed.update(zip(column_names(types), (types or {}).values(), strict=True))
        for kind in typed.values():
            parse_type(kind)
        return cls(
            method,
            checked_alpha(alpha),
            column_names(ignore),
            categorical is True,
            [*typed.items()],
            numeric,
            None if parent is None else column_names([parent])[0],
            checked_count("min_support", min_support),
        )


def checked_alpha(alpha: Any) -> float:
    if not (isinstance(alpha, int | float | np.integer | np.floating) and 0 <= alpha < 1e100):
        raise ArgumentError(f"alpha must be a finite number, 0 or more, not {alpha!r}.")
    return float(alpha)


def checked_count(name: str, count: Any) -> int:
    if not (isinstance(count, int | np.integer) and count >= 0):
        raise ArgumentError(f"{name} must be a whole number, 0 or more, not {count!r}.")
    return int(count)
