"""Paths as people type them."""

import os
import re
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With "~" as the home folder. Unlike Path.expanduser, it leaves the name of an unknown user alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def anchored(path: str | os.PathLike[str]) -> str:
    """The name of a file that still holds after a change of the current folder. "-" stays standard input."""
    return "-" if path == "-" else str(expanded(path).absolute())


def located(path: Path) -> Path:
    """With the links among its folders resolved, but not the file itself."""
    return path.parent.resolve() / path.name


def uri_of(path: Path) -> str:
    """A file: URI that names no host, as SQLite demands. A Windows share's server goes into the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file:", "file://", 1)


def path_of(uri: str) -> str:
    """The inverse of Path.as_uri."""
    from urllib.parse import unquote_to_bytes

    # On Windows the URI is file:///C:/folder, or file://server/share.
    start = r"^file:(?:///(?=[A-Za-z]:/)|//(?=/))?"
    return os.fsdecode(unquote_to_bytes(re.sub(start, "", uri)))


def user_folder(variable: str, default: str) -> Path:
    """Ours among the user's folders. The XDG specification says to ignore a relative path."""
    named = os.environ.get(variable, "")
    return (Path(named) if Path(named).is_absolute() else expanded(default)) / "textnb"


def data_folder() -> Path:
    return user_folder("XDG_DATA_HOME", "~/.local/share")
