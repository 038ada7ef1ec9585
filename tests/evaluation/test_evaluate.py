import base64
import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from selectolax.lexbor import LexborHTMLParser
from support import facts, records, run, starter, text_set, write_text

from textnb import Classifier
from textnb.core.document import Document
from textnb.core.progress import Progress
from textnb.evaluation.protocols import learning_curve
from textnb.model.settings import Settings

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
    assert {odd, text} <= {cell.text() for cell in page.css("td, .text")}
    plots = [image.attributes["src"].removeprefix("data:image/svg+xml;base64,") for image in page.css("img")]
    assert odd in ElementTree.fromstring(base64.b64decode(plots[0], validate=True)).itertext()
    assert "not a page" in run("evaluate", "test.tsv", "--report", "train.tsv", code=2).stderr


def report(*arguments):
    run(*arguments, "--report", "r.html")
    return LexborHTMLParser(Path("r.html").read_text("utf-8"))


def shown(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


def test_a_mistake_is_shown_with_the_words_that_beat_its_true_label():
    rows = [("win", "spam"), ("win cash", "spam"), ("cash", "bank"), ("lunch", "ham")]
    run("train", table("train.tsv", rows), "--textbook")
    page = report("evaluate", table("test.tsv", [("lunch", "ham"), ("filler " * 99 + "win win cash", "ham")]))
    assert shown(page, "#mistakes li code") == shown(page, "#pairs details code") == ["test.tsv:3"]
    # By hand, spam over ham: 2 ln((3/6) / (1/4)), ln 2 for the prior, and ln((2/6) / (1/4)). Bank is second.
    assert shown(page, "#mistakes mark") == ["win 1.4", "(prior) 0.7", "cash 0.3"]
    assert shown(page, "#pairs summary") == ["ham was called spam 1 time"]
    assert {"trained on4 documents", "variantmultinomial", "textbookyes"} <= {*shown(page, "#settings div")}
    assert not page.css(".warning")
    assert "flatters" in shown(report("evaluate", "train.tsv"), ".warning")[0]


@pytest.mark.parametrize("way", [["--folds", 5], ["--online"], []])
def test_every_way_of_testing_reports_words_suspects_and_a_curve(way):
    rows = [(f"{text} {n}", label) for n in range(20) for text, label in [("win", "spam"), ("lunch", "ham")]]
    run("train", table("train.tsv", rows))
    page = report("evaluate", table("c.tsv", [*rows, ("win now", "ham"), ("lunch 3", "spam")]), *way)
    mistakes = dict(zip(shown(page, "#mistakes li code"), shown(page, "#mistakes li"), strict=True))
    assert "Misled by win " in mistakes["c.tsv:42"]
    assert {*shown(page, "#suspects .about > code")} == {"c.tsv:9", "c.tsv:42", "c.tsv:43"}
    assert "with 33" in shown(page, "#curve p")[0]


def test_a_repeated_word_does_not_clear_its_own_label_in_a_textbook_report():
    rows = [
        (f"{text} {n}", label) for n in range(10) for text, label in [("win cash", "spam"), ("lunch", "ham")]
    ]
    corpus = table("c.tsv", [*rows, ("win cash" + " zork" * 6, "ham")])
    page = report("evaluate", corpus, "--textbook", "--folds", 2)
    assert shown(page, "#suspects .about > code") == ["c.tsv:22"]


def test_the_learning_curve_climbs_to_the_accuracy_by_folds():
    documents = [Document(text, label=label) for text, label in zip(*starter("topics"), strict=True)]
    curve = learning_curve(documents, Settings(tune=False), Progress())
    assert [(point.documents, point.tested) for point in curve] == [
        (n, 426) for n in (10, 21, 42, 85, 170, 340)
    ]
    assert [point.right for point in curve] == sorted(point.right for point in curve)
    accuracy = facts("evaluate", "starter:topics", "--folds", 5, "--no-tune")["accuracy"]
    # Four of the folds have one more document to train on than the curve takes.
    assert curve[-1].right / 426 == pytest.approx(accuracy, abs=0.003)


def test_a_report_of_rows_has_their_mistakes_and_settings():
    Path("t.csv").write_text("colour,ripe\n" + "green,no\nred,yes\n" * 5 + "red,no\n")
    page = report("table", "evaluate", "t.csv", "--folds", 2)
    assert (shown(page, "#mistakes li code"), shown(page, "#mistakes .text")) == (["t.csv:12"], ["red"])
    assert "methodnaive" in shown(page, "#settings div")


def test_explain_takes_the_id_of_a_row_a_line_or_a_message():
    run("train", table("c.tsv", [("win cash", "spam"), ("lunch", "ham")]))
    Path("a:b.csv").write_text('text\n"two\nlines"\nwin\n')
    Path("lines.txt").write_text("win\nlunch\n")
    Path("c.tsv:2").write_text("lunch")
    Path("box.mbox").write_text(
        "".join(f"From a Mon Jan  1 00:00:00 2024\nSubject: {s}\n\nhi\n\n" for s in ("lunch", "win"))
    )
    ids = ["a:b.csv:4", "c.tsv:2", "lines.txt:2", records("classify", "box.mbox")[1]["id"], "c.tsv:3"]
    found = records("explain", *ids, "starter:spam:2", "--text", "win")
    assert [record["id"] for record in found] == [*ids, "starter:spam:2", "text:1"]
    assert [record["best"] for record in found[:5]] == ["spam", "ham", "ham", "spam", "ham"]
    assert found[0]["evidence"] == found[-1]["evidence"]
    errors = run("explain", "a:b.csv:3", "c.tsv:1", "gone.csv:2", code=1).stderr
    assert (errors.count("no document starts there"), errors.count("gone.csv: no such")) == (2, 1)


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


@pytest.mark.slow
def test_audit_finds_flipped_labels(data):
    texts, labels = text_set(data, "news-zh", "train")
    chance, names = random.Random(0), sorted({*labels})
    flipped = chance.sample(range(len(texts)), len(texts) // 50)
    for n in flipped:
        labels[n] = chance.choice([name for name in names if name != labels[n]])
    rows = (json.dumps({"text": text, "label": label}) for text, label in zip(texts, labels, strict=True))
    top = records("audit", write_text("c.jsonl", "\n".join(rows)), "-k", len(texts) // 25)
    assert len({record["id"] for record in top} & {f"c.jsonl:{n + 1}" for n in flipped}) >= 0.8 * len(flipped)
