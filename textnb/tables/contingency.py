"""Counts of labels, values and pairs of values, and the probabilities that follow from them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from textnb.core.arrays import Floats, Ints
from textnb.tables.schema import Encoded

# The columns that a table of counts is over, in rising order: none, one or two. Its last axis is the label.
Key = tuple[int, ...]


def tally(codes: Sequence[Ints], shape: Sequence[int]) -> Ints:
    """How often each combination of codes occurs, among the rows in which none is -1."""
    # Each axis gets one more place, at its start, for -1. That is quick, but too much on many axes.
    if len(shape) > 4:
        whole = np.min(codes, axis=0) >= 0
        cells = np.ravel_multi_index([column[whole] for column in codes], shape)
        return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    flat = codes[0] + 1
    for column, size in zip(codes[1:], shape[1:], strict=True):
        flat *= size + 1
        flat += column
        flat += 1
    padded = [size + 1 for size in shape]
    counts = np.bincount(flat, minlength=math.prod(padded)).reshape(padded)
    return counts[(slice(1, None),) * len(shape)]


def smoothed(counts: Ints, alpha: float, axis: int | None) -> Floats:
    """(count + α) / (total + α·N) along an axis. With nothing to go by, even at α = 0, all N are equal."""
    weights = counts + (alpha or 1.0 * (counts.sum(axis, keepdims=True) == 0))
    shares: Floats = weights / weights.sum(axis, keepdims=True)
    return shares


def log(shares: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(shares)


class Contingency:
    """In each table of logarithms, code -1 picks a last place that leaves the value out of the product."""

    def __init__(self, tables: dict[Key, Ints], alpha: float) -> None:
        self.tables, self._alpha = tables, alpha
        self._conditionals: dict[tuple[int, int | None], Floats] = {}

    @classmethod
    def of(
        cls, keys: Iterable[Key], rows: Encoded, sizes: Sequence[int], labels: Ints, width: int, alpha: float
    ) -> "Contingency":
        """`sizes` are the numbers of values of each column, and `width` the number of labels."""
        return cls(
            {
                key: tally([*(rows[n] for n in key), labels], [*(sizes[n] for n in key), width])
                for key in keys
            },
            alpha,
        )

    @property
    def pairs(self) -> list[Key]:
        return [key for key in self.tables if len(key) == 2]

    def add(self, earlier: "Contingency", places: Ints) -> None:
        """Take in counts over fewer values, whose labels are at `places` among these."""
        for key, table in earlier.tables.items():
            corner = self.tables[key][tuple(map(slice, table.shape[:-1]))]
            corner[..., places] += table

    def log_prior(self) -> Floats:
        """P(c) = (|Dc| + α) / (|D| + α·N)."""
        return log(smoothed(self.tables[()], self._alpha, 0))

    def log_with_label(self, column: int) -> Floats:
        """P(c, xi) = (|Dc,xi| + α) / (|D| + α·N·Ni), values × labels."""
        return np.vstack([log(smoothed(self.tables[column,], self._alpha, None)), self.log_prior()])

    def log_conditional(self, column: int, parent: int | None = None) -> Floats:
        """P(xj | c), values × labels, or P(xj | c, xi), the parent's values × values × labels.

        Where the parent's value is left out, the second is the first.
        """
        if (column, parent) not in self._conditionals:
            counts = self.tables[column,] if parent is None else self._pair(parent, column)
            logs = np.zeros([*(size + 1 for size in counts.shape[:-1]), counts.shape[-1]])
            logs[(slice(-1),) * (counts.ndim - 1)] = log(smoothed(counts, self._alpha, -2))
            if parent is not None:
                logs[-1] = self.log_conditional(column)
            self._conditionals[column, parent] = logs
        return self._conditionals[column, parent]

    def mutual_information(self, one: int, other: int) -> float:
        """I(xi; xj | c) = Σ P(xi, xj, c) · log(P(xi, xj | c) / (P(xi | c) · P(xj | c)))."""
        counts = self._pair(one, other) * 1.0
        seen = counts > 0
        together = (counts * counts.sum(axis=(0, 1)))[seen]
        apart = (counts.sum(axis=0, keepdims=True) * counts.sum(axis=1, keepdims=True))[seen]
        # Dividing by all rows, not by those with both values, keeps two sparse columns from looking close.
        return float(counts[seen] @ np.log(together / apart) / self.tables[()].sum())

    def _pair(self, one: int, other: int) -> Ints:
        return self.tables[one, other] if one < other else self.tables[other, one].swapaxes(0, 1)
