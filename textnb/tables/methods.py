"""Naive Bayes, and the methods that let each column depend on one other column besides the label."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from textnb.arrays import Bools, Floats, Ints
from textnb.errors import ArgumentError, CorpusError
from textnb.tables.classifier import TableClassifier
from textnb.tables.counts import Counts, Key
from textnb.tables.frame import ColumnName, Frame
from textnb.tables.model import Explanation, Factor, Model, posterior, product
from textnb.tables.schema import Encoded, Schema, column_names

# Time grows with the square of the number of columns.
MOST_PAIRED_COLUMNS = 500
_FOLDS = 5
_HELD_OUT_A_FOLD = 2_000


class NaiveBayes(TableClassifier):
    """Every column depends on the label alone. Numbers are normal unless you say otherwise."""

    method = "naive"
    _numeric = "normal"


class SPODE(TableClassifier):
    """Every column depends on the label and on one super-parent: `parent`, or one chosen by validation."""

    method = "spode"

    def __init__(self, alpha: float = 1.0, *, parent: ColumnName | None = None, **options: Any) -> None:
        super().__init__(alpha, **options)
        self._parent = None if parent is None else column_names([parent])[0]

    def _options(self) -> dict[str, Any]:
        return {**super()._options(), "parent": self._parent}

    def _pairs(self, schema: Schema, frame: Frame) -> list[Key]:
        if self._parent is None:
            return _all_pairs(schema, frame)
        parent = self._named_parent(schema, frame, self._parent)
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

    def _with_parents(
        self, model: Model, earlier: Model | None, frame: Frame, rows: Encoded, codes: Ints
    ) -> Model:
        if earlier:
            return replace(model, parents=earlier.parents)
        if self._parent is not None:
            parent = self._named_parent(model.schema, frame, self._parent)
        elif model.schema.discrete:
            parent = best_super_parent(model, rows, codes, self.alpha)
        else:
            return model
        tables = {key: table for key, table in model.counts.tables.items() if len(key) < 2 or parent in key}
        parents = {column: parent for column in model.schema.discrete if column != parent}
        return replace(model, counts=Counts(tables, self.alpha), parents=parents)

    def _factors(self, rows: Encoded) -> Iterator[Factor]:
        parent = next(iter(self.model.parents.values()), None)
        return self.model.factors(rows) if parent is None else self.model.factors_under(parent, rows)


def best_super_parent(model: Model, rows: Encoded, codes: Ints, alpha: float) -> int:
    """The column that gets the most held-out rows right, and then gives their labels the most probability."""
    folds = np.empty(len(codes), np.intp)
    folds[codes.argsort(kind="stable")] = np.arange(len(codes)) % _FOLDS
    pairs = [key for key in model.counts.tables if len(key) == 2]
    right, weight = np.zeros((2, len(rows)))
    for fold in range(min(_FOLDS, len(codes))):
        kept, held = folds != fold, (folds == fold).nonzero()[0]
        held = held[:: math.ceil(len(held) / _HELD_OUT_A_FOLD)]
        rest = Model.of(
            model.schema, model.labels, pairs, [values[kept] for values in rows], codes[kept], alpha
        )
        tested = [values[held] for values in rows]
        for parent in model.schema.discrete:
            probabilities = posterior(product(rest.factors_under(parent, tested)))
            right[parent] += (probabilities.argmax(axis=1) == codes[held]).sum()
            weight[parent] += probabilities[np.arange(len(held)), codes[held]].sum()
    weight = weight.round(9)
    return max(model.schema.discrete, key=lambda column: (right[column], weight[column]))


class TAN(TableClassifier):
    """Tree-augmented naive Bayes: Friedman, Geiger and Goldszmidt (1997). The first column is the root."""

    method = "tan"

    def _pairs(self, schema: Schema, frame: Frame) -> list[Key]:
        return _all_pairs(schema, frame)

    def _with_parents(
        self, model: Model, earlier: Model | None, frame: Frame, rows: Encoded, codes: Ints
    ) -> Model:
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


class AODE(TableClassifier):
    """The mean of the SPODEs whose parent's value has `min_support` training rows.

    A row with no such value is left to naive Bayes. Webb, Boughton and Wang (2005).
    """

    method = "aode"

    def __init__(self, alpha: float = 1.0, *, min_support: int = 1, **options: Any) -> None:
        super().__init__(alpha, **options)
        if not (isinstance(min_support, int | np.integer) and min_support >= 0):
            raise ArgumentError(f"min_support must be a whole number, 0 or more, not {min_support!r}.")
        self._min_support = int(min_support)

    def _options(self) -> dict[str, Any]:
        return {**super()._options(), "min_support": self._min_support}

    def _pairs(self, schema: Schema, frame: Frame) -> list[Key]:
        return _all_pairs(schema, frame)

    def _terms(self, rows: Encoded) -> Iterator[tuple[int, Bools, Floats]]:
        """Each super-parent, the rows in which it has support, and the logarithm of its part of the mean."""
        supported = {
            n: np.append(self.model.counts.tables[n,].sum(axis=1) >= self._min_support, False)[rows[n]]
            for n in self.model.schema.discrete
        }
        voters = np.log(np.maximum(sum(supported.values(), np.zeros(len(rows[0]))), 1))[:, None]
        for parent, voting in supported.items():
            if voting.any():
                yield parent, voting, product(self.model.factors_under(parent, rows)) - voters

    def _log_joint(self, rows: Encoded) -> Floats:
        total = np.full((len(rows[0]), len(self.model.labels)), -np.inf)
        naive = np.ones(len(total), np.bool_)
        for _, voting, logs in self._terms(rows):
            np.logaddexp(total, logs, out=total, where=voting[:, None])
            naive &= ~voting
        if naive.any():
            total[naive] = super()._log_joint([values[naive] for values in rows])
        return total

    def explanations(self, rows: Encoded) -> list[Explanation]:
        terms: list[Explanation] = [{} for _ in rows[0]]
        for parent, voting, logs in self._terms(rows):
            for row, values in zip(
                voting.nonzero()[0].tolist(), self.model.by_label(logs[voting]), strict=True
            ):
                terms[row][f"SPODE({self.model.describe(rows, parent, row)})"] = values
        return [own or naive for own, naive in zip(terms, super().explanations(rows), strict=True)]


def _all_pairs(schema: Schema, frame: Frame) -> list[Key]:
    if len(schema.discrete) > MOST_PAIRED_COLUMNS:
        raise CorpusError(
            f"{frame.source} has {len(schema.discrete):,} columns, and this method can pair up "
            f"{MOST_PAIRED_COLUMNS} at most. Use fewer, or naive Bayes."
        )
    return [*combinations(schema.discrete, 2)]
