"""The URL of an IMAP folder."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import quote, unquote

from textnb.core.patterns import regex
from textnb.errors import MailError
from textnb.mailbox.credentials import PASSWORD

STARTTLS_PORT = 143
_URL = regex(
    r"(?P<scheme>imaps?)://(?P<user>[^/]+)@(?P<host>[\w.-]+|\[[0-9a-f:]+\])"
    r"(?::(?P<port>[0-9]{1,5}))?(?:/(?P<folder>.*))?",
    re.IGNORECASE,
)
_CONTROL = regex(r"[\x00-\x1f\x7f]")


def is_imap_url(location: str) -> bool:
    """Whether the location names a server and not a path."""
    return location.lower().startswith(("imaps://", "imap://"))


@dataclass(frozen=True)
class ImapUrl:
    """imaps://user@host[:port][/FOLDER], or imap:// for a server on this machine."""

    user: str
    host: str
    port: int
    folder: str
    tls: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        """Errors never quote `text`, which may hold a password."""
        url = _URL.fullmatch(text)
        if url and ":" in url["user"]:
            raise MailError(
                "The IMAP URL holds a password, which other users of this machine can see. "
                f"Take it out, and set ${PASSWORD} or ${PASSWORD}_COMMAND."
            )
        if url is None or _CONTROL.search(unquote(text)) or int(url["port"] or 0) > 65535:
            raise MailError("The IMAP URL must have the form imaps://user@host/FOLDER, with no password.")
        host, tls = url["host"].strip("[]").lower(), url["scheme"].lower() == "imaps"
        if not tls and not _is_loopback(host):
            raise MailError(
                f"imap:// could send the password to {host} unencrypted. "
                f"Use imaps://, with the port :{STARTTLS_PORT} if the server has only STARTTLS."
            )
        port = int(url["port"] or (993 if tls else 143))
        return cls(unquote(url["user"]), host, port, unquote(url["folder"] or "").rstrip("/") or "INBOX", tls)

    def __str__(self) -> str:
        scheme, usual_port = ("imaps", 993) if self.tls else ("imap", 143)
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == usual_port else f":{self.port}"
        return f"{scheme}://{quote(self.user, safe='@+')}@{host}{port}/{self.folder.replace('%', '%25')}"

    @property
    def login(self) -> str:
        return f"{self.user}@{self.host}"

    def message_id(self, uid: int) -> str:
        """The place of one message, as RFC 5092 writes it."""
        return f"{self}/;UID={uid}"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
