"""A run that is killed while it saves leaves a draft, and the next run clears it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import run

# Stops or dies with its draft written, and not yet renamed.
HALTING = """
import os, sys
from textnb.cli import main
sync = os.fsync
def halt(descriptor):
    os.fsync = sync
    os.kill(os.getpid(), int(sys.argv[1]))
os.fsync = halt
main(sys.argv[2:])
"""
TABLE = "text\nwin cash\n"


def halting(signal_number, command):
    return subprocess.Popen([sys.executable, "-c", HALTING, str(signal_number.value), *command.split()])


def hidden():
    return [*Path().rglob(".*")]


@pytest.mark.parametrize(
    "command",
    ["classify --corpus starter:spam t.csv -o t.csv", "classify --corpus starter:spam a.txt --copy-to out"],
)
def test_the_next_run_clears_the_draft_of_a_killed_one(here, command):
    Path("t.csv").write_text(TABLE), Path("a.txt").write_text("win cash")
    assert halting(signal.SIGKILL, command).wait() == -signal.SIGKILL
    assert (len(hidden()), Path("t.csv").read_text()) == (1, TABLE)
    run(*command.split())
    assert hidden() == []


def test_the_draft_of_a_running_command_stays_and_that_of_release_1_1_goes(here):
    Path("t.csv").write_text(TABLE)
    with halting(signal.SIGSTOP, "classify --corpus starter:spam t.csv -o first.csv") as first:
        os.waitpid(first.pid, os.WUNTRACED)
        Path(".textnb-0123456789abcdef").touch(), Path(".textnb-notes").touch()
        try:
            run("classify", "--corpus", "starter:spam", "t.csv", "-o", "second.csv")
        finally:
            first.send_signal(signal.SIGCONT)
    assert Path("first.csv").read_text() == Path("second.csv").read_text()
    assert hidden() == [Path(".textnb-notes")]
