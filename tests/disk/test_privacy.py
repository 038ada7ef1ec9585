"""What we write is no more open than the least open of its sources."""

import os
import stat
from pathlib import Path

import pytest
from support import run

from textnb import Classifier
from textnb.tables import BayesianNetwork, NaiveBayes

TABLE = "text,label\n" + "my password is hunter2,a\nJane is ill,a\nlunch at noon,b\nsee you,b\n" * 2


@pytest.fixture(autouse=True)
def _usual_umask(here):
    old = os.umask(0o022)
    yield
    os.umask(old)


def write(name, mode, text=TABLE):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    Path(name).chmod(mode)


def mode_of(name):
    return stat.S_IMODE(Path(name).stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("train t.csv -m m", "m"),
        ("train starter:topics a=t.csv -m m", "m"),
        ("train starter:topics --unlabelled t.csv -m m", "m"),
        ("train starter:topics --stop-words t.csv -m m", "m"),
        ("learn --corpus t.csv -m m", "m"),
        ("classify t.csv --corpus starter:topics -o o.csv", "o.csv"),
        ("classify open.csv --corpus t.csv -o o.csv", "o.csv"),
        ("evaluate t.csv --folds 2 --report r.html", "r.html"),
        ("table train t.csv -m m", "m"),
        ("net fit t.csv -o n.bif", "n.bif"),
        ("net fit t.csv -o m", "m"),
    ],
)
def test_an_output_is_as_open_as_its_source(command, output, mode):
    write("t.csv", mode), write("open.csv", 0o644)
    run(*command.split())
    assert mode_of(output) == mode


def test_one_private_file_or_folder_anywhere_in_a_corpus_counts():
    write("c/a/1.txt", 0o644, "win"), write("c/b/deep/1.txt", 0o644, "lunch")
    for n, (path, mode) in enumerate([("c/b/deep/1.txt", 0o600), ("c/b/deep", 0o700), ("c", 0o700)]):
        before = mode_of(path)
        Path(path).chmod(mode)
        run("train", "c", "-m", n)
        Path(path).chmod(before)
        assert mode_of(str(n)) == 0o600


def test_a_closed_folder_counts_only_for_what_leaves_it():
    write("closed/t.csv", 0o644)
    Path("closed").chmod(0o700)
    run("train", "closed/t.csv", "-m", "outside"), run("train", "closed/t.csv", "-m", "closed/inside")
    assert (mode_of("outside"), mode_of("closed/inside")) == (0o600, 0o644)


def test_an_open_model_closes_when_it_learns_private_words_and_says_so():
    write("open.csv", 0o644), write("note.txt", 0o600, "secret")
    run("train", "open.csv")
    run("learn", "a", "--text", "hello"), run("learn", "a", input="piped")
    assert mode_of("textnb.model") == 0o644
    assert "as private as they are" in run("learn", "a", "note.txt").stderr
    assert mode_of("textnb.model") == 0o600


def test_what_is_made_from_a_private_model_is_private():
    write("t.csv", 0o600)
    run("train", "t.csv", "-m", "private"), run("train", "starter:spam", "-m", "open")
    run("merge", "open", "private", "-o", "merged")
    run("evaluate", "starter:topics", "-m", "private", "--report", "r.html")
    write("open.csv", 0o644), run("classify", "open.csv", "-m", "private", "-o", "o.csv")
    Classifier.load("private").save("copy")
    Classifier.merge(map(Classifier.load, ["open", "private"])).save("both")
    NaiveBayes().fit("t.csv").save("rows"), NaiveBayes.load("rows").save("rows2")
    BayesianNetwork().fit("t.csv").save("n.bif"), BayesianNetwork.load("n.bif").save("n.dot")
    made = "merged", "r.html", "o.csv", "copy", "both", "rows", "rows2", "n.bif", "n.dot"
    assert {name: mode_of(name) for name in made} == dict.fromkeys(made, 0o600)
    assert mode_of("open") == 0o644


def test_a_table_that_is_written_onto_itself_keeps_its_permissions():
    write("t.csv", 0o664), write("private.csv", 0o600)
    run("train", "private.csv")
    run("classify", "t.csv", "-o", "t.csv")
    assert mode_of("t.csv") == 0o664
    run("classify", "private.csv", "-o", "o.csv")
    Path("o.csv").chmod(0o644)
    run("classify", "private.csv", "-o", "o.csv")
    assert mode_of("o.csv") == 0o600
