import gzip
import io
import re
import zipfile
from pathlib import Path

import pytest
from sources.reading import ROWS, as_bytes, corpus, inputs, pipe_in, workbook, write

from textnb.core import limits
from textnb.errors import CorpusError


def test_the_documented_limits_are_the_real_ones():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")
    rows = re.findall(r"^\|.*\| ([\d,]+)( MB)? \| `(\w+)` \|$", page, re.MULTILINE)
    stated = {name: int(n.replace(",", "")) * (limits.MEGABYTE if unit else 1) for n, unit, name in rows}
    assert stated == {name: n for name, n in vars(limits).items() if name.isupper() and name != "MEGABYTE"}


def test_a_document_at_the_limit_is_read_and_one_past_it_is_not(tmp_path):
    path = write(tmp_path / "a.txt", b"a" * limits.DOCUMENT_SIZE)
    assert len(inputs(path).texts[0]) == limits.DOCUMENT_SIZE
    write(path, b"a" * (limits.DOCUMENT_SIZE + 1))
    assert "over the limit of 20 MB" in inputs(path).said("failure")


@pytest.mark.parametrize(("name", "byte"), [("a.txt.gz", b"a"), ("a.csv.gz", b"a"), ("a.json.gz", b" ")])
def test_a_line_that_unpacks_to_10_gb(tmp_path, name, byte):
    path = write(tmp_path / name, gzip.compress(byte * 10_000_000) * 1000)
    assert "over the limit" in inputs(path).said("failure")
    with pytest.raises(CorpusError, match="over the limit"):
        corpus(path)


def test_an_endless_line_on_a_pipe(monkeypatch):
    pipe_in(monkeypatch, b"one\n" + b"a" * (limits.DOCUMENT_SIZE + 1))
    result = inputs("-", lines=True)
    assert result.texts == ["one"]
    assert "-:2: the line is over the limit" in result.said("failure")


def test_a_workbook_that_unpacks_too_far(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_SIZE", limits.MEGABYTE)
    data = io.BytesIO(as_bytes(workbook(A=ROWS)))
    with zipfile.ZipFile(data, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * limits.MEGABYTE)
    with pytest.raises(CorpusError, match="once unpacked"):
        corpus(write(tmp_path / "a.xlsx", data.getvalue()))


def test_a_sheet_with_one_far_cell(tmp_path):
    book = workbook(A=ROWS)
    book["A"]["XFD1048576"] = "stray"
    with pytest.raises(CorpusError, match="reaches to XFD1048576"):
        corpus(write(tmp_path / "a.xlsx", as_bytes(book)))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.html", "<div>" * (limits.HTML_DEPTH + 1), "nested over"),
        ("a.html", "<br>" * (limits.HTML_TAGS + 1), "tags"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.csv", "a," * limits.COLUMNS + "a", "columns"),
    ],
    ids=["depth", "tags", "json", "columns"],
)
def test_past_a_limit_on_structure(tmp_path, name, content, cause):
    assert cause in inputs(write(tmp_path / name, content)).said("failure")


def test_a_label_that_is_too_long(tmp_path):
    with pytest.raises(CorpusError, match=r"a\.csv:2: the label .*--label-column"):
        corpus(write(tmp_path / "a.csv", f"text,label\nham,{'a' * (limits.LABEL_LENGTH + 1)}\n"))
