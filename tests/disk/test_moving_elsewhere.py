"""The rules of macOS and Windows, simulated, and what a move between disks must keep."""

import ctypes
import errno
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from textnb.disk import attributes, moving


def move(path, target):
    moving.move(path, target, moving.Stamp.of(path))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a").write_text("one")
    return tmp_path / "a"


@pytest.mark.parametrize(
    ("name", "second"),
    [
        ("a.tar.xz", "a (2).tar.xz"),
        ("a.7z.001", "a (2).7z.001"),
        ("v1.2.pdf", "v1.2 (2).pdf"),
        ("a", "a (2)"),
    ],
)
def test_a_second_name_keeps_the_whole_suffix(name, second):
    names = moving.numbered(Path(name))
    assert [next(names).name, next(names).name] == [name, second]


@pytest.mark.parametrize("disks", [1, 2])
def test_a_file_that_is_open_on_windows_stays_in_one_place(file, tmp_path, monkeypatch, disks):
    """Any name of an open file can be linked, but none removed or renamed."""
    inode, rename, unlink = file.stat().st_ino, Path.rename, Path.unlink

    def unless_open(function):
        def call(path, *arguments, **options):
            if path == file and arguments and disks == 2:
                raise OSError(errno.EXDEV, "The system cannot move the file to a different disk drive")
            if path.exists() and path.stat().st_ino == inode:
                error = PermissionError(errno.EACCES, "It is being used by another process")
                error.winerror = 32
                raise error
            return function(path, *arguments, **options)

        return call

    monkeypatch.setattr(moving, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(Path, "rename", unless_open(rename))
    monkeypatch.setattr(Path, "unlink", unless_open(unlink))
    with pytest.raises(moving.StillOpen):
        move(file, tmp_path / "b")
    assert [*tmp_path.iterdir()] == [file]


def test_extended_attributes_reach_another_disk_or_the_file_stays(file, far, monkeypatch):
    def unsupported(*arguments, **options):
        raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP))

    kept = {}
    monkeypatch.setattr(os, "listxattr", lambda path, **_: ["user.xdg.tags"] * (Path(path) == file))
    monkeypatch.setattr(os, "getxattr", lambda *_, **__: b"red")
    monkeypatch.setattr(os, "setxattr", unsupported)
    with pytest.raises(moving.Unmovable, match="extended attributes"):
        move(file, far / "a")
    assert (file.exists(), [*far.iterdir()]) == (True, [])
    monkeypatch.setattr(
        os, "setxattr", lambda path, name, value, **_: kept.update({(path.stat().st_ino, name): value})
    )
    move(file, far / "a")
    assert kept == {((far / "a").stat().st_ino, "user.xdg.tags"): b"red"}


def test_macos_is_asked_for_the_attributes_alone(file, far, monkeypatch):
    answers, flags = [-1, 0], []
    system = SimpleNamespace(copyfile=lambda old, new, state, what: flags.append(what) or answers.pop(0))
    monkeypatch.setattr(attributes, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(ctypes, "CDLL", lambda *_, **__: system)
    with pytest.raises(moving.Unmovable):
        move(file, far / "a")
    move(file, far / "a")
    assert (flags, (far / "a").read_text()) == ([1 << 2] * 2, "one")


def test_the_streams_of_windows_are_copied(file, tmp_path, monkeypatch):
    names, zone = ["::$DATA", ":Zone.Identifier:$DATA"], "[ZoneTransfer]"
    Path(f"{file}{names[1]}").write_text(zone)

    def following(search, stream):
        stream._obj.name = names.pop(0) if names else ""
        return bool(stream._obj.name)

    system = SimpleNamespace(
        FindFirstStreamW=lambda path, level, stream, flags: following(None, stream),
        FindNextStreamW=following,
        FindClose=lambda search: True,
    )
    monkeypatch.setattr(attributes, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WinDLL", lambda *_, **__: system, raising=False)
    monkeypatch.setattr(ctypes, "get_last_error", lambda: 38, raising=False)
    attributes.copy_attributes(file, tmp_path / "b")
    assert [(path.name, path.read_text()) for path in tmp_path.glob("b*")] == [
        ("b:Zone.Identifier:$DATA", zone)
    ]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({"st_flags": 0x40000020}, True),
        ({"st_flags": 0x20}, False),
        ({"st_file_attributes": 0x400420}, True),
        ({"st_file_attributes": 0x1020}, True),
        # OneDrive's "always keep on this device".
        ({"st_file_attributes": 0x80420}, False),
    ],
)
def test_the_marks_of_a_placeholder(status, expected):
    assert moving.is_placeholder(SimpleNamespace(**status)) == expected
