"""A corpus reads the same however it was saved, and a broken row is named."""

import csv
import gzip
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.reading import (
    FLIPPED,
    ROWS,
    as_bytes,
    as_csv,
    corpus,
    inputs,
    pipe_in,
    table_at,
    workbook,
    write,
)

from textnb.errors import CorpusError

HEADED = [("label", "text"), *ROWS]
OBJECTS = [{"text": text, "label": label} for label, text in ROWS]
FRAME = pd.DataFrame(OBJECTS)
JSON_LINES = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in OBJECTS)

SAME_CORPUS = {
    "comma.csv": as_csv(HEADED),
    "semicolon.csv": as_csv(HEADED, ";"),
    "bar.csv": as_csv(HEADED, "|"),
    "tab.csv": as_csv(HEADED, "\t"),
    "tab.tsv": as_csv(HEADED, "\t"),
    "UPPER.CSV": as_csv(HEADED),
    "all-quoted.csv": as_csv(HEADED, quoting=csv.QUOTE_ALL),
    "old-mac.csv": as_csv(HEADED, lineterminator="\r"),
    "no-last-newline.csv": as_csv(HEADED).rstrip(),
    "no-header.csv": as_csv(ROWS),
    "no-header-label-last.csv": as_csv(FLIPPED),
    "label-last.csv": as_csv([("Message", " Category "), *FLIPPED]),
    "chinese-names.csv": as_csv([("类别", "内容"), *ROWS]),
    "longer-names.csv": as_csv([("class_name", "reviewText"), *ROWS]),
    "unknown-names.csv": as_csv([("Kategorie", "Nachricht"), *ROWS], ";"),
    "titles.csv": as_csv([("Messages of March", ""), ("Exported by Li",), (), *HEADED]),
    "stated-separator.csv": "sep=;\r\n" + as_csv(HEADED, ";"),
    "empty-rows.csv": as_csv([*HEADED[:3], (), ("", ""), *HEADED[3:], ("", "")]),
    "joined.csv": "\ufeff" + as_csv(HEADED[:3]) + "\ufeff" + as_csv([HEADED[0], *HEADED[3:]]),
    "more-columns.csv": as_csv([("id", "label", "text", "by"), *((n, *r, "Li") for n, r in enumerate(ROWS))]),
    "kaggle.csv": as_csv([("v1", "v2", "", "", ""), *((*row, "", "", "") for row in ROWS)]),
    "pandas-index.csv": FRAME.to_csv(),
    "pandas-unnamed.csv": pd.DataFrame(ROWS).to_csv(),
    "r-row-names.csv": as_csv([HEADED[0], *((n, *row) for n, row in enumerate(ROWS, 1))]),
    "unquoted-commas.csv": "".join(f"{label},{text}\n" for label, text in HEADED),
    "unquoted-commas-first.csv": "".join(f"{text},{label}\n" for label, text in HEADED),
    "SMSSpamCollection": "".join(f"{label}\t{text}\n" for label, text in ROWS),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for label, text in ROWS),
    "fasttext-last.txt": "".join(f"{text}\t__label__{label}\n" for label, text in ROWS),
    "lines.jsonl": JSON_LINES,
    "lines.json": JSON_LINES,
    "lines.txt": JSON_LINES,
    "array.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2),
    "indented.jsonl": "\n".join(json.dumps(item, indent=2) for item in OBJECTS),
    "wrapped.json": json.dumps({"version": 1, "data": OBJECTS}),
    "nested.json": json.dumps([{"data": {"text": text}, "label": [label]} for label, text in ROWS]),
    "pairs.json": json.dumps(FLIPPED),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    **{f"{way}.json": FRAME.to_json(orient=way) for way in ("columns", "index", "split", "table")},
    "plain.xlsx": as_bytes(workbook(Data=HEADED)),
    "titles.xlsx": as_bytes(workbook(Cover=[["Report"]], Data=[["March"], [], *HEADED])),
    "packed.csv.gz": gzip.compress(as_csv(HEADED).encode()),
    "packed.jsonl.gz": gzip.compress(JSON_LINES.encode()),
    "unpacked-by-browser.csv.gz": as_csv(HEADED),
}


@pytest.mark.parametrize("name", SAME_CORPUS)
def test_each_way_of_saving_gives_the_same_corpus(tmp_path, name):
    result = corpus(write(tmp_path / name, SAME_CORPUS[name]))
    assert result.pairs == ROWS
    assert result.said("warning") == result.said("failure") == ""


