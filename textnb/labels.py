"""What a label may be. A model's labels are all str or all int."""

from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textnb import limits
from textnb.document import Label
from textnb.errors import ArgumentError, ArgumentTypeError


def plain_label(label: object) -> Label:
    """A NumPy or pandas value, or an enum member, as a Python str or int."""
    if isinstance(label, str):
        if not label.strip() or len(label) > limits.LABEL_LENGTH:
            raise ArgumentError(
                f"A label must have from 1 to {limits.LABEL_LENGTH} characters, unlike {label[:40]!r}. "
                "Are the texts and the labels in the right order?"
            )
        return str.__str__(label)
    if isinstance(label, Integral | np.bool_):
        return int(label)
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


def label_array(labels: list[Label]) -> NDArray[Any]:
    """An array like scikit-learn's, except that the strings in it are Python's own."""
    return np.array(labels, dtype=None if labels and isinstance(labels[0], int) else object)
