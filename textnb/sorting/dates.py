"""Finding the dates in a text or a file's name, in the usual English and Chinese spellings.

The libraries for dates parse one that has been cut out already, or guess at what it lacks. Here the question
is where each stands, and what it leaves open.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from textnb.core.patterns import regex

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
CHINESE_MONTHS = [*"一二三四五六七八九十", "十一", "十二"]
YEAR = r"(?:19[5-9]\d|20[0-6]\d)"

_NUMBER_OF = {name.lower()[:3]: n for names in (MONTHS, CHINESE_MONTHS) for n, name in enumerate(names, 1)}
_CHINESE_YEAR = "[一二][〇○零一二三四五六七八九]{3}"
_CHINESE_DIGITS = str.maketrans("〇○零一二三四五六七八九", "000123456789")
_NAMED = rf"(?<![a-z])(?P<month>{'|'.join(MONTHS)}|{'|'.join(name[:3] for name in MONTHS)}|sept)(?![a-z])\.?"
_NUMBER, _DAY = r"(?:1[0-2]|0?[1-9])", r"(?:3[01]|[12]\d|0?[1-9])"
_TH, _GAP = r"(?:st|nd|rd|th)?", r"[ ,_./-]{0,2}"
# Where two fit in one place, the first counts.
_SPELLINGS = [
    re.compile(rf"(?<!\d){spelling}(?!(?<=\d)\d)", re.IGNORECASE)
    for spelling in (
        rf"(?P<year>{YEAR}|{_CHINESE_YEAR}) ?年"
        rf"(?: ?(?P<month>{_NUMBER}|十[一二]?|[一二三四五六七八九]) ?月"
        rf"(?: ?(?P<day>{_DAY}|[一二三四五六七八九十]+) ?[日号])?)?",
        rf"(?P<year>{YEAR})(?P<gap>[-/._])(?P<month>{_NUMBER})(?P=gap)(?P<day>{_DAY})",
        rf"(?P<year>{YEAR})(?P<month>1[0-2]|0[1-9])(?P<day>3[01]|[12]\d|0[1-9])(?:\d{{6}})?",
        rf"(?P<day>{_DAY})(?P<gap>[-/._])(?P<either>{_DAY})(?P=gap)(?P<year>{YEAR})",
        rf"(?P<day>{_DAY})/(?P<either>{_DAY})/(?P<year>\d\d)",
        rf"(?P<day>{_DAY}){_TH}(?: of)?{_GAP}{_NAMED}{_GAP}(?P<year>{YEAR})",
        rf"(?P<day>{_DAY})(?P<gap>[- ]){_NAMED}(?P=gap)(?P<year>\d\d)(?![:.,]\d)",
        rf"{_NAMED}{_GAP}(?P<day>{_DAY}){_TH}[ ,_./-]{{1,2}}"
        rf"(?:[\d:]{{8}} (?:[a-z]{{3,4}} )?)?(?P<year>{YEAR})",
        rf"{_NAMED}{_GAP}(?:of )?(?P<year>{YEAR})",
        rf"(?P<year>{YEAR}){_GAP}{_NAMED}",
        rf"(?P<year>{YEAR})[-/_](?P<month>1[0-2]|0[1-9])",
        rf"(?P<month>1[0-2]|0[1-9])[-/](?P<year>{YEAR})",
        # Not a part of an amount.
        rf"(?<![$£€¥#])(?<!\d[.,])(?P<year>{YEAR})(?![.,]\d)",
    )
]
_ANY_YEAR = regex(rf"{YEAR}|{_CHINESE_YEAR}|\d/\d\d(?!\d)|\d[- ][A-Za-z]{{3,9}}[- ]\d\d")
# No spelling reaches further from its year.
_LONGEST = 32
_WEEKDAY = regex(r"\b(?:mon|tues?|wed|thu(?:rs)?|fri|sat|sun|wednes|satur)(?:day)?\b")
_LABEL_WORD = regex(r"[a-z]+|[\u4e00-\u9fff]{1,2}(?=(?:[\u4e00-\u9fff]{2})*(?![\u4e00-\u9fff]))")
_LABEL_LENGTH = 30
# A year of two digits from this one on is of the last century.
_OLDEST = 70


class Date(NamedTuple):
    year: int
    # If the day is written first, and if the month is: they differ for 03/04/2025. 0 if none is named.
    months: tuple[int, int]
    precision: Literal["year", "month", "day"]
    # Where it begins, and the last two words before it on its line, such as ("invoice", "date").
    start: int
    label: tuple[str, ...]


def month_number(month: str) -> int:
    return int(month) if month.isdigit() else _NUMBER_OF[month.lower()[:3]]


def dates_in(text: str) -> list[Date]:
    """In the order of the text."""
    text = unicodedata.normalize("NFKC", text)
    found: list[Date] = []
    for stretch in _stretches(text):
        rest, offset = text[stretch], stretch.start
        for spelling in _SPELLINGS:
            for match in spelling.finditer(rest):
                found += _read(match, offset + match.start(), text)
                rest = rest[: match.start()] + "\0" * len(match[0]) + rest[match.end() :]
    return sorted(found, key=lambda date: date.start)


def _stretches(text: str) -> list[slice]:
    """The places around what may be a year, since to try each spelling on all of a text is slow."""
    stretches: list[slice] = []
    for year in _ANY_YEAR.finditer(text):
        start = max(year.start() - _LONGEST, 0)
        if stretches and start <= stretches[-1].stop:
            start = stretches.pop().start
        stretches.append(slice(start, year.end() + _LONGEST))
    return stretches


def _read(match: re.Match[str], start: int, text: str) -> Iterator[Date]:
    """The date, unless there is no such one."""
    parts = match.groupdict()
    year = int(parts["year"].translate(_CHINESE_DIGITS))
    if year < 100:
        year += 1900 if year >= _OLDEST else 2000
    if parts.get("either"):
        months = [n for n in (int(parts["either"]), int(parts["day"])) if n <= 12]
    else:
        months = [month_number(parts["month"]) if parts.get("month") else 0]
    if months:
        before = text[max(start - _LABEL_LENGTH, 0) : start].rpartition("\n")[2]
        label = _LABEL_WORD.findall(_WEEKDAY.sub("", before.lower()))[-2:]
        precision: Literal["year", "month", "day"] = (
            "day" if parts.get("day") else "month" if months[0] else "year"
        )
        yield Date(year, (months[0], months[-1]), precision, start, (*label,))
