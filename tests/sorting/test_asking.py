"""`textnb sort --ask`."""

from pathlib import Path

import pytest
from labelling.terminal import LEFT, RIGHT, Terminal
from sorting.household import WORDS, model, put, sort, text, tree, undo
from support import label_sizes, run

from textnb.core.progress import Progress
from textnb.errors import CorpusError
from textnb.sorting.asking import Asking
from textnb.sorting.sorter import FileSorter


def test_each_answer_is_filed_and_learned_and_one_undo_takes_all_back(lib):
    for n, name in enumerate("abc"):
        put(f"in/{name}.txt", f"{WORDS[None]} {n}")
    put("in/sure.txt", text("Bills", 10))
    inbox = tree("in")
    with Terminal("sort", "in", "--into", "lib", "--ask") as user:
        assert "a.txt (1 of 3): it is unlike" in user.press("", "Ctrl-D")
        user.press("bills/\r", r"\(2 of 3.*Ctrl-D")
        assert (lib / "Bills/a.txt").exists()
        user.press(LEFT, r"\(1 of 3.*Ctrl-D")
        assert "1  Hobbies/Stars" in user.press("hobbies/Stars\r", r"\(2 of 3.*Ctrl-D")
        user.press("1", r"\(3 of 3.*Ctrl-D")
        user.press(RIGHT, "finish")
        user.press("\r", "You filed 2 files")
    assert sort("--dry-run") == {"c.txt": "Hobbies/Stars"}
    assert label_sizes("-m", model())["Hobbies/Stars"] == 2
    undo()
    assert (tree("in"), (lib / "Hobbies/Stars").exists()) == (inbox, False)


@pytest.mark.parametrize(
    "typed", ["../out", "/out", "~/out", ".", ".textnb", "x/node_modules", "Bills/Invoice_2026-00.txt", "a\0"]
)
def test_an_answer_that_is_no_shelf_moves_nothing(lib, typed):
    put("in/a.txt", text(None))
    (lib / "Empty").mkdir()
    asking = Asking(FileSorter("lib", Progress(), ["in"]))
    assert [event.to for event in asking.sort()] == [None]
    assert "Empty" in asking.question().folders
    with pytest.raises(CorpusError):
        asking.answer(typed)
    assert Path("in/a.txt").exists()


def test_a_folder_may_be_typed_as_the_records_show_it(lib):
    put("in/a.txt", text(None))
    asking = Asking(FileSorter("lib", Progress(), ["in"]))
    assert [event.to for event in asking.sort()] == [None]
    assert asking.answer("lib/Bills") == "Bills/a.txt"


def test_it_needs_a_terminal(lib):
    assert "needs a terminal" in run("sort", "in", "--into", "lib", "--ask", code=2).stderr
