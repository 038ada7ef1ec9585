"""An archive reads as its unpacked folder does."""

import gzip
import pickle
import struct
import tarfile
import zipfile
import zlib

import pytest
from sources.packing import tarred, zipped
from sources.reading import FILES, ROWS, Result, as_csv, corpus, corpus_parts, inputs, pdf, table_at, write
from support import run

from textnb.core import limits
from textnb.errors import CorpusError

TABLE = as_csv([("label", "text"), *ROWS])
FOLDERS = {"ham/2024/b.pdf": pdf("two"), "ham/a.txt": "one", "垃圾/c.txt": "三"}
PAIRS = [("ham", "two"), ("ham", "one"), ("垃圾", "三")]
MESSAGE = "From: li@example.com\nTo: wang@example.org\nMessage-ID: <1@example.com>\nSubject: prize\n\nclick\n"


@pytest.fixture(params=["a.zip", "a.tar.gz", "a.tgz", "a.tar.bz2", "download"])
def archive(request, tmp_path):
    def pack(files):
        name = request.param
        data = zipped(files) if name == "a.zip" else tarred(files, "bz2" if name.endswith("bz2") else "gz")
        return write(tmp_path / name, data)

    return pack


def test_a_zipped_table():
    labels = [label for label, _ in corpus(FILES / "sms.zip").pairs]
    assert labels == ["spam"] * 4 + ["ham"] * 4


@pytest.mark.parametrize("name", ["sms.csv", "data/sms.csv", "./SMSCollection"])
def test_a_table_among_other_files(archive, name):
    path = archive({name: TABLE, "README": "about", "__MACOSX/._sms.csv": b"\0\5", ".DS_Store": b"\0"})
    assert corpus(path).pairs == ROWS


@pytest.mark.parametrize("top", ["", "./", "news/2024/"])
def test_label_folders_read_as_they_do_on_disk(archive, tmp_path, top):
    path = archive({top + name: content for name, content in reversed(FOLDERS.items())})
    parts = pickle.loads(pickle.dumps(corpus_parts(path)))
    assert Result(*parts).pairs == PAIRS
    assert [*tmp_path.iterdir()] == [path]
    for name, content in FOLDERS.items():
        write(tmp_path / "unpacked" / name, content)
    assert corpus(tmp_path / "unpacked").pairs == PAIRS


def test_every_command_that_takes_a_table_takes_a_zipped_one(here):
    write(here / "a.zip", zipped({"README": "about", "a.csv": TABLE}))
    assert [tuple(cells) for _, cells in table_at("a.zip")] == ROWS
    assert "6 rows" in run("table", "train", "a.zip", "-m", "table").stdout
    run("train", "a.zip")
    assert "a.zip/a.csv has other labels" in run("learn", "spam", "a.zip", code=1).stderr


def test_members_are_documents_that_cannot_be_moved(archive, tmp_path):
    path = archive({"a.txt": "one", "b.bin": bytes(99), "c.zip": zipped({"d.txt.gz": gzip.compress(b"two")})})
    for result in inputs(path), inputs(tmp_path):
        assert [(d.text, d.id, d.path) for d in result.documents] == [
            ("one", f"{path}/a.txt", None),
            ("two", f"{path}/c.zip/d.txt.gz", None),
        ]
        assert result.said("failure").startswith(f"{path}/b.bin: ")
    assert corpus(f"x={path}").pairs == [("x", "one"), ("x", "two")]


def test_mail_in_an_archive_is_mail(archive):
    mbox = f"From li Mon Jan  1 10:00:00 2024\n{MESSAGE}\n" * 2
    parts = corpus_parts(archive({"spam/0001.ab": MESSAGE, "ham/Inbox": mbox}))
    documents = Result(*parts).documents
    assert [(d.label, d.text.strip()) for d in documents] == [("ham", "click")] * 2 + [("spam", "click")]
    assert all(part.mail for part in parts)


def test_a_mail_programs_folders_read_as_they_do_on_disk(archive, tmp_path):
    def stored(status):
        return f"From - Mon Jan  1 10:00:00 2024\nX-Mozilla-Status: {status}\n{MESSAGE}\n"

    files = {
        "apple/1.emlx": f"{len(MESSAGE)}\n{MESSAGE}<plist></plist>",
        "dovecot/cur/1:2,S": MESSAGE,
        "dovecot/cur/2:2,ST": MESSAGE,
        "dovecot/new/3": MESSAGE,
        "dovecot/tmp/4": MESSAGE,
        "dovecot/dovecot-uidlist": "3 V1 N4",
        "thunderbird/Inbox": stored("0001") + stored("0009"),
        "thunderbird/Inbox.msf": "// <mdb:mork:z>",
    }
    for name, content in files.items():
        write(tmp_path / "in" / name, content)
    expected = [(label, "click") for label in ("apple", "dovecot", "dovecot", "thunderbird")]
    assert corpus(archive(files)).pairs == corpus(tmp_path / "in").pairs == expected


