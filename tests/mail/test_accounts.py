"""From set-up to sorted mail, with saved accounts."""

import plistlib
import re
import shutil
import sqlite3
import subprocess
import sys
import time
import tomllib
from contextlib import closing
from pathlib import Path

import keyring.backend
import pytest
from mail.households import both_kinds, done, edit, filled, saved_accounts, set_up
from mail.provider import TOKEN, provider
from mail.samples import TEXTNB, LocalBox, documents, mail, make_maildir
from mail_servers import PASSWORD
from support import records, run

from textnb.cli import mail_setup
from textnb.core.progress import Progress
from textnb.mail import MailFilter
from textnb.mail.accounts import find_account
from textnb.mail.roles import role_of
from textnb.mail.setup import survey
from textnb.mail.setup.proposal import propose
from textnb.mail.setup.service import service

REPLY = Path(__file__).with_name("reply-zh-invoice.eml").read_bytes()
SPAM, BILL = mail("spam"), mail("bills")
pytestmark = pytest.mark.usefixtures("own_home")


@both_kinds
def test_two_commands_sort_new_mail_and_a_third_undoes_it(box, here):
    box.deliver("INBOX", mail("spam", 1))
    shown = run("mail", "setup", box.location, input="y\n").stdout
    assert ("Spam caught:    3 of 3" in shown, "ExecStart" in shown or "plist" in shown) == (True, True)
    (account,) = saved_accounts()
    saved = tomllib.loads(account.path.read_text())
    assert saved["to"] == {"spam": "Junk", "Bills": "Bills"}
    assert (account.path.parent.parent, PASSWORD in str(saved)) == (here / "config/textnb", False)
    assert Path(account.model).parent == here / ".local/share/textnb"
    assert documents(account.model) == {"Bills": 12, "Odd": 1, "ham": 13, "spam": 12}
    assert "13 messages: came before set-up" in run("mail", "sort", "--dry-run").stderr
    box.deliver("INBOX", SPAM, BILL, mail("ham"))
    assert done("sort") == [("moved", "spam", None), ("moved", "Bills", None)]
    assert [*records("mail", "undo")[0]] == ["action", "id", "label", "folder", "subject", "rule"]
    assert len(box.holds("INBOX")) == 16


def test_earlier_mail_moves_only_when_asked(box):
    box.deliver("INBOX", mail("spam", 1))
    account = set_up(box)
    with MailFilter.open(account.model) as model:
        model.learn(mail("spam", 1), "spam")
    assert done("sort", "--spam-cutoff", 0.8) == done("sort", box.location, "-m", account.model) == []
    assert done("sort", "--all", "--dry-run") == [("moved", "spam", None)]
    assert done("sort") == []
    box.deliver("INBOX", SPAM)
    account.memory.unlink()
    assert "cannot be told from old" in run("mail", "sort").stderr
    assert len(done("sort", "--all")) == 2


def test_old_mail_that_the_user_brings_to_the_inbox_stays(box):
    edit(set_up(box), 'Bills = "Bills"', 'Bills = "Finance"')
    box.move(mail("bills", 100), "Bills", "INBOX")
    assert done("sort") == []


def test_text_after_a_large_attachment_is_read_if_the_start_leaves_doubt(box):
    set_up(box)
    head = b"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: image/png\n\n"
    box.deliver("INBOX", head + b"AAAA\n" * 20_000 + b"--b\n" + SPAM)
    assert done("sort") == [("moved", "spam", None)]


def test_a_list_goes_where_its_mail_is_kept_until_the_user_objects(box):
    def listed(kind, number):
        return b"List-Id: Power news <news.power.example>\n" + mail(kind, number)

    box.deliver("Bills", *(listed("bills", number) for number in range(3)))
    set_up(box)
    box.deliver("INBOX", listed("ham", 1), listed("spam", 1))
    assert done("sort") == [("moved", "spam", None), ("moved", "Bills", "list")]
    box.move(listed("spam", 1), "Junk", "INBOX")
    box.deliver("INBOX", listed("ham", 3))
    assert done("sort") == [("learned", "ham", None), ("moved", "Bills", "list")]
    box.move(listed("ham", 1), "Bills", "INBOX")
    box.deliver("INBOX", listed("ham", 2))
    assert done("sort") == [("learned", "ham", None)]


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_nothing_is_saved_without_a_yes(box, here, answer):
    assert "--yes" in run("mail", "setup", box.location, input=answer, code=1).stderr
    assert [*here.iterdir()] == []


