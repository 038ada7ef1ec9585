"""Where a tokenizer's words stand in the text as it was written."""

from collections.abc import Iterable

from textnb.tokens.normalize import normalize

# Stop words lie between two words. A match further off is some later word's.
_FURTHEST = 60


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
