import math
from functools import partial
from pathlib import Path

import pytest
from support import facts, records, run

from textnb.tables import NaiveBayes

MELONS = str(Path(__file__).parents[2] / "corpora" / "watermelon.csv")


pytestmark = pytest.mark.usefixtures("here")

table = partial(run, "table")
classified = partial(records, "table", "classify")
evaluated = partial(facts, "table", "evaluate")


def test_watermelon():
    trained = table("train", MELONS, "--alpha", "0", "--ignore", "编号")
    assert "密度 normal" in " ".join(trained.stdout.split())
    assert "label from column '好瓜'" in trained.stderr
    assert "Warning" not in trained.stderr
    records = classified(MELONS)
    assert [record["id"] for record in records] == [f"{MELONS}:{line}" for line in range(2, 19)]
    assert [*records[0]] == [
        "id",
        "label",
        "best",
        "probability",
        "known",
        "reason",
        "probabilities",
        "joint",
    ]
    assert records[0]["joint"] == pytest.approx({"是": 0.0523787, "否": 6.85842e-5}, rel=1e-6)
    assert "6.85842e-05" in table("classify", MELONS, "--format", "table").stdout


def test_manual_shows_the_real_output():
    trained = table("train", MELONS, "--alpha", "0", "--ignore", "编号").stdout
    first_melon = table("classify", MELONS, "--explain", "--format", "table").stdout.split("\n\n")[0]
    manual = (Path(MELONS).parents[1] / "docs" / "tables.md").read_text(encoding="utf-8")
    assert trained in manual
    assert first_melon.replace(MELONS, "starter:watermelon") in manual


def test_categorical_numbers_from_a_pipe():
    rows = zip("111112222233333", "122111223332233", "--++---+++++++-", strict=True)
    text = "X1,X2,Y\n" + "".join(f"{a},{b},{sign.strip('+')}1\n" for a, b, sign in rows)
    table("train", "-", "--categorical", "X1", "--categorical", "2", input=text)
    for rows in ("X1,X2\n2,1\n", "X2,X1\n1,2\n", "2,1\n", '{"X1": 2, "X2": 1}\n'):
        (record,) = classified("-", input=rows)
        assert record["joint"] == pytest.approx({"1": 5 / 153, "-1": 28 / 459})


def test_types_and_parents_are_shown_and_an_id_is_warned_of():
    result = table("train", MELONS, "--method", "spode", "--parent", "纹理", "--type", "密度=exponential")
    lines = [line.split() for line in result.stdout.splitlines()]
    assert ["色泽", "categorical", "3", "纹理"] in lines
    assert ["密度", "exponential"] in lines
    assert "'编号' looks like an id" in result.stderr


def test_explain():
    table("train", MELONS, "--method", "tan", "--ignore", "1", "--numeric", "normal")
    record = classified(MELONS, "--explain")[0]
    assert math.prod(factor["是"] for factor in record["factors"].values()) == pytest.approx(
        record["joint"]["是"]
    )
    assert "P(色泽=青绿 | c)" in table("classify", MELONS, "--explain", "--format", "table").stdout


def test_loss_threshold_and_absent_columns():
    table("train", MELONS, "--ignore", "编号")
    Path("loss.csv").write_text("true,decided,loss\n否,是,99\n", encoding="utf-8")
    row = "纹理,触感\n清晰,硬滑\n"
    assert classified("-", input=row)[0]["label"] == "是"
    assert classified("-", "--loss", "loss.csv", input=row)[0]["label"] == "否"
    assert classified("-", "--threshold", "0.99", input=row)[0]["reason"] == "low-probability"
    assert "has no column '色泽'" in table("classify", "-", input=row).stderr


def test_cells_stay_text():
    Path("t.csv").write_text("a,b,label\n\x1b[31m,x,=1+1\ny,z,ok\n")
    table("train", "t.csv")
    assert ",'=1+1," in table("classify", "t.csv", "--format", "csv").stdout
    assert "a=\\x1b[31m" in table("classify", "t.csv", "--explain", "--format", "table").stdout


def test_evaluate_a_saved_model():
    table("train", MELONS, "--alpha", "0", "--ignore", "编号")
    assert evaluated(MELONS, "--report", "r.html")["accuracy"] == pytest.approx(14 / 17)
    assert "乌黑, 稍蜷" in Path("r.html").read_text(encoding="utf-8")


def test_evaluate_a_model_of_numbered_labels():
    NaiveBayes().fit({"x": ["a", "b"]}, [0, 1]).save("textnb.model")
    Path("t.csv").write_text("x,label\na,0\nb,1\nb,2\nb,\n")
    assert evaluated("t.csv")["accuracy"] == pytest.approx(2 / 3)
    assert "lacks the labels 2" in table("evaluate", "t.csv").stderr


def test_every_fold_spells_a_label_as_the_whole_table_does():
    Path("t.csv").write_text("a,label\n" + "x,Yes\nx,yes\nz,no\nz,no\n" * 20)
    assert evaluated("t.csv", "--folds", "5")["accuracy"] == 1


def test_a_serial_number_decides_nothing_unless_it_is_given_a_type():
    rows = "".join(f"{n},{'red,ripe' if n < 20 else 'green,raw'}\n" for n in range(40))
    Path("t.csv").write_text(f"id,colour,label\n{rows}")
    Path("new.csv").write_text("id,colour\n41,red\n")
    assert "'id' looks like an id, and is left out" in table("train", "t.csv").stderr
    assert classified("new.csv")[0]["label"] == "ripe"
    table("train", "t.csv", "--type", "id=normal")
    assert classified("new.csv")[0]["label"] == "raw"


def test_folds_never_test_a_row_that_they_learned():
    Path("t.csv").write_text("name,label\n" + "".join(f"u{n},{'ab'[n % 2]}\n" for n in range(40)))
    assert evaluated("t.csv", "--folds", "4")["accuracy"] == 0.5
    assert table("evaluate", "t.csv", "--folds", "4").stderr.count("looks like an id") == 1
    assert evaluated(MELONS, "--folds", "17", "--method", "aode", "--ignore", "编号")["documents"] == 17
    assert not Path("textnb.model").exists()


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["train", MELONS, "--alpha", "-1"], 2, "--alpha"),
        (["train", MELONS, "--parent", "纹理"], 2, "--method spode"),
        (["train", MELONS, "--type", "密度"], 2, "COLUMN=TYPE"),
        (["train", MELONS, "--type", "密度=cauchy"], 2, "Unknown column type"),
        (["train", MELONS, "--type", "色泽=normal"], 1, ":2: '青绿' in column '色泽' is not a number"),
        (["train", MELONS, "--ignore", "weight"], 1, "no column 'weight'"),
        (["train", "absent.csv"], 1, "no such file"),
        (["classify", MELONS], 1, "no model"),
        (["evaluate", MELONS, "--method", "tan"], 2, "needs --folds"),
    ],
)
def test_errors(args, code, message):
    assert message in table(*args, code=code).stderr
    assert not Path("textnb.model").exists()


def test_training_does_not_overwrite_the_table():
    Path("t.csv").write_text("a,label\nx,p\ny,q\n")
    table("train", "t.csv", "-m", "t.csv", code=1)
    assert Path("t.csv").read_text() == "a,label\nx,p\ny,q\n"
