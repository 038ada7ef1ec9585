import gzip
import json
import pickle
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.reading import ROWS, Result, as_bytes, as_csv, corpus, corpus_parts, input_parts, workbook, write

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
