"""What a file has besides its bytes, dates and permissions, such as tags and where it was downloaded from."""

import ctypes
import errno
import os
import shutil
import sys
from pathlib import Path

# From macOS's copyfile.h.
_COPYFILE_XATTR = 4
# From Windows: the list of streams has ended, or the file system has none.
_NO_MORE_STREAMS = (38, 87)


def copy_attributes(original: Path, copy: Path) -> None:
    """Give the copy the original's extended attributes, or on Windows its streams. OSError if it cannot."""
    if sys.platform == "win32":
        for stream in _streams(original):
            shutil.copyfile(f"{original}{stream}", f"{copy}{stream}")
    elif sys.platform == "darwin":
        # Python has no calls for them there.
        system = ctypes.CDLL(None, use_errno=True)
        if system.copyfile(os.fsencode(original), os.fsencode(copy), None, _COPYFILE_XATTR) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    elif sys.platform == "linux":
        for name in _names(original):
            os.setxattr(copy, name, os.getxattr(original, name))


if sys.platform == "linux":

    def _names(path: Path) -> list[str]:
        """The user's own. The others belong to the system or to the disk."""
        try:
            return [name for name in os.listxattr(path) if name.startswith("user.")]
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
            return []


class _Stream(ctypes.Structure):
    """WIN32_FIND_STREAM_DATA."""

    _fields_ = (("size", ctypes.c_longlong), ("name", ctypes.c_wchar * 296))


def _streams(path: Path) -> list[str]:
    """The names of a file's further streams, such as ":Zone.Identifier:$DATA"."""
    names: list[str] = []
    if sys.platform == "win32":
        system, stream = ctypes.WinDLL("kernel32", use_last_error=True), _Stream()
        system.FindFirstStreamW.restype = ctypes.c_ssize_t
        search = ctypes.c_ssize_t(system.FindFirstStreamW(str(path), 0, ctypes.byref(stream), 0))
        found = opened = search.value != -1
        try:
            while found:
                if stream.name != "::$DATA":
                    names.append(stream.name)
                found = system.FindNextStreamW(search, ctypes.byref(stream))
            if ctypes.get_last_error() not in _NO_MORE_STREAMS:
                raise ctypes.WinError(ctypes.get_last_error())
        finally:
            if opened:
                system.FindClose(search)
    return names
