"""What differs on Windows, as far as another system can show it."""

import os
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from support import run

from textnb.disk.paths import path_of, uri_of
from textnb.errors import MailError
from textnb.mail.spamd import listening
from textnb.mailbox import maildir_folder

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


def test_sqlite_takes_the_uri_of_a_share(tmp_path):
    # Here "//tmp/x" is "/tmp/x", so the first folder can stand for a server.
    share = SimpleNamespace(as_uri=lambda: (tmp_path / "a b#.model").as_uri().replace("///", "//"))
    with closing(sqlite3.connect(uri_of(share), uri=True)) as db:
        db.execute("CREATE TABLE t (a)")
    assert (tmp_path / "a b#.model").exists()


@pytest.mark.parametrize(
    ("uri", "path"),
    [("file:///C:/Mail/a%20b", r"C:\Mail\a b"), ("file://server/share/%E9%82%AE", r"\\server\share\邮")],
)
def test_a_folder_is_found_by_its_uri(uri, path):
    assert PureWindowsPath(path_of(uri)) == PureWindowsPath(path)


def test_mail_is_moved_with_no_chown_and_no_folder_opened(tmp_path, monkeypatch):
    def files_only(path, *arguments, opener=os.open):
        assert not Path(path).is_dir()
        return opener(path, *arguments)

    for name in "new", "cur":
        (tmp_path / "in" / name).mkdir(parents=True)
    (tmp_path / "in/new/1").write_text("words")
    inbox, junk = (maildir_folder.MaildirFolder(tmp_path / name) for name in ("in", "junk"))
    with monkeypatch.context() as windows:
        windows.setattr("textnb.disk.writing.sys", WINDOWS)
        windows.delattr(os, "chown")
        windows.setattr(os, "open", files_only)
        inbox.move(inbox.keys(), junk)
    assert [file.read_text() for file in (tmp_path / "junk/new").iterdir()] == ["words"]


def test_a_system_with_no_unix_sockets_is_told_to_use_a_port(tmp_path, monkeypatch):
    monkeypatch.delattr(socket, "AF_UNIX")
    with pytest.raises(MailError, match="--port"), listening(tmp_path / "socket"):
        pass
