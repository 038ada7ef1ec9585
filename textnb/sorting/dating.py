"""Which of a subject's folders a file belongs in, by the date that the files already there go by.

A document names many dates. A rule picks one, such as the first after "Issued", and is trusted if it would
have put the subject's examples where the user put them.
"""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from textnb.core.patterns import regex
from textnb.disk.moving import Unmovable
from textnb.sorting.dates import Date, dates_in
from textnb.sorting.periods import Folder, Period

# A rule is trusted if it is right for this many files, and for this share of those that it applies to.
_LEAST_HITS, _LEAST_SHARE = 2, 0.85
# A folder may go by a tax year, or by the year before that of the letter. There are many such shifts,
# in months, so one needs more files to show that it is no accident.
_SHIFTS, _LEAST_SHIFTED_HITS = range(-12, 13), 4
# A date within so many characters of the start is in the heading.
_HEADING = 300
# A year that is further than this from all of a subject's folders is more likely one that the text tells of.
_NEW_YEARS = 5
# A hash, or the number that a camera or a scanner gives, may hold what looks like a year.
_SERIAL = regex(
    r"(?<![a-z])(?=\d*[a-f])[\da-f]{8,}(?![a-z])|(?:img|dsc[fn]?|scan)[ _-]?\d{4}(?![-_.]?\d)", re.I
)

# The kinds of cue, the most telling first.
_LABEL, _FIRST, _LAST, _NAME = range(4)
_Cue = tuple[int, str]
_ONLY, _NAMED = (_FIRST, "the only month"), (_NAME, "name")


class _Rule(NamedTuple):
    cue: _Cue
    # Added to the date, in months.
    shift: int = 0
    month_first: bool = False

    def period(self, date: Date, like: Period) -> Period | None:
        """None if the date is too coarse for a period of that length."""
        month = date.months[self.month_first]
        if not month and (like.length < 12 or self.shift % 12):
            return None
        year, months = divmod(12 * date.year + (month or 1) - 1 + self.shift, 12)
        return like.around(year, months + 1)


def _cues(name: str, text: str) -> dict[_Cue, Date]:
    """The date that each cue picks."""
    dates, cues = dates_in(text), dict[_Cue, Date]()
    for date in dates:
        for words in date.label[-1:], date.label:
            if words:
                cues.setdefault((_LABEL, f"{date.precision} after {' '.join(words)}"), date)
        cues.setdefault((_FIRST, f"{date.precision}, in the heading: {date.start < _HEADING}"), date)
        cues[_LAST, date.precision] = date
    if len({(date.year, date.months) for date in dates}) == 1 and dates[0].precision != "year":
        cues[_ONLY] = dates[0]
    named = dates_in(_SERIAL.sub(" ", name))
    if len({date.year for date in named}) == 1:
        cues[_NAMED] = max(named, key=lambda date: date.precision != "year")
    return cues


