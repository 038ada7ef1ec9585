"""What version 3 undoes beyond `disguise`: mixed styles, broken words, colour codes, a PDF's layout."""

import string
import unicodedata
from collections.abc import Sequence

from textnb.core.patterns import regex
from textnb.features import english, layout
from textnb.features.disguise import (
    ANY_HAN,
    LOOKALIKES,
    MANY,
    PLAIN_LETTERS,
    SMALL_CAPITALS,
    may_be_spaced,
    undisguise,
)
from textnb.features.normalize import condensed

# Full-width, raised and letter-like forms, which NFKC would make plain only after disguise is looked for.
_OTHER_FORMS = {
    form: letter
    for block in ((0x2B0, 0x2E4), (0x1D2C, 0x1DBC), (0x2071, 0x214A), (0xFF21, 0xFF5B))
    for form in map(chr, range(*block))
    if (letter := unicodedata.normalize("NFKC", form)) in {*string.ascii_letters}
}
_OTHER_FORM = regex(f"[{''.join(_OTHER_FORMS)}]")
_STYLED_LETTERS = f"{''.join(SMALL_CAPITALS)}\u249c-\u24e9\U0001d400-\U0001d6a3\U0001f110-\U0001f189"
_STYLED_LETTER = regex(f"[{_STYLED_LETTERS}]")
_ANY_LETTER = f"[A-Za-z\u00c0-\u1fff\u2c00-\u2dff\ua4d0-\uabff{_STYLED_LETTERS}]"
# A word, or a run of spaced letters, in any style or alphabet.
_ANY_WORD = regex(rf"{_ANY_LETTER}(?: {_ANY_LETTER}(?!{_ANY_LETTER})){{2,}}+|(?:{_ANY_LETTER}\ufe0f?)++")
# Text generators write ǫ for the small capital Q, which few fonts have.
_ANY_TO_PLAIN = LOOKALIKES | PLAIN_LETTERS | {ord("ǫ"): "q", 0xFE0F: ""}
# The signs that a text may have spaced letters, or broken words.
SPACED, BROKEN, ANY_SIGN = 1, 2, 3
_PHONETIC = "ɪʏʀɴɢʟʙʜ"
# Radicals, other forms and styled letters, roughly. Most texts have none.
_RARE_FORM = regex(
    "[\u0250-\u02e4\u1d00-\u1dbb\u2071-\u2149\u249c-\u24e9\u2e80-\u2fd5\u31d0\u31e0\ua730-\ua7af"
    "\uff21-\uff5a\U0001d400-\U0001f189]"
)
_COLOUR_CODE = regex(r"\x1b\[[\d;]*+[mK]")


def signs_of(texts: Sequence[str]) -> list[int]:
    """For each text, the sum of SPACED and BROKEN, less what it is sure not to be."""
    if len(texts) < MANY:
        return [ANY_SIGN] * len(texts)
    signs: list[int] = (BROKEN * english.may_be_broken(texts) + may_be_spaced(texts)).tolist()
    return signs


def mend(text: str, signs: int = ANY_SIGN) -> tuple[str, list[str]]:
    """Like `undisguise`, with `signs` by `signs_of`."""
    given, styled = text, False
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    if not text.isascii() and _RARE_FORM.search(condensed(text)):
        plain = _OTHER_FORM.sub(lambda form: _OTHER_FORMS[form[0]], layout.fold_radicals(text))
        text = _fold_mixed_styles(plain)
        signs, styled = ANY_SIGN, text != plain
    plain, kinds = undisguise(text, signs & SPACED or text is not given)
    if styled:
        kinds.insert(0, "styled")
    if "spacing" in kinds:
        plain = english.part_joined_words(plain, text)
    if not plain.isascii() and ANY_HAN.search(condensed(plain)):
        plain = layout.join_wrapped_lines(layout.join_spaced_characters(plain))
    if (signs & BROKEN or plain is not given) and (mended := english.join_broken_words(plain)) != plain:
        return mended, [*kinds, "spacing"]
    return plain, kinds


def _fold_mixed_styles(text: str) -> str:
    """Fold words that mix styled letters with plain ones or look-alikes, however few of each."""
    if not _STYLED_LETTER.search(text):
        return text
    plain = {
        word: folded
        for word in {*_ANY_WORD.findall(text)}
        if _STYLED_LETTER.search(word)
        and (folded := unicodedata.normalize("NFKC", word.translate(_ANY_TO_PLAIN))).isascii()
    }
    if not any(map(_is_disguised, plain)):
        return text
    return _ANY_WORD.sub(lambda word: plain.get(word[0], word[0]), text)


def _is_disguised(word: str) -> bool:
    """One styled letter at a word's edge is a symbol, and some small capitals are phonetic signs."""
    letters = word.replace(" ", "").replace("\ufe0f", "")
    odd = [letter for letter in letters if not letter.isascii()]
    if len(letters) < 3 or all(letter in _PHONETIC for letter in odd):
        return False
    return len(odd) > 1 or not letters[1:-1].isascii()
