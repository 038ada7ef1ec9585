"""Columns of numbers: cut into bins, or described by a density under each label."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from textnb.core.arrays import Bools, Floats, Ints

# So few values keep a bin each. Entropy sees one column at a time, and would merge those that tell
# something only together with another column.
_FEW = 5
# More places than this to cut at gain nothing, and each costs a count for every label.
_PLACES = 2_000
# The least variance under a label, as a share of the whole column's.
_FLOOR = 1e-9


def supervised_cuts(numbers: Floats, labels: Ints) -> list[float]:
    """Split where the labels' entropy falls most, while that pays for itself: Fayyad and Irani (1993)."""
    values, index = np.unique(numbers, return_inverse=True)
    if len(values) <= _FEW:
        return [_between(low, high) for low, high in pairwise(values.tolist())]
    width, step = int(labels.max()) + 1, math.ceil(len(values) / _PLACES)
    groups = math.ceil(len(values) / step)
    counts = np.bincount(index // step * width + labels, minlength=groups * width).reshape(groups, width)
    places, pending = [], [(0, groups)]
    while pending:
        start, stop = pending.pop()
        if split := _best_split(counts[start:stop]):
            places.append((start + split) * step)
            pending += [(start, start + split), (start + split, stop)]
    return [_between(values[place - 1], values[place]) for place in sorted(places)]


def _best_split(counts: Ints) -> int:
    """How many of these values × labels go below the best cut, or 0 if it is not worth its description."""
    if len(counts) < 2:
        return 0
    whole = counts.sum(axis=0)
    below = counts.cumsum(axis=0)[:-1]
    left = _bits(below) + _bits(whole - below)
    best = int(left.argmin())
    parts = np.array([whole, below[best], whole - below[best]])
    kinds = (parts > 0).sum(axis=1)
    own, lower, upper = kinds * _bits(parts) / parts.sum(axis=1)
    cost = math.log2(whole.sum() - 1) + math.log2(3 ** int(kinds[0]) - 2) - (own - lower - upper)
    return best + 1 if _bits(whole) - left[best] > cost else 0


def _bits(counts: Ints) -> Floats:
    """The entropy along the last axis, times the total."""
    shares = np.maximum(counts, 1) / counts.sum(axis=-1, keepdims=True)
    bits: Floats = -(counts * np.log2(shares)).sum(axis=-1)
    return bits


def equal_cuts(numbers: Floats, bins: int) -> list[float]:
    """Cuts that leave about as many numbers in each bin."""
    values, counts = np.unique(numbers, return_counts=True)
    below = counts.cumsum()[:-1]
    places = {int(abs(below - len(numbers) * n / bins).argmin()) for n in range(1, bins) if len(below)}
    return [_between(values[place], values[place + 1]) for place in sorted(places)]


def _between(low: float, high: float) -> float:
    """The midpoint, without the stray last digits that halving leaves."""
    middle = float(f"{(low + high) / 2:.12g}")
    return middle if low < middle <= high else float(high)


def bin_codes(numbers: Floats, cuts: list[float]) -> Ints:
    """Each number's bin, or -1 for NaN."""
    return np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers, side="right"))


def bin_names(cuts: list[float]) -> list[str]:
    """Such as "<2", "2..4.5" and ">=4.5"."""
    edges = [repr(cut).removesuffix(".0") for cut in cuts]
    if not edges:
        return ["any"]
    return [f"<{edges[0]}", *(f"{low}..{high}" for low, high in pairwise(edges)), f">={edges[-1]}"]


def cuts_of(names: list[str]) -> list[float]:
    """The cuts that `bin_names` gave these names to. Any other names have no cuts."""
    try:
        cuts = [float(name.removeprefix(">=").partition("..")[0]) for name in names[1:]]
    except ValueError:
        return []
    return cuts if bin_names(cuts) == names and cuts == sorted(cuts) else []


