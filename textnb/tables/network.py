"""Bayesian networks over discrete variables."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from textnb.bayes.decision import Loss, Prediction, Rule, label_array, softmax
from textnb.core import limits
from textnb.core.arrays import Floats, Ints
from textnb.core.progress import WarningLog
from textnb.disk.paths import anchored
from textnb.errors import ArgumentError, CorpusError, ModelError, listed
from textnb.tables.contingency import smoothed, tally
from textnb.tables.frame import ColumnName, Frame
from textnb.tables.graph import Variable, checked, eliminate, refuse_cycle, states_of, table_shape, write_dot
from textnb.tables.methods import checked_alpha, checked_count
from textnb.tables.network_files import load_network, save_network, write_bif
from textnb.tables.rows import ColumnNames, Row, RowsLike, column_names, frame_of, frame_of_one, is_collection
from textnb.tables.structure import hill_climb, schema_of, state_codes, state_of, states_in

# (parent, child) pairs, or each child's parents.
Edges = Iterable[tuple[ColumnName, ColumnName]] | Mapping[Any, ColumnNames]


class BayesianNetwork:
    """A directed acyclic graph with a table of P(variable | its parents) at each variable.

    `fit` estimates the tables from rows. It uses `edges` if they are given, and learns them otherwise.
    """

    # The files that it was made from.
    _sources: tuple[str, ...] = ()

    def __init__(
        self,
        edges: Edges | None = None,
        *,
        alpha: float = 1.0,
        max_parents: int = 3,
        ignore: ColumnNames = (),
        categorical: ColumnNames | Literal[True] = (),
    ) -> None:
        self._edges = None if edges is None else _pairs(edges)
        self._alpha, self._max_parents = checked_alpha(alpha), checked_count("max_parents", max_parents)
        self._ignore, self._categorical = column_names(ignore), column_names(categorical)
        self._all_categorical = categorical is True
        self._variables: dict[str, Variable] = {}
        self._warnings: list[str] = []

    def __repr__(self) -> str:
        edges = len(self.edges) if self._variables else 0
        return f"<{type(self).__name__}: {len(self._variables)} variables, {edges} edges>"

    @property
    def variables(self) -> dict[str, Variable]:
        """Each variable's (states, parents, table), as `from_tables` takes them."""
        if not self._variables:
            raise ModelError("The network has no tables yet. Call fit, or use BayesianNetwork.load.")
        return self._variables

    @property
    def edges(self) -> list[tuple[str, str]]:
        """(parent, child) pairs."""
        return [(parent, name) for name, variable in self.variables.items() for parent in variable.parents]

    @property
    def warnings(self) -> list[str]:
        """What looked wrong in the rows of the last `fit`."""
        return [*dict.fromkeys(self._warnings)]

    def fit(self, rows: RowsLike) -> Self:
        """Replace all that the network knew. Every column that is not ignored becomes a variable."""
        log = WarningLog()
        frame = frame_of(rows, chain(*self._edges or (), self._ignore, self._categorical), progress=log)
        categorical = range(len(frame.names)) if self._all_categorical else map(frame.find, self._categorical)
        states = states_in(frame, {*map(frame.find, self._ignore)}, {*categorical})
        codes = {name: state_codes(frame, frame.find(name), own) for name, own in states.items()}
        variables = {}
        for name, parents in (
            self._learned(frame, codes) if self._edges is None else self._given(frame, codes)
        ).items():
            shape = table_shape(name, parents, states)
            counts = tally([codes[member] for member in (*parents, name)], shape)
            variables[name] = Variable(states[name], parents, smoothed(counts, self._alpha, -1))
        self._variables, self._warnings = checked(variables), log.messages
        self._sources = frame.sources
        return self

    def _learned(self, frame: Frame, codes: dict[str, Ints]) -> dict[str, list[str]]:
        if len(codes) > limits.NETWORK_COLUMNS:
            raise CorpusError(
                f"{frame.source} has {len(codes):,} columns, and edges can be learned among "
                f"{limits.NETWORK_COLUMNS} at most. Use fewer, or give the edges."
            )
        names, found = [*codes], hill_climb([*codes.values()], self._max_parents)
        return {name: [names[n] for n in parents] for name, parents in zip(names, found, strict=True)}

    def _given(self, frame: Frame, codes: dict[str, Ints]) -> dict[str, list[str]]:
        parents: dict[str, list[str]] = {name: [] for name in codes}
        for edge in self._edges or ():
            parent, child = (frame.names[frame.find(name)] for name in edge)
            if parent not in codes or child not in codes:
                raise ArgumentError(
                    f"The edge {parent!r} -> {child!r} has an ignored or empty column. Remove it."
                )
            parents[child] += [parent] * (parent not in parents[child])
        return parents

    @classmethod
    def from_tables(cls, variables: Mapping[str, tuple[Sequence[Any], Sequence[str], Any]]) -> Self:
        """From {variable: (states, parents, table)}. A table has a row for each of the parents' states."""
        network = cls()
        try:
            plain = {
                str(name): Variable(
                    [*map(str, states)], [*map(str, column_names(parents))], np.array(table, np.float64)
                )
                for name, (states, parents, table) in variables.items()
            }
        except (TypeError, ValueError) as error:
            raise ArgumentError(
                f"Give each variable as (states, parents, table of numbers): {error}."
            ) from error
        network._variables = checked(plain)
        return network

    def query(self, target: str, given: Mapping[str, Any] | None = None) -> dict[str, float]:
        """P(target | given), exactly, for each state of the target."""
        states = states_of(self.variables, target)
        posterior = self._posterior(target, {} if given is None else self._assigned(given))
        return dict(zip(states, posterior.tolist(), strict=True))

    def joint(self, assignment: Mapping[str, Any]) -> float:
        """The probability of these states together. Variables that are not named are summed out."""
        return float(np.exp(eliminate(self.variables, self._assigned(assignment))))

    def _assigned(self, values: Mapping[str, Any]) -> dict[str, int]:
        if not hasattr(values, "items"):
            raise ArgumentError(f"Expected a dict from variables to their states, not {values!r}.")
        return {
            name: state_of(name, value, states_of(self.variables, name)) for name, value in values.items()
        }

    def _posterior(self, target: str, given: Mapping[str, int], place: str = "") -> Floats:
        logs = eliminate(self.variables, given, target)
        if np.isneginf(logs).all():
            evidence = listed(f"{name}={self.variables[name].states[state]}" for name, state in given.items())
            raise ModelError(
                f"{place}The evidence is impossible: {evidence} has probability 0 in this network. "
                "Check it, or fit the network with an alpha above 0."
            )
        posterior: Floats = softmax(logs[None])[0]
        return posterior

    def _posteriors(self, rows: RowsLike, target: str) -> Iterator[tuple[Floats, float]]:
        """Each row's P(target | the rest), and the share of the other variables that it gives."""
        schema = schema_of(self.variables, target)
        frame = schema.read(rows)
        places = {name: place for name, place in schema.places(frame).items() if name != target}
        codes = [state_codes(frame, place, self.variables[name].states) for name, place in places.items()]
        found: dict[tuple[int, ...], tuple[Floats, float]] = {}
        for row, states in enumerate(map(tuple, np.array(codes).reshape(len(codes), len(frame)).T.tolist())):
            if states not in found:
                given = {name: state for name, state in zip(places, states, strict=True) if state >= 0}
                posterior = self._posterior(target, given, f"{frame.place(row)}: ")
                found[states] = posterior, len(given) / max(len(schema.columns), 1)
            yield found[states]

    def classify(
        self,
        row: Row,
        target: str,
        *,
        threshold: float | None = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Prediction:
        """Decide one variable from the rest of a row. A missing or unknown state is no evidence."""
        return next(
            self.classify_many(frame_of_one(row), target, threshold=threshold, min_known=min_known, loss=loss)
        )

    def classify_many(
        self,
        rows: RowsLike,
        target: str,
        *,
        threshold: float | None = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Iterator[Prediction]:
        """What `classify` gives for each row."""
        states, costs = states_of(self.variables, target), Rule(loss=loss).loss or {}
        # States are text, but the loss may name them as the rows do.
        rule = Rule(threshold, min_known, {(str(true), str(said)): n for (true, said), n in costs.items()})
        return (
            rule.decide(states, posterior[None], np.array([known]))[0]
            for posterior, known in self._posteriors(rows, target)
        )

    def predict(self, rows: RowsLike, target: str) -> NDArray[Any]:
        """The most probable state of the target in each row. Never unsure."""
        states = states_of(self.variables, target)
        return label_array([states[posterior.argmax()] for posterior, _ in self._posteriors(rows, target)])

    def to_bif(self) -> str:
        """The network in the Bayesian Interchange Format."""
        return write_bif(self.variables)

    def to_dot(self) -> str:
        """The graph, for Graphviz."""
        return write_dot(self.variables)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write BIF if the name ends in .bif, the graph alone if in .dot, and a model file otherwise."""
        save_network(self.variables, path, self._sources)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a BIF file or a model file. "-" is BIF on standard input."""
        network = cls.from_tables(load_network(path))
        network._sources = (anchored(path),)
        return network


def _pairs(edges: Edges) -> list[list[ColumnName]]:
    if isinstance(edges, Mapping):
        edges = [(parent, child) for child, parents in edges.items() for parent in column_names(parents)]
    pairs = [*map(column_names, edges)] if is_collection(edges) else [[]]
    if any(len(pair) != 2 for pair in pairs):
        raise ArgumentError("edges must be (parent, child) pairs. To read a file, use BayesianNetwork.load.")
    parents: dict[str, list[str]] = {}
    for parent, child in pairs:
        parents.setdefault(str(child), []).append(str(parent))
    refuse_cycle(parents)
    return pairs
