"""Records in a cell. They stay JSON there, so that a part can be picked by its keys: "data.text"."""

import ast
import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from textnb.core.document import are_flag_values, cell_text
from textnb.core.patterns import regex

# An object with a quoted key, perhaps in a list, or a list of lists such as [[0, 5, "PERSON"]].
_OPENING = regex(r"""\s*+(?:(?:\[\s*+(?:"[^"]*+",\s*+)?)*+\{\s*+["']|\[\s*+[\[(])""")
# Python's parser needs a hundred times the memory of what it reads.
_LONGEST_PYTHON = 100_000


def cell_of(value: Any) -> str:
    """A value as a cell holds it: as JSON if it has parts that mean different things, and else as text."""
    if isinstance(value, list | dict) and _has_parts(value):
        with suppress(RecursionError, TypeError):
            return json.dumps(value, ensure_ascii=False, default=cell_text)
    return cell_text(value)


def _has_parts(value: Any) -> bool:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            if len(item) > 1 and not are_flag_values(item):
                return True
            pending += item.values()
        elif isinstance(item, list):
            # Such as the start, end and kind of a span.
            if item is not value and {int, str} <= {*map(type, item)}:
                return True
            pending += item
    return False


def record_in(cell: str) -> Any:
    """What a cell holds, if all of it is a record or a list of them as JSON or Python writes one. Or None."""
    if not _OPENING.match(cell):
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(cell, strict=False)
    if len(cell) <= _LONGEST_PYTHON:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(cell.strip())
            # As JSON has it: with lists for tuples, and no sets.
            return json.loads(json.dumps(value))
    return None


def leaves(value: Any) -> Iterator[tuple[str, Any]]:
    """Each plain value in order, with the keys that lead to it: ".data.text". Lists are passed through."""
    pending = [("", value)]
    while pending:
        path, item = pending.pop()
        if isinstance(item, dict):
            pending += [(f"{path}.{key}", inner) for key, inner in reversed(item.items())]
        elif isinstance(item, list):
            pending += [(path, inner) for inner in reversed(item)]
        elif item is not None:
            yield path, item


def part_of(value: Any, path: str) -> list[Any]:
    return [item for own, item in leaves(value) if own == path]
