"""A gate's folder, as release 1.2 stored it."""

import tarfile
from pathlib import Path

import pytest

from textnb import Gate


def test_it_opens_with_its_lessons_members_and_cutoff(tmp_path):
    with tarfile.open(Path(__file__).with_name("gate-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    gate = Gate.open(tmp_path)
    status, lessons = gate.status(-1001), gate.lessons(-1001)
    assert (status.checked, status.good, status.spam, status.trusted) == (139, 56, 2, 2)
    assert status.cutoff == pytest.approx(0.9865188)
    assert (lessons[0].text, lessons[0].member) == ("lunch at table 63", "0")
    assert [(lesson.text, lesson.label) for lesson in lessons if lesson.reported] == [
        ({"text": "来听我的新歌", "name": "Al"}, "spam"),
        ("win the match", "ham"),
        ("hear my new song tonight", "spam"),
    ]
    assert gate.check("my new song", group=-1001).probability == pytest.approx(0.9072967)
    assert gate.check("來聽我的新歌", group=-1001).action == "block"
    gate.report("来听我的新歌", "ham", group=-1001)
    assert gate.status(-1001).trusted == 3
