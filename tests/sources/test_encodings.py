import os
import subprocess
import sys

import pytest
from sources.reading import Result, as_csv, corpus, inputs, pipe_in, write

from textnb.errors import ArgumentError, CorpusError
from textnb.sources.decoding import decode
from textnb.sources.documents.lines import read_lines
from textnb.sources.files import read_text
from textnb.sources.parts import ReadOptions

SIMPLIFIED = "明天下午开会，记得带电脑"
TRADITIONAL = "明天下午開會，記得帶電腦"
WESTERN = "The café charges £5 – it’s “cheap”"
CASES = [
    (SIMPLIFIED, "utf-8"),
    (SIMPLIFIED, "utf-8-sig"),
    (SIMPLIFIED, "utf-16"),
    (SIMPLIFIED, "gbk"),
    (SIMPLIFIED + "𠮷", "gb18030"),
    (TRADITIONAL, "gbk"),
    (TRADITIONAL, "big5"),
    (WESTERN, "cp1252"),
]


@pytest.mark.parametrize(("text", "encoding"), CASES)
def test_each_reader_finds_the_encoding(tmp_path, monkeypatch, text, encoding):
    document = write(tmp_path / "a.txt", text, encoding)
    assert inputs(document).texts == [read_text(document)] == [text]
    table = write(tmp_path / "a.csv", as_csv([("label", "text"), ("ham", text)]), encoding)
    assert corpus(table).pairs == [("ham", text)]
    lines = write(tmp_path / "lines.txt", f"{text}\r\n\r\n{text}\r\n", encoding)
    pipe_in(monkeypatch, lines.read_bytes())
    for path in str(lines), "-":
        assert Result(read_lines(path, ReadOptions())).texts == [text, "", text]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("打开sky电话", "gbk"),
        ("黑客盯上世界杯", "gbk"),
        ("你好", "gbk"),
        ("發票", "big5"),
        ("You have won £2,000", "cp1252"),
        ("안녕하세요. 오늘 날씨가 좋습니다. 한국어 문서입니다.", "cp949"),
    ],
)
def test_short_texts(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_mark_outweighs_a_named_encoding():
    assert decode(("\ufeff" + SIMPLIFIED).encode("utf-16-be"), "gbk") == SIMPLIFIED


def test_gb2312_is_read_as_its_superset():
    assert decode("發票𠮷".encode("gb18030"), "gb2312") == "發票𠮷"


def test_utf16_with_no_mark_needs_its_name(tmp_path):
    path = write(tmp_path / "a.txt", "hello there", "utf-16-le")
    assert "--encoding utf-16le" in inputs(path).said("failure")
    assert inputs(path, encoding="utf-16le").texts == ["hello there"]


@pytest.mark.parametrize("name", ["nope", "rot13", "hex"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(ArgumentError, match="Unknown encoding"):
        inputs("a.txt", encoding=name)


def test_gbk_is_found_after_a_megabyte_of_ascii(tmp_path):
    rows = [("label", "text"), *[("ham", "plain " * 100 + "words")] * 2000, ("spam", SIMPLIFIED)]
    assert corpus(write(tmp_path / "a.csv", as_csv(rows), "gbk")).pairs == rows[1:]


def test_later_rows_in_another_encoding_are_not_garbled(tmp_path):
    row = f"ham,{SIMPLIFIED}\n"
    path = write(tmp_path / "a.csv", f"label,text\n{row * 10_000}".encode() + row.encode("gbk"))
    with pytest.raises(CorpusError, match=r"a\.csv:10002: .*--encoding"):
        corpus(path)


def test_a_stray_byte_costs_one_character_and_a_warning(tmp_path):
    line = f"{SIMPLIFIED}\n"
    result = inputs(write(tmp_path / "a.txt", (line * 5).encode("gbk") + b"\xff\n"))
    assert result.texts == [line * 5 + "\ufffd\n"]
    assert "1 stray byte" in result.said("warning")


def test_a_line_that_cannot_be_decoded_still_gets_its_answer(monkeypatch):
    pipe_in(monkeypatch, f"one\n{SIMPLIFIED}\nthree\n".encode("gbk"))
    result = Result(read_lines("-", ReadOptions(encoding="utf-8")))
    assert result.texts == ["one", "", "three"]
    assert result.said("failure").startswith("-:2: ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_public_gbk_folders_read_alike_in_each_encoding(data, tmp_path, encoding):
    folder = data / "articles/gbk-folders"
    expected = []
    for path in sorted(folder.glob("*/*")):
        text = path.read_bytes().decode("gb18030", "replace")
        write(tmp_path / path.relative_to(folder), text, encoding)
        expected.append((path.parent.name, text.replace("\r\n", "\n").replace("\r", "\n")))
    assert len(expected) == 61
    assert corpus(folder).pairs == corpus(tmp_path).pairs == expected


def test_chinese_names_under_an_ascii_locale(tmp_path):
    write(tmp_path / "in/体育/比赛.txt", "goal")
    program = """if True:
        from pathlib import Path
        from textnb.app.filing import Filing
        from textnb.sources.locations import ReadOptions, corpus_parts
        *_, document = corpus_parts(["in"], ReadOptions())[0]
        Filing(Path("out"), move=False, dry_run=False).file_under(document.path, document.label)
        print(ascii(document.label))"""
    ascii_locale = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=ascii_locale)
    assert output.decode().strip() == ascii("体育")
    assert (tmp_path / "out/体育/比赛.txt").read_text() == "goal"


def test_label_folders_from_a_chinese_windows_archive(tmp_path):
    for label in "体育新闻", "财经新闻":
        write(tmp_path / os.fsdecode(label.encode("gbk")) / "a.txt", "words")
    assert {label for label, _ in corpus(tmp_path).pairs} == {"体育新闻", "财经新闻"}
