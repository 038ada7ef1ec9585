import errno
import os
from pathlib import Path

import pytest
from mail.samples import documents, mail, make_maildir, refusal, sorting

from textnb.mail.accounts import Account
from textnb.mailbox import maildir_folder
from textnb.mailbox.maildir import Maildir


def sort(inbox, model):
    return [record["action"] for record in sorting("sort", inbox, model)]


@pytest.fixture(params=["one file system", "two file systems"])
def _file_systems(request, monkeypatch):
    rename = Path.rename

    def within_a_folder(path, target):
        if path.parent.name != "tmp":
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(path, target)

    if request.param == "two file systems":
        monkeypatch.setattr(Path, "rename", within_a_folder)


@pytest.mark.usefixtures("_file_systems")
def test_a_move_keeps_all_but_the_synchronisers_marks(tmp_path, model):
    inbox = make_maildir(tmp_path / "Maildir")
    inbox.chmod(0o750)
    names = ["cur/1.x,S=90,U=7,FMD5=ab:2,FS", "new/2.x,U=8", "cur/3.x;2,", "cur/4.x:2,ST"]
    for number, name in enumerate(names):
        (inbox / name).write_bytes(mail("spam", number).replace(b"\n", b"\r\n"))
        (inbox / name).chmod(0o640)
        os.utime(inbox / name, (5, 5))
    assert sort(inbox, model) == ["moved"] * 3
    moved = {file.read_bytes(): file for file in (inbox / ".Junk").glob("*/*")}
    for number, (folder, tail) in enumerate([("cur", ",S=90:2,FS"), ("new", ""), ("cur", ";2,")]):
        file = moved.pop(mail("spam", number).replace(b"\n", b"\r\n"))
        assert (file.parent.name, file.name.partition(".textnb")[2]) == (folder, tail)
        assert (file.stat().st_mtime, file.stat().st_mode & 0o777) == (5, 0o640)
    assert not moved
    assert [file.name for file in inbox.glob("[cn]*/*")] == ["4.x:2,ST"]
    assert (inbox / ".Junk").stat().st_mode & 0o777 == 0o750
    assert (inbox / ".Junk/maildirfolder").is_file()


@pytest.mark.parametrize(
    ("theirs", "added", "flags"),
    [
        ("", "0 $label1\n1 todo\n", "Sab"),
        ("0 other\n1 more\n2 $Label1\n", "3 todo\n", "Scd"),
        ("".join(f"{n} k{n}\n" for n in range(25)), "25 $label1\n", "Sz"),
    ],
    ids=["no list", "a list", "a full list"],
)
def test_keywords_keep_their_meaning(tmp_path, model, monkeypatch, theirs, added, flags):
    monkeypatch.setattr(maildir_folder, "_LOCK_SECONDS", 0.1)
    inbox, junk = make_maildir(tmp_path / "Maildir"), make_maildir(tmp_path / "Maildir/.Junk")
    (inbox / "dovecot-keywords").write_text("0 $label1\n1 todo\n2 unused\n")
    if theirs:
        (junk / "dovecot-keywords").write_text(theirs)
        (junk / "dovecot-uidlist.lock").touch()
    (inbox / "cur/1:2,Sab").write_bytes(mail("spam"))
    sort(inbox, model)
    assert next(junk.glob("cur/*")).name.endswith(f":2,{flags}")
    assert (junk / "dovecot-keywords").read_text() == theirs + added
    assert not [*junk.glob("*.lock")]


def test_dovecot_sees_the_same_keywords_after_a_move_in_its_own_maildir(new_box, model):
    account = new_box("imap").account
    account.append("INBOX", mail("spam"), flags=[rb"\Seen", b"todo", b"$Forwarded"])
    account.append("Junk", mail("spam", 1), flags=[b"other"])
    expected = account.messages("Junk") + account.messages("INBOX")
    assert sort(account.server.folder / "home" / account.user / "Maildir", model) == ["moved"]
    assert (account.messages("INBOX"), account.messages("Junk")) == ([], expected)


