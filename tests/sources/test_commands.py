"""Reading and sorting files, through the real commands."""

import csv
import gzip
import json
import os
import random
import subprocess
import sys

import pytest
from sources.reading import ROWS, as_csv, write
from support import facts, records, run

SPAM, HAM = "恭喜您中奖了", "明天下午开会"


def run_apart(*arguments, setup="", **environment):
    program = f"{setup}\nfrom textnb.cli import main; main()"
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)


def learned(*arguments):
    """All that `info` tells of a model trained on this corpus."""
    run("train", *arguments)
    return facts("info")


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture(autouse=True)
def trained(here):
    return learned(write(here / "sms.csv", as_csv([("label", "text"), *ROWS])))


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    monkeypatch.setattr("textnb.disk.moving.SETTLE_SECONDS", 0)
    for name, text in {"a.txt": SPAM, "b.txt": HAM, "c.txt": "zzz"}.items():
        write(tmp_path / "inbox" / name, text)
    return tmp_path / "inbox"


def test_named_columns_and_encoding_give_the_same_model(tmp_path, trained):
    rows = [("备注", "甲", "乙"), *(("none", *row) for row in ROWS)]
    write(tmp_path / "b.csv", as_csv(rows, ";"), "utf-16-le")
    assert "--encoding" in run("train", "b.csv", code=1).stderr
    assert "'备注', '甲', '乙'" in run("train", "b.csv", "--encoding", "utf-16le", code=1).stderr
    assert (
        learned("b.csv", "--encoding", "utf-16le", "--text-column", "乙", "--label-column", "甲") == trained
    )


def test_train_says_what_it_took_and_warns_with_the_place(tmp_path):
    write(tmp_path / "b.csv", "class,message\nspam,win\nham,lunch\nSpam,cash\n,lost\n")
    said = run("train", "b.csv").stderr
    assert "text from column 'message', label from column 'class'" in said
    assert "'Spam' is taken for the label 'spam'" in said
    assert "b.csv:5: the row has no label" in said


def test_a_refused_corpus_leaves_the_old_model(tmp_path, trained):
    write(tmp_path / "b.txt", "__label__a one\n__label__a __label__b two\n")
    assert "b.txt:2: the row has several labels" in run("train", "b.txt", code=1).stderr
    assert facts("info") == trained


@pytest.mark.slow
def test_gbk_folders_give_the_same_model_in_each_encoding(data, tmp_path):
    folder = data / "articles/gbk-folders"
    expected = learned(folder)
    assert sum(expected["documents"].values()) == 61
    for encoding in "utf-8", "utf-16", "gb18030":
        for path in folder.glob("*/*"):
            text = path.read_bytes().decode("gb18030", "replace")
            write(tmp_path / encoding / path.relative_to(folder), text, encoding)
        assert learned(encoding) == expected


def test_the_batch_goes_on_after_a_binary_file_and_the_exit_code_tells(inbox):
    write(inbox / "a2.png", bytes(range(256)))
    assert [record["label"] for record in records("classify", "inbox", code=1)] == ["spam", "ham", None]


def test_chinese_names_and_output_under_an_ascii_locale(tmp_path):
    write(tmp_path / "语料.csv", f"甲,乙\n垃圾,{SPAM}\n正常,{HAM}\n")
    write(tmp_path / "信.txt", SPAM)
    arguments = ["classify", "信.txt", "--corpus", "语料.csv", "--label-column", "甲", "--copy-to", "分好"]
    result = run_apart(*arguments, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert result.stdout.startswith("信.txt\t垃圾\t"), result.stderr
    assert files_in(tmp_path / "分好") == ["垃圾/信.txt"]


@pytest.mark.parametrize(
    ("flag", "left"), [("--copy-to", ["a.txt", "b.txt", "c.txt"]), ("--move-to", ["c.txt"])]
)
def test_sorting_overwrites_nothing_and_leaves_unsure_files(tmp_path, inbox, flag, left):
    older = write(tmp_path / "out/spam/a.txt", "older")
    before = files_in(tmp_path)
    planned = records("classify", "inbox", flag, "out", "--dry-run")
    assert files_in(tmp_path) == before
    assert records("classify", "inbox", flag, "out") == planned
    assert [record["to"] for record in planned] == ["out/spam/a (2).txt", "out/ham/b.txt", None]
    assert files_in(tmp_path / "out") == ["ham/b.txt", "spam/a (2).txt", "spam/a.txt"]
    assert files_in(inbox) == left
    assert older.read_text() == "older"


def test_no_label_leads_out_of_the_folder(tmp_path, inbox):
    write(tmp_path / "b.csv", f"label,text\n../up,{SPAM}\n..,{HAM}\n")
    run("classify", "inbox", "--corpus", "b.csv", "--move-to", "out/in")
    assert files_in(tmp_path / "out") == ["in/%2E%2E/b.txt", "in/%2E.%2Fup/a.txt"]


def test_output_stays_text(tmp_path):
    name = "=SUM(1)\t\n\x1b[31m.txt"
    write(tmp_path / name, SPAM)
    write(tmp_path / "b.csv", f"label,text\n@spam\x1b[2J,{SPAM}\nham,{HAM}\n")
    arguments = name, "--corpus", "b.csv"
    output = {f: run("classify", *arguments, "--format", f).stdout for f in ("table", "tsv", "csv", "jsonl")}
    assert "\x1b" not in "".join(output.values())
    assert (output["tsv"].count("\n"), output["tsv"].count("\t")) == (1, 6)
    _, row = csv.reader(output["csv"].splitlines())
    assert (row[0][:2], row[1][:2]) == ("'=", "'@")
    assert json.loads(output["jsonl"])["id"] == name
    assert "\x1b" not in run("classify", "gone\x1b[2J", code=1).stderr


NESTED = "".join(f"Content-Type: multipart/mixed; boundary=b{n}\n\n--b{n}\n" for n in range(1500))
EXTREMES = {
    "huge.txt": (lambda: b"many words " * 4_600_000, "over the limit"),
    "word.txt": (lambda: b"a" * 5_000_000, None),
    "empty.txt": (lambda: b"", None),
    "noise.bin": (lambda: random.Random(0).randbytes(100_000), "binary"),
    "bomb.csv.gz": (lambda: gzip.compress(b"a" * 10_000_000) * 1000, "over the limit"),
    "nested.eml": (lambda: f"From: li@example.com\n{NESTED}\nhello\n", "nested"),
}


def test_extreme_files_get_an_answer_or_a_refusal_in_1_gb(tmp_path):
    for name, (content, _) in EXTREMES.items():
        write(tmp_path / name, content())
    cap = "import resource; resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))"
    result = run_apart("classify", *EXTREMES, setup=cap, OPENBLAS_NUM_THREADS="1")
    assert result.returncode == 1
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == [
        "word.txt",
        "empty.txt",
        "nested.eml",
    ]
    refused = [(name, cause) for name, (_, cause) in EXTREMES.items() if cause]
    for line, (name, cause) in zip(result.stderr.splitlines(), refused, strict=True):
        assert line.startswith(f"{'Warning' if name == 'nested.eml' else 'Error'}: {name}")
        assert cause in line


def test_the_starter_table_needs_no_checkout(tmp_path):
    run("table", "train", "starter:watermelon", "--ignore", "编号", "-m", tmp_path / "m")
    assert "好瓜" in run("net", "fit", "starter:watermelon", "--ignore", "编号").stdout
