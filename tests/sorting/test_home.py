"""Where a library's model and memory are kept."""

import errno
import itertools
import shutil
import zlib
from pathlib import Path

import pytest
from sorting.household import killed_at, model, put, sort, text, undo
from support import label_sizes, records, run

from textnb.disk import moving

SPORTS = "Hobbies/Sports"


@pytest.fixture
def moved(lib):
    put("in/a.txt", text(SPORTS, 10)), put("in/diagnosis.txt", text(None))
    sort()


def brought_back(library):
    return [Path(record["to"]).name for record in records("undo", library)]


def test_the_library_holds_nothing_but_an_id(lib, moved):
    assert [(path.name, path.stat().st_size) for path in (lib / ".textnb").iterdir()] == [("id", 33)]
    assert model().parent.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("disks", [1, 2])
def test_a_library_keeps_its_memory_in_a_new_place(moved, request, disks):
    place = shutil.move("lib", request.getfixturevalue("far") / "new" if disks == 2 else "new")
    Path("lib").mkdir()
    assert brought_back(place) == ["a.txt"]


def test_the_memory_that_a_library_leaves_behind_keeps_no_text_and_still_works(moved):
    old, sizes = model(), label_sizes("-m", model())
    shutil.copytree("lib", "new")
    Path("lib").rename("unplugged")
    run("sort", "in", "--into", "new")
    assert not old.exists()
    assert zlib.compress(text("Bills", 0).encode()) not in Path(f"{old}.library").read_bytes()
    Path("unplugged").rename("lib")
    sort()
    assert label_sizes("-m", old) == sizes


@pytest.mark.parametrize("names", [[], ["new/Inbox/a.txt"]])
def test_undo_follows_an_inbox_that_was_renamed_with_its_library(lib, names):
    put("lib/Inbox/a.txt", text(SPORTS, 10))
    run("sort", "lib/Inbox", "--into", "lib")
    lib.rename("new")
    assert len(records("undo", "new", *names)) == 1
    assert (Path("new/Inbox/a.txt").exists(), lib.exists()) == (True, False)


def test_a_library_whose_top_is_read_only_is_sorted_and_undone(lib, monkeypatch):
    mkdir = Path.mkdir

    def refusing(path, *arguments, **options):
        if path.resolve().parent == lib.resolve():
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        mkdir(path, *arguments, **options)

    # Permissions would not stop root.
    monkeypatch.setattr(Path, "mkdir", refusing)
    put("in/a.txt", text(SPORTS, 10))
    assert sort() == {"a.txt": SPORTS}
    lib.rename("new")
    assert brought_back("new") == ["a.txt"]


def test_a_copy_has_a_memory_of_its_own(moved):
    shutil.copytree("lib", "copy")
    assert records("undo", "copy", "--dry-run") == brought_back("copy") == []
    put("in/b.txt", text(SPORTS, 11))
    run("sort", "in", "--into", "copy")
    assert label_sizes("-m", model("copy")) == label_sizes("-m", model())
    assert (brought_back("lib"), brought_back("copy")) == (["a.txt"], ["b.txt"])


def test_a_copy_takes_nothing_from_an_original_that_was_renamed(moved):
    shutil.copytree("lib", "copy")
    Path("lib").rename("new")
    records("undo", "copy")
    Path("in/a.txt").unlink()
    assert brought_back("new") == ["a.txt"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_memory_leaves_the_library_whole_also_if_that_is_killed(lib, here):
    put("in/a.txt", text(SPORTS, 10))
    sort("-m", "lib/.textnb/model")
    shutil.copytree("lib", "before")
    assert undo("--dry-run") == {"a.txt": "a.txt"}
    for step in itertools.count():
        shutil.rmtree("lib"), shutil.copytree("before", "lib")
        killed = killed_at(step, sort, [(moving, "copy"), (moving, "_rename"), (Path, "unlink")])
        assert undo() == {"a.txt": "a.txt"}
        assert [path.name for path in (lib / ".textnb").iterdir()] == ["id"]
        Path("in/a.txt").unlink()
        if not killed:
            break
    assert step > 6
