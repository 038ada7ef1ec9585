"""Users' text stays text: in a terminal, a TSV row, a spreadsheet cell or a line of JSON."""

import functools
import json
import re

# Control codes, line and paragraph separators, direction overrides, and bytes that were not text.
_HAZARDS = r"\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_HAZARD = re.compile(f"[{_HAZARDS}]")
_ESCAPED_BYTES = re.compile(r"[\udc80-\udcff]+")
_SHORT_FORMS = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def mended(text: str) -> str:
    """Under an ASCII locale, a Chinese argument or file name reaches Python as escaped bytes of UTF-8."""
    if text.isascii():
        return text
    return _ESCAPED_BYTES.sub(
        lambda run: run[0].encode(errors="surrogateescape").decode(errors="surrogateescape"), text
    )


def visible(text: str) -> str:
    """The text on one line, with whatever a terminal would act on spelled out."""
    return text if text.isprintable() else _HAZARD.sub(_spelled, mended(text))


def _spelled(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < 0x100 or 0xDC80 <= code <= 0xDCFF:
        return _SHORT_FORMS.get(match[0], f"\\x{code & 0xFF:02x}")
    return f"\\u{code:04x}"


def tsv_cell(text: str) -> str:
    return visible(text.replace("\\", "\\\\"))


def csv_cell(text: str) -> str:
    """A spreadsheet takes a cell that opens with an apostrophe for text."""
    cell = visible(text)
    return f"'{cell}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else cell


@functools.cache
def _encoder(indent: int | None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, indent=indent)


def json_line(value: object, indent: int | None = None) -> str:
    text = _encoder(indent).encode(value)
    if text.isprintable():
        return text
    # The only line breaks that JSON leaves bare are those of the indentation.
    return _HAZARD.sub(lambda m: m[0] if m[0] == "\n" else f"\\u{ord(m[0]):04x}", mended(text))
