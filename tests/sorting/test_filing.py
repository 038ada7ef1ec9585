import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sorting.household import tree
from sources.reading import write
from support import records, run

from textnb import Classifier
from textnb.disk import moving
from textnb.sorting.filing import Filing


def contents(folder):
    return {path: content.decode() for path, content in tree(folder).items()}


@pytest.fixture
def sort(tmp_path_factory):
    """Files one that says "one" or "two". Gives its new path, or else what the command said."""
    model = tmp_path_factory.mktemp("model") / "model"

    def sort(path, folder, label="ham", move=True, dry_run=False, code=0):
        Classifier().fit(["one two", "three four"], [label, "other"]).save(model)
        options = ["--move-to" if move else "--copy-to", folder, *["--dry-run"] * dry_run]
        result = run("classify", path, "-m", model, *options, "--format", "jsonl", code=code)
        to = json.loads(result.stdout)["to"]
        return Path(to) if to else result.stderr

    return sort


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(moving, "SETTLE_SECONDS", 0)


def test_a_copy_keeps_the_original_and_its_time(sort, tmp_path):
    path = write(tmp_path / "a.txt", "one")
    os.utime(path, (1000, 1000))
    assert sort(path, tmp_path / "out", "体育", move=False).stat().st_mtime == 1000
    assert contents(tmp_path) == {"a.txt": "one", "out/体育/a.txt": "one"}


@pytest.mark.parametrize("move", [False, True])
def test_nothing_is_overwritten_and_no_copy_is_made_twice(sort, tmp_path, move):
    for text in "one", "two", "one":
        path = write(tmp_path / "a.txt", text)
        sort(path, tmp_path / "out", move=move)
        assert path.exists() != move
    assert contents(tmp_path / "out") == {"ham/a.txt": "one", "ham/a (2).txt": "two"}


def test_a_dry_run_changes_nothing(sort, tmp_path):
    path = write(tmp_path / "a.txt", "one")
    assert sort(path, tmp_path / "out", dry_run=True) == tmp_path / "out/ham/a.txt"
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_is_in_its_place_stays(sort, tmp_path):
    path = write(tmp_path / "ham/a.txt", "one")
    assert sort(path, tmp_path) == path
    assert contents(tmp_path) == {"ham/a.txt": "one"}


def test_a_link_to_the_file_is_not_taken_for_a_copy(sort, tmp_path):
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
    filing = Filing(tmp_path / "out", move=False, dry_run=True)
    target = filing.file_under(write(tmp_path / "a.txt", "one"), label)
    filing.close()
    assert target.resolve().parent.parent == tmp_path / "out"


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("a/b", "a%2Fb"),
        ("a%2Fb", "a%252Fb"),
        ("nul", "%6Eul"),
        ("a\u202egpj", "a%u202Egpj"),
        ("a%u202E", "a%25u202E"),
    ],
)
def test_the_folder_of_an_awkward_label(sort, tmp_path, label, name):
    assert sort(write(tmp_path / "a.txt", "one"), tmp_path, label).parent.name == name


def test_a_label_folder_that_links_outside_is_refused(sort, tmp_path):
    path = write(tmp_path / "in/a.txt", "one")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/ham").symlink_to(tmp_path)
    assert "leads out" in sort(path, tmp_path / "out", code=1)
    assert path.exists()


def failing(code):
    def fail(*arguments):
        raise OSError(code, os.strerror(code))

    return fail


def test_a_move_to_another_disk_removes_the_original_only_after_a_whole_copy(
    sort, tmp_path, far, monkeypatch
):
    path = write(tmp_path / "a.txt", "one")
    path.chmod(0o640)
    os.utime(path, (1000, 1000))
    with monkeypatch.context() as full_disk:
        full_disk.setattr(shutil, "copyfileobj", failing(errno.ENOSPC))
        assert "left where it was" in sort(path, far, code=1)
    assert (contents(tmp_path), contents(far)) == ({"a.txt": "one"}, {})
    status = sort(path, far).stat()
    assert (contents(tmp_path), contents(far)) == ({}, {"ham/a.txt": "one"})
    assert (status.st_mtime, status.st_mode & 0o777) == (1000, 0o640)


def test_long_labels_get_folders_of_their_own(sort, tmp_path):
    for label in "长" * 100, "长" * 99 + "短", "/" * 200:
        sort(write(tmp_path / "a.txt", "one"), tmp_path / "out", label)
    assert len(contents(tmp_path / "out")) == 3


def test_a_file_that_grows_during_its_copy_stays(sort, tmp_path, far, monkeypatch):
    path, copy = write(tmp_path / "a.txt", "one"), shutil.copyfileobj
    monkeypatch.setattr(shutil, "copyfileobj", lambda *files: (copy(*files), path.write_text("one two")))
    assert "changing" in sort(path, far)
    assert (contents(tmp_path), contents(far)) == ({"a.txt": "one two"}, {})


def test_a_recent_file_is_given_time_to_change(sort, tmp_path, monkeypatch):
    monkeypatch.setattr(moving, "SETTLE_SECONDS", 600)
    path = write(tmp_path / "a.txt", "one")
    monkeypatch.setattr(moving.time, "sleep", lambda seconds: seconds and path.write_text("one two"))
    assert "changing" in sort(path, tmp_path / "out")


def test_files_of_one_name_are_not_all_compared_with_each_other(tmp_path, monkeypatch):
    paths = [write(tmp_path / f"in/{n}/a.txt", f"{n % 50:03}") for n in range(60)]
    filing, opened, open_ = Filing(tmp_path / "out", True, False), [], Path.open
    filing.survey([tmp_path / "in"], ["ham"])
    monkeypatch.setattr(Path, "open", lambda *given, **more: opened.append(1) or open_(*given, **more))
    monkeypatch.setattr("filecmp.cmp", lambda *_, shallow: opened.append(1) or True)
    assert len({filing.file_under(path, "ham") for path in paths}) == 50
    filing.close()
    # Once for the journal, and twice to find a copy.
    assert len(opened) <= 3 * len(paths) + 5


