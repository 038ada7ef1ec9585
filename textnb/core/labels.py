"""What a label may be, and which spellings are one label. A model's labels are all str or all int."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from numbers import Integral, Real
from typing import Any, cast

from textnb.core import limits
from textnb.core.document import Label
from textnb.core.escapes import unescaped
from textnb.core.patterns import regex
from textnb.errors import ArgumentError, ArgumentTypeError, CorpusError, listed

# Zero-width space, word joiner, byte-order mark, soft hyphen and direction marks: they come with pasting.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad\u200e\u200f\u202a\u202c"))
_WHOLE_NUMBER = regex(r"(0|-?[1-9][0-9]{0,199})(?:\.0+)?")
_FORMULA = regex(r"\s*[=+\-@＝＋－＠]")
_SIGNED_NUMBER = regex(r"[+-][0-9]+(\.[0-9]+)?")
WRITTEN_LIST = regex(r"[\[({]\s*+(?:['\"].*['\"]\s*+,?|[\d\s,]++)\s*+[\])}]", re.DOTALL)
_QUOTED = regex(r"""'((?:[^'\\]|\\.)*+)'?|"((?:[^"\\]|\\.)*+)"?""")
_BETWEEN_LABELS = regex(r"[,;|、，；｜\n]|__label__")
# A multi-label model counts each document under this too, which no label can be.
EVERY = ""
# Labels are often the names of folders, so the usual parents of a junk folder may come first.
_SPAM_NAME = regex(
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
    # A table of ours spells out control codes, and has an apostrophe before what would run as a formula.
    text = normal_form(unescaped(str(label)))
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

    def of_document(self, label: Any) -> Any:
        """The spelling of a document's label, or of each of its tuple of them."""
        if isinstance(label, tuple):
            return tuple(sorted({self[each] for each in label}, key=str))
        return None if label is None else self[label]

    def kept_apart(self, labels: list[Label]) -> list[Label]:
        """The spelling of each of a model's labels, except where that would join two of them."""
        uses = Counter(self[label] for label in labels)
        return [self[label] if uses[self[label]] == 1 else label for label in labels]


def typed_key(label: Label) -> str:
    """Like `label_key`, for what people type, who also vary the case and may add a full stop."""
    key = label_key(label)
    return label_key((key[:-1] if key.endswith((".", "。")) else key).casefold()) or key


class TypedSpellings(Spellings):
    """For labels from files and commands. A model from Python may have "a" and "A", and each stays itself."""

    def __init__(self, labels: Collection[Label] = ()) -> None:
        super().__init__(labels)
        self._by_typed_key = {typed_key(label): label for label in reversed(self._given)}

    def __missing__(self, label: Label) -> Label:
        known = label_key(label) in self._by_key
        spelled = super().__missing__(
            label if known else self._by_typed_key.setdefault(typed_key(label), label)
        )
        self[label] = spelled
        return spelled


def joined_spellings(
    sizes: Mapping[Label, int], known: Collection[Label] = ()
) -> tuple[TypedSpellings, list[str]]:
    """Each label's spelling among the `known`, or else its commonest, and a remark on each that varies."""
    spellings = TypedSpellings(known)
    alike: dict[Label, list[Label]] = {}
    # Of equally common ones, the plainest: "spam", before "Spam" and "spam.".
    for label in sorted(sizes, key=lambda label: (-sizes[label], len(str(label)), str(label).swapcase())):
        alike.setdefault(spellings[label], []).append(label)
    return spellings, [
        f"{listed(others)} {'is' if len(others) == 1 else 'are'} taken for the label {label!r}."
        for label, found in alike.items()
        if (others := [other for other in found if label_key(other) != label_key(label)])
    ]


def typed_as(labels: Collection[Label], label: Label) -> Label:
    """Like `spelled_as`, for a label from a file or a command."""
    return label if label in labels else TypedSpellings(labels)[label]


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


def all_labels(cell: str, place: str, *, itemized: bool) -> list[str]:
    """The labels in a cell. With `itemized`, a list has come as an item a line, and no item is divided."""
    items = cell.split("\n") if itemized and "\n" in cell else divided(cell)
    labels = [label for item in items if (label := checked_label(item, place))]
    if are_flags(labels):
        raise CorpusError(
            f"{place}: the labels are a list of 0 and 1, with no names. "
            "List the labels themselves, or give each a column of its own."
        )
    return labels


def divided(cell: str) -> list[str]:
    """The items of a list as JSON, Python or NumPy writes one, or of labels with signs between them."""
    cell = cell.strip()
    bracketed = cell[:1] + cell[-1:] == "[]" or cell in ("()", "{}")
    if not (bracketed or WRITTEN_LIST.fullmatch(cell)):
        return _BETWEEN_LABELS.split(cell)
    with suppress(ValueError, RecursionError):
        if all(isinstance(item, str) for item in json.loads(cell)):
            return [*json.loads(cell)]
    inside = cell[1:-1].strip()
    if inside.startswith(("'", '"')):
        return [re.sub(r"\\(.)", r"\1", one or other) for one, other in _QUOTED.findall(inside)]
    return re.findall(r"\d+", inside) if WRITTEN_LIST.fullmatch(cell) else _BETWEEN_LABELS.split(inside)
