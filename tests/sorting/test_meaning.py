"""What `sort` makes of a folder's name, and of a file's meaning."""

from pathlib import Path

import numpy as np
import pytest
from sorting.household import WORDS, put, sort, text

from textnb.core.progress import Progress
from textnb.features import encoder as encoders
from textnb.sorting.asking import Asking
from textnb.sorting.sorter import FileSorter

TRANSLATED = {"Bills": "发票 金额 付款 税额", None: "星系 彗星 天文 astronomy"}


@pytest.fixture
def encoded(monkeypatch):
    """The texts that the encoder "toy" is given. It has a dimension for each subject, in both languages."""
    given = []

    def encode(texts):
        given.extend(texts)
        lists = [f"{words} {TRANSLATED.get(subject, '')}".split() for subject, words in WORDS.items()]
        return np.array(
            [[*(sum(word in text.lower() for word in some) for some in lists), 0.5] for text in texts]
        )

    monkeypatch.setitem(encoders._loaded, "toy", encode)
    monkeypatch.setattr(encoders, "_caches", {})
    return given


@pytest.mark.usefixtures("encoded")
def test_a_file_finds_its_folder_in_the_other_language_and_a_stray_stays(lib):
    put("in/a.txt", "发票 金额 付款 税额")
    put("in/b.txt", "星系 彗星 天文")
    unlike = "it is unlike anything in the library"
    assert sort("--dry-run") == {"a.txt": unlike, "b.txt": unlike}
    assert sort("--encoder", "toy") == {"a.txt": "Bills", "b.txt": unlike}


def test_each_content_is_encoded_once_over_several_runs(lib, encoded):
    put("in/a.txt", text("Bills", 99))
    sort("--encoder", "toy")
    contents = [each for each in encoded if len(each.split()) > 10]
    assert len(contents) == 24 + 1
    encoded.clear()
    encoders._caches.clear()
    put(lib / "Bills/new.txt", text("Bills", 100))
    sort()
    assert [each for each in encoded if len(each.split()) > 10] == [text("Bills", 100)]


@pytest.mark.usefixtures("encoded")
@pytest.mark.parametrize(("folder", "encoder"), [("Hobbies/Telescopes", False), ("天文", "toy")])
def test_an_empty_folder_is_offered_by_its_name_and_gets_nothing_unasked(lib, folder, encoder):
    put("in/a.txt", WORDS[None])
    for name in folder, "Zoo":
        (lib / name).mkdir()
    asking = Asking(FileSorter("lib", Progress(), ["in"], encoder=encoder))
    assert [event.to for event in asking.sort()] == [None]
    choices = asking.question().choices
    assert (next(iter(choices)), "Zoo" in choices) == (folder, False)
    asking.answer(folder)
    assert Path(lib, folder, "a.txt").exists()
