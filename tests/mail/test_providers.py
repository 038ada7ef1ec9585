"""Logins, refusals and lost connections, as they come over a socket."""

import pytest
from mail.provider import TOKEN, provider
from mail.samples import documents, mail
from support import records, run

SPAM, HAM = sorted(mail("spam", number) for number in (1, 1, 2)), [mail("ham")]


@pytest.fixture
def kind():
    return "imap-without-move"


@pytest.fixture
def box(new_box, kind):
    box = new_box(kind)
    box.deliver("INBOX", *SPAM, *HAM)
    return box


@pytest.fixture
def server(box, model, monkeypatch):
    monkeypatch.setenv("TEXTNB_MODEL", str(model))
    with provider(box.account) as running:
        yield running


def test_a_token_from_a_command_logs_in_and_the_client_names_itself(box, server, monkeypatch):
    monkeypatch.setenv("TEXTNB_IMAP_TOKEN_COMMAND", f"echo {TOKEN}")
    assert sorted(record["label"] for record in records("classify", server.url)) == ["ham", *["spam"] * 3]
    run("mail", "sort", server.url)
    assert (box.holds("INBOX"), box.holds("Junk")) == (HAM, SPAM)
    assert ("LOGIN" in server.heard, server.heard[-1]) == (False, "LOGOUT")


def test_a_stale_token_is_explained_and_not_shown(server, monkeypatch):
    monkeypatch.setenv("TEXTNB_IMAP_TOKEN", "hunter2")
    error = run("mail", "sort", server.url, code=1).stderr
    assert ("Invalid credentials" in error, "hunter2" in error) == (True, False)


@pytest.mark.parametrize(
    ("kind", "command"),
    [("imap", "MOVE"), ("imap", "CREATE"), *(("imap-without-move", name) for name in ("COPY", "STORE"))],
)
def test_a_refusal_loses_nothing_and_the_next_run_finishes(box, server, command):
    before = box.account.messages("INBOX")
    server.refused = {command: "[OVERQUOTA] Mailbox is full"}
    error = run("mail", "sort", server.url, "--to", "spam=Bad", code=1).stderr
    assert ("Mailbox is full" in error, "connection" in error) == (True, False)
    assert box.account.messages("INBOX") == before
    server.refused = {}
    run("mail", "sort", server.url, "--to", "spam=Bad")
    assert (box.holds("INBOX"), box.holds("Bad")) == (HAM, SPAM)


def test_a_table_shows_what_moved_before_a_failure(box, server):
    server.refused = {"CREATE": "No more folders"}
    routes = ["--to", "spam=Junk", "--to", "ham=Good"]
    assert run("mail", "sort", server.url, *routes, "--format", "table", code=1).stdout.count("moved") == 3


@pytest.mark.parametrize(
    ("kind", "command"),
    [("imap", "MOVE"), *(("imap-without-move", name) for name in ("FETCH", "COPY", "STORE", "EXPUNGE"))],
)
def test_a_connection_lost_before_the_reply_doubles_nothing(box, server, model, command):
    server.drop_at = command
    assert "Check the address and the connection" in run("mail", "sort", server.url, code=1).stderr
    server.drop_at = "LOGOUT"
    run("mail", "sort", server.url)
    assert (box.holds("INBOX"), box.holds("Junk")) == (HAM, SPAM)
    assert run("mail", "undo", server.url).stdout.count("restored") == 3
    assert documents(model) == {"ham": 10, "spam": 10}
