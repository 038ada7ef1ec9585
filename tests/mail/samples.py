"""Small mails with plain verdicts, a model that knows them, and mailboxes as a mail client sees them."""

import json
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import suppress

import pytest
import support

from textnb.mail import MailFilter

TEXTNB = [sys.executable, "-m", "textnb"]
_TEXTS = {
    "spam": "cheap pills casino jackpot winner claim your prize 代开发票 优惠",
    "ham": "shall we meet for lunch after the project review 明天开会 讨论",
    "bills": "electricity statement amount due account balance meter reading",
    "unsure": "zzz qqq",
}


def mail(kind, number=0):
    """A message of its own for each number. The model has learned those from 1000 to 1009."""
    text = _TEXTS[kind]
    return f"Subject: {text.split()[0]}\nDate: {number}\n\n{text} {kind[0]}{number}x\n".encode()


def too_many_parts():
    return b"Content-Type: multipart/mixed; boundary=b\n\n" + b"--b\n\nx\n" * 1_100


def trained(path=None, kinds=("ham", "spam"), names=None):
    model = MailFilter()
    for kind, name in zip(kinds, names or kinds, strict=True):
        for number in range(1000, 1010):
            model.learn(mail(kind, number), name)
    if path:
        model.save(path)
    return model


def documents(path):
    return support.facts("info", "-m", path)["documents"]


def sorting(verb, mailbox, model, *options, to=None, warnings=None):
    """The records of `mail sort` or `mail undo`. It may warn only if a list is given for that."""
    routes = [f"--to={label}={folder}" for label, folder in (to or {}).items()]
    result = support.run("mail", verb, mailbox, "-m", model, *routes, *options, "--format", "jsonl")
    warned = re.findall(r"(?m)^Warning: (.*)", result.stderr)
    if warnings is None:
        assert warned == []
    else:
        warnings += warned
    return [*map(json.loads, result.stdout.splitlines())]


def refusal(mailbox, model, *options):
    """The error with which `mail sort` ends."""
    return support.run("mail", "sort", mailbox, "-m", model, *options, code=1).stderr


def unstamped(raw, name=b"X-Textnb"):
    """The message less its one header of this name."""
    rest, count = re.subn(rb"(?m)^%s: .*\n" % name, b"", raw, count=1)
    assert count == 1
    return rest


def program(name):
    return shutil.which(name) or pytest.skip(f"install {name} to test against it")


def run(command, input=b"", **options):
    return subprocess.run(command, input=input, capture_output=True, timeout=120, check=False, **options)


def make_maildir(path):
    for name in ("tmp", "new", "cur"):
        (path / name).mkdir(parents=True, exist_ok=True)
    return path


class LocalBox:
    """A Maildir++ tree."""

    def __init__(self, path):
        self.path, self.location = make_maildir(path), str(path)

    def _folder(self, name):
        return self.path if name == "INBOX" else self.path / f".{name}"

    def deliver(self, folder, *messages):
        for raw in messages:
            draft = make_maildir(self._folder(folder)) / "tmp" / uuid.uuid4().hex
            draft.write_bytes(raw)
            draft.rename(self._folder(folder) / "new" / draft.name)

    def _files(self, folder):
        return [file for name in ("new", "cur") for file in self._folder(folder).glob(f"{name}/*")]

    def holds(self, folder):
        messages = []
        for file in self._files(folder):
            with suppress(FileNotFoundError):
                messages.append(file.read_bytes())
        return sorted(messages)

    def delete(self, folder, raw):
        next(file for file in self._files(folder) if file.read_bytes() == raw).unlink()

    def mark(self, folder, raw, keyword):
        """As Dovecot stores a keyword, in place of any other."""
        (self._folder(folder) / "dovecot-keywords").write_text("0 $Junk\n1 $NotJunk\n")
        file = next(file for file in self._files(folder) if file.read_bytes() == raw)
        letter = "a" if keyword == "$Junk" else "b"
        file.rename(self._folder(folder) / "cur" / f"{file.name.partition(':')[0]}:2,S{letter}")

    def rename(self, old, new):
        self._folder(old).rename(self._folder(new))

    def move(self, raw, source, target):
        self.deliver(target, raw)
        self.delete(source, raw)


class ImapBox(LocalBox):
    """An account on Dovecot."""

    def __init__(self, account):
        self.account, self.location = account, account.url(tls=False)

    def deliver(self, folder, *messages):
        self.account.append(folder, *messages)

    def holds(self, folder):
        with self.account.client() as client:
            return sorted(self._listing(client, folder).values()) if client.folder_exists(folder) else []

    def mark(self, folder, raw, keyword):
        with self.account.client() as client:
            client.set_flags([u for u, m in self._listing(client, folder).items() if m == raw], [keyword])

    def rename(self, old, new):
        with self.account.client() as client:
            client.rename_folder(old, new)

    def _listing(self, client, folder):
        client.select_folder(folder)
        replies = client.fetch(client.search("UNDELETED"), ["BODY.PEEK[]"])
        return {uid: r[b"BODY[]"].replace(b"\r\n", b"\n") for uid, r in replies.items() if r.get(b"BODY[]")}

    def delete(self, folder, raw):
        with self.account.client() as client:
            client.delete_messages([next(u for u, m in self._listing(client, folder).items() if m == raw)])
