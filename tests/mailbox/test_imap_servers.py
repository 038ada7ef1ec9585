"""What real servers are known to do, by Dovecot itself or played by a go-between."""

import gzip
import re

import pytest
from mail.provider import provider
from mail.samples import documents, mail
from mail_servers import dovecot
from support import records, run

from textnb.mail import MailFilter
from textnb.mail.sorting import run as sort_run
from textnb.mailbox import imap_connection, locations

SPAM = [b"Message-ID: <%d@example.com>\n" % number + mail("spam", number) for number in range(5)]


@pytest.fixture
def box(new_box, model, monkeypatch):
    monkeypatch.setenv("TEXTNB_MODEL", str(model))
    box = new_box("imap")
    box.deliver("INBOX", *SPAM)
    return box


@pytest.fixture
def server(box):
    with provider(box.account) as running:
        yield running


def tag(line):
    return line.split()[0]


def asks_for(line, verb, uid):
    asked = re.search(rb"UID %s ([\d,]+)" % verb, line)
    return asked and b"%d" % uid in asked[1].split(b",") and b"RFC822.SIZE" not in line


def second_becomes(new):
    """Dovecot's reply, with this in place of what it says of the second message."""
    pattern = rb"(?s)\* \d+ FETCH \(UID 2 BODY.*?\r\n\)\r\n"
    return lambda _, relay: re.sub(pattern, new, relay())


@pytest.mark.parametrize(
    "play",
    [
        lambda line, relay: tag(line) + b" NO Server error\r\n" if asks_for(line, b"FETCH", 2) else relay(),
        second_becomes(b""),
        second_becomes(b"* 2 FETCH (UID 2 BODY[] NIL)\r\n"),
    ],
    ids=["refused", "left out", "NIL"],
)
def test_a_message_that_is_withheld_is_named_and_stops_no_other(box, server, play):
    server.play = play
    result = run("classify", server.url, code=1)
    assert (result.stdout.count("UID="), "UID=2: the server will not give" in result.stderr) == (4, True)
    assert "UID=2: the server will not give" in run("mail", "sort", server.url).stderr
    assert box.holds("INBOX") == [SPAM[1]]
    server.play = lambda _, relay: relay()
    assert len(records("mail", "sort", server.url)) == 1


def test_dovecot_hangs_up_on_a_file_that_it_cannot_read(box):
    inbox = box.account.server.folder / "home" / box.account.user / "Maildir"
    next(file for file in inbox.glob("[cn]??/*") if b"<1@" in file.read_bytes()).chmod(0)
    assert "UID=2: the server will not give" in run("mail", "sort", box.location).stderr
    assert len(box.holds("Junk")) == 4


def test_a_message_that_cannot_be_moved_stops_no_other(box, server, model):
    server.play = lambda line, relay: tag(line) + b" NO Bad\r\n" if asks_for(line, b"MOVE", 2) else relay()
    for _ in range(2):
        assert "UID=2: the server will not move it" in run("mail", "sort", server.url).stderr
    assert (box.holds("INBOX"), documents(model)) == ([SPAM[1]], {"ham": 10, "spam": 10})


def cut_short(_, relay):
    return re.sub(rb"\* SEARCH(?: \d+)*?((?: \d+){2}\r\n\S+ OK)", rb"* SEARCH\1 [MESSAGELIMIT 2]", relay())


def with_a_stated_limit(line, relay):
    if re.search(rb" (FETCH|MOVE) \d+,\d+,", line):
        return tag(line) + b" NO [MESSAGELIMIT 2] Too many\r\n"
    return cut_short(line, relay).replace(b" IDLE ", b" IDLE MESSAGELIMIT=2 ")


def on_several_lines(_, relay):
    return re.sub(rb"(\* SEARCH \d+) ", rb"\1\r\n* SEARCH ", relay())


@pytest.mark.parametrize("play", [cut_short, with_a_stated_limit, on_several_lines])
def test_a_search_finds_all_however_it_is_answered(box, server, play):
    box.account.append("INBOX", *SPAM[:3], flags=[rb"\Deleted"])
    server.play = play
    assert [record["id"][-1] for record in records("classify", server.url)] == [*"12345"]
    assert len(records("mail", "sort", server.url)) == 5


def test_training_on_many_folders_and_cores_logs_in_once(box, server, monkeypatch, here):
    monkeypatch.setattr(locations, "PART_SIZE", 25)
    box.deliver("Work", mail("ham", 1), mail("ham", 2))
    run("train", f"spam={server.url}", f"ham={server.url.replace('INBOX', 'Work')}", "-j", 4, "-m", "new")
    assert (documents("new"), server.heard.count("LOGIN")) == ({"ham": 2, "spam": 5}, 1)


