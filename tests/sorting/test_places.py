"""What is no shelf, what the library has already, and what is no evidence."""

import os
import shutil
from pathlib import Path

import pytest
from sorting.household import model, picture, put, sort, text, tree, undo
from support import label_sizes, records, run

from textnb.sorting import journal

SPORTS = "Hobbies/Sports"
UNLIKE = "it is unlike anything in the library"


def stars(folder):
    for n in range(5):
        put(f"lib/{folder}/{n}.txt", text(None, n))


def test_nothing_is_learned_from_what_belongs_to_a_program(lib):
    places = ["shop/docs", "site/node_modules/a", "Trip.photoslibrary/A", "Bills/page_files", "thesis"]
    for place in places:
        stars(place)
    put("lib/shop/package.json", "{}"), put("lib/Bills/page.html", text("Bills", 9))
    put("lib/thesis/.git/HEAD", "main"), put("lib/tax_files/a.txt", "levy duty")
    put("in/a.txt", text(None, 9))
    assert sort() == {"a.txt": UNLIKE}
    assert {*label_sizes("-m", model())} & {*places, "tax_files"} == {"tax_files"}
    assert "'thesis'" in run("sort", "in", "--into", "lib", "--dry-run").stderr
    put("in/Makefile", text(None, 10))
    assert sort("--exclude", "!thesis/") == {
        "a.txt": "thesis",
        "Makefile": "it would make its folder pass for a code project",
    }


@pytest.mark.parametrize("pattern", ["Stars", "old/", "Old/**/*.txt", "lib/Old/Stars/"])
def test_an_exclusion_is_remembered_until_it_is_cleared(lib, pattern):
    stars("Old/Stars")
    sort()
    put("in/a.txt", text(None, 9))
    assert sort("--exclude", pattern) == sort("--exclude", "*.iso") == sort() == {"a.txt": UNLIKE}
    assert sort("--exclude", "") == {"a.txt": "Old/Stars"}


def test_the_ignore_file_as_notepad_saves_it(lib):
    stars("旧的")
    (lib / ".textnbignore").write_bytes("# Not these\r\n旧的/\r\n*.md\r\n".encode("utf-16"))
    put("in/a.txt", text(None, 9)), put("in/b.md", text(SPORTS, 9))
    assert sort() == {"a.txt": UNLIKE, "b.md": "it is excluded"}


@pytest.mark.parametrize(
    ("name", "line"),
    [(".textnbignore.txt", "Old/"), (".textnbignore", "Old\\"), (".textnbignore", r"\Old\Stars\[1\]")],
)
def test_the_ignore_file_as_a_windows_user_writes_it(lib, name, line):
    stars("Old/Stars[1]")
    put(lib / name, f"{line}\r\n".encode())
    put("in/a.txt", text(None, 9))
    assert sort() == {"a.txt": UNLIKE}


def test_a_pattern_that_excludes_all_is_not_remembered(lib):
    put("in/a.txt", text(SPORTS, 9))
    run("sort", "in/a.txt", "--into", "lib", "--exclude", "a.txt")
    assert "no folder has files" in run("sort", "in", "--into", "lib", "--exclude", "*", code=1).stderr
    assert sort("--exclude", "!a.txt") == {"a.txt": SPORTS}


@pytest.mark.parametrize("name", ["Misc", "Bills/Other stuff", "_to sort", "杂项/2021"])
def test_a_junk_drawer_draws_nothing(lib, name):
    stars(name)
    put("in/a.txt", text(None, 9))
    assert sort() == {"a.txt": "it is most like a junk drawer, where nothing is filed"}


@pytest.mark.parametrize(
    ("ours", "other", "subject"), [("HSBC", "Monzo", None), ("招商银行", "工商银行", "工作/会议")]
)
def test_another_banks_statement_is_not_filed_under_this_one(lib, ours, other, subject):
    shutil.rmtree(lib / "工作")
    for n in range(5):
        put(f"lib/Bank/{ours}/{n}.txt", f"{ours} {text(subject, n)}")
    put("in/ours.txt", f"{ours} {text(subject, 8)}")
    put("in/other.txt", f"{other} {text(subject, 9) * 4} {ours}")
    assert sort() == {
        "ours.txt": f"Bank/{ours}",
        "other.txt": "that folder's files all bear its name, and this one does not",
    }


