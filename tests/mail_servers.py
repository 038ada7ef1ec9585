"""A real Dovecot on loopback, for tests.

@pytest.fixture(scope="module")
def server():
    with dovecot() as running:
        yield running

def test_something(server, monkeypatch):
    account = server.account(monkeypatch)
    account.append("INBOX", raw)
    run(account.url("INBOX"))
"""

import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from imapclient import IMAPClient

PASSWORD = "secret"
# What imap.163.com offers, and what the barest server does.
WITHOUT_MOVE_OR_IDLE = "IMAP4rev1 ID UIDPLUS"
WITHOUT_EXTENSIONS = "IMAP4rev1 ID"

_HOST = "127.0.0.1"
# In the syntax of Dovecot 2.3.
_CONFIG = r"""
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = yes
ssl_cert = <{folder}/certificate.pem
ssl_key = <{folder}/key.pem
disable_plaintext_auth = no
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 100
imap_capability = {capabilities}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={folder}/home/%u
}}
namespace inbox {{
  inbox = yes
  separator = /
  mailbox Junk {{
    special_use = \Junk
    auto = subscribe
  }}
  mailbox Trash {{
    special_use = \Trash
    auto = subscribe
  }}
}}
service anvil {{
  chroot =
  # Without this socket, a wrong password does not slow down the logins after it.
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


@dataclass(frozen=True)
class Dovecot:
    """A running server. Any user name logs in with PASSWORD, and gets an empty INBOX, Junk and Trash."""

    folder: Path
    port: int
    tls_port: int

    @property
    def certificate(self):
        """Self-signed, and for 127.0.0.1 alone."""
        return self.folder / "certificate.pem"

    def account(self, monkeypatch, user=None):
        """A fresh account. textnb, here or in a child process, finds its password and trusts the server."""
        for name in [name for name in os.environ if name.startswith("TEXTNB_IMAP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("TEXTNB_IMAP_PASSWORD", PASSWORD)
        monkeypatch.setenv("SSL_CERT_FILE", str(self.certificate))
        return Account(self, user or uuid.uuid4().hex)

    def kick(self):
        """Drop every client's connection, as a network failure would."""
        subprocess.run(
            ["doveadm", "-c", self.folder / "config", "kick", "*"], capture_output=True, check=False
        )


@dataclass(frozen=True)
class Account:
    """One user's mail, as another mail client sees it."""

    server: Dovecot
    user: str

    def url(self, folder="INBOX", *, tls=True):
        scheme, port = ("imaps", self.server.tls_port) if tls else ("imap", self.server.port)
        return f"{scheme}://{self.user}@{_HOST}:{port}/{folder}"

    @contextmanager
    def client(self):
        """A logged-in IMAPClient."""
        context = ssl.create_default_context(cafile=self.server.certificate)
        with IMAPClient(_HOST, self.server.tls_port, ssl_context=context, timeout=30) as client:
            client.login(self.user, PASSWORD)
            yield client

    def append(self, folder, *messages, flags=()):
        """Store messages in a folder, which is made if it is missing."""
        with self.client() as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for raw in messages:
                client.append(folder, raw, flags)

    def messages(self, folder):
        """(bytes with CRLF line endings, flags less \\Recent) for each message, in order of arrival."""
        with self.client() as client:
            client.select_folder(folder, readonly=True)
            replies = client.fetch(client.search("ALL"), ["BODY.PEEK[]", "FLAGS"])
        return [
            (reply[b"BODY[]"], {*reply[b"FLAGS"]} - {rb"\Recent"}) for _, reply in sorted(replies.items())
        ]


@contextmanager
def dovecot(capabilities="", settings=""):
    """Run a server for the length of the block. `capabilities`, if given, is all that it advertises."""
    program = shutil.which("dovecot", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")
    if not program or not shutil.which("openssl"):
        pytest.skip("install dovecot-imapd and openssl to test against a real IMAP server")
    # A socket's path is limited to about 100 bytes, and pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="imap", dir="/tmp") as name:
        server = Dovecot(Path(name), *_free_ports(2))
        _configure(server, capabilities, settings)
        with subprocess.Popen([program, "-F", "-c", server.folder / "config"]) as process:
            try:
                _await_greeting(server, process)
                yield server
            finally:
                process.terminate()


def _free_ports(count):
    listeners = [socket.create_server((_HOST, 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def _configure(server, capabilities, settings):
    import grp
    import pwd

    # Dovecot refuses to handle mail as root.
    owner = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    folder = server.folder
    folder.chmod(0o755)
    (folder / "home").mkdir()
    os.chown(folder / "home", owner.pw_uid, owner.pw_gid)
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test "
        f"-addext subjectAltName=IP:{_HOST} -keyout key.pem -out certificate.pem".split(),
        cwd=folder,
        capture_output=True,
        check=True,
    )
    config = _CONFIG.format(
        **vars(server),
        capabilities=capabilities,
        password=PASSWORD,
        user=owner.pw_name,
        group=grp.getgrgid(owner.pw_gid).gr_name,
        uid=owner.pw_uid,
        gid=owner.pw_gid,
    )
    (folder / "config").write_text(config + settings)


def _await_greeting(server, process):
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        try:
            with socket.create_connection((_HOST, server.port), timeout=30) as connection:
                if connection.recv(4) == b"* OK":
                    return
        except ConnectionError:
            pass
        time.sleep(0.01)
    log = server.folder / "log"
    pytest.fail(f"Dovecot did not start: {log.read_text() if log.exists() else 'see its stderr'}")
