"""A message reads the same wherever it has been, and whatever a filter has said of it."""

import re
import shutil
import subprocess

import pytest

from textnb.features.mail import parse_message

MESSAGE = (
    b"Received: from relay.example.net by mx.example.org; Mon, 1 Jan 2024 10:00:00 +0000\n"
    b"From: ann@example.com\n"
    b"Subject: Re: =?gb2312?B?t6LGsQ==?= offer\n"
    b"\n"
    b"From here on, it is free.\n"
    b">From an older mail\n"
    b"\n"
    b"http://example.com\n"
)
ENVELOPE = b"From ann@example.com Mon Jan  1 10:00:00 2024\n"
ADDED_HEADERS = [
    b"X-Textnb: spam; probability=0.99",
    b"X-Bogosity: Spam, tests=bogofilter, spamicity=1.000000, version=1.2.5",
    b"x-spam-flag : YES",
    b"X-Spam-Status: Yes, score=9.9 required=5.0\n\ttests=A,B http://rules.example",
    "X-Spam-Report: 垃圾邮件".encode("gbk"),
    b"X-Gmail-Labels: Spam",
    b"X-Mozilla-Status: 0001",
    b"X-UIDL: 7",
    b"Status: RO",
    b"Precedence: junk",
    b"Content-Length: 12",
    b"Return-Path: <ann@example.com>",
    b"Delivered-To: me@example.org",
    b"Received: from localhost by mx.example.org with SpamAssassin; Mon, 1 Jan 2024 10:00:01 +0000",
    b"Received: from mx.example.org by store.example.org with LMTP; Mon, 1 Jan 2024 10:00:01 +0000",
    b"Received: from imap.example.org by pc.example.org with IMAP (fetchmail-6.4)",
]


def in_mbox(raw, quoted):
    envelope, rest = raw.split(b"\n", 1) if raw.startswith(b"From ") else (ENVELOPE.strip(), raw)
    return envelope + b"\n" + re.sub(rb"(?m)^(?=%s)" % quoted, b">", rest) + b"\n"


def stamped(raw):
    return re.sub(rb"(?=\r?\n\r?\n)", lambda _: b"\n" + b"\n".join(ADDED_HEADERS), raw, count=1)


STORES = {
    "crlf": lambda raw: re.sub(rb"\r?\n", b"\r\n", raw),
    "cr": lambda raw: re.sub(rb"\r?\n", b"\r", raw),
    "mboxo": lambda raw: in_mbox(raw, b"From "),
    "mboxrd": lambda raw: in_mbox(raw, b">*From "),
    "bom": lambda raw: b"\xef\xbb\xbf" + raw,
    "unterminated": lambda raw: raw.rstrip(b"\n"),
    "stamped": stamped,
}


@pytest.mark.parametrize("store", STORES)
def test_stores_change_nothing(store):
    changed = STORES[store](MESSAGE)
    assert changed != MESSAGE
    assert parse_message(changed) == parse_message(MESSAGE)


def test_stores_change_nothing_in_real_mail(data):
    paths = sorted((data / "mail").glob("*/**/*.eml"))[::40]
    assert len(paths) > 250
    for path in paths:
        raw = path.read_bytes()
        document = parse_message(raw)
        assert [name for name, store in STORES.items() if parse_message(store(raw)) != document] == [], path


@pytest.mark.parametrize("header", ADDED_HEADERS)
def test_a_header_added_at_the_top_changes_nothing(header):
    assert parse_message(header + b"\n" + MESSAGE) == parse_message(MESSAGE)


@pytest.mark.parametrize("place", [b"Subject: ", b"Re: "])
@pytest.mark.parametrize(
    "tag",
    [
        *b"[SPAM]|[spam]|***SPAM***|***** SPAM *****|{Spam?}|[SPAM-TEST]|[SPAM 7.5]|[SPAM] [SPAM]".split(
            b"|"
        ),
        "[垃圾邮件]".encode(),
        "【疑似垃圾郵件】".encode(),
        b"=?utf-8?Q?[SPAM]_?=",
    ],
)
def test_subject_tags_change_nothing(tag, place):
    assert parse_message(MESSAGE.replace(place, place + tag + b" ")) == parse_message(MESSAGE)


@pytest.mark.parametrize("subject", ["[Spambayes] release", "Spam is rising", "[junk yard] sale"])
def test_subjects_about_spam_are_kept(subject):
    assert ("subject", subject) in parse_message(f"Subject: {subject}\n\n".encode()).fields


def test_a_spamassassin_report_reads_as_the_mail_inside_it():
    report = (
        b"Subject: ***SPAM*** offer\nContent-Type: multipart/mixed; boundary=r\n\n"
        b"--r\nContent-Type: text/plain\n\nThis mail is probably unwanted.\n"
        b"--r\nContent-Type: message/rfc822; x-spam-type=original\n\n%s\n--r--\n"
    )
    assert parse_message(report % MESSAGE) == parse_message(MESSAGE)


@pytest.mark.skipif(not shutil.which("bogofilter"), reason="install bogofilter")
def test_passing_through_bogofilter_changes_nothing(tmp_path):
    command = ["bogofilter", "-C", "-d", tmp_path, "-p", "-e", "-u"]
    passed = subprocess.run(command, input=MESSAGE, capture_output=True, check=True).stdout
    assert b"X-Bogosity" in passed
    assert parse_message(passed) == parse_message(MESSAGE)
