"""Text files that are rows and not prose: chats and logs with a date on each entry, and lists of intents."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import dataclass

from textnb.content.files import Source
from textnb.core.progress import Notice
from textnb.sources.streams import Layout, NumberedRow

COLUMNS = ("date", "from", "text")

_DATE = r"\d{1,4}(?:[-/年]|\. ?)\d\d?(?:[-/月]|\. ?)\d{1,4}[.日]?"
# Before the time may stand a word such as "at" or "下午", and after it "PM" or "p. m.".
_TIME = (
    r"(?:[^\s\d]{1,8} ?)?\d\d?[:.h]\d\d(?:[:.]\d\d(?:[.,]\d{3,9})?)?"
    r"(?:\s?(?i:[ap]\.?\s?m\b\.?)|Z|[+-]\d\d:?\d\d|\s[^\s\d]{1,12}(?=\]| - ))?"
)
_MOMENT = rf"{_DATE}(?:(?:[,،]? |T){_TIME})?|{_TIME}, {_DATE}|\d\d?:\d\d(?::\d\d)?(?=\])"
_STAMP = rf"^[\u200e\u200f]?[\[(]?(?P<date>(?>{_MOMENT}))[\])]?"
_NAME = r"(?:<(?P<nick>[^<>\n]{1,40})>|(?P<name>[^:：\n]{1,60}?)(?::(?!\S)|：))"
_ENTRY = re.compile(rf"{_STAMP}(?: [-–]|:)? +(?![ |]){_NAME}? ?", re.MULTILINE)
# A table with no header, whose first column has the dates.
_DATED_ROW = re.compile(rf"{_STAMP} *+[\t,;|]")
_WHATSAPP = re.compile(rf"[\u200e\u200f]?(?:\[{_DATE},? {_TIME}\] |{_DATE}[,،]? {_TIME} [-–] )")
# What WhatsApp writes in place of a message. An iPhone opens each with a left-to-right mark.
_NO_MESSAGE = re.compile(
    r"\u200e.*|<[^<>\n]{1,60}>|\S+\.\w{2,4} \([^()\n]{1,30}\)|null"
    r"|This message was deleted\.?|You deleted this message\.?"
)
_EDITED = re.compile(r" ?(?:\u200e<[^<>\n]{1,60}>|<This message was edited>)$")
_RASA = re.compile(
    r"(?:\s*+(?><!--.*?-->|#[^\n]*+\n(?:\s*+[-*+] [^\n]*+)*+))*?\s*+## *+intent *+:", re.DOTALL
)
_INTENTS = re.compile(r"(?m)^(?:nlu:|type: *intent\b)")
JSON_START = re.compile(r'\s*+\[?\s*+\{\s*"')
# Only so many lines are judged, and a title may take a few of them.
_LINES, _TITLE_LINES = 200, 10
_DATE_OR_TIME = re.compile(r"\d(?:[-/.:年]|\. )\d")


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
            elif not sender:
                # "Ann joined" is a notice.
                continue
            if self.whatsapp:
                first, _, rest = _EDITED.sub("", said.strip()).partition("\n")
                said = rest if _NO_MESSAGE.fullmatch(first) else f"{first}\n{rest}"
            if said.strip():
                yield line, [entry["date"], sender, said.strip()]


def entries_layout(head: str) -> Entries | None:
    """For text whose lines begin with a date, but for those that carry on an entry."""
    lines = [line for line in head.split("\n", _LINES)[:_LINES] if line.strip()]
    entries = {n: entry for n, line in enumerate(lines) if (entry := _ENTRY.match(line))}
    if not entries or min(entries) > _TITLE_LINES:
        return None
    names = sum(bool(entry["nick"] or entry["name"]) for entry in entries.values())
    stamps = sum(bool(_WHATSAPP.match(lines[n])) for n in entries)
    # A group may open with many notices, and a message may have many lines.
    if min(entries) < 3 and stamps > 0.9 * len(entries) and 5 * names >= len(entries) > min(entries):
        return Entries(whatsapp=True, named=True)
    below = sum(
        ":" in entry["date"] and n + 1 not in entries and len(lines[n]) - entry.end() < 50
        for n, entry in entries.items()
    )
    if not names and below >= max(3, 0.9 * len(entries), len(lines) / 4):
        return Entries(whatsapp=False, named=True, text_below=True)
    if len(entries) >= max(2, 0.6 * len(lines)):
        return Entries(whatsapp=False, named=names >= 0.8 * len(entries))
    return None


def is_rasa_markdown(head: str) -> bool:
    return _RASA.match(head) is not None


def holds_rows(source: Source, *, by_line: bool = False) -> bool:
    """Whether a text file is to be read as a table. A log with no names is, only if it is read `by_line`."""
    start = source.head()
    # The signs are all ASCII, so the encoding need not be known yet.
    wide = start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    head = start.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r", "\n").strip()
    if JSON_START.match(head):
        lines = head.split("\n")
        return (len(lines) > 1 or head[0] == "[") and all(line[:1] in ' \t{}[]"' for line in lines)
    if is_rasa_markdown(head) or (source.suffix in (".yml", ".yaml") and _INTENTS.search(head)):
        return True
    if not _DATE_OR_TIME.search(head, 0, 500):
        return False
    if layout := entries_layout(head):
        return layout.named or by_line
    return by_line and "\n" in head and all(map(_DATED_ROW.match, filter(None, head.split("\n")[:-1])))


def entries_in(cell: str) -> list[dict[str, str]]:
    """The entries of a text that opens with a date and a name."""
    if not (first := _ENTRY.match(cell)) or not (first["nick"] or first["name"]):
        return []
    records = Entries(whatsapp=False, named=True).records(cell, 1, "")
    return [dict(zip(COLUMNS, row[1], strict=True)) for row in records if not isinstance(row, Notice)]
