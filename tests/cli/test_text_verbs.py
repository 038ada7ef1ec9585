import csv
import io
import json
import math
from pathlib import Path

import pytest
from rich.cells import cell_len
from support import assert_same_model, facts, records, run, starter

from textnb import Classifier

pytestmark = pytest.mark.usefixtures("here")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


@pytest.fixture
def coin(here):
    """P(spam | "win") is 2/3."""
    run("train", write("coin.csv", "label,text\nspam,win win cash\nham,lunch\n"), "--textbook")


def test_train_makes_the_model_that_the_library_makes_and_says_what_it_chose():
    result = run("train", "starter:topics")
    assert "Chose variant" in result.stdout
    assert "Estimated accuracy" in result.stdout
    assert_same_model(Classifier.load("textnb.model"), Classifier().fit(*starter("topics")))


def test_training_options_reach_the_model():
    lists = [
        "--user-dict",
        write("u.txt", "\ufeff欢迎光临本店 5 n\r\n"),
        "--stop-words",
        write("s.txt", "the\n\n"),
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


def test_classify_writes_a_record_for_each_document_in_order(coin):
    write("docs/b.txt", "lunch"), write("docs/a.txt", "win"), write("rows.csv", "text\ncash\nzzz\n")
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


def test_lines_keep_their_places(coin):
    for source, text in ((["-"], "win\n\nlunch"), ([write("lines.txt", "win\n\nlunch\n")], None)):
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
    (record,) = records("classify", "--text", "win", "--loss", write("loss.csv", loss))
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
    assert cause in run("classify", "--text", "win", "--loss", write("loss.csv", loss), code=1).stderr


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
    run("train", write("c.tsv", "\n".join(["label\ttext", *rows])))
    assert facts("info", "-k", 1)["words"] == {"money": ["股票"], "sport": ["goal"]}
    assert "股票" in run("info").stdout


def test_learn_starts_a_model_then_corrects_and_forgets():
    def result(*command):
        return records(*command, write("note.txt", "win cash"))[0]["result"]

    assert "Started a new model" in run("learn", "ham", "--text", "lunch").stderr
    assert "two labels" in run("info").stdout
    assert [result("learn", label) for label in ("ham", "ham", " spam")] == ["new", "known", "moved"]
    assert records("classify", "note.txt")[0]["label"] == "spam"
    assert [result("forget"), result("forget")] == ["forgotten", "never-learned"]
    assert facts("info")["documents"] == {"ham": 1}


def test_labels_are_converted_to_the_models_type():
    Classifier().fit(["win", "lunch"], [1, 0]).save("textnb.model")
    run("learn", "2", "--text", "发票")
    assert records("classify", "--text", "发票")[0]["label"] == 2
    assert facts("evaluate", write("test.csv", "label,text\n1,win\n0,lunch\n"))["accuracy"] == 1
    assert (
        records("classify", "--text", "win", "--loss", write("l.csv", "0,1,1000000\n2,1,1000000\n"))[0][
            "label"
        ]
        != 1
    )
    assert "all str or all int" in run("learn", "two", "--text", "x", code=1).stderr


def test_train_replaces_neither_lessons_nor_other_files_unless_forced(coin):
    run("train", "coin.csv")
    run("learn", "ham", "--text", "tea")
    run("prune", "--min-count", 1)  # Folding the journal does not hide the lesson.
    for model in ("textnb.model", write("notes.txt", "my notes")):
        before = Path(model).read_bytes()
        assert "--force" in run("train", "coin.csv", "-m", model, code=1).stderr
        assert Path(model).read_bytes() == before
        run("train", "coin.csv", "-m", model, "--force")
        assert facts("info", "-m", model)["documents"] == {"ham": 1, "spam": 1}


def test_a_corpus_that_cannot_be_read_leaves_the_model_alone(coin):
    before = Path("textnb.model").read_bytes()
    for corpus in ("missing.csv", "spam=missing", write("empty.csv", "label,text\n")):
        assert run("train", corpus, code=1).stderr.splitlines()[-1].startswith("Error: ")
    assert Path("textnb.model").read_bytes() == before


def test_merge_and_prune(coin):
    run("train", "starter:spam", "-m", "other")
    assert "textbook" in run("merge", "textnb.model", "other", "-o", "both", code=1).stderr
    run("merge", "textnb.model", "textnb.model", "-o", "both")
    assert facts("info", "-m", "both")["documents"] == {"ham": 2, "spam": 2}
    assert "from 3 to 1 feature." in run("prune").stdout
    assert "pruned" in run("forget", "--text", "lunch", code=1).stderr


def test_a_text_model_reads_the_subject_of_a_mail(coin):
    write("m.eml", "From: a@example.com\nSubject: win\n\nzzz\n")
    assert records("classify", "m.eml")[0]["label"] == "spam"


def test_json_output_is_utf8_without_control_codes():
    run("learn", "a\x9b\u202e好", "--text", "a")
    line = run("classify", "--text", "a", "--format", "jsonl").stdout
    assert line[:-1].isprintable()
    assert json.loads(line)["label"] == Classifier.load("textnb.model").classes_[0]
    assert "好" in line


@pytest.mark.parametrize(("name", "least"), [("news-zh", 0.85), ("newsgroups", 0.81)])
def test_real_files(data, name, least):
    test = data / "text" / name / "test.jsonl"
    run("train", test.with_name("train.jsonl"), "-j", 1)
    truth = [json.loads(line)["label"] for line in test.read_bytes().splitlines()]
    right = [
        record["label"] == label
        for record, label in zip(records("classify", test, "-j", 1), truth, strict=True)
    ]
    assert sum(right) >= least * len(right)
    assert Path("textnb.model").stat().st_size < 40e6


def test_learn_points_out_a_new_label_and_refuses_a_table_of_others(coin):
    assert "'spma' is a new label, beside 'ham', 'spam'" in run("learn", "spma", "--text", "a").stderr
    assert "--text-column" in run("learn", "spam", "coin.csv", code=1).stderr
    assert [r["result"] for r in records("learn", "spam", "coin.csv", "--text-column", "text")] == [
        "known",
        "moved",
    ]


def test_prune_refuses_to_leave_nothing(coin):
    assert "none would be left" in run("prune", "--min-count", 3, code=1).stderr


def test_sorting_into_the_input_spares_what_is_sorted(coin):
    write("in/a.txt", "win"), write("in/ham/corrected.txt", "win"), write("in/old/b.txt", "lunch")
    run("classify", "in", "--move-to", "in")
    assert sorted(path.as_posix() for path in Path("in").rglob("*.txt")) == [
        "in/ham/b.txt",
        "in/ham/corrected.txt",
        "in/spam/a.txt",
    ]


def test_mail_stays_in_its_maildir_and_each_unfiled_source_is_named_once(coin):
    for name in ("box/cur/1:2,S", "box/new/2"):
        write(name, "Subject: win\n\nwin")
    errors = run("classify", "box", "coin.csv", "--move-to", "out", code=1).stderr.splitlines()
    assert ["mail sort" in line for line in errors] == [True, False]
    assert not Path("out").exists()
