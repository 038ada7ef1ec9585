"""CSV and its kin, and fastText's lines.

The csv module does not serve here: one stray quote makes it swallow the rows that follow, it cannot say
where a record ends without parsing it, and its limit on a field's size is global.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from textnb.progress import Notice
from textnb.sources.streams import Layout, NumberedRow
from textnb.sources.tabular.headers import is_usual_name

# The rarer a sign is in text, the earlier it stands: the first wins a tie.
_SEPARATORS = "\t|;,"
_INSIDE_QUOTES = r'[^"]*+(?:""[^"]*+)*+'
# Three times as fast as str.replace, which is slow to find two characters.
_DOUBLED_QUOTE = re.compile('""')
FASTTEXT_LABEL = re.compile(r"__label__(?<!\S__label__)(\S+)")


@dataclass(frozen=True)
class Delimited(Layout):
    """A cell is quoted only if quotes enclose all of it, as RFC 4180 has it. Any other quote is text."""

    separator: str
    quoted: bool = True

    def end_of_records(self, text: str) -> int:
        if not self.quoted or '"' not in text:
            return super().end_of_records(text)
        return match.end() if (match := self._settled_records.match(text)) else 0

    def records(self, text: str, line: int, name: str) -> Iterator[NumberedRow | Notice]:
        start = 0
        while start < len(text):
            quote = text.find('"', start) if self.quoted else -1
            plain_end = len(text) if quote < 0 else text.rfind("\n", start, quote) + 1
            if plain_end > start:
                for row in text[start : plain_end - 1].split("\n"):
                    yield line, row.split(self.separator)
                    line += 1
                start = plain_end
            if quote >= 0:
                cells, end = self._record_with_quotes(text, start)
                breaks = text.count("\n", start, end)
                if breaks > 1 and (
                    rows := self._rows_between_stray_quotes(text[start : end - 1], len(cells))
                ):
                    cause = f"the quotes here and on line {line + breaks - 1} enclose whole rows"
                    yield Notice("warning", f"{name}:{line}: {cause}, so they are taken for text.")
                    yield from enumerate(rows, line)
                else:
                    yield line, cells
                line += breaks
                start = end

    def _rows_between_stray_quotes(self, record: str, width: int) -> list[list[str]]:
        """In TSV written with no quoting, one text may open a quote and a later one close it."""
        rows = [row.split("\t") for row in record.split("\n")] if self.separator == "\t" and width > 1 else []
        return rows if all(len(row) == width for row in rows) else []

    def _record_with_quotes(self, text: str, start: int) -> tuple[list[str], int]:
        cells = []
        for match in self._cell.finditer(text, start):
            quoted, bare, end = match.groups()
            cells.append(bare if quoted is None else _DOUBLED_QUOTE.sub('"', quoted))
            if end == "\n":
                break
        return cells, match.end()

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        ends = rf"{re.escape(self.separator)}\n"
        return re.compile(rf'(?: *+"({_INSIDE_QUOTES})" *+|([^{ends}]*+))([{ends}])')

    @cached_property
    def _settled_records(self) -> re.Pattern[str]:
        # A quote that is still open at the end of the text takes all the rest, so its record does not match.
        separator = re.escape(self.separator)
        quoted = rf'(?:\ufeff|\xef\xbb\xbf)?[ \r]*+"{_INSIDE_QUOTES}(?:"[ \r]*+(?![^{separator}\n])|\Z)'
        cell = rf"(?>{quoted}|[^{separator}\n]*+)"
        return re.compile(rf"(?>{cell}(?:{separator}{cell})*+\n)*+")


@dataclass(frozen=True)
class FastText(Layout):
    """Text with `__label__NAME` anywhere in it. The cells are the labels, one a line, and the text."""

    def records(self, text: str, line: int, name: str) -> Iterator[NumberedRow | Notice]:
        for number, row in enumerate(text[:-1].split("\n"), line):
            if row.strip():
                pieces = FASTTEXT_LABEL.split(row)
                yield number, ["\n".join(dict.fromkeys(pieces[1::2])), "".join(pieces[::2])]


def sniff(head: str, suffix: str, sample: Callable[[Layout], list[NumberedRow]]) -> Delimited:
    """Choose the separator by which the file's first records make the most regular table."""
    usual = "\t" if suffix in (".tsv", ".tab") else ","
    if stated := re.match(r'"?sep=([^"\r\n])"?\s*\n', head):
        return Delimited(stated[1])
    layouts = [Delimited(separator) for separator in _SEPARATORS if separator in head]
    if "\t" in head and _quotes_are_text(sample(Delimited("\t", quoted=False))):
        layouts[0] = Delimited("\t", quoted=False)
    scores = {layout: _regularity([cells for _, cells in sample(layout)]) for layout in layouts}
    best = max(layouts, key=scores.__getitem__, default=None)
    return best if best and scores[best] > (0, 0.7) else Delimited(usual)


def _regularity(rows: list[list[str]]) -> tuple[float, ...]:
    """A header of usual names counts most, then the share of rows that divide, then their equal length."""
    rows = [row for row in rows if "".join(row).strip()]
    named = max((sum(map(is_usual_name, row)) for row in rows[:20] if len(row) > 1), default=0)
    # Titles stand above the first row that divides. A sign that cuts through quotes is no separator.
    titles = next((number for number, row in enumerate(rows[:10]) if len(row) > 1), 0)
    body = rows[titles:] if len(rows) > 2 * titles else rows
    widths = Counter(len(row) for row in body if len(row) > 1)
    if not widths:
        return (0, 0)
    cut_quotes = sum(any(cell.count('"') % 2 for cell in row) for row in body)
    divided = round(widths.total() / len(body), 1)
    return named > 1, divided, (max(widths.values()) - cut_quotes - titles) / len(body)


def _quotes_are_text(records: list[NumberedRow]) -> bool:
    """Whether each line is a full row as it stands, with quotes that no CSV writer would leave."""
    rows = [cells for _, cells in records if len(cells) > 1 or cells[0].strip()]
    if len({len(row) for row in rows}) != 1:
        return False
    well_formed = re.compile(rf'[^"]*+| *"{_INSIDE_QUOTES}" *')
    return not all(well_formed.fullmatch(cell) for row in rows for cell in row)
