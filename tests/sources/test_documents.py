import gzip
import io
import os
import random
import subprocess
import sys

import docx
import pytest
from sources.reading import as_bytes, corpus, input_parts, inputs, pdf, pipe_in, write

from textnb.content.html.text import read_html
from textnb.errors import CorpusError

PAGE = (
    "<!DOCTYPE html><title>Offer</title><style>p {color: red}</style><script>track()</script>"
    '<p>Fr<b>e</b><!-- x -->e &amp; <a href="https://example.com/">发票</a></p><table><td>one<td>two</table>'
)
ARTICLE = "From: li@example.com\nSubject: Re: engines\nOrganization: None\nLines: 1\n\nIt runs well.\n"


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


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.png", random.Random(0).randbytes(3000), "binary"),
        ("b.pdf", pdf(""), "OCR"),
        ("b.pdf", b"%PDF-1.4 cut", "cannot be read as a PDF"),
        ("b.docx", b"PK cut", "cannot be read as a Word file"),
        ("b.xlsx", b"", "cannot be read as a workbook"),
        ("b.rtf", rb"{\rtf1\ansi \'c4\'e3}", "RTF"),
        ("b.json", "[1, ", "not valid JSON"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_reported_in_its_place_and_the_batch_goes_on(tmp_path, name, content, cause):
    paths = (
        write(tmp_path / "a.txt", "one"),
        write(tmp_path / name, content),
        write(tmp_path / "c.txt", "two"),
    )
    for result in inputs(tmp_path), inputs(*paths):
        first, notice, last = result.items
        assert (first.text, notice.kind, last.text) == ("one", "failure", "two")
        assert notice.message.startswith(str(paths[1]))
        assert cause in notice.message


def test_a_missing_file_and_a_dead_link_are_failures(tmp_path):
    (tmp_path / "link").symlink_to("gone")
    assert inputs(tmp_path / "gone", tmp_path).said("failure").count("no such file") == 2


def test_a_file_that_may_not_be_read_is_a_failure(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    path = write(tmp_path / "a.txt", "one")
    # Permissions do not hold for root.
    monkeypatch.setattr(io, "FileIO", refuse)
    assert inputs(path).said("failure") == f"{path}: cannot be read: Permission denied."


@pytest.mark.parametrize(("name", "module"), [("a.pdf", "pypdfium2"), ("a.docx", "docx")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert '"documents" extra' in inputs(write(tmp_path / name, "x")).said("failure")


def test_a_folder_is_walked_in_order_without_clutter_or_loops(tmp_path):
    for name in "b/2.txt", "c.txt", "a.txt", "b/1.txt", ".git/x", ".DS_Store", "Thumbs.db", "~$a.docx":
        write(tmp_path / name, name)
    (tmp_path / "b/up").symlink_to("..")
    (tmp_path / "b/here").symlink_to(".")
    result = inputs(tmp_path)
    assert result.texts == ["a.txt", "b/1.txt", "b/2.txt", "c.txt"]
    assert result.said("failure") == ""


def test_a_named_pipe_in_a_folder_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "neither a file nor a folder" in inputs(tmp_path).said("failure")


def test_sub_folders_are_labels(tmp_path):
    for name in "ham/a.txt", "ham/2024/b.txt", "垃圾/c.txt", "README":
        write(tmp_path / name, name)
    write(tmp_path / "ham/blank.txt", "\n")
    (tmp_path / "empty").mkdir()
    (tmp_path / "ham/all").symlink_to("..")
    result = corpus(tmp_path)
    assert result.pairs == [("ham", "ham/2024/b.txt"), ("ham", "ham/a.txt"), ("垃圾", "垃圾/c.txt")]
    assert all(name in result.said("warning") for name in ("README", "empty", "blank.txt"))


def test_news_articles_are_plain_text_and_mail_is_mail(tmp_path):
    write(tmp_path / "rec.autos/101551", ARTICLE)
    write(tmp_path / "spam/a.eml", "Subject: prize\n\nclick here\n")
    article, mail = corpus(tmp_path).documents
    assert (article.text, article.fields) == (ARTICLE, ())
    assert "Subject:" not in mail.text
    assert mail.fields


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("flat", "no sub-folder for each label"),
        ("flat/a.md", "LABEL=flat/a.md"),
        ("=flat", "label or the path is missing"),
        ("ham=gone", "no such file"),
        ("starter:nope", "starter:spam"),
        ("imaps://li@localhost/Junk", "has no labels"),
    ],
)
def test_what_is_no_corpus_is_refused(tmp_path, monkeypatch, spec, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "flat/a.md", "words")
    with pytest.raises(CorpusError, match=message):
        corpus(spec)


def test_a_label_and_a_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path / "good/a.txt", "one\ntwo")
    write(tmp_path / "lines.txt", "one\ntwo\n")
    write(tmp_path / "prose.txt", "one\n\ntwo")
    write(tmp_path / "rows.csv", "id,text\n1,one\n2,two\n")
    assert corpus("a=~/good").pairs == [("a", "one\ntwo")]
    assert corpus("a=~/lines.txt").pairs == corpus("a=~/rows.csv").pairs == [("a", "one"), ("a", "two")]
    assert corpus("a=~/prose.txt").pairs == [("a", "one\n\ntwo")]


def test_a_file_whose_name_has_an_equals_sign(tmp_path):
    assert corpus(write(tmp_path / "year=2024.csv", "text,label\none,a\n")).pairs == [("a", "one")]


def test_a_starter_corpus():
    assert {label for label, _ in corpus("starter:spam").pairs} == {"ham", "spam"}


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


def test_reading_a_text_file_loads_no_other_reader(tmp_path):
    program = """if True:
        import sys
        from textnb.sources.inputs import Inputs
        from textnb.sources.plan import plan
        print(len([*plan(Inputs(sys.argv[1:]))[0]]), *sys.modules)"""
    path = write(tmp_path / "a.txt", "你好")
    count, *modules = subprocess.check_output([sys.executable, "-c", program, path], text=True).split()
    assert count == "1"
    assert not {"textnb.mailbox", "textnb.sources.tabular", "chardet", "numpy"} & {*modules}
