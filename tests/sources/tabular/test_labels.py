"""The labels of rows, as people write them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.reading import as_csv, corpus, inputs, write

from textnb.core.labels import clean_label
from textnb.errors import CorpusError
from textnb.sources.options import ColumnNames


def test_spaces_and_unicode_form_make_no_new_label(tmp_path):
    spellings = ["café bar", " café  bar ", "cafe\u0301\u00a0bar", "ｃａｆé\u3000bar\u200b"]
    path = write(tmp_path / "a.csv", "label,text\n" + "".join(f"{label},hello\n" for label in spellings))
    assert corpus(path).pairs == [("café bar", "hello")] * 4


@given(st.text(st.characters()))
def test_a_clean_label_stays_as_it_is(text):
    assert clean_label(clean_label(text)) == clean_label(text)


def test_rows_with_no_label_or_no_text_are_left_out_with_a_warning(tmp_path):
    result = corpus(write(tmp_path / "a.csv", "label,text\nham,one\n,two\nspam,\n"))
    assert result.pairs == [("ham", "one")]
    assert "a.csv:3: the row has no label" in result.said("warning")
    assert "a.csv:4: the row has no text" in result.said("warning")


def test_many_warnings_are_counted(tmp_path):
    warnings = corpus(write(tmp_path / "a.csv", "label,text\nham,one\n" + "ham,\n" * 105)).said("warning")
    assert len(warnings.splitlines()) == 6
    assert "100 more" in warnings


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "__label__a one\n__label__b two\n\n__label__a __label__b three\n"),
        ("a.jsonl", '{"text": "x", "label": ["a"]}\n' * 3 + '{"text": "y", "label": ["a", "b"]}\n'),
        ("a.jsonl", '\n\n\n{"text": "y", "label": {"a": 1, "b": 1}}\n'),
        ("a.csv", 'text,label\none,a\ntwo,b\nthree,"a, b"\n'),
        ("a.csv", "text,label\none,a\ntwo,b\nthree,a|b\n"),
        ("a.csv", "text,label\none,a\ntwo,b\nthree,a,b\n"),
        ("a.csv", "text,label\none,a\ntwo,b\nthree,\"['c', 'd']\"\n"),
    ],
)
def test_several_labels_on_a_row_are_refused(tmp_path, name, content):
    with pytest.raises(CorpusError, match=f"{name}:4: the row has several labels.*--multi-label"):
        corpus(write(tmp_path / name, content))


def test_a_comma_can_be_part_of_one_label(tmp_path):
    path = write(tmp_path / "a.csv", 'text,label\nrun,"Health, Fitness"\nvote,News\n')
    assert corpus(path).pairs == [("Health, Fitness", "run"), ("News", "vote")]


def test_a_table_with_few_labels_gets_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr("textnb.sources.streams.PART_SIZE", 1000)
    monkeypatch.setattr("textnb.sources.streams._BLOCK", 1000)
    rows = "".join(f"text {n},{'ab'[n % 2] if n < 100 else ''}\n" for n in range(3000))
    path = write(tmp_path / "a.csv", "text,label\n" + rows)
    line = f"{path}: 100 of 3,000 rows are labelled."
    result = corpus(path)
    assert (len(result.documents), result.said("warning")) == (100, "")
    assert result.said("note") == f"{line} To learn from the others too, train with --unlabelled {path}."
    assert corpus(path, unlabelled_used=True).said("note") == line


@pytest.mark.parametrize(
    ("content", "options", "texts"),
    [
        ("text,label\none,a\ntwo,\nthree, \n", {}, ["two", "three"]),
        ("text,verdict\none,a\ntwo,\nthree,a\n", {}, ["two"]),
        ("a,first text\n,second text\na,third text\n", {}, ["second text"]),
        ("text,kind,by\none,a,\ntwo,,Li\n", {"label_column": "kind"}, ["two"]),
        ("text,a,b\none,1,0\ntwo,0,0\n", {"multi_label": True}, ["two"]),
        ("text\none\ntwo\n", {"label_column": "kind"}, ["one", "two"]),
        ("text,by\none,Li\ntwo,Li\n", {}, ["one", "two"]),
    ],
)
def test_only_the_rows_with_no_label(tmp_path, content, options, texts):
    assert inputs(write(tmp_path / "a.csv", content), unlabelled_only=True, **options).texts == texts


@pytest.mark.parametrize(
    ("labels", "warning"),
    [
        (["1.0", "1.0", "0.8333", "0.0", "0.25", "0.0"], "holds scores, such as '0.8333', '0.25'"),
        (["train", "train", "test", "test"], "the names of splits"),
        ([*"abcdefghi", "a"], "nearly a label for each row: 9 in 10 rows"),
        (["0", "4", "Stimmung", "0", "4"], "also 'Stimmung' in one row"),
        (["1.1", "1.10", "1.2"] * 3, None),
        (["1", "2", "3", "4", "5"] * 2, None),
        (["train", "taxi"] * 2, None),
    ],
)
def test_labels_that_look_wrong(tmp_path, labels, warning):
    result = corpus(write(tmp_path / "a.csv", "text,label\n" + "".join(f"hi,{label}\n" for label in labels)))
    assert [label for label, _ in result.pairs] == labels
    assert warning in result.said("warning") if warning else not result.said("warning")


@pytest.mark.parametrize("header", ["polarity,tweet", "label,text"])
@pytest.mark.parametrize("before", [3, 30])
def test_a_header_among_the_rows_is_no_row_and_hides_none(tmp_path, header, before):
    rows = [("04"[n % 2], f"phone number {n}") for n in range(before + 3)]
    lines = [",".join(row) for row in rows]
    result = corpus(write(tmp_path / "a.csv", "\n".join([*lines[:before], header, *lines[before:]])))
    assert result.pairs == rows
    assert re.search(f"a.csv:{before + 1}: .* header stands among the rows", result.said("warning"))


def test_a_whole_number_is_one_label_with_or_without_its_point(tmp_path):
    path = write(
        tmp_path / "a.csv", "text,label\n" + "".join(f"hi,{n}\n" for n in ["1", "1.0", "01", "1.00"])
    )
    assert [label for label, _ in corpus(path).pairs] == ["1", "1", "01", "1"]


TAGGED = [(("bug",), "one"), (("bug", "退款"), "two"), ((), "three"), (("退款",), "four")]
CELLS = [", ".join, "|".join, ";".join, "、".join, "，".join, "；".join, "\n".join, json.dumps, repr]
WAYS = {
    **{
        f"{n}.csv": as_csv([("text", "tags"), *((t, way(L)) for L, t in TAGGED)])
        for n, way in enumerate(CELLS)
    },
    "python.csv": pd.DataFrame([(t, [*L]) for L, t in TAGGED], columns=["text", "labels"]).to_csv(),
    "numpy.csv": as_csv([("text", "tags"), *((t, np.array(L)) for L, t in TAGGED)]),
    "unquoted.csv": "text,labels\n" + "".join(f"{t},{','.join(L)}\n" for L, t in TAGGED),
    "lists.jsonl": "".join(json.dumps({"text": t, "labels": L}) + "\n" for L, t in TAGGED),
    "cats.json": json.dumps([{"text": t, "labels": {k: k in L for k in TAGGED[1][0]}} for L, t in TAGGED]),
    "fasttext.txt": "".join("".join(f"__label__{k} " for k in L) + f"{t}\n" for L, t in TAGGED),
    "flags.csv": "id,text,bug,退款\n1,one,1,0\n2,two,1,1\n3,three,0,0\n4,four,0,1\n",
    "crosses.csv": "bug,退款,later,text\nx,,,one\nx,x,,two\n,,,three\n,x,,four\n",
}


@pytest.mark.parametrize("name", WAYS)
def test_each_way_of_writing_several_labels(tmp_path, name):
    path = write(tmp_path / name, WAYS[name])
    result = corpus(path, multi_label=True)
    assert (result.pairs, result.said("warning")) == (TAGGED, "")
    with pytest.raises(CorpusError, match="--multi-label"):
        corpus(path)


def test_an_item_of_a_list_is_one_label(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"text": "run", "labels": ["Health, Fitness"]}\n')
    assert corpus(path, multi_label=True).pairs == [(("Health, Fitness",), "run")]


def test_a_list_of_0_and_1_is_refused(tmp_path):
    with pytest.raises(CorpusError, match="a list of 0 and 1"):
        corpus(write(tmp_path / "a.jsonl", '{"text": "run", "labels": [0, 1, 0]}\n'), multi_label=True)


def test_a_stray_cell_among_0_and_1_drops_no_label(tmp_path):
    path = write(tmp_path / "a.csv", "text,a,b,c\n" + "hi,1,0,１\n" * 5 + "hi,0,1,n/a\n")
    with pytest.raises(CorpusError, match=r"a.csv:7: the column 'c' has 'n/a', not 0 or 1"):
        corpus(path, multi_label=True)


def test_a_table_of_thousands_of_columns(tmp_path):
    rows = [["text", *(f"c{n}" for n in range(5000))], ["hi", 1, *[0] * 4998, 1]]
    assert corpus(write(tmp_path / "a.csv", as_csv(rows)), multi_label=True).pairs == [
        (("c0", "c4999"), "hi")
    ]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("label,text", "bug,refund,it crashes", (("bug", "refund"), "it crashes")),
        ("label,text", "new,bug,refund,it crashes", (("new", "bug", "refund"), "it crashes")),
        ("label,text", "bug,refund,oh, it crashes", (("bug", "refund"), "oh, it crashes")),
        ("label,text", "bug,oh, it crashes", (("bug",), "oh, it crashes")),
        (
            "label,text",
            "bug,it crashes when I start it,sadly",
            (("bug",), "it crashes when I start it,sadly"),
        ),
        ("label,id,text", "bug,refund,7,it crashes", (("bug", "refund"), "it crashes")),
        ("text,label", "it crashes,bug,new", (("bug", "new"), "it crashes")),
        ("text,label", "oh, it crashes,bug,refund", (("bug", "refund"), "oh, it crashes")),
        ("text,label,id", "it crashes,bug,refund,7", (("bug", "refund"), "it crashes")),
        ("label,text", "bug,new,it crashes", None),
        ("text,label", "it crashes,new,bug", None),
        ("text,label", "it crashes, new, bug", None),
    ],
)
def test_labels_with_no_quotes_are_never_taken_for_text(tmp_path, separator, header, row, expected):
    plain = [
        header.replace("label", label).replace("text", "hi").replace("id", "1") for label in ("bug", "refund")
    ]
    content = "\n".join([header, *plain, row]).replace(",", separator)
    path = write(tmp_path / ("a.csv" if separator == "," else "a.tsv"), content)
    result = corpus(path, multi_label=True)
    assert result.pairs[2:] == ([(expected[0], expected[1].replace(",", separator))] if expected else [])
    assert ("Put quotes" in result.said("failure")) == (not expected)
    assert inputs(path, multi_label=True).texts == result.texts


@pytest.mark.parametrize(
    "header",
    [
        "text,label1,label2",
        "sentence,Tag 1,Tag 2",
        "text,label,label_2",
        "text,label,label",
        "内容,标签一,标签二",
    ],
)
def test_numbered_columns_of_labels(tmp_path, header):
    rows = "it crashes,bug,\nit crashes so refund me,bug,refund\nrefund me,,refund\nhello,,\n"
    path = write(tmp_path / "a.csv", f"{header}\n{rows}")
    remembered = (ColumnNames([header.partition(",")[0]], "label", [], None),)
    for options in ({}, {"remembered": remembered}):
        result = corpus(path, multi_label=True, **options)
        assert [labels for labels, _ in result.pairs] == [("bug",), ("bug", "refund"), ("refund",), ()]
    assert inputs(path, multi_label=True).texts == result.texts
    assert inputs(path, multi_label=True, unlabelled_only=True).texts == ["hello"]
    assert corpus(path, multi_label=True, label_column="2").pairs[1][0] == ("bug",)


def test_numbered_columns_may_hold_0_and_1_and_need_the_option(tmp_path):
    path = write(tmp_path / "a.csv", "text,label1,label2\nhi,1,0\nho,1,1\n")
    assert corpus(path, multi_label=True).pairs == [(("label1",), "hi"), (("label1", "label2"), "ho")]
    with pytest.raises(CorpusError, match="--multi-label"):
        corpus(write(path, "text,label1,label2\nhi,a,b\nho,b,c\n"))
