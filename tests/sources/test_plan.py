"""From paths to documents: folders, labels, failures, and parts that add up to the whole."""

import gzip
import io
import json
import os
import pickle
import random
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.reading import (
    ROWS,
    Result,
    as_bytes,
    as_csv,
    corpus,
    corpus_parts,
    input_parts,
    inputs,
    pdf,
    workbook,
    write,
)
from support import run

from textnb.errors import CorpusError
from textnb.sources import folders, streams

MANY = [(label, f"{text}\n乆 number {n}") for n in range(20) for label, text in ROWS]
FILES = {
    "a.csv": as_csv([("Title",), ("label", "text"), *MANY]),
    "a.tsv": as_csv(MANY, "\t"),
    "a.jsonl": "".join(json.dumps({"label": label, "text": text}) + "\n" for label, text in MANY),
}


def shrink_parts(patch, size):
    patch.setattr(streams, "_BLOCK", size)
    patch.setattr(streams, "PART_SIZE", size)
    patch.setattr(folders, "PART_SIZE", size)


def shipped(parts):
    return Result(*pickle.loads(pickle.dumps(parts)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030"])
@pytest.mark.parametrize("name", FILES)
def test_a_table_in_parts_equals_the_whole(tmp_path, monkeypatch, name, encoding):
    path = write(tmp_path / name, FILES[name], encoding)
    (whole,) = corpus_parts(path)
    expected = Result(whole)
    shrink_parts(monkeypatch, 500)
    parts = corpus_parts(path)
    assert len(parts) > 5
    assert sum(part.size for part in parts) == path.stat().st_size
    assert expected.pairs == MANY
    assert shipped(parts).items == Result(*parts).items == expected.items


@given(st.lists(st.sampled_from(['"', '""', ",", "\n", "\r\n", " ", "a", "中", "\nham,"]), max_size=80))
def test_parts_equal_the_whole_however_quotes_fall(tmp_path, pieces):
    path = write(tmp_path / "a.csv", "label,text\nham,one\nspam,two\n" + "".join(pieces))

    def rows():
        with suppress(CorpusError):
            return corpus(path).documents

    whole = rows()
    with pytest.MonkeyPatch.context() as patch:
        shrink_parts(patch, 16)
        assert rows() == whole


def test_a_folder_in_parts_can_be_read_from_another_working_folder(tmp_path, monkeypatch):
    for number in range(10):
        write(tmp_path / f"in/{number}.txt", f"text {number}")
    write(tmp_path / "in/rows.csv", FILES["a.csv"])
    write(tmp_path / "in/sheet.xlsx", as_bytes(workbook(A=[("text",), ("last",)])))
    monkeypatch.chdir(tmp_path)
    shrink_parts(monkeypatch, 2000)
    parts = input_parts("in")
    monkeypatch.chdir(tmp_path / "in")
    assert len(parts) > 5
    assert shipped(parts).texts == [*(f"text {n}" for n in range(10)), *(text for _, text in MANY), "last"]


@pytest.mark.parametrize("lines", [1, 20_000])
def test_a_message_file_is_read_whole_unless_dovecot_sealed_it(tmp_path, lines):
    raw = b"Subject: a\n\n" + b"one line\n" * lines
    for name, data in {"a": raw, "b": gzip.compress(raw), "c": b"CRYPTED\x03\x07" + raw}.items():
        (tmp_path / f"{name}.eml").write_bytes(data)
    (part,) = input_parts(tmp_path)
    plain, packed, sealed = part
    assert (plain.content, plain.path) == (raw, tmp_path / "a.eml")
    assert packed.content == raw
    assert "Dovecot has encrypted it" in sealed.message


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


ARTICLE = "From: li@example.com\nSubject: Re: engines\nOrganization: None\nLines: 1\n\nIt runs well.\n"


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


@pytest.mark.parametrize(
    ("id", "cause"),
    [
        ("a.jsonl:2", "a.jsonl:2: not valid JSON"),
        ("a.jsonl:9", "a.jsonl:9: no document starts there"),
        ("gone.csv:2", "gone.csv: no such file"),
    ],
)
def test_an_id_that_gives_no_document_is_told_its_own_cause(here, id, cause):
    write(here / "a.jsonl", '{"text": "one"}\n{"text": \n{"text": "three"}\n')
    run("train", write(here / "b.csv", as_csv(ROWS)))
    assert cause in run("explain", id, code=1).stderr
