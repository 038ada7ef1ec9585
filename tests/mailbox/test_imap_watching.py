"""Waiting for mail on an IMAP server. `--watch` never returns, so these step through its events."""

import socket
from types import SimpleNamespace

import pytest
from imapclient import IMAPClient
from mail.provider import provider
from mail.samples import mail

from textnb import TextnbError
from textnb.core import watching
from textnb.core.progress import WarningProgress
from textnb.mail.accounts import Account
from textnb.mail.sorter import Sorter
from textnb.mailbox import imap


def watch(location, model, warnings=None):
    progress = SimpleNamespace(tell=lambda notice: warnings.append(notice.message))
    return Sorter(
        Account("", location, str(model)), WarningProgress() if warnings is None else progress
    ).watch()


@pytest.fixture
def box(new_box):
    box = new_box("imap")
    box.deliver("INBOX", *(mail("spam", number) for number in range(5)))
    return box


def test_a_mistake_at_the_start_ends_the_watch(box, model):
    with pytest.raises(TextnbError, match="The server has: INBOX, Junk, Trash"):
        next(watch(box.account.url("Inbx"), model))


@pytest.mark.parametrize("server", ["imap", "imap-without-move"])
def test_watching_wakes_for_new_mail_and_reconnects(new_box, model, monkeypatch, server):
    box, warnings = new_box(server), []
    chores = [lambda: box.deliver("INBOX", mail("spam", 1))]
    has_new_mail = imap.ImapFolder.has_new_mail

    def then_a_chore(folder):
        answer = has_new_mail(folder)
        if chores and not answer:
            chores.pop(0)()
        return answer

    monkeypatch.setattr(imap, "_POLL_SECONDS", 0.02)
    monkeypatch.setattr(imap.ImapFolder, "has_new_mail", then_a_chore)
    events = watch(box.location, model, warnings)
    assert (next(events).action, warnings) == ("moved", [])
    box.account.server.kick()
    box.deliver("INBOX", mail("spam", 2))
    assert next(events).action == "moved"
    events.close()
    assert "Trying again" in warnings[0]
    assert len(box.holds("Junk")) == 2


def test_a_watcher_stopped_during_idle_does_not_wait_to_log_out(new_box, model, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    box = new_box("imap")
    monkeypatch.setattr(IMAPClient, "idle_check", interrupted)
    monkeypatch.setattr(IMAPClient, "logout", lambda _: pytest.fail("Dovecot would never answer"))
    with pytest.raises(KeyboardInterrupt):
        next(watch(box.location, model))


def test_a_watcher_polls_where_idle_is_refused(box, model, monkeypatch):
    def play(line, relay):
        if server.heard.count("NOOP") == 2 and b"NOOP" in line:
            box.deliver("INBOX", mail("spam", 9))
        return relay()

    monkeypatch.setattr(imap, "_POLL_SECONDS", 0.01)
    with provider(box.account) as server:
        server.refused, server.play = {"IDLE": "Not now"}, play
        events = watch(server.url, model)
        assert [next(events).action for _ in range(6)] == ["moved"] * 6
        events.close()
    assert (server.heard.count("LOGIN"), server.heard.count("IDLE")) == (1, 1)


def test_a_watcher_waits_for_a_server_that_is_down_at_the_start(box, model, monkeypatch):
    create_connection, waits, warnings = socket.create_connection, [], []
    monkeypatch.setattr(watching, "time", SimpleNamespace(sleep=waits.append, monotonic=lambda: 0))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))

        def connect(address, *more, **options):
            return create_connection(address if len(waits) == 3 else closed.getsockname(), *more, **options)

        monkeypatch.setattr(socket, "create_connection", connect)
        events = watch(box.location, model, warnings)
        assert (next(events).action, waits, len(warnings)) == ("moved", [1, 2, 4], 3)
        events.close()
