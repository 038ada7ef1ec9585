import base64
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from selectolax.lexbor import LexborHTMLParser
from support import facts, records, run, starter

from textnb import Classifier

pytestmark = pytest.mark.usefixtures("here")


def table(name, rows):
    Path(name).write_text("label\ttext\n" + "".join(f"{label}\t{text}\n" for text, label in rows), "utf-8")
    return name


def test_a_saved_model_is_judged_by_its_probabilities_not_by_what_it_was_taught():
    run("train", table("train.tsv", [(f"cheap pills {n}", "spam") for n in range(30)] + [("lunch", "ham")]))
    run("learn", "ham", "--text", "cheap pills")
    test = table(
        "test.tsv", [("cheap pills", "ham"), ("lunch", "ham"), ("pills", "spam"), ("pills 1", "eggs")]
    )
    figures = facts("evaluate", test)
    assert (figures["accuracy"], figures["confusion"]["ham"]) == (0.5, {"ham": 1, "spam": 1})
    result = run("evaluate", test)
    assert "Accuracy 50.0% on 4 documents" in result.stdout
    assert "'eggs'" in result.stderr
    assert "flatters" not in result.stderr
    assert "flatters" in run("evaluate", "train.tsv").stderr


@pytest.mark.parametrize("way", [["--folds", "4"], ["--online"]])
def test_no_document_is_tested_on_a_model_that_has_seen_it(way):
    chance = random.Random(0)
    corpus = table("noise.tsv", [(f"w{n} x{n} y{n}", chance.choice("ab")) for n in range(200)])
    figures = facts("evaluate", corpus, *way, "--no-char-ngrams")
    assert (figures["documents"], figures["decisions"]["answered"]) == (200, 0)


def test_folds_are_seeded_and_the_same_in_any_number_of_jobs():
    command = ["evaluate", "starter:topics", "--folds", 3]
    assert facts(*command, "-j", 1) == facts(*command, "-j", 2) != facts(*command, "--seed", 1)


def test_online_is_classify_then_learn():
    rows, clf, right = [*zip(*starter("spam"), strict=True)], Classifier(), 0
    random.Random(0).shuffle(rows)
    for text, label in rows[:150]:
        right += clf.classify(text).best == label
        clf.learn(text, label)
    Path("loss.csv").write_text("ham,spam,9\n")
    assert (
        facts("evaluate", table("c.tsv", rows[:150]), "--online", "--loss", "loss.csv")["accuracy"]
        == right / 150
    )


@pytest.mark.parametrize(("name", "head"), [("odd.txt", ""), ("odd.csv", "text\n")])
def test_out_of_scope_documents_are_counted_at_each_threshold(name, head):
    run("train", table("c.tsv", [("win cash", "spam"), ("lunch", "ham")]))
    Path(name).write_text(f"{head}zzz\nqqq\nxxx\nwin cash\n")
    assert facts("evaluate", "c.tsv", "--out-of-scope", name)["thresholds"][0]["turned_away"] == 0.75
    assert "turned away" in run("evaluate", "c.tsv", "--out-of-scope", name).stdout


def test_the_report_stands_alone_and_keeps_text_as_text():
    odd, text = "<b>$体育_$</b>", "<script>alert(1)</script> win"
    run("train", table("train.tsv", [("win", "spam"), ("lunch", odd)]))
    run("evaluate", table("test.tsv", [(text, odd), ("win", "spam")]), "--report", "r.html")
    page = LexborHTMLParser(Path("r.html").read_text("utf-8"))
    assert not page.css("script, b, link, a")
    assert {odd, text} <= {cell.text() for cell in page.css("td")}
    plots = [image.attributes["src"].removeprefix("data:image/svg+xml;base64,") for image in page.css("img")]
    assert odd in ElementTree.fromstring(base64.b64decode(plots[2], validate=True)).itertext()
    assert "not a page" in run("evaluate", "test.tsv", "--report", "train.tsv", code=2).stderr


def test_audit_lists_mislabelled_rows_and_duplicates_by_place():
    rows = [(f"win cash prize {n}", "spam") for n in range(9)] + [
        (f"lunch at noon {n}", "ham") for n in range(9)
    ]
    rows += [("win a cash prize", "ham"), ("Hello there", "ham"), ("hello  THERE", "spam"), ("alone", "rare")]
    found = {record["id"]: record for record in records("audit", table("c.tsv", rows))}
    assert {id: record["conflict"] for id, record in found.items()} == {
        "c.tsv:20": None,
        "c.tsv:21": "c.tsv:22",
        "c.tsv:22": "c.tsv:21",
    }
    assert found["c.tsv:20"]["suggested"] == "spam"
