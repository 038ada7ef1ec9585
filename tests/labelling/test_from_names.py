"""--names, for `classify`, `train` and `label`."""

import csv
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import facts, records, run
from tickets import NAMES, tickets

from textnb.cli import main
from textnb.core.progress import Progress
from textnb.labelling.sitting import Labelling, LabelOptions
from textnb.model.settings import Settings
from textnb.sources.options import ReadOptions

TEXTS, LABELS = tickets()
TYPED = "refund, delivery, lost card"


@pytest.fixture(autouse=True)
def sheet(here):
    write("t.csv", [{"id": n, "text": text} for n, text in enumerate(TEXTS)])


def write(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*rows[0]])
        writer.writeheader()
        writer.writerows(rows)


def rows_of(name):
    return [*csv.DictReader(Path(name).read_text("utf-8-sig").splitlines())]


def share_right(name="out.csv", labels=LABELS):
    return sum(row["textnb_label"] == label for row, label in zip(rows_of(name), labels, strict=True)) / 120


@pytest.mark.parametrize(
    "names",
    [
        [TYPED],
        ["refund，delivery、lost card，"],
        ["refund, Refund., delivery, lost card, refund"],
        ["refund", "delivery;lost card"],
        ["refund: money, owed; delivery; lost card"],
        ["@names.txt"],
    ],
)
def test_one_command_labels_a_sheet_and_claims_no_accuracy(names):
    Path("names.txt").write_bytes(
        "refund：money, owed\r\n\r\ndelivery\r\nlost card: stolen\r\n".encode("utf-8-sig")
    )
    said = run("classify", "t.csv", "-o", "out.csv", *(f"--names={each}" for each in names)).stderr
    assert share_right() > 0.9
    assert "cannot know how often it is right" in said
    assert "textnb label out.csv -o out.csv --names" in said
    assert "--semantic" in said
    assert [path.name for path in Path().glob("*.model")] == []


@pytest.mark.parametrize("output", ["out.csv", "t.csv"])
def test_a_second_run_changes_nothing_and_then_follows_corrections(output):
    command = "classify", "t.csv", "--names", TYPED, "-o", output
    run(*command)
    first = Path(output).read_bytes()
    run(*command)
    assert Path(output).read_bytes() == first
    rows = rows_of(output)
    stolen = [row for row in rows if "stolen" in row["text"]]
    for row in stolen[:8]:
        row["textnb_label"] = "theft"
    write(output, rows)
    assert "Kept 8 corrections" in run(*command).stdout
    followed = [row["textnb_label"] == "theft" for row in rows_of(output) if "stolen" in row["text"]]
    assert all(followed[:8])
    assert sum(followed[8:]) > len(followed[8:]) / 2
    assert "not among" not in run("train", output, "--names", TYPED).stderr
    assert facts("info")["documents"]["theft"] == 8


def test_labels_that_a_sheet_has_join_the_names_and_give_an_estimate():
    swapped = [{"refund": "delivery", "delivery": "refund"}.get(label, label) for label in LABELS]
    given = ["" if n % 3 else label.title() for n, label in enumerate(swapped)]
    write("t.csv", [{"text": text, "label": label} for text, label in zip(TEXTS, given, strict=True)])
    assert "on 40 held-out documents" in run("classify", "t.csv", "--names", TYPED, "-o", "out.csv").stderr
    assert share_right(labels=swapped) > 0.9
    assert "Estimated accuracy" in run("train", "t.csv", "--names", TYPED).stdout
    assert sum(facts("info")["documents"].values()) == 40


def test_a_column_of_other_categories_is_not_taken_for_labels():
    write("t.csv", [{"text": text, "category": ("web", "phone")[n % 2]} for n, text in enumerate(TEXTS)])
    assert "not among the names" in run("classify", "t.csv", "--names", TYPED, "-o", "out.csv").stderr
    assert share_right() > 0.9
    run("train", "t.csv", "--names", TYPED)
    assert sum(facts("info")["guessed"].values()) == len(TEXTS)


@pytest.mark.parametrize(
    "texts",
    [["t.csv"], ["t.txt"], ["folder"], ["--unlabelled", "t.csv"], ["t.csv", "--unlabelled", "t.csv"]],
)
def test_train_saves_a_model_of_texts_with_no_labels(texts):
    Path("t.txt").write_text("\n".join(TEXTS))
    Path("folder").mkdir()
    for n, text in enumerate(TEXTS):
        Path(f"folder/{n}.txt").write_text(text)
    assert "Estimated" not in run("train", *texts, "--names", TYPED).output
    about = facts("info")
    assert (about["names"], about["estimated_accuracy"]) == (sorted(NAMES), None)
    assert sum(about["guessed"].values()) == len(TEXTS)
    assert records("classify", "--text", "the courier van")[0]["label"] == "delivery"
    run("learn", "refund", "--text", "the courier van")
    assert records("classify", "--text", "the courier van")[0]["label"] == "refund"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["classify", "t.csv", "--names", "refund"], "at least two"),
        (["classify", "t.csv", "--names", " , "], "no names"),
        (["classify", "t.csv", "--names", "t.csv"], "--names @t.csv"),
        (["classify", "t.csv", "--names", "@missing.txt"], "missing.txt"),
        (["classify", "t.csv", "--names", "refund: money, delivery: van"], "semicolons"),
        (["classify", "t.csv", "--names", TYPED, "-m", "m"], "not both"),
        (["classify", "t.csv", "--semantic"], "--names"),
        (["classify", "-", "--names", TYPED], "read twice"),
        (["train", "t.csv", "--names", TYPED, "--multi-label"], "do not work together"),
        (["train", "gone.csv", "--names", TYPED], "gone.csv"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(arguments, cause):
    assert cause in CliRunner().invoke(main, arguments, catch_exceptions=False).stderr
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_label_starts_from_the_guesses_and_measures_them_on_thirty_rows():
    options = LabelOptions("t.csv", "out.csv", ReadOptions(), Settings(), dict.fromkeys(NAMES, ""))
    sitting, truth, hits = Labelling(options, Progress()), dict(zip(TEXTS, LABELS, strict=True)), []
    assert sitting.labels == NAMES
    for n in range(32):
        assert sitting.measured() == (hits[:30] if n >= 30 else [])
        label = truth[sitting.question.document.text]
        hits.append(label == next(iter(sitting.question.probabilities)))
        sitting.answer(label.upper())
    assert sum(hits[:30]) > 25
    assert sum(row["label"] in NAMES for row in rows_of("out.csv")) == 32
