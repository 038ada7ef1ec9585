"""The unit that readers produce and classifiers consume."""

from dataclasses import dataclass
from pathlib import Path

Label = str | int


@dataclass(frozen=True, slots=True)
class Document:
    """A text, and where it came from. Only `text` and `fields` become features."""

    text: str
    # (name, value) pairs, such as a mail's subject or a link's host. Each name has its own vocabulary.
    fields: tuple[tuple[str, str], ...] = ()
    # The place, as a person would look for it: "notes.txt", "reviews.csv:17".
    id: str = ""
    label: Label | None = None
    # Set only when the document is one whole file, which can then be copied or moved.
    path: Path | None = None
