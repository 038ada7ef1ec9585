"""`textnb sort` and `undo` on a mixed library."""

import os
import re
import shutil
import sys
import threading
import zlib
from pathlib import Path

import numpy as np
import pytest
from sorting.household import WORDS, model, picture, put, sort, text, tree, undo
from support import bag_of_letters, facts, python, records, run

from textnb import Classifier
from textnb.core import limits
from textnb.disk import moving
from textnb.features import encoder as encoders
from textnb.model.shared import SharedModel
from textnb.sorting import learning
from textnb.sorting.contents import ContentReader

SPORTS, COOKING, WORK = "Hobbies/Sports", "Hobbies/Cooking", "工作/会议"
UNLIKE, TAKEN = "it is unlike anything in the library", "you took it out of the library"
TOO_LITTLE = "its name and type tell too little"
SIZES = dict.fromkeys(["Bills", SPORTS, COOKING, WORK, "Photos"], 6)


def sizes():
    return facts("info", "-m", model())["documents"]


@pytest.fixture
def read(monkeypatch):
    """The names of the files whose text is read."""
    names, content = [], ContentReader.content
    monkeypatch.setattr(
        ContentReader,
        "content",
        lambda self, path, ocr: names.append(path.name) or content(self, path, ocr=ocr),
    )
    return names


def test_each_kind_of_file_finds_its_folder(lib, monkeypatch):
    monkeypatch.setattr(limits, "SORTED_SIZE", 100_000)
    files = {
        "1.pdf": (text(SPORTS, 10), SPORTS),
        "2.docx": (text(WORK, 10), WORK),
        "3.pptx": (text(COOKING, 10), COOKING),
        "4.xlsx": (text("Bills", 10), "Bills"),
        "5.txt": (text(WORK, 11).encode("gbk"), WORK),
        "no suffix": (text(SPORTS, 11), SPORTS),
        "IMG_9.png": (picture(9), TOO_LITTLE),
        "beach.png": (picture(10), TOO_LITTLE),
        "Invoice.pdf": ("", TOO_LITTLE),
        "Invoice 7.txt": ("see the attachment", UNLIKE),
        "acmeInvoice.pdf": (b"%PDF-1.4\n", "Bills"),
        "Acme invoice.exe": (b"MZ\0\0\1", TOO_LITTLE),
        "三月会议纪要.docx": ("", TOO_LITTLE),
        "Acme invoice damaged.docx": (b"PK\3\4 cut short", "Bills"),
        "Acme invoice huge.txt": (text(SPORTS) * 2000, "Bills"),
        "stars.txt": (text(None), UNLIKE),
        "stars.png.txt": (text(None, 1), UNLIKE),
        "setup.exe": (b"MZ\0\0\1\2", TOO_LITTLE),
    }
    for path in [*(lib / "Bills").iterdir()]:
        path.rename(path.with_name(f"Acme {path.name}"))
    for name, (content, _) in files.items():
        put(f"in/{name}", content)
    assert sort() == {name: place for name, (_, place) in files.items()}
    assert sorted(tree("in")) == sorted(name for name, (_, place) in files.items() if place not in SIZES)
    assert (lib / "Hobbies/Sports/1.pdf").is_file()
    assert sizes() == SIZES


def test_the_threshold_sets_how_sure_and_how_familiar(lib):
    put("in/both.txt", f"{WORDS[SPORTS]} {WORDS[COOKING]}")
    put("in/faint.txt", f"{WORDS[None]} {' '.join(f'word{n}' for n in range(500))} referee")
    assert sort("--threshold", 0.95) == {"both.txt": "unsure", "faint.txt": UNLIKE}
    assert sort("--threshold", 0)["faint.txt"] == SPORTS


def test_the_auto_threshold_is_that_of_classify_and_never_laxer_than_the_default(lib):
    for name, content in {"clear.txt": text(SPORTS, 10), "mixed.txt": "goal team coach flour oven"}.items():
        put(f"in/{name}", content)
    put("in/IMG_9.png", picture(9)), put("in/stars.txt", text(None))
    usual = {"clear.txt": SPORTS, "mixed.txt": SPORTS, "IMG_9.png": TOO_LITTLE, "stars.txt": UNLIKE}
    assert sort("--dry-run") == usual
    assert sort("--threshold", "auto") == usual | {"mixed.txt": "unsure"}
    (mixed,) = records("classify", "in/mixed.txt", "-m", model(), "--threshold", "auto")
    assert mixed["reason"] == "low-probability"
    undo()
    assert sort("--threshold", "auto")["clear.txt"] == "you undid this move"
    assert sort() == usual


