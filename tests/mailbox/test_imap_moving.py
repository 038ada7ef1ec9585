"""Moving mail over IMAP, with or without extensions, through logins, refusals and lost connections."""

import pytest
from mail.provider import TOKEN, provider
from mail.samples import documents, mail, sorting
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


def stored(kind, number=0):
    return mail(kind, number).replace(b"\n", b"\r\n")


@pytest.mark.parametrize("kind", ["imap", "imap-without-move", "imap-bare"])
def test_flags_survive_and_so_does_mail_flagged_as_deleted(new_box, model, kind):
    box = new_box(kind)
    account, flags = box.account, {rb"\Seen", rb"\Flagged", b"todo"}
    account.append("INBOX", stored("spam", 1), flags=[*flags])
    account.append("INBOX", stored("spam", 2), stored("ham"))
    account.append("INBOX", stored("spam", 3), flags=[rb"\Deleted"])
    assert len(sorting("sort", box.location, model, to={"spam": "主题/垃圾 邮件"})) == 2
    assert account.messages("主题/垃圾 邮件") == [(stored("spam", 1), flags), (stored("spam", 2), set())]
    left = account.messages("INBOX")
    assert left[-2:] == [(stored("ham"), set()), (stored("spam", 3), {rb"\Deleted"})]
    assert [rb"\Deleted" in flags for _, flags in left[:-2]] == ([True] * 2 if kind == "imap-bare" else [])
    assert len(sorting("undo", box.location, model)) == 2
    assert box.holds("INBOX") == sorted([mail("ham"), mail("spam", 1), mail("spam", 2)])


def test_a_folder_is_found_whatever_its_capitals(new_box, model):
    box = new_box("imap")
    box.deliver("INBOX", mail("spam"))
    assert [record["folder"] for record in sorting("sort", box.location, model, to={"spam": "junk"})] == [
        "Junk"
    ]


def test_a_renumbered_folder_teaches_nothing(new_box, model):
    box = new_box("imap")
    box.deliver("INBOX", mail("spam"))
    for _ in range(2):
        sorting("sort", box.location, model, to={"spam": "Bad"})
    with box.account.client() as client:
        client.delete_folder("Bad")
    box.deliver("Bad", mail("spam", 1), mail("spam"))
    assert sorting("sort", box.location, model, to={"spam": "Bad"}) == []
    sorting("undo", box.location, model)
    assert box.holds("INBOX") == [mail("spam")]


def test_a_restore_that_renumbers_a_folder_teaches_nothing_however_few_moves_it_reverses(new_box, model):
    def sort():
        return [r["action"] for r in sorting("sort", box.location, model, to={"spam": "Bad"}, warnings=[])]

    box = new_box("imap")
    box.deliver("Bad", mail("ham"))
    sort()
    box.move(mail("ham"), "Bad", "INBOX")
    assert sort() == ["learned"]
    with box.account.client() as client:
        client.delete_folder("Bad")
    box.move(mail("ham"), "INBOX", "Bad")
    assert sort() == ["held"]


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
