"""One message's bytes to its text and fields."""

import base64
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textnb.core import limits
from textnb.features.mail import parse_message
from textnb.features.versions import VERSIONS
from textnb.model.settings import Settings

CHINESE = "本公司可以优惠代开各类发票，欢迎来电咨询。"
TRADITIONAL = "本公司可以優惠代開各類發票，歡迎來電諮詢。"


def values(raw, field):
    return [value for name, value in parse_message(raw).fields if name == field]


def multipart(*parts, kind=b"mixed"):
    head = b"Content-Type: multipart/%s; boundary=b\n\npreamble" % kind
    return head + b"".join(b"\n--b\n" + part for part in parts) + b"\n--b--\nepilogue\n"


def test_fields_come_from_the_allowed_headers():
    raw = (
        b"Return-Path: <bounce@example.net>\n"
        b"Received: from relay.example.net (relay.example.net [192.0.2.7])\n"
        b"\tby mx.example.org with ESMTP id 4Xy.z1 for <me@example.org>; Mon, 1 Jan 2024 10:00:00 +0000\n"
        b"From: Ann <ann@example.com>\n"
        b"Reply-To: sales@example.net\n"
        b"To: Me <me@example.org>\n"
        b"Cc: a@example.org, b@example.org, c@example.org, d@example.org\n"
        b"Date: Mon, 1 Jan 2024 10:00:00 +0000\n"
        b"Message-ID: <20240101.Ab@host.example.com>\n"
        b"In-Reply-To: <1@example.org>\n"
        b"List-Id: Garden talk <roses.lists.example.org>\n"
        b"User-Agent: Mutt/2.2\n"
        b"Organization: Acme\n"
        b"Subject: Lunch\n today\n\n"
        b"See http://user@WWW.Example.com./menu\n"
    )
    document = parse_message(raw)
    assert document.text == "See http://user@WWW.Example.com./menu"
    assert document.fields == (
        ("received", "relay.example.net"),
        ("received", "192.0.2.7"),
        ("received", "mx.example.org"),
        ("from", "Ann <ann@example.com>"),
        ("reply-to", "sales@example.net"),
        ("to", "me@example.org"),
        ("to", "a@example.org"),
        ("to", "b@example.org"),
        ("to", "c@example.org"),
        ("message-id", "host.example.com"),
        ("message-id", "xxxxxxxx.xx"),
        ("reply", "yes"),
        ("list", "roses"),
        ("mailer", "Mutt/2.2"),
        ("subject", "Lunch today"),
        ("", "Lunch today"),
        ("link", "www.example.com"),
    )


def test_layout_is_line_widths_and_runs_of_space():
    raw = b"Subject: a\n\none  two\n\tthree\n" + b"x" * 100
    assert values(raw, "line-width") == ["8 6 long"]
    assert values(raw, "spacing") == ["ss nt n"]
    assert values(b"Subject: a\n\none line", "line-width") == []


@pytest.mark.parametrize("transfer", ["8bit", "quoted-printable", "base64"])
@pytest.mark.parametrize(
    ("text", "charset"),
    [
        (CHINESE, "utf-8"),
        (CHINESE, "gb2312"),
        (TRADITIONAL, "big5"),
        ("日本語のテスト", "iso-2022-jp"),
        ("привет мир", "koi8-r"),
        ("café crème", "iso-8859-1"),
    ],
)
def test_reads_what_the_standard_library_writes(text, charset, transfer):
    message = EmailMessage()
    message["Subject"] = text * 4
    message.set_content(text, charset=charset, cte=transfer)
    message.add_attachment(b"MZ", "application", "octet-stream", filename="发票" * 30 + ".EXE")
    raw = bytes(message)
    assert parse_message(raw).text == text
    assert values(raw, "subject") == [text * 4]
    assert values(raw, "attachment") == ["application/octet-stream .exe"]


@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        ("發票", "gbk", "gb2312"),
        ("𠀀发票", "gb18030", "GBK"),
        (CHINESE, "gbk", "x-nope"),
        (CHINESE, "gbk", "DEFAULT_CHARSET"),
        (CHINESE, "gbk", "us-ascii"),
        (CHINESE, "gbk", "iso-8859-1"),
        (CHINESE, "gbk", "utf-8"),
        (CHINESE, "gbk", ""),
        (CHINESE, "gbk", "base64"),
        (CHINESE, "utf-8", "us-ascii"),
        (CHINESE, "hz", "hz-gb-2312"),
        (CHINESE, "utf-7", "utf-7"),
        (TRADITIONAL, "big5", ""),
    ],
)
def test_charset_labels_that_are_narrow_wrong_or_rare(text, codec, label):
    raw = f'Content-Type: text/plain; charset="{label}"\n\n'.encode() + text.encode(codec)
    assert parse_message(raw).text == text


