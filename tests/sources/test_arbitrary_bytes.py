"""Whatever the bytes, a reader yields text that can be written out again, or raises an error of ours."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.reading import ROWS, as_bytes, corpus, inputs, pdf, pipe_in, table_at, workbook, write

from textnb.content.decoding import decode
from textnb.errors import TextnbError

# Random bytes are mostly refused as binary, so pieces of each format lead further in.
PIECES = [
    *(bytes([byte]) for byte in b',;|\t"\n\r {}[]:01a\x00\xff\x81'),
    *b"label text v1 __label__ sep= <html> <p> <!-- &#xD800; \\ud800 null 1e999 \xff\xfe \x1f\x8b".split(),
    *(
        b"\xef\xbb\xbf",
        b"label,text\n",
        b"@relation r\n@attribute text string\n@attribute label {a}\n@data\n",
        b"<table><tr><td rowspan=2>",
        b"nlu:\n- intent: a\n  examples: ",
        b'{"text": "a", "label": 1}\n',
        "中文".encode(),
        "中文".encode("gbk"),
    ),
]
NAMES = st.sampled_from(["text", "label", "columns", "data", "0", "", "\ud800"])
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | NAMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=10,
)
BYTES = st.one_of(
    st.binary(),
    st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join),
    st.lists(JSON, max_size=3).map(lambda values: "\n".join(map(json.dumps, values)).encode()),
)
SUFFIXES = [
    "",
    ".txt",
    ".csv",
    ".tsv",
    ".json",
    ".jsonl",
    ".html",
    ".csv.gz",
    ".yml",
    ".xls",
    ".xlsx",
    ".pdf",
    ".docx",
]


def check(result):
    for document in result.documents:
        assert document.text.encode(errors="replace").decode() == document.text


def read_each_way(path, encoding=None):
    check(inputs(path, encoding=encoding))
    check(inputs(path, lines=True, encoding=encoding))
    for spec in path, f"ham={path}":
        with suppress(TextnbError):
            check(corpus(spec, encoding=encoding))
    with suppress(TextnbError):
        table = table_at(path, encoding=encoding)
        assert all(len(cells) == len(table.columns) for _, cells in table)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(content=BYTES, encoding=st.sampled_from([None, None, "utf-8", "big5", "utf-16be"]))
def test_files(tmp_path, suffix, content, encoding):
    read_each_way(write(tmp_path / f"a{suffix}", content), encoding)


@pytest.mark.parametrize(
    ("name", "sound"), [("a.xlsx", as_bytes(workbook(A=ROWS))), ("a.pdf", pdf("words"))], ids=["xlsx", "pdf"]
)
@given(where=st.floats(0, 1), damage=st.binary(min_size=1, max_size=4))
def test_damaged_files(tmp_path, name, sound, where, damage):
    start = int(where * len(sound))
    read_each_way(write(tmp_path / name, sound[:start] + damage + sound[start + len(damage) :]))


@given(BYTES)
def test_pipes(monkeypatch, content):
    for read in lambda: inputs("-"), lambda: inputs("-", lines=True):
        pipe_in(monkeypatch, content)
        check(read())


@given(BYTES)
def test_decoding_never_fails(content):
    assert len(decode(content).encode()) <= 3 * len(content)
