"""Mail in local files and folders."""

import io
import mailbox
import pickle
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.reading import read_all

from textnb.content.files import PART_SIZE
from textnb.core import limits
from textnb.core.progress import Notice
from textnb.errors import CorpusError
from textnb.features.mail import parse_message
from textnb.mailbox.files import is_mail_file, split_messages
from textnb.mailbox.locations import mail_parts, read_mail_file

MESSAGES = [
    b"From: ann@example.com\nTo: me@example.org\nMessage-ID: <%d@example.com>\nSubject: %d\n\n"
    b"Hello\n\nFrom Russia with love\nYear: 1963\n" % (n, n)
    for n in range(12)
]
DOCUMENTS = [parse_message(raw) for raw in MESSAGES]
ENVELOPE = b"From - Mon Jan  1 10:00:00 2024\n"


def read(location, force=False):
    parts = pickle.loads(pickle.dumps(mail_parts(str(location), "ham", force=force)))
    return read_all(parts)


def contents(location, force=False):
    return [replace(item, id="", label=None, path=None) for item in read(location, force)]


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def mbox(messages, envelope=ENVELOPE):
    return b"".join(envelope + raw + b"\n" for raw in messages)


def emlx(raw, flags=0):
    return b"%d   \n%s<plist><dict><key>flags</key>\n<integer>%d</integer></dict></plist>" % (
        len(raw),
        raw,
        flags,
    )


@pytest.mark.parametrize("kind", [mailbox.mbox, mailbox.Maildir, mailbox.MH])
def test_reads_what_the_standard_library_stores_and_changes_nothing(tmp_path, kind):
    box = kind(tmp_path / "收件箱")
    for raw in MESSAGES:
        box.add(raw)
    box.close()

    def state():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in tmp_path.rglob("*")}

    before = state()
    found = contents(tmp_path / "收件箱")
    # A Maildir has no order but that of its names.
    assert (sorted(found, key=DOCUMENTS.index) if kind is mailbox.Maildir else found) == DOCUMENTS
    assert state() == before


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "envelope",
    [ENVELOPE, b"From \n", b"From -\n", b"From 1844347792267117879@xxx Fri Sep 26 17:18:40 +0000 2025\n"],
)
def test_mbox_envelopes_with_unquoted_bodies(tmp_path, envelope, ending):
    assert contents(write(tmp_path / "Inbox", mbox(MESSAGES, envelope).replace(b"\n", ending))) == DOCUMENTS


def test_takeout_labels_are_no_evidence(tmp_path):
    labelled = [b"X-GM-THRID: 18443\nX-Gmail-Labels: Spam,Unread\n" + raw for raw in MESSAGES]
    assert contents(write(tmp_path / "All mail Including Spam and Trash.mbox", mbox(labelled))) == DOCUMENTS


def test_thunderbird_mail_that_was_deleted_or_moved_is_left_out(tmp_path):
    status = b"X-Mozilla-Status: %04x\nX-Mozilla-Status2: %08x\n"
    heads = [status % (1, 0), status % (9, 0), status % (1, 0x200000), status % (0, 0) + status % (8, 0)]
    path = write(tmp_path / "Inbox", mbox(map(bytes.__add__, heads, MESSAGES)))
    index = write(tmp_path / "Inbox.msf", b'// <!-- <mdb:mork:z v="1.4"/> -->')
    assert contents(path) == [DOCUMENTS[0], DOCUMENTS[3]]
    assert [document.id for document in read(path)] == [f"{path}#1", f"{path}#4"]
    assert read(index) == []


def test_only_a_whole_file_has_a_path_to_move(tmp_path):
    single, several = write(tmp_path / "a.eml", MESSAGES[0]), write(tmp_path / "b.mbox", mbox(MESSAGES[:1]))
    assert read(single) == [replace(DOCUMENTS[0], id=str(single), label="ham", path=single)]
    assert read(several) == [replace(DOCUMENTS[0], id=f"{several}#1", label="ham")]


def test_an_eml_file_is_never_split(tmp_path):
    assert len(read(write(tmp_path / "a.EML", mbox(MESSAGES)))) == 1


def test_an_empty_mbox_has_no_messages(tmp_path):
    assert read(write(tmp_path / "Junk.mbox", b"")) == []


def test_a_file_named_mbox_must_be_one(tmp_path):
    path = write(tmp_path / "a.mbox", MESSAGES[0])
    with pytest.raises(CorpusError, match=r"a\.mbox: not an mbox"):
        read(path)
    (notice,) = read_mail_file(path, "a.mbox", None)
    assert (notice.kind, notice.message[:19]) == ("failure", "a.mbox: not an mbox")


def test_an_mbox_that_is_compacted_meanwhile_gives_no_wrong_message(tmp_path):
    path = write(tmp_path / "Inbox", mbox([MESSAGES[0] + b"longer\n", MESSAGES[1]]))
    (messages,) = mail_parts(str(path), None, force=True)
    write(path, mbox([MESSAGES[1]]))
    assert ["was rewritten" in notice.message for notice in messages] == [True, True]


