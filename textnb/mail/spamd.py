"""SpamAssassin's spamd protocol, and a server for it with bounds on time and connections."""

import io
import re
import socket
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NoReturn

from textnb import __version__
from textnb.bayes.cutoffs import MailRule, spamicity
from textnb.bayes.decision import Prediction
from textnb.core import limits
from textnb.core.document import Document
from textnb.core.patterns import regex
from textnb.core.progress import Notice, Progress
from textnb.errors import MailError
from textnb.mail.stamping import HEADER, describe, splice
from textnb.mail.teaching import teach
from textnb.mail.user_models import UserModels
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Codes of sysexits.h.
EX_DATAERR, EX_UNAVAILABLE, EX_TEMPFAIL, EX_PROTOCOL = 65, 69, 75, 76

_REQUIRED = 5.0
_LINE_BYTES = 1_000
_HEADER_LINES = 50
_REQUEST = regex(
    rb"(PING|SKIP|CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|TELL) SPAMC/(\d{1,3})\.(\d{1,3})\r?\n"
)
# spamc joins our reply to what follows this in its own copy, so the cut must be the very one that it makes.
_SPAMC_BLANK_LINE = regex(rb"\r\n\r\n|\n\n")
_OK = "SPAMD/1.1 0 EX_OK"
# The protocol has no authentication, so no other machine may reach it.
HOST = "127.0.0.1"
# Further clients wait in the listening socket's queue.
CONNECTIONS = 32
REQUEST_SECONDS = 30.0


