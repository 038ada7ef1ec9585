"""Weka's ARFF. SciPy's reader refuses strings, and those are what a corpus is made of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.sources.streams import Layout, NumberedRow, Span, TextFile

ARFF_START = regex(r"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+["]"""
_ATTRIBUTE = regex(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.*)", re.IGNORECASE)
_BARE = r"(?:[^,\t \xa0]++|[ \xa0]++(?!%))*+"
_VALUE = regex(rf" *+((?:{_QUOTED})(?= *+(?:[,\t%]|$))|{_BARE})[ \xa0]*+(?:%.*+)?(?:[,\t]\s*+|$)")
# In a sparse row, each value follows its column's number.
_SPARSE_VALUE = regex(rf"(?<!\d)(\d{{1,9}}+)\s++({_QUOTED}|[^,}}]*+)")
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t"}


@dataclass(frozen=True)
class Arff(Layout):
    names: tuple[str, ...]
    # What a sparse row means by leaving a column out.
    defaults: tuple[str, ...]
    data_line: int

    def records(self, text: str, line: int, name: str) -> Iterator[NumberedRow | Notice]:
        for number, row in enumerate(map(str.strip, text[:-1].split("\n")), line):
            if number <= self.data_line or not row or row.startswith("%"):
                continue
            if row.startswith("{"):
                given = {int(index): _unquoted(value) for index, value in _SPARSE_VALUE.findall(row)}
                yield number, [given.get(index, default) for index, default in enumerate(self.defaults)]
            else:
                cells = [*map(_unquoted, _VALUE.findall(row))]
                # A row may end in its weight, such as {5}.
                yield number, [c for n, c in enumerate(cells) if n < len(self.names) or not c.startswith("{")]


def arff_layout(file: TextFile) -> Arff:
    names, defaults = [], []
    for record in file.records(Layout(), Span()):
        if isinstance(record, Notice):
            continue
        line, row = record[0], record[1][0].strip()
        if attribute := _ATTRIBUTE.match(row):
            kind = attribute[2]
            names.append(_unquoted(attribute[1]))
            first = _unquoted(_VALUE.findall(kind.strip("{}"))[0])
            defaults.append(first if kind.startswith("{") else "" if first.lower() == "string" else "0")
        elif row.lower().startswith("@data") and names:
            return Arff(tuple(names), tuple(defaults), line)
    raise CorpusError(f"{file.source.name}: the ARFF file lacks @attribute or @data lines. Export it again.")


def _unquoted(value: str) -> str:
    value = value.strip()
    if not re.fullmatch(_QUOTED, value):
        return "" if value == "?" else value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