def test_a_path_leads_into_an_archive(archive):
    path = archive({"train.csv": TABLE, "test.csv": "", **{f"x/{n}": c for n, c in FOLDERS.items()}})
    with pytest.raises(CorpusError, match=r"several tables \('test.csv', 'train.csv'\). Name one"):
        corpus(path)
    assert corpus(path / "train.csv").pairs == ROWS
    assert corpus(path / "x").pairs == PAIRS
    assert inputs(path / "x/ham").texts == ["two", "one"]
    assert "no such file or folder in" in inputs(path / "x/ha").said("failure")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "nothing in it"),
        ({"x/a.txt": "1", "x/b.txt": "2"}, "no sub-folder for each"),
        ({"cur/1": "1", "new/2": "2"}, "Maildir"),
    ],
)
def test_an_archive_with_no_labels(tmp_path, files, message):
    with pytest.raises(CorpusError, match=message):
        corpus(write(tmp_path / "a.zip", zipped(files)))


def test_names_from_chinese_windows(tmp_path):
    labels = {"AAAAAAAA": "体育新闻", "BBBBBBBB": "财经新闻"}
    data = zipped({f"{stand_in}\\a.txt": "words" for stand_in in labels})
    for stand_in, label in labels.items():
        data = data.replace(stand_in.encode(), label.encode("gbk"))
    tar = tarred(
        {f"{label}/a.txt": "words" for label in labels.values()}, format=tarfile.GNU_FORMAT, encoding="gbk"
    )
    for content in data, tar:
        assert {label for label, _ in corpus(write(tmp_path / "a", content)).pairs} == {*labels.values()}


def test_names_that_winrar_also_stores_in_unicode(tmp_path):
    name, stand_in = "体育新闻/比赛.txt", "A" * 17
    member = zipfile.ZipInfo(stand_in)
    field = struct.pack("<BI", 1, zlib.crc32(name.encode("gbk"))) + name.encode()
    member.extra = struct.pack("<HH", 0x7075, len(field)) + field
    path = write(tmp_path / "a.zip", zipped({member: "goal"}).replace(stand_in.encode(), name.encode("gbk")))
    assert inputs(path).ids == [f"{path}/{name}"]


def test_a_table_is_no_licence_whatever_its_name(archive):
    assert corpus(archive({"licenses.csv": TABLE, "LICENSE": "free"})).pairs == ROWS


def test_a_tar_that_breaks_off_in_a_header_is_refused(tmp_path):
    data = tarred({"a/1.txt": "x", "b/1.txt": "y", "b/2.txt": "z"}, "")
    with pytest.raises(CorpusError, match="breaks off"):
        corpus(write(tmp_path / "a.tar", data[: data.index(b"b/2.txt") + 50]))


def test_links_are_not_followed(tmp_path):
    outside = str(write(tmp_path / "outside.txt", "private"))
    in_zip, in_tar = zipfile.ZipInfo("link"), tarfile.TarInfo("link")
    in_zip.external_attr, in_tar.type, in_tar.linkname = 0o120777 << 16, tarfile.SYMTYPE, outside
    for content in zipped({in_zip: outside}), tarred({in_tar: ""}):
        result = inputs(write(tmp_path / "a", content))
        assert (result.texts, result.said("warning")) == (
            [],
            f"{tmp_path}/a/link: left out, as it is a link.",
        )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "a" * 1_000_001}, "over the limit of 1 MB"),
        (dict.fromkeys(["a.zip", "b.zip"], zipped({"a.txt": "a" * 600_000})), "over the limit of 1 MB"),
        (dict.fromkeys(["a.gz", "b.gz"], gzip.compress(b"a" * 600_000)), "over the limit of 1 MB"),
        (dict.fromkeys(["a.zip", "b.zip"], zipped(dict.fromkeys("abcde", ""))), "over the limit of 10 files"),
        ({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({"a": "a"})})})}, "over the limit of 3 deep"),
    ],
    ids=range(5),
)
def test_the_limits_hold_for_inner_archives_together(archive, monkeypatch, files, message):
    monkeypatch.setattr(limits, "UNPACKED_SIZE", 1_000_000)
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 10)
    (notice,) = inputs(archive(files)).items
    assert notice.kind == "failure"
    assert message in notice.message
