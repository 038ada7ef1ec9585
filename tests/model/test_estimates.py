"""The accuracy that training estimates."""

import random
from pathlib import Path

import pytest
from support import columns, facts, run

from textnb import Classifier


def test_near_duplicates_do_not_flatter_the_estimate(here):
    chance, words = random.Random(0), [f"w{n}" for n in range(3000)]
    pairs = [(" ".join(chance.choices(words, k=30)), chance.choice("ab")) for _ in range(200)]
    replies = [(f"I agree{n}: {text}", label) for n, (text, label) in enumerate(pairs)]
    Classifier().fit(*columns(pairs + replies)).save("textnb.model")
    assert facts("info")["estimated_accuracy"] < 0.7


def test_a_label_with_one_document_counts_as_missed(here):
    rows = ["text,label", "win cash,spam", "win now,spam", "lunch now,ham", "lunch soon,ham"]
    for more, warned in [([], False), (["rain,weather", "goal,sport"], True)]:
        Path("t.csv").write_text("\n".join(rows + more))
        assert ("the 2 labels with only one document" in run("train", "t.csv").stderr) == warned
        assert facts("info")["estimated_accuracy"] == pytest.approx(4 / (4 + len(more)))
