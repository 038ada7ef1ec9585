"""A command on a terminal, and a user who presses keys."""

import os
import re
import select
import subprocess
import sys
from contextlib import suppress

import pytest

LEFT, RIGHT = "\x1b[D", "\x1b[C"


class Terminal:
    def __init__(self, *arguments):
        self._fd, other = pytest.importorskip("pty").openpty()
        pytest.importorskip("termios").tcsetwinsize(other, (40, 100))
        env = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "PYTHONUTF8": "1"}
        command = [sys.executable, "-m", "textnb", *arguments]
        self.process = subprocess.Popen(command, stdin=other, stdout=other, stderr=other, env=env)
        os.close(other)
        self.raw = b""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self._fd)

    def press(self, keys, until):
        """What is shown in reply, up to the next prompt."""
        os.write(self._fd, keys.encode())
        start, shown = len(self.raw), ""
        while not re.search(until, shown, re.DOTALL):
            assert select.select([self._fd], [], [], 60)[0], shown
            self.raw += os.read(self._fd, 65536)
            shown = re.sub(r"\x1b\[[\d;?]*\w|\r", "", self.raw[start:].decode(errors="replace"))
        return shown

    def killed(self):
        """All that was shown before the kill."""
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            while more := os.read(self._fd, 65536):
                self.raw += more
        return self.raw
