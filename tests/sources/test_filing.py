import errno
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sources.reading import write

from textnb.app.filing import file_under
from textnb.errors import CorpusError


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def sort(path, folder, label="ham", move=True, dry_run=False):
    return file_under(path, folder, label, move=move, dry_run=dry_run)


def test_a_copy_keeps_the_original_and_its_time(tmp_path):
    path = write(tmp_path / "a.txt", "one")
    os.utime(path, (1000, 1000))
    assert sort(path, tmp_path / "out", "体育", move=False).stat().st_mtime == 1000
    assert contents(tmp_path) == {"a.txt": "one", "out/体育/a.txt": "one"}


@pytest.mark.parametrize("move", [False, True])
def test_nothing_is_overwritten_and_no_copy_is_made_twice(tmp_path, move):
    for text in "one", "two", "one":
        path = write(tmp_path / "a.txt", text)
        sort(path, tmp_path / "out", move=move)
        assert path.exists() != move
    assert contents(tmp_path / "out") == {"ham/a.txt": "one", "ham/a (2).txt": "two"}


def test_a_dry_run_changes_nothing(tmp_path):
    path = write(tmp_path / "a.txt", "one")
    assert sort(path, tmp_path / "out", dry_run=True) == tmp_path / "out/ham/a.txt"
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_is_in_its_place_stays(tmp_path):
    path = write(tmp_path / "ham/a.txt", "one")
    assert sort(path, tmp_path) == path
    assert contents(tmp_path) == {"ham/a.txt": "one"}


def test_a_link_to_the_file_is_not_taken_for_a_copy(tmp_path):
    path = write(tmp_path / "a.txt", "one")
    (tmp_path / "ham").mkdir()
    (tmp_path / "ham/a.txt").symlink_to(path)
    assert sort(path, tmp_path).read_text() == "one"


@given(st.text(max_size=30))
@example("..")
@example(".")
@example("../up")
@example("/etc")
@example("..\\up")
@example("C:")
def test_no_label_leads_outside(tmp_path, label):
    target = sort(write(tmp_path / "a.txt", "one"), tmp_path / "out", label, dry_run=True)
    assert target.resolve().parent.parent == tmp_path / "out"


@pytest.mark.parametrize(("label", "name"), [("a/b", "a%2Fb"), ("a%2Fb", "a%252Fb"), ("nul", "%6Eul")])
def test_the_folder_of_an_awkward_label(tmp_path, label, name):
    assert sort(write(tmp_path / "a.txt", "one"), tmp_path, label).parent.name == name


def test_a_label_folder_that_links_outside_is_refused(tmp_path):
    path = write(tmp_path / "in/a.txt", "one")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/ham").symlink_to(tmp_path)
    with pytest.raises(CorpusError, match="leads out"):
        sort(path, tmp_path / "out")
    assert path.exists()


def failing(code):
    def fail(*arguments):
        raise OSError(code, os.strerror(code))

    return fail


def test_a_move_to_another_disk_removes_the_original_only_after_a_whole_copy(tmp_path, monkeypatch):
    path = write(tmp_path / "a.txt", "one")
    monkeypatch.setattr(Path, "hardlink_to", failing(errno.EXDEV))
    with monkeypatch.context() as full_disk:
        full_disk.setattr(shutil, "copyfileobj", failing(errno.ENOSPC))
        with pytest.raises(CorpusError, match="left where it was"):
            sort(path, tmp_path)
    assert contents(tmp_path) == {"a.txt": "one"}
    sort(path, tmp_path)
    assert contents(tmp_path) == {"ham/a.txt": "one"}
