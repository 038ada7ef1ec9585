"""JSON and JSON Lines as rows."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from textnb.content.files import Source
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.sources.streams import Layout, NumberedRow
from textnb.sources.tabular.readers.records import cell_of

# Hand-made files have raw tabs inside their strings.
_DECODER = json.JSONDecoder(strict=False)
_SPACE = regex(r"\s*")
_NEXT_MEMBER = regex(r'[\s,]*+(?=")')
_SURROGATE = regex(r"\\u[dD][89a-fA-F]")
_NOT_JSON = (ValueError, RecursionError)


@dataclass(frozen=True)
class JsonLines(Layout):
    keys: tuple[str, ...]

    def records(self, text: str, line: int, name: str) -> Iterator[NumberedRow | Notice]:
        escaped = bool(_SURROGATE.search(text))
        for number, row in enumerate(map(str.strip, text[:-1].split("\n")), line):
            if not row:
                continue
            try:
                value, end = _DECODER.raw_decode(row)
                if end < len(row):
                    raise json.JSONDecodeError("Extra data", row, end)
                cells = cells_of(value, self.keys, escaped=escaped)
            except _NOT_JSON as error:
                place = f"{name}:{number}"
                yield Notice("failure", _complaint(place, error), place=place)
            else:
                yield number, cells


def with_members(line: str, members: dict[str, str]) -> str:
    """A line that holds an object, with these members set to these pieces of JSON, and the rest untouched."""
    missing, pieces, done = dict(members), [], 0
    position = line.index("{") + 1
    while start := _NEXT_MEMBER.match(line, position):
        key, position = _DECODER.raw_decode(line, start.end())
        begin = len(line) - len(line[position:].lstrip(": \t\r"))
        position = _DECODER.raw_decode(line, begin)[1]
        if key in members:
            missing.pop(key, None)
            pieces += [line[done:begin], members[key]]
            done = position
    added = "".join(f", {json.dumps(key)}: {value}" for key, value in missing.items())
    empty = line[position - 1] == "{"
    return "".join([*pieces, line[done:position], added[2:] if empty else added, line[position:]])


def values_by_line(lines: Iterable[str]) -> Iterator[Any]:
    """The values of those lines that are JSON."""
    for line in lines:
        try:
            yield _DECODER.decode(line)
        except _NOT_JSON:
            continue


def load_values(source: Source, encoding: str | None) -> list[Any]:
    """The values of a JSON file that has to be read whole."""
    text = source.text(encoding, limits.UNPACKED_SIZE)[0]
    values, position = [], 0
    try:
        while (space := _SPACE.match(text, position)) and space.end() < len(text):
            value, position = _DECODER.raw_decode(text, space.end())
            values.append(value)
        return values
    except _NOT_JSON as error:
        place = f"{source.name}:{error.lineno}" if isinstance(error, json.JSONDecodeError) else source.name
        raise CorpusError(_complaint(place, error)) from error
    except MemoryError as error:
        raise CorpusError(f"{source.name}: too large to hold in memory. Save it as JSON Lines.") from error


def keys_of(values: Iterable[Any]) -> tuple[str, ...]:
    objects = (value for value in islice(values, 1000) if isinstance(value, dict))
    return tuple(dict.fromkeys(key for value in objects for key in value))


def cells_of(value: Any, keys: tuple[str, ...], *, escaped: bool = True) -> list[str]:
    items = map(value.get, keys) if isinstance(value, dict) else value if isinstance(value, list) else [value]
    cells = [item if type(item) is str else cell_of(item) for item in items]
    # Text that was cut short may hold half of an escaped surrogate pair, which cannot be written out again.
    return [cell.encode(errors="replace").decode() for cell in cells] if escaped else cells


def _complaint(place: str, error: Exception) -> str:
    if isinstance(error, RecursionError):
        return f"{place}: the JSON is nested too deeply. Keep only the text and the label."
    cause = f"{error.msg}, at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    return f"{place}: not valid JSON ({cause}). Correct it there."