def test_it_shows_its_work_and_a_dry_run_changes_nothing(lib, here):
    put("in/a.txt", text(SPORTS, 10))
    put("in2/a.txt", text(SPORTS, 11))
    put("in/b.txt", text(None))
    command, before = ("sort", "in", "in2", "--into", "lib"), sorted(here.rglob("*"))
    planned = records(*command, "--dry-run", env={"TEXTNB_MODEL": "other.model"})
    shown = run(*command, "--dry-run", "--format", "table")
    assert sorted(here.rglob("*")) == before
    assert records(*command, env={"TEXTNB_MODEL": "other.model"}) == planned
    assert [record["to"] for record in planned] == [f"lib/{SPORTS}/a.txt", None, f"lib/{SPORTS}/a (2).txt"]
    assert planned[0]["probability"] > 0.9
    assert {*planned[0]["words"].split(", ")} <= {*WORDS[SPORTS].split()}
    rows = [re.split(" {2,}", line) for line in shown.stdout.splitlines()[1:]]
    assert [row[:2] for row in rows] == [
        ["in/a.txt", f"{SPORTS}/"],
        ["in/b.txt", "(stays)"],
        ["in2/a.txt", f"{SPORTS}/a (2).txt"],
    ]
    assert rows[0][3] == planned[0]["words"]
    assert rows[1][3].startswith(UNLIKE)
    assert shown.stderr.splitlines()[-2:] == [
        "Tried on 30 files of the library, each held out: 24 filed right, 0 filed wrong and 6 left.",
        "Would move 2 files and leave 1.",
    ]
    assert not Path("other.model").exists()


def test_only_finished_files_directly_in_the_inbox_move(lib, monkeypatch):
    monkeypatch.setattr(moving, "SETTLE_SECONDS", 0.5)
    for n, name in enumerate(
        ["project/a.txt", ".hidden", "b.txt.crdownload", "c.txt", "c.txt.part", "d.dtapart", "open.txt"]
    ):
        put(f"in/{name}", text(SPORTS, n + 10))
    Path("in/link.txt").symlink_to(put("elsewhere.txt", text(SPORTS, 20)).absolute())
    os.mkfifo("in/pipe")
    sort("--dry-run")
    put("in/growing.txt", text(SPORTS, 21)).touch()
    put("in/recent.txt", text(SPORTS, 22)).touch()
    done = threading.Event()

    def grow():
        while not done.wait(0.05):
            Path("in/growing.txt").touch()

    threading.Thread(target=grow).start()
    try:
        with Path("in/open.txt").open("a"):
            found = sort()
    finally:
        done.set()
    assert found == {
        **dict.fromkeys(
            ["b.txt.crdownload", "c.txt", "c.txt.part", "d.dtapart"], "it is an unfinished download"
        ),
        "growing.txt": "it is still changing",
        "link.txt": "it is a link",
        "open.txt": "a program is still writing it",
        "pipe": "it is not an ordinary file",
        "recent.txt": SPORTS,
    }


def test_nothing_is_overwritten_and_dates_and_permissions_are_kept(lib):
    older = tree(lib)
    put("in/Invoice_2026-00.txt", text("Bills", 10)).chmod(0o640)
    shutil.copy2(lib / "Bills/Invoice_2026-03.md", "in")
    assert sort()["Invoice_2026-03.md"] == "the library has it already, as Bills/Invoice_2026-03.md"
    status = (lib / "Bills/Invoice_2026-00 (2).txt").stat()
    assert (status.st_mtime, status.st_mode & 0o777) == (10**9, 0o640)
    assert older.items() < tree(lib).items()
    assert {path.stat().st_mode & 0o777 for path in model().parent.iterdir()} == {0o600}


