"""What mail providers do and Dovecot does not, played by a go-between on loopback."""

import base64
import re
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from mail_servers import PASSWORD

TOKEN = "ya29.token"
# imaps:// tries TLS first, and its random bytes are no command to pass on.
_TLS_HANDSHAKE = b"\x16"


class Provider(socketserver.ThreadingTCPServer):
    """Takes TOKEN by XOAUTH2, as Gmail does, and opens no folder before an ID, as NetEase does.

    `refused` maps a command's name to the reason for a NO. The connection drops at the command named
    `drop_at`, after the server has carried it out and before the reply. `play(line, relay)` may give any
    other reply to a command, with the help of Dovecot's own, `relay()`. `sent` counts the bytes of replies.
    """

    def __init__(self, account):
        super().__init__(("127.0.0.1", 0), _Session)
        self.account, self.heard, self.refused, self.drop_at = account, [], {}, None
        self.play, self.sent = lambda _, relay: relay(), 0
        # Newer versions of imaplib take the capabilities from the greeting.
        self.greet = lambda greeting: greeting
        self.url = f"imap://{account.user}@127.0.0.1:{self.server_address[1]}/INBOX"


@contextmanager
def provider(account):
    with Provider(account) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Session(socketserver.StreamRequestHandler):
    named = False

    def handle(self):
        address = ("127.0.0.1", self.server.account.server.port)
        with socket.create_connection(address, 60) as peer, peer.makefile("rwb") as self.dovecot:
            self.wfile.write(self.server.greet(self.dovecot.readline()))
            with suppress(ConnectionError):
                if self.rfile.peek(1).startswith(_TLS_HANDSHAKE):
                    return
                for line in self.rfile:
                    reply = self._answer(line)
                    if self.server.heard[-1] == self.server.drop_at:
                        return
                    self.server.sent += len(reply)
                    self.wfile.write(reply)

    def _answer(self, line):
        tag, name = re.match(rb"(\S+) (?:UID )?(\w+)", line).groups()
        name = name.decode().upper()
        self.server.heard.append(name)
        self.named |= name == "ID"
        if name in self.server.refused:
            return b"%s NO %s\r\n" % (tag, self.server.refused[name].encode())
        if name in ("SELECT", "EXAMINE") and not self.named:
            return tag + b" NO Unsafe Login\r\n"
        if line.endswith(b" AUTHENTICATE XOAUTH2\r\n"):
            return self._authenticate(tag)
        return self.server.play(line, lambda: self._relay(tag, line))

    def _authenticate(self, tag):
        user = self.server.account.user
        if self._challenge(b"") == f"user={user}\1auth=Bearer {TOKEN}\1\1".encode():
            return self._relay(tag, tag + f" LOGIN {user} {PASSWORD}\r\n".encode())
        self._challenge(b'{"status":"400"}')
        return tag + b" NO [AUTHENTICATIONFAILED] Invalid credentials\r\n"

    def _challenge(self, text):
        self.wfile.write(b"+ %s\r\n" % base64.b64encode(text))
        return base64.b64decode(self.rfile.readline())

    def _relay(self, tag, line):
        self.dovecot.write(line)
        self.dovecot.flush()
        reply = b""
        for line in self.dovecot:
            reply += line
            if line.startswith(tag + b" "):
                break
        return reply
