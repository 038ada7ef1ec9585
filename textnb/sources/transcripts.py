"""Text files that are rows and not prose: chats and logs with a date on each entry, and lists of intents."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import dataclass

from textnb.content.files import Source
from textnb.core.patterns import regex
from textnb.core.progress import Notice
from textnb.sources.streams import Layout, NumberedRow, TextFile

COLUMNS = ("date", "from", "text")

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
# Arabic puts a right-to-left mark after each number.
_MARK = r"\u200f?(?:[-/年月]|\. ?)"
_DATE = (
    # A year has two digits or four, unlike the parts of "1.2.0".
    rf"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{{0,6}},? )?(?:(?!\d\.\d\d?\.\d\b)"
    rf"\d{{1,4}}{_MARK}\d\d?{_MARK}\d{{1,4}}(?:[.日]| г\.)?"
    rf"|{_MONTH}  ?\d\d?,? \d{{4}}|\d\d?[- ]{_MONTH}(?:[- ]\d{{4}}|-\d\d)"
    # Before a time, the year may be left out.
    rf"|(?:{_MONTH}  ?\d\d?|\d\d? {_MONTH}|\d\d?/\d\d?)(?=,? \d\d?:\d\d))"
)
# Before the time may stand a word such as "at" or "下午", and after it "PM", "p. m." or "da tarde".
_TIME = (
    r"(?:(?:at|um|om|às|klo?\.?|ÖS|[^\0-\x7f\d]{1,8}) ?)?\d\d?(?:[:.h]| h )\d\d(?:[:.]\d\d(?:[.,]\d{3,9})?)?"
    r"(?:\s?(?i:[ap]\.?\s?m\b\.?)|Z|[+-]\d\d:?\d\d|\s(?:d[ae] )?[^\s\d]{1,12}(?=\]| - ))?"
)
_DAY_AND_TIME = rf"(?:{_DATE}(?:[,،]? |T){_TIME}|{_TIME},? (?:{_DATE}|{_MONTH} \d\d?))"
_MOMENT = rf"{_DAY_AND_TIME}|{_DATE}|\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?(?=\]| <)"
# Every moment has this, which is far quicker to compile and to look for.
_SIGN_OF_DATE = regex(rf"\d(?:(?:{_MARK}|[:h]| h )\d|,? \d{{4}}|[- ]{_MONTH})")
# A log that was saved from a terminal keeps its colour codes.
_COLOUR = r"(?:\x1b\[[\d;]*+m)*+"
_STAMP = rf"^{_COLOUR}[\u200e\u200f]?[\[(]?(?P<date>(?>{_MOMENT}))[\])]?{_COLOUR}"
# Nothing, or what stands in a name's place in a log or a list of changes.
_NO_NAME = regex(r"(?i)|trace|debug|info|warn|warning|error|fatal|critical|fixed|added|changed|removed")
_NAME = r"(?:<(?P<nick>[^<>\n]{1,40})>|(?P<name>[^:：\n]{1,60}?)(?::(?!\S)|：))"
_ENTRY = regex(rf"{_STAMP}(?: [-–]|:)? +(?![ |]){_NAME}? ?", re.MULTILINE)
# "Ann [date]: text", or a line of "Ann, [date]" or "Ann date time" above the text.
_NAME_FIRST = regex(
    r"^(?=[^\W_]|[@+])(?P<name>[^\s:：,;|]{1,30}+(?: [^\s:：,;|]{1,30}+){0,2}?),? +(?:[-–—] )?"
    rf"(?:[\[(]|(?={_DAY_AND_TIME}))(?P<date>(?>{_MOMENT}))[\])]?(?::(?!\S)|：| *(?=\r?$)) ?",
    re.MULTILINE,
)
# A table with no header, whose first column has the dates.
_DATED_ROW = regex(rf"{_STAMP} *+[\t,;|]")
_HEADER = regex(r'(?:[\w "]{0,30}[\t,;|])+[\w "]{0,30}\s*')
_WHATSAPP = regex(
    rf"[\u200e\u200f]?(?:\[{_DAY_AND_TIME}\] |(?!\S+ \d+:\d+:){_DAY_AND_TIME} [-–] |{_DATE}, {_TIME}: )"
)
# A line within a message may begin with a date too.
_WHATSAPP_ENTRY = regex(rf"^(?={_WHATSAPP.pattern}){_ENTRY.pattern}", re.MULTILINE)
# What WhatsApp writes in place of a message. An iPhone opens each with a left-to-right mark.
_NO_MESSAGE = regex(
    r"\u200e.*|<[^\W\d][^<>\n]{0,59}>|null"
    r"|\S+(?:-WA\d+\.\w+|\.(?i:pdf|vcf|txt|zip|docx?|xlsx?|pptx?|jpe?g|png|mp[34])) \([^()\n]{1,30}\)"
    r"|This message was deleted\.?|You deleted this message\.?|Missed (?:voice|video) call|POLL:"
    r"|.+ \(file attached\)|location: https://\S+|live location shared"
)
# And what it writes after one.
_AFTERWORD = regex(r" ?(?:\u200e<[^<>\n]{1,60}>|\u200e\w+ omitted|<This message was edited>)$")
_RASA = regex(r"(?m)^## *+(?:intent|synonym|regex|lookup) *+:.*+\s++(?:[-*+] |<!--)")
_INTENTS = regex(r"(?m)^(?:nlu:|type: *intent\b)")
JSON_START = regex(r'\s*+\[?\s*+\{\s*"')
# Only so many lines are judged, and a title may take a few of them.
_LINES, _TITLE_LINES = 200, 10


@dataclass(frozen=True)
class Entries(Layout):
    """Entries that each open a line with their date. The cells are the date, the name and the text."""

    whatsapp: bool
    # Whether a name follows each date, and whether the text then begins only on the next line, as in QQ.
    named: bool
    text_below: bool = False
    # What opens an entry.
    opening: re.Pattern[str] = _ENTRY

    def end_of_records(self, text: str) -> int:
        whole_lines = self.opening.finditer(_plain_spaces(text), 0, super().end_of_records(text))
        return max((entry.start() for entry in whole_lines), default=0)

    def records(self, text: str, line: int, name: str) -> Iterator[NumberedRow | Notice]:
        entries, counted = [*self.opening.finditer(_plain_spaces(text))], 0
        for entry, end in zip(entries, [*(later.start() for later in entries[1:]), len(text)], strict=False):
            line, counted = line + text.count("\n", counted, entry.start()), entry.start()
            sender, said = _sender(entry), text[entry.end() : end]
            if self.text_below:
                sender, _, said = said.partition("\n")
            elif not self.named:
                sender, said = "", f"{sender}: {said}" if sender else said
            elif self.whatsapp and not sender:
                # "Ann joined" is a notice.
                continue
            if self.whatsapp:
                first, _, rest = _AFTERWORD.sub("", said.strip()).partition("\n")
                said = rest if _NO_MESSAGE.fullmatch(first) else f"{first}\n{rest}"
            if said.strip():
                yield line, [entry["date"], sender, said.strip()]


def _plain_spaces(text: str) -> str:
    """Some locales write a date with spaces that do not break. Each place in the text stays where it was."""
    return text.replace("\u00a0", " ").replace("\u202f", " ")


def _sender(entry: re.Match[str]) -> str:
    return entry.groupdict().get("nick") or entry["name"] or ""


def entries_layout(head: str) -> Entries | None:
    """For text whose lines begin with a date or a name and a date, but for those that carry on an entry."""
    lines = [line.rstrip("\r") for line in _plain_spaces(head).split("\n", _LINES)[:_LINES] if line.strip()]
    if all("\t" in line for line in lines):
        return None
    return _dates_first(lines) or _names_first(lines)


def _names_first(lines: list[str]) -> Entries | None:
    entries = {n: entry for n, line in enumerate(lines) if (entry := _NAME_FIRST.match(line))}
    beside = sum(entry.end() < len(lines[n]) for n, entry in entries.items())
    below = sum(":" in entry["date"] and n + 1 not in entries for n, entry in entries.items())
    dense = beside >= max(2, 0.6 * len(lines)) or below >= max(3, 0.9 * len(entries), len(lines) / 4)
    # What stands above the first entry is not read.
    if dense and min(entries) <= bool(beside) and not _HEADER.fullmatch(lines[0]):
        return Entries(whatsapp=False, named=True, opening=_NAME_FIRST)
    return None


def _dates_first(lines: list[str]) -> Entries | None:
    entries = {n: entry for n, line in enumerate(lines) if (entry := _ENTRY.match(line))}
    if not entries or min(entries) > _TITLE_LINES:
        return None
    # In a table too, each row may begin with a date.
    if 0 not in entries and _HEADER.fullmatch(lines[0]):
        return None
    names = sum(not _NO_NAME.fullmatch(_sender(entry)) for entry in entries.values())
    stamps = sum(bool(_WHATSAPP.match(lines[n])) for n in entries)
    # A group may open with many notices, and a message may have many lines.
    chatty = 5 * names >= len(entries) > min(entries) and len(entries) >= min(
        len(lines), 2 + len(lines) // 50
    )
    if chatty and stamps > 0.7 * len(entries):
        return Entries(whatsapp=True, named=True, opening=_WHATSAPP_ENTRY)
    below = sum(
        ":" in entry["date"] and n + 1 not in entries and len(lines[n]) - entry.end() < 50
        for n, entry in entries.items()
    )
    if not any(map(_sender, entries.values())) and below >= max(3, 0.9 * len(entries), len(lines) / 4):
        return Entries(whatsapp=False, named=True, text_below=True)
    named = names >= 0.8 * len(entries)
    if len(entries) >= max(2, (0.6 if named else 0.9) * len(lines)):
        return Entries(whatsapp=False, named=named)
    return None


def is_rasa_markdown(head: str, suffix: str) -> bool:
    """Not a page that only shows some in a block of code."""
    if suffix not in (".md", ".markdown"):
        return _RASA.match(head) is not None
    return _RASA.search(head.partition("```")[0]) is not None


def holds_rows(source: Source, *, by_line: bool = False) -> bool:
    """Whether a text file is to be read as a table. A log with no names is, only if it is read `by_line`."""
    first = source.head()
    # Detecting each file's encoding here would double the time that a folder in GBK takes.
    codec = "utf-16" if first.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8"
    head = _tidy(first.decode(codec, "replace"))
    if JSON_START.match(head):
        lines = head.split("\n")
        return (len(lines) > 1 or head[0] == "[") and all(line[:1] in ' \t{}[]"' for line in lines)
    if is_rasa_markdown(head, source.suffix) or (
        source.suffix in (".yml", ".yaml") and _INTENTS.search(head)
    ):
        return True
    if not _SIGN_OF_DATE.search(head):
        return False
    lines = head.split("\n", _TITLE_LINES + 1)[: _TITLE_LINES + 1]
    if by_line and len(lines) > 2 and all(map(_DATED_ROW.match, lines[:-1])):
        return True
    # Of a chat in such an encoding, only the times show as yet.
    garbled = "\ufffd" in head[:-1] and len(re.findall(r"\d:\d\d", head)) > 1
    if not (garbled or any(_ENTRY.match(line) or _NAME_FIRST.match(line) for line in lines)):
        return False
    start = _tidy(TextFile.inspect(source, None)[1])
    layout = entries_layout(start)
    return layout is not None and (by_line or _is_talk(layout, start))


def _is_talk(layout: Entries, start: str) -> bool:
    """Unlike the lines of a diary or a plan, those of a chat have the time of day, or names that recur."""
    entries = [*layout.opening.finditer(start)]
    timed = any(re.search(_DAY_AND_TIME + "|:", entry["date"]) for entry in entries)
    return layout.named and (timed or 2 * len({*map(_sender, entries)}) <= len(entries))


def _tidy(text: str) -> str:
    return _plain_spaces(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip()


def entries_in(cell: str) -> list[dict[str, str]]:
    """The entries of a text that opens with a date and a name."""
    first = _SIGN_OF_DATE.search(cell) and (_ENTRY.match(cell) or _NAME_FIRST.match(cell))
    if not first or not _sender(first):
        return []
    records = Entries(whatsapp=False, named=True, opening=first.re).records(cell, 1, "")
    return [dict(zip(COLUMNS, row[1], strict=True)) for row in records if not isinstance(row, Notice)]