def test_a_file_that_is_put_back_stays_under_any_name(lib):
    put("in/a.txt", text(SPORTS, 10))
    sort()
    (lib / SPORTS / "a.txt").rename("in/a.txt")
    (lib / "Bills/Invoice_2026-00.txt").rename("in/mine.txt")
    assert sort() == {"a.txt": TAKEN, "mine.txt": TAKEN}
    Path("in/a.txt").rename("in/b.txt")
    put("in/a.txt", text(SPORTS, 11))
    assert sort() == {"a.txt": SPORTS, "b.txt": TAKEN, "mine.txt": TAKEN}


def test_its_own_moves_teach_nothing_until_the_user_drags_them(lib):
    put("in/a.txt", text(SPORTS, 10))
    put("in/b.txt", text(SPORTS, 11))
    sort()
    (lib / SPORTS / "a.txt").rename(lib / SPORTS / "renamed.txt")
    put(lib / SPORTS / "b.txt", text(SPORTS, 12))
    sort()
    assert sizes() == SIZES
    (lib / SPORTS).rename(lib / "Football")
    sort()
    assert (sizes()["Football"], SPORTS in sizes()) == (6, False)
    (lib / "Football/renamed.txt").rename(lib / "Bills/renamed.txt")
    sort()
    assert (sizes()["Football"], sizes()["Bills"]) == (6, 7)


def test_merging_two_folders_makes_no_examples_of_its_own_moves(lib):
    put("in/a.txt", text(SPORTS, 10))
    sort()
    for path in [*(lib / SPORTS).iterdir()]:
        path.rename(lib / "Bills" / path.name)
    sort()
    assert sizes()["Bills"] == 12
    (lib / "Bills/a.txt").rename(lib / COOKING / "a.txt")
    sort()
    assert sizes()[COOKING] == 7


def test_nor_does_a_restore_that_a_run_meets_half_done(lib):
    put("in/a.txt", text(SPORTS, 10)), put("in/b.txt", text(COOKING, 10))
    sort()
    shutil.copytree(lib, "backup")
    shutil.rmtree(lib / SPORTS), (lib / COOKING / "b.txt").unlink()
    sort()
    shutil.copytree("backup", lib, dirs_exist_ok=True, copy_function=shutil.copyfile)
    sort()
    assert sizes() == SIZES
    assert undo() == {"a.txt": "a.txt", "b.txt": "b.txt"}


def test_the_oldest_deletions_are_forgotten_but_not_a_file_that_was_put_back(lib, monkeypatch):
    # Of the library's 30 files and this, one is left.
    monkeypatch.setattr("textnb.sorting.library._GONE_KEPT", -30)
    for name, seed in ("back.txt", 10), ("old.txt", 11), ("new.txt", 12):
        put(f"in/{name}", text(SPORTS, seed))
        sort()
        (lib / SPORTS / name).rename("in/back.txt" if seed == 10 else name)
    sort()
    for name in "old.txt", "new.txt":
        Path(name).rename(f"in/{name}")
    assert sort() == {"back.txt": TAKEN, "old.txt": SPORTS, "new.txt": TAKEN}


@pytest.mark.parametrize("folder", ["Astronomy", "Bills"])
def test_a_drag_changes_the_next_verdict(lib, folder):
    for n in range(2):
        put(f"in/{n}.txt", f"{WORDS[None]} goal team {n}")
    assert folder not in {r["folder"] for r in records("sort", "in", "--into", "lib", "--dry-run")}
    (lib / folder).mkdir(exist_ok=True)
    Path("in/0.txt").rename(lib / folder / "0.txt")
    assert sort() == {"1.txt": folder}


def test_only_what_has_changed_is_read(lib, read):
    put("in/stars.txt", text(None))
    first = records("sort", "in", "--into", "lib")
    program = "import sys, textnb.cli; textnb.cli.main(standalone_mode=False); print('numpy' in sys.modules)"
    quiet = f"import sys; sys.stderr = sys.stdout; {program}"
    assert python(quiet, "sort", "in", "--into", "lib").endswith("False\n")
    read.clear()
    assert (records("sort", "in", "--into", "lib"), read) == (first, [])
    (lib / "Bills/Invoice_2026-01.docx").rename(lib / "Photos/other.docx")
    put(lib / "Bills/new.txt", text("Bills", 10))
    model().write_text("damaged")
    sort()
    assert read == ["new.txt", "stars.txt"]