@both_kinds
def test_wanted_mail_is_never_junked(box):
    account = set_up(box)
    edit(account, "allow = []\nblock = []", 'allow = ["shop.example"]\nblock = ["ads@shop.example"]')
    box.deliver("Sent", b"From: jo@me.example\nTo: jo@me.example\nCc: Lee <LEE@new.example>\n\nHello\n")
    senders = ["lee@new.example", "news@mail.shop.example", "jo@me.example"]
    box.deliver("INBOX", *(f"From: {sender}\n".encode() + SPAM for sender in senders))
    box.deliver("INBOX", b"References: <zh-invoice@me.example>\n" + SPAM, b"From: ads@shop.example\n" + BILL)
    assert {(action, rule) for action, _, rule in done("sort")} == {
        *(("kept", rule) for rule in ("correspondent", "allow", "reply")),
        *(("moved", rule) for rule in (None, "block")),
    }
    with MailFilter.open(account.model) as model:
        model.learn(REPLY, "spam")
    box.deliver("INBOX", REPLY)
    assert ("kept", "spam", "reply") in done("sort")
    assert REPLY in box.holds("INBOX")


@pytest.mark.parametrize(
    ("headers", "rule"),
    [
        ("From: Ann <ann@a.example>", "correspondent"),
        ('From: "ann@a.example" <x@b.example>', None),
        ("From: me+note@me.example", None),
        ("From: alias@me.example\nDelivered-To: alias@me.example", None),
        ("In-Reply-To: <other@me.example>", None),
        ("From: x@notbad.example", None),
        ("From: x@bad.example\nIn-Reply-To: <1@me.example>", "block"),
        ("From: good@bad.example", "allow"),
        ("Authentication-Results: mx; dmarc=fail (p=none)\nFrom: ann@a.example", None),
        ("Authentication-Results: mx;\n DMARC = fail\nFrom: good@bad.example", None),
        ("Authentication-Results: spf=none; compauth=fail\nIn-Reply-To: <1@me.example>", None),
        ("Authentication-Results: mx; spf=fail smtp.mailfrom=ann@a.example\nFrom: ann@a.example", None),
        (
            "Authentication-Results: mx; dmarc=fail\n"
            "Authentication-Results: mx; dmarc=pass\nFrom: ann@a.example",
            None,
        ),
        (
            "Authentication-Results: mx; dmarc=pass\n"
            "Authentication-Results: list; dmarc=fail\nFrom: ann@a.example",
            "correspondent",
        ),
        (
            "Authentication-Results: mx; arc=pass (i=1; dmarc=fail); spf=fail\nFrom: ann@a.example",
            "correspondent",
        ),
        ("Authentication-Results: mx; dmarc=fail\nFrom: x@bad.example", "block"),
        (f"From: {'(' * 5000}\n\nFrom: ann@a.example", None),
    ],
    ids=range(17),
)
def test_rules(box, headers, rule):
    sent = b"From: me@me.example\nTo: ann@a.example,\n me+note@me.example, alias@me.example\n"
    box.deliver("Sent", sent + b"Message-ID: <1@me.example>\n\n")
    edit(set_up(box), "allow = []\nblock = []", 'allow = ["Good@bad.example"]\nblock = ["@bad.example"]')
    box.deliver("INBOX", f"{headers}\n".encode() + SPAM)
    assert done("sort") == [("moved" if rule in (None, "block") else "kept", "spam", rule)]


