"""A file, a pipe or a line as one document."""

import gzip
import os
import sys

import docx
import pytest
from sources.reading import as_bytes, input_parts, inputs, pdf, pipe_in, write

from textnb.content.html.text import read_html

PAGE = (
    "<!DOCTYPE html><title>Offer</title><style>p {color: red}</style><script>track()</script>"
    '<p>Fr<b>e</b><!-- x -->e &amp; <a href="https://example.com/">发票</a></p><table><td>one<td>two</table>'
)


def word_file():
    document = docx.Document()
    document.add_paragraph("会议").add_run("通知")
    document.add_table(1, 1).cell(0, 0).text = "in a table"
    return as_bytes(document)


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.txt", "one\r\ntwo\rthree", "one\ntwo\nthree"),
        ("a.txt", "", ""),
        ("a.md", "# Title\n\nwords", "# Title\n\nwords"),
        ("a.txt.gz", gzip.compress(b"words"), "words"),
        ("a.html", PAGE, "Offer\nFree & 发票\none\ntwo"),
        ("page", PAGE, "Offer\nFree & 发票\none\ntwo"),
        ("a.pdf", pdf("Invoice for March"), "Invoice for March"),
        ("a.docx", word_file(), "会议通知\nin a table"),
    ],
    ids=range(8),
)
def test_a_file_is_one_document(tmp_path, name, content, text):
    path = write(tmp_path / name, content)
    (document,) = inputs(path).items
    assert (document.text, document.id, document.path) == (text, str(path), path)


def test_links_of_a_page():
    assert read_html(PAGE).links == ("https://example.com/",)


@pytest.mark.parametrize(("name", "module"), [("a.pdf", "pypdfium2"), ("a.docx", "docx")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert '"documents" extra' in inputs(write(tmp_path / name, "x")).said("failure")


def test_standard_input_is_one_document_that_cannot_be_moved(monkeypatch):
    pipe_in(monkeypatch, b"one\ntwo")
    (document,) = inputs("-").items
    assert (document.text, document.id, document.path) == ("one\ntwo", "-", None)


def test_only_a_line_feed_ends_a_line(tmp_path):
    path = write(tmp_path / "a.txt", "a\u2028b\x85c\x0cd\n\nlast")
    assert inputs(path, lines=True).texts == ["a\u2028b\x85c\x0cd", "", "last"]


def test_a_piped_line_is_read_before_the_next_is_written(monkeypatch):
    out, into = os.pipe()
    with os.fdopen(out) as stdin, os.fdopen(into, "wb", buffering=0) as writer:
        monkeypatch.setattr("sys.stdin", stdin)
        writer.write(b"first\n")
        assert next(iter(*input_parts("-", lines=True))).text == "first"