@pytest.mark.parametrize(
    ("folders", "name", "expected"),
    [
        (["Maildir"], "Junk", "Maildir/.Junk"),
        (["Maildir"], ".Junk", "Maildir/.Junk"),
        (["Maildir"], "垃圾邮件", "Maildir/.&V4NXPpCuTvY-"),
        (["Maildir"], "Lists/Python", "Maildir/.Lists.Python"),
        (["Maildir/.Old", "Maildir"], "INBOX", "Maildir"),
        (["Maildir/.Old", "Maildir"], "Junk", "Maildir/.Junk"),
        (["Mail/INBOX"], "垃圾邮件", "Mail/垃圾邮件"),
        (["Mail/INBOX", "Mail/&bDRnKA-"], "水木", "Mail/&bDRnKA-"),
        (["Mail/INBOX", "Mail/&bDRnKA-"], "垃圾邮件", "Mail/&V4NXPpCuTvY-"),
        (["Mail/INBOX"], "Mail/Junk", "Mail/Junk"),
        (["Mail/INBOX"], "./Elsewhere", "Elsewhere"),
        (["Mail/Lists", "Mail/Inbox"], "Junk", "Mail/Junk"),
        (["Mail/In", "Mail/Junk"], "Junk", "Mail/Junk"),
        (["Mail/INBOX", "Mail/Spam"], None, "Mail/Spam"),
        (["Maildir", "Maildir/.&V4NXPpCuTvY-"], None, "Maildir/.&V4NXPpCuTvY-"),
        (["Mail/INBOX", "Mail/Roskaposti"], None, "Mail/Roskaposti"),
        (["Maildir", "spam"], None, "Maildir/.Junk"),
    ],
)
def test_layouts(here, folders, name, expected):
    for folder in folders:
        make_maildir(here / folder)
    mailbox = Maildir(folders[0])
    assert (mailbox.folder(name) if name else Account("", "", "").junk(mailbox)).path == here / expected


@pytest.mark.parametrize(
    ("folders", "titles"),
    [
        (["Maildir", "Maildir/.Lists.R&-D", "Maildir/.&bDRnKA-"], ["INBOX", "水木", "Lists/R&D"]),
        (["Mail/INBOX", "Mail/Lists/a.b", "Mail/[Gmail].Spam"], ["INBOX", "Lists/a.b", "[Gmail].Spam"]),
    ],
)
def test_each_folder_is_found_again_by_its_title(here, folders, titles):
    for folder in folders:
        make_maildir(here / folder)
    mailbox = Maildir(folders[0])
    assert [folder.title for folder in mailbox.folders()] == titles
    assert {mailbox.folder(title).path for title in titles} == {here / folder for folder in folders}


def test_what_is_no_maildir_is_refused(here, model):
    (here / "box").write_bytes(b"From me\n" + mail("spam"))
    (make_maildir(here / "INBOX") / "new/1").write_bytes(mail("spam"))
    for inbox, to, cause in [
        ("box", "Junk", "not a Maildir"),
        ("nowhere", "Junk", "no such folder"),
        ("INBOX", "./box", "not a Maildir"),
        ("INBOX", "./box/Junk", "No mail is lost"),
        ("INBOX", "a/../../b", "not a folder's name"),
    ]:
        assert cause in refusal(inbox, model, f"--to=spam={to}")
    assert (here / "INBOX/new/1").read_bytes() == mail("spam")
    assert sort("INBOX", model) == ["moved"]


def test_mail_that_a_client_renames_under_us_is_not_taken_for_rescued(tmp_path, model, monkeypatch):
    inbox = make_maildir(tmp_path / "Maildir")
    (inbox / "new/1").write_bytes(mail("spam"))
    with monkeypatch.context() as patch:
        rename = lambda *_: (inbox / "new/1").rename(inbox / "cur/other,U=3:2,S")  # noqa: E731
        patch.setattr(maildir_folder, "_keyword_letters", rename)
        assert sort(inbox, model) == []
    assert sort(inbox, model) == ["moved"]
    assert documents(model) == {"ham": 10, "spam": 10}


def test_a_link_is_moved_as_the_mail_that_it_leads_to(tmp_path, model):
    inbox = make_maildir(tmp_path / "Maildir")
    (tmp_path / "kept").write_bytes(mail("spam"))
    (inbox / "new/1").symlink_to("../../kept")
    sort(inbox, model)
    assert next(inbox.glob(".Junk/new/*")).read_bytes() == (tmp_path / "kept").read_bytes() == mail("spam")
