"""One message's bytes to a Document."""

from textnb import limits
from textnb.document import Document
from textnb.errors import CorpusError


def check_size(size: int) -> None:
    """Refuse a message of more bytes than the limit."""
    if size > limits.MAIL_SIZE:
        raise CorpusError(
            f"the message is larger than {limits.MAIL_SIZE // limits.MEGABYTE} MB. Leave it out."
        )


def parse_message(raw: bytes) -> Document:
    """The body as text, and fields from allow-listed headers, link hosts and attachment types.

    The result does not depend on the store that held the message or on any filter's verdict in it.
    Any bytes are accepted; only a message past a limit raises CorpusError.
    """
    from textnb.sources.mail.content import read_content

    check_size(len(raw))
    return read_content(raw)
