"""Keeping folders of files sorted: the safe move, the library, its memory, and the runs."""

from typing import Literal

SortingThreshold = float | Literal["auto"]

# The least probability at which a file moves, unless the user says otherwise.
THRESHOLD = 0.6
