"""Bayesian networks over discrete variables."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from textnb import limits, store
from textnb.arrays import Floats, Ints
from textnb.decision import Loss, Prediction, Rule, softmax
from textnb.errors import ArgumentError, CorpusError, ModelError
from textnb.labels import label_array
from textnb.sources.files import Source
from textnb.tables.bif import read_bif, write_bif
from textnb.tables.counts import checked_alpha, smoothed, tally
from textnb.tables.elimination import eliminate
from textnb.tables.frame import ColumnName, Frame, listing
from textnb.tables.graph import Node, checked, refuse_cycle, table_shape, write_dot
from textnb.tables.rows import Row, Rows, frame_of, frame_of_one, is_collection
from textnb.tables.schema import Column, ColumnNames, Schema, column_names
from textnb.tables.states import state_codes, state_of, states_in
from textnb.tables.structure import MOST_LEARNED_COLUMNS, hill_climb

# (parent, child) pairs, or each child's parents.
Edges = Iterable[tuple[ColumnName, ColumnName]] | Mapping[Any, ColumnNames]


class BayesianNetwork:
    """A directed acyclic graph with a table of P(variable | its parents) at each variable.

    `fit` estimates the tables from rows. It uses `edges` if they are given, and learns them otherwise.
    """

    def __init__(
        self,
        edges: Edges | None = None,
        *,
        alpha: float = 1.0,
        max_parents: int = 3,
        ignore: ColumnNames = (),
        categorical: ColumnNames | Literal[True] = (),
    ) -> None:
        if not (isinstance(max_parents, int | np.integer) and max_parents >= 0):
            raise ArgumentError(f"max_parents must be a whole number, 0 or more, not {max_parents!r}.")
        self._edges = None if edges is None else _pairs(edges)
        self._alpha, self._max_parents = checked_alpha(alpha), max_parents
        self._ignore, self._categorical = column_names(ignore), column_names(categorical)
        self._all_categorical = categorical is True
        self._nodes: dict[str, Node] = {}
        self.warnings: list[str] = []

    @property
    def nodes(self) -> dict[str, Node]:
        """Each variable's states, parents and table."""
        if not self._nodes:
            raise ModelError("The network has no tables yet. Call fit, or use BayesianNetwork.load.")
        return self._nodes

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(parent, name) for name, node in self.nodes.items() for parent in node.parents]

    @property
    def named_columns(self) -> list[ColumnName]:
        """Those that the settings name, and that a training table must therefore have."""
        return [*(name for edge in self._edges or () for name in edge), *self._ignore, *self._categorical]

    def fit(self, rows: Rows) -> Self:
        """Replace all that the network knew. Every column that is not ignored becomes a variable."""
        frame = frame_of(rows, self.named_columns)
        categorical = range(len(frame.names)) if self._all_categorical else map(frame.find, self._categorical)
        states = states_in(frame, {*map(frame.find, self._ignore)}, {*categorical})
        codes = {name: state_codes(frame, frame.find(name), own) for name, own in states.items()}
        nodes = {}
        for name, parents in (
            self._learned(frame, codes) if self._edges is None else self._given(frame, codes)
        ).items():
            shape = table_shape(name, parents, states)
            counts = tally([codes[member] for member in (*parents, name)], shape)
            nodes[name] = Node(states[name], parents, smoothed(counts, self._alpha, -1))
        self._nodes, self.warnings = checked(nodes), [*dict.fromkeys(frame.warnings)]
        return self

    def _learned(self, frame: Frame, codes: dict[str, Ints]) -> dict[str, list[str]]:
        if len(codes) > MOST_LEARNED_COLUMNS:
            raise CorpusError(
                f"{frame.source} has {len(codes):,} columns, and edges can be learned among "
                f"{MOST_LEARNED_COLUMNS} at most. Use fewer, or give the edges."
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
            nodes = {
                name: Node(
                    [*map(str, states)], [*map(str, column_names(parents))], np.array(table, np.float64)
                )
                for name, (states, parents, table) in variables.items()
            }
        except (TypeError, ValueError) as error:
            raise ArgumentError(
                f"Give each variable as (states, parents, table of numbers): {error}."
            ) from error
        network._nodes = checked(nodes)
        return network

    def query(self, target: str, given: Mapping[str, Any] | None = None) -> dict[str, float]:
        """P(target | given), exactly, for each state of the target."""
        states = self.node(target).states
        return dict(zip(states, self._posterior(target, self._assigned(given or {})).tolist(), strict=True))

    def joint(self, assignment: Mapping[str, Any]) -> float:
        """The probability of these states together. Variables that are not named are summed out."""
        return float(np.exp(eliminate(self.nodes, self._assigned(assignment))))

    def node(self, name: str) -> Node:
        if name not in self.nodes:
            raise ArgumentError(f"The network has no variable {name!r}. It has {listing(self.nodes, 50)}.")
        return self.nodes[name]

    def _assigned(self, values: Mapping[str, Any]) -> dict[str, int]:
        if not hasattr(values, "items"):
            raise ArgumentError(f"Expected a dict from variables to their states, not {values!r}.")
        return {name: state_of(name, value, self.node(name).states) for name, value in values.items()}

    def _posterior(self, target: str, given: Mapping[str, int], place: str = "") -> Floats:
        logs = eliminate(self.nodes, given, target)
        if np.isneginf(logs).all():
            evidence = listing(f"{name}={self.nodes[name].states[state]}" for name, state in given.items())
            raise ModelError(
                f"{place}The evidence is impossible: {evidence} has probability 0 in this network. "
                "Check it, or fit the network with an alpha above 0."
            )
        posterior: Floats = softmax(logs[None])[0]
        return posterior

    def schema(self, target: str) -> Schema:
        """The network as a table whose label is the target."""
        others = [
            Column(name, "categorical", node.states) for name, node in self.nodes.items() if name != target
        ]
        return Schema(others, [*self.nodes], True, target)

    def _posteriors(self, rows: Rows, target: str) -> Iterator[tuple[Floats, float]]:
        """Each row's P(target | the rest), and the share of the other variables that it gives."""
        schema = self.schema(target)
        frame = schema.read(rows)
        places = {name: place for name, place in schema.places(frame).items() if name != target}
        codes = [state_codes(frame, place, self.nodes[name].states) for name, place in places.items()]
        found: dict[tuple[int, ...], tuple[Floats, float]] = {}
        for row, states in enumerate(map(tuple, np.array(codes).reshape(len(codes), len(frame)).T.tolist())):
            if states not in found:
                given = {name: state for name, state in zip(places, states, strict=True) if state >= 0}
                posterior = self._posterior(target, given, f"{frame.place(row)}: ")
                found[states] = posterior, len(given) / max(len(schema.columns), 1)
            yield found[states]

    def classify(self, row: Row, target: str, **rule: Any) -> Prediction:
        """Decide one variable from the rest of a row. Takes `threshold`, `min_known` and `loss`."""
        return next(self.classify_many(frame_of_one(row), target, **rule))

    def classify_many(
        self,
        rows: Rows,
        target: str,
        *,
        threshold: float | None = None,
        min_known: float | None = None,
        loss: Loss | None = None,
    ) -> Iterator[Prediction]:
        rule, states = Rule(threshold, min_known, loss), self.node(target).states
        for posterior, known in self._posteriors(rows, target):
            yield from rule.decide(states, posterior[None], np.array([known]))

    def predict(self, rows: Rows, target: str) -> NDArray[Any]:
        """The most probable state of the target in each row. Never unsure."""
        states = self.node(target).states
        return label_array([states[posterior.argmax()] for posterior, _ in self._posteriors(rows, target)])

    def to_bif(self) -> str:
        return write_bif(self.nodes)

    def to_dot(self) -> str:
        """The graph, for Graphviz."""
        return write_dot(self.nodes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write BIF if the name ends in .bif, the graph alone if in .dot, and a model file otherwise."""
        if writer := {".bif": write_bif, ".dot": write_dot}.get(Path(path).suffix.lower()):
            _write(path, writer(self.nodes))
        else:
            variables = [(name, node.states, node.parents) for name, node in self.nodes.items()]
            tables = {name: node.table for name, node in self.nodes.items()}
            store.save(path, store.Snapshot("network", {"variables": variables}, tables))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a BIF file or a model file. "-" is BIF on standard input."""
        source = Source.named(os.fspath(path))
        with source.open() as stream:
            if not stream.read(16).startswith(b"SQLite format"):
                return cls.from_tables(read_bif(source.text(None, limits.UNPACKED_SIZE)[0], source.name))
        snapshot = store.load(path, "network")
        variables = snapshot.facts["variables"]
        return cls.from_tables(
            {name: (states, parents, snapshot.arrays[name]) for name, states, parents in variables}
        )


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


def _write(path: str | os.PathLike[str], text: str) -> None:
    """Put the file in place whole, so that a full disk leaves the old one."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".textnb-{os.getpid()}")
    try:
        try:
            draft.write_text(text, encoding="utf-8", newline="\n")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ModelError(f"Cannot write {path}: {error.strerror}. Check the folder.") from error
