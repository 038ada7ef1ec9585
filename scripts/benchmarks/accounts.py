"""Saved mail accounts on a real Dovecot: what the first day gives, and what it downloads."""

import base64
import csv
import itertools
import json
import os
import random
import re
import sys
import time
from collections import Counter
from email.message import EmailMessage
from pathlib import Path

from benchmarks.common import TEXTNB, output_of, print_table
from benchmarks.mail import _stream

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from mail_servers import PASSWORD, Account, dovecot

_LIST = re.compile(rb"(?im)^list-id:[^<\n]*(?:\n[ \t][^<\n]*)*<([\w-]+)")
# A list with less mail than this stays in the inbox.
_WORTH_A_FOLDER = 10
_PAGE = """<html><body><table width="600"><tr><td><img src="https://cdn.{host}/logo.png" alt="{sender}">
<h1>{subject}</h1><p>{text}</p></td></tr><tr><td style="color:#888"><p>{footer}</p>
<a href="https://click.{host}/settings">{sender}</a></td></tr></table></body></html>"""
_FOOTERS = {
    "english": "This message was sent to you as a customer. Help centre | Email preferences | Privacy notice",
    "chinese": "本邮件为系统通知，请勿回复。帮助中心 | 通知设置 | 隐私政策",
}


def _textnb(home, *arguments):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "TEXTNB_"))
    }
    environment = inherited | {"HOME": str(home), "TEXTNB_IMAP_PASSWORD": PASSWORD}
    return output_of(TEXTNB, "mail", *arguments, env=environment)


def list_of(raw):
    named = _LIST.search(raw.partition(b"\n\n")[0])
    return f"Lists/{named[1].decode().lower()}" if named else "INBOX"


def deliverable(data, name):
    """A stream's (label, message) pairs, without mbox's envelope line, and NUL, which IMAP cannot carry."""
    return [
        (label, re.sub(rb"\AFrom .*\n", b"", raw).replace(b"\0", b"")) for label, raw in _stream(data, name)
    ]


def _first_day(account, home, before, after):
    good = [raw for label, raw in before if label == "ham"][-1000:]
    folders = {name for name, count in Counter(map(list_of, good)).items() if count >= _WORTH_A_FOLDER}

    def home_of(raw):
        return list_of(raw) if list_of(raw) in folders else "INBOX"

    for folder in folders:
        account.append(folder, *(raw for raw in good if home_of(raw) == folder))
    account.append("Junk", *[raw for label, raw in before if label == "spam"][-25:])
    _textnb(home, "setup", account.url(tls=False), "--yes")
    first = len(account.messages("INBOX")) + 1
    account.append("INBOX", *(raw for _, raw in after))
    records = map(json.loads, _textnb(home, "sort", "--format", "jsonl").splitlines())
    went = {int(record["id"].rpartition("=")[2]) - first: record["folder"] for record in records}
    pairs = [
        ("Junk" if label == "spam" else home_of(raw), went.get(n, "INBOX"))
        for n, (label, raw) in enumerate(after)
    ]
    shares = (
        [given == "Junk" for true, given in pairs if true != "Junk"],
        [given == "Junk" for true, given in pairs if true == "Junk"],
        [given == true for true, given in pairs if true.startswith("Lists/")],
        [given.startswith("Lists/") for true, given in pairs if true == "INBOX"],
    )
    return [len(folders) - 1, *(f"{sum(s)} of {len(s)} ({sum(s) / len(s):.1%})" for s in shares)]


def first_day(data, scratch):
    stream = deliverable(data, "english")
    with dovecot() as server:
        rows = (
            [
                f"{at:,}",
                *_first_day(Account(server, f"u{at}"), scratch / str(at), stream[:at], stream[at : at + 500]),
            ]
            for at in (1000, 2200, 2500, 2850, 3250, 4000, 4750)
        )
        columns = ["Good mail junked", "Spam caught", "List mail filed rightly", "Other good mail filed"]
        print_table(["Set up at message", "Topics", *columns], rows)