@pytest.mark.parametrize("name", ["comma.csv", "lines.jsonl", "packed.csv.gz"])
def test_a_corpus_on_standard_input(monkeypatch, name):
    content = SAME_CORPUS[name]
    pipe_in(monkeypatch, content.encode() if isinstance(content, str) else content)
    assert corpus("-").pairs == ROWS


@given(
    st.lists(st.text('ab中 ,;|\t\n"', min_size=1).map(lambda text: f"x{text}x"), min_size=1),
    st.sampled_from(",;|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path, texts, separator, quoting):
    rows = [("spam", text) for text in texts]
    path = write(tmp_path / "a.csv", as_csv([("label", "text"), *rows], separator, quoting=quoting))
    assert corpus(path).pairs == rows


def test_it_says_what_it_took(tmp_path):
    path = write(tmp_path / "a.csv", "Title\n\n" + as_csv([("类别", "内容"), *ROWS], ";"), "gb18030")
    assert corpus(path).said("info") == (
        f"{path}: text from column '内容', label from column '类别' "
        "(semicolon-separated, in gb18030, header on line 3)."
    )


def test_an_id_is_the_line_on_which_the_row_starts(tmp_path):
    path = write(tmp_path / "a.csv", 'label,text\r\nham,"one\r\ntwo"\r\n\r\nspam,three\r\n')
    result = corpus(path)
    assert result.texts == ["one\ntwo", "three"]
    assert result.ids == [f"{path}:2", f"{path}:5"]


def test_a_very_long_field(tmp_path):
    rows = [("ham", "word,\n" * 200_000 + "end"), *ROWS]
    assert corpus(write(tmp_path / "a.csv", as_csv([("label", "text"), *rows]))).pairs == rows


@pytest.mark.parametrize("before", [0, 600])
def test_unbalanced_quotes_swallow_no_rows(tmp_path, before):
    rows = [("ham", f"fine, number {n}") for n in range(before)]
    rows += [("ham", '"Keep going'), ("spam", "win cash now"), ("ham", 'he said so"'), ("ham", '"Hi" you')]
    path = write(tmp_path / "SMSSpamCollection", "".join(f"{label}\t{text}\n" for label, text in rows))
    assert corpus(path).pairs == rows


def test_digits_after_a_tab_are_labels_even_if_sorted(tmp_path):
    rows = [(str(n // 550), f"第{n}条新闻的标题") for n in range(600)]
    path = write(tmp_path / "train.txt", "".join(f"{text}\t{label}\n" for label, text in rows))
    assert corpus(path).pairs == rows


def test_made_up_column_names_are_a_header_in_a_table_of_two_rows(tmp_path):
    assert corpus(write(tmp_path / "a.csv", as_csv([("v1", "v2"), *ROWS[:2]]))).pairs == ROWS[:2]


def test_a_short_first_row_with_a_rare_label_is_no_header(tmp_path):
    rows = [("app", "找愤怒的小鸟"), ("bus", "去天津的车"), *[("chat", f"你今年{n}岁吗") for n in range(9)]]
    assert corpus(write(tmp_path / "a.csv", as_csv(rows))).pairs == rows


def test_integer_labels_are_spelled_alike_in_each_format(tmp_path):
    rows = [("label", "text"), (0, "too salty"), (1.0, "very good")]
    lines = "".join(json.dumps({"text": text, "label": n, "label_text": "x"}) + "\n" for n, text in rows[1:])
    for path in write(tmp_path / "a.jsonl", lines), write(tmp_path / "a.xlsx", as_bytes(workbook(A=rows))):
        assert corpus(path).pairs == [("0", "too salty"), ("1", "very good")]


def test_json_lists_of_texts_by_label(tmp_path):
    path = write(tmp_path / "a.json", '{"greet": ["hi", "hello"], "bye": ["see you"]}')
    assert corpus(path).pairs == [("greet", "hi"), ("greet", "hello"), ("bye", "see you")]


NEWS = [(3, "Shares slide", "Markets fell again on Monday."), (2, "Cup final", "The home side won late.")] * 3


def test_three_unnamed_columns_are_listed_and_can_be_named_by_number(tmp_path):
    path = write(tmp_path / "train.csv", as_csv(NEWS, quoting=csv.QUOTE_ALL))
    with pytest.raises(CorpusError, match=r"1 \('3'\), 2 \('Shares slide'\), 3 .*--label-column"):
        corpus(path)
    result = corpus(path, label_column="1", text_columns=("2", "3"))
    assert result.pairs == [(str(n), f"{title}\n{text}") for n, title, text in NEWS]


def test_a_title_counts_beside_a_description_unless_the_model_is_of_format_1(tmp_path):
    path = write(tmp_path / "train.csv", as_csv([("Class Index", "Title", "Description"), *NEWS]))
    assert corpus(path, titles=False).pairs == [(str(n), text) for n, _, text in NEWS]
    assert corpus(path).pairs == [(str(n), f"{title}\n{text}") for n, title, text in NEWS]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,content,label\na,b,c\n", {}, "could be 'text' or 'content'.*--text-column"),
        ("text,class,label\na,b,c\n", {}, "could be 'class' or 'label'.*--label-column"),
        ("text,label\na,b\n", {"label_column": "kind"}, "no column 'kind' among the columns 'text', 'label'"),
        ("text,label\na,b\n", {"label_column": "text", "text_columns": ("text",)}, "both text and label"),
        ("text\nhello there\n", {}, "no label column.*a tab between.*LABEL="),
        ("date,label\n2024-01-02,a\n2024-01-03,b\n", {}, "no text column"),
        ("text,label\n", {}, "no rows"),
        ("", {}, "no rows"),
    ],
)
def test_what_cannot_be_told_is_refused(tmp_path, content, options, message):
    with pytest.raises(CorpusError, match=message):
        corpus(write(tmp_path / "a.csv", content), **options)


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        (
            "a.jsonl",
            '{"text":"a","label":"x"}\n{"text":"b",\n{"text":"c","label":"y"}\n',
            ":2: not valid",
        ),
        ("a.csv", "text,label,by\na,x,Li\nb,b,b,b,b\nc,y,Li\n", ":3: the row has 5 cells"),
    ],
)
def test_a_broken_row_is_reported_and_the_rest_is_read(tmp_path, name, content, place):
    result = corpus(write(tmp_path / name, content))
    assert result.pairs == [("x", "a"), ("y", "c")]
    assert name + place in result.said("failure")


def test_a_cut_gz_file_is_refused(tmp_path):
    with pytest.raises(CorpusError, match="damaged or cut short"):
        corpus(write(tmp_path / "a.csv.gz", SAME_CORPUS["packed.csv.gz"][:-20]))


def test_other_sheets_are_named_and_merged_labels_are_filled_in(tmp_path):
    book = workbook(March=[("label", "text"), ("ham", "one"), (None, "two")], April=HEADED)
    book["March"].merge_cells("A2:A3")
    result = corpus(write(tmp_path / "a.xlsx", as_bytes(book)))
    assert result.pairs == [("ham", "one"), ("ham", "two")]
    assert "only sheet 'March' is read. Save 'April'" in result.said("warning")


@pytest.mark.parametrize("name", ["comma.csv", "no-header.csv", "kaggle.csv", "lines.jsonl", "fasttext.txt"])
def test_a_corpus_can_be_classified_without_its_labels(tmp_path, name):
    assert inputs(write(tmp_path / name, SAME_CORPUS[name])).pairs == [(None, text) for _, text in ROWS]


def test_a_single_column_keeps_its_commas_and_its_empty_rows(tmp_path):
    path = write(tmp_path / "a.csv", "text\nhello, you\n\ngood night\n")
    assert inputs(path).texts == ["hello, you", "", "good night"]


def test_a_table_of_attributes(tmp_path):
    table = table_at(write(tmp_path / "a.csv", "Size,size,class\n 1 ,2,a\n3,,b\n"))
    assert list(table) == list(table) == [(2, ["1", "2", "a"]), (3, ["3", "", "b"])]
    texts = [inputs(tmp_path / "a.csv", text_columns=(name,)).texts for name in ("size", "CLASS", "1")]
    assert texts == [["2", ""], ["a", "b"], ["1", "3"]]
    assert corpus(tmp_path / "a.csv", text_columns=("1",)).pairs == [("a", "1"), ("b", "3")]


def test_every_column_has_its_own_name(tmp_path):
    table = table_at(write(tmp_path / "a.csv", SAME_CORPUS["pandas-unnamed.csv"]))
    assert table.columns == ["(1)", "0", "1"]


def test_public_tables_are_read_as_the_csv_module_reads_them(data):
    paths = sorted(data.glob("tables/*/test.csv"))
    assert paths
    for path in paths:
        table = table_at(path)
        rows = [table.columns, *(cells for _, cells in table)]
        assert rows == list(csv.reader(path.read_text("utf-8").splitlines())), path


def with_row(tmp_path, header, usual, row):
    """A table whose line 8 is this row. `usual` is the layout of the others."""
    pairs = [(label, f"{text} {n}") for n in range(3) for label, text in (("spam", "win"), ("ham", "lunch"))]
    lines = [header, *(usual.format(text=text, label=label) for label, text in pairs), row]
    return write(tmp_path / "a.csv", "\n".join(lines)), pairs


NOTE_LAST = ("text,label,note", "{text},{label},")
NOTE_LEFT_OFF = ("text,label,note", "{text},{label}")
NOTE_FILLED = ("text,label,note", "{text},{label},seen")
LABEL_FIRST = ("label,text,note", "{label},{text},")


@pytest.mark.parametrize(
    ("layout", "row", "pair"),
    [
        (NOTE_LAST, "hello, see you,ham,", ("ham", "hello, see you")),
        (NOTE_LAST, "你好,明天见,ham,", ("ham", "你好,明天见")),
        (NOTE_LAST, "a, b,c, d,ham,", ("ham", "a, b,c, d")),
        (NOTE_LAST, "hello, see you,ham", ("ham", "hello, see you")),
        (NOTE_LAST, "hello, see you,club,", ("club", "hello, see you")),
        (NOTE_LEFT_OFF, "hello, see you,ham", ("ham", "hello, see you")),
        (NOTE_LEFT_OFF, "hello, Li, see you,ham", ("ham", "hello, Li, see you")),
        (NOTE_FILLED, "hello, see you,ham,seen", ("ham", "hello, see you")),
        (("text,label,by,note", "{text},{label},Li,"), "hello, you,ham,Li,", ("ham", "hello, you")),
        (("text,label,note,,", "{text},{label},,,"), "hello, you,ham,,", ("ham", "hello, you")),
        (("text;label;note", "{text};{label};"), "hello; you;ham;", ("ham", "hello; you")),
        (LABEL_FIRST, "ham,hello, see you,", ("ham", "hello, see you")),
        (LABEL_FIRST, "ham,hello, Li, see you,", ("ham", "hello, Li, see you")),
        (("label,text,note", "{label},{text}"), "ham,hello, see you", ("ham", "hello, see you")),
        # These rows are well formed.
        (NOTE_LAST, "weekly digest,club news,", ("club news", "weekly digest")),
        (NOTE_LAST, "weekly digest,club,not spam", ("club", "weekly digest")),
        (NOTE_LAST, "weekly digest, club,", ("club", "weekly digest")),
        (NOTE_LAST, "hello,ham,,", ("ham", "hello")),
        (NOTE_LAST, "hello,ham,spam", ("ham", "hello")),
        (NOTE_FILLED, "weekly digest,club,spam", ("club", "weekly digest")),
        (("text,label,first", "{text},{label},{label}"), "digest,club,spam", ("club", "digest")),
        (("text, label, note", "{text}, {label}, x"), "digest, club news, spam", ("club news", "digest")),
        (LABEL_FIRST, "ham,hello, a note", ("ham", "hello")),
    ],
)
def test_an_unquoted_comma_stays_in_its_text(tmp_path, layout, row, pair):
    path, pairs = with_row(tmp_path, *layout, row)
    result = corpus(path)
    assert (result.pairs, result.said("failure")) == ([*pairs, pair], "")
    assert inputs(path).texts == result.texts


@pytest.mark.parametrize(
    ("layout", "row"),
    [
        (NOTE_LAST, "你好,明天见,ham"),
        (NOTE_LAST, "你好,明天见,,"),
        (NOTE_LAST, "hello, see you,,"),
        (NOTE_LAST, "hello, see you,"),
        (NOTE_LEFT_OFF, "hello,world,ham"),
        (NOTE_LEFT_OFF, "hello, you,club"),
        (NOTE_LEFT_OFF, "hello,how are you,club"),
        (LABEL_FIRST, "ham,你好,明天见,"),
        (("text,label", "{text},{label}"), "hello, see you,"),
    ],
)
def test_half_a_text_is_no_label_and_its_row_is_named(tmp_path, layout, row):
    path, pairs = with_row(tmp_path, *layout, row)
    result = corpus(path)
    assert result.pairs == pairs
    assert "a.csv:8: " in result.said("failure") + result.said("warning")


def test_unquoted_labels_before_an_empty_column(tmp_path):
    path, _ = with_row(tmp_path, *NOTE_LAST, "both,spam,ham,\nhello, you,ham,")
    assert corpus(path, multi_label=True).pairs[-2:] == [(("spam", "ham"), "both"), (("ham",), "hello, you")]