@pytest.mark.parametrize("small", [500, 0], ids=["trained anew", "adjusted"])
def test_the_counts_are_those_of_the_library_as_it_is(lib, monkeypatch, small):
    monkeypatch.setattr(learning, "_SMALL_LIBRARY", small)
    monkeypatch.setattr(learning, "_CHANGED_SHARE", 1)
    secret = put(lib / "Bills/a.txt", "xylophone zeppelin")
    twin = put(lib / "Bills/twin.txt", text(SPORTS, 0))
    sort()
    for path in secret, twin, lib / "Photos/IMG_0000.png":
        path.unlink()
    (lib / "Bills/Invoice_2026-01.docx").rename(lib / "Photos/moved.docx")
    put(lib / "Bills/Invoice_2026-00.txt", text("Bills", 10))
    put(lib / "New/a.txt", text(None))
    sort()
    assert facts("info", "-m", model())["learned"] == (not small)
    monkeypatch.setattr(learning, "_TUNED_ON", 100)
    sort("-m", "fresh.model")
    kept, fresh = (SharedModel.load(path).current() for path in (model(), "fresh.model"))
    assert kept.state.sizes() == fresh.state.sizes()
    for ours, theirs in zip(*(m.state.in_order().features.entries() for m in (kept, fresh)), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    stored = b"".join(path.read_bytes() for path in model().parent.iterdir())
    assert b"xylophone" not in stored
    assert zlib.compress(b"xylophone zeppelin") not in stored


def test_text_is_read_once_its_extra_is_there(lib, monkeypatch, read):
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "pypdfium2", None)
        assert run("sort", "in", "--into", "lib").stderr.count('"documents" extra') == 1
    features = facts("info", "-m", model())["features"]
    read.clear()
    sort()
    assert {Path(name).suffix for name in read} == {".pdf"}
    assert facts("info", "-m", model())["features"] > features


def test_a_file_that_stays_for_want_of_an_extra_says_so(lib, monkeypatch):
    put("in/1.pdf", text(SPORTS, 10))
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "pypdfium2", None)
        assert sort() == {"1.pdf": "reading it needs an extra that is not installed"}
    assert sort() == {"1.pdf": SPORTS}


def test_undo_goes_back_run_by_run_and_spares_what_the_user_has_touched(lib):
    before = tree(lib)
    put("in/first.txt", text(SPORTS, 10))
    sort()
    for n, name in enumerate(["plain", "moved", "edited", "deleted", "namesake"]):
        put(f"in/{name}.txt", text(COOKING, n + 10))
    sort()
    sort()
    (lib / COOKING / "moved.txt").rename(lib / "Bills/moved.txt")
    put(lib / COOKING / "edited.txt", "less sugar")
    (lib / COOKING / "deleted.txt").unlink()
    put("in/namesake.txt", text(None))
    gone = "you have moved or deleted it"
    expected = {
        "plain.txt": "plain.txt",
        "namesake.txt": "namesake (2).txt",
        "edited.txt": "you have changed it",
    }
    assert undo("--dry-run") == undo() == expected | {"moved.txt": gone, "deleted.txt": gone}
    with (lib / SPORTS / "first.txt").open("a"):
        assert undo() == {"first.txt": "a program is still writing it"}
    assert undo() == {"first.txt": "first.txt"}
    assert undo() == {}
    assert tree(lib).keys() - before == {"Bills/moved.txt", f"{COOKING}/edited.txt"}
    assert Path("in/first.txt").stat().st_mtime == 10**9
    assert sort()["first.txt"] == "you undid this move"
    assert sort("--threshold", 0.7)["first.txt"] == SPORTS


def test_an_inbox_inside_the_library_is_no_label_and_the_library_can_move(lib):
    put(lib / "Inbox/a.txt", text(SPORTS, 10))
    put(lib / "b.txt", text(COOKING, 10))
    assert [r["folder"] for r in records("sort", "lib/Inbox", "lib", "--into", "lib")] == [SPORTS, COOKING]
    shutil.copytree(lib, "copy")
    run("sort", "in", "--into", "copy")
    assert facts("info", "-m", model("copy"))["documents"] == sizes() == SIZES


