"""Learning a network from rows: its variables' states, and its edges by hill climbing on BIC."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cache

import numpy as np

from textnb.core.arrays import Bools, Ints
from textnb.errors import ArgumentError, CorpusError, listed
from textnb.tables.contingency import tally
from textnb.tables.densities import bin_codes, bin_names, cuts_of, equal_cuts
from textnb.tables.frame import Frame, category
from textnb.tables.graph import Variable
from textnb.tables.rows import frame_of
from textnb.tables.schema import Column, Schema, warn_about

# A column of more different numbers than this is cut into bins. No column is the label, so they are
# bins of equal frequency.
_MOST_NUMBERS = 10
_BINS = 4


def states_in(frame: Frame, ignored: Collection[int], categorical: Collection[int]) -> dict[str, list[str]]:
    """The states of each column that has any."""
    states = {}
    for place, (name, cells) in enumerate(zip(frame.names, frame.columns, strict=True)):
        if place in ignored or not (values := cells.values()):
            continue
        warn_about(frame, place)
        if len(values) > _MOST_NUMBERS and place not in categorical and frame.holds_numbers(place):
            states[name] = bin_names(equal_cuts(frame.numbers(place)[cells.numeric], _BINS))
        else:
            states[name] = sorted(values, key=lambda value: value.rjust(20) if value.isdecimal() else value)
    if not states:
        raise CorpusError(f"{frame.source} has no values to learn from. Check the table and what is ignored.")
    return states


def state_codes(frame: Frame, place: int, states: list[str]) -> Ints:
    """Each row's state, or -1. Where the states are bins, a cell may name one or hold a number."""
    cells = frame.columns[place]
    codes = cells.codes([category(state) or state for state in states])
    if (cuts := cuts_of(states)) and cells.numeric.any():
        return np.where(codes < 0, bin_codes(frame.numbers(place), cuts), codes)
    return codes


def state_of(variable: str, value: object, states: list[str]) -> int:
    if str(value) in states:
        return states.index(str(value))
    if (code := int(state_codes(frame_of([{variable: value}]), 0, states)[0])) < 0:
        raise ArgumentError(f"{variable!r} has no state {value!r}. It has {listed(states)}.")
    return code


def schema_of(variables: Mapping[str, Variable], target: str) -> Schema:
    """A network as a table whose label is the target."""
    others = [Column(name, "categorical", own.states) for name, own in variables.items() if name != target]
    return Schema(others, [*variables], True, target)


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
