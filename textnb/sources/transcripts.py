"""Text files that are rows and not prose: chats and logs with a date on each entry, and lists of intents."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import dataclass

from textnb.content.files import Source
from textnb.core.progress import Notice
from textnb.sources.streams import Layout, NumberedRow

COLUMNS = ("date", "from", "text")

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DATE = (
    r"(?:\d{1,4}(?:[-/年]|\. ?)\d\d?(?:[-/月]|\. ?)\d{1,4}[.日]?"
    rf"|{_MONTH}  ?\d\d?(?:,? \d{{4}}|(?= \d\d:\d\d))|\d\d?[- ]{_MONTH}[- ]\d{{4}})"
)
# Before the time may stand a word such as "at" or "下午", and after it "PM" or "p. m.".
_TIME = (
    r"(?:(?:at|um|om|às|klo?\.?|[^\0-\x7f]{1,8}) ?)?\d\d?[:.h]\d\d(?:[:.]\d\d(?:[.,]\d{3,9})?)?"
    r"(?:\s?(?i:[ap]\.?\s?m\b\.?)|Z|[+-]\d\d:?\d\d|\s[^\s\d]{1,12}(?=\]| - ))?"
)
_MOMENT = rf"{_DATE}(?:(?:[,،]? |T){_TIME})?|{_TIME}, {_DATE}|\d\d?:\d\d(?::\d\d)?(?=\])"
_STAMP = rf"^[\u200e\u200f]?[\[(]?(?P<date>(?>{_MOMENT}))[\])]?"
_NAME = r"(?:<(?P<nick>[^<>\n]{1,40})>|(?P<name>[^:：\n]{1,60}?)(?::(?!\S)|：))"
_ENTRY = re.compile(rf"{_STAMP}(?: [-–]|:)? +(?![ |]){_NAME}? ?", re.MULTILINE)
# A table with no header, whose first column has the dates.
_DATED_ROW = re.compile(rf"{_STAMP} *+[\t,;|]")
_HEADER = re.compile(r'(?:[\w "]{0,30}[\t,;|])+[\w "]{0,30}\s*')
_WHATSAPP = re.compile(rf"[\u200e\u200f]?(?:\[{_DATE},? {_TIME}\] |{_DATE}[,،]? (?!\d+:\d+:){_TIME} [-–] )")
# What WhatsApp writes in place of a message. An iPhone opens each with a left-to-right mark.
_NO_MESSAGE = re.compile(
    r"\u200e.*|<[^<>\n]{1,60}>|\S+\.\w{2,4} \([^()\n]{1,30}\)|null"
    r"|This message was deleted\.?|You deleted this message\.?"
)
# And what it writes after one.
_AFTERWORD = re.compile(r" ?(?:\u200e<[^<>\n]{1,60}>|\u200e\w+ omitted|<This message was edited>)$")
_RASA = re.compile(r"(?m)^## *+(?:intent|synonym|regex|lookup) *+:.*+\s++(?:[-*+] |<!--)")
_INTENTS = re.compile(r"(?m)^(?:nlu:|type: *intent\b)")
JSON_START = re.compile(r'\s*+\[?\s*+\{\s*"')
# Only so many lines are judged, and a title may take a few of them.
_LINES, _TITLE_LINES = 200, 10
_JUDGED_BYTES = 100_000


@dataclass(frozen=True)
class Entries(Layout):
    """Entries that each open a line with their date. The cells are the date, the name and the text."""

    whatsapp: bool
    # Whether a name follows each date, and whether the text then begins only on the next line, as in QQ.
    named: bool
    text_below: bool = False

    def end_of_records(self, text: str) -> int:
        whole_lines = _ENTRY.finditer(text, 0, super().end_of_records(text))
        return max((entry.start() for entry in whole_lines), default=0)

    def records(self, text: str, line: int, name: str) -> Iterator[NumberedRow | Notice]:
        entries, counted = [*_ENTRY.finditer(text)], 0
        for entry, end in zip(entries, [*(later.start() for later in entries[1:]), len(text)], strict=False):
            line, counted = line + text.count("\n", counted, entry.start()), entry.start()
            sender, said = entry["nick"] or entry["name"] or "", text[entry.end() : end]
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


def entries_layout(head: str) -> Entries | None:
    """For text whose lines begin with a date, but for those that carry on an entry."""
    lines = [line for line in head.split("\n", _LINES)[:_LINES] if line.strip()]
    entries = {n: entry for n, line in enumerate(lines) if (entry := _ENTRY.match(line))}
    if not entries or min(entries) > _TITLE_LINES:
        return None
    # In a table too, each row may begin with a date.
    if all("\t" in line for line in lines) or (0 not in entries and _HEADER.fullmatch(lines[0])):
        return None
    names = sum(bool(entry["nick"] or entry["name"]) for entry in entries.values())
    stamps = sum(bool(_WHATSAPP.match(lines[n])) for n in entries)
    # A group may open with many notices, and a message may have many lines.
    chatty = 5 * names >= len(entries) > min(entries) and len(entries) >= min(
        len(lines), 2 + len(lines) // 50
    )
    if chatty and stamps > 0.9 * len(entries):
        return Entries(whatsapp=True, named=True)
    below = sum(
        ":" in entry["date"] and n + 1 not in entries and len(lines[n]) - entry.end() < 50
        for n, entry in entries.items()
    )
    if not names and below >= max(3, 0.9 * len(entries), len(lines) / 4):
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
    head = _roughly_decoded(source.head())
    if JSON_START.match(head):
        lines = head.split("\n")
        return (len(lines) > 1 or head[0] == "[") and all(line[:1] in ' \t{}[]"' for line in lines)
    if is_rasa_markdown(head, source.suffix) or (
        source.suffix in (".yml", ".yaml") and _INTENTS.search(head)
    ):
        return True
    lines = head.split("\n", _TITLE_LINES + 1)[: _TITLE_LINES + 1]
    if by_line and len(lines) > 2 and all(map(_DATED_ROW.match, lines[:-1])):
        return True
    if not any(map(_ENTRY.match, lines)):
        return False
    with source.open() as stream:
        layout = entries_layout(_roughly_decoded(stream.read(_JUDGED_BYTES)))
    return layout is not None and (layout.named or by_line)


def _roughly_decoded(start: bytes) -> str:
    """The signs of these formats are all ASCII, so the encoding need not be known yet."""
    text = start.decode("utf-16" if start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8", "replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip()


def entries_in(cell: str) -> list[dict[str, str]]:
    """The entries of a text that opens with a date and a name."""
    if not (first := _ENTRY.match(cell)) or not (first["nick"] or first["name"]):
        return []
    records = Entries(whatsapp=False, named=True).records(cell, 1, "")
    return [dict(zip(COLUMNS, row[1], strict=True)) for row in records if not isinstance(row, Notice)]
