"""The parts of a verdict that can be worked out by hand."""

import json
import os

import numpy as np
import pytest

from textnb.core.document import Document
from textnb.model.settings import Settings
from textnb.model.training import train
from textnb.sorting.likeness import Centroids
from textnb.sorting.names import Name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bankStatement.PDF", ("bank Statement", "filetypepdf")),
        ("Invoice_2026-03 (2).pdf", ("Invoice", "filetypepdf")),
        ("3fa85f64-b3fc2c96.7z", ("", "filetype7z")),
        ("IBMReport v1.2", ("IBM Report", "")),
        ("WhatsApp Image 2026-03-01 at 10.15.22.jpeg", ("", "filetypejpeg")),
        ("微信图片_20260301.jpg", ("", "filetypejpg")),
        (os.fsdecode("三月份会议纪要.txt".encode("gbk")), ("三月份会议纪要", "filetypetxt")),
    ],
)
def test_the_words_of_a_name(name, expected):
    assert Name.of(name, "") == expected


def test_cosines_match_hand_arithmetic():
    pairs = [("x z", "a"), ("x", "a"), ("", "a"), ("y z", "b"), ("y", "b")]
    model = train([Document(words, label=label) for words, label in pairs], Settings(textbook=True))
    # Both labels use z alike. x and y have the weight 1, as has the unknown w.
    z = (1 - np.log(2) / np.log(3)) ** 2
    lengths = np.sqrt(2 + z**2) * np.hypot(1.3, 0.3 * z)
    cosines = [(1.3 + 0.3 * z**2) / lengths, 0.3 * z**2 / lengths]
    covered = np.array([1 + z**2, z**2]) / (2 + z**2)
    np.testing.assert_allclose(Centroids(model).compare(Document("x z w")), [cosines, covered, [1.5, 0.5]])


def test_a_folder_ten_times_the_size_of_the_others_draws_few_strays(data):
    posts = {}
    for row in map(json.loads, (data / "text/newsgroups/train.jsonl").read_text("utf-8").splitlines()):
        posts.setdefault(row["label"], []).append(row["text"])
    sizes = {"rec.autos": 100, "sci.med": 10, "comp.graphics": 10, "alt.atheism": 10}
    model = train([Document(t, label=k) for k, n in sizes.items() for t in posts[k][:n]], Settings())
    centroids, largest = Centroids(model), model.labels.index("rec.autos")

    def drawn(*subjects):
        texts = [text for subject in subjects for text in posts[subject][100:140]]
        return np.mean([centroids.is_like(centroids.compare(Document(t)), largest, 1) for t in texts])

    assert drawn("rec.autos") > 0.6
    assert drawn("rec.sport.hockey", "sci.crypt", "talk.politics.mideast") < 0.05