def _fill(account, raws, size):
    """Write 200 MB straight into the inbox's Maildir, as copies of `raws` with attachments of this size."""
    account.messages("INBOX")  # Dovecot makes the Maildir when it is first opened.
    inbox, chance, total, count = (
        account.server.folder / "home" / account.user / "Maildir",
        random.Random(0),
        0,
        0,
    )
    while total < 200_000_000:
        raw = re.sub(rb"(?im)^message-id: *<", b"Message-ID: <%d." % count, raws[count % len(raws)], count=1)
        raw += base64.encodebytes(chance.randbytes(size * 3 // 4))
        (inbox / "cur" / f"{count:07}.x,S={len(raw)}:2,S").write_bytes(raw)
        total, count = total + len(raw), count + 1
    return count


def _traffic(server):
    """Dovecot's own count of the logins so far, and of the bytes that it sent."""
    time.sleep(1)
    sent = re.findall(r"imap\(.* out=(\d+)", (server.folder / "log").read_text())
    return len(sent), sum(map(int, sent))


def download(data, scratch):
    stream = deliverable(data, "english")
    good, spam = ([raw for label, raw in stream if label == kind] for kind in ("ham", "spam"))

    def rows(server):
        for size in (0, 60_000, 1_000_000):
            account, home = Account(server, f"u{size}"), scratch / str(size)
            count = _fill(account, good, size)
            account.append("Junk", *spam[:200])
            logins, sent = _traffic(server)
            _textnb(home, "setup", account.url(tls=False), "--yes")
            account.append("INBOX", *spam[200:250], *good[:50])
            _textnb(home, "sort", "--dry-run")
            _textnb(home, "sort")
            after = _traffic(server)
            # One login was for delivering the new mail.
            yield [f"{count:,}", f"{(after[1] - sent) / 1e6:.1f} MB", after[0] - logins - 1]

    with dovecot() as server:
        print_table(["Messages in 200 MB", "Downloaded", "Connections"], rows(server))


class Box:
    """A Maildir, which is sorted as it is or through Dovecot. The user's part is played on its files."""

    def __init__(self, home, server):
        self.home, self.path, self.count = home, home / "Maildir", 0
        self.location = str(self.path)
        if server:
            account = Account(server, home.name)
            account.messages("INBOX")  # Dovecot makes the Maildir when it is first opened.
            self.path, self.location = server.folder / "home" / home.name / "Maildir", account.url(tls=False)
        self.path.mkdir(parents=True, exist_ok=True)

    def folder(self, name):
        folder, owner = self.path if name == "INBOX" else self.path / f".{name}", self.path.stat()
        for path in (folder, folder / "cur", folder / "new", folder / "tmp"):
            path.mkdir(exist_ok=True)
            os.chown(path, owner.st_uid, owner.st_gid)
        return folder

    def files(self, name):
        return sorted(self.folder(name).glob("[cn][ue][rw]/*"))

    def deliver(self, name, raws):
        folder = self.folder(name)
        for raw in raws:
            self.count += 1
            file = folder / "cur" / f"{1_000_000_000 + self.count}.x:2,"
            file.write_bytes(raw)
            os.utime(file, (1_000_000_000 + self.count,) * 2)

    def drag(self, raws, source, target):
        for file in self.files(source):
            if file.read_bytes() in raws:
                file.rename(self.folder(target) / "cur" / file.name)

    def run(self, verb):
        _textnb(self.home, verb, self.location, *["--yes"] * (verb == "setup"))

    def sorts(self, mail):
        """Deliver (label, message) pairs and sort. It gives good mail junked, and spam caught."""
        self.deliver("INBOX", [raw for _, raw in mail])
        self.run("sort")
        return self.share(mail, "ham", "Junk"), self.share(mail, "spam", "Junk")

    def share(self, mail, label, folder):
        there = {file.read_bytes() for file in self.files(folder)}
        found = [raw in there for kind, raw in mail if kind == label]
        return f"{sum(found)} of {len(found)} ({sum(found) / max(len(found), 1):.1%})"

    def trial(self, mail):
        """Like `sorts`, and then that mail is deleted, so that copies of it can be tried later."""
        mail = [(label, b"Received: by trial%d\n" % self.count + raw) for label, raw in mail]
        shares, raws = self.sorts(mail), {raw for _, raw in mail}
        for file in (*self.files("INBOX"), *self.files("Junk")):
            if file.read_bytes() in raws:
                file.unlink()
        return shares


def _only(label, mail):
    return [raw for kind, raw in mail if kind == label]


def _set_up(box, before, *, good=800, in_junk=0, in_inbox=0):
    spam = [n for n, (label, _) in enumerate(before) if label == "spam"][::-1]
    inbox = [n for n, (label, _) in enumerate(before) if label == "ham"][-good:] + spam[:in_inbox]
    box.deliver("INBOX", [before[n][1] for n in sorted(inbox)])
    box.deliver("Junk", [before[n][1] for n in sorted(spam[in_inbox : in_inbox + in_junk])])
    box.run("setup")
    return box


def _starts(new_box, before, after):
    yield "Junk is empty", *_set_up(new_box(), before).sorts(after)
    yield "And the inbox has 100 spams", *_set_up(new_box(), before, in_inbox=100).sorts(after)
    yield "And Junk has 5", *_set_up(new_box(), before, in_inbox=100, in_junk=5).sorts(after)
    box = _set_up(new_box(), before, good=3, in_junk=200)
    yield "3 good mails, 200 in Junk", *box.trial(after)
    box.sorts([("ham", raw) for raw in _only("ham", before)[-303:-3]])
    yield "Once 300 more have come", *box.trial(after)


def _mishaps(new_box, before, after):
    box = _set_up(new_box(), before[:-500], in_junk=200)
    yield "200 in Junk", *box.trial(after)
    for file in box.files("Junk"):
        file.unlink()
    box.run("setup")
    yield "Junk emptied, and set up again", *box.trial(after)
    box.sorts(
        before[-500:] + [("spam", b"Received: by again\n" + raw) for raw in _only("spam", before)[-100:]]
    )
    box.drag({file.read_bytes() for file in box.files("Junk")}, "Junk", "INBOX")
    yield "A backup from before a sort restored", *box.trial(after)
    box.drag({*_only("ham", before)[-40:]}, "INBOX", "Junk")
    yield "40 good mails junked by another filter", *box.trial(after)
    box.deliver("Sent", [b"From: me@example.com\nTo: ann@example.org\n\nHello\n"])
    head = b"Authentication-Results: mx.example.com; dmarc=fail\nFrom: ann@example.org\n"
    forged = [("spam", head + re.sub(rb"(?im)^from:.*\n", b"", raw, count=1)) for raw in _only("spam", after)]
    yield "Spam forged as from a correspondent", "", box.trial(forged)[1]
    box = _set_up(new_box(), before, in_inbox=100)
    box.drag({*_only("spam", before)}, "INBOX", "Junk")
    yield "100 spams dragged from the inbox to an empty Junk", *box.trial(after)


def _two_lists(box, before, after):
    def folder_of(raw):
        return {"Lists/fork": "FoRK", "Lists/rpm-zzzlist": "RPM"}.get(list_of(raw), "INBOX")

    for raw in _only("ham", before[-1000:]):
        box.deliver(folder_of(raw), [raw])
    box.deliver("Junk", _only("spam", before)[-25:])
    box.run("setup")
    lost, caught = box.sorts(after)
    listed = [(folder_of(raw), raw) for raw in _only("ham", after)]
    filed = " and ".join(box.share(listed, folder, folder) for folder in ("FoRK", "RPM"))
    return f"25 spams, and two lists' folders, to which went {filed}", lost, caught


def hard_days(data, scratch):
    numbers = itertools.count()

    def rows(server):
        def new_box():
            return Box(scratch / f"u{next(numbers)}", server)

        for name, at in (("english", 4000), ("chinese", 3000)):
            stream = deliverable(data, name)
            before, after = stream[:at], stream[at : at + 500]
            for row in itertools.chain(_starts(new_box, before, after), _mishaps(new_box, before, after)):
                yield [name.title(), *row]
            if name == "english":
                yield ["English", *_two_lists(new_box(), stream[:4200], stream[4200:4700])]

    columns = ["Mail", "Account", "Good mail junked", "Spam caught"]
    print("On a Maildir:\n")
    print_table(columns, rows(None))
    print("On Dovecot:\n")
    with dovecot() as server:
        print_table(columns, rows(server))


def todays_good_mail(language):
    """Receipts, notices and newsletters, model-written apart from the starter set, as services send them."""
    with Path(__file__).with_name("todays_mail.tsv").open(encoding="utf-8") as file:
        rows = [*csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    for n, row in enumerate(row for row in rows if row["sender"].isascii() == (language == "english")):
        message, host, footer = EmailMessage(), f"service{n}.example", _FOOTERS[language]
        message["From"], message["To"] = f'"{row["sender"]}" <notifications@{host}>', "chris@example.net"
        message["Subject"], message["Message-ID"] = row["subject"], f"<0100{n:08x}-4f2a@mail.{host}>"
        message.set_content(f"{row['text']}\n\n{footer}")
        message.add_alternative(_PAGE.format(host=host, footer=footer, **row), "html")
        yield "ham", message.as_bytes()


def old_account(data, scratch):
    def rows():
        for name, at in (("english", 4000), ("english", 4750), ("chinese", 3000)):
            stream = deliverable(data, name)
            for in_junk in (0, 25, 200, 1000):
                box = _set_up(Box(scratch / f"{at}-{in_junk}", None), stream[:at], in_junk=in_junk)
                today = box.trial(todays_good_mail(name))[0]
                yield [name.title(), f"{at:,}", f"{in_junk:,}", today, *box.trial(stream[at : at + 500])]

    columns = ["Today's good mail junked", "Of the next 500: good mail junked", "Spam caught"]
    print_table(["Mail", "Set up at message", "In Junk", *columns], rows())
