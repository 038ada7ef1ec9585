"""A network in a file: BIF, the graph alone as DOT, or a model file."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from textnb import store
from textnb.content.files import Source
from textnb.core import limits
from textnb.core.arrays import Floats
from textnb.core.escapes import unescaped
from textnb.core.patterns import regex
from textnb.disk.paths import expanded
from textnb.disk.writing import write_file
from textnb.errors import ModelError
from textnb.tables.graph import Variable, checked, quoted, table_shape, write_dot

_WORD = r'(?:[^\s{}()\[\],;|"/]|/(?![/*]))++'
_TOKEN = regex(rf'\s+|//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:[^"\\]|\\.)*+"|{_WORD}|\S)', re.DOTALL)
_SIGNS = frozenset('{}()[],;|"')


def read_bif(text: str, name: str) -> dict[str, Variable]:
    parser = _Parser(text)
    try:
        variables = parser.network()
    except ModelError as error:
        raise ModelError(f"{name}:{parser.line()}: {error}") from None
    try:
        return checked(variables)
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = (match for match in _TOKEN.finditer(text) if match[1])
        self._position = 0
        self._states: dict[str, list[str]] = {}
        self._variables: dict[str, Variable] = {}

    def line(self) -> int:
        return self._text.count("\n", 0, self._position) + 1

    def network(self) -> dict[str, Variable]:
        blocks = {"network": self._header, "variable": self._variable, "probability": self._probability}
        for match in self._tokens:
            self._position = match.start()
            blocks[self._one_of(match[1], *blocks)]()
        for name in self._states:
            if name not in self._variables:
                raise ModelError(f"The file ends with no probability block for {name!r}. Add one.")
        return {name: self._variables[name] for name in self._states}

    def _header(self) -> None:
        self._names("{")
        self._statement()

    def _variable(self) -> None:
        name = " ".join(self._names("{"))
        if name in self._states:
            raise ModelError(f"The variable {name!r} is declared twice. Remove one.")
        self._statement("type", last=False)
        self._one_of(self._next(), "discrete")
        self._one_of(self._next(), "[")
        size = self._numbers("]")
        self._one_of(self._next(), "{")
        states = self._names("}", size[0] if size else 0)
        if not states or size != [len(states)]:
            raise ModelError(f"{name!r} lists {len(states)} states, not the number in brackets. Correct one.")
        self._statement()
        self._states[name] = states

    def _probability(self) -> None:
        self._one_of(self._next(), "(")
        family = self._names(")")
        name, parents = family[0] if family else "", family[1:]
        if name in self._variables:
            raise ModelError(f"{name!r} has two probability blocks. Remove one.")
        shape = table_shape(name, parents, self._states)
        self._one_of(self._next(), "{")
        table, default = np.full(shape, np.nan), np.full(shape[-1], np.nan)
        while (kind := self._statement("table", "default", "(")) != "}":
            if kind == "table":
                # Here the variable's own states change slowest.
                table = np.moveaxis(self._row(math.prod(shape)).reshape(shape[-1], *shape[:-1]), 0, -1)
            elif kind == "default":
                default = self._row(shape[-1])
            else:
                place = self._place(parents)
                if not np.isnan(table[place]).all():
                    raise ModelError(f"This row of {name!r} is given twice. Remove one.")
                table[place] = self._row(shape[-1])
        self._variables[name] = Variable(
            self._states[name], parents, np.where(np.isnan(table), default, table)
        )

    def _place(self, parents: list[str]) -> tuple[int, ...]:
        states = self._names(")", len(parents))
        if len(states) != len(parents):
            raise ModelError(
                f"The row names {len(states)} states for {len(parents)} parents. Name one for each."
            )
        for parent, state in zip(parents, states, strict=True):
            if state not in self._states[parent]:
                raise ModelError(f"{parent!r} has no state {state!r}. Check its spelling.")
        return tuple(self._states[parent].index(state) for parent, state in zip(parents, states, strict=True))

    def _row(self, length: int) -> Floats:
        numbers = self._numbers(";")
        if len(numbers) != length:
            raise ModelError(f"Expected {length} probabilities, not {len(numbers)}. Correct the row.")
        return np.array(numbers)

    def _numbers(self, end: str) -> list[float]:
        words = [word for group in self._groups(end) for word in group]
        try:
            return [*map(float, words)]
        except ValueError as error:
            raise ModelError(f"Expected numbers, but {str(error)[:80]}. Correct it.") from None

    def _names(self, end: str, wanted: float | None = None) -> list[str]:
        """Names are parted by commas or spaces. If commas alone make the `wanted` number, spaces are text."""
        groups = self._groups(end)
        return (
            [*map(" ".join, groups)]
            if len(groups) == wanted
            else [word for group in groups for word in group]
        )

    def _groups(self, end: str) -> list[list[str]]:
        groups: list[list[str]] = [[]]
        while (token := self._next()) != end:
            if token in (",", "|"):
                groups.append([])
            elif token in _SIGNS:
                self._one_of(token, end)
            else:
                groups[-1].append(_unquoted(token) if token[0] == '"' else token)
        return [group for group in groups if group]

    def _statement(self, *kinds: str, last: bool = True) -> str:
        """The start of a block's next statement or, if there may be no more, its closing brace."""
        while (token := self._next()) in ("property", ";"):
            while token != ";":
                token = self._next()
        return self._one_of(token, *kinds, *["}"] * last)

    def _next(self) -> str:
        if (match := next(self._tokens, None)) is None:
            raise ModelError("The file ends in the middle of a block. Check that it is whole.")
        self._position = match.start()
        return match[1]

    def _one_of(self, token: str, *expected: str) -> str:
        if token.lower() not in expected:
            choices = " or ".join(map(repr, expected))
            raise ModelError(f"Expected {choices}, not {token[:40]!r}. Check that this is a BIF file.")
        return token.lower()