class Calendar:
    """One subject's folders."""

    def __init__(self, folders: Sequence[Folder], examples: Sequence[tuple[Folder, str, str]]) -> None:
        """`examples` has the folder, name and text of files that the user has put in them."""
        self._dated = [(folder, folder.period) for folder in folders if folder.period]
        self._plain = next((folder for folder, _, _ in examples if not folder.period), None)
        self._sizes = Counter(folder for folder, _, _ in examples)
        self._mostly_plain = self._plain is not None and 2 * self._sizes[self._plain] > len(examples)
        self._plain_cues = [_cues(name, text) for folder, name, text in examples if not folder.period]
        cases = defaultdict(list)
        for folder, name, text in examples:
            if folder.period:
                for cue, date in _cues(name, text).items():
                    cases[cue].append((date, folder.period))
        self._names_are_tried = bool(cases[_NAMED])
        fiscal = any(folder.spans_two_years for folder in folders)
        self._hits = {
            rule: hits for cue in {*cases, _ONLY, _NAMED} for rule, hits in _trusted(cue, cases[cue], fiscal)
        }

    def folder_for(self, name: str, text: str) -> str:
        """It may not exist yet. Raises Unmovable if the file's date does not tell."""
        cues = _cues(name, text)
        # A name may have the day of the download, so it overrules the text only if examples speak for names.
        in_text = {date.year for cue, date in cues.items() if cue != _NAMED and date.precision == "day"}
        if not self._names_are_tried and _NAMED in cues and in_text and cues[_NAMED].year not in in_text:
            del cues[_NAMED]
        try:
            like, period = self._nearest(self._period(cues, Period(0)).year)
            period = self._period(cues, period)
        except Unmovable:
            if self._plain and self._mostly_plain:
                return self._plain.path
            raise
        if there := [folder for folder, own in self._dated if own == period]:
            return max(there, key=self._sizes.__getitem__).path
        if self._plain and (self._mostly_plain or period.year in self._plain_years()):
            return self._plain.path
        years = {own.year for _, own in self._dated}
        shows_pattern = like.by_year or len({own for _, own in self._dated}) > 1
        latest = max(*years, datetime.date.today().year) + 1
        if not (shows_pattern and min(years) - _NEW_YEARS <= period.year <= latest):
            raise Unmovable(f"there is no folder for its date, in {period.year}")
        return like.path_for(period, [folder for folder, _ in self._dated])

    def _nearest(self, year: int) -> tuple[Folder, Period]:
        """The folder whose layout that year follows: a subject may have gained months over time."""
        filled = [(folder, own) for folder, own in self._dated if self._sizes[folder]] or self._dated
        weights: Counter[tuple[int, int]] = Counter()
        for folder, own in filled:
            weights[own.year, own.length] += self._sizes[folder]
        return min(
            filled, key=lambda pair: (abs(pair[1].year - year), -weights[pair[1].year, pair[1].length])
        )

    def _plain_years(self) -> set[int]:
        """Some keep the present year's files loose, and only earlier ones in folders."""
        years = [self._votes(cues, Period(0)) for cues in self._plain_cues]
        return {period.year for votes in years if len(votes) == 1 for period in votes}

    def _period(self, cues: dict[_Cue, Date], like: Period) -> Period:
        votes = self._votes(cues, like)
        if len(votes) == 1:
            return votes.pop()
        if votes:
            raise Unmovable("its folders go by date, and it has dates of more than one")
        raise Unmovable("its folders go by date, and it has no date that can be trusted")

    def _votes(self, cues: dict[_Cue, Date], like: Period) -> set[Period]:
        """What the best of the rules that apply say."""
        said = {rule: rule.period(cues[rule.cue], like) for rule in self._hits if rule.cue in cues}
        periods = {rule: period for rule, period in said.items() if period}
        most = max(map(self._hits.__getitem__, periods), default=0)
        ranks = {rule: (bool(rule.shift), rule.cue[0]) for rule in periods if 2 * self._hits[rule] >= most}
        return {periods[rule] for rule, rank in ranks.items() if rank == min(ranks.values())}


def _trusted(cue: _Cue, cases: Sequence[tuple[Date, Period]], fiscal: bool) -> Iterator[tuple[_Rule, int]]:
    """The cue's best rules, if they are good enough, and for how many files each is right."""
    shifts = _SHIFTS if len(cases) >= _LEAST_SHIFTED_HITS else [] if fiscal else [0]
    rules = [_Rule(cue, shift, month_first) for shift in shifts for month_first in (False, True)]
    hits = {rule: sum(rule.period(date, own) == own for date, own in cases) for rule in rules}
    # A file's only date, or that in its name, is trusted until the examples speak against it.
    given = _LEAST_HITS if cue in (_ONLY, _NAMED) else 0
    unshifted = {rule: count for rule, count in hits.items() if not rule.shift}
    # One stray file does not show a tax year.
    if not fiscal and max(unshifted.values()) + 1 >= max(hits.values()):
        hits = unshifted
    for rule, count in hits.items():
        if count == max(hits.values()) and count + given >= max(
            _LEAST_HITS, _LEAST_SHARE * (len(cases) + given)
        ):
            yield rule, count + given
