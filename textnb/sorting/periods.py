"""The years and months in a folder's path, which are no part of its subject."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from textnb.core.patterns import regex
from textnb.sorting.dates import CHINESE_MONTHS, MONTHS, YEAR, month_number

# The subject of a path that has nothing but a period, such as "2025/03".
_NO_SUBJECT = "(by date)"
_NAMES = "|".join([*MONTHS, *(name[:3] for name in MONTHS), "Sept"])
_YEAR = regex(
    rf"(?:(?<![a-z])FY ?)?(?<!\d)(?P<year>{YEAR})(?:(?=(?:0[1-9]|1[0-2])(?!\d))|(?!\d))"
    rf"(?:[-–_](?P<next>{YEAR}|1[3-9]|[2-9]\d)(?!\d))?(?:年度?)?",
    re.IGNORECASE,
)
_MONTH = regex(
    rf"(?:(?<![a-z])Q|第)(?P<quarter>[1-4一二三四])(?!\d)(?:季度)?|(?P<chinese>十[一二]?|[一二三四五六七八九])月份?"
    rf"|(?<!\d)(?P<number>1[0-2]|0?[1-9])(?!\d)(?:月份?)?|(?<![a-z])(?P<name>{_NAMES})(?![a-z])",
    re.IGNORECASE,
)
_GAPS = " -–_.,()[]（）"


class Period(NamedTuple):
    year: int
    # Its first month, and how many it has.
    month: int = 1
    length: int = 12

    def around(self, year: int, month: int) -> "Period":
        """The period of this length that has that month."""
        return Period(year, (month - 1) // self.length * self.length + 1, self.length)

    def spellings(self) -> dict[str, dict[str, str]]:
        """Each way to write each of its parts. Where a folder fits several, the first is the likeliest."""
        name, quarter = MONTHS[self.month - 1], (self.month + 2) // 3
        names = {"long": name, "short": name[:3], "four": "Sept" if self.month == 9 else name[:3]}
        cases = (str, str.lower, str.upper)
        return {
            "year": {"year": str(self.year)},
            "next": {"whole": str(self.year + 1), "end": str(self.year + 1)[2:]},
            "quarter": {"digit": str(quarter), "numeral": CHINESE_MONTHS[quarter - 1]},
            "chinese": {"chinese": CHINESE_MONTHS[self.month - 1]},
            "number": {"padded": f"{self.month:02}", "plain": str(self.month)},
            "name": {f"{way} {case.__name__}": case(text) for way, text in names.items() for case in cases},
        }


class _Part(NamedTuple):
    """A piece of a path that changes with the period."""

    start: int
    end: int
    kind: str


class Folder(NamedTuple):
    path: str
    subject: str
    period: Period | None = None
    parts: tuple[_Part, ...] = ()
    # Whether the year has a folder to itself, as in "Taxes/2025" and not in "Trips/2025 Lisbon".
    by_year: bool = False

    @property
    def spans_two_years(self) -> bool:
        return any(part.kind == "next" for part in self.parts)

    def _ways(self, part: _Part) -> list[str]:
        spellings = self.period.spellings()[part.kind] if self.period else {}
        return [way for way, text in spellings.items() if text == self.path[part.start : part.end]]

    def path_for(self, period: Period, siblings: Sequence["Folder"]) -> str:
        """This path for another period. The siblings show whether "10" stands among "09" or "9"."""
        used = Counter(way for folder in siblings for part in folder.parts for way in folder._ways(part))
        path = self.path
        for part in sorted(self.parts, reverse=True):
            spellings = period.spellings()[part.kind]
            way = max(self._ways(part) or spellings, key=used.__getitem__)
            path = path[: part.start] + spellings[way] + path[part.end :]
        return path


@functools.lru_cache(maxsize=20_000)
def parsed(path: str) -> Folder:
    """The subject of "Taxes/2025", "2025/Taxes", "Taxes 2025" and "Taxes/2025/03" is "Taxes"."""
    period, by_year, offset = None, False, 0
    parts: list[_Part] = []
    subjects = []
    for name in path.split("/"):
        found, rest = _dated_parts(name, below_year=period is not None)
        for match in found:
            for kind, text in match.groupdict().items():
                if text:
                    parts.append(_Part(offset + match.start(kind), offset + match.end(kind), kind))
                    period = _narrowed(period, kind, text)
        by_year |= bool(found) and not rest
        subjects.append(rest)
        offset += len(name) + 1
    return Folder(path, "/".join(filter(None, subjects)) or _NO_SUBJECT, period, (*parts,), by_year)


def _dated_parts(name: str, *, below_year: bool) -> tuple[list[re.Match[str]], str]:
    """The year and the month in one folder's name, and the rest of it."""
    year = _YEAR.search(name)
    if not (year or below_year):
        return [], name
    rest = _blanked(name, [year] if year else [])
    months = [*_MONTH.finditer(rest)]
    # Among other words, a month counts only next to the year: "Room 3" and "May Lee" are none.
    if _blanked(rest, months).strip(f"{_GAPS}\0"):
        months = [month for month in months if year and _is_beside(month, year, name)]
    # In "2025-03-14" the second number is a day.
    found = [*filter(None, [year]), *(m for m in months if _month_of(m) == _month_of(months[0]))]
    if not found:
        return [], name
    return found, " ".join(filter(None, (word.strip(_GAPS) for word in _blanked(name, found).split("\0"))))


def _is_beside(month: re.Match[str], year: re.Match[str], name: str) -> bool:
    if month.start() < year.start():
        return not month["number"] and not name[month.end() : year.start()].strip(_GAPS)
    return not name[year.end() : month.start()].strip(_GAPS)


def _month_of(match: re.Match[str]) -> int:
    return month_number(match[match.lastgroup or 0])


def _blanked(name: str, matches: Sequence[re.Match[str]]) -> str:
    for match in matches:
        name = name[: match.start()] + "\0" * len(match[0]) + name[match.end() :]
    return name


def _narrowed(period: Period | None, kind: str, text: str) -> Period | None:
    if kind == "year":
        return period._replace(year=int(text)) if period else Period(int(text))
    if period is None or kind == "next":
        return period
    if kind == "quarter":
        return Period(period.year, 3 * month_number(text) - 2, 3)
    return Period(period.year, month_number(text), 1)