def write_bif(variables: Mapping[str, Variable]) -> str:
    lines = ["network unknown {", "}"]
    for name, variable in variables.items():
        states = f"[ {len(variable.states)} ] {{ {', '.join(map(_word, variable.states))} }}"
        lines += [f"variable {_word(name)} {{", f"  type discrete {states};", "}"]
    for name, variable in variables.items():
        given = f" | {', '.join(map(_word, variable.parents))}" if variable.parents else ""
        lines.append(f"probability ( {_word(name)}{given} ) {{")
        places = product(*(map(_word, variables[parent].states) for parent in variable.parents))
        for place, row in zip(places, variable.table.reshape(-1, len(variable.states)).tolist(), strict=True):
            start = f"({', '.join(place)})" if place else "table"
            lines.append(f"  {start} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _word(name: str) -> str:
    return name if name.isprintable() and re.fullmatch(_WORD, name) else quoted(name)


def _unquoted(token: str) -> str:
    return re.sub(r'\\(["\\])|\\u\w{4}', lambda match: match[1] or unescaped(match[0]), token[1:-1])


def load_network(path: str | os.PathLike[str]) -> dict[str, Variable]:
    source = Source.named(os.fspath(path))
    with source.open() as stream:
        if not stream.read(16).startswith(b"SQLite format"):
            return read_bif(source.text(None, limits.UNPACKED_SIZE)[0], source.name)
    snapshot = store.load(path, "network")
    return {
        name: Variable(states, parents, snapshot.arrays[name])
        for name, states, parents in snapshot.metadata["variables"]
    }


def save_network(
    variables: Mapping[str, Variable],
    path: str | os.PathLike[str],
    sources: Sequence[str],
    replace: store.Replace = "model",
) -> None:
    if writer := {".bif": write_bif, ".dot": write_dot}.get(Path(path).suffix.lower()):
        try:
            write_file(expanded(path), writer(variables).encode(), sources)
        except OSError as error:
            raise ModelError(f"Cannot write {path}: {error.strerror}. Check the folder.") from error
    else:
        metadata = {"variables": [(name, own.states, own.parents) for name, own in variables.items()]}
        tables = {name: own.table for name, own in variables.items()}
        store.save(path, store.Snapshot("network", metadata, tables), sources, replace)
