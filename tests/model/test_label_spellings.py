"""One label is one label, however it is spelled and wherever it is given."""

import json

import pytest
from support import facts, label_sizes, records, run, write_text

from textnb import Classifier
from textnb.core.document import Document
from textnb.model.lessons import plan_lesson
from textnb.model.shared import SharedModel

pytestmark = pytest.mark.usefixtures("here")
WIDE, NARROW = "财经（国内）", "财经(国内)"
TEXTS = ["央行下调利率", "主队绝杀对手"]
ALIKE = [(WIDE, NARROW), (NARROW, WIDE), ("1", "1.0"), ("1.0", "1"), (1, "1.0"), ("1", 1)]


def trained(label):
    return Classifier().fit(TEXTS, [label, type(label)(7)])


@pytest.mark.parametrize(
    ("one", "other"), [("01", "1"), ("1.10", "1.1"), ("1e0", "1"), ("10", "1"), ("a", "A")]
)
def test_labels_that_only_look_alike_stay_apart(one, other):
    assert {*Classifier().fit(TEXTS, [one, other]).classes_} == {one, other}


@pytest.mark.parametrize(("first", "second"), ALIKE)
def test_the_library_keeps_the_first_spelling(first, second):
    labels = [*trained(first).classes_]
    assert [*Classifier().fit(TEXTS, [first, second]).classes_] == [first]
    assert trained(first).learn(TEXTS[0], second) == "known"
    assert [*trained(first).partial_fit(["油价下跌"], [second]).classes_] == labels
    assert [*Classifier.merge([trained(first), trained(second)]).classes_] == labels
    assert trained(first).classify(TEXTS[1], loss={(second, "7"): 1e9}).label == first


@pytest.mark.parametrize(("first", "second"), ALIKE)
def test_the_commands_use_the_models_spelling(first, second):
    trained(first).save("textnb.model")
    write_text("test.csv", f"text,label\n{TEXTS[0]},{second}\n{TEXTS[1]},7\n")
    write_text("loss.csv", f"true,decided,loss\n{second},7,1e9\n")
    assert records("learn", second, "--text", TEXTS[0])[0]["result"] == "known"
    assert facts("evaluate", "test.csv")["accuracy"] == 1
    assert records("classify", "--text", "绝杀", "--loss", "loss.csv")[0]["label"] == first


def test_training_respells_no_label():
    write_text("a.csv", f"text,label\n利率,{WIDE}\n银行,1.0\n")
    write_text("b.csv", f"text,label\n油价,{NARROW}\n股市,1\n")
    run("train", "a.csv", "b.csv")
    assert facts("info")["documents"] == {"1.0": 2, WIDE: 2}


def test_workers_may_meet_different_spellings_of_a_label():
    for name, label in ("a.csv", WIDE), ("b.csv", NARROW):
        rows = (f"{TEXTS[0]} {n} {name},{label}\n{TEXTS[1]} {n} {name},x\n" for n in range(9))
        write_text(name, "text,label\n" + "".join(rows))
    run("train", "a.csv", "b.csv", "--refine", "-j", 2)
    assert label_sizes() == {"x": 18, WIDE: 18}


def test_a_model_that_holds_two_spellings_stays_whole(tmp_path):
    path = tmp_path / "old.model"
    trained(WIDE).save(path)
    shared = SharedModel.open(path)
    delta = plan_lesson(shared.current(), [Document("油价下跌")], ("other",))[0]._replace(labels=[NARROW])
    shared._backend.change(lambda model: (delta, None))
    shared.close()
    old = Classifier.load(path)
    assert [*old.classes_] == [*Classifier.merge([old, old]).classes_] == ["7", NARROW, WIDE]
    assert (old.learn("油价下跌", NARROW), old.learn(TEXTS[0], WIDE)) == ("known", "known")


TABLE = "text,label\nwin cash,spam\nfree prize,spam\nlunch now,ham\nsee you soon,ham\n"


SPELLINGS = (
    "text,label\nwin cash,SPAM\nwin prize,Spam\nwin money,Spam\nwin now,spam.\nlunch,ham\nnoon,Ham。\n"
)


@pytest.mark.parametrize("flags", [[], ["--refine"], ["--multi-label"]])
def test_spellings_of_a_label_train_as_its_commonest(flags):
    write_text("messy.csv", SPELLINGS)
    write_text(
        "clean.csv", SPELLINGS.replace("SPAM", "Spam").replace("spam.", "Spam").replace("Ham。", "ham")
    )
    assert "'SPAM', 'spam.' are taken for the label 'Spam'" in run("train", "messy.csv", *flags).stderr
    run("train", "clean.csv", "-m", "clean", *flags)
    assert facts("info") == facts("info", "-m", "clean")
    assert label_sizes() == {"Spam": 4, "ham": 2}


def test_spellings_are_joined_across_files_folders_and_workers():
    (
        write_text("c/Spam/1.txt", "win"),
        write_text("c/ham/1.txt", "lunch"),
        write_text("t.csv", TABLE),
        write_text("x.txt", "cash\n"),
    )
    run("train", "c", "SPAM=x.txt", "t.csv", "-j", 2)
    assert label_sizes() == {"ham": 3, "spam": 4}


def test_every_command_spells_a_label_as_the_model_does():
    write_text("t.csv", TABLE), write_text("messy.csv", SPELLINGS), write_text("loss.csv", "HAM,Spam,9\n")
    run("train", "t.csv")
    assert [*facts("evaluate", "messy.csv", "--loss", "loss.csv")["labels"]] == ["ham", "spam"]
    assert [*facts("evaluate", "messy.csv", "--folds", 2)["labels"]] == ["Spam", "ham"]
    run("learn", "SPAM.", "--text", "cheap pills")
    run("learn", "--corpus", "messy.csv")
    run("pipe", input=json.dumps({"op": "learn", "text": "dinner", "label": "HAM"}))
    run("train", "messy.csv", "-m", "other")
    run("merge", "textnb.model", "other", "-o", "both")
    assert label_sizes("-m", "both") == {"ham": 7, "spam": 10}
    run("table", "train", "messy.csv", "-m", "rows")
    assert [*records("table", "classify", "t.csv", "-m", "rows")[0]["probabilities"]] == ["Spam", "ham"]


def test_a_model_from_python_keeps_labels_that_differ_in_case():
    Classifier().fit(["x", "y"], ["a", "A"]).save("textnb.model")
    run("learn", "A", "--text", "z")
    assert label_sizes() == {"A": 2, "a": 1}
