"""CSV and its kin.

The csv module does not serve here: one stray quote makes it swallow the rows that follow, it cannot say
where a record ends without parsing it, and its limit on a field's size is global.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.sources.streams import Layout, NumberedRow
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS, is_usual_name
from textnb.sources.tabular.layout.sections import main_section

# The rarer a sign is in text, the earlier it stands: the first wins a tie.
_SEPARATORS = "\t|;,"
_INSIDE_QUOTES = r'[^"]*+(?:""[^"]*+)*+'
# Three times as fast as str.replace, which is slow to find two characters.
_DOUBLED_QUOTE = regex('""')
# Signs that may together be a separator, as in "|,|", "_!_" and "+++$+++".
_SIGNS = regex(r"<(?i:sep)>|\[SEP\]|[!#-&*-/:;=?@\\^_`|~]{2,}")
_TEXT_FORMULA = regex(rf'\s*+="({_INSIDE_QUOTES})"\s*+')
_OPEN_QUOTE = regex(rf'"{_INSIDE_QUOTES}')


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

    def written(self, record: str, count: int) -> list[str]:
        """A record's `count` cells as they stand in it, with their quotes and padding."""
        cells = record.split(self.separator)
        return (
            cells if len(cells) == count else [match[0][:-1] for match in self._cell.finditer(record + "\n")]
        )

    def leaves_a_quote_open(self, written: list[str]) -> bool:
        """Whether other programs would read all that follows one of these cells as part of it."""
        # TSV is often written with no quoting at all, and is then read that way too.
        return self.quoted and self.separator != "\t" and any(map(_OPEN_QUOTE.fullmatch, written))

    def quote(self, cell: str) -> str:
        """The cell as it must be written."""
        if not self.quoted:
            return cell.replace(self.separator, " ").replace("\n", " ")
        plain = not any(sign in cell for sign in (self.separator, '"', "\n", "\r"))
        return cell if plain else '"{}"'.format(cell.replace('"', '""'))

    def _rows_between_stray_quotes(self, record: str, width: int) -> list[list[str]]:
        """In TSV written with no quoting, one text may open a quote and a later one close it."""
        rows = [row.split("\t") for row in record.split("\n")] if self.separator == "\t" and width > 1 else []
        return rows if all(len(row) == width for row in rows) else []

    def _record_with_quotes(self, text: str, start: int) -> tuple[list[str], int]:
        cells = []
        for match in self._cell.finditer(text, start):
            quoted, bare, end = match.groups()
            cell = bare if quoted is None else _DOUBLED_QUOTE.sub('"', quoted)
            cells.append(without_formula(cell) if '="' in cell else cell)
            if end == "\n":
                break
        return cells, match.end()

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        ends = rf"{re.escape(self.separator)}\n"
        quoted = rf'\ufeff?{self._padding}=?"({_INSIDE_QUOTES})"{self._padding}'
        return re.compile(rf"(?:{quoted}|([^{ends}]*+))([{ends}])")

    @property
    def _padding(self) -> str:
        """What may stand outside a cell's quotes."""
        return r"[ \r]*+" if self.separator == "\t" else r"[ \r\t]*+"

    @cached_property
    def _settled_records(self) -> re.Pattern[str]:
        # A quote that is still open at the end of the text takes all the rest, so its record does not match.
        separator, padding = re.escape(self.separator), self._padding
        quoted = rf'(?:\ufeff|\xef\xbb\xbf)?{padding}=?"{_INSIDE_QUOTES}(?:"{padding}(?![^{separator}\n])|\Z)'
        cell = rf"(?>{quoted}|[^{separator}\n]*+)"
        return re.compile(rf"(?>{cell}(?:{separator}{cell})*+\n)*+")


def states_separator(cells: list[str]) -> bool:
    """Whether a first line is one such as "sep=;", which is meant for Excel."""
    return bool(cells) and cells[0].startswith("sep=") and len("".join(cells).strip()) <= len("sep=;")


