"""The sorter with OCR. The reading itself is replaced: a picture here carries its words after its header."""

import sys

import pytest
from sorting.household import picture, put, sort, text
from sources.reading import pdf
from support import run

from textnb.sorting import run as runs
from textnb.sorting import scans as library_scans
from textnb.sources.documents import scans

PNG = b"\x89PNG\r\n\x1a\n\0"


def scan(words):
    return PNG + words.encode()


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Makes the extra seem to be there, and gives the list of what it reads."""

    def install():
        read = []

        def first_page(function, data, is_pdf):
            read.append(data)
            if is_pdf:
                return data.rpartition(b"/Image")[2].decode()
            return data.removeprefix(PNG).decode() if data.startswith(PNG) else "EXIT"

        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setattr(scans, "isolated", first_page)
        for module in scans, library_scans, runs:
            monkeypatch.setattr(module, "has_ocr", lambda: True)
        return read

    return install


def test_it_says_once_what_the_extra_would_add_and_uses_it_once_it_is_there(lib, install):
    put("in/1.png", scan(text("Bills", 10))), put("in/2.png", picture(10))
    said = [run("sort", "in", "--into", "lib").stderr.count('"ocr" extra') for _ in range(2)]
    assert said == [1, 0]
    install()
    assert sort() == {"1.png": "Bills", "2.png": "its name and type tell too little"}


def test_a_run_reads_few_of_a_librarys_scans_and_each_once(lib, install, monkeypatch):
    monkeypatch.setattr(library_scans, "_SCANS_A_RUN", 8)
    for n in range(30):
        put(lib / f"Stars/{n}.png", scan(text(None, n)))
    read, counts = install(), []
    for _ in range(3):
        sort()
        counts.append(len(read))
    # Ten texts of stars, and two photos.
    assert counts == [8, 12, 12]
    put("in/1.png", scan(text(None, 40)))
    assert (sort(), len(read)) == ({"1.png": "Stars"}, 13)


def stamped_scan(words):
    """A PDF whose text layer has only what the scanner's program put there."""
    return pdf("Scanned with CamScanner") + f"\n%/Subtype /Image{words}".encode()


def test_a_scanners_stamp_is_not_a_scans_text(lib, install):
    for n in range(5):
        put(lib / f"Stars/{n}.pdf", stamped_scan(text(None, n)))
    put("in/1.pdf", stamped_scan(text("Bills", 10)))
    assert sort() == {"1.pdf": "its name and type tell too little"}
    install()
    assert sort() == {"1.pdf": "Bills"}


def test_a_run_that_is_stopped_among_the_scans_still_learns_what_had_changed(lib, install, monkeypatch):
    sort()
    (lib / "Bills").rename(lib / "Paid")
    install()
    with monkeypatch.context() as stopped:
        stopped.setattr(runs.Run, "_learned", lambda *_: sys.exit(1))
        run("sort", "in", "--into", "lib", code=1)
    put("in/a.txt", text("Bills", 10))
    assert sort() == {"a.txt": "Paid"}