def test_a_large_mbox_is_shared_out_in_parts(tmp_path):
    raws = [raw + b"x" * (PART_SIZE // 4) for raw in MESSAGES[:9]]
    path = write(tmp_path / "big.mbox", mbox(raws))
    assert len(mail_parts(str(path), None, force=False)) == 3
    assert [found.fields for found in read(path)] == [parse_message(raw).fields for raw in raws]


def test_maildir_leaves_out_what_is_not_its_mail(tmp_path):
    kept = ["new/1.host", "cur/2.host,U=7:2,S", "cur/3.T,S=9!2,Ft"]
    others = ["tmp/4.host", "cur/.hidden", "cur/5.host:2,ST", "cur/6.host;2,Ta", ".Junk/cur/7", "uidlist"]
    for name, raw in zip(kept + others, MESSAGES, strict=False):
        write(tmp_path / name, raw)
    assert contents(tmp_path) == DOCUMENTS[:3]


def test_one_bad_message_does_not_stop_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAIL_SIZE", 100_000)
    vanishing = write(tmp_path / "new/1", MESSAGES[0])
    write(tmp_path / "cur/2", b"Content-Type: message/rfc822\n\n" * 1500)
    with write(tmp_path / "cur/3", b"").open("wb") as huge:
        huge.truncate(limits.MAIL_SIZE + 1)
    write(tmp_path / "cur/4", MESSAGES[1])
    parts = mail_parts(str(tmp_path), None, force=False)
    vanishing.unlink()
    notice, deep, large, document = read_all(parts)
    assert (notice.kind, "1: cannot be read" in notice.message) == ("failure", True)
    assert "2: the message's parts" in deep.warnings[0]
    assert "3: the message is larger" in large.warnings[0]
    assert document.fields == DOCUMENTS[1].fields


def test_mh_without_a_marker_leaves_out_deleted_mail(tmp_path):
    for name, raw in zip(["2", "10", ",3", "#4"], MESSAGES, strict=False):
        write(tmp_path / name, raw)
    assert contents(tmp_path) == DOCUMENTS[:2]


def test_numbered_texts_are_no_mh_folder(tmp_path):
    write(tmp_path / "1", b"From: ann@example.com\nSubject: An article\n\ntext")
    assert mail_parts(str(tmp_path), None, force=False) is None


def test_apple_mail_folder(tmp_path):
    folder = tmp_path / "INBOX.mbox"
    write(folder / "ID/Data/Messages/9.emlx", emlx(MESSAGES[0], flags=1 << 24))
    write(folder / "ID/Data/1/Messages/10.partial.emlx", emlx(MESSAGES[1]))
    write(folder / "ID/Data/Messages/11.emlx", emlx(MESSAGES[2], flags=2))
    write(folder / "Inner.mbox/ID/Data/Messages/12.emlx", emlx(MESSAGES[3]))
    assert contents(folder) == DOCUMENTS[:2]


def test_apple_mail_export(tmp_path):
    write(tmp_path / "Junk.mbox/mbox", mbox(MESSAGES))
    assert contents(tmp_path / "Junk.mbox") == DOCUMENTS


@pytest.mark.parametrize("data", [MESSAGES[0], b"9999\n" + MESSAGES[0]])
def test_an_emlx_with_a_wrong_count_is_reported(tmp_path, data):
    (notice,) = read(write(tmp_path / "1.emlx", data))
    assert isinstance(notice, Notice)
    assert "not the message's length" in notice.message


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.eml", b"anything", True),
        ("00001.7c53", MESSAGES[0], True),
        ("crlf", MESSAGES[0].replace(b"\n", b"\r\n"), True),
        ("bom", b"\xef\xbb\xbf" + MESSAGES[0], True),
        ("Inbox", mbox(MESSAGES), True),
        ("a.txt", MESSAGES[0], False),
        ("memo", b"From: Ann\nTo: Staff\nSubject: Lunch\n\ntext", False),
        ("agenda", b"From 10:00 on\nTopic: lunch\n", False),
        ("empty", b"", False),
    ],
)
def test_which_files_are_mail(tmp_path, name, data, expected):
    path = write(tmp_path / name, data)
    assert is_mail_file(path) is expected
    assert (mail_parts(str(path), None, force=False) is not None) is expected


def test_any_file_is_mail_when_forced(tmp_path):
    assert contents(write(tmp_path / "a.txt", MESSAGES[0]), force=True) == DOCUMENTS[:1]


@pytest.mark.parametrize(
    ("data", "ids"), [(MESSAGES[0], ["-"]), (mbox(MESSAGES[:2]), ["-#1", "-#2"]), (b"\n", [])]
)
def test_standard_input(monkeypatch, data, ids):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert [document.id for document in read("-", force=True)] == ids


def test_a_mistyped_path_is_not_created(tmp_path):
    assert mail_parts(str(tmp_path / "Inbx"), None, force=True) is None
    assert list(tmp_path.iterdir()) == []


@given(st.lists(st.sampled_from([ENVELOPE, MESSAGES[0], b"\n", b"From "]) | st.binary()).map(b"".join))
def test_splitting_loses_no_byte(rest):
    data = mbox(MESSAGES[:1]) + rest
    assert b"".join(split_messages(data)) == data
