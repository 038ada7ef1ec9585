"""Naive Bayes, and the methods that let each column depend on one other column besides the label."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np

from textnb.core import limits
from textnb.core.arrays import Bools, Floats, Ints, dealt
from textnb.errors import ArgumentError, CorpusError
from textnb.tables.contingency import Contingency, Key
from textnb.tables.factors import FactorValues, LogFactor, TableModel, posterior, product
from textnb.tables.frame import ColumnName, Frame
from textnb.tables.rows import column_names
from textnb.tables.schema import Encoded, Schema, parse_type

_FOLDS = 5
_HELD_OUT_A_FOLD = 2_000


@dataclass(frozen=True)
class TableOptions:
    """Stored in the model file, field by field."""

    method: str
    alpha: float
    ignore: list[ColumnName]
    all_categorical: bool
    # Pairs, since JSON would turn a position into text if it were a key.
    types: list[tuple[ColumnName, str]]
    # The type of the other columns of numbers.
    numeric: str
    parent: ColumnName | None
    min_support: int

    @classmethod
    def checked(
        cls,
        method: str,
        alpha: Any,
        ignore: Any,
        categorical: Any,
        types: Any,
        numeric: str | None,
        parent: ColumnName | None = None,
        min_support: Any = 1,
    ) -> Self:
        """From the arguments of a public class, or the options of the command line."""
        numeric = parse_type(numeric or ("normal" if method == "naive" else "bins"))[0]
        if numeric not in ("normal", "bins"):
            raise ArgumentError(f'numeric must be "normal" or "bins", not {numeric!r}.')
        if not isinstance(types, Mapping | None):
            raise ArgumentError(f"types must be a dict from columns to their types, not {types!r}.")
        typed = dict.fromkeys(column_names(categorical), "categorical")
        typed.update(zip(column_names(types), (types or {}).values(), strict=True))
        for kind in typed.values():
            parse_type(kind)
        return cls(
            method,
            checked_alpha(alpha),
            column_names(ignore),
            categorical is True,
            [*typed.items()],
            numeric,
            None if parent is None else column_names([parent])[0],
            checked_count("min_support", min_support),
        )


def checked_alpha(alpha: Any) -> float:
    if not (isinstance(alpha, int | float | np.integer | np.floating) and 0 <= alpha < 1e100):
        raise ArgumentError(f"alpha must be a finite number, 0 or more, not {alpha!r}.")
    return float(alpha)


def checked_count(name: str, count: Any) -> int:
    if not (isinstance(count, int | np.integer) and count >= 0):
        raise ArgumentError(f"{name} must be a whole number, 0 or more, not {count!r}.")
    return int(count)


@dataclass(frozen=True)
class Method:
    """Naive Bayes. Another method changes which counts it needs, and how they multiply."""

    settings: TableOptions

    def pairs(self, schema: Schema, frame: Frame) -> list[Key]:
        """The pairs of columns to count."""
        return []

    def with_parents(
        self, model: TableModel, earlier: TableModel | None, frame: Frame, rows: Encoded, codes: Ints
    ) -> TableModel:
        """`model` has counted these rows, and those of `earlier`."""
        return model

    def factors(self, model: TableModel, rows: Encoded) -> Iterator[LogFactor]:
        return model.factors(rows)

    def log_joint(self, model: TableModel, rows: Encoded) -> Floats:
        return product(self.factors(model, rows))

    def explain(self, model: TableModel, rows: Encoded) -> list[FactorValues]:
        return model.explain(rows, self.factors(model, rows))


class Spode(Method):
    """Every column depends on the label and on one super-parent."""

    def pairs(self, schema: Schema, frame: Frame) -> list[Key]:
        if self.settings.parent is None:
            return _all_pairs(schema, frame)
        parent = self._named_parent(schema, frame, self.settings.parent)
        return [(min(column, parent), max(column, parent)) for column in schema.discrete if column != parent]

    def _named_parent(self, schema: Schema, frame: Frame, parent: ColumnName) -> int:
        name = frame.names[frame.find(parent)]
        for column in schema.discrete:
            if schema.columns[column].name == name:
                return column
        raise ArgumentError(
            f"{name!r} cannot be the super-parent. Name a categorical or binned column that is neither "
            "the label nor ignored."
        )

    def with_parents(
        self, model: TableModel, earlier: TableModel | None, frame: Frame, rows: Encoded, codes: Ints
    ) -> TableModel:
        if earlier:
            return replace(model, parents=earlier.parents)
        if self.settings.parent is not None:
            parent = self._named_parent(model.schema, frame, self.settings.parent)
        elif model.schema.discrete:
            parent = best_super_parent(model, rows, codes, self.settings.alpha)
        else:
            return model
        tables = {key: table for key, table in model.counts.tables.items() if len(key) < 2 or parent in key}
        parents = {column: parent for column in model.schema.discrete if column != parent}
        return replace(model, counts=Contingency(tables, self.settings.alpha), parents=parents)

    def factors(self, model: TableModel, rows: Encoded) -> Iterator[LogFactor]:
        parent = next(iter(model.parents.values()), None)
        return model.factors(rows) if parent is None else model.factors_under(parent, rows)


def best_super_parent(model: TableModel, rows: Encoded, codes: Ints, alpha: float) -> int:
    """The column that gets the most held-out rows right, and then gives their labels the most probability."""
    folds = dealt(codes, _FOLDS)
    right, weight = np.zeros((2, len(rows)))
    for fold in range(min(_FOLDS, len(codes))):
        kept, held = folds != fold, (folds == fold).nonzero()[0]
        held = held[:: math.ceil(len(held) / _HELD_OUT_A_FOLD)]
        trained = [values[kept] for values in rows]
        rest = TableModel.of(model.schema, model.labels, model.counts.pairs, trained, codes[kept], alpha)
        tested = [values[held] for values in rows]
        for parent in model.schema.discrete:
            probabilities = posterior(product(rest.factors_under(parent, tested)))
            right[parent] += (probabilities.argmax(axis=1) == codes[held]).sum()
            weight[parent] += probabilities[np.arange(len(held)), codes[held]].sum()
    weight = weight.round(9)
    return max(model.schema.discrete, key=lambda column: (right[column], weight[column]))


class Tan(Method):
    """Tree-augmented naive Bayes: Friedman, Geiger and Goldszmidt (1997)."""

    def pairs(self, schema: Schema, frame: Frame) -> list[Key]:
        return _all_pairs(schema, frame)

    def with_parents(
        self, model: TableModel, earlier: TableModel | None, frame: Frame, rows: Encoded, codes: Ints
    ) -> TableModel:
        columns = model.schema.discrete
        weights = np.zeros((len(columns), len(columns)))
        for one, other in combinations(range(len(columns)), 2):
            weights[one, other] = model.counts.mutual_information(columns[one], columns[other])
        # Rounded, so that the order of the rows cannot break a tie.
        tree = maximum_spanning_tree((weights + weights.T).round(12))
        return replace(model, parents={columns[child]: columns[tree[child]] for child in sorted(tree)})


def maximum_spanning_tree(weights: Floats) -> dict[int, int]:
    """The parent of each node but node 0, by Prim's algorithm."""
    size = len(weights)
    outside, nearest = np.arange(size) > 0, np.zeros(size, np.intp)
    parents = {}
    for _ in range(size - 1):
        links = weights[nearest, np.arange(size)]
        node = int(np.where(outside, links, -np.inf).argmax())
        parents[node], outside[node] = int(nearest[node]), False
        nearest[weights[node] > links] = node
    return parents


