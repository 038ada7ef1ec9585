"""Runs that are killed, that meet another run, and that watch."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sorting.household import put, sort, text, tree, undo
from support import facts

from textnb.disk import moving
from textnb.sorting.journal import Journal

COMMAND = [sys.executable, "-m", "textnb", "sort", "in", "--into", "lib", "--format", "jsonl"]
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


def test_watching_sorts_files_as_they_come_and_lists_each_once(lib):
    put("in/stars.txt", text(None))
    with subprocess.Popen([*COMMAND, "--watch"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["file"] == "in/stars.txt"
            put("in/a.txt.crdownload", text("Bills", 10)).rename("in/a.txt")
            assert json.loads(watcher.stdout.readline())["to"] == "lib/Bills/a.txt"
            time.sleep(1)  # A service is mostly stopped while it waits.
        finally:
            watcher.terminate()
        assert (*watcher.communicate(), watcher.returncode) == (b"", b"", 0)
    assert undo() == {"a.txt": "a.txt"}


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, every name is Unicode")
def test_watching_outlasts_a_name_that_is_not_utf_8(lib):
    put("in/stars.txt", text(None))
    with subprocess.Popen([*COMMAND, "--watch"], stdout=subprocess.PIPE) as watcher:
        try:
            watcher.stdout.readline()
            put("gbk", text(None)).rename(os.fsdecode("in/发票.txt".encode("gbk")))
            assert json.loads(watcher.stdout.readline())["to"] is None
            put("a.txt", text("Bills", 10)).rename("in/a.txt")
            assert json.loads(watcher.stdout.readline())["to"] == "lib/Bills/a.txt"
        finally:
            watcher.terminate()


def test_watching_does_not_wait_for_a_long_download(lib):
    put("in/a.txt", text("Bills", 10))
    with subprocess.Popen([*COMMAND, "--watch"], stdout=subprocess.PIPE) as watcher:
        try:
            with Path("in/film.crdownload").open("wb", buffering=0) as download:
                while Path("in/a.txt").exists() and download.tell() < 1200:
                    download.write(b"x")
                    time.sleep(0.05)
            assert Path("lib/Bills/a.txt").exists()
        finally:
            watcher.terminate()
