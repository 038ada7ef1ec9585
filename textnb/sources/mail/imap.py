"""IMAP: the URL of a folder, a logged-in connection, and reading that leaves every flag as it was."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, unquote

from textnb import limits
from textnb.document import Markup
from textnb.errors import CorpusError, MailError
from textnb.progress import Notice
from textnb.sources.mail.stored import check_size, unreadable

if TYPE_CHECKING:
    from imapclient import IMAPClient

_TIMEOUT_SECONDS = 60
# Leaves time to type a passphrase.
_COMMAND_TIMEOUT_SECONDS = 120
# Keeps a command under the 8,192 bytes that RFC 7162 asks servers to accept.
_UIDS_PER_FETCH = 500
# The answer to a search is one line, and imaplib refuses a line of over 1,000,000 bytes.
_UIDS_PER_SEARCH = 80_000
_PASSWORD = "TEXTNB_IMAP_PASSWORD"
_TOKEN = "TEXTNB_IMAP_TOKEN"
_URL = re.compile(
    r"(?P<scheme>imaps?)://(?P<user>[^/]+)@(?P<host>[\w.-]+|\[[0-9a-f:]+\])"
    r"(?::(?P<port>[0-9]{1,5}))?(?:/(?P<folder>.*))?",
    re.IGNORECASE,
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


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
                f"Take it out, and set ${_PASSWORD} or ${_PASSWORD}_COMMAND."
            )
        if url is None or _CONTROL.search(unquote(text)) or int(url["port"] or 0) > 65535:
            raise MailError("The IMAP URL must have the form imaps://user@host/FOLDER, with no password.")
        host, tls = url["host"].strip("[]").lower(), url["scheme"].lower() == "imaps"
        if not tls and not _is_loopback(host):
            raise MailError(f"imap:// would send the password to {host} unencrypted. Use imaps://.")
        port = int(url["port"] or (993 if tls else 143))
        return cls(unquote(url["user"]), host, port, unquote(url["folder"] or "").rstrip("/") or "INBOX", tls)

    def __str__(self) -> str:
        scheme, usual_port = ("imaps", 993) if self.tls else ("imap", 143)
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == usual_port else f":{self.port}"
        return f"{scheme}://{quote(self.user, safe='@+')}@{host}{port}/{self.folder.replace('%', '%25')}"

    def message_id(self, uid: int) -> str:
        """The place of one message, as RFC 5092 writes it."""
        return f"{self}/;UID={uid}"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@contextmanager
def connect(url: ImapUrl) -> Iterator["IMAPClient"]:
    """A logged-in client with no folder selected. IMAP and OS errors inside the block become MailError."""
    import ssl

    from imapclient import IMAPClient
    from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

    token = _secret(_TOKEN)
    secret = token or _secret(_PASSWORD)
    if not secret:
        raise MailError(
            f"{url}: no password. Set ${_PASSWORD} or ${_PASSWORD}_COMMAND; "
            f"for OAuth2, ${_TOKEN} or ${_TOKEN}_COMMAND."
        )
    try:
        context = ssl.create_default_context() if url.tls else None
        client = IMAPClient(url.host, url.port, ssl=url.tls, ssl_context=context, timeout=_TIMEOUT_SECONDS)
        try:
            _log_in(client, url.user, secret, oauth2=bool(token))
            yield client
            # Not after a failure or a signal: in the midst of another command, LOGOUT gets no answer.
            with suppress(IMAPClientError, OSError):
                client.logout()
        finally:
            with suppress(OSError):
                client.shutdown()
    except LoginError as error:
        raise MailError(
            f"{url}: the login was refused ({str(error).replace(secret, '***')}). Check the user name and "
            "the secret: most providers want an app password, an authorisation code or an OAuth2 token."
        ) from None
    except ssl.SSLCertVerificationError as error:
        raise MailError(
            f"{url}: the server's certificate cannot be trusted ({error.verify_message}). "
            "Check the host name, or name your own authority's certificate in $SSL_CERT_FILE."
        ) from error
    except (IMAPClientAbortError, OSError, UnicodeError) as error:
        raise MailError(f"{url}: {error}. Check the address and the connection, and try again.") from error
    except IMAPClientError as error:
        raise MailError(f"{url}: {error}. No mail is lost: put that right, and run again.") from error


def _log_in(client: "IMAPClient", user: str, secret: str, *, oauth2: bool) -> None:
    if oauth2:
        client.oauth2_login(user, secret)
    elif re.fullmatch(r"[\w.@+=/-]+", user, re.ASCII) and secret.isascii():
        client.login(user, secret)
    else:
        # imaplib's LOGIN is ASCII, and does not quote the user name.
        client.plain_login(user, secret)
    # NetEase (163, 126) opens no folder for a client that has not named itself.
    if client.has_capability("ID"):
        client.id_({"name": "textnb"})


def _secret(variable: str) -> str:
    """The first line of the variable, or of the output of the shell command in VARIABLE_COMMAND."""
    import subprocess

    value, command = os.environ.get(variable, ""), os.environ.get(f"{variable}_COMMAND")
    if command and not value:
        try:
            value = subprocess.check_output(
                command, shell=True, stdin=subprocess.DEVNULL, timeout=_COMMAND_TIMEOUT_SECONDS
            ).decode()
        except (subprocess.SubprocessError, OSError, UnicodeError):
            value = ""
        if not value.strip():
            # Neither the command nor its output is quoted: either may hold the secret.
            raise MailError(f"${variable}_COMMAND failed or printed nothing. Try it in a shell.")
    return re.split(r"[\r\n]", value)[0]


def fetch_messages(client: "IMAPClient", uids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    """Each UID that the selected folder still has, with its message. Unread mail stays unread."""
    return _fetch(client, uids, "BODY.PEEK[]", b"BODY[]")


def fetch_sizes(client: "IMAPClient", uids: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Each UID that the selected folder still has, with the size of its message."""
    return _fetch(client, uids, "RFC822.SIZE", b"RFC822.SIZE")


