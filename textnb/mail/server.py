"""The sockets and threads of the spamd server, with bounds on time and connections."""

import io
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from textnb.errors import MailError
from textnb.mail.spamd import EX_TEMPFAIL, RefusalError, Request, Spamd, read_request

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# The protocol has no authentication, so no other machine may reach it.
HOST = "127.0.0.1"
# Further clients wait in the listening socket's queue.
CONNECTIONS = 32
REQUEST_SECONDS = 30.0


@contextmanager
def listening(address: Path | int) -> Iterator[socket.socket]:
    """A socket at this path, or at this port of the loopback interface."""
    with ExitStack() as stack:
        try:
            if isinstance(address, int):
                listener = stack.enter_context(socket.create_server((HOST, address)))
            else:
                _clear_stale(address)
                listener = stack.enter_context(socket.socket(socket.AF_UNIX))
                listener.bind(str(address))
                stack.callback(address.unlink, missing_ok=True)
            listener.listen(socket.SOMAXCONN)
        except OSError as error:
            place = f"port {address}" if isinstance(address, int) else address
            raise MailError(
                f"Cannot listen on {place}: {error.strerror or error}. Choose another --port or --socket."
            ) from error
        yield listener


def _clear_stale(path: Path) -> None:
    """A server that was killed leaves its socket behind. Anything else at the path makes `bind` fail."""
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()


def serve(listener: socket.socket, spamd: Spamd, warn: Callable[[str], None]) -> NoReturn:
    """Answer clients until interrupted."""
    free = threading.Semaphore(CONNECTIONS)

    def attend(connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError):  # The client has gone, or has taken too long.
                _converse(connection, spamd, warn)
        finally:
            free.release()

    while True:
        free.acquire()
        try:
            connection, _ = listener.accept()
        except ConnectionError:
            free.release()
        else:
            threading.Thread(target=attend, args=[connection], daemon=True).start()


def _converse(connection: socket.socket, spamd: Spamd, warn: Callable[[str], None]) -> None:
    stream = io.BufferedReader(_Deadline(connection))
    try:
        request = read_request(stream)
        reply = _answer(spamd, request, warn) if request else b""
    except RefusalError as refusal:
        reply = refusal.reply
    connection.settimeout(REQUEST_SECONDS)
    connection.sendall(reply)
    connection.shutdown(socket.SHUT_WR)
    # Closing with input unread would reset the connection, and the client could lose the reply.
    while stream.read1():
        pass


def _answer(spamd: Spamd, request: Request, warn: Callable[[str], None]) -> bytes:
    try:
        return spamd.answer(request)
    except RefusalError:
        raise
    except Exception as error:
        warn(f"A message was not filtered: {error}")
        raise RefusalError(EX_TEMPFAIL, "the filter failed: see its log") from error


class _Deadline(io.RawIOBase):
    """Reads within one span of time for them all, which a client cannot renew by dribbling bytes."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._end = connection, time.monotonic() + REQUEST_SECONDS

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        left = self._end - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self._connection.settimeout(left)
        return self._connection.recv_into(buffer)
