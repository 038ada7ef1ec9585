"""Cells to the states of a network's variables."""

from collections.abc import Collection, Mapping

import numpy as np

from textnb.arrays import Ints
from textnb.errors import ArgumentError, CorpusError, listed
from textnb.tables.bins import bin_codes, bin_names, cuts_of, equal_cuts
from textnb.tables.cells import category
from textnb.tables.frame import Frame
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
