"""What a label may be, and which spellings are one label. A model's labels are all str or all int."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from numbers import Integral, Real
from typing import cast

from textnb import limits
from textnb.document import Label
from textnb.errors import ArgumentError, ArgumentTypeError, CorpusError
from textnb.progress import Notice

# Zero-width space, word joiner, byte-order mark, soft hyphen and direction marks: they come with pasting.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad\u200e\u200f\u202a\u202c"))
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,199})(?:\.0+)?")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")
# A multi-label model counts each document under this too, which no label can be.
EVERY = ""
# Labels are often the names of folders, so the usual parents of a junk folder may come first.
_SPAM_NAME = re.compile(
    r"(?:(?:inbox|\[gmail\])?[./])?(?:(?:spam|junk)(?:[ _-]?e?-?mail)?|bulk[ _-]mail|垃圾(?:[邮郵]件|箱)?)",
    re.IGNORECASE,
)


def plain_label(label: object) -> Label:
    """A NumPy or pandas value, or an enum member, as a Python str or int."""
    if isinstance(label, str):
        if not label.strip() or len(label) > limits.LABEL_LENGTH:
            raise ArgumentError(
                f"A label must have from 1 to {limits.LABEL_LENGTH} characters, unlike {label[:40]!r}. "
                "Are the texts and the labels in the right order?"
            )
        return str.__str__(label)
    if isinstance(label, Integral) or (getattr(label, "dtype", None), getattr(label, "ndim", 1)) == (bool, 0):
        return int(cast(int, label))
    # pandas turns a column of whole numbers into floats as soon as it has had a gap.
    if isinstance(label, Real) and float(label).is_integer():
        return int(float(label))
    fix = "Leave out the documents that have none."
    if isinstance(label, list | tuple | set):
        fix = "Only a multi-label model (Tagger, or train --multi-label) learns a list of labels."
    raise ArgumentTypeError(f"A label must be one str or int, not {label!r:.40}. {fix}")


def sorted_labels(labels: Iterable[Label]) -> list[Label]:
    """The distinct labels in order, if one model can hold them all."""
    distinct = set(labels)
    kinds = {type(label): label for label in distinct - {EVERY}}
    if len(kinds) > 1:
        raise ArgumentTypeError(
            f"A model's labels are all str or all int, and these include {kinds[str]!r} and {kinds[int]!r}."
        )
    check_label_count(len(distinct))
    return sorted(distinct, key=lambda label: (label == EVERY, label))


def check_label_count(count: int) -> None:
    if count > limits.LABELS:
        raise ArgumentError(
            f"There are more than {limits.LABELS:,} labels, which is the limit. "
            "Check that the labels are not texts or ids."
        )


def clean_label(text: str) -> str:
    """A label as it was written, with nothing invisible, no space at its ends and single spaces inside."""
    # An ASCII locale hands over a Chinese argument as escaped bytes.
    try:
        text = text.encode(errors="surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:
        text = text.encode(errors="replace").decode()
    return " ".join(text.translate(_INVISIBLE).split())


def normal_form(text: str) -> str:
    """Clean, and in Unicode form NFKC."""
    return " ".join(unicodedata.normalize("NFKC", clean_label(text)).split())


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run this cell of a CSV file."""
    return bool(_FORMULA.match(text)) and not _SIGNED_NUMBER.fullmatch(text)


def label_key(label: Label) -> str:
    """What all spellings of one label share. 1, "1" and "1.0" are one; "01" and "1.10" are their own."""
    # A CSV file of ours has an apostrophe before what a spreadsheet would run as a formula.
    text = normal_form(str(label))
    text = text[1:] if text.startswith("'") and is_formula(text[1:]) else text
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


class Spellings(dict[Label, Label]):
    """Maps any label to its first spelling: that among the given labels, or else the first looked up.

    Each given label maps to itself, since a model of format 1 may hold two spellings of one.
    """

    def __init__(self, labels: Collection[Label] = ()) -> None:
        super().__init__((label, label) for label in labels)
        self._given = [*labels]

    @cached_property
    def _by_key(self) -> dict[str, Label]:
        return {label_key(label): label for label in reversed(self._given)}

    def __missing__(self, label: Label) -> Label:
        key = label_key(label)
        as_int = self._given and isinstance(self._given[0], int) and _WHOLE_NUMBER.fullmatch(key)
        self[label] = self._by_key.setdefault(key, int(key) if as_int else label)
        return self[label]

    def kept_apart(self, labels: list[Label]) -> list[Label]:
        """The spelling of each of a model's labels, except where that would join two of them."""
        uses = Counter(self[label] for label in labels)
        return [self[label] if uses[self[label]] == 1 else label for label in labels]


def spelled_as(labels: Collection[Label], label: Label) -> Label:
    """The label as a model with these labels has it. A new one is only given their type, if it can be."""
    return label if label in labels else Spellings(labels)[label]


def is_spam(label: Label | None) -> bool:
    """Whether a label or a folder has one of the names of spam."""
    return isinstance(label, str) and _SPAM_NAME.fullmatch(label) is not None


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
        spellings.setdefault(label_key(label).casefold().rstrip(".。") or label, []).append(
            f"{label!r} ({place})"
        )
    return [
        Notice(
            "warning",
            f"The labels {' and '.join(alike)} differ only in case or a full stop, and are kept apart. "
            "If they are one label, spell it one way.",
        )
        for alike in spellings.values()
        if len(alike) > 1
    ]


def plain_labels(labels: object) -> tuple[Label, ...]:
    """The labels of one document of a multi-label model."""
    if isinstance(labels, str | bytes | Mapping) or not isinstance(labels, Iterable):
        raise ArgumentTypeError(f"A document's labels must be a list, not {labels!r:.40}. It may be empty.")
    plain = tuple(map(plain_label, labels))
    if are_flags(plain):
        raise ArgumentError(f"The labels {[*plain]!r:.40} are a row of 0 and 1. List the labels themselves.")
    return plain


def are_flags(labels: Collection[Label]) -> bool:
    """Whether these say yes or no to each label, and name none."""
    return len(labels) > len({*labels}) and {*map(label_key, labels)} <= {"0", "1"}
