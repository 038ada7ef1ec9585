"""From a path or URL to the mailbox there, to sort it."""

from collections.abc import Iterator
from contextlib import contextmanager

from textnb.mailbox.credentials import Credentials
from textnb.mailbox.folders import Mailbox
from textnb.mailbox.imap import ImapMailbox
from textnb.mailbox.imap_connection import connect
from textnb.mailbox.imap_url import ImapUrl, is_imap_url
from textnb.mailbox.maildir import Maildir


@contextmanager
def open_mailbox(location: str, credentials: Credentials | None = None) -> Iterator[Mailbox]:
    if is_imap_url(location):
        url = ImapUrl.parse(location)
        with connect(url, credentials) as connection:
            yield ImapMailbox(connection, url)
    else:
        yield Maildir(location)