def test_authentication_results_as_servers_write_them(box):
    is_forged = {
        "mx.google.com;\n spf=fail (google.com: domain of ann@a.example does not designate 192.0.2.1 as "
        'permitted sender) smtp.mailfrom="ann+x=y@a.example"': True,
        "spf=fail (sender IP is 192.0.2.1)\n smtp.mailfrom=a.example; dkim=none (message not signed)\n "
        "header.d=none;dmarc=fail action=none header.from=a.example;compauth=fail reason=001": True,
        "mx; arc=pass (i=1 (sealed); dmarc=pass); dmarc=fail (p=none dis=none) header.from=a.example": True,
        "mx; spf=fail smtp.mailfrom=a.example; dkim=pass header.d=b.example header.s=a.example": True,
        "mx; spf=fail smtp.mailfrom=a.example; dkim=pass (2048-bit key) header.i=@mail.a.example": False,
        "mx; spf=fail smtp.helo=a.example; spf=pass smtp.mailfrom=a.example": False,
    }
    box.deliver("Sent", b"From: me@me.example\nTo: ann@a.example\n\n")
    set_up(box)
    for results, forged in is_forged.items():
        headers = f"Message-ID: <{len(results)}@a.example>\nAuthentication-Results: {results}\n"
        box.deliver("INBOX", f"{headers}From: ann@a.example\n".encode() + SPAM)
        assert done("sort") == [("moved", "spam", None) if forged else ("kept", "spam", "correspondent")]


def test_setting_up_again_keeps_settings_and_corrections(box):
    account, missed, taught = set_up(box), mail("unsure", 1), mail("ham", 7)
    edit(account, 'Bills = "Bills"\n', "")
    edit(account, 'Odd = "topic"', 'Odd = "ignored"  # mine')
    box.deliver("INBOX", SPAM, missed)
    done("sort")
    box.move(SPAM, "Junk", "INBOX")
    box.move(missed, "INBOX", "Junk")
    assert done("sort") == [("learned", "ham", None), ("learned", "spam", None)]
    box.delete("Junk", missed)
    with MailFilter.open(account.model) as model:
        model.learn(taught, "spam")
    box.deliver("Archive", mail("ham", 8))
    before = account.path.read_text()
    set_up(box)
    assert account.path.read_text() == before + 'Archive = "good"\n'
    assert documents(account.model) == {"Bills": 12, "ham": 15, "spam": 13}
    model = MailFilter.load(account.model)
    assert [model.classify(raw).label for raw in (SPAM, missed, taught)] == ["ham", "spam", "spam"]
    assert done("sort", "--all") == []


def test_several_accounts_and_one_that_fails(box, new_box, here, model):
    other = filled(new_box("maildir"))
    accounts = [set_up(box), set_up(other, "-m", "mine")]
    assert [account.name for account in accounts] == ["Maildir", "Maildir-2"]
    assert accounts[1].model == str(here / "mine")
    assert "model of the account" in run("mail", "setup", box.location, "-m", "mine", code=1).stderr
    assert "--force" in run("mail", "setup", box.location, "-m", model, code=1).stderr
    with subprocess.Popen([*TEXTNB, "mail", "sort", "--watch"], stdout=subprocess.PIPE) as process:
        try:
            for each in (box, other):
                each.deliver("INBOX", SPAM)
                assert each.location.encode() in process.stdout.readline()
        finally:
            process.terminate()
    assert (process.returncode, len(done("undo", "Maildir-2"))) == (0, 1)
    box.path.rename(here / "gone")
    other.deliver("INBOX", mail("spam", 1))
    result = run("mail", "sort", code=1)
    assert ("no such folder" in result.stderr, result.stdout.count("moved")) == (True, 1)


def test_a_bare_address_is_shown_how_to_name_its_server(here):
    assert "imaps://me@example.com@SERVER" in run("mail", "setup", "me@example.com", code=1).stderr


