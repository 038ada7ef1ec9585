"""Cutting a column of numbers into intervals. A number that equals a cut belongs above it."""

import math
from itertools import pairwise

import numpy as np

from textnb.arrays import Floats, Ints

# So few values keep a bin each. Entropy sees one column at a time, and would merge those that tell
# something only together with another column.
_FEW = 5
# More places than this to cut at gain nothing, and each costs a count for every label.
_PLACES = 2_000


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