@pytest.fixture
def model(here):
    write(here / "b.csv", "label,text\nspam,win cash\nham,lunch today\n")
    run("train", "b.csv")


def test_a_dry_run_gives_the_places_of_a_real_one(here, model):
    for name, text in {"1/a.txt": "win", "2/a.txt": "cash", "3/a.txt": "win", "4/a (2).txt": "win!"}.items():
        write(here / "in" / name, text)
    planned = records("classify", "in", "--move-to", "out", "--dry-run")
    assert [Path(record["to"]).stem for record in planned] == ["a", "a (2)", "a", "a (2) (2)"]
    assert records("classify", "in", "--move-to", "out") == planned


def test_links_and_unfinished_files_stay_with_a_warning(here, model):
    for name in "out/a.txt", "in/x.txt.crdownload", "in/y.txt", "in/y.txt.part", "in/z.txt", "in/open.txt":
        write(here / name, "win cash")
    (here / "in/folder").symlink_to(here / "out")
    (here / "in/link.txt").symlink_to(here / "out/a.txt")
    with (here / "in/open.txt").open("a"):
        warnings = run("classify", "in", "--move-to", "sorted").stderr.splitlines()
    causes = ["behind a link", "is a link", "still writing", *["unfinished download"] * 3]
    assert all(cause in line for cause, line in zip(causes, warnings, strict=True))
    assert [*contents(here / "sorted")] == ["spam/z.txt"]


def test_a_file_that_was_replaced_after_it_was_read_stays(here, model, monkeypatch):
    path, file = write(here / "in/a.txt", "win cash"), Filing.file
    before = path.stat()

    def replaced_first(*arguments):
        path.write_text("lunch...")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return file(*arguments)

    monkeypatch.setattr(Filing, "file", replaced_first)
    assert "changing" in run("classify", "in", "--move-to", "out").stderr
    assert contents(here / "in") == {"a.txt": "lunch..."}


def test_two_runs_at_once_move_each_file_once_without_errors(here, far, model):
    texts = [f"win cash {n}" for n in range(300)]
    for n, text in enumerate(texts):
        os.utime(write(here / f"in/{n % 3}/{n // 3}.txt", text), (1000, 1000))
    command = [sys.executable, "-m", "textnb", "classify", "in", "--move-to", far]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) for _ in range(2)]
    assert [(b"Error" in one.communicate()[1], one.returncode) for one in runs] == [(False, 0)] * 2
    assert (contents(here / "in"), sorted(contents(far).values())) == ({}, sorted(texts))


def test_a_file_that_leaves_before_it_is_read_is_no_error(here, model, monkeypatch):
    path = write(here / "in/a.txt", "win cash")
    monkeypatch.setattr("textnb.bulk.classifying.total_size", lambda _: path.unlink() or 0)
    assert run("classify", "in", "--move-to", "out").stderr == ""


def test_a_doubtful_file_stays_unless_a_threshold_is_given(here):
    Classifier().fit(["win cash", "win lunch", "win cup today"], ["spam", "ham", "sport"]).save(
        "textnb.model"
    )
    write(here / "in/a.txt", "win")
    (stays,) = records("classify", "in", "--move-to", "out")
    assert (stays["to"], stays["label"], Path("out").exists()) == (None, None, False)
    assert records("classify", "in", "--move-to", "out", "--threshold", 0)[0]["to"]


@pytest.mark.parametrize("option", ["--move-to", "--copy-to"])
def test_undo_leaves_both_folders_as_they_were(here, model, option):
    files = {"1/a.txt": "win cash", "2/a.txt": "win cash", "3/a.txt": "win cash!", "b.txt": "lunch today"}
    for name, text in (files | {"c.txt": "lunch today?"}).items():
        write(here / "in" / name, text)
    write(here / "out/ham/c.txt", "lunch today?")
    before = tree("in"), tree("out")
    assert all(record["to"] for record in records("classify", "in", option, "out"))
    assert all(record["to"] for record in records("undo", "out"))
    assert (tree("in"), tree("out"), Path("out/spam").exists()) == (*before, False)


@pytest.mark.parametrize("name", ["in/1/a.txt", "in/2/a.txt"])
def test_undo_of_one_of_two_equal_files_does_not_lose_the_other(here, model, name):
    write(here / "in/1/a.txt", "win cash"), write(here / "in/2/a.txt", "win cash")
    before = tree("in")
    run("classify", "in", "--move-to", "out")
    run("undo", "out", name)
    assert Path(name).exists()
    run("undo", "out")
    assert (tree("in"), tree("out")) == (before, {})


def test_undo_removes_no_copy_whose_original_is_gone(here, model):
    path = write(here / "in/a.txt", "win cash")
    run("classify", "in", "--copy-to", "out")
    path.unlink()
    run("undo", "out")
    assert (contents(here / "in"), contents(here / "out")) == ({"a.txt": "win cash"}, {})


def test_a_folder_keeps_its_moves_when_it_is_renamed_and_when_it_becomes_a_library(here, model):
    write(here / "in/a.txt", "win cash")
    run("classify", "in", "--move-to", "out")
    Path("out").rename("new")
    write(here / "new/ham/c.txt", "lunch")
    run("sort", "in", "--into", "new")
    run("undo", "new")
    assert contents(here / "in") == {"a.txt": "win cash"}