def without_formula(cell: str) -> str:
    """Programs write ="007", so that a spreadsheet keeps it as text."""
    return _DOUBLED_QUOTE.sub('"', formula[1]) if (formula := _TEXT_FORMULA.fullmatch(cell)) else cell


def sniff(head: str, suffix: str, sample: Callable[[Layout], list[NumberedRow]]) -> Delimited:
    """Choose the separator by which the file's first records make the most regular table."""
    usual = "\t" if suffix in (".tsv", ".tab") else ","
    if stated := re.match(r'"?sep=([^"\r\n])"?\s*\n', head):
        return Delimited(stated[1])
    long = _long_separator(head)
    layouts = [Delimited(separator) for separator in _SEPARATORS if separator in head]
    if "\t" in head and usual != "\t" and _tabs_are_padding(head):
        del layouts[0]
    elif "\t" in head and _quotes_are_text(sample(Delimited("\t", quoted=False))):
        layouts[0] = Delimited("\t", quoted=False)
    if long:
        # It wins a tie with a sign that divides the lines into fewer cells, or that is part of it.
        rivals = [one for one in layouts if one.separator not in long]
        first = [
            one for one in rivals if one.separator == "\t" or head.count(one.separator) >= head.count(long)
        ]
        layouts = [*first, Delimited(long, quoted=False), *rivals]
    samples = _without_notes({layout: sample(layout) for layout in layouts})
    scores = {layout: _regularity([cells for _, cells in records]) for layout, records in samples.items()}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] > (0, 0.7) else Delimited(usual)


def _tabs_are_padding(head: str) -> bool:
    """Banks put a tab at the edge of each cell, so that a spreadsheet keeps long numbers as text."""
    # With no spaces or quotes, and one tab for several, padding touches a separator or a line's end.
    bare = re.sub(r"\t+", "\t", re.sub(r'[ "\r]+', "", head))
    padding = len(re.findall(r"(?<!\n)\t[,;|]|[,;|]\t(?!\n)", bare))
    return padding > 5 * len(re.findall(r"[^,;|\n]\t(?=[^,;|\n])", bare))


def _without_notes(samples: dict[Delimited, list[NumberedRow]]) -> dict[Delimited, list[NumberedRow]]:
    """If some separator shows a header, keep only that table's lines, and the separators in its header."""
    tables = [
        (section.weight, records[section.header][0], records[section.last][0])
        for records in samples.values()
        if (section := main_section([[*map(str.strip, cells)] for _, cells in records])) and section.weight
    ]
    if not tables:
        return samples
    _, first, last = max(tables)
    return {
        layout: [(line, cells) for line, cells in records if first <= line <= last]
        for layout, records in samples.items()
        if any(line == first and len(cells) > 1 for line, cells in records)
    }


def _long_separator(head: str) -> str | None:
    """Signs that read the same backwards, and that nearly each line has equally often."""
    lines = [line[:10_000] for line in head.split("\n", 100)[:100] if line.strip()]
    runs = Counter[str](run for line in lines for run in _SIGNS.findall(line))
    for run, _ in runs.most_common(5):
        # Others are punctuation, or the empty cells and placeholders of an ordinary table.
        plausible = run[0] in "<[" or (run == run[::-1] and run[0] not in ",;.!?-/*" and run.strip("_"))
        counts = Counter(
            line.count(run) for line in lines if "|" not in run or "|" not in line.replace(run, "")
        )
        del counts[0]
        if plausible and max(counts.values(), default=0) >= max(2, 0.8 * len(lines)):
            return run
    return None


def _regularity(rows: list[list[str]]) -> tuple[float, ...]:
    """A header of usual names counts most, then the share of rows that divide, then their equal length."""
    rows = [row for row in rows if "".join(row).strip()]
    names = (
        [cell for cell in row if is_usual_name(cell) or cell in RESULT_COLUMNS]
        for row in rows[:20]
        if len(row) > 1
    )
    named = max(map(len, names), default=0)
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
    well_formed = re.compile(rf'[^"]*+| *=?"{_INSIDE_QUOTES}" *')
    return not all(well_formed.fullmatch(cell) for row in rows for cell in row)
