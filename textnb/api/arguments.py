"""From what programs pass to documents, with errors that say what was meant."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from textnb.core.document import Document, cell_text
from textnb.core.labels import plain_label, plain_labels
from textnb.errors import ArgumentError, ArgumentTypeError

# A text, or a mapping with "text" and any other keys, which are its fields.
Text = str | Mapping[str, Any]
_END = object()


def document_of(text: object, label: Any = None) -> Document:
    if isinstance(text, str):
        return Document(text, label=label)
    if isinstance(text, Mapping):
        if not isinstance(text.get("text"), str):
            raise ArgumentTypeError(f'A document with fields needs a str under "text", unlike {text!r:.60}.')
        return Document(text["text"], fields_of({k: v for k, v in text.items() if k != "text"}), label=label)
    fix = "Leave out missing values."
    if isinstance(text, bytes):
        fix = "Decode it first; for mail, use textnb.mail.MailFilter."
    elif isinstance(text, Iterable):
        fix = "Pass many texts as one flat list, to fit, classify_many or predict."
    raise ArgumentTypeError(f"A text must be a str, not {text!r:.40}. {fix}")


def fields_of(values: Mapping[Any, Any]) -> tuple[tuple[str, str], ...]:
    """Each value as a table's cell would hold it. One that is missing or empty is no field."""
    for name, value in values.items():
        if not (isinstance(name, str) and name):
            raise ArgumentTypeError(f"A field's name must be a str that is not empty, unlike {name!r:.40}.")
        if isinstance(value, bytes | Mapping):
            raise ArgumentTypeError(f"The field {name!r:.40} must be a text, a number or a list of those.")
    plain = (list(value) if isinstance(value, tuple) else value for value in values.values())
    return tuple(
        (name, text) for name, value in zip(values, plain, strict=True) if (text := cell_text(value).strip())
    )


def _many(name: str, values: Iterable[Any]) -> Iterable[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        fix = (
            "Pass the texts themselves." if name == "unlabelled" else "For one text, call classify or learn."
        )
        raise ArgumentTypeError(f"{name} must be a list or other iterable, not {values!r:.40}. {fix}")
    # These would yield their keys or column names, and nobody means that.
    if isinstance(values, Mapping) or getattr(values, "ndim", 1) != 1:
        raise ArgumentTypeError(f"{name} must be one flat column, not a {type(values).__name__}. Select one.")
    return values


def documents_of(texts: Iterable[Text], name: str = "texts") -> Iterator[Document]:
    return map(document_of, _many(name, texts))


def tagged_documents(texts: Iterable[Text], labels: Iterable[Any]) -> Iterator[Document]:
    if getattr(labels, "ndim", 1) == 2:
        raise ArgumentTypeError(
            "labels must hold a list of labels for each text, not be a matrix. "
            "MultiLabelBinarizer's inverse_transform makes those of one of 0 and 1."
        )
    return labelled_documents(texts, labels, plain_labels)


def labelled_documents(
    texts: Iterable[Text], labels: Iterable[Any], check: Callable[[Any], Any] = plain_label
) -> Iterator[Document]:
    for n, (text, label) in enumerate(
        zip_longest(_many("texts", texts), _many("labels", labels), fillvalue=_END)
    ):
        if text is _END or label is _END:
            short, long = ("texts", "labels") if text is _END else ("labels", "texts")
            raise ArgumentError(
                f"There are only {n:,} {short}, and more {long}. Give one label for each text."
            )
        try:
            yield document_of(text, check(label))
        except (ArgumentError, ArgumentTypeError) as error:
            raise type(error)(f"At position {n}: {error}") from None
