"""Moves on systems that lack a system call."""

import errno
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from textnb.disk import moving
from textnb.mailbox import maildir_folder


@pytest.mark.parametrize("links", [True, False])
def test_other_systems_overwrite_nothing_either(tmp_path, monkeypatch, links):
    def refused(*arguments):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(moving, "_renameat2", None)
    if not links:
        monkeypatch.setattr(os, "link", refused)
    path, taken = tmp_path / "a", tmp_path / "b"
    path.write_text("one")
    taken.write_text("two")
    with pytest.raises(FileExistsError):
        moving.move(path, taken, moving.Stamp.of(path))
    moving.move(path, tmp_path / "c", moving.Stamp.of(path))
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"b": "two", "c": "one"}


def test_mail_is_moved_with_no_chown_and_no_folder_opened(tmp_path, monkeypatch):
    def files_only(path, *arguments, opener=os.open):
        assert not Path(path).is_dir()
        return opener(path, *arguments)

    for name in "new", "cur":
        (tmp_path / "in" / name).mkdir(parents=True)
    (tmp_path / "in/new/1").write_text("words")
    inbox, junk = (maildir_folder.MaildirFolder(tmp_path / name) for name in ("in", "junk"))
    with monkeypatch.context() as windows:
        windows.setattr("textnb.disk.writing.sys", SimpleNamespace(platform="win32"))
        windows.delattr(os, "chown")
        windows.setattr(os, "open", files_only)
        inbox.move(inbox.keys(), junk)
    assert [file.read_text() for file in (tmp_path / "junk/new").iterdir()] == ["words"]