class Moments(NamedTuple):
    """Each array has one element for each label."""

    size: Floats
    mean: Floats
    # The sum of squared distances from the mean.
    squares: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, numbers: Floats, labels: Ints, width: int) -> "Moments":
        present = ~np.isnan(numbers)
        numbers, labels = numbers[present], labels[present]
        size = np.bincount(labels, minlength=width) * 1.0
        mean = np.bincount(labels, numbers, width) / np.maximum(size, 1)
        squares = np.bincount(labels, (numbers - mean[labels]) ** 2, width) * 1.0
        low, high = np.full(width, np.inf), np.full(width, -np.inf)
        np.minimum.at(low, labels, numbers)
        np.maximum.at(high, labels, numbers)
        return cls(size, mean, squares, low, high)

    def plus(self, other: "Moments", places: Ints) -> "Moments":
        """The moments of both sets of rows. The other's labels are at `places` among these."""
        size, mean, squares, low, high = (array.copy() for array in self)
        size[places] += other.size
        gap, share = other.mean - mean[places], other.size / np.maximum(size[places], 1)
        mean[places] += gap * share
        squares[places] += other.squares + gap**2 * self.size[places] * share
        low[places] = np.minimum(low[places], other.low)
        high[places] = np.maximum(high[places], other.high)
        return Moments(size, mean, squares, low, high)

    def varies(self) -> bool:
        return bool(self.low.min() < self.high.max())

    def pooled_mean(self) -> float:
        return float(self.size @ self.mean / self.size.sum())

    def means(self) -> Floats:
        """A label with no values takes the whole column's."""
        return np.where(self.size > 0, self.mean, self.pooled_mean())

    def means_within(self, least: float, most: float = np.inf) -> Floats:
        """Means kept half a count from the ends of the range, where any other value would be impossible."""
        margin = 0.5 / np.maximum(self.size, 1)
        means: Floats = np.clip(self.means(), least + margin, most - margin)
        return means

    def variances(self) -> Floats:
        """Unbiased. A label with fewer than two values takes the whole column's."""
        between = self.size @ (self.mean - self.pooled_mean()) ** 2
        pooled = (self.squares.sum() + between) / (self.size.sum() - 1)
        own = np.where(self.size > 1, self.squares / np.maximum(self.size - 1, 1), pooled)
        variances: Floats = np.maximum(own, max(_FLOOR * pooled, np.finfo(float).tiny))
        return variances


# Each takes a column vector of numbers, and gives their log density under each label.


def normal(x: Floats, moments: Moments) -> Floats:
    variances = moments.variances()
    logs: Floats = -((x - moments.means()) ** 2 / variances + np.log(2 * np.pi * variances)) / 2
    return logs


def exponential(x: Floats, moments: Moments) -> Floats:
    means = np.maximum(moments.means(), max(_FLOOR * moments.pooled_mean(), np.finfo(float).tiny))
    logs: Floats = -x / means - np.log(means)
    return logs


def poisson(x: Floats, moments: Moments) -> Floats:
    rates = moments.means_within(0)
    return x * np.log(rates) - rates - _log_factorial(x)


def geometric(x: Floats, moments: Moments) -> Floats:
    """Trials up to the first success or, if the column has a 0, failures before it."""
    first = _first_trial(moments)
    chance = 1 / (moments.means_within(first) - first + 1)
    logs: Floats = (x - first) * np.log1p(-chance) + np.log(chance)
    return logs


def binomial(x: Floats, moments: Moments, trials: float) -> Floats:
    chance = moments.means_within(0, trials) / trials
    ways = _log_factorial(np.array(trials)) - _log_factorial(x) - _log_factorial(trials - x)
    logs: Floats = ways + x * np.log(chance) + (trials - x) * np.log1p(-chance)
    return logs


def _first_trial(moments: Moments) -> float:
    return min(1.0, float(moments.low.min()))


def _log_factorial(x: Floats) -> Floats:
    from scipy.special import gammaln

    logs: Floats = gammaln(x + 1)
    return logs


_FUNCTIONS: dict[str, Callable[[Floats, Moments], Floats]] = {
    function.__name__: function for function in (normal, poisson, exponential, geometric)
}
DENSITIES = (*_FUNCTIONS, "binomial")


def in_range(kind: str, numbers: Floats, trials: int | None) -> Bools:
    """Which numbers a distribution of this kind can give."""
    if kind == "normal":
        return ~np.isnan(numbers)
    possible: Bools = (numbers >= 0) & (numbers <= (trials or np.inf))
    return possible if kind == "exponential" else possible & (numbers == np.floor(numbers))


def usable(kind: str, numbers: Floats, moments: Moments, trials: int | None) -> Bools:
    """Which numbers are evidence. A column that never varied says the same of every label, so none is."""
    possible = in_range(kind, numbers, trials) & moments.varies()
    if kind == "geometric":
        possible &= numbers >= _first_trial(moments)
    elif kind == "binomial" and not trials:
        possible &= numbers <= moments.high.max()
    return possible


def log_density(kind: str, numbers: Floats, moments: Moments, trials: int | None) -> Floats:
    """log p(number | label), rows × labels, and 0 in the rows that are left out."""
    logs = np.zeros((len(numbers), len(moments.size)))
    if (rows := usable(kind, numbers, moments, trials)).any():
        x = numbers[rows, None]
        with np.errstate(over="ignore"):
            if kind == "binomial":
                logs[rows] = binomial(x, moments, trials or float(moments.high.max()))
            else:
                logs[rows] = _FUNCTIONS[kind](x, moments)
    return logs