@pytest.mark.parametrize(
    "subject",
    [
        "发票".encode("gbk"),
        "发票".encode(),
        b"=?gb2312?B?t6LGsQ==?=",
        b"=?GB2312?b?t6LGsQ?=",
        b"=?utf-8?Q?=E5=8F?=\n =?utf-8?Q?=91=E7=A5=A8?=",
        b"=?gb2312?B?t6I=?= =?utf-8*zh?B?56Wo?=",
        b"=?gb2312?B?t6I?= =?gb2312?B?xrE?=",
    ],
)
@pytest.mark.parametrize("rest", [b"", b"\nContent-Type: text/plain; charset=gb2312\n\n"])
def test_chinese_subjects(subject, rest):
    assert values(b"Subject: " + subject + rest, "subject") == ["发票"]


@pytest.mark.parametrize("charset", ["gb2312", "utf-8"])
def test_base64_may_be_cut_anywhere_between_encoded_words(charset):
    digits = base64.b64encode(CHINESE.encode(charset)).decode()
    for cut in range(1, len(digits)):
        raw = f"Subject: =?{charset}?B?{digits[:cut]}?=\n =?{charset}?B?{digits[cut:]}?=\n\n"
        assert values(raw.encode(), "subject") == [CHINESE]


@pytest.mark.parametrize(("text", "codec"), [("代开发票", "gbk"), ("代開發票", "gbk")])
def test_a_short_text_in_an_unknown_charset(text, codec):
    assert parse_message(b"Content-Type: text/plain; charset=x-nope\n\n" + text.encode(codec)).text == text


@pytest.mark.parametrize(
    "meta", ['<meta charset="{}">', "<META http-equiv=Content-Type content='text/html; charset={}'>"]
)
@pytest.mark.parametrize(
    ("text", "label", "codec"),
    [
        ("発", "shift_jis", "shift_jis"),
        ("票", "big5", "big5"),
        ("да", "koi8-r", "koi8-r"),
        ("日本", "iso-2022-jp", "iso-2022-jp"),
        (CHINESE, "gb2312", "utf-8"),
        (CHINESE, "utf-16", "gbk"),
    ],
)
def test_a_charset_that_only_a_meta_tag_names(meta, text, label, codec):
    raw = b"Content-Type: text/html\n\n" + (meta.format(label) + text).encode(codec)
    assert parse_message(raw).text == text


def test_an_invitation_is_its_unfolded_and_unescaped_text():
    event = 'UID:7\r\nSUMMARY;ALTREP="cid:1":发票\r\nDESCRIPTION:Won\\, a\\\\n\\nfree pr\r\n ize\r\n'
    raw = b"Content-Type: text/calendar\n\n" + event.encode().replace(b"\xe7", b"\xe7\r\n ")
    assert parse_message(raw).text == "发票\nWon, a\\n\nfree prize"


def test_the_text_of_winmail_dat_is_read_or_warned_of():
    head = b'Content-Type: application/ms-tnef; name="winmail.dat"\nContent-Transfer-Encoding: base64\n\n'
    first = b"eJ8+IgEAAQaQCAAEAAAAAAABAAEAAQyAAgAoAAAAWW91IGhhdmUgd29uISBDbGFpbSB5b3VyIGZy\n"
    read = parse_message(head + first + b"ZWUgcHJpemUgbm93AAsO")
    assert (read.text, read.warnings) == ("You have won! Claim your free prize now", [])
    assert "winmail.dat" in parse_message(head + first[:28]).warnings[0]


def test_a_short_gbk_subject_that_is_also_valid_utf8():
    raw = "Subject: 学习\nContent-Type: text/plain; charset=gbk\n\n".encode("gbk")
    assert "学习" not in raw.decode()
    assert values(raw, "subject") == ["学习"]


@pytest.mark.parametrize(
    "header",
    [
        b"Message-ID: <[a@example.com]>",
        b'To: "',
        b"Content-Type: text/plain; name*",
        b"Content-Type: ;;;",
        b"Content-Type: multipart/mixed",
        b"Content-Type: multipart/mixed; boundary=absent",
        b"Content-Transfer-Encoding: base64",
        b"From: =?nope?B?!?= \xff\x00",
        b"Received:",
        b"List-Id: <",
    ],
)
def test_a_broken_header_costs_nothing_else(header):
    raw = header + b"\nSubject: Lunch\n\nShall we meet at noon, as usual?\n"
    assert parse_message(raw).text == "Shall we meet at noon, as usual?"
    assert values(raw, "subject") == ["Lunch"]


