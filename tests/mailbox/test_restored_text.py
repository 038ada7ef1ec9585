"""Signed bodies, flowed lines and undeclared encodings, which older feature versions read as they did."""

import shutil
import subprocess

import pytest

from textnb.features.mail import parse_message
from textnb.features.versions import VERSIONS
from textnb.mailbox.charsets import decode_header

HEAD = b"From: a@example.com\nSubject: hello\n"
CZECH = "Příliš žluťoučký kůň úpěl ďábelské ódy"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_signed_mail_has_a_body_and_an_encrypted_one_has_none(tmp_path):
    def openssl(command, data=b""):
        return subprocess.run(
            ["openssl", *command.split()], input=data, cwd=tmp_path, capture_output=True, check=True
        ).stdout

    openssl("req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout key -out cert")
    text = "发票 is due\n" * 900
    inner = b"Content-Type: text/plain; charset=gbk\n\n" + text.encode("gbk")
    # Streamed, the content comes in pieces with no stated total.
    for options in "", "-stream":
        mail = HEAD + openssl(f"cms -sign -nodetach -signer cert -inkey key {options}", inner)
        assert parse_message(mail).text == text.strip()
        assert parse_message(mail, VERSIONS[2]).text == ""
        assert text.startswith(parse_message(mail[:900]).text[:-1])
    assert parse_message(HEAD + openssl("cms -encrypt cert", inner)).text == ""


@pytest.mark.parametrize(
    ("parameters", "body", "text"),
    [
        ("", "one \ntwo\n From here\n", "one two\nFrom here"),
        ("; DelSp=Yes", "开发 \n票 and  \nmore", "开发票 and more"),
        ("", "> one \n> two \n>> deeper\nend \n-- \nAnn", "> one two \n>> deeper\nend \n-- \nAnn"),
    ],
)
def test_flowed_lines_are_joined(parameters, body, text):
    mail = HEAD + f'Content-Type: text/plain; charset=utf-8; format="Flowed"{parameters}\n\n{body}'.encode()
    assert parse_message(mail).text == text
    assert parse_message(mail, VERSIONS[2]).text == body.strip()


def test_what_knows_an_old_mail_again_guesses_its_encoding_as_before():
    data = CZECH.encode("cp1250")
    assert parse_message(HEAD + b"\n" + data).text == CZECH
    assert parse_message(HEAD + b"\n" + data, VERSIONS[2]).text == decode_header(data, None) != CZECH


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("utf-16", "utf-16-be", "\ufeffwin a prize"),
        ("us-ascii", "utf-16-le", "\ufeffwin a prize"),
        ("ISO-2022-JP", "iso2022_jp_ext", "ｾｰﾙ 会議の件"),
        ("unicode-1-1-utf-7", "utf-7", "代开发票"),
    ],
)
def test_byte_order_marks_and_the_charsets_of_some_mailers_are_read(label, codec, text):
    mail = HEAD + f"Content-Type: text/plain; charset={label}\n\n".encode() + text.encode(codec)
    assert parse_message(mail).text == text.removeprefix("\ufeff")
    assert parse_message(mail, VERSIONS[2]).text != parse_message(mail).text
