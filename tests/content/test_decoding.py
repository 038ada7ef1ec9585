"""Text reads the same in any encoding, and stray bytes are never hidden."""

import json
import os
import subprocess
import sys

import pytest
from sources.reading import FILES, as_csv, corpus, inputs, pipe_in, write

from textnb.content.decoding import MARK_MISFITS, MISFIT, decode
from textnb.content.files import read_text
from textnb.errors import ArgumentError, CorpusError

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
        assert inputs(path, lines=True).texts == [text, "", text]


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


RUSSIAN = "Завтра после обеда будет собрание, не забудьте взять с собой ноутбук."
GREEK = "Άλλαξε η ώρα της συνάντησης, θα γίνει αύριο το απόγευμα στο γραφείο μας."
ARABIC = "سيعقد الاجتماع غدا بعد الظهر في المكتب، لا تنس أن تحضر الحاسوب معك."
JAPANESE = "明日の午後に会議があります。パソコンを忘れずに持ってきてください。"


@pytest.mark.parametrize(
    ("text", "encodings"),
    [
        (RUSSIAN, "cp1251 koi8-r cp866 iso8859-5"),
        ("Завтра після обіду відбудеться нарада, її проведе наш керівник.", "cp1251 koi8-u"),
        (GREEK, "cp1253 iso8859-7"),
        ("הפגישה תתקיים מחר אחרי הצהריים, אל תשכח להביא את המחשב.", "cp1255 iso8859-8"),
        (ARABIC, "cp1256 iso8859-6"),
        ("พรุ่งนี้ตอนบ่ายมีการประชุม อย่าลืมนำคอมพิวเตอร์มาด้วย", "cp874"),
        (JAPANESE, "cp932 euc-jp"),
        ("Ačiū už laišką, rytoj į susitikimą atsinešiu naujų knygų ir kėdę.", "iso8859-13"),
        ("Die Besprechung für März fällt aus, schöne Grüße.", "cp1252"),
        ("Não recebi a encomenda, peço a devolução até amanhã, é só isso.", "cp1252"),
        ("Dobrý den, zásilka ještě nedorazila, prosím o vrácení peněz.", "cp1250 iso8859-2"),
        ("Dziękuję za zamówienie, przesyłka wyjdzie jutro, proszę czekać. Miłego dnia życzę.", "cp1250"),
        ("Siparişiniz için teşekkür ederiz, kargonuz yarın yola çıkacak.", "cp1254"),
    ],
    ids=range(13),
)
def test_other_languages(text, encodings):
    for encoding in encodings.split():
        assert decode(text.encode(encoding)) == text, encoding


@pytest.mark.parametrize(("name", "rows"), [("pound.csv", 5), ("pound_stops.csv", 20)])
def test_english_with_stray_latin_letters_is_not_chinese(name, rows):
    lines = (FILES / name).read_bytes().decode("cp1252").splitlines()[1:]
    assert corpus(FILES / name).pairs == [tuple(line.split(",")[:2]) for line in lines]
    assert len(lines) == rows


def test_public_messages_garbled_as_in_the_well_known_spam_csv(data):
    lines = (data / "text/sms-en/train.jsonl").read_text("utf-8").splitlines()
    text = "\n".join(json.loads(line)["text"] for line in lines)
    garbled = text.encode().decode("cp1252", "replace").encode("mac-roman", "replace")
    assert "å£" in decode(garbled) == garbled.decode("cp1252", "replace")


def test_a_little_chinese_among_english():
    text = "类别,内容\n" + "ham,see you at lunch today\n" * 50
    assert decode(text.encode("gbk")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "big5"])
@pytest.mark.parametrize("stray", [b"\xff", b"\xa3", b"\xe4"])
def test_a_stray_byte_near_the_start_changes_no_other_line(encoding, stray):
    line = f"{TRADITIONAL}\n"
    text = decode(TRADITIONAL.encode(encoding) + stray + f"\n{line * 5}".encode(encoding))
    assert text.startswith(TRADITIONAL)
    assert text.endswith(line * 5)


@pytest.mark.parametrize("line", ["Le café était déjà fermé. ", "恭喜您中奖了，请点击链接领取。"])
def test_short_utf8_with_a_stray_byte_is_still_utf8(line):
    assert decode(line.encode() + b"\xa3 " + line.encode() * 3) == f"{line}\ufffd {line * 3}"


def test_latin_1_has_no_stray_bytes():
    result = corpus(FILES / "latin1.csv", encoding="latin-1")
    assert result.texts == ["café at noon", "win a prize", "song (\x90\x81\x9d\x8d) video", "free cash"]
    assert not result.said("warning")


@pytest.mark.parametrize(
    "name", ["latin-1", "iso-8859-9", "tis-620", "gbk", "cp950", "cp932", "cp949", "euc-jp"]
)
def test_a_named_encoding_refuses_nothing_that_python_can_write_in_it(name):
    everything = "".join(map(chr, range(0x10000))).encode(name, "ignore")
    assert MISFIT not in decode(everything, name, errors=MARK_MISFITS)


def test_the_euro_sign_of_chinese_windows():
    assert decode(b"5\x80", "gbk", errors=MARK_MISFITS) == "5€"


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
    result = inputs("-", lines=True, encoding="utf-8")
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
        from textnb.sorting.filing import Filing
        from textnb.sources.inputs import Corpus
        from textnb.sources.plan import plan
        *_, document = plan(Corpus(["in"]))[0]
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
