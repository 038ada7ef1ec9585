"""Reading from a real IMAP server."""

import pickle
import socket
from functools import partial
from itertools import chain

import pytest
from mail_servers import PASSWORD
from sources.reading import MAIL, read_all
from support import run

from textnb.bulk.reading import read_item
from textnb.core import limits
from textnb.errors import MailError
from textnb.features.mail import parse_message
from textnb.mailbox import imap_folder
from textnb.mailbox.imap_connection import connect
from textnb.mailbox.imap_url import ImapUrl
from textnb.mailbox.locations import mail_parts

MESSAGES = [b"From: ann@example.com\nSubject: %d\n\n%s\nbye\n" % (n, "发票".encode("gbk")) for n in range(3)]


@pytest.fixture
def account(new_box):
    return new_box("imap-bare").account


def listed(url):
    """The folder is listed now, and its messages are read when they are asked for."""
    return map(partial(read_item, MAIL), chain.from_iterable(mail_parts(url, None, force=False)))


def refusal(url):
    with pytest.raises(MailError) as caught:
        list(listed(url))
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("imaps://me@Example.org", ImapUrl("me", "example.org", 993, "INBOX", True)),
        (
            "imaps://me@qq.com@imap.qq.com/其他/账单/",
            ImapUrl("me@qq.com", "imap.qq.com", 993, "其他/账单", True),
        ),
        ("IMAPS://a%3Ab@h:9/Junk%20100%25", ImapUrl("a:b", "h", 9, "Junk 100%", True)),
        ("imap://me@[::1]/Junk", ImapUrl("me", "::1", 143, "Junk", False)),
    ],
)
def test_urls(text, expected):
    assert ImapUrl.parse(text) == expected
    assert ImapUrl.parse(str(expected)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("imaps://me:hunter2@example.org", "holds a password"),
        ("imaps://me:hunter2/x@example.org", "must have the form"),
        ("imaps://example.org/INBOX", "must have the form"),
        ("imaps://me@example.org:70000", "must have the form"),
        ("imaps://me@example.org/a%0D%0Ab", "must have the form"),
        ("imap://me@example.org", "unencrypted"),
    ],
)
def test_bad_urls(text, cause):
    with pytest.raises(MailError, match=cause) as caught:
        ImapUrl.parse(text)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("folder", "tls"), [("INBOX", False), ("Junk Email", True), ("主题/财经", True)])
def test_mail_reads_as_it_does_from_a_file_and_stays_unread(account, folder, tls):
    account.append(folder, *MESSAGES[:2])
    account.append(folder, MESSAGES[2], flags=[rb"\Deleted"])
    url = account.url(folder, tls=tls)
    (part,) = pickle.loads(pickle.dumps(mail_parts(url, "ham", force=False)))
    assert [(found.text, found.fields, found.id, found.label) for found in read_all([part])] == [
        (expected.text, expected.fields, f"{url}/;UID={uid}", "ham")
        for uid, expected in enumerate(map(parse_message, MESSAGES[:2]), 1)
    ]
    assert [flags for _, flags in account.messages(folder)] == [set(), set(), {rb"\Deleted"}]


def test_a_large_folder_is_listed_in_pieces(account, monkeypatch):
    monkeypatch.setattr(imap_folder, "_UIDS_PER_SEARCH", 2)
    account.append("INBOX", *MESSAGES)
    account.append("INBOX", MESSAGES[0], flags=[rb"\Deleted"])
    account.append("INBOX", MESSAGES[0])
    assert [document.id[-1] for document in listed(account.url())] == [*"1235"]


def test_an_empty_folder_has_no_messages(account):
    assert list(listed(account.url("Junk"))) == []


@pytest.mark.parametrize("command", [["classify"], ["mail", "sort"]])
def test_a_missing_folder_is_answered_with_those_that_exist(account, model, command):
    error = run(*command, account.url("Spam"), "-m", model, code=1).stderr
    assert "The server has: INBOX, Junk, Trash." in error


def test_mail_that_vanishes_or_is_too_large_is_reported_and_the_rest_is_read(account, monkeypatch):
    monkeypatch.setattr(limits, "MAIL_SIZE", 1000)
    account.append("INBOX", MESSAGES[0], MESSAGES[1] + b"x" * 1000, MESSAGES[2])
    messages = listed(account.url())
    with account.client() as client:
        client.select_folder("INBOX")
        client.delete_messages([1])
        client.expunge()
    gone, large, kept = messages
    assert "UID=1: no longer there" in gone.message
    assert (large.id[-5:], large.unread[0][0], "发票" in large.text) == ("UID=2", "size", True)
    assert kept.fields == parse_message(MESSAGES[2]).fields


def test_a_folder_that_is_replaced_meanwhile_is_not_misread(account):
    account.append("Work", MESSAGES[0])
    messages = listed(account.url("Work"))
    with account.client() as client:
        client.delete_folder("Work")
    account.append("Work", MESSAGES[1])
    with pytest.raises(MailError, match="renumbered"):
        list(messages)


def test_an_unknown_certificate_is_refused(account, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate cannot be trusted" in refusal(account.url())


def test_a_certificate_for_another_name_is_refused(account):
    assert "mismatch" in refusal(account.url().replace("127.0.0.1", "localhost"))


def test_a_closed_port_is_named(account):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"imaps://me@127.0.0.1:{closed.getsockname()[1]}/INBOX"
        assert refusal(url).startswith(url)


def test_a_lost_connection_is_a_mail_error(account):
    def lose_it():
        with connect(ImapUrl.parse(account.url())) as connection:
            connection.client.socket().shutdown(socket.SHUT_RDWR)
            connection.client.noop()

    with pytest.raises(MailError, match="Check the address and the connection"):
        lose_it()


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("PASSWORD", "hunter2", "login was refused ([AUTH"),
        ("PASSWORD", "hunter2密码", "login was refused"),
        ("PASSWORD", "", "no password"),
        ("PASSWORD_COMMAND", "echo hunter2; false", "failed or printed nothing"),
        ("TOKEN", "hunter2", "login was refused"),
    ],
)
def test_a_bad_secret_is_explained_and_not_shown(account, monkeypatch, variable, value, cause):
    monkeypatch.delenv("TEXTNB_IMAP_PASSWORD")
    monkeypatch.setenv(f"TEXTNB_IMAP_{variable}", value)
    message = refusal(account.url())
    assert cause in message
    assert "hunter2" not in message


def test_the_password_is_the_first_line_of_a_command(account, monkeypatch):
    account.append("INBOX", MESSAGES[0])
    monkeypatch.delenv("TEXTNB_IMAP_PASSWORD")
    monkeypatch.setenv("TEXTNB_IMAP_PASSWORD_COMMAND", f"echo {PASSWORD}; echo a note")
    assert len(list(listed(account.url()))) == 1
