"""Locks that a fork waits for."""

import os
import threading
import weakref
from typing import Any

_LOCKS: "weakref.WeakSet[Any]" = weakref.WeakSet()
_LISTING = threading.RLock()
_held: list[Any] = []


def fork_safe_lock() -> "threading.RLock":
    """A lock that a fork waits for, so that no child starts with a file in the middle of a write."""
    lock = threading.RLock()
    with _LISTING:
        _LOCKS.add(lock)
    return lock


def _take_all() -> None:
    _LISTING.acquire()
    for lock in list(_LOCKS):
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _LISTING.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