def test_headers_after_a_stray_line_are_still_headers():
    raw = b"From: a@example.com\nstray line\nX-Spam-Flag: YES\nSubject: Lunch\n\nbody"
    assert parse_message(raw).text == "stray line\n\nbody"
    assert values(raw, "subject") == ["Lunch"]


@pytest.mark.parametrize(
    "text", ["win cash", "URGENT: win cash", "Hi,\nNote: win\n  cash\n\nBye", "http://example.com", CHINESE]
)
def test_text_that_is_no_mail_is_kept_whole(text):
    assert parse_message(text.encode()).text == text
    assert parse_message(b"X-Textnb: spam\n" + text.encode()) == parse_message(text.encode())


def test_a_footer_after_base64_stays_plain():
    raw = b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"hello") + b"\n\n-- \nList footer\n"
    assert parse_message(raw).text == "hello\n\n-- \nList footer"


def test_html_reads_as_it_shows():
    html = "<style>p{}</style><script>x()</script><p>发<span>票</span></p><p>Vi<!-- -->agra &amp; co</p>"
    assert parse_message(b"Content-Type: TEXT/HTML\n\n" + html.encode()).text == "发票\nViagra & co"


def test_mail_that_is_only_an_image_has_evidence():
    raw = b"From: ann@example.com\n" + multipart(
        b'Content-Type: text/html\n\n<a href="https://shop.example/x"><img src="http://img.example/a"></a>',
        b'Content-Type: image/gif; name="a.gif"\nContent-Transfer-Encoding: base64\n\nR0lGODlh',
    )
    document = parse_message(raw)
    assert document.text == ""
    assert set(document.fields) == {
        ("from", "ann@example.com"),
        ("content-type", "text/html"),
        ("attachment", "image/gif .gif"),
        ("link", "shop.example"),
        ("link", "img.example"),
    }


@pytest.mark.parametrize(
    "raw",
    [
        multipart(b"\none", b"Content-Type: message/rfc822\n\nX-Spam-Flag: YES\nSubject: inner\n\ntwo"),
        multipart(b"\nSubject: a\n\none", b"\nSubject: b\n\ntwo", kind=b"digest"),
        multipart(b"\none", b"\ntwo").partition(b"\n--b--")[0],
        multipart(
            b"\none",
            b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
            + base64.b64encode(b"Subject: inner\r\n\r\ntwo"),
        ),
    ],
    ids=["attached", "digest", "cut short", "attached in base64"],
)
def test_every_text_part_is_read(raw):
    assert parse_message(raw).text == "one\n\ntwo"


def nested(depth):
    level = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"
    return b"".join(level % (n, n) for n in range(depth)) + b"\ncore"


def test_nesting_up_to_the_limit_is_read():
    assert parse_message(nested(limits.MAIL_DEPTH)).text == "core"


FRAGMENTS = [
    *b"\n|\n\n|\r\n|\r| |From |Subject: |From: |Received: from |List-Id: |Message-ID: |\n--b\n".split(b"|"),
    *b"=?utf-7?Q?+2AA-|=?utf-16?B?|=?gbk?B?|?=|\x1b$B|~{|\xff\xfe|<a href='://|&#xd800;|<!--".split(b"|"),
    b"Content-Type: multipart/mixed; boundary=b\n",
    b"Content-Type: message/rfc822\n",
    b"Content-Type: text/html; charset=",
    b"Content-Type: image/gif; name*0*=",
    b"Content-Transfer-Encoding: base64\n",
    b"Content-Transfer-Encoding: quoted-printable\n",
]


@given(st.binary() | st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=8), min_size=9).map(b"".join))
def test_any_bytes_give_valid_text(raw):
    document = parse_message(raw)
    everything = "".join([document.text, *(value for _, value in document.fields)])
    assert everything.encode(errors="replace").decode() == everything
    assert all(value and "\n" not in value for _, value in document.fields)


def test_shortening_the_runs_of_single_spaces_changes_no_feature():
    raw = b"Subject: a\n\n" + b"\n".join(b" ".join([b"word"] * n) + b"  end" for n in range(30))
    whole, short = (parse_message(raw, VERSIONS[number]) for number in (1, 3))
    assert len(dict(short.fields)["spacing"]) < len(dict(whole.fields)["spacing"]) * 0.6
    featurizer = Settings(mail=True, char_ngrams=True).featurizer()
    assert featurizer.batch([short]).keys.tolist() == featurizer.batch([whole]).keys.tolist()
