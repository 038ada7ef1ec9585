"""Distributions of a column of numbers under each label, from statistics that add up."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from textnb.arrays import Bools, Floats, Ints

# The least variance under a label, as a share of the whole column's.
_FLOOR = 1e-9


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
    means = np.maximum(moments.means(), _FLOOR * moments.pooled_mean())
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
