"""Paths as people type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With "~" as the home folder. Unlike Path.expanduser, it leaves the name of an unknown user alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
