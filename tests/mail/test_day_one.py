"""An account catches spam from the start, junks only on grounds, and is not made worse in silence."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from mail.households import both_kinds, done, set_up
from mail.samples import documents, mail, sorting
from support import records, run

from textnb.mail import MailFilter
from textnb.model.shared import SharedModel

pytestmark = pytest.mark.usefixtures("own_home")

PHISH = (
    b"Subject: Verify your account immediately\n\nDear valued customer, your mailbox will be suspended. "
    b"Click here now and confirm your credit card to claim your free prize, 100% guaranteed!\n"
)
INVOICES = "Subject: =?utf-8?b?5Y+R56Wo?=\n\n本公司各类发票优惠代开，欢迎来电洽谈\n".encode()
CODE = b"Subject: Your code\n\nYour sign-in code is 204816. It expires in five minutes.\n"


def many(kind, count, start=0):
    return [mail(kind, number) for number in range(start, start + count)]


def actions(*arguments):
    return [action for action, _, _ in done(*arguments)]


def status():
    return run("mail", "status").stdout


def drag(box, raws, source, target):
    box.deliver(target, *raws)
    for raw in raws:
        box.delete(source, raw)


@pytest.fixture
def inbox(new_box):
    """Plenty of good mail, and no junk folder."""
    box = new_box("maildir")
    box.deliver("INBOX", *many("ham", 200, 1000))
    return box


def test_spam_is_caught_before_any_is_learned_and_the_model_does_not_teach_itself(inbox):
    account = set_up(inbox)
    inbox.deliver("INBOX", PHISH, INVOICES, CODE, mail("ham"))
    assert (actions("sort"), inbox.holds("Junk")) == (["moved"] * 2, sorted([PHISH, INVOICES]))
    set_up(inbox)
    assert documents(account.model) == {"ham": 202}


@pytest.mark.parametrize(
    ("typed", "learned"),
    [
        (None, {"ham": 200}),
        ("y\n", {"ham": 200}),
        ("y\nall\n", {"ham": 200, "spam": 2}),
        ("y\n3\nspam\n2,\n", {"ham": 201, "spam": 1}),
        ("y\nnone\n", {"ham": 202}),
    ],
)
def test_suspects_are_shown_and_learned_only_as_the_user_says(inbox, typed, learned):
    inbox.deliver("INBOX", PHISH, INVOICES)
    shown = run("mail", "setup", inbox.location, *["--yes"] * (typed is None), input=typed).stdout
    assert ("Verify your account" in shown, "发票" in shown, "Good mail lost: 0 of" in shown) == (True,) * 3
    assert documents(set_up(inbox).model) == learned


@both_kinds
def test_too_little_good_mail_junks_nothing_until_more_has_gathered(new_box, kind):
    box = new_box(kind)
    box.deliver("INBOX", *many("ham", 3, 1000))
    box.deliver("Junk", *many("spam", 30, 1000))
    account = set_up(box)
    box.deliver("INBOX", mail("spam"), *many("ham", 40))
    assert (done("sort"), "Junking:  no" in status()) == ([], True)
    assert (actions("sort"), documents(account.model)) == (["moved"], {"ham": 43, "spam": 30})
    assert "stricter cut-off" in status()
    assert actions("undo", "--lessons") == ["unlearned"] * 40
    assert (done("sort"), documents(account.model)) == ([], {"ham": 3, "spam": 30})


def test_spam_that_a_strict_cut_off_lets_through_is_not_gathered_as_good_mail(new_box):
    box = new_box("maildir")
    box.deliver("INBOX", *many("ham", 20, 1000))
    account = set_up(box)
    box.deliver("INBOX", b"Subject: Prices\n\nHave a look at the new offer.\n", *many("ham", 20))
    assert (done("sort"), done("sort"), documents(account.model)) == ([], [], {"ham": 40})


def test_a_test_that_loses_good_mail_makes_it_stricter(inbox):
    inbox.deliver("Archive", *many("spam", 8))
    inbox.deliver("Junk", *many("spam", 200, 1000))
    assert "lost too much good mail" in run("mail", "setup", inbox.location, "--yes").stderr


def test_setting_up_again_keeps_the_spam_that_the_provider_has_deleted(box):
    account = set_up(box)
    for raw in box.holds("Junk"):
        box.delete("Junk", raw)
    box.deliver("INBOX", mail("ham"))
    set_up(box)
    assert documents(account.model) == {"Bills": 12, "Odd": 1, "ham": 14, "spam": 12}
    # As release 1.1 left it.
    with closing(sqlite3.connect(account.memory)) as db:
        db.execute("DROP TABLE spam")
    assert "old model stays" in run("mail", "setup", box.location, "--yes").stderr
    assert documents(account.model)["spam"] == 12
    assert "spam" not in documents(set_up(box, "--force").model)


def test_a_model_that_tests_worse_does_not_replace_the_old(inbox):
    inbox.deliver("Junk", *many("spam", 30))
    before = documents(set_up(inbox).model)
    for file in sorted(inbox.path.glob("new/*"))[5:]:
        file.unlink()
    assert "tests worse" in run("mail", "setup", inbox.location, "--yes").stderr
    assert documents(set_up(inbox).model) == before


@both_kinds
@pytest.mark.parametrize("answer", ["accept", "drop"])
def test_a_restored_backup_is_held_until_the_user_answers(box, answer):
    account, spam = set_up(box), many("spam", 10)
    before = documents(account.model)
    box.deliver("INBOX", *spam)
    done("sort")
    drag(box, spam, "Junk", "INBOX")
    assert (actions("sort"), done("sort"), documents(account.model)) == (["held"] * 10, [], before)
    assert (f"{account.name} --held {answer}" in status(), "Rescued:  0" in status()) == (True, True)
    assert "Junked:   10" in status()
    assert actions("sort", "--held", answer) == ["learned" if answer == "accept" else "dropped"] * 10
    set_up(box)
    assert documents(account.model)["ham"] == before["ham"] + 10 * (answer == "accept")
    assert "Held" not in status()


def test_a_held_lesson_outlasts_an_interruption_while_it_is_accepted(box, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    account, spam = set_up(box), many("spam", 10)
    before = documents(account.model)["ham"]
    box.deliver("INBOX", *spam)
    done("sort")
    drag(box, spam, "Junk", "INBOX")
    done("sort")
    with monkeypatch.context() as patch:
        patch.setattr(SharedModel, "learn", interrupt)
        run("mail", "sort", "--held", "accept", code=130)
    assert actions("sort", "--held", "accept") == ["learned"] * 10
    assert (documents(account.model)["ham"], "Held" in status()) == (before + 10, False)


def test_a_restored_maildir_teaches_nothing_however_few_moves_it_reverses(box, tmp_path):
    account = set_up(box)
    box.deliver("INBOX", mail("spam"))
    done("sort")
    box.deliver("INBOX", mail("spam", 1), mail("bills"), mail("ham"))
    shutil.copytree(box.path, tmp_path / "backup")
    done("sort")
    box.move(mail("spam"), "Junk", "INBOX")
    box.move(mail("ham"), "INBOX", "Junk")
    assert actions("sort") == ["learned"] * 2
    before = documents(account.model)
    shutil.rmtree(box.path)
    shutil.copytree(tmp_path / "backup", box.path, copy_function=shutil.copyfile)
    assert (actions("sort"), done("sort"), documents(account.model)) == (["held"] * 4, [], before)


def test_moves_to_and_fro_that_keep_the_file_name_are_no_restore(box):
    set_up(box)
    box.deliver("INBOX", mail("ham"))
    done("sort")
    file = next(file for file in box.path.glob("new/*") if file.read_bytes() == mail("ham"))
    in_junk = box.path / ".Junk/new" / file.name
    for source, target in [(file, in_junk), (in_junk, file)] * 2:
        source.rename(target)
        assert actions("sort") == ["learned"]


def test_good_mail_that_another_filter_junks_is_held_and_a_users_spam_is_not(inbox):
    inbox.deliver("INBOX", *(spam := many("spam", 100)))
    account = set_up(inbox)
    drag(inbox, many("ham", 40, 1000), "INBOX", "Junk")
    set_up(inbox)
    assert actions("sort") == ["held"] * 40
    drag(inbox, spam, "INBOX", "Junk")
    assert actions("sort") == ["learned"] * 100
    set_up(inbox)
    assert documents(account.model) == {"ham": 160, "spam": 100}


def test_lessons_are_taken_back_run_by_run_and_undone_mail_stays(box):
    account, ham = set_up(box), mail("ham", 100)
    before = MailFilter.load(account.model).classify(ham)
    box.deliver("INBOX", mail("spam"), mail("unsure"))
    done("sort")
    done("undo")
    for raw, source, target in (
        (ham, "INBOX", "Junk"),
        (mail("unsure"), "INBOX", "Junk"),
        (ham, "Junk", "INBOX"),
    ):
        box.move(raw, source, target)
        assert actions("sort") == ["learned"]
    box.delete("Junk", mail("unsure"))
    assert [done("undo", "--lessons", "--dry-run"), done("undo", "--lessons")] == [
        [("unlearned", "ham", None)]
    ] * 2
    assert MailFilter.load(account.model).classify(ham).label == "spam"
    assert [len(done("undo", "--lessons")) for _ in range(3)] == [1, 1, 0]
    assert (MailFilter.load(account.model).classify(ham), done("sort")) == (before, [])
    assert "correction" not in run("mail", "setup", box.location, "--yes").stdout


def test_a_bare_mailbox_holds_and_takes_back_lessons_too(new_box, model):
    box, spam = new_box("maildir"), many("spam", 10)
    box.deliver("INBOX", *spam)
    sorting("sort", box.location, model)
    drag(box, spam, "Junk", "INBOX")
    sorting("sort", box.location, model, warnings=(warnings := []))
    assert f"-m {model} --held accept" in warnings[0]
    sorting("sort", box.location, model, "--held", "accept")
    assert documents(model) == {"ham": 20, "spam": 10}
    assert b"jackpot" not in Path(f"{model}.sort").read_bytes()
    sorting("undo", box.location, model, "--lessons")
    assert documents(model) == {"ham": 10, "spam": 10}


@both_kinds
def test_keywords_teach_as_moves_do(box):
    set_up(box)
    box.deliver("INBOX", mail("ham"), mail("spam"), mail("spam", 1), mail("spam", 2))
    box.mark("INBOX", mail("spam", 1), "$NotJunk")
    assert sorted(done("sort")) == [("learned", "ham", None), *[("moved", "spam", None)] * 2]
    box.mark("INBOX", mail("ham"), "$Junk")
    box.mark("Junk", mail("spam"), "$NotJunk")
    # As a mail program marks whatever lies in a folder.
    box.mark("Junk", mail("spam", 2), "$Junk")
    box.mark("INBOX", mail("ham", 100), "$NotJunk")
    assert [(action, label) for action, label, _ in done("sort")] == [
        ("learned", "spam"),
        ("learned", "ham"),
        ("moved", "spam"),
    ]
    assert done("sort") == []


@both_kinds
def test_undone_mail_stays_though_it_was_marked_while_it_lay_in_junk(box):
    set_up(box)
    box.deliver("INBOX", mail("spam"))
    done("sort")
    box.mark("Junk", mail("spam"), "$Junk")
    assert (actions("undo"), done("sort")) == (["restored"], [])


def test_status_shows_what_was_junked_and_rescued(box):
    assert "No account is saved" in run("mail", "status", code=1).stderr
    account = set_up(box)
    assert "Last run: none" in status()
    box.deliver("INBOX", PHISH + mail("spam"), mail("spam"), mail("bills"))
    records("mail", "sort")
    box.move(mail("spam"), "Junk", "INBOX")
    records("mail", "sort")
    junked, rescued = run("mail", "status", account.name).stdout.split("Rescued:  1")
    assert ("Junked:   2" in junked, "Verify your" in junked, "1 as Bills" in junked) == (True,) * 3
    assert ("cheap" in rescued, "Verify your" in rescued, "Last run: 2" in junked) == (True, False, True)
    assert account.name in run("mail", "status", "other", code=1).stderr
