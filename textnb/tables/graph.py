"""The variables of a network, and the graph that their parents make."""

import graphlib
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from textnb.arrays import Floats
from textnb.errors import ModelError
from textnb.tables.frame import listing

# Numbers in one table or factor: 400 MB.
MOST_CELLS = 50_000_000
# NumPy allows an array 64 axes.
_MOST_PARENTS = 60
# Published tables are rounded, as in 0.33, 0.33, 0.33.
_ROUNDING = 0.0101


class Node(NamedTuple):
    """A variable. Its table has an axis for each parent, in order, and a last one for its own states."""

    states: list[str]
    parents: list[str]
    table: Floats


def table_shape(name: str, parents: Sequence[str], states: Mapping[str, Sequence[str]]) -> list[int]:
    for variable in (*parents, name):
        if variable not in states:
            raise ModelError(f"There is no variable {variable!r} among {listing(states)}. Declare it.")
    for kind, names in (("state", states[name]), ("parent", parents)):
        if twice := [each for each, count in Counter(names).items() if count > 1]:
            raise ModelError(f"{name!r} has the {kind} {twice[0]!r} twice. Name it once.")
    shape = [len(states[variable]) for variable in (*parents, name)]
    if math.prod(shape) > MOST_CELLS or len(parents) > _MOST_PARENTS:
        raise ModelError(
            f"The table of {name!r} is too large for memory: the limit is {MOST_CELLS:,} numbers. "
            "Give it fewer parents, or them fewer states."
        )
    return shape


def checked(nodes: Mapping[str, Node]) -> dict[str, Node]:
    """The nodes with every row of every table adding up to 1. Refuses what is not a network."""
    if not nodes:
        raise ModelError("The network has no variables. Give it at least one.")
    refuse_cycle({name: node.parents for name, node in nodes.items()})
    states, sound = {name: node.states for name, node in nodes.items()}, {}
    for name, node in nodes.items():
        shape = table_shape(name, node.parents, states)
        if node.table.size != math.prod(shape) or node.table.shape[-1:] != (shape[-1],):
            raise ModelError(f"The table of {name!r} must have the shape {shape}, not {[*node.table.shape]}.")
        table = node.table.reshape(shape)
        totals = np.where((table >= 0) & (table <= 1 + _ROUNDING), table, np.nan).sum(axis=-1, keepdims=True)
        if (wrong := ~(abs(totals - 1) <= _ROUNDING)).any():
            row = np.argwhere(wrong)[0]
            given = ", ".join(
                f"{parent}={states[parent][n]}" for parent, n in zip(node.parents, row, strict=False)
            )
            raise ModelError(
                f"The probabilities of {name!r}{given and ' given '}{given} are missing, negative or do not "
                "add up to 1. Correct that row."
            )
        sound[name] = node._replace(table=np.where(abs(totals - 1) < 1e-12, table, table / totals))
    return sound


def refuse_cycle(parents: Mapping[str, Iterable[str]]) -> None:
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise ModelError(f"The network has a cycle: {cycle}. Remove or reverse one of these edges.") from None


def with_ancestors(nodes: Mapping[str, Node], names: Iterable[str]) -> list[str]:
    pending, found = [*names], set()
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += nodes[name].parents
    return [name for name in nodes if name in found]


def quoted(name: str) -> str:
    """As both DOT and BIF write a string."""
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def write_dot(nodes: Mapping[str, Node]) -> str:
    names = [f"  {quoted(name)};\n" for name in nodes]
    edges = [
        f"  {quoted(parent)} -> {quoted(name)};\n" for name, node in nodes.items() for parent in node.parents
    ]
    return "".join(["digraph {\n", *names, *edges, "}\n"])