class RefusalError(Exception):
    """A request that gets an error for its reply. The text never quotes the client."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.reply = f"SPAMD/1.0 {code} {text}\r\n".encode()


@dataclass(frozen=True)
class Request:
    verb: str
    version: tuple[int, int]
    # Names are in lower case, and so are all values but the user's name.
    headers: dict[str, str]
    message: bytes


def read_request(stream: BinaryIO) -> Request | None:
    """The next request, or None if the client hung up without a word, as a probe of the port does."""
    line = stream.readline(_LINE_BYTES)
    if not line:
        return None
    opening = _REQUEST.fullmatch(line)
    if not opening:
        raise RefusalError(EX_PROTOCOL, "not a spamd request")
    verb, version = opening[1].decode(), (int(opening[2]), int(opening[3]))
    if verb in ("PING", "SKIP"):
        return Request(verb, version, {}, b"")
    headers = _read_headers(stream)
    message = _read_message(stream, headers.get("content-length"))
    if "compress" in headers:
        message = _inflate(message)
    _check_size(len(message), limits.MAIL_SIZE if "compress" in headers else limits.SERVED_SIZE)
    return Request(verb, version, headers, message)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise RefusalError(EX_DATAERR, f"the message is larger than {limit // limits.MEGABYTE} MB")


def _read_headers(stream: BinaryIO) -> dict[str, str]:
    headers: dict[str, str] = {}
    for _ in range(_HEADER_LINES):
        line = stream.readline(_LINE_BYTES).decode("latin-1")
        if line in ("\r\n", "\n"):
            return headers
        name, colon, value = line.partition(":")
        if not (colon and line.endswith("\n")):
            break
        name, value = name.strip().lower(), value.strip(" \t\r\n")
        headers[name] = value if name == "user" else value.lower()
    raise RefusalError(EX_PROTOCOL, "bad header lines")


def _read_message(stream: BinaryIO, length: str | None) -> bytes:
    if length is None:  # Haraka states none.
        return stream.read(limits.SERVED_SIZE + 1)
    if not re.fullmatch("[0-9]+", length):
        raise RefusalError(EX_PROTOCOL, "bad Content-length")
    _check_size(int(length), limits.SERVED_SIZE)
    message = stream.read(int(length))
    if len(message) < int(length):
        raise RefusalError(EX_PROTOCOL, "the message is shorter than its Content-length")
    return message


def _inflate(data: bytes) -> bytes:
    inflater = zlib.decompressobj()
    try:
        message = inflater.decompress(data, limits.MAIL_SIZE + 1)
    except zlib.error:
        raise RefusalError(EX_PROTOCOL, "the message is not zlib data") from None
    if not inflater.eof and len(message) <= limits.MAIL_SIZE:
        raise RefusalError(EX_PROTOCOL, "the compressed message is cut short")
    return message


def points(prediction: Prediction, rule: MailRule) -> float:
    """P(spam) on a scale of 0 to 10 with the cut-off at 5. Exim goes by this number alone, as rounded."""
    chance, cutoff = spamicity(prediction), rule.cutoffs[0]
    if rule.verdict(prediction) == "spam":
        return round(_REQUIRED * (1 + (max(chance - cutoff, 0) / (1 - cutoff) if cutoff < 1 else 1)), 1)
    return min(round(_REQUIRED * chance / (cutoff or 1), 1), _REQUIRED - 0.1)


@dataclass(frozen=True)
class Spamd:
    """Answers requests."""

    # For every user who has no model of their own.
    model: SharedModel
    rule: MailRule
    allow_tell: bool
    progress: Progress
    users: UserModels | None = None

    @classmethod
    @contextmanager
    def opened(
        cls, path: str | None, folder: str | None, rule: MailRule, allow_tell: bool, progress: Progress
    ) -> Iterator["Spamd"]:
        users = UserModels(folder) if folder else None
        model = SharedModel.open(path, ("mail",)) if path else SharedModel(Model.empty(Settings(mail=True)))
        with closing(model):
            spamd = cls(model, rule, allow_tell, progress, users)
            spamd._warm_up()
            yield spamd

    def _warm_up(self) -> None:
        """Load the segmenter and the HTML parser, which the first Chinese mail would otherwise wait for."""
        sample = "Content-Type: text/html; charset=utf-8\n\n<p>hello 你好</p>"
        self.model.classify(self.model.current().featurizer.read_mail(sample.encode()), self.rule)

    def _model_for(self, request: Request, *, create: bool) -> SharedModel:
        if self.users is None:
            return self.model
        user = request.headers.get("user", "").encode("latin-1")
        return self.users.of(user, start=self.model if create else None) or self.model

    def answer(self, request: Request) -> bytes:
        if request.verb == "PING":
            return b"SPAMD/1.5 0 PONG\r\n"
        if request.verb == "SKIP":
            return b""
        if request.verb == "TELL":
            return _reply([_OK, *self._tell(request)])
        model = self._model_for(request, create=False)
        prediction = model.classify(self._read(model, request), self.rule)
        score = points(prediction, self.rule)
        body = self._body(request, prediction, score)
        # Exim says 1.2, and needs the verdict directly after the status line.
        length = [f"Content-length: {len(body)}"] if body is not None and request.version >= (1, 3) else []
        return _reply([_OK, *length, f"Spam: {score >= _REQUIRED} ; {score:.1f} / {_REQUIRED}"], body or b"")

    def _body(self, request: Request, prediction: Prediction, score: float) -> bytes | None:
        spam = score >= _REQUIRED
        symbol = f"TEXTNB_{self.rule.verdict(prediction).upper()}"
        match request.verb:
            case "CHECK":
                return None
            case "SYMBOLS":
                return symbol.encode() + (b"\r\n" if request.version < (1, 3) else b"")
            case "REPORT" | "REPORT_IFSPAM":
                wanted = spam or request.verb == "REPORT"
                return f"textnb: {describe(prediction)}\n".encode() if wanted else b""
        message = request.message
        if request.verb == "HEADERS" and (blank := _SPAMC_BLANK_LINE.search(message)):
            message = message[: blank.end()]
        status = f"{'Yes' if spam else 'No'}, score={score:.1f} required={_REQUIRED} tests={symbol}"
        headers = {
            "X-Spam-Checker-Version": f"textnb {__version__}",
            "X-Spam-Flag": "YES" if spam else None,
            "X-Spam-Level": "*" * int(score),
            "X-Spam-Status": status,
            HEADER: describe(prediction),
        }
        return splice(message, headers)

    def _read(self, model: SharedModel, request: Request) -> Document:
        document = model.current().featurizer.read_mail(request.message)
        for warning in document.warnings:
            self.progress.tell(Notice("warning", warning))
        return document

    def _tell(self, request: Request) -> list[str]:
        if not self.allow_tell:
            raise RefusalError(EX_UNAVAILABLE, "learning is off: start the server with --allow-tell")
        learn, forget = ("local" in request.headers.get(name, "") for name in ("set", "remove"))
        kind = request.headers.get("message-class")
        if learn and (forget or kind not in ("spam", "ham")):
            raise RefusalError(EX_PROTOCOL, "Set needs a Message-class of spam or ham, and no Remove")
        # Even forgetting makes the user a model, since it must not change the one that all share.
        model = self._model_for(request, create=learn or forget)
        documents = [self._read(model, request)]
        if learn and teach(model, documents, spam=kind == "spam"):
            return ["DidSet: local"]
        return ["DidRemove: local"] if forget and model.forget(documents)[0] else []


def _reply(lines: list[str], body: bytes = b"") -> bytes:
    return "\r\n".join([*lines, "", ""]).encode() + body


@contextmanager
def listening(address: Path | int) -> Iterator[socket.socket]:
    """A socket at this path, or at this port of the loopback interface."""
    with ExitStack() as stack:
        try:
            if isinstance(address, int):
                listener = stack.enter_context(socket.create_server((HOST, address)))
            elif not hasattr(socket, "AF_UNIX"):
                raise MailError("This system has no Unix sockets. Use --port instead of --socket.")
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


def serve(listener: socket.socket, spamd: Spamd) -> NoReturn:
    """Answer clients until interrupted."""
    free = threading.Semaphore(CONNECTIONS)

    def attend(connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError):  # The client has gone, or has taken too long.
                _converse(connection, spamd)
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


def _converse(connection: socket.socket, spamd: Spamd) -> None:
    stream = io.BufferedReader(_Deadline(connection))
    try:
        request = read_request(stream)
        reply = _answer(spamd, request) if request else b""
    except RefusalError as refusal:
        reply = refusal.reply
    connection.settimeout(REQUEST_SECONDS)
    connection.sendall(reply)
    connection.shutdown(socket.SHUT_WR)
    # Closing with input unread would reset the connection, and the client could lose the reply.
    while stream.read1():
        pass


def _answer(spamd: Spamd, request: Request) -> bytes:
    try:
        return spamd.answer(request)
    except RefusalError:
        raise
    except Exception as error:
        spamd.progress.tell(Notice("warning", f"A message was not filtered: {error}"))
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