def test_a_duplicate_is_known_by_all_of_its_bytes(lib):
    shutil.copy2(lib / "Bills/Invoice_2026-03.md", "in/download.md")
    shutil.copy2(put("lib/loose.txt", text(SPORTS, 8)), "in/loose (1).txt")
    put("in/a.txt", text(SPORTS, 9)), put("in/a (1).txt", text(SPORTS, 9))
    for n, path in enumerate([f"lib/{SPORTS}/long.txt", "in/long.txt"]):
        put(path, f"{text(SPORTS, 7) * 2000}{n}{text(SPORTS, 7) * 2000}")
    assert (
        sort("--dry-run")
        == sort()
        == {
            "a.txt": SPORTS,
            "a (1).txt": f"the library has it already, as {SPORTS}/a.txt",
            "download.md": "the library has it already, as Bills/Invoice_2026-03.md",
            "loose (1).txt": "the library has it already, as loose.txt",
            "long.txt": SPORTS,
        }
    )


def test_an_inbox_may_be_a_file(lib):
    paths = ["in/deep/a.txt", "in/shop/b.txt", "lib/Bills/stray.txt", f"lib/{SPORTS}/home.txt"]
    for n, path in enumerate(paths):
        put(path, text(SPORTS, n + 10))
    put("in/shop/Makefile", "all:"), put("in/deep/other.txt", text(SPORTS, 20))
    found = {r["file"]: r["reason"] for r in records("sort", *paths, paths[0], "--into", "lib")}
    reasons = [None, "it is part of a project or a package", None, "it is in its folder already"]
    assert found == dict(zip(paths, reasons, strict=True))
    assert undo() == {"a.txt": "a.txt", "stray.txt": "stray.txt"}


def test_a_wildcard_takes_nothing_out_of_a_project_or_a_package(lib):
    for n, path in enumerate(["a.txt", "plain/b.txt", "shop/README.txt", "Essay.rtfd/c.txt"]):
        put(f"in/{path}", text(SPORTS, n + 10))
    put("in/shop/package.json", "{}")
    run("sort", *Path("in").iterdir(), "--into", "lib")
    assert sorted(tree("in")) == ["Essay.rtfd/c.txt", "shop/README.txt", "shop/package.json"]


@pytest.mark.parametrize("paths", [["shop/a.txt"], ["shop/a.txt", "plain/b.txt"]])
def test_nor_does_a_wildcard_that_matches_only_folders(lib, paths):
    for n, path in enumerate(paths):
        put(f"in/{path}", text(SPORTS, n + 10))
    put("in/shop/package.json", "{}")
    run("sort", *Path("in").iterdir(), "--into", "lib")
    assert sorted(tree("in")) == ["shop/a.txt", "shop/package.json"]


def test_an_inbox_that_is_named_by_hand_may_be_or_lie_in_a_project(lib):
    (
        put("site/Makefile", "all:"),
        put("site/a.txt", text(SPORTS, 10)),
        put("site/x/new/b.txt", text(SPORTS, 11)),
    )
    for inbox in "site", "site/x/new":
        run("sort", inbox, "--into", "lib")
    assert [*tree("site")] == ["Makefile"]


def test_undo_brings_back_single_files_of_any_run(lib):
    for n, name in enumerate("abcde"):
        put(f"in/{name}.txt", text(SPORTS, n + 10))
        if name in "be":
            sort()
    names = [f"lib/{SPORTS}/a.txt", f"{SPORTS}/c.txt", "in/d.txt", "e.txt", "e.txt"]
    assert [*undo(*names)] == sorted(tree("in")) == ["a.txt", "c.txt", "d.txt", "e.txt"]
    assert "moved no such file" in run("undo", "lib", "Bills/Invoice_2026-00.txt", code=1).stderr
    assert undo() == {"b.txt": "b.txt"}


def test_a_folder_that_is_renamed_during_a_run_is_not_made_again(lib, monkeypatch):
    put("in/a.txt", text("Bills", 9))
    digest_of = journal.digest_of
    monkeypatch.setattr(
        journal, "digest_of", lambda path: os.renames("lib/Bills", "lib/Paid") or digest_of(path)
    )
    assert sort() == {"a.txt": "its folder has just been renamed or removed"}
    assert not Path("lib/Bills").exists()


def test_a_new_photo_goes_to_no_old_album(lib):
    for n in range(6):
        put(f"lib/Lisbon/WhatsApp Image 2021-05-0{n + 1} at 10.15.jpeg", picture(n + 10))
    put("in/WhatsApp Image 2023-01-02 at 11.20.jpeg", picture(20))
    assert [*sort().values()] == ["its name and type tell too little"]


def test_a_title_above_a_tables_header_names_its_bank(lib):
    def statement(bank, seed):
        rows = (f"2021-05-{n + 10},{word},{n}.50\n" for n, word in enumerate(text(None, seed).split()))
        return f"{bank} statement\n\ndate,payee,amount\n{''.join(rows)}"

    for n in range(5):
        put(f"lib/HSBC/{n}.csv", statement("HSBC", n))
    put("in/ours.csv", statement("HSBC", 8)), put("in/other.csv", statement("Monzo", 9))
    assert [name for name, place in sort().items() if place == "HSBC"] == ["ours.csv"]
