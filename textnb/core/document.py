"""What readers produce and classifiers consume."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

Label = str | int
# One result of a command, by the names of its columns.
Record = Mapping[str, Any]

# Text is scanned this many characters at a time, so that the working arrays stay in the CPU's cache.
BATCH_CHARACTERS = 250_000
BATCH_DOCUMENTS = 2048
_EXCERPT = 200


@dataclass(frozen=True, slots=True)
class Document:
    """A text, and where it came from. Only `text` and `fields` become features."""

    text: str
    # (name, value) pairs, such as a mail's subject or a link's host. Each name has its own vocabulary.
    fields: tuple[tuple[str, str], ...] = ()
    # The place, as a person would look for it: "notes.txt", "reviews.csv:17".
    id: str = ""
    # A tuple where a document may have any number of labels.
    label: Label | tuple[Label, ...] | None = None
    # Set only when the document is one whole file, which can then be copied or moved.
    path: Path | None = None
    # Why some of it was not read: a word for each cause, and a sentence for the user.
    unread: tuple[tuple[str, str], ...] = ()
    # What it was read from, if its model may have to read that again in another way.
    markup: "RawDocument | None" = None

    @property
    def warnings(self) -> list[str]:
        return [sentence for _, sentence in self.unread]

    @property
    def with_subject(self) -> str:
        subject = dict(self.fields).get("subject")
        return f"{subject}\n{self.text}" if subject else self.text

    def excerpt(self) -> "Document":
        """The document with only enough of its text to recognise it by."""
        text = " ".join(self.with_subject[: 2 * _EXCERPT].split())[:_EXCERPT]
        return Document(text, (), self.id, self.label, self.path)


@dataclass(frozen=True, slots=True)
class RawDocument:
    """A mail's bytes or a web page's source. Each model reads it in its own way: see Featurizer.read."""

    content: bytes | str
    id: str = ""
    label: Label | None = None
    path: Path | None = None


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


_Text = TypeVar("_Text", bound=_HasText)


def batched(
    items: Iterable[_Text],
    most: int = BATCH_DOCUMENTS,
    characters: int = BATCH_CHARACTERS,
    would_wait: Callable[[], bool] | None = None,
) -> Iterator[list[_Text]]:
    """Lists of consecutive items, each a good size to work on at once. None waits for an item to come."""
    group: list[_Text] = []
    size = 0
    for item in items:
        group.append(item)
        size += len(item.text)
        if size >= characters or len(group) >= most or (would_wait and would_wait()):
            yield group
            group, size = [], 0
    if group:
        yield group


def cell_text(value: Any) -> str:
    """A JSON or spreadsheet value as a CSV file would hold it. A list or object has an item a line.

    An object of 0 and 1 is the list of its keys that have a 1.
    """
    if not isinstance(value, (list, dict)):
        return _scalar_text(value)
    # Recursion would overflow on the deepest values that the parser accepts.
    lines, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict) and len(item) > 1 and are_flag_values(item):
            lines += [str(key) for key, flag in item.items() if flag]
        elif isinstance(item, list | dict):
            pending += reversed(item.values() if isinstance(item, dict) else item)
        else:
            lines.append(_scalar_text(item))
    # The last line break tells a list of one item from a string.
    return "\n".join(lines) + "\n" * isinstance(value, list)


def are_flag_values(record: Mapping[Any, Any]) -> bool:
    return all(flag in (0, 1) for flag in record.values())


def _scalar_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
