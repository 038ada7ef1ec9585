"""`textnb classify` on files, folders and lines."""

from pathlib import Path

import pytest
from support import records, run, write_text

pytestmark = pytest.mark.usefixtures("here")


def test_classify_writes_a_record_for_each_document_in_order(coin):
    (
        write_text("docs/b.txt", "lunch"),
        write_text("docs/a.txt", "win"),
        write_text("rows.csv", "text\ncash\nzzz\n"),
    )
    found = records("classify", "docs", "-", "rows.csv", "--text", "win", "-k", 1, input="lunch")
    ids = [str(Path("docs/a.txt")), str(Path("docs/b.txt")), "-", "rows.csv:2", "rows.csv:3", "text:1"]
    assert [record["id"] for record in found] == ids
    assert [record["label"] for record in found] == ["spam", "ham", "ham", "spam", None, "spam"]
    probability = pytest.approx(2 / 3)
    assert found[-1] == {
        "id": "text:1",
        "label": "spam",
        "best": "spam",
        "probability": probability,
        "known": 1,
        "reason": None,
        "probabilities": {"spam": probability},
    }


def test_lines_keep_their_places(coin):
    for source, text in ((["-"], "win\n\nlunch"), ([write_text("lines.txt", "win\n\nlunch\n")], None)):
        assert [r["label"] for r in records("classify", "--lines", *source, input=text)] == [
            "spam",
            None,
            "ham",
        ]


def test_lazy_learning_writes_no_model_and_says_nothing():
    result = run("classify", "--corpus", "starter:spam", "--text", "恭喜您中奖了")
    assert (result.stdout.split("\t")[1], result.stderr, [*Path().iterdir()]) == ("spam", "", [])


@pytest.mark.parametrize(
    "loss",
    [
        "true,decided,loss\nham,spam,9\n",
        "ham,spam,9\n",
        "loss;true;decided\r\n2,5;ham;spam\r\n",
        "ham,spam,9\nspam,ham,1",
    ],
)
def test_a_loss_file_changes_the_decision(coin, loss):
    (record,) = records("classify", "--text", "win", "--loss", write_text("loss.csv", loss))
    assert (record["label"], record["best"]) == ("ham", "spam")


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        ("hm,spam,9\n", "'hm'"),
        ("a,b\n", "three columns"),
        ("true,decided,loss\nham,spam,high\n", "loss.csv:2"),
    ],
)
def test_a_bad_loss_file_names_its_fault(coin, loss, cause):
    assert cause in run("classify", "--text", "win", "--loss", write_text("loss.csv", loss), code=1).stderr


def test_a_text_model_reads_the_subject_of_a_mail(coin):
    write_text("m.eml", "From: a@example.com\nSubject: win\n\nzzz\n")
    assert records("classify", "m.eml")[0]["label"] == "spam"


def test_sorting_into_the_input_spares_what_is_sorted(coin):
    (
        write_text("in/a.txt", "win"),
        write_text("in/ham/corrected.txt", "win"),
        write_text("in/old/b.txt", "lunch"),
    )
    run("classify", "in", "--move-to", "in")
    assert sorted(path.as_posix() for path in Path("in").rglob("*.txt")) == [
        "in/ham/b.txt",
        "in/ham/corrected.txt",
        "in/spam/a.txt",
    ]


def test_mail_stays_in_its_maildir_and_each_unfiled_source_is_named_once(coin):
    for name in ("box/cur/1:2,S", "box/new/2"):
        write_text(name, "Subject: win\n\nwin")
    errors = run("classify", "box", "coin.csv", "--move-to", "out", code=1).stderr.splitlines()
    assert ["mail sort" in line for line in errors] == [True, False]
    assert not Path("out").exists()


def test_a_page_that_breaks_its_reader_ends_no_run(coin, monkeypatch):
    write_text("in/a.html", "<html><p>win</p>"), write_text("in/b.txt", "win")
    monkeypatch.setattr("textnb.features.featurizer.Featurizer.read", lambda *_: 1 / 0)
    result = run("classify", "in", code=1)
    assert "in/a.html: cannot be read" in result.stderr
    assert result.stdout.startswith("in/b.txt\tspam")