@pytest.mark.parametrize("reason", ["[LIMIT] Too many", "[UNAVAILABLE] Maximum number of connections"])
def test_a_busy_server_is_asked_again_and_is_no_wrong_password(server, monkeypatch, reason):
    monkeypatch.setattr(imap_connection, "_BUSY_WAITS_SECONDS", (0,))
    server.refused = {"LOGIN": reason}
    error = run("mail", "sort", server.url, code=1).stderr
    assert ("is busy" in error, "password" in error, server.heard.count("LOGIN")) == (True, False, 2)


def test_mail_is_downloaded_once_and_a_lesson_reads_little_again(box, server, model, monkeypatch):
    monkeypatch.setattr(sort_run, "_AGAIN_BYTES", 120_000)
    large = [b"Message-ID: <h%d@example.com>\n" % n + mail("ham", n) + b" " * 50_000 for n in range(10)]
    box.deliver("INBOX", *large[:5])
    box.deliver("Junk", *large[5:])
    run("mail", "sort", server.url)
    assert 250_000 < server.sent < 275_000
    with MailFilter.open(model) as live:
        live.learn(large[4], "spam")
    server.sent = 0
    assert len(records("mail", "sort", server.url)) == 1
    assert server.sent < 120_000


def test_a_message_is_known_when_the_server_has_written_it_anew(box):
    def rewrite(raw, source, target):
        box.delete(source, raw)
        encoded = raw.replace(b"Subject: cheap", b"Thread-Index: A\nsubject: =?utf-8?b?Y2hlYXA=?=")
        box.deliver(target, encoded + b"\nagain\n")

    run("mail", "sort", box.location)
    rewrite(SPAM[0], "Junk", "INBOX")
    rewrite(SPAM[1], "Junk", "Junk")
    assert [record["action"] for record in records("mail", "sort", box.location)] == ["learned"]
    assert len(records("mail", "undo", box.location)) == 4


def test_starttls_is_used_and_its_certificate_checked(box, monkeypatch):
    url = box.location.replace("imap://", "imaps://")
    assert len(records("classify", url)) == 5
    assert ", TLS, " in re.findall(r"Login: .*", (box.account.server.folder / "log").read_text())[-1]
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "cannot be trusted" in run("mail", "sort", url, code=1).stderr


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_no_password_is_sent_where_starttls_is_wanted_and_fails(server, scheme):
    server.refused = {"STARTTLS": "No"}
    if scheme == "imap":
        server.greet = lambda reply: reply.replace(b" STARTTLS", b" STARTTLS LOGINDISABLED")
        server.play = lambda _, relay: server.greet(relay())
    run("mail", "sort", server.url.replace("imap", scheme, 1), code=1)
    assert ("STARTTLS" in server.heard, "LOGIN" in server.heard) == (True, False)


def test_a_login_that_is_refused_for_want_of_tls_is_followed_by_starttls(server):
    server.refused = {"LOGIN": "[PRIVACYREQUIRED] Not like this", "STARTTLS": "No"}
    run("mail", "sort", server.url, code=1)
    assert [name for name in server.heard if name in server.refused] == ["LOGIN", "STARTTLS"]


def test_mail_that_dovecot_has_compressed_is_read_or_named(model, monkeypatch):
    settings = "mail_plugins = zlib\nplugin {\n  zlib_save = zstd\n}\n"
    with dovecot(settings=settings) as server:
        account = server.account(monkeypatch)
        account.append("INBOX", SPAM[0])
        inbox = server.folder / "home" / account.user / "Maildir"
        assert next(inbox.glob("[cn]??/*")).read_bytes().startswith(b"\x28\xb5\x2f\xfd")
        packed = gzip.compress(SPAM[1])
        for name, data in {"gz": packed, "cut": packed[:30], "lz4": b"Dovecot-LZ4\r*\x9b\xc5"}.items():
            (inbox / "cur" / name).write_bytes(data)
        result = run("mail", "sort", inbox, "-m", model)
        assert re.findall(r"cur/(\w+): ", result.stderr) == ["cut", "lz4"]
        assert result.stdout.count("moved") == 2
        assert packed in [file.read_bytes() for file in inbox.glob(".Junk/cur/*")]


def test_the_flag_of_the_junk_folder_is_known_in_any_case(box, server):
    box.deliver("Bad")
    server.play = lambda _, relay: re.sub(rb'(?=\) "/" Bad)', rb" \\JUNK", relay().replace(b" \\Junk", b""))
    assert {record["folder"] for record in records("mail", "sort", server.url)} == {"Bad"}
