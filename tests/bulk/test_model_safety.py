"""What a careless user does to a model, and what must come of it."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import facts, records, run

from textnb import Classifier

pytestmark = pytest.mark.usefixtures("here")
TABLE = "text,label\nwin cash,spam\nfree prize,spam\nlunch now,ham\nsee you soon,ham\n"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def sizes(*arguments):
    return facts("info", *arguments)["documents"]


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_a_training_that_fails_replaces_no_model(flags):
    write("c/a/1.txt", "win"), write("c/b/1.txt", "lunch"), write("c/b/2.txt", "noon")
    run("train", "c")
    before = Path("textnb.model").read_bytes()
    write("c/b/2.txt", "\0" * 500)
    assert "textnb.model is left as it was" in run("train", "c", *flags, code=1).stderr
    assert Path("textnb.model").read_bytes() == before
    run("train", "c", "-m", "new", code=1)
    assert sizes("-m", "new") == {"a": 1, "b": 1}


@pytest.mark.parametrize("path", ["F/t.csv", "F", "~/F/t.csv", "~/F", "Z", "F/bare.tsv", "F/sorted.csv"])
def test_one_label_never_moves_the_rows_of_a_labelled_table(path, here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    write("F/t.csv", TABLE)
    write("F/bare.tsv", "spam\twin cash\nspam\tfree prize\nham\tlunch now\nham\tsee you soon\n")
    write("F/sorted.csv", "text,label\n" + "win cash,spam\n" * 600 + "lunch now,ham\n")
    Path("Z").mkdir()
    with zipfile.ZipFile("Z/t.zip", "w") as archive:
        archive.writestr("t.csv", TABLE)
    run("train", "F/t.csv")
    assert "has other labels" in run("learn", "spam", path, code=1).stderr
    assert sizes() == {"ham": 2, "spam": 2}


def test_nor_a_row_that_was_corrected():
    write("t.csv", "text,textnb_label,textnb_probability\nwin,spam,0.9\nlunch,ham,\n")
    assert "other labels in its column 'textnb_label'" in run("learn", "spam", "t.csv", code=1).stderr


def test_a_table_that_has_only_that_label_is_learned():
    write("F/t.csv", "text,label\nwin cash,Spam\nfree prize,\n")
    assert [record["result"] for record in records("learn", "spam", "F")] == ["new", "new"]


SPELLINGS = (
    "text,label\nwin cash,SPAM\nwin prize,Spam\nwin money,Spam\nwin now,spam.\nlunch,ham\nnoon,Ham。\n"
)


@pytest.mark.parametrize("flags", [[], ["--refine"], ["--multi-label"]])
def test_spellings_of_a_label_train_as_its_commonest(flags):
    write("messy.csv", SPELLINGS)
    write("clean.csv", SPELLINGS.replace("SPAM", "Spam").replace("spam.", "Spam").replace("Ham。", "ham"))
    assert "'SPAM', 'spam.' are taken for the label 'Spam'" in run("train", "messy.csv", *flags).stderr
    run("train", "clean.csv", "-m", "clean", *flags)
    assert facts("info") == facts("info", "-m", "clean")
    assert sizes() == {"Spam": 4, "ham": 2}


def test_spellings_are_joined_across_files_folders_and_workers():
    (
        write("c/Spam/1.txt", "win"),
        write("c/ham/1.txt", "lunch"),
        write("t.csv", TABLE),
        write("x.txt", "cash\n"),
    )
    run("train", "c", "SPAM=x.txt", "t.csv", "-j", 2)
    assert sizes() == {"ham": 3, "spam": 4}


def test_every_command_spells_a_label_as_the_model_does():
    write("t.csv", TABLE), write("messy.csv", SPELLINGS), write("loss.csv", "HAM,Spam,9\n")
    run("train", "t.csv")
    assert [*facts("evaluate", "messy.csv", "--loss", "loss.csv")["labels"]] == ["ham", "spam"]
    assert [*facts("evaluate", "messy.csv", "--folds", 2)["labels"]] == ["Spam", "ham"]
    run("learn", "SPAM.", "--text", "cheap pills")
    run("learn", "--corpus", "messy.csv")
    run("pipe", input=json.dumps({"op": "learn", "text": "dinner", "label": "HAM"}))
    run("train", "messy.csv", "-m", "other")
    run("merge", "textnb.model", "other", "-o", "both")
    assert sizes("-m", "both") == {"ham": 7, "spam": 10}
    run("table", "train", "messy.csv", "-m", "rows")
    assert [*records("table", "classify", "t.csv", "-m", "rows")[0]["probabilities"]] == ["Spam", "ham"]


def test_a_model_from_python_keeps_labels_that_differ_in_case():
    Classifier().fit(["x", "y"], ["a", "A"]).save("textnb.model")
    run("learn", "A", "--text", "z")
    assert sizes() == {"A": 2, "a": 1}


def test_a_model_that_another_process_is_starting_takes_lessons():
    Path("textnb.model").touch()
    requests = [{"op": "classify", "text": "hi"}, {"op": "learn", "text": "hi", "label": "a"}]
    replies = [*map(json.loads, run("pipe", input="\n".join(map(json.dumps, requests))).stdout.splitlines())]
    assert (replies[0]["reason"], replies[1]["outcome"]) == ("untrained", "new")


def test_two_processes_start_one_model_and_lose_no_lesson():
    command = [sys.executable, "-m", "textnb", "pipe"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as other:
        for process in one, other:
            process.stdin.write(b'{"op": "classify", "text": "hi"}\n')
            process.stdin.flush()
            process.stdout.readline()
        for process, label in (one, "a"), (other, "b"):
            for n in range(20):
                process.stdin.write(
                    b'{"op": "learn", "text": "%s%dx", "label": "%s"}\n'
                    % ((label.encode(), n, label.encode()))
                )
            process.stdin.close()
        assert b"error" not in one.stdout.read() + other.stdout.read()
    assert sizes() == {"a": 20, "b": 20}


def test_a_page_that_breaks_its_reader_ends_no_run(monkeypatch):
    write("t.csv", TABLE), write("in/a.html", "<html><p>win</p>"), write("in/b.txt", "win")
    run("train", "t.csv")
    monkeypatch.setattr("textnb.features.featurizer.Featurizer.read", lambda *_: 1 / 0)
    result = run("classify", "in", code=1)
    assert "in/a.html: cannot be read" in result.stderr
    assert result.stdout.startswith("in/b.txt\tspam")
