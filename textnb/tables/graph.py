"""A network's variables and graph, and exact inference on it by variable elimination."""

import graphlib
import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from textnb.core import limits
from textnb.core.arrays import Floats
from textnb.core.escapes import escaped
from textnb.errors import ArgumentError, ModelError, listed
from textnb.tables.contingency import log

# Published tables are rounded, as in 0.33, 0.33, 0.33.
_ROUNDING = 0.0101


class Variable(NamedTuple):
    """A variable. Its table has an axis for each parent, in order, and a last one for its own states."""

    states: list[str]
    parents: list[str]
    table: Floats


def states_of(variables: Mapping[str, Variable], name: object) -> list[str]:
    if not isinstance(name, str):
        raise ArgumentError(f"Name one variable, as text, not {name!r}. There are {listed(variables, 50)}.")
    if name not in variables:
        raise ArgumentError(f"The network has no variable {name!r}. It has {listed(variables, 50)}.")
    return variables[name].states


def table_shape(name: str, parents: Sequence[str], states: Mapping[str, Sequence[str]]) -> list[int]:
    for member in (*parents, name):
        if member not in states:
            raise ModelError(f"There is no variable {member!r} among {listed(states)}. Declare it.")
    for kind, names in (("state", states[name]), ("parent", parents)):
        if twice := [each for each, count in Counter(names).items() if count > 1]:
            raise ModelError(f"{name!r} has the {kind} {twice[0]!r} twice. Name it once.")
    shape = [len(states[member]) for member in (*parents, name)]
    if math.prod(shape) > limits.NETWORK_CELLS or len(parents) > limits.NETWORK_PARENTS:
        raise ModelError(
            f"The table of {name!r} is too large for memory: the limits are {limits.NETWORK_CELLS:,} numbers "
            f"and {limits.NETWORK_PARENTS} parents. Give it fewer parents, or them fewer states."
        )
    return shape


def checked(variables: Mapping[str, Variable]) -> dict[str, Variable]:
    """The variables with every row of every table adding up to 1. Refuses what is not a network."""
    if not variables:
        raise ModelError("The network has no variables. Give it at least one.")
    refuse_cycle({name: variable.parents for name, variable in variables.items()})
    states, sound = {name: variable.states for name, variable in variables.items()}, {}
    for name, variable in variables.items():
        shape = table_shape(name, variable.parents, states)
        # It may also be a plain list of rows. With its axes in another order, it would mean something else.
        own = [*variable.table.shape]
        axes = len(shape) if len(own) == len(shape) else 1
        if math.prod(own) != math.prod(shape) or own[-axes:] != shape[-axes:]:
            raise ModelError(f"The table of {name!r} must have the shape {shape}, not {own}.")
        table = variable.table.reshape(shape)
        totals = np.where((table >= 0) & (table <= 1 + _ROUNDING), table, np.nan).sum(axis=-1, keepdims=True)
        if (wrong := ~(abs(totals - 1) <= _ROUNDING)).any():
            row = np.argwhere(wrong)[0]
            given = ", ".join(
                f"{parent}={states[parent][n]}" for parent, n in zip(variable.parents, row, strict=False)
            )
            raise ModelError(
                f"The probabilities of {name!r}{given and ' given '}{given} are missing, negative or do not "
                "add up to 1. Correct that row."
            )
        sound[name] = variable._replace(table=np.where(abs(totals - 1) < 1e-12, table, table / totals))
    return sound


def refuse_cycle(parents: Mapping[str, Iterable[str]]) -> None:
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise ModelError(f"The network has a cycle: {cycle}. Remove or reverse one of these edges.") from None


def with_ancestors(variables: Mapping[str, Variable], names: Iterable[str]) -> list[str]:
    pending, found = [*names], set()
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += variables[name].parents
    return [name for name in variables if name in found]


def quoted(name: str) -> str:
    """As both DOT and BIF write a string."""
    return '"' + escaped(name.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def write_dot(variables: Mapping[str, Variable]) -> str:
    names = [f"  {quoted(name)};\n" for name in variables]
    edges = [
        f"  {quoted(parent)} -> {quoted(name)};\n"
        for name, variable in variables.items()
        for parent in variable.parents
    ]
    return "".join(["digraph {\n", *names, *edges, "}\n"])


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
        queue(_Factor(scope[1:], np.logaddexp.reduce(_multiply(waiting[turn], scope, sizes))))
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
