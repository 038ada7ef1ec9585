"""In a module of its own, so that a cluster's workers can import it."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Fatal:
    """A part that kills the first worker to read it, and then reads as empty."""

    marker: Path
    size = 1000
    mail = False

    def __iter__(self):
        if not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return iter(())


def read_all(part, _watcher):
    return list(part)
