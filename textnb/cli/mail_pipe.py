"""Standard input and output for a mail filter, whose caller delivers whatever it writes before exit 0."""

import io
import sys
from collections.abc import Callable

from textnb.cli.output import complain
from textnb.core import limits
from textnb.core.progress import Notice, Progress
from textnb.errors import TextnbError

_CHUNK = 1 << 20


def cause(error: BaseException) -> str:
    if isinstance(error, OSError):
        return f"{error.filename or 'Input or output failed'}: {error.strerror or error}."
    return str(error) if isinstance(error, TextnbError) else f"{type(error).__name__}: {error}"


def tell(kind: str, message: str) -> None:
    """A line on stderr, which may be closed or full without changing the exit code."""
    try:
        complain(kind, message)
        sys.stderr.flush()
    except (OSError, AttributeError):
        sys.stderr = io.StringIO()  # Or else Python would flush it again, and exit with 120.


class LogProgress(Progress):
    """Every notice as a line on stderr. A limit on warnings would silence a server or a watcher."""

    failed = False

    def tell(self, notice: Notice) -> None:
        self.failed |= notice.kind == "failure"
        tell({"warning": "Warning", "failure": "Error"}.get(notice.kind, ""), notice.message)


def read(size: int = -1) -> bytes:
    if sys.stdin is None:
        raise OSError("standard input is closed")
    return sys.stdin.buffer.read(size)


def write(data: bytes) -> None:
    """All of it, flushed, or an OSError."""
    try:
        if sys.stdout is None:
            raise OSError("standard output is closed")
        rest = memoryview(data)
        while rest:  # Under PYTHONUNBUFFERED, one call may write only a part.
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError:
        sys.stdout = io.StringIO()  # As in `tell`.
        raise


def pass_through(stamp: Callable[[bytes], bytes]) -> bool:
    """Copy stdin to stdout through `stamp`, or unchanged if that fails. True if it was stamped.

    Of a message past the size limit, `stamp` gets the start.
    An OSError means that the message did not get through.
    """
    raw, failure = read(limits.MAIL_SIZE + 1), None
    try:
        output = stamp(raw)
    # A panic in an extension module is no Exception.
    except BaseException as error:  # noqa: BLE001
        output, failure = raw, cause(error)
    write(output)
    while len(raw) > limits.MAIL_SIZE and (chunk := read(_CHUNK)):
        write(chunk)
    if failure:
        tell("Warning", f"{failure} The mail is passed on unchanged.")
    return failure is None


def has_mail_waiting() -> bool:
    """Whether stdin is anything but a person, who should see a mistake in the options at once."""
    return sys.stdin is not None and not sys.stdin.isatty()