def test_a_mailbox_with_another_model_is_sorted_as_no_account(box, model):
    set_up(box)
    box.deliver("INBOX", REPLY[: REPLY.index(b"Content-Type")] + SPAM)
    (record,) = records("mail", "sort", box.location, env={"TEXTNB_MODEL": str(model)})
    assert (record["action"], "rule" in record) == ("moved", False)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("allow = []", "allow = [", "line"),
        ("allow = []", 'allow = "a@b.example"', "allow must be a list"),
        ("allow = []", 'allow = ["Ann <a@b.example>"]', "neither an address"),
        ("allow = []", "alow = []", "no setting 'alow'"),
        ("# spam_cutoff = 0.9", "spam_cutoff = 90", "from 0 to 1"),
        ('"topic"\n', '"topics"\n', "Make it one of"),
        ("mailbox =", "# mailbox =", "mailbox must be"),
    ],
)
def test_a_mistake_in_the_file_is_named(box, old, new, cause):
    edit(account := set_up(box), old, new)
    error = run("mail", "sort", code=1).stderr
    assert (str(account.path) in error, cause in error) == (True, True)


def test_an_account_with_little_in_it(here):
    box = LocalBox(make_maildir(here / "Mail/INBOX"))
    assert "no mail to learn from" in run("mail", "setup", "Mail", "--yes", code=1).stderr
    box.deliver("INBOX", mail("ham"), SPAM)
    assert "junks nothing yet" in run("mail", "setup", "Mail", "--yes").stderr
    junk = make_maildir(here / "Mail/Junk")
    next(file for file in box.path.glob("new/*") if file.read_bytes() == SPAM).rename(junk / "new/1")
    assert done("sort") == [("learned", "spam", None)]


@pytest.mark.parametrize("kind", ["imap"])
def test_set_up_keeps_to_its_budget_and_learns_a_labelled_message_once(box, monkeypatch):
    monkeypatch.setattr(survey, "TRAINING_BYTES", 200_000)
    large = (b"Message-ID: <%d@example.com>\n" % n + mail("ham", n) + b" " * 200_000 for n in range(8))
    box.deliver("INBOX", *large, mail("bills", 111))
    with provider(box.account) as server:
        run("mail", "setup", server.url, "--yes")
    assert (server.sent < 230_000, server.heard.count("LOGIN")) == (True, 1)
    assert documents(saved_accounts()[0].model)["ham"] == 4


class OwnKeyring(keyring.backend.KeyringBackend):
    priority = 0

    def __init__(self):
        self.kept = {}

    def get_password(self, service, username):
        return self.kept.get((service, username))

    def set_password(self, service, username, password):
        self.kept[service, username] = password


@pytest.mark.parametrize("kind", ["imap"])
def test_a_typed_password_goes_to_the_keyring_and_into_no_file(box, here, monkeypatch):
    monkeypatch.delenv("TEXTNB_IMAP_PASSWORD")
    assert "no password" in run("mail", "setup", box.location, code=1).stderr
    monkeypatch.setattr(mail_setup, "_at_a_terminal", lambda: True)
    typed = {"input": f"{PASSWORD}\n\n"}
    assert "No keyring" in run("mail", "setup", box.location, **typed).stderr
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring := OwnKeyring())
    assert PASSWORD not in run("mail", "setup", box.location, **typed).output
    assert (done("sort"), [*ring.kept.values()]) == ([], [PASSWORD])
    assert not any(PASSWORD.encode() in file.read_bytes() for file in here.rglob("*") if file.is_file())
    ring.kept = dict.fromkeys(ring.kept, "stale")
    assert "Warning: imap" in run("mail", "setup", box.location, **typed).stderr
    assert [*ring.kept.values()] == [PASSWORD]
    ring.kept.clear()
    edit(
        saved_accounts()[0], '# password_command = "pass show mail"', f'password_command = "echo {PASSWORD}"'
    )
    assert done("sort") == []