def test_folders_with_awkward_names(lib):
    folders = {SPORTS: os.fsdecode("体育".encode("gbk")), COOKING: "long/" * 50 + "er", "Bills": " "}
    for n, (old, new) in enumerate(folders.items()):
        os.renames(lib / old, lib / new)
        put(f"in/{n}.txt", text(old, 10))
    run("sort", "in", "--into", "lib")
    assert all((lib / new / f"{n}.txt").exists() for n, new in enumerate(folders.values()))


def test_it_says_what_is_missing(here):
    put("in/a.txt", text(None))
    assert "no such folder" in run("sort", "in", "--into", "lib", code=1).stderr
    put("lib/Bills/a.txt", text("Bills"))
    assert "only 'Bills' has files" in run("sort", "in", "--into", "lib", code=1).stderr
    assert "no sort to undo" in run("undo", "lib", code=1).stderr
    assert not Path("lib/.textnb").exists()
    put("lib/Sports/a.txt", text(SPORTS))
    assert "Too few examples in 'Bills', 'Sports'" in run("sort", "in", "--into", "lib").stderr
    assert Path("in/a.txt").exists()
    for folder in "Bills", "Sports":
        shutil.rmtree(f"lib/{folder}")
    assert "no folder has files" in run("sort", "in", "--into", "lib", code=1).stderr


def test_a_model_of_the_users_own_is_not_replaced(lib):
    Classifier().fit(["a", "b"], ["x", "y"]).save("mine.model")
    assert (
        "not made by `textnb sort`" in run("sort", "in", "--into", "lib", "-m", "mine.model", code=1).stderr
    )
    put("in/a.txt", text(SPORTS, 10))
    assert sort("-m", "in/new.model") == {"a.txt": SPORTS}
    assert undo("-m", "in/new.model") == {"a.txt": "a.txt"}
    assert not (lib / ".textnb").exists()
    sort("-m", "lib/Bills/new.model")
    assert facts("info", "-m", "lib/Bills/new.model")["documents"] == SIZES


def test_an_encoder_is_remembered_until_it_is_turned_off(lib, monkeypatch):
    monkeypatch.setitem(encoders._loaded, "letters", bag_of_letters)
    subject = next(iter(WORDS))
    put("in/scan.txt", text(subject, 99))
    plain = sort("--dry-run")
    assert sort("--encoder", "letters") == plain == {"scan.txt": subject}
    assert facts("info", "-m", model())["settings"]["encoder"] == "letters"
    sort()
    assert facts("info", "-m", model())["settings"]["encoder"] == "letters"
    sort("--no-semantic")
    assert "encoder" not in facts("info", "-m", model())["settings"]


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that are opened to be read."""
    names, open_ = [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *more, **kw: names.append(path.name) or open_(path, *more, **kw)
    )
    return names


def test_a_change_of_ctime_alone_has_nothing_read(lib, opened):
    paths = put("in/stars.txt", text(None)), lib / "Bills/Invoice_2026-00.txt"
    first = sort()
    for path in paths:
        path.chmod(0o600)
    opened.clear()
    assert (sort(), {*opened} & {path.name for path in paths}) == (first, set())


def test_a_placeholder_is_never_opened_and_keeps_its_lesson(lib, opened, monkeypatch):
    put("in/filed.txt", text(SPORTS, 10))
    sort()
    paths = [lib / SPORTS / "filed.txt", lib / "Bills/Invoice_2026-00.txt"]
    paths += [put("in/new.txt", text(SPORTS, 11)), put(lib / "Bills/other.txt", text("Bills", 11))]
    (lib / "Bills/Invoice_2026-03.md").rename(lib / "Bills/.Invoice_2026-03.md.icloud")
    inodes, cloud = {path.stat().st_ino for path in paths}, "it is in the cloud, and not on this disk"
    put("in/local.txt", text("Bills", 12))
    with monkeypatch.context() as evicted:
        evicted.setattr(moving, "is_placeholder", lambda status: status.st_ino in inodes)
        opened.clear()
        assert [r["id"] for r in records("classify", "in", "-m", model(), "--copy-to", "out")] == [
            "in/local.txt"
        ]
        assert undo() == {"filed.txt": cloud}
        assert (sort(), sizes()) == ({"new.txt": cloud, "local.txt": "Bills"}, SIZES)
        assert {*opened}.isdisjoint(path.name for path in paths)
    assert undo("filed.txt") == {"filed.txt": "filed.txt"}