class Aode(Method):
    """Averaged one-dependence estimators: Webb, Boughton and Wang (2005)."""

    def pairs(self, schema: Schema, frame: Frame) -> list[Key]:
        return _all_pairs(schema, frame)

    def _terms(self, model: TableModel, rows: Encoded) -> Iterator[tuple[int, Bools, Floats]]:
        """Each super-parent, the rows in which it has support, and the logarithm of its part of the mean."""
        supported = {
            n: np.append(model.counts.tables[n,].sum(axis=1) >= self.settings.min_support, False)[rows[n]]
            for n in model.schema.discrete
        }
        voters = np.log(np.maximum(sum(supported.values(), np.zeros(len(rows[0]))), 1))[:, None]
        for parent, voting in supported.items():
            if voting.any():
                yield parent, voting, product(model.factors_under(parent, rows)) - voters

    def log_joint(self, model: TableModel, rows: Encoded) -> Floats:
        total = np.full((len(rows[0]), len(model.labels)), -np.inf)
        naive = np.ones(len(total), np.bool_)
        for _, voting, logs in self._terms(model, rows):
            np.logaddexp(total, logs, out=total, where=voting[:, None])
            naive &= ~voting
        if naive.any():
            total[naive] = super().log_joint(model, [values[naive] for values in rows])
        return total

    def explain(self, model: TableModel, rows: Encoded) -> list[FactorValues]:
        terms: list[FactorValues] = [{} for _ in rows[0]]
        for parent, voting, logs in self._terms(model, rows):
            for row, values in zip(voting.nonzero()[0].tolist(), model.by_label(logs[voting]), strict=True):
                terms[row][f"SPODE({model.describe(rows, parent, row)})"] = values
        return [own or naive for own, naive in zip(terms, super().explain(model, rows), strict=True)]


def _all_pairs(schema: Schema, frame: Frame) -> list[Key]:
    if len(schema.discrete) > limits.PAIRED_COLUMNS:
        raise CorpusError(
            f"{frame.source} has {len(schema.discrete):,} columns, and this method can pair up "
            f"{limits.PAIRED_COLUMNS} at most. Use fewer, or naive Bayes."
        )
    return [*combinations(schema.discrete, 2)]


METHODS = {"naive": Method, "spode": Spode, "tan": Tan, "aode": Aode}
