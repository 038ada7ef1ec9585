"""Calling a native library in a process of its own, where running out of memory or crashing ends only that.

The process is kept for the next call, since starting it takes longer than reading most files does.
multiprocessing would run the user's script again in it, and gives a pool's workers no children.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from textnb.core import limits

_T = TypeVar("_T")
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_lock = threading.Lock()
# By the id of the process that started it: one that is forked must not talk to its parent's.
_children: dict[int, "subprocess.Popen[bytes]"] = {}


def isolated(function: Callable[..., _T], *arguments: object) -> _T:
    """Its result. Its error comes as a RuntimeError, and the end of the process as a ChildProcessError."""
    with _lock:
        child = _child()
        assert child.stdin and child.stdout  # noqa: PT018
        try:
            pickle.dump((function, arguments), child.stdin)
            child.stdin.flush()
            result: _T
            result, problem = pickle.load(child.stdout)
        except BaseException as error:
            # Also on Ctrl-C, or the next call would get the answer to this one.
            _stop()
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise ChildProcessError from error
            raise
    if problem:
        raise RuntimeError(problem)
    return result


def _child() -> "subprocess.Popen[bytes]":
    own = os.getpid()
    if own not in _children or _children[own].poll() is not None:
        _stop()
        _children[own] = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    return _children[own]


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        with suppress(OSError), child:
            child.kill()


def serve() -> None:
    """Answer calls until the parent has gone."""
    # Windows has no such limits, and a lower one that is in force cannot be raised.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (limits.PDF_MEMORY, limits.PDF_MEMORY))
    # What a library prints must not get among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError):
        while True:
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), answers)
            answers.flush()


def _answer(function: Callable[..., object], arguments: tuple[object, ...]) -> tuple[object, str | None]:
    try:
        return function(*arguments), None
    except Exception as error:  # noqa: BLE001 - the parent raises it
        return None, str(error) or type(error).__name__