def test_folders_are_known_by_name_or_by_flag(box):
    titles = {
        "spam": [
            "Junk Email",
            "[Gmail]/Spam",
            "INBOX/Junk",
            "垃圾邮件",
            "Junk/Old",
            "Courrier indésirable",
            "Indésirables/2020",
            "Roskaposti",
            "Wiadomości-śmieci",
        ],
        "good": ["Archive", "Archives/2023"],
        "sent": ["Sent", "Sent Items", "[Gmail]/Sent Mail", "已发送", "[Gmail]/Messages envoyés"],
        "ignored": [
            "Trash/Old",
            "Deleted Items",
            "Drafts",
            "[Gmail]/All Mail",
            "[Gmail]/Important",
            "草稿箱",
            *("Éléments supprimés/Factures", "Papierkorb/Junk", "[Gmail]/重要", "[Google Mail]/Suivis"),
            *("Notes", "Calendar/Birthdays", "Contacts", "Tasks"),
        ],
        "topic": [
            "Sentiment",
            "Important",
            "Lists/spamassassin",
            "INBOX/Bills",
            "其他文件夹/账单",
            "Work/Notes",
        ],
    }
    roles = {title: role for role, some in titles.items() for title in some}
    for title in roles:
        make_maildir(box.path / f".{title.replace('/', '.')}")
    found = set_up(box).folders
    assert ({title: found[title] for title in roles}, role_of("INBOX")) == (roles, "good")
    assert {role_of(title, [rb"\hasnochildren", rb"\all"]) for title in ("INBOX", *roles)} == {"ignored"}


def test_a_fault_in_one_accounts_file_stops_no_other(box, new_box):
    good, faulty = set_up(box), set_up(filled(new_box("maildir")))
    edit(faulty, "allow = []", "allow = [")
    box.deliver("INBOX", SPAM)
    assert str(faulty.path) in run("mail", "sort", code=1).stderr
    shown = run("mail", "status", code=1)
    assert ("Junked:   1" in shown.stdout, str(faulty.path) in shown.stderr) == (True, True)
    assert done("undo", good.name) == [("restored", None, None)]
    assert str(faulty.path) in run("mail", "setup", faulty.mailbox, "--yes", code=1).stderr


