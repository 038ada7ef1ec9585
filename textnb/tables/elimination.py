"""Exact inference by variable elimination, in logarithms so that much evidence cannot underflow."""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from textnb import limits
from textnb.arrays import Floats
from textnb.errors import ModelError
from textnb.tables.counts import log
from textnb.tables.graph import Variable, with_ancestors


class _Factor(NamedTuple):
    names: list[str]
    logs: Floats


def eliminate(
    variables: Mapping[str, Variable], given: Mapping[str, int], target: str | None = None
) -> Floats:
    """log P(target, given) for each state of the target, or log P(given) with no target."""
    # A variable below all that is asked or given sums to 1.
    names = with_ancestors(variables, [*given, *([] if target is None else [target])])
    sizes = {name: len(variables[name].states) for name in names}
    fixed = {
        name: given.get(name, 0) for name in names if name != target and (name in given or sizes[name] == 1)
    }
    factors = [_reduced(name, variables[name], fixed) for name in names]
    order = elimination_order([factor.names for factor in factors], sizes, target)
    turns = {name: turn for turn, name in enumerate(order)}
    # Each factor waits for the first of its variables to be summed out.
    waiting: list[list[_Factor]] = [[] for _ in range(len(order) + 1)]

    def queue(factor: _Factor) -> None:
        waiting[min((turns[name] for name in factor.names if name in turns), default=-1)].append(factor)

    for factor in factors:
        queue(factor)
    for turn, name in enumerate(order):
        scope = [*dict.fromkeys([name, *(other for factor in waiting[turn] for other in factor.names)])]
        queue(_Factor(scope[1:], _sum_first(_multiply(waiting[turn], scope, sizes))))
        waiting[turn].clear()
    logs = _multiply(waiting[-1], [] if target is None else [target], sizes)
    if target is not None and target in given:
        logs[np.arange(len(logs)) != given[target]] = -np.inf
    return logs


def elimination_order(
    scopes: Sequence[Sequence[str]], sizes: Mapping[str, int], kept: str | None
) -> list[str]:
    """Each time, the variable that makes the smallest factor. Refuses one too large before any is made."""
    neighbours: dict[str, set[str]] = {}
    for scope in scopes:
        for name in scope:
            neighbours.setdefault(name, set()).update(scope)

    def cells(name: str) -> int:
        return math.prod(sizes[other] for other in neighbours[name])

    heap = sorted((cells(name), name) for name in neighbours if name != kept)
    order = []
    while heap:
        size, name = heapq.heappop(heap)
        if name not in neighbours or size != cells(name):
            continue
        if size > limits.NETWORK_CELLS:
            raise ModelError(
                f"The query needs a factor over {len(neighbours[name])} variables, too large for memory: "
                f"the limit is {limits.NETWORK_CELLS:,} numbers. "
                "Give more evidence, or use a network with fewer edges."
            )
        order.append(name)
        joined = neighbours.pop(name) - {name}
        for other in joined:
            neighbours[other] |= joined
            neighbours[other].remove(name)
            if other != kept:
                heapq.heappush(heap, (cells(other), other))
    return order


def _reduced(name: str, variable: Variable, fixed: Mapping[str, int]) -> _Factor:
    family = [*variable.parents, name]
    table = variable.table[tuple(fixed.get(member, slice(None)) for member in family)]
    return _Factor([member for member in family if member not in fixed], log(table))


def _multiply(factors: Sequence[_Factor], scope: list[str], sizes: Mapping[str, int]) -> Floats:
    total = np.zeros([sizes[name] for name in scope])
    for names, logs in factors:
        axes = [names.index(name) for name in scope if name in names]
        total += logs.transpose(axes).reshape([sizes[name] if name in names else 1 for name in scope])
    return total


def _sum_first(logs: Floats) -> Floats:
    summed: Floats = np.logaddexp.reduce(logs, axis=0)
    return summed
