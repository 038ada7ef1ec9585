"""Dealing documents or rows into folds."""

from collections.abc import Hashable, Sequence

import numpy as np

from textnb.arrays import Ints
from textnb.errors import CorpusError


def shuffled(count: int, seed: int) -> Ints:
    """The numbers below `count`, in an order that is the same on every NumPy."""
    return np.random.RandomState(seed % 2**32).permutation(count)


def stratified_folds(labels: Sequence[Hashable], n_folds: int, seed: int) -> Ints:
    """Each item's fold. The folds' sizes differ by one at most, and so do their shares of a label."""
    if n_folds > len(labels):
        raise CorpusError(f"There are {len(labels):,} documents, too few for {n_folds} folds. Ask for fewer.")
    numbers: dict[Hashable, int] = {}
    columns = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    order = shuffled(len(labels), seed)
    folds = np.empty(len(labels), np.int64)
    folds[order[columns[order].argsort(kind="stable")]] = np.arange(len(labels)) % n_folds
    return folds
