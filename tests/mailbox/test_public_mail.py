"""The reader on real mail, and against the answers of other parsers."""

import json
import re

import pytest
from sources.reading import read_all

from textnb.content.html.text import read_html
from textnb.features.mail import parse_message
from textnb.mailbox.files import maildir_messages
from textnb.mailbox.locations import mail_parts


def messages_in(mbox):
    return read_all(mail_parts(str(mbox), None, force=True))


def squeezed(text):
    return " ".join(text.split())


def han(text):
    return re.findall("[\u4e00-\u9fff]", text)


@pytest.mark.slow
def test_every_message_is_read(data):
    mail = data / "mail"
    paths = [*mail.rglob("*.eml"), *(mail / "formats/mimekit/messages").iterdir()]
    assert len(paths) > 11_000
    documents = {path: parse_message(path.read_bytes()) for path in paths}
    assert [path for path, document in documents.items() if not (document.text or document.fields)] == []


def test_han_text_of_raw_chinese_mail(data):
    """Whatever their headers claim, these mails were saved with plain GBK bodies."""
    raws = [path.read_bytes() for path in (data / "mail/chinese-raw").iterdir()]
    bodies = [re.split(rb"\r?\n\r?\n", raw, maxsplit=1)[-1].decode("gb18030", "replace") for raw in raws]
    right = sum(han(parse_message(raw).text) == han(body) for raw, body in zip(raws, bodies, strict=True))
    assert right >= 0.99 * len(raws) > 0


def expected_texts(message):
    """The texts that mail-parser decoded without trouble."""
    for part in message["parts"]:
        body = part["body"]
        if part["is_encoding_problem"]:
            continue
        if "Text" in body:
            yield body["Text"]
        elif "Html" in body:
            yield read_html(body["Html"]).text
        elif "Message" in body:
            yield from expected_texts(body["Message"])


def agrees(expected, actual):
    """Where mail-parser gave up on a byte, any one character will do."""
    return re.search(re.escape(squeezed(expected)).replace("\ufffd", "."), squeezed(actual))


def test_text_and_subject_agree_with_mail_parser(data):
    paths = sorted((data / "mail/formats/stalwart/eml").rglob("*.eml"))
    assert len(paths) == 84
    disagreeing = set()
    for path in paths:
        expected = json.loads(path.with_suffix(".json").read_bytes())
        document = parse_message(path.read_bytes())
        pairs = [(text, document.text) for text in expected_texts(expected)]
        pairs += [
            (header["value"]["Text"], dict(document.fields)["subject"])
            for header in expected["parts"][0]["headers"]
            if header["name"] == "subject"
        ]
        if not all(agrees(*pair) for pair in pairs):
            disagreeing.add(f"{path.parent.name}/{path.name}")
    # This one has a part of UTF-8 and binary rubbish mixed, which we read as Western text.
    assert disagreeing == {"thirdparty/002.eml"}


@pytest.mark.parametrize("name", ["content-length", "issue1189"])
def test_mboxes_split_as_mimekit_splits_them(data, name):
    folder = data / "mail/formats/mimekit/mbox"
    expected = re.findall(r"(?m)^Subject: (.*)", (folder / f"{name}-summary.txt").read_text("utf-8"))
    documents = messages_in(folder / f"{name}.mbox.txt")
    assert [dict(document.fields)["subject"] for document in documents] == list(map(squeezed, expected))


@pytest.mark.parametrize(("name", "count"), [("simple", 3), ("unmunged", 2)])
def test_mboxes_meant_to_mislead(data, name, count):
    assert len(messages_in(data / f"mail/formats/mimekit/mbox/{name}.mbox.txt")) == count


def test_maildir_with_semicolons_in_its_names(data):
    root = data / "mail/formats/stalwart/maildir"
    folders = [root, root / ".My Folder", root / ".My Folder.Nested Folder"]
    flags = [[path.name.partition(";2,")[2] for path in maildir_messages(folder)] for folder in folders]
    assert flags == [["Sb"], [""], ["RDF,", "FP"]]
