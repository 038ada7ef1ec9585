"""`textnb learn` and `forget`, with a careless user."""

import os
import sys
import zipfile
from pathlib import Path

import pytest
from support import facts, label_sizes, records, run, write_text

from textnb import Classifier
from textnb.bulk.teaching import forget
from textnb.core.progress import Progress
from textnb.sources.inputs import Inputs
from textnb.store import schema

pytestmark = pytest.mark.usefixtures("here")


TABLE = "text,label\nwin cash,spam\nfree prize,spam\nlunch now,ham\nsee you soon,ham\n"


def test_the_command_that_the_refusal_suggests_can_be_pasted():
    write_text("my rows.csv", TABLE)
    assert "textnb learn --corpus 'my rows.csv'" in run("learn", "spam", "my rows.csv", code=1).stderr


@pytest.mark.parametrize("path", ["F/t.csv", "F", "~/F/t.csv", "~/F", "Z", "F/bare.tsv", "F/sorted.csv"])
def test_one_label_never_moves_the_rows_of_a_labelled_table(path, here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    write_text("F/t.csv", TABLE)
    write_text("F/bare.tsv", "spam\twin cash\nspam\tfree prize\nham\tlunch now\nham\tsee you soon\n")
    write_text("F/sorted.csv", "text,label\n" + "win cash,spam\n" * 600 + "lunch now,ham\n")
    Path("Z").mkdir()
    with zipfile.ZipFile("Z/t.zip", "w") as archive:
        archive.writestr("t.csv", TABLE)
    run("train", "F/t.csv")
    assert "has other labels" in run("learn", "spam", path, code=1).stderr
    assert label_sizes() == {"ham": 2, "spam": 2}


def test_nor_a_row_that_was_corrected():
    write_text("t.csv", "text,textnb_label,textnb_probability\nwin,spam,0.9\nlunch,ham,\n")
    assert "other labels in its column 'textnb_label'" in run("learn", "spam", "t.csv", code=1).stderr


def test_a_table_that_has_only_that_label_is_learned():
    write_text("F/t.csv", "text,label\nwin cash,Spam\nfree prize,\n")
    assert [record["result"] for record in records("learn", "spam", "F")] == ["new", "new"]


def test_learn_starts_a_model_then_corrects_and_forgets():
    def result(*command):
        return records(*command, write_text("note.txt", "win cash"))[0]["result"]

    assert "Started a new model" in run("learn", "ham", "--text", "lunch").stderr
    assert "two labels" in run("info").stdout
    assert [result("learn", label) for label in ("ham", "ham", " spam")] == ["new", "known", "moved"]
    assert records("classify", "note.txt")[0]["label"] == "spam"
    assert [result("forget"), result("forget")] == ["forgotten", "never-learned"]
    assert facts("info")["documents"] == {"ham": 1}


def test_labels_are_converted_to_the_models_type():
    Classifier().fit(["win", "lunch"], [1, 0]).save("textnb.model")
    run("learn", "2", "--text", "发票")
    assert records("classify", "--text", "发票")[0]["label"] == 2
    assert facts("evaluate", write_text("test.csv", "label,text\n1,win\n0,lunch\n"))["accuracy"] == 1
    assert (
        records("classify", "--text", "win", "--loss", write_text("l.csv", "0,1,1000000\n2,1,1000000\n"))[0][
            "label"
        ]
        != 1
    )
    assert "all str or all int" in run("learn", "two", "--text", "x", code=1).stderr


def test_learn_points_out_a_new_label_and_refuses_a_table_of_others(coin):
    assert "'spma' is a new label, beside 'ham', 'spam'" in run("learn", "spma", "--text", "a").stderr
    assert "--text-column" in run("learn", "spam", "coin.csv", code=1).stderr
    assert [r["result"] for r in records("learn", "spam", "coin.csv", "--text-column", "text")] == [
        "known",
        "moved",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="select takes no pipe there")
def test_lines_that_have_come_are_forgotten_in_one_rewrite_and_none_waits_for_the_next(monkeypatch):
    texts = [f"win {'cash' * n}" for n in range(1, 31)]
    Classifier(tune=False).fit([*texts, "lunch"], ["spam"] * 30 + ["ham"]).save("m")
    rewrites, write = [], schema.write_snapshot
    monkeypatch.setattr(schema, "write_snapshot", lambda *given: rewrites.append(1) or write(*given))
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w", buffering=1) as bot:
        monkeypatch.setattr(sys, "stdin", stdin)
        answers = forget("m", Inputs(("-",), lines=True), Progress())
        print(texts[0], file=bot)
        assert next(answers) == {"id": "-:1", "result": "forgotten"}
        print(*texts[1:], texts[1], sep="\n", file=bot)
        bot.close()
        assert [answer["result"] for answer in answers] == ["forgotten"] * 29 + ["never-learned"]
    assert len(rewrites) == 2
    assert Classifier.load("m").classes_.tolist() == ["ham"]
