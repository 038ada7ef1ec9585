"""Spelling out the characters that a terminal would act on, or that hide or reorder the text beside them."""

import re

from textnb.core.patterns import regex

# For a character class: line and paragraph separators, and direction marks, overrides and isolates.
LAYOUT_MARKS = r"\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
# Those, control codes, and bytes that were not text.
_HAZARD = regex(rf"[\x00-\x1f\x7f-\x9f{LAYOUT_MARKS}\ud800-\udfff]")
_ESCAPE = regex(r"\\u([0-9a-f]{4})")
_ESCAPED_BYTES = regex(r"[\udc80-\udcff]+")
_SHORT_FORMS = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}


def mended(text: str) -> str:
    """Under an ASCII locale, a Chinese argument or file name reaches Python as escaped bytes of UTF-8."""
    if text.isascii():
        return text
    return _ESCAPED_BYTES.sub(
        lambda run: run[0].encode(errors="surrogateescape").decode(errors="surrogateescape"), text
    )


def visible(text: str) -> str:
    """The text on one line, for a person to read."""
    return text if text.isprintable() else _HAZARD.sub(_spelled, mended(text))


def _spelled(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code < 0x100 or 0xDC80 <= code <= 0xDCFF:
        return _SHORT_FORMS.get(match[0], f"\\x{code & 0xFF:02x}")
    return f"\\u{code:04x}"


def escaped(text: str) -> str:
    """Like `visible`, for a file that is read again. Each is written as JSON may write it: \\u001b."""
    if text.isprintable():
        return text
    return _HAZARD.sub(lambda match: f"\\u{ord(match[0]):04x}", mended(text))


def unescaped(text: str) -> str:
    """The inverse of `escaped`. What it would not have written is left alone."""

    def original(match: re.Match[str]) -> str:
        return character if _HAZARD.match(character := chr(int(match[1], 16))) else match[0]

    return _ESCAPE.sub(original, text) if "\\" in text else text
