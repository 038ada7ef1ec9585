"""What counts as one label."""

import unicodedata
from collections.abc import Mapping

from textnb import limits
from textnb.errors import CorpusError
from textnb.sources.parts import Notice

# Zero-width space, word joiner, byte-order mark, soft hyphen and direction marks: they come with pasting.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad\u200e\u200f\u202a\u202c"))


def clean_label(text: str) -> str:
    """The label in Unicode form NFKC, with no space at its ends and single spaces inside."""
    # An ASCII locale hands over a Chinese argument as escaped bytes.
    try:
        text = text.encode(errors="surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:
        text = text.encode(errors="replace").decode()
    return " ".join(unicodedata.normalize("NFKC", text.translate(_INVISIBLE)).split())


def checked_label(text: str, place: str) -> str:
    label = clean_label(text)
    if len(label) > limits.LABEL_LENGTH:
        raise CorpusError(
            f"{place}: the label {label[:30]!r}... is over {limits.LABEL_LENGTH} characters long. "
            "If that is text, name the right column with --label-column."
        )
    return label


def label_warnings(places: Mapping[str, str]) -> list[Notice]:
    """Warn of labels that differ only in case or a final full stop, given where each label first occurs."""
    spellings: dict[str, list[str]] = {}
    for label, place in places.items():
        spellings.setdefault(label.casefold().rstrip(".。") or label, []).append(f"{label!r} ({place})")
    return [
        Notice(
            "warning",
            f"The labels {' and '.join(alike)} differ only in case or a full stop, and are kept apart. "
            "If they are one label, spell it one way.",
        )
        for alike in spellings.values()
        if len(alike) > 1
    ]
