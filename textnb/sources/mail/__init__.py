"""Mail messages and mailboxes, read and never written."""

from textnb.sources.mail.folders import is_mail_file, is_maildir, maildir_messages
from textnb.sources.mail.imap import ImapUrl, connect, is_imap_url
from textnb.sources.mail.locations import mail_parts, read_mail_file
from textnb.sources.mail.mbox import split_messages
from textnb.sources.mail.message import parse_message

__all__ = [
    "ImapUrl",
    "connect",
    "is_imap_url",
    "is_mail_file",
    "is_maildir",
    "mail_parts",
    "maildir_messages",
    "parse_message",
    "read_mail_file",
    "split_messages",
]
