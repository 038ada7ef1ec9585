"""`textnb sort --watch`."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sorting.household import COMMAND, put, text, undo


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
        more, said = watcher.communicate()
    assert (more, said.count(b"\n"), said.count(b"Tried on"), watcher.returncode) == (b"", 2, 1, 0)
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
