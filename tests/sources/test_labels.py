import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.reading import corpus, write

from textnb.errors import CorpusError
from textnb.labels import clean_label, label_warnings


def test_spaces_and_unicode_form_make_no_new_label(tmp_path):
    spellings = ["café bar", " café  bar ", "cafe\u0301\u00a0bar", "ｃａｆé\u3000bar\u200b"]
    path = write(tmp_path / "a.csv", "label,text\n" + "".join(f"{label},hello\n" for label in spellings))
    assert corpus(path).pairs == [("café bar", "hello")] * 4


@given(st.text(st.characters()))
def test_a_clean_label_stays_as_it_is(text):
    assert clean_label(clean_label(text)) == clean_label(text)


@pytest.mark.parametrize("other", ["Spam", "spam."])
def test_labels_that_barely_differ_get_a_warning_with_both_places(other):
    (notice,) = label_warnings({"spam": "a.csv:2", "ham": "a.csv:3", other: "a.csv:9"})
    assert notice.kind == "warning"
    assert f"'spam' (a.csv:2) and {other!r} (a.csv:9)" in notice.message


def test_rows_with_no_label_or_no_text_are_left_out_with_a_warning(tmp_path):
    result = corpus(write(tmp_path / "a.csv", "label,text\nham,one\n,two\nspam,\n"))
    assert result.pairs == [("ham", "one")]
    assert "a.csv:3: the row has no label" in result.said("warning")
    assert "a.csv:4: the row has no text" in result.said("warning")


def test_many_warnings_are_counted(tmp_path):
    warnings = corpus(write(tmp_path / "a.csv", "label,text\nham,one\n" + ",two\n" * 105)).said("warning")
    assert len(warnings.splitlines()) == 6
    assert "100 more" in warnings


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "__label__a one\n__label__b two\n\n__label__a __label__b three\n"),
        ("a.jsonl", '{"text": "x", "label": ["a"]}\n' * 3 + '{"text": "y", "label": ["a", "b"]}\n'),
        ("a.jsonl", '\n\n\n{"text": "y", "label": {"a": 1, "b": 0}}\n'),
        ("a.csv", 'text,label\none,a\ntwo,b\nthree,"a, b"\n'),
        ("a.csv", "text,label\none,a\ntwo,b\nthree,a|b\n"),
        ("a.csv", "text,label\none,a\ntwo,b\nthree,a,b\n"),
        ("a.csv", "text,label\none,a\ntwo,b\nthree,\"['c', 'd']\"\n"),
    ],
)
def test_several_labels_on_a_row_are_refused(tmp_path, name, content):
    with pytest.raises(CorpusError, match=f"{name}:4: the row has several labels"):
        corpus(write(tmp_path / name, content))


def test_a_comma_can_be_part_of_one_label(tmp_path):
    path = write(tmp_path / "a.csv", 'text,label\nrun,"Health, Fitness"\nvote,News\n')
    assert corpus(path).pairs == [("Health, Fitness", "run"), ("News", "vote")]
