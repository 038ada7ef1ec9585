"""The columns that a model remembers, fields from columns, and learning from a labelled table."""

from dataclasses import replace
from pathlib import Path

import pytest
from sources.reading import as_csv, corpus, write
from support import assert_same_model, facts, records, run

from textnb import Classifier
from textnb.model.shared import SharedModel

TICKETS = """id,subject,body,label
1,refund please,see subject,refund
2,app crash,see subject,bug
3,refund now,see above,refund
4,crash again,see above,bug
"""
NOTES = "Notiz,Art,text,member\nwin cash,spam,x,new\nlunch soon,ham,x,old\nwin more,spam,x,\n"


pytestmark = pytest.mark.usefixtures("here")


def words(content, *options):
    return [record["words"] for record in records("tokenize", write(Path("new.csv"), content), *options)]


def test_subject_and_body_both_count():
    run("train", write(Path("a.csv"), TICKETS))
    assert [record["label"] for record in records("classify", "a.csv")] == ["refund", "bug"] * 2


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("内容,标题,类别\n正文,题目,a\n", "题目\n正文"),
        (
            "subject,details,link,label\nhi,a longer story,http://example.com/a/long/path,a\n",
            "hi\na longer story",
        ),
        ("title,text,subject,label\none,body,news,a\ntwo,body,news,a\n", "one\nbody"),
        ("subject,body,team\nhi,there,a\n", "hi\nthere"),
        ("subject,text\nmaths,sums\nmaths,roots\n", "sums"),
    ],
)
def test_which_title_goes_with_which_body(content, text):
    assert corpus(write(Path("a.csv"), content)).texts[0] == text


def test_a_model_of_format_1_reads_no_subject():
    run("train", write(Path("a.csv"), TICKETS))
    model = SharedModel.load("textnb.model").current()
    SharedModel(replace(model, format=1)).save("textnb.model")
    assert words(TICKETS)[0] == ["see", "subject"]


@pytest.mark.parametrize("command", [["train"], ["learn", "--corpus"]])
def test_the_other_commands_use_the_columns_that_a_model_began_with(command):
    run(*command, write(Path("a.csv"), NOTES), "--text-column", "Notiz", "--label-column", "Art")
    assert facts("evaluate", "a.csv")["accuracy"] == 1
    assert words("text,NOTIZ\nx,win\n") == words("Notiz\nwin\n") == words("text\nwin\n") == [["win"]]
    assert words("text,Notiz\nx,win\n", "--text-column", "text") == [["x"]]
    assert "learn --corpus a.csv" in run("learn", "spam", "a.csv", code=1).stderr


def test_a_first_lesson_from_a_table_sets_the_columns():
    run("learn", "spam", write(Path("a.csv"), NOTES), "--text-column", "Notiz")
    assert words("text,Notiz\nx,win\n") == [["win"]]


def test_settings_in_yaml_are_a_document_and_no_labelled_table():
    assert len(records("learn", "config", write(Path("a.yml"), "hosts: [one, two]\nports: [80]\n"))) == 1


def test_numbered_columns_hold_for_a_table_of_the_same_width():
    rows = "1,cup,the home side won\n2,shares,markets fell again\n" * 3
    run("train", write(Path("a.csv"), rows), "--label-column", "1", "--text-column", "2")
    assert words(rows)[0] == ["cup"]
    assert words("good night\n") == [["good", "night"]]


def test_a_field_column_is_remembered_and_an_empty_cell_is_no_field():
    columns = {"text_columns": ("Notiz",), "label_column": "Art", "field_columns": ("4",)}
    documents = corpus(write(Path("a.csv"), NOTES), **columns).documents
    assert [document.fields for document in documents] == [(("member", "new"),), (("member", "old"),), ()]
    run("train", "a.csv", "--text-column", "Notiz", "--label-column", "Art", "--field-column", "member")
    assert words("Member,Notiz\nnew,hi\n") == [["hi", "member:new"]]
    assert "knows the fields 'member'" in run("classify", write(Path("b.csv"), "Notiz\nhi\n")).stderr
    assert (
        "also named" in run("train", "a.csv", "--text-column", "3", "--field-column", "text", code=1).stderr
    )


def test_a_field_column_is_a_key_of_the_mapping_in_python():
    rows = [("hi all", "new", "spam"), ("hi you", "old", "ham"), ("lunch", "", "ham")]
    run(
        "train",
        write(Path("a.csv"), as_csv([("text", "member", "label"), *rows])),
        "--field-column",
        "member",
    )
    mappings = [{"text": text, "member": member} for text, member, _ in rows]
    expected = Classifier().fit(mappings, [label for *_, label in rows])
    assert_same_model(Classifier.load("textnb.model"), expected, mappings)
    assert [record["probability"] for record in records("classify", "a.csv")] == pytest.approx(
        [prediction.probability for prediction in expected.classify_many(mappings)]
    )


def results(*arguments):
    return [record["result"] for record in records("learn", "--corpus", *arguments)]


def test_a_sheet_can_be_given_again():
    run("train", write(Path("a.csv"), TICKETS))
    write(Path("a.csv"), TICKETS.replace("above,bug", "above,refund") + "5,slow,very,speed\n6,later,maybe,\n")
    assert results("a.csv") == ["known", "known", "known", "moved", "new"]
    assert results("a.csv") == ["known"] * 5
    assert facts("info")["documents"] == {"bug": 1, "refund": 3, "speed": 1}


def test_of_two_labels_for_one_text_the_last_counts():
    write(Path("a.csv"), "text,label\nlunch,ham\nwin cash,spam\nWIN cash,ham\n")
    assert "a.csv:3: left out, as a.csv:4 has the same text" in run("learn", "--corpus", "a.csv").stderr
    assert results("a.csv") == ["known", "known"]


def test_a_corpus_that_cannot_be_read_teaches_nothing():
    run("learn", "--corpus", write(Path("a.csv"), "text,label\none,a\ntwo,b\nthree,a|b\n"), code=1)
    assert not Path("textnb.model").exists()


@pytest.mark.parametrize(
    "arguments", [["spam", "--corpus", "a.csv"], ["--corpus", "a.csv", "--text", "hi"], []]
)
def test_a_label_or_a_corpus(arguments):
    run("learn", *arguments, code=2)
