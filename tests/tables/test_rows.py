"""Rows in every form, and cells as people write them."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from textnb.errors import ArgumentError, ArgumentTypeError, CorpusError
from textnb.tables import NaiveBayes
from textnb.tables.rows import frame_of

Melon = namedtuple("Melon", "色泽 根蒂 敲声 纹理 脐部 触感 密度 含糖率")
FORMS = {
    "DataFrame": lambda table: table,
    "nullable DataFrame": lambda table: table.convert_dtypes(),
    "dicts": lambda table: table.to_dict("records"),
    "columns": lambda table: table.to_dict("list"),
    "objects": lambda table: table.to_numpy(),
    "strings": lambda table: table.to_numpy().astype(str),
    "records": lambda table: table.to_records(index=False),
    "generator": lambda table: (tuple(row) for row in table.to_numpy()),
    "named tuples": lambda table: [Melon(*row) for row in table.to_numpy()],
    "Series": lambda table: [row for _, row in table.iterrows()],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_model(watermelon, form):
    table = pd.read_csv(watermelon, index_col=0)
    labels = table.pop("好瓜")
    model = NaiveBayes(0).fit(form(table), labels)
    for row in (table.iloc[0], table.iloc[:1], table.to_numpy()[0], table.to_dict("records")[0]):
        assert model.joint(row)["是"] == pytest.approx(0.0523787)
    assert (model.predict(form(table)) == labels).sum() == 14


def test_single_precision_and_labels_in_a_column():
    rows = np.array([[0.1], [0.2], [5.1], [5.2]], np.float32)
    model = NaiveBayes().fit(rows, pd.DataFrame({"y": [0, 0, 1, 1]}))
    assert model.classify(rows[3]).label == model.classify([rows[3, 0]]).label == 1


def test_numbers_that_name_columns_are_not_positions():
    model = NaiveBayes(categorical=1).fit(pd.DataFrame({1: [5, 6], 2: [1.5, 2.5]}), ["a", "b"])
    assert model.types == {"1": "categorical", "2": "normal"}


def test_other_names_of_types():
    model = NaiveBayes(types={"a": "numeric", "b": "Gaussian"}, numeric="bins")
    assert model.fit({"a": [0, 1] * 3, "b": [0, 1] * 3}, [*"pqpqpq"]).types == {"a": "bins", "b": "normal"}


def write(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_text(text, encoding=encoding)
    return tmp_path / "t.csv"


def test_european_chinese_spreadsheet(watermelon, melons, tmp_path):
    text = "西瓜\n\n" + watermelon.read_text(encoding="utf-8").replace(",", " ; ").replace(".", ",")
    model = NaiveBayes(0, ignore="编号").fit(write(tmp_path, text, "gbk"))
    assert model.joint(melons[0])["是"] == pytest.approx(0.0523787)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1.5", "1,234"], [1.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234", "1 234"], [1.234, 1234]),
        (["0,5", 1.234], [0.5, 1.234]),
        (["−2", "１２", "1e-3", ".5", "50%", "-$3", "4 €"], [-2, 12, 0.001, 0.5, 0.5, -3, 4]),
        (["inf", "1e999", float("inf"), 10**400, "1.2.3", "2024-01-02", True], [np.nan] * 7),
    ],
)
def test_numbers(cells, numbers):
    assert frame_of({"x": cells}).numbers(0) == pytest.approx(numbers, nan_ok=True)


def test_doubtful_comma_is_settled_by_the_table_or_refused(tmp_path):
    assert frame_of({"x": ["1,234"], "y": ["0,5"]}).numbers(0) == [1.234]
    assert frame_of(write(tmp_path, "x;label\n1,234;a\n2,345;b\n")).numbers(0)[0] == 1.234
    with pytest.raises(CorpusError, match=r"t.csv:3: '1,234' in column 'x' may have a decimal comma"):
        NaiveBayes().fit(write(tmp_path, 'x,label\n987,a\n"1,234",b\n'))
    model = NaiveBayes().fit({"x": ["1,5", "1,1", "900", "1300"]}, list("aabb"))
    assert model.classify({"x": "1,234"}).label == "a"


def test_types_are_inferred():
    table = pd.DataFrame(
        {
            "flag": [0, 1] * 6,
            "bool": [True, False] * 6,
            "few": [0.5, 1.5] * 6,
            "count": [1, 2, 3, 9] * 3,
            "doors": ["2", "3", "4", "5", "6", "more"] * 2,
            "zone": pd.Categorical([1, 2, 3, 9] * 3),
            "slip": [*np.arange(11) / 2, "5..5"],
        }
    )
    model = NaiveBayes().fit(table, [0, 1] * 6)
    assert [name for name, kind in model.types.items() if kind == "normal"] == ["few", "count", "slip"]
    assert model.warnings == ["Row 12: '5..5' in column 'slip' is not a number and is left out."]
    assert model.classify({"flag": 1.0, "bool": "FALSE", "zone": "2.0"}).known == 3 / 7


@pytest.mark.parametrize(
    ("column", "warning"),
    [
        (range(20), "looks like an id"),
        ([f"u{n}" for n in range(20)], "looks like an id"),
        (["Red", "red"] * 10, "differ only in case"),
        (np.arange(20) / 7, None),
        (np.arange(20) ** 2, None),
    ],
)
def test_warnings(column, warning):
    warnings = NaiveBayes().fit({"x": column}, [0, 1] * 10).warnings
    assert [warning in text for text in warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("names", "label", "warned"),
    [
        ("a class b", "class", False),
        ("a b c", "c", False),
        ("y b c", "c", False),
        ("a y c", "y", False),
        ("a target c", "target", False),
        ("a category target", "target", False),
        ("a type edible", "edible", True),
        ("a work_class rich", "rich", True),
        ("x y cluster", "cluster", True),
    ],
)
def test_label_column_has_a_usual_name_or_is_last(names, label, warned):
    table = dict(zip(names.split(), [np.arange(12) / 7, ["p", "q"] * 6, ["r", "s"] * 6], strict=True))
    model = NaiveBayes().fit(table)
    assert set(names.split()) - set(model.types) == {label}
    assert bool(model.warnings) == warned


def test_a_possible_name_counts_where_the_last_column_holds_measurements():
    assert [*NaiveBayes().fit({"type": ["p", "q"] * 6, "a": np.arange(12) / 7}).types] == ["a"]


def test_labels_taken_from_the_table_are_not_evidence_too(watermelon):
    table = pd.read_csv(watermelon, index_col=0)
    model = NaiveBayes(0).fit(table, table["好瓜"])
    assert model.joint(table.iloc[0])["是"] == pytest.approx(0.0523787)
    assert "好瓜" in NaiveBayes().fit(table, table["触感"].rename("好瓜")).types


@pytest.mark.parametrize("position", [1, np.int64(1), -2])
def test_label_column_by_position(position):
    assert NaiveBayes().fit([["a", "p", "x"], ["b", "q", "y"]], position).classes_.tolist() == ["p", "q"]


def test_columns_that_pandas_numbered_are_matched_by_position():
    model = NaiveBayes().fit({"sky": ["sun", "rain"], "wind": ["no", "gale"]}, ["go", "stay"])
    assert model.predict(pd.DataFrame([["rain", "gale"], ["sun", "no"]])).tolist() == ["stay", "go"]
    with pytest.raises(CorpusError, match="none of the model's columns"):
        model.predict(pd.DataFrame({"weather": ["rain", "sun"]}))


@pytest.mark.parametrize(
    "cells",
    [
        [1.5, 2.0, np.inf, 5.0, 6.0, 7.0],
        ["1.0", "2.5", "n.a.", "5.1", "6.2", "7.2"],
        [f"{n}.5" if n % 3 else "-" for n in range(60)],
    ],
)
def test_a_stray_word_does_not_turn_measurements_into_categories(cells):
    model = NaiveBayes().fit({"x": cells}, [0, 1] * (len(cells) // 2))
    assert model.types == {"x": "normal"}
    assert "is not a number and is left out" in model.warnings[0]


def test_partial_fit_warns_of_a_column_that_came_late():
    model = NaiveBayes(ignore="id").fit([{"id": 1, "a": "x", "label": "p"}])
    assert model.partial_fit([{"id": 2, "a": "y", "label": "q"}]).warnings == []
    assert "no column 'b'" in model.partial_fit([{"id": 3, "a": "y", "b": "z", "label": "q"}]).warnings[0]


def test_rows_without_a_label_are_left_out_with_their_values(tmp_path):
    model = NaiveBayes().fit(write(tmp_path, "colour,label\nred,a\nblue,\ngreen,b\n"))
    assert model.joint(["red"]) == pytest.approx({"a": 1 / 3, "b": 1 / 6})
    assert "t.csv:3: the row has no label" in model.warnings[0]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(np.array([10, 9]), [9, 10]), (np.array([1.0, 0.0]), [0, 1]), (np.array(["b", "a"]), ["a", "b"])],
)
def test_labels_come_back_as_python_values(labels, expected, tmp_path):
    NaiveBayes().fit([["x"], ["y"]], labels).save(tmp_path / "m")
    model = NaiveBayes.load(tmp_path / "m")
    assert model.classes_.tolist() == expected
    assert type(model.classify(["y"]).label) is type(expected[0])


def test_columns_are_matched_by_name_or_position(tmp_path):
    rows = [
        {"id": 1, "Sky": "sun", "wind": "no", "play": "yes"},
        {"id": 2, "Sky": "rain", "wind": "gale", "play": "no"},
    ]
    model = NaiveBayes(ignore="id").fit(rows)
    for row in (
        {"wind": "no", "sky": "sun", "more": 1},
        ["sun", "no"],
        [7, "sun", "no"],
        [7, "sun", "no", "?"],
    ):
        assert model.joint(row) == model.joint(rows[0])
    assert model.predict(write(tmp_path, "wind,Sky\nno,sun\n")).tolist() == ["yes"]
    assert model.predict(write(tmp_path, "u9,sun,no\n")).tolist() == ["yes"]
    with pytest.raises(CorpusError, match="none of the model's columns"):
        model.predict(write(tmp_path, "a,b\n1,2\n3,4\n"))
    with pytest.raises(CorpusError, match="expects 3: 'id', 'Sky', 'wind'"):
        model.classify(["sun"])


@pytest.mark.parametrize(
    ("rows", "labels", "error", "message"),
    [
        ([], [], CorpusError, "no rows"),
        ([[1], [2]], ["a"], ArgumentError, "2 rows but 1 labels"),
        ([[1], [2]], ["a", 1], ArgumentTypeError, "all str or all int"),
        ([[1], [2]], [0.5, 1], ArgumentTypeError, "not 0.5"),
        ([[1], [2, 3]], ["a", "b"], ArgumentError, "Row 2 has 2 cells"),
        ([[1], {"x": 2}], ["a", "b"], ArgumentTypeError, "one form"),
        ([[[1]], [[2]]], ["a", "b"], ArgumentTypeError, "one text or number"),
        ([[1], [2]], {0: "a", 1: "b"}, ArgumentTypeError, "one for each row"),
        ([[1], [2]], 0.5, ArgumentTypeError, "one for each row"),
        (csr_array(np.eye(2)), ["a", "b"], ArgumentTypeError, "toarray"),
        ({"x": ["a"], "text": ["b" * 300]}, None, CorpusError, "--label-column"),
        ({"x": 1}, ["a"], ArgumentTypeError, r"classify\(row\)"),
        ({"x": [1], "y": [1, 2]}, None, ArgumentError, "differ in length"),
        ({"x": ["a", "b"]}, None, CorpusError, "no column to learn from"),
        ({"x": ["a", "b"]}, "z", ArgumentError, "no column 'z'"),
        ({"x": ["a"] * 12, "w": np.arange(12) / 7}, None, CorpusError, "holds measurements"),
    ],
)
def test_bad_rows_are_refused(rows, labels, error, message):
    with pytest.raises(error, match=message):
        NaiveBayes().fit(rows, labels)
