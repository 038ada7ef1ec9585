"""Control codes and direction marks in a label stay out of what is written, and the label stays itself."""

import base64
import csv
import re
import unicodedata
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from support import facts, label_sizes, records, run, write_text

from textnb import Classifier
from textnb.tables import BayesianNetwork

# Unicode's Bidi_Control characters.
DIRECTIONS = "".join(map(chr, [0x61C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]))
ODD = f"pri\x00\x1b[2J\x7f\x9b{DIRECTIONS}ze"
PRIZES = [f"win a free cash prize {word}" for word in ("now", "today", "here", "soon", "again", "twice")]
MEALS = [f"lunch with the team {word}" for word in ("now", "today", "here", "soon", "again", "twice")]


def assert_plain(text):
    assert not [c for c in text if c in DIRECTIONS or (unicodedata.category(c) == "Cc" and c not in "\t\n")]


@pytest.fixture(autouse=True)
def model(here):
    Classifier().fit(PRIZES + MEALS, [ODD] * 6 + ["meal"] * 6).save("textnb.model")


@pytest.mark.parametrize("format", ["table", "tsv", "csv", "jsonl"])
def test_records(format):
    for verb in "classify", "explain":
        shown = run(verb, "--text", "win cash", "--format", format).stdout
        assert "pri" in shown
        assert_plain(shown)
    assert records("classify", "--text", "win cash")[0]["label"] == ODD


def test_the_report_and_its_plots():
    rows = [f"{text},{ODD[4:]}" for text in PRIZES + MEALS[:1]] + [f"{text},meal" for text in MEALS]
    write_text("test.csv", "\n".join(["text,label", *rows]))
    assert_plain(run("evaluate", "test.csv", "--report", "report.html").output)
    page = Path("report.html").read_text("utf-8")
    assert r"pri\x00\x1b[2J\x7f\x9b\u061c" in page
    assert_plain(page)
    plots = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r'base64,([^"]+)', page)]
    drawn = "".join(text for plot in plots for text in plot.itertext())
    assert "pri" in drawn
    assert_plain(drawn)


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.xlsx"])
def test_a_written_table_is_read_back_with_the_same_label(name):
    texts = ["win cash", "lunch team", "a free prize"]
    if name == "t.xlsx":
        book = openpyxl.Workbook()
        for text in "text", *texts:
            book.active.append([text])
        book.save(name)
    else:
        write_text(
            name, "\n".join(["text", *texts] if "csv" in name else [f'{{"text": "{t}"}}' for t in texts])
        )
    run("classify", name, "-o", name)
    written = (
        openpyxl.load_workbook(name).active["B2"].value if "xlsx" in name else Path(name).read_text("utf-8")
    )
    assert r"u001b[2J" in written
    assert_plain(written)
    assert "correction" not in run("classify", name, "-o", name).output


def test_a_label_that_is_copied_from_a_written_table_is_the_same_label():
    run("classify", write_text("t.csv", "text\nwin cash\nlunch team\n"), "-o", "t.csv")
    written = [*csv.reader(Path("t.csv").read_text("utf-8").splitlines())][1][1]
    run("learn", written, "--text", "claim it")
    assert label_sizes() == {ODD: 7, "meal": 6}


def test_folders():
    write_text("in/a.txt", "win a free cash prize")
    run("classify", "in", "--copy-to", "out", "--threshold", 0.5)
    (copy,) = Path("out").glob("pri*/a.txt")
    assert_plain(str(copy))


def test_a_network_file_opens_with_the_same_names():
    states = [ODD, "two\nlines", r"\u001b"]
    network = BayesianNetwork.from_tables(
        {ODD: (states, [], [0.5, 0.25, 0.25]), "b": (["x"], [ODD], [[1]] * 3)}
    )
    for name in "n.bif", "n.dot":
        network.save(name)
        assert_plain(Path(name).read_text("utf-8"))
    assert_plain(run("net", "dot", "n.bif").stdout)
    assert facts("net", "query", "n.bif", ODD) == pytest.approx(
        dict(zip(states, [0.5, 0.25, 0.25], strict=True))
    )
