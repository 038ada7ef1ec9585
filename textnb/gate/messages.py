"""A message and its ids, in the form in which the gate compares and stores them."""

import hashlib
import json
from numbers import Integral
from typing import NamedTuple

from textnb.api.arguments import Text, document_of
from textnb.core import limits
from textnb.core.document import Document
from textnb.errors import ArgumentError, ArgumentTypeError
from textnb.features.normalize import normalize

Id = str | int | None


class Message(NamedTuple):
    # As much of it as the gate reads.
    document: Document
    # Copies share it, whatever their case, width, spacing and fields. Empty for a blank message.
    digest: bytes

    @property
    def content(self) -> str:
        """As it is stored."""
        return json.dumps([self.document.text, self.document.fields], ensure_ascii=False)


def message_of(text: Text) -> Message:
    whole = document_of(text)
    fields = sorted(
        (_excerpt(name, limits.GATE_ID), _excerpt(value, limits.GATE_FIELD))
        for name, value in whole.fields[: limits.GATE_FIELDS]
    )
    document = Document(_excerpt(whole.text, limits.GATE_TEXT), (*fields,))
    # A message with no text, such as a sticker, is known by its fields.
    plain = "".join(normalize(document.text).split()) or (json.dumps(fields) if fields else "")
    return Message(document, hashlib.blake2b(plain.encode(), digest_size=16).digest() if plain else b"")


def stored_document(content: str) -> Document:
    """The inverse of `Message.content`."""
    text, fields = json.loads(content)
    return Document(text, (*map(tuple, fields),))


def _excerpt(text: str, most: int) -> str:
    """Both ends of a long text, so that padding one end hides nothing."""
    if len(text) > most:
        text = text.strip()
    if len(text) > most:
        text = f"{text[: most // 2]}\n{text[1 - most // 2 :]}"
    # SQLite refuses half of a surrogate pair, which a text that was cut by JavaScript may end in.
    return text.encode(errors="replace").decode()


def name_of(role: str, id: object) -> str:
    """A member's or a group's id as a text, so that 42 and "42" are one. Empty if there is none."""
    if id is None:
        return ""
    if isinstance(id, bool) or not isinstance(id, str | Integral):
        raise ArgumentTypeError(f"{role} must be an id, as a string or a whole number, not {id!r:.40}.")
    name = id if isinstance(id, str) else str(int(id))
    if len(name) > limits.GATE_ID:
        raise ArgumentError(f"{role} has {len(name):,} characters. Give an id of at most {limits.GATE_ID}.")
    return name.encode(errors="backslashreplace").decode()
