"""What the sorter reports."""

from dataclasses import dataclass
from typing import Literal

from textnb.core.document import Label
from textnb.mail.rules import RuleName


@dataclass(frozen=True)
class Event:
    """What was done about one message, or in a dry run would be."""

    action: Literal["moved", "kept", "learned", "held", "dropped", "restored", "unlearned"]
    # Where the message was.
    id: str
    label: Label | None
    # Where it is now.
    folder: str
    subject: str
    # The one that overruled the model. An unsaved account has none.
    rule: RuleName | None = None
