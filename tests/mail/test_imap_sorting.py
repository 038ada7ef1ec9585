import pytest
from imapclient import IMAPClient
from mail.samples import mail

from textnb import TextnbError
from textnb.mail.sorting.sorter import Sorter
from textnb.mailbox import imap


def sorter(box, model, warn=pytest.fail, **to):
    return Sorter(box.location, str(model), warn, to)


def stored(kind, number=0):
    return mail(kind, number).replace(b"\n", b"\r\n")


@pytest.mark.parametrize("server", ["imap", "imap-without-move", "imap-bare"])
def test_flags_survive_and_so_does_mail_flagged_as_deleted(new_box, model, server):
    box = new_box(server)
    account, flags = box.account, {rb"\Seen", rb"\Flagged", b"todo"}
    account.append("INBOX", stored("spam", 1), flags=[*flags])
    account.append("INBOX", stored("spam", 2), stored("ham"))
    account.append("INBOX", stored("spam", 3), flags=[rb"\Deleted"])
    assert len([*sorter(box, model, spam="主题/垃圾 邮件").sort()]) == 2
    assert account.messages("主题/垃圾 邮件") == [(stored("spam", 1), flags), (stored("spam", 2), set())]
    left = account.messages("INBOX")
    assert left[-2:] == [(stored("ham"), set()), (stored("spam", 3), {rb"\Deleted"})]
    assert [rb"\Deleted" in flags for _, flags in left[:-2]] == ([True] * 2 if server == "imap-bare" else [])
    assert len([*sorter(box, model).undo()]) == 2
    assert box.holds("INBOX") == sorted([mail("ham"), mail("spam", 1), mail("spam", 2)])


def test_a_folder_is_found_whatever_its_capitals(new_box, model):
    box = new_box("imap")
    box.deliver("INBOX", mail("spam"))
    assert [event.folder for event in sorter(box, model, spam="junk").sort()] == ["Junk"]


def test_a_renumbered_folder_teaches_nothing(new_box, model):
    box = new_box("imap")
    box.deliver("INBOX", mail("spam"))
    for _ in range(2):
        [*sorter(box, model, spam="Bad").sort()]
    with box.account.client() as client:
        client.delete_folder("Bad")
    box.deliver("Bad", mail("spam", 1), mail("spam"))
    assert [*sorter(box, model, spam="Bad").sort()] == []
    [*sorter(box, model).undo()]
    assert box.holds("INBOX") == [mail("spam")]


def test_a_missing_folder_lists_those_that_exist(new_box, model):
    box = new_box("imap")
    box.location = box.account.url("Inbx")
    with pytest.raises(TextnbError, match="The server has: INBOX, Junk, Trash"):
        next(sorter(box, model).watch())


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
    events = sorter(box, model, warnings.append).watch()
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
        next(sorter(box, model).watch())
