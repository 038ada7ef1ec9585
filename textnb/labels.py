"""What a label may be, and which spellings are one label. A model's labels are all str or all int."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import cast

from textnb import limits
from textnb.document import Label
from textnb.errors import ArgumentError, ArgumentTypeError, CorpusError
from textnb.progress import Notice

# Zero-width space, word joiner, byte-order mark, soft hyphen and direction marks: they come with pasting.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad\u200e\u200f\u202a\u202c"))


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
    raise ArgumentTypeError(
        f"A label must be one str or int, not {label!r:.40}. Leave out the documents that have none."
    )


def sorted_labels(labels: Iterable[Label]) -> list[Label]:
    """The distinct labels in order, if one model can hold them all."""
    distinct = set(labels)
    kinds = {type(label): label for label in distinct}
    if len(kinds) > 1:
        raise ArgumentTypeError(
            f"A model's labels are all str or all int, and these include {kinds[str]!r} and {kinds[int]!r}."
        )
    check_label_count(len(distinct))
    return sorted(distinct)


def check_label_count(count: int) -> None:
    if count > limits.LABELS:
        raise ArgumentError(
            f"There are more than {limits.LABELS:,} labels, which is the limit. "
            "Check that the labels are not texts or ids."
        )


def typed_like(labels: Collection[Label], text: Label) -> Label:
    """A label from a file or the command line, in the type of a model's labels where it can be."""
    if isinstance(next(iter(labels), ""), int):
        try:
            return int(text)
        except ValueError:
            pass
    return text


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
