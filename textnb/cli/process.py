"""Settings of the whole process, which a command may make and the library may not."""

import io
import os
import sys


def prepare_process() -> None:
    # Files and pipes get UTF-8, whatever the locale. A terminal keeps any encoding better than ASCII.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            keep = stream.isatty() and stream.encoding.lower() not in ("ascii", "ansi_x3.4-1968")
            stream.reconfigure(encoding=None if keep else "utf-8", errors="backslashreplace")
    # We multiply no large dense matrices, and starting these threads slows every command down.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Once glibc has freed a block this large, it reuses the memory of smaller ones. Otherwise each batch
    # takes its arrays from the system anew, which costs a tenth of the time, and more on several cores.
    bytes(32_000_000)
