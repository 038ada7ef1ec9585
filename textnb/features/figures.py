"""A field that is a number or a date, as words that say what kind it is: "12.50" is like "13.10"."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from decimal import Context, Decimal, localcontext
from typing import NamedTuple

from textnb.core.patterns import regex

# It follows the name of a field in that of its figures.
FIGURES = "≈"

_LONGEST = 50
_CURRENCY = (
    r"[A-Z]{0,3}[$¢£¥€₹₽₩₺₪฿₫₴₱₦₡₲₵₸₼₾৳]|[A-Z]{3}|R|S/\.?|人民币|[美港日欧]?[元円圆块원]"
    r"|(?:(?i:eur|euros?|usd|gbp|chf|cny|rmb|yuan|kr|s?fr|ft|tl|rs|rp|rm|ksh|lei|din)|zł|Kč|руб|грн|лв|đ)\.?"
)
_AMOUNT = regex(
    rf"(?P<before>[-+( ]*)(?P<currency>{_CURRENCY})?(?P<between>[-+( ]*)"
    r"(?P<number>[\d.,' ’]*\d(?:[eE][-+]\d\d?)?)"
    rf"(?P<closing>[-) ]*)(?P<unit>{_CURRENCY}|%)?(?P<after>[-) ]*|\s?(?:(?i:CR|DR)\.?|[SH]))",
    re.ASCII,
)
# "12,-" is twelve and no cents.
_NO_CENTS = regex(r"(?<=\d)[.,]--?(?!\d)")
# Unlike a code, an amount that is padded with zeros has cents.
_PADDING = regex(r"^0+(?=\d+[.,]\d\d$)")
# With a mark between the thousands, or India's lakhs, and the other one before the fraction.
_GROUPED = regex(r"([1-9]\d{0,2}([.,' ’])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?")
# A code such as "007", or one of over 15 digits, is no amount.
_PLAIN = regex(r"(0|[1-9]\d{0,14}|)(?:[.,](\d+))?([eE][-+]\d+)?")

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_MONTH_NUMBERS = {
    name[:size]: str(number) for number, name in enumerate(_MONTHS, 1) for size in (3, 4, len(name))
}
_DATE = regex(
    r"(?:[a-z]{3,9}, )?(?:(\d{4})(\d\d)(\d\d)"
    r"|(\d{1,4}|[a-z]{3,9})([-/.年 ]) ?(\d\d?|[a-z]{3,9})[-/.月, ] ?(\d{1,4})日?)"
    r"(?:(?:,? |t)\d\d?:\d\d.*)?",
    re.ASCII,
)


class Figure(NamedTuple):
    """Neither part depends on how the number or the date was written."""

    kinds: str
    # A whole number may be an id or a code, so it also counts as any word does.
    word: str = ""


def figure_in(value: str) -> Figure | None:
    if len(value) > _LONGEST or not any(map(str.isdigit, value)):
        return None
    value = unicodedata.normalize("NFKC", value).replace("−", "-").replace("–", "-").strip()
    # The host program's context may round sooner, or trap floats.
    with localcontext(Context(prec=2 * _LONGEST)):
        return _date(value.lower()) or _amount(value)


def _amount(value: str) -> Figure | None:
    """Its value, its sign, and its size on several scales, so that some range fits wherever a limit lies."""
    if not (found := _AMOUNT.fullmatch(_NO_CENTS.sub("", value))):
        return None
    unit = found["currency"] or found["unit"] or ""
    if (size := _size(_PADDING.sub("", found["number"]), money=unit not in ("", "%"))) is None:
        return None
    if not size:
        return Figure(f"zero {unit}", "0")
    signs = "".join(found.group("before", "between", "closing", "after"))
    # A debit is "DR" in English, and "S" in German.
    negative = any(mark in signs.upper() for mark in ("-", "(", "DR", "S"))
    sign = "minus" if negative else "plus"
    ranges = dict.fromkeys(f"{sign}{_word(low)}to{_word(high)}" for low, high in _ranges_around(size))
    whole = "-" * negative + _word(size) if size == int(size) else ""
    return Figure(" ".join([sign, sign + _word(size), *ranges, unit]), whole)


def _size(number: str, *, money: bool) -> Decimal | None:
    """With a comma, "1,234" is over a thousand. So is "1.234" as money, which has no three decimals."""
    grouped, plain = _GROUPED.fullmatch(number), _PLAIN.fullmatch(number)
    if grouped and (money or "," in number or not plain):
        return Decimal(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    return Decimal(f"{plain[1] or 0}.{plain[2] or 0}{plain[3] or ''}") if plain else None


# Each scale divides a power of ten at these multiples of it. People set limits at round numbers.
_SCALES = ((1, 10), (1, 2, 5, 10), (3, 30), (1, 3, 10), (5, 50), (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10))


def _ranges_around(size: Decimal) -> list[tuple[Decimal, Decimal]]:
    ranges = []
    for scale in _SCALES:
        power = (size / Decimal(scale[0])).adjusted()
        bounds = [Decimal(step).scaleb(power) for step in scale]
        ranges.append(
            (max(bound for bound in bounds if bound <= size), min(bound for bound in bounds if bound > size))
        )
    return ranges


def _word(number: Decimal) -> str:
    return f"{number.normalize():f}".replace(".", "point")


def _date(value: str) -> Figure | None:
    """Its weekday and month. "01/02/2025" has both readings' apart, and the labels show which one tells."""
    if not (found := _DATE.fullmatch(value)):
        return None
    first, mark, second, last = found.group(4, 5, 6, 7) if found[4] else (found[1], "", found[2], found[3])
    if len(first) == 4 and first.isdigit():
        readings = {"": (first, second, last)}
    elif first.isalpha():
        readings = {"": (last, first, second)}
    elif mark == "." or second.isalpha():
        readings = {"": (last, second, first)}
    else:
        readings = {"dmy": (last, second, first), "mdy": (last, first, second)}
    days = {order: day for order, parts in readings.items() if (day := _day(*parts))}
    if len({*days.values()}) == 1:
        days[""] = next(iter(days.values()))
    words = [
        order + name
        for order, day in days.items()
        for name in (_WEEKDAYS[day.weekday()], _MONTHS[day.month - 1])
    ]
    # With the day itself, so that the same payment on two days is two documents.
    return Figure(" ".join([*words, f"{min(days.values()):%Y%m%d}"])) if days else None


def _day(year: str, month: str, day: str) -> date | None:
    with suppress(ValueError):
        if len(year) == 2 or 1900 <= int(year) < 2200:
            return date(int(year) + 2000 * (len(year) == 2), int(_MONTH_NUMBERS.get(month, month)), int(day))
    return None
