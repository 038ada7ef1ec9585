"""What differs on Windows, as far as another system can show it."""

import os
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import run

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
