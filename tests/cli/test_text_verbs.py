"""How the commands for text take their arguments and print their results."""

import csv
import io
import json
import math
from pathlib import Path

import pytest
from rich.cells import cell_len
from support import facts, records, run, write_text

from textnb import Classifier

pytestmark = pytest.mark.usefixtures("here")


def test_the_model_is_named_by_flag_then_environment_then_folder(coin):
    run("train", "starter:topics", env={"TEXTNB_MODEL": "topics.model"})
    assert facts("info")["documents"] == {"ham": 1, "spam": 1}
    assert "spam" not in facts("info", env={"TEXTNB_MODEL": "topics.model"})["documents"]
    assert "spam" in facts("info", "-m", "textnb.model", env={"TEXTNB_MODEL": "topics.model"})["documents"]


@pytest.mark.parametrize("verb", ["classify", "explain", "forget", "tokenize"])
def test_a_missing_model_is_an_error(verb):
    assert "no model at nowhere" in run(verb, "--text", "a", "-m", "nowhere", code=1).stderr
    assert not any(Path().iterdir())


@pytest.mark.parametrize(
    "arguments",
    [
        "train starter:spam --alpha 0",
        "train starter:spam --alpha nan",
        "train starter:spam --textbook --refine",
        "classify --text a --threshold 90",
        "classify --text a --corpus starter:spam -m m",
        "classify --text a --dry-run",
        "evaluate starter:spam --folds 2 --online",
        "evaluate starter:spam --refine",
        "nonsense",
    ],
)
def test_misuse_exits_with_2(arguments):
    assert run(*arguments.split(), code=2).stdout == ""


def test_each_format_holds_the_same_record(coin):
    cells = ["text:1", "", "spam", "0.666667", "1", "low-probability", '{"spam": 0.666667, "ham": 0.333333}']
    command = ["classify", "--text", "win", "--threshold", 0.7]
    assert run(*command).stdout == "\t".join(cells) + "\n"
    assert [*csv.reader(io.StringIO(run(*command, "--format", "csv").stdout))] == [
        [*records(*command)[0]],
        cells,
    ]
    assert "unsure (low-probability)" in run(*command, "--format", "table").stdout


def test_a_table_aligns_chinese_and_shows_markup_as_it_is():
    run("learn", "体育新闻", "--text", "a"), run("learn", "[red]x", "--text", "b")
    lines = run("classify", "--text", "a", "--text", "b", "--format", "table").stdout.splitlines()
    assert "[red]x" in lines[2]
    assert len({cell_len(line[:-1]) for line in lines[1:]}) == 1


def test_explain_adds_up_however_few_terms_are_shown():
    run("train", "starter:spam")
    text = "恭喜您中奖了, click here to claim"
    (record,), (short,) = records("explain", "--text", text), records("explain", "--text", text, "-k", 2)
    p = records("classify", "--text", text)[0]["probabilities"]
    assert len(short["evidence"]) == 3 < len(record["evidence"])
    for evidence in (record["evidence"], short["evidence"]):
        assert sum(weight for _, weight in evidence) == pytest.approx(math.log(p["spam"] / p["ham"]))
    assert "spam over ham" in run("explain", "--text", text, "--format", "table").stdout


def test_tokenize_needs_no_model():
    assert run("tokenize", "--text", "ＦＲＥＥ發票!").stdout == "text:1\tfree 发票 !\n"


def test_info_shows_telling_words():
    rows = [f"sport\tthe goal , {n}\nmoney\tthe 股票 , {n}" for n in range(5)]
    run("train", write_text("c.tsv", "\n".join(["label\ttext", *rows])))
    assert facts("info", "-k", 1)["words"] == {"money": ["股票"], "sport": ["goal"]}
    assert "股票" in run("info").stdout


def test_json_output_is_utf8_without_control_codes():
    run("learn", "a\x9b\u202e好", "--text", "a")
    line = run("classify", "--text", "a", "--format", "jsonl").stdout
    assert line[:-1].isprintable()
    assert json.loads(line)["label"] == Classifier.load("textnb.model").classes_[0]
    assert "好" in line
