"""Runs that are killed, or that meet another run."""

import itertools
import shutil
import subprocess
from pathlib import Path

import pytest
from sorting.household import COMMAND, killed_at, model, put, sort, text, tree, undo
from support import facts

from textnb.disk import moving
from textnb.sorting.journal import Journal

STEPS = [
    (moving, "move"),
    (moving, "_rename"),
    (shutil, "copystat"),
    (moving, "remove"),
    (Journal, "_finish"),
]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.slow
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
        if not killed_at(step, sort, STEPS):
            break
        sort()
        assert (tree("in"), tree(lib)) == ({}, library | {f"Bills/{n}": data for n, data in inbox.items()})
        assert killed_at(step, undo, STEPS)
        undo()
        assert (tree("in"), tree(lib)) == (inbox, library)
        for name in inbox:
            Path("in", name).unlink()
    assert step >= 6
    assert facts("info", "-m", model())["documents"]["Bills"] == 6


def test_two_runs_at_once_move_each_file_once(lib):
    for n in range(20):
        put(f"in/{n}.txt", text("Bills", n + 10))
    runs = [subprocess.Popen(COMMAND, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    assert sorted(run.communicate()[1].splitlines(True)[-1] for run in runs) == [
        b"Moved %d files and left 0.\n" % n for n in (0, 20)
    ]
