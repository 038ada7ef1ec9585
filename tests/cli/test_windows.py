"""What differs on Windows, as far as another system can show it."""

import os
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import run, write_text

from textnb.bulk.pool import how_many
from textnb.errors import MailError
from textnb.mail.spamd import listening

WINDOWS = SimpleNamespace(platform="win32")


def test_only_paths_are_file_patterns(here, monkeypatch):
    for name in "abc", "a.txt", "b.txt", "[a].txt":
        Path(name).write_text("win")
    run("learn", "spam", "--text", "win"), run("learn", "ham", "--text", "lunch")
    monkeypatch.setattr("textnb.cli.options.sys", WINDOWS)
    lines = run("classify", "?.txt", "[a].txt", "--text", "???", "--format", "tsv").stdout.splitlines()
    assert [line.split("\t")[0] for line in lines[-4:]] == ["a.txt", "b.txt", "[a].txt", "text:1"]


def test_click_expands_no_argument(monkeypatch, capsys):
    from textnb.cli import main

    monkeypatch.setattr("click.core.os", SimpleNamespace(**{**vars(os), "name": "nt"}))
    monkeypatch.setattr("click.core._expand_args", lambda arguments: ["--help"])
    monkeypatch.setattr(sys, "argv", ["textnb", "--version"])
    main(standalone_mode=False)
    assert capsys.readouterr().out.startswith("textnb, version")


def test_a_system_with_no_unix_sockets_is_told_to_use_a_port(tmp_path, monkeypatch):
    monkeypatch.delattr(socket, "AF_UNIX")
    with pytest.raises(MailError, match="--port"), listening(tmp_path / "socket"):
        pass


def test_no_more_workers_start_than_a_process_pool_allows(here, monkeypatch):
    asked = []

    def refuse(workers, **_):
        asked.append(workers)
        raise MemoryError

    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", refuse)
    monkeypatch.setattr("textnb.bulk.pool.usable_cores", lambda: 128)
    monkeypatch.setattr("textnb.bulk.pool.sys", WINDOWS)
    assert [how_many(jobs, 10**12) for jobs in (None, 100, 60)] == [61, 61, 60]
    monkeypatch.setattr("textnb.sources.folders.PART_SIZE", 10)
    tables = [write_text(f"{n}.csv", f"text,label\nwin {n},spam\nlunch {n},ham\n") for n in range(10, 80)]
    run("train", tables[0])
    for command in ["train"], ["classify"], ["evaluate", "--folds", 70]:
        run(*command, *tables, "--jobs", 100, code=1)
    assert len(asked) == 3
    assert max(asked) == 61
