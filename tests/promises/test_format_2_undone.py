"""What the sorters of release 1.1 remember of undoing. Never make undone.tar.gz again.

In the saved account Maildir, and in the mailbox Other with own.model, spam 2 and 3 were junked and brought
back by undo, and then spam 4 was junked. Before that, the account's user rescued spam 1, and junked and then
deleted unsure 1. The library was sorted three times, a file each, and the last run was undone.
"""

import sqlite3
import time
from contextlib import closing

import pytest
from mail.samples import LocalBox, mail
from promises.homes import unpack_home
from sorting.household import sort, undo
from support import records, run

from textnb.mail import MailFilter

UNDONE = {mail("spam", 2), mail("spam", 3)}
both_mailboxes = pytest.mark.parametrize(
    ("mailbox", "options"), [("Maildir", []), ("Other", ["-m", "own.model"])], ids=["saved", "bare"]
)


@pytest.fixture(autouse=True)
def _home(here, monkeypatch):
    unpack_home("format-2/undone.tar.gz", here, monkeypatch)
    for memory in here.rglob("*.sort"):  # It lets go of a message some time after it was last seen.
        with closing(sqlite3.connect(memory)) as db, db:
            db.execute("UPDATE mail SET since = ? WHERE since NOTNULL", [time.time()])


def actions(*arguments):
    return [record["action"] for record in records("mail", *arguments)]


@both_mailboxes
def test_undone_mail_is_not_junked_again_until_the_options_change(mailbox, options, here):
    box = LocalBox(here / mailbox)
    box.deliver("INBOX", mail("spam", 5))
    assert [actions("sort", mailbox, *options) for _ in range(2)] == [["moved"], []]
    assert UNDONE.issubset(box.holds("INBOX"))
    assert actions("sort", mailbox, *options, "--spam-cutoff", 0.8) == ["moved"] * 2
    assert UNDONE.issubset(box.holds("Junk"))


@both_mailboxes
def test_the_last_run_can_be_undone(mailbox, options, here):
    assert [actions(verb, mailbox, *options) for verb in ("undo", "sort")] == [["restored"], []]
    assert mail("spam", 4) in LocalBox(here / mailbox).holds("INBOX")


def test_an_accounts_lessons_outlast_its_model(here):
    model = here / ".local/share/textnb/Maildir.model"
    model.unlink()
    assert "kept 2 corrections" in run("mail", "setup", "Maildir", "--yes").stdout
    verdicts = [MailFilter.load(model).classify(raw) for raw in (mail("spam", 1), mail("unsure", 1))]
    assert [(verdict.label, verdict.taught) for verdict in verdicts] == [("ham", True), ("spam", True)]


def test_a_library_remembers_what_was_undone_and_the_runs_before():
    assert sort() == {"third.txt": "you undid this move"}
    assert [undo(), undo()] == [{"second.txt": "second.txt"}, {"first.txt": "first.txt"}]