def _fetch(client: "IMAPClient", uids: Sequence[int], item: str, key: bytes) -> Iterator[tuple[int, Any]]:
    for start in range(0, len(uids), _UIDS_PER_FETCH):
        wanted = uids[start : start + _UIDS_PER_FETCH]
        replies = client.fetch(wanted, [item])
        # A server may answer NIL, or only with flags, for a message that another client has just removed.
        yield from ((uid, value) for uid in wanted if (value := replies.get(uid, {}).get(key)) is not None)


def open_folder(client: "IMAPClient", url: ImapUrl, *, readonly: bool = True) -> tuple[int, int]:
    """Select the URL's folder, and give its UIDVALIDITY and its number of messages."""
    from imapclient.exceptions import IMAPClientError

    try:
        status = client.select_folder(url.folder, readonly)
    except IMAPClientError as error:
        names = ", ".join(sorted(str(name) for _, _, name in client.list_folders()))
        raise MailError(f"{url}: cannot open the folder ({error}). The server has: {names}.") from error
    return int(status.get(b"UIDVALIDITY", 0)), int(status.get(b"EXISTS", 0))


def list_uids(client: "IMAPClient", url: ImapUrl) -> tuple[int, list[int]]:
    """Select the URL's folder, and give its UIDVALIDITY and the UIDs of mail not flagged as deleted."""
    validity, count = open_folder(client, url)
    if count <= _UIDS_PER_SEARCH:
        return validity, sorted(client.search("UNDELETED"))
    # From the end, since removing one message gives those after it lower numbers.
    spans = (f"{max(end - _UIDS_PER_SEARCH, 0) + 1}:{end}" for end in range(count, 0, -_UIDS_PER_SEARCH))
    return validity, sorted({uid for span in spans for uid in client.search([span, "UNDELETED"])})


def list_messages(url: ImapUrl) -> tuple[int, list[tuple[int, int]]]:
    """The folder's UIDVALIDITY, and the UID and size of each message that is not flagged as deleted."""
    with connect(url) as client:
        validity, uids = list_uids(client, url)
        return validity, [*fetch_sizes(client, uids)]


def read_messages(url: ImapUrl, validity: int, messages: list[tuple[int, int]]) -> Iterator[Markup | Notice]:
    """Some messages of one folder, given as (UID, size), over a connection of their own."""
    with connect(url) as client:
        if open_folder(client, url)[0] != validity:
            raise MailError(f"{url}: the server has renumbered the folder. Run the command again.")
        raws = dict(fetch_messages(client, [uid for uid, size in messages if size <= limits.MAIL_SIZE]))
    for uid, size in messages:
        id = url.message_id(uid)
        try:
            check_size(size)
        except CorpusError as error:
            yield unreadable(id, error)
            continue
        yield Markup(raws[uid], id) if uid in raws else Notice("failure", f"{id}: no longer there.")
