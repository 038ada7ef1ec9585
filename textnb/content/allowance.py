"""What is left of the limits while one mail is read, and which of them it has passed."""

from dataclasses import dataclass, field

from textnb.core import limits


@dataclass
class Allowance:
    """The limits hold for a whole message, since a sender could otherwise go up to them in every part."""

    parts: int = limits.MAIL_PARTS
    boundary_lines: int = limits.MAIL_BOUNDARY_LINES
    tags: int = limits.MAIL_TAGS
    styles: int = limits.MAIL_STYLES
    encoded_words: int = limits.MAIL_ENCODED_WORDS
    guesses: int = limits.MAIL_GUESSES
    # Whether signed bodies are opened, flowed lines joined, and some more charsets read and guessed.
    # Older feature versions and the mail sorter's digests would no longer know a message that they have seen.
    restores: bool = False
    # A word for each limit that was passed, and the warning that names it.
    passed: dict[str, str] = field(default_factory=dict)
