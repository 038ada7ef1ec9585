"""Spam is still read when it is padded, buried in parts or wrapped in what is costly to read."""

import base64

import pytest

from textnb.core import limits
from textnb.features.mail import parse_message
from textnb.features.versions import HIDDEN, VERSIONS

PITCH = "claim your free prize"
PART = b"Content-Type: text/html\nContent-Transfer-Encoding: base64\n\n" + base64.encodebytes(PITCH.encode())
HTML = b"Content-Type: text/html\n\n"
CHAT = " ".join(f"word{a}{b}" for a in "abcdef" for b in "abcdef").encode()


def multipart(*parts, kind=b"mixed", parameters=b""):
    head = b"Content-Type: multipart/%s%s; boundary=b\n" % (kind, parameters)
    return head + b"".join(b"\n--b\n" + part for part in parts) + b"\n--b--\n"


def nested(depth, core):
    level = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"
    return b"".join(level % (n, n) for n in range(depth)) + core


PAST_A_LIMIT = {
    "multiparts": (lambda: nested(1500, PART), "nesting", "nested over 100 deep"),
    "messages": (
        lambda: b"Content-Type: message/rfc822\n\n" * 1500 + PART,
        "nesting",
        "nested over 100 deep",
    ),
    "after nesting": (lambda: multipart(nested(101, b"\nx"), PART), "nesting", "nested over 100 deep"),
    "parts": (lambda: multipart(*[b"\nx"] * 1500, PART, *[b"\ny"] * 99), "parts", "over 1,000 parts"),
    "pictures": (
        lambda: multipart(*[b"Content-Type: image/gif\n\n%0200d" % n for n in range(1500)], PART),
        "parts",
        "over 1,000 parts",
    ),
    "dashes": (lambda: multipart(b"\n--" * 60_000, PART), "parts", "over 50,000 lines"),
    "divs": (lambda: HTML + b"<div>" * 2_000 + PITCH.encode(), "nesting", "nested over 1,000 deep"),
    "tags": (lambda: HTML + b"<!>" * 10_001 + b"claim <i>yo</i>ur free prize", "tags", "over 10,000 tags"),
    "styles": (
        lambda: (
            HTML
            + b"<style>p{font-size:0}%sb{font-size:9pt}</style><p><b>" % (b"i{}" * 3_000)
            + PITCH.encode()
        ),
        "styles",
        "over 2,000 styles",
    ),
    "spaces": (lambda: b"\n." + b" " * 1_100_000 + PITCH.encode() + b" x" * 600_000, "text", "over 1 MB"),
    "a comment": (lambda: HTML + b"<!--%s-->%s" % (CHAT * 5_000, PITCH.encode()), "text", "over 1 MB"),
    "more spaces": (lambda: b"\n." + b" " * 6_000_000 + PITCH.encode(), "text", "over 1 MB"),
    "a long part": (lambda: multipart(b"\n" + b"x " * 600_000, PART), "text", "over 1 MB"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_mail_past_a_limit_is_read_on_and_says_so(name):
    make, limit, cause = PAST_A_LIMIT[name]
    document = parse_message(make())
    assert PITCH in document.text
    assert ("limit", limit) in document.fields
    assert cause in document.warnings[0]


def test_mail_past_the_size_limit_is_judged_on_its_start(monkeypatch):
    monkeypatch.setattr(limits, "MAIL_SIZE", 1_000)
    document = parse_message(multipart(PART, b"Content-Type: image/gif\n\n" + bytes(1_000)))
    assert (document.text, ("limit", "size") in document.fields) == (PITCH, True)


@pytest.mark.parametrize(
    "raw",
    [
        b"".join(b"X-Pad-%d: x\n" % n for n in range(20_000)) + b"Subject: prize\n" + PART,
        b"X-Pad: x" + b"\n x" * 100_000 + b"\nSubject: prize\n" + PART,
        b"Received: x\n" * 20_000 + b"Subject: prize\n" + PART,
        b"Subject: prize\n" + multipart(PART, parameters=b'; name="; boundary=c"' * 1_000),
        b"Subject: prize\n" + multipart(b"Content-Type: image/gif\n\n" + bytes(11_000_000), PART),
        b"Subject: prize\n" + nested(limits.MAIL_DEPTH, PART),
    ],
    ids=["many headers", "a long header", "relays", "parameters", "an attachment", "nesting"],
)
@pytest.mark.parametrize("version", VERSIONS)
def test_other_padding_changes_nothing(raw, version):
    document = parse_message(raw, VERSIONS[version])
    assert (document.with_subject, document.warnings) == (f"prize\n{PITCH}", [])


def test_a_plain_alternative_that_says_something_else_is_padding():
    padded = multipart(b"\n" + CHAT, PART, kind=b"alternative")
    assert (parse_message(padded).text, HIDDEN in parse_message(padded).fields) == (PITCH, True)
    assert CHAT.decode() in parse_message(padded, VERSIONS[1]).text


@pytest.mark.parametrize(
    "raw",
    [
        multipart(b"\n" + CHAT + b" http://a.example/b", HTML + b"<p>" + CHAT.upper(), kind=b"alternative"),
        multipart(
            b"\nTo see this message, please use a mail program that shows HTML.", PART, kind=b"alternative"
        ),
        multipart(b"\n" + CHAT, PART),
        multipart(b"\n" + CHAT, b"Content-Type: text/calendar\n\nSUMMARY:lunch", kind=b"alternative"),
    ],
    ids=["a copy", "a notice", "no alternative", "an invitation"],
)
def test_ordinary_plain_parts_are_read_as_ever(raw):
    now, first = parse_message(raw), parse_message(raw, VERSIONS[1])
    assert now.text == first.text
    assert [name for name, _ in now.fields] == [name for name, _ in first.fields]
