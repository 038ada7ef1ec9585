"""What a classifier of rows has learned, and the factors that it gives a row."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from textnb.bayes.decision import softmax
from textnb.core import limits
from textnb.core.arrays import Bools, Floats, Ints
from textnb.core.document import Label
from textnb.errors import CorpusError
from textnb.store import Snapshot
from textnb.tables.contingency import Contingency, Key
from textnb.tables.densities import Moments, bin_names, log_density, usable
from textnb.tables.schema import Column, Encoded, Schema

# Each factor's name, and its value under each label.
FactorValues = dict[str, dict[Label, float]]


class LogFactor(NamedTuple):
    """log P(column | label, parent), rows × labels. With no column, it is log P(label, parent)."""

    column: int | None
    parent: int | None
    logs: Floats


def product(factors: Iterator[LogFactor]) -> Floats:
    """The logarithm of the product."""
    total = next(factors).logs.copy()
    for factor in factors:
        total += factor.logs
    return total


def posterior(logs: Floats) -> Floats:
    """P(c | x) from log P(c)·P(x|c). At α = 0 every label can be impossible, which is a tie."""
    return softmax(np.where(np.isneginf(logs).all(axis=1, keepdims=True), 0.0, logs))


@dataclass(frozen=True)
class TableModel:
    schema: Schema
    labels: list[Label]
    counts: Contingency
    # For the columns that have a density. Those depend on the label alone.
    moments: dict[int, Moments]
    # Each column that depends on another one besides the label, and that other one.
    parents: dict[int, int]

    @classmethod
    def of(
        cls,
        schema: Schema,
        labels: list[Label],
        pairs: Iterable[Key],
        rows: Encoded,
        codes: Ints,
        alpha: float,
    ) -> "TableModel":
        """Count rows, whose labels are at `codes` among `labels`."""
        sizes = [column.size for column in schema.columns]
        keys = [(), *((n,) for n in schema.discrete), *pairs]
        if sum(math.prod(sizes[n] + 1 for n in key) for key in keys) * len(labels) > limits.TABLE_COUNTS:
            widest = max(schema.columns, key=lambda column: column.size)
            raise CorpusError(
                f"The model would need over {limits.TABLE_COUNTS:,} counts, for {len(labels):,} labels and "
                f"columns such as {widest.name!r}, with {widest.size:,} values. "
                "Leave those out with --ignore."
            )
        numeric = [n for n, column in enumerate(schema.columns) if not column.discrete]
        moments = {n: Moments.of(rows[n], codes, len(labels)) for n in numeric}
        return cls(schema, labels, Contingency.of(keys, rows, sizes, codes, len(labels), alpha), moments, {})

    @property
    def n_rows(self) -> int:
        return int(self.counts.tables[()].sum())

    def named_parents(self) -> dict[str, str]:
        columns = self.schema.columns
        return {columns[column].name: columns[parent].name for column, parent in self.parents.items()}

    def add(self, earlier: "TableModel") -> None:
        """Take in a model of the same columns, whose values and labels are among these."""
        places = places_among(earlier.labels, self.labels)
        self.counts.add(earlier.counts, places)
        for column, moments in earlier.moments.items():
            self.moments[column] = self.moments[column].plus(moments, places)

    def factors(self, rows: Encoded) -> Iterator[LogFactor]:
        """P(c) · Π P(xj | c, the parent of xj if it has one)."""
        yield LogFactor(None, None, np.tile(self.counts.log_prior(), (len(rows[0]), 1)))
        for column in range(len(rows)):
            yield self._factor(rows, column, self.parents.get(column))

    def factors_under(self, parent: int, rows: Encoded) -> Iterator[LogFactor]:
        """P(c, xi) · Π P(xj | c, xi), for the super-parent xi."""
        yield LogFactor(None, parent, self.counts.log_with_label(parent)[rows[parent]])
        for column in range(len(rows)):
            if column != parent:
                yield self._factor(rows, column, parent)

    def _factor(self, rows: Encoded, column: int, parent: int | None) -> LogFactor:
        about, values = self.schema.columns[column], rows[column]
        if not about.discrete:
            return LogFactor(
                column, None, log_density(about.kind, values, self.moments[column], about.trials)
            )
        logs = self.counts.log_conditional(column, parent)
        return LogFactor(column, parent, logs[values] if parent is None else logs[rows[parent], values])

    def evidence(self, rows: Encoded) -> Bools:
        """Which values enter the product, columns × rows."""
        return np.array(
            [
                values >= 0 if about.discrete else usable(about.kind, values, self.moments[n], about.trials)
                for n, (about, values) in enumerate(zip(self.schema.columns, rows, strict=True))
            ]
        )

    def explain(self, rows: Encoded, factors: Iterable[LogFactor]) -> list[FactorValues]:
        evidence = self.evidence(rows)
        explanations: list[FactorValues] = [{} for _ in rows[0]]
        for column, parent, logs in factors:
            for row, values in enumerate(self.by_label(logs)):
                given = "c"
                if parent is not None and evidence[parent, row]:
                    given += f", {self.describe(rows, parent, row)}"
                if column is None:
                    explanations[row][f"P({given})"] = values
                elif evidence[column, row]:
                    explanations[row][f"P({self.describe(rows, column, row)} | {given})"] = values
        return explanations

    def describe(self, rows: Encoded, column: int, row: int) -> str:
        about, value = self.schema.columns[column], rows[column][row]
        if about.kind == "bins":
            return f"{about.name}: {bin_names(about.cuts)[value]}"
        return f"{about.name}={about.values[value] if about.discrete else format(value, '.12g')}"

    def by_label(self, logs: Floats) -> list[dict[Label, float]]:
        """Logarithms, rows × labels, as plain numbers. They stop short of infinity, which JSON lacks."""
        return [dict(zip(self.labels, row, strict=True)) for row in np.exp(np.minimum(logs, 709.0)).tolist()]

    def snapshot(self, settings: Mapping[str, Any]) -> Snapshot:
        metadata = {
            "settings": settings,
            "schema": asdict(self.schema),
            "labels": self.labels,
            "parents": [*self.parents.items()],
            "keys": [*self.counts.tables],
            "densities": [*self.moments],
        }
        counts = np.concatenate([table.ravel() for table in self.counts.tables.values()])
        narrow = counts.astype(np.min_scalar_type(counts.max()))
        return Snapshot("table", metadata, {"counts": narrow, "moments": np.array([*self.moments.values()])})

    @classmethod
    def restored(cls, snapshot: Snapshot, alpha: float) -> "TableModel":
        metadata, labels = snapshot.metadata, snapshot.metadata["labels"]
        columns = [Column(**column) for column in metadata["schema"]["columns"]]
        flat, start = snapshot.arrays["counts"].astype(np.int64), 0
        tables: dict[Key, Ints] = {}
        for key in metadata["keys"]:
            shape = [*(columns[n].size for n in key), len(labels)]
            tables[tuple(key)] = flat[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        moments = {
            n: Moments(*row) for n, row in zip(metadata["densities"], snapshot.arrays["moments"], strict=True)
        }
        schema = Schema(**{**metadata["schema"], "columns": columns})
        return cls(schema, labels, Contingency(tables, alpha), moments, dict(metadata["parents"]))


def places_among(some: list[Label], labels: list[Label]) -> Ints:
    places = {label: place for place, label in enumerate(labels)}
    return np.array([places[label] for label in some], np.intp)
