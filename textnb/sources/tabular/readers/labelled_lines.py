"""Lines that hold their label as a word: fastText's, and those that begin or end with it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.sources.streams import Layout, NumberedRow

_MARK = r"__label__(?<![^\s,，;|]__label__)"
# A comma is part of a label, unless another label or nothing follows it.
_LABEL = regex(rf"{_MARK}((?:(?![,，;|]__label__|[,，](?!\S))\S)++)(?:[,，;|]| ,(?!\S))?")
_LABEL_UP_TO_COMMA = regex(rf"{_MARK}([^\s,，]++)[,，]?")
# Sentences often begin or end with these, and nobody takes them for labels.
_COMMON_WORD = regex(r"(?i)a|are|can|do|hi|how|i|is|it|me|my|please|the|this|we|what|who|you|[我你吗的了]")


@dataclass(frozen=True)
class FastText(Layout):
    """Text with `__label__NAME` anywhere in it. The cells are the labels, one a line, and the text."""

    label: re.Pattern[str]

    def records(self, text: str, line: int, name: str) -> Iterator[NumberedRow | Notice]:
        for number, row in enumerate(text[:-1].split("\n"), line):
            if row.strip():
                pieces = self.label.split(row)
                words = "".join(pieces[::2])
                labels = "\n".join(dict.fromkeys(pieces[1::2]))
                yield number, [labels, words if pieces[-1] else words.removesuffix(",")]


@dataclass(frozen=True)
class LabelWord(Layout):
    """Two cells: the first word and the rest, or the rest and the last word."""

    last: bool

    def cells(self, row: str) -> list[str]:
        return row.rsplit(None, 1) if self.last else row.split(None, 1)

    def records(self, text: str, line: int, name: str) -> Iterator[NumberedRow | Notice]:
        for number, row in enumerate(text[:-1].split("\n"), line):
            yield number, self.cells(row) or [""]


def fasttext_layout(head: str) -> FastText | None:
    """For a file whose first line has a label."""
    lines = head.lstrip().split("\n", 100)[:100]
    if not _LABEL.search(lines[0]):
        return None
    labels = [found[-1] for line in lines if (found := _LABEL.findall(line))]
    # In "__label__体育,主队 绝杀", what follows the comma is text, so it does not recur.
    run_on = [label for label in labels if "," in label or "，" in label]
    by_comma = len(run_on) > 0.8 * len(labels) and 2 * len({*run_on}) > len(run_on)
    return FastText(_LABEL_UP_TO_COMMA if by_comma else _LABEL)


def label_word_layout(lines: list[str]) -> LabelWord | None:
    """For lines of which nearly all begin, or all end, with one of a few words."""
    lines = [line for line in lines if line.strip()]
    for layout in LabelWord(last=False), LabelWord(last=True):
        words = Counter(cells[layout.last] for cells in map(layout.cells, lines) if len(cells) == 2)
        recurring = [word for word, count in words.items() if count > 1]
        plain = all(re.fullmatch(r"[-+]?\w[\w:./&-]*(?<!\.)", word) for word in recurring)
        few = 2 * len(words) <= len(lines) + 2 and sum(words[word] for word in recurring) >= 0.85 * len(lines)
        if recurring and few and plain and not any(map(_COMMON_WORD.fullmatch, recurring)):
            return layout
    return None
