"""`textnb train`: the model that it makes, and what it must not replace."""

import json
from pathlib import Path

import pytest
from support import assert_same_model, facts, label_sizes, records, run, starter, write_text

from textnb import Classifier

pytestmark = pytest.mark.usefixtures("here")


def test_train_makes_the_model_that_the_library_makes_and_says_what_it_chose():
    result = run("train", "starter:topics")
    assert "Chose variant" in result.stdout
    assert "Estimated accuracy" in result.stdout
    assert_same_model(Classifier.load("textnb.model"), Classifier().fit(*starter("topics")))


def test_training_options_reach_the_model():
    lists = [
        "--user-dict",
        write_text("u.txt", "\ufeff欢迎光临本店 5 n\r\n"),
        "--stop-words",
        write_text("s.txt", "the\n\n"),
    ]
    run(
        "train",
        "starter:spam",
        "--variant",
        "bernoulli",
        "--alpha",
        1,
        "--prior",
        "uniform",
        "--no-tune",
        *lists,
    )
    Path("u.txt").unlink()
    settings = facts("info")["settings"]
    assert [settings[name] for name in ("variant", "alpha", "prior", "tune")] == [
        "bernoulli",
        1,
        "uniform",
        False,
    ]
    assert records("tokenize", "--text", "The 欢迎光临本店") == [{"id": "text:1", "words": ["欢迎光临本店"]}]


def test_train_replaces_neither_lessons_nor_other_files_unless_forced(coin):
    run("train", "coin.csv")
    run("learn", "ham", "--text", "tea")
    run("prune", "--min-count", 1)  # Folding the journal does not hide the lesson.
    for model in ("textnb.model", write_text("notes.txt", "my notes")):
        before = Path(model).read_bytes()
        assert "--force" in run("train", "coin.csv", "-m", model, code=1).stderr
        assert Path(model).read_bytes() == before
        run("train", "coin.csv", "-m", model, "--force")
        assert facts("info", "-m", model)["documents"] == {"ham": 1, "spam": 1}


def test_a_corpus_that_cannot_be_read_leaves_the_model_alone(coin):
    before = Path("textnb.model").read_bytes()
    for corpus in ("missing.csv", "spam=missing", write_text("empty.csv", "label,text\n")):
        assert run("train", corpus, code=1).stderr.splitlines()[-1].startswith("Error: ")
    assert Path("textnb.model").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "least"), [("news-zh", 0.85), pytest.param("newsgroups", 0.81, marks=pytest.mark.slow)]
)
@pytest.mark.slow
def test_a_model_of_real_files_is_small_and_as_accurate_as_estimated(data, name, least):
    test = data / "text" / name / "test.jsonl"
    run("train", test.with_name("train.jsonl"), "-j", 1)
    truth = [json.loads(line)["label"] for line in test.read_bytes().splitlines()]
    right = [
        record["label"] == label
        for record, label in zip(records("classify", test, "-j", 1), truth, strict=True)
    ]
    assert sum(right) >= least * len(right)
    assert facts("info")["estimated_accuracy"] == pytest.approx(sum(right) / len(right), abs=0.05)
    assert Path("textnb.model").stat().st_size < 40e6


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_a_training_that_fails_replaces_no_model(flags):
    write_text("c/a/1.txt", "win"), write_text("c/b/1.txt", "lunch"), write_text("c/b/2.txt", "noon")
    run("train", "c")
    before = Path("textnb.model").read_bytes()
    write_text("c/b/2.txt", "\0" * 500)
    assert "textnb.model is left as it was" in run("train", "c", *flags, code=1).stderr
    assert Path("textnb.model").read_bytes() == before
    run("train", "c", "-m", "new", code=1)
    assert label_sizes("-m", "new") == {"a": 1, "b": 1}