def test_the_services_run_the_watcher(monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", '/a "b" 100%')
    monkeypatch.setenv("PATH", "/opt/homebrew/bin")
    job = plistlib.loads(service("darwin", Path("/log")).text.encode())
    assert job["ProgramArguments"] == [*TEXTNB, "mail", "sort", "--watch"]
    assert job["EnvironmentVariables"]["XDG_DATA_HOME"] == '/a "b" 100%'
    assert (job["EnvironmentVariables"]["PATH"], job["StandardErrorPath"]) == ("/opt/homebrew/bin", "/log")
    lines = service("linux", Path("/50%.log")).text.splitlines()
    assert {'Environment="PATH=/opt/homebrew/bin"', "StandardOutput=append:/50%%.log"} <= {*lines}
    assert f'ExecStart="{sys.executable}" -m textnb mail sort --watch' in lines
    assert r'Environment="XDG_DATA_HOME=/a \"b\" 100%%"' in lines


def test_a_correspondent_lapses_once_junked_but_not_for_a_forgery(box):
    def from_ann(number, result="pass"):
        return f"Authentication-Results: mx; dmarc={result}\nFrom: ann@a.example\n".encode() + mail(
            "spam", number
        )

    box.deliver("Sent", b"From: me@me.example\nTo: ann@a.example\n\n")
    box.deliver("INBOX", forged := from_ann(1, "fail"))
    set_up(box)
    box.move(forged, "INBOX", "Junk")
    box.deliver("INBOX", from_ann(2))
    assert done("sort") == [("learned", "spam", None), ("kept", "spam", "correspondent")]
    box.move(from_ann(2), "INBOX", "Junk")
    box.deliver("INBOX", from_ann(3))
    assert done("sort") == [("learned", "spam", None), ("moved", "spam", None)]
    done("undo", "--lessons")
    box.deliver("INBOX", from_ann(4))
    assert done("sort") == [("kept", "spam", "correspondent")]


@pytest.mark.parametrize("kind", ["imap"])
def test_odd_names_and_a_folder_below_one_that_only_a_flag_marks(box):
    for folder in ("a[b", "c]d", "Odd/x[1]"):
        box.deliver(folder, mail("ham", folder))
    box.deliver("Bills/Old", mail("bills", 1))

    def flagged(_, relay):
        return re.sub(rb'(LIST \(.*)(\) "." Bills\r)', rb"\1 \\Trash\2", relay())

    with provider(box.account) as server:
        server.play = flagged
        run("mail", "setup", server.url, "--yes")
    found = saved_accounts()[0].folders
    assert [found[name] for name in ("a[b", "c]d", "Odd/x[1]", "Bills/Old")] == [*["topic"] * 3, "ignored"]


def test_a_topic_that_an_earlier_release_made_of_the_trash_gets_no_mail(box):
    account = set_up(box)
    edit(account, 'Bills = "Bills"', 'Bills = "Corbeille/Factures"')
    box.deliver("INBOX", BILL)
    assert "Nothing is filed in Corbeille/Factures" in run("mail", "sort").stderr
    assert BILL in box.holds("INBOX")


def test_another_model_needs_a_mailbox_and_no_model_points_to_the_accounts(box, model, monkeypatch):
    account = set_up(box)
    assert "Name the MAILBOX" in run("mail", "sort", "-m", model, code=2).stderr
    monkeypatch.delenv("TEXTNB_MODEL")
    for command in (["info"], ["explain", "--text", "prize"]):
        assert account.model in run(*command, code=1).stderr


def test_a_watcher_picks_up_an_edited_file(box):
    account = set_up(box)
    with subprocess.Popen([*TEXTNB, "mail", "sort", "--watch"], stdout=subprocess.PIPE) as process:
        try:
            box.deliver("INBOX", SPAM)
            assert b"Junk" in process.stdout.readline()
            edit(account, 'spam = "Junk"', 'spam = "Bad"')
            box.deliver("INBOX", mail("spam", 1))
            assert b"Bad" in process.stdout.readline()
        finally:
            process.terminate()


@pytest.mark.parametrize("kind", ["imap"])
def test_an_account_with_a_token_is_told_of_token_command(box, monkeypatch):
    monkeypatch.setenv("TEXTNB_IMAP_TOKEN", TOKEN)
    with provider(box.account) as server:
        assert "set token_command" in run("mail", "setup", server.url, "--yes").stdout


@both_kinds
def test_a_renamed_folder_keeps_getting_its_mail_and_undone_mail_stays(box):
    set_up(box)
    box.deliver("INBOX", SPAM)
    done("sort"), done("undo")
    for number, (old, new) in enumerate([("Bills", "Invoices"), ("Invoices", "Money")]):
        box.rename(old, new)
        box.deliver("INBOX", mail("bills", number))
        assert (done("sort"), len(box.holds(new))) == ([("moved", "Bills", None)], 13 + number)
    assert ([len(done("undo")) for _ in range(2)], len(box.holds("Money"))) == ([1, 1], 12)


def test_an_empty_junk_folder_is_followed_and_a_deleted_topic_is_not(box):
    set_up(box)
    for raw in box.holds("Junk"):
        box.delete("Junk", raw)
    done("sort")
    box.rename("Junk", "Spam")
    box.rename("Bills", "Trash.Bills")
    box.deliver("INBOX", SPAM, BILL)
    done("sort")
    assert (box.holds("Spam"), box.holds("Bills")) == ([SPAM], [BILL])


def test_what_is_known_of_mail_and_folders_that_are_gone_expires(box, monkeypatch):
    account = set_up(box)
    box.move(mail("ham", 100), "INBOX", "Junk")
    done("sort")
    for folder in (".Junk", ".Odd"):
        shutil.rmtree(box.path / folder)
    done("sort")
    later = time.time() + 91 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    done("sort")
    with closing(sqlite3.connect(account.memory)) as db:
        counts = db.execute("SELECT count(*) FROM mail UNION ALL SELECT count(*) FROM pinned").fetchall()
    assert counts == [(sum(len(box.holds(name)) for name in ("INBOX", "Bills", "Sent")),), (0,)]


@pytest.mark.parametrize("kind", ["imap"])
def test_the_password_in_the_environment_goes_to_one_server_only(box):
    account = set_up(box)
    with provider(box.account) as server:
        other = account.path.read_text().replace(box.location, server.url.replace("127.0.0.1", "localhost"))
        account.path.with_name("other.toml").write_text(other)
        assert (run("mail", "sort", code=1).stderr.count("cannot share"), server.heard) == (2, [])
        account.path.with_name("other.toml").write_text(other.replace("keyring = false", "keyring = true"))
        assert (run("mail", "sort", code=1).stderr.count("cannot share"), server.heard) == (1, [])
    assert done("sort", account.name) == []


@pytest.mark.parametrize("kind", ["imap"])
def test_shared_folders_with_no_prefix_are_left_out_and_no_name_stops_set_up(box):
    box.deliver("INBOX/工作\u3000邮件", mail("ham", 1))

    def like_cyrus(line, relay):
        reply = re.sub(rb"\* NAMESPACE .*", b'* NAMESPACE (("INBOX/" "/")) NIL (("" "/"))\r', relay())
        return b'* LIST () "/" "INBOX/R&D"\r\n' * line.endswith(b'"*"\r\n') + reply

    with provider(box.account) as server:
        server.play = like_cyrus
        run("mail", "setup", server.url, "--yes")
    assert [*saved_accounts()[0].folders] == ["INBOX/R&D", "INBOX/工作\u3000邮件"]


def test_spam_in_a_junk_folder_with_an_ordinary_new_name_is_not_taken_for_rescued(box):
    set_up(box)
    box.rename("Junk", "Rubbish")
    box.deliver("INBOX", SPAM)
    assert done("sort") == [("moved", "spam", None)]
    box.move(SPAM, "Junk", "Odd")
    assert done("sort") == [("learned", "Odd", None)]


@both_kinds
def test_a_folder_that_gets_its_old_name_back_still_teaches(box):
    set_up(box)
    for old, new in ("Bills", "Invoices"), ("Invoices", "Bills"):
        box.rename(old, new)
        assert done("sort") == []
    box.move(mail("bills", 100), "Bills", "INBOX")
    assert done("sort") == [("learned", "ham", None)]


def test_a_new_folder_with_a_little_of_a_renamed_folders_mail_is_not_taken_for_it(box):
    set_up(box)
    box.move(mail("bills", 100), "Bills", "Car")
    box.rename("Bills", "Invoices")
    box.deliver("INBOX", BILL)
    done("sort")
    assert BILL in box.holds("Invoices")


def test_undo_finds_mail_in_a_folder_that_was_renamed_since(box):
    set_up(box)
    box.deliver("INBOX", BILL)
    done("sort")
    box.rename("Bills", "Invoices")
    assert (len(done("undo")), BILL in box.holds("INBOX")) == (1, True)


@pytest.mark.parametrize("sorted_between", [False, True])
def test_setting_up_again_follows_renamed_folders(box, sorted_between):
    set_up(box)
    box.rename("Junk", "Spam")
    box.rename("Bills", "Invoices")
    if sorted_between:
        done("sort")
    assert set_up(box).to == {"spam": "Spam", "Invoices": "Invoices"}
    box.deliver("INBOX", SPAM, BILL)
    assert done("sort") == [("moved", "spam", None), ("moved", "Invoices", None)]
    assert (SPAM in box.holds("Spam"), BILL in box.holds("Invoices")) == (True, True)


def test_routes_that_are_edited_while_set_up_waits_are_kept(box):
    account = set_up(box)
    proposal = propose(find_account(box.location), Progress(), force=False, ask_password=None)
    edit(account, 'Bills = "Bills"', 'Bills = "Odd"\nham = "Read"')
    proposal.accept(Progress(), {})
    assert saved_accounts()[0].to == {"spam": "Junk", "Bills": "Odd", "ham": "Read"}
