"""Learning a network's edges from rows: hill climbing on the Bayesian information criterion."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from textnb.arrays import Bools, Ints
from textnb.tables.counts import tally


def bic(rows: Sequence[Ints], sizes: Sequence[int], child: int, parents: Sequence[int]) -> float:
    """One variable's part of the score: its log-likelihood, less log(rows) / 2 for each free parameter."""
    length = len(rows[child])
    penalty = math.log(length) / 2 * (sizes[child] - 1) * math.prod(sizes[parent] for parent in parents)
    # Without parents the score is no worse than this, so a vast table need not be counted.
    if parents and (penalty > length * math.log(sizes[child]) + math.log(length) * sizes[child]):
        return -math.inf
    family = [*parents, child]
    counts = tally([rows[n] for n in family], [sizes[n] for n in family])
    shares = np.maximum(counts, 1) / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return float((counts * np.log(shares)).sum()) - penalty


def hill_climb(rows: Sequence[Ints], max_parents: int) -> list[list[int]]:
    """Each column's parents. Add, remove or reverse the edge that gains most, until none does."""
    # Scores compare only on the same rows, so here a missing value is a state of its own.
    rows = [np.unique(codes, return_inverse=True)[1] for codes in rows]
    sizes = [int(codes.max()) + 1 for codes in rows]
    size = len(rows)
    edges = np.zeros((size, size), np.bool_)
    # gains[parent, child] is what adding that edge, or removing it if it is there, adds to the score.
    gains = np.zeros((size, size))

    @cache
    def score(child: int, parents: frozenset[int]) -> float:
        return bic(rows, sizes, child, sorted(parents)) if len(parents) <= max_parents else -math.inf

    changed = [*range(size)]
    while True:
        for child in changed:
            parents = frozenset(edges[:, child].nonzero()[0].tolist())
            scores = [score(child, parents ^ {n}) if n != child else -math.inf for n in range(size)]
            gains[:, child] = np.array(scores) - score(child, parents)
        paths = _paths(edges)
        detours = edges * 1.0 @ paths > 0
        toggles = np.where(edges | ~paths.T, gains, -np.inf)
        reversals = np.where(edges & ~detours, gains + gains.T, -np.inf)
        # An edge often gains the same either way round. Rounded, the earlier column becomes the parent.
        moves = np.array([toggles, reversals]).round(6)
        if moves.max() <= 0:
            return [edges[:, child].nonzero()[0].tolist() for child in range(size)]
        reverse, parent, child = map(int, np.unravel_index(moves.argmax(), moves.shape))
        edges[parent, child] ^= True
        edges[child, parent] = reverse
        changed = [child, parent] if reverse else [child]


def _paths(edges: Bools) -> Bools:
    """Whether edges lead from one node to another, by Warshall's algorithm."""
    paths = edges.copy()
    for node in range(len(paths)):
        paths[paths[:, node]] |= paths[node]
    return paths
