"""Runs that are killed, or that meet another run."""

import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from sorting.household import COMMAND, put, sort, text, tree, undo
from support import facts

from textnb.disk import moving
from textnb.sorting.mover import Journal

STEPS = [
    (moving, "move"),
    (moving, "_rename"),
    (shutil, "copystat"),
    (moving, "remove"),
    (Journal, "_finish"),
]


def killed_at(step, work):
    """Do the work in a child that is killed before its nth step. False if it has fewer."""
    if not (child := os.fork()):
        steps = itertools.count()
        for owner, name in STEPS:

            def counted(*arguments, function=getattr(owner, name)):  # noqa: B008
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*arguments)

            setattr(owner, name, counted)
        try:
            work()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] == signal.SIGKILL


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("devices", [1, 2])
def test_a_kill_at_any_step_loses_and_doubles_nothing(lib, request, devices):
    if devices == 2:
        Path("in").rmdir()
        Path("in").symlink_to(request.getfixturevalue("far"))
    put("in/earlier.txt", text("Bills", 9))
    sort()
    library = tree(lib)
    for step in itertools.count():
        for n in range(2):
            put(f"in/{step}-{n}.txt", text("Bills", f"{step}-{n}"))
        inbox = tree("in")
        if not killed_at(step, sort):
            break
        sort()
        assert (tree("in"), tree(lib)) == ({}, library | {f"Bills/{n}": data for n, data in inbox.items()})
        assert killed_at(step, undo)
        undo()
        assert (tree("in"), tree(lib)) == (inbox, library)
        for name in inbox:
            Path("in", name).unlink()
    assert step >= 6
    assert facts("info", "-m", "lib/.textnb/model")["documents"]["Bills"] == 6


def test_two_runs_at_once_move_each_file_once(lib):
    for n in range(20):
        put(f"in/{n}.txt", text("Bills", n + 10))
    runs = [subprocess.Popen(COMMAND, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    assert sorted(run.communicate()[1] for run in runs) == [
        b"Moved %d files and left 0.\n" % n for n in (0, 20)
    ]
