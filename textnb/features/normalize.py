"""One spelling for text that reads the same."""

import functools
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from textnb.core.patterns import regex

# The range in which jieba and rjieba agree. Any rarer Han character is a word by itself.
HAN_RUN = regex("([\u4e00-\u9fd5]+)")
_RARE_HAN = regex("[\u3400-\u4dbf\u9fd6-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
# Invisible, yet not format characters: variation selectors, the grapheme joiner and blank fillers.
_INVISIBLE = regex("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# Normalising sorts a run of marks in quadratic time. As in Unicode's stream-safe format, a grapheme
# joiner ends a run that is longer than any language needs.
_MOST_MARKS = 64
_MANY_MARKS = regex(rf"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){{{_MOST_MARKS}}}")
# Each of these two characters unfolds to a phrase. Further repeats would only cost memory.
_PHRASES, _MOST_PHRASES = "\ufdfa\ufdfb", 2000
_PLAIN_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
# Stop words lie between two words. A match further off is some later word's.
_FURTHEST = 60
# From this many characters, it pays to set the ASCII of a text aside.
_LONG = 200
_ASCII = bytes(range(128))
_FOLDED_ASCII = bytes(0x20 if byte < 0x20 or byte == 0x7F else byte for byte in range(256)).lower()
_REPLACED = regex(r"\?\?*+")


class _Replacements(dict[int, str]):
    """A table for str.translate that works each character out when it is first met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf" or _INVISIBLE.match(character):
            replacement = ""
        elif category[0] == "Z" or category in ("Cc", "Cs"):
            replacement = " "
        elif character.isascii() or character in _PLAIN_QUOTES:
            replacement = _PLAIN_QUOTES.get(character, character)
        # Unassigned characters count as symbols, so that a new emoji splits alike on every Python.
        elif category[0] in "PSC" or _RARE_HAN.match(character):
            replacement = f" {character} "
        else:
            replacement = character
        self[code] = replacement
        return replacement


_REPLACEMENTS = _Replacements()


@functools.cache
def _simplifier() -> Callable[[str], str]:
    import opencc

    # Given a bare name, OpenCC would prefer a file of that name in the current folder.
    packaged = next(Path(opencc.__file__).parent.rglob("t2s.json"), "t2s")
    convert: Callable[[str], str] = opencc.OpenCC(str(packaged)).convert
    return convert


def condensed(text: str) -> str:
    """A text with the same characters beyond ASCII, in which a pattern finds one of them sooner."""
    if len(text) < _LONG or HAN_RUN.search(text, 0, _LONG // 2):
        return text
    return text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")


def _folded(text: str) -> str:
    # Most texts have no such run beyond ASCII, which is far quicker to see.
    if len(text) > _MOST_MARKS and b"?" * _MOST_MARKS in text.encode("ascii", "replace"):
        text = _MANY_MARKS.sub("\\g<0>\u034f", text)
    return unicodedata.normalize("NFKC", text).casefold().translate(_REPLACEMENTS)


_folded_mark = functools.lru_cache(maxsize=10_000)(_folded)


def _folded_prose(text: str) -> str:
    """What `_folded` gives, and far sooner if the text is long and nearly all ASCII."""
    if len(text) < _LONG:
        return _folded(text)
    plain = text.encode("ascii", "replace").translate(_FOLDED_ASCII).decode()
    if plain.count("?") * 12 > len(text):
        return _folded(text)
    pieces: list[str] = []
    done = 0
    for run in _REPLACED.finditer(plain):
        # A mark may join the letter before it, while nothing joins the ASCII after it.
        start, end = max(run.start() - 1, 0), run.end()
        pieces += plain[done:start], (_folded_mark if end - start < 4 else _folded)(text[start:end])
        done = end
    return "".join([*pieces, plain[done:]])


def normalize(text: str) -> str:
    """Fold width, case and traditional characters, drop what is invisible, set non-ASCII symbols apart."""
    if text.isascii():
        return text.lower()
    for phrase in _PHRASES:
        if phrase in text:
            *first, rest = text.split(phrase, _MOST_PHRASES)
            text = phrase.join([*first, rest.replace(phrase, "")])
    if HAN_RUN.search(condensed(text)):
        # Folding leaves Han characters alone, and between them stand the same few marks again and again.
        pieces = HAN_RUN.split(text)
        pieces[0::2] = [
            _folded_mark(piece) if len(piece) < 4 else _folded_prose(piece) for piece in pieces[0::2]
        ]
        return _simplifier()("".join(pieces))
    text = _folded_prose(text)
    # Some symbols unfold to Han characters.
    return _simplifier()(text) if not text.isascii() and HAN_RUN.search(condensed(text)) else text


def locate(text: str, words: Iterable[str]) -> list[tuple[int, int] | None]:
    """The start and end in `text` of each of its words, or None for one that cannot be traced."""
    forms = [_squeezed(character) for character in text]
    origins = [place for place, form in enumerate(forms) for _ in form]
    plain, done = "".join(forms), 0
    spans: list[tuple[int, int] | None] = []
    for word in words:
        form = _squeezed(word) if done < len(plain) else ""
        start = plain.find(form, done, done + _FURTHEST + len(form)) if form else -1
        if start >= 0:
            done = start + len(form)
        spans.append((origins[start], origins[done - 1] + 1) if start >= 0 else None)
    return spans


def _squeezed(text: str) -> str:
    return "".join(normalize(text).split())
