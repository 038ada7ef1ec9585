"""A logged-in connection to an IMAP server."""

import re
import ssl
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError
from imapclient.response_parser import parse_response

from textnb.core.patterns import regex
from textnb.errors import MailError
from textnb.mailbox.credentials import Credentials, RefusedSecretError, SecretError
from textnb.mailbox.folders import decoded_name
from textnb.mailbox.imap_url import STARTTLS_PORT, ImapUrl

_TIMEOUT_SECONDS = 60
# The codes of RFC 5530, and Gmail's words for its limit on connections.
BUSY = regex(r"\[(?:LIMIT|UNAVAILABLE|INUSE|THROTTLED)\]|too many simultaneous", re.IGNORECASE)
_BUSY_WAITS_SECONDS = (1, 3)
_WANTS_TLS = regex(r"PRIVACYREQUIRED|TLS")
_BARE_NAME = regex(rb'\A(\([^)]*\) (?:NIL|"\\?.") )([^\s"]+)\Z')


class UnavailableError(MailError):
    """The server is down, out of reach or too busy, which may pass."""


class Connection:
    """One account's connection, made when it is first used, and again after it is dropped."""

    def __init__(self, url: ImapUrl, credentials: Credentials | None = None) -> None:
        self._url, self._credentials = url, credentials or Credentials()
        self._open: list[IMAPClient] = []
        # For the threads of a cluster's worker, which share a connection.
        self.turn = threading.Lock()
        weakref.finalize(self, _shut, self._open)

    @staticmethod
    def shared(url: ImapUrl) -> "Connection":
        """The one for all that this process reads of an account. Providers allow only a few at once."""
        account = replace(url, folder="INBOX")
        return _SHARED.setdefault(account, Connection(account))

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection.shared, (self._url,)

    @property
    def client(self) -> IMAPClient:
        """Logged in. A server that is busy is given a few seconds."""
        waits = [*_BUSY_WAITS_SECONDS]
        while not self._open:
            try:
                self._connect()
            except BaseException as error:
                self.drop()
                if not (waits and isinstance(error, IMAPClientError) and BUSY.search(str(error))):
                    raise
                time.sleep(waits.pop(0))
        return self._open[0]

    def list_folders(self, pattern: str = "*") -> list[tuple[tuple[bytes, ...], bytes | None, str]]:
        """(flags, separator, name). IMAP lets a[b go unquoted, which IMAPClient cannot parse."""
        client = self.client
        result, lines = client._imap.list('""', client._normalise_folder(pattern))
        if result != "OK":
            raise IMAPClientError(f"list failed: {lines[-1].decode(errors='replace')}")
        quoted = [_BARE_NAME.sub(rb'\1"\2"', line) if isinstance(line, bytes) else line for line in lines]
        fields = parse_response([*filter(None, quoted)])
        return [*zip(fields[::3], fields[1::3], map(decoded_name, fields[2::3]), strict=False)]

    def drop(self) -> None:
        _shut(self._open)

    def revive(self) -> None:
        """Drop a connection that the server has closed while we were at other work."""
        try:
            for client in self._open:
                client._imap.noop()
        except (IMAPClientError, OSError):
            self.drop()

    def log_out(self) -> None:
        for client in self._open:
            with suppress(IMAPClientError, OSError):
                client.logout()

    def _connect(self) -> None:
        url = self._url
        secret, oauth2 = self._credentials.secret(url.login)
        if not secret:
            raise SecretError(f"{url}: {self._credentials.lack}")
        context = ssl.create_default_context() if url.tls else None
        options = {"host": url.host, "port": url.port, "ssl_context": context, "timeout": _TIMEOUT_SECONDS}
        try:
            client = IMAPClient(**options, ssl=url.tls and url.port != STARTTLS_PORT)
        except ssl.SSLError as error:
            # The server has greeted us in plain text, and so must offer STARTTLS.
            if error.reason not in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
                raise
            client = IMAPClient(**options, ssl=False)
        self._open.append(client)
        if not client.ssl and (url.tls or client.has_capability("LOGINDISABLED")):
            if not client.has_capability("STARTTLS"):
                raise MailError(f"{url}: the server offers neither TLS nor STARTTLS here. Check the port.")
            client.starttls(context or ssl.create_default_context())
        try:
            _log_in(client, url.user, secret, oauth2=oauth2)
        except LoginError as error:
            # imaplib gives the server's words as the repr of bytes.
            cause = re.sub(r"""^b(['"])(.*)\1$""", r"\2", str(error)).replace(secret, "***")
            if BUSY.search(cause):
                raise IMAPClientError(cause) from None
            # IMAPClient reports a connection lost during the login in the same way as a refusal.
            if "socket error" in cause:
                raise ConnectionError(cause) from None
            if not url.tls and client.has_capability("STARTTLS") and _WANTS_TLS.search(cause):
                self.drop()
                self._url = replace(url, tls=True)
                return
            raise RefusedSecretError(
                f"{url}: the login was refused ({cause}). Check the user name and the secret: "
                "most providers want an app password, an authorisation code or an OAuth2 token."
            ) from None

    @contextmanager
    def reported(self, url: ImapUrl) -> Iterator[None]:
        """IMAP and OS errors inside the block become a MailError about this folder."""
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            raise MailError(
                f"{url}: the server's certificate cannot be trusted ({error.verify_message}). "
                "Check the host name, or name your own authority's certificate in $SSL_CERT_FILE."
            ) from error
        except (IMAPClientError, OSError, UnicodeError) as error:
            self.drop()
            if BUSY.search(str(error)):
                raise UnavailableError(
                    f"{url}: the server is busy, or has too many connections ({error}). "
                    "Close other mail programs, or try again later."
                ) from error
            if isinstance(error, IMAPClientAbortError) or not isinstance(error, IMAPClientError):
                raise UnavailableError(
                    f"{url}: {error}. Check the address and the connection, and try again."
                ) from error
            raise MailError(f"{url}: {error}. No mail is lost: put that right, and run again.") from error


_SHARED: "weakref.WeakValueDictionary[ImapUrl, Connection]" = weakref.WeakValueDictionary()


def _shut(clients: list[IMAPClient]) -> None:
    while clients:
        with suppress(OSError):
            clients.pop().shutdown()


@contextmanager
def connect(url: ImapUrl, credentials: Credentials | None = None) -> Iterator[Connection]:
    """A connection for the length of the block, inside which errors become MailError."""
    connection = Connection(url, credentials)
    try:
        with connection.reported(url):
            yield connection
        # Not after a failure or a signal: in the midst of another command, LOGOUT gets no answer.
        connection.log_out()
    finally:
        connection.drop()


def _log_in(client: IMAPClient, user: str, secret: str, *, oauth2: bool) -> None:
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
