"""A mailbox with a little of everything, and setting it up as a saved account."""

import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from mail.samples import mail
from support import records, run

SENT = Path(__file__).with_name("sent-zh-invoice.eml").read_bytes()
both_kinds = pytest.mark.parametrize("kind", ["maildir", "imap"])


def filled(box):
    for folder, kind in {"INBOX": "ham", "Junk": "spam", "Bills": "bills"}.items():
        box.deliver(folder, *(mail(kind, number) for number in range(100, 112)))
    box.deliver("Odd", mail("ham", 200))
    box.deliver("Trash", mail("spam", 200))
    box.deliver("Sent", SENT)
    return box


def saved_accounts():
    """What each account's file says, and where the docs say that it and the memory are."""
    return [
        SimpleNamespace(
            name=path.stem,
            path=path,
            memory=Path.home() / f".local/share/textnb/{path.stem}.sort",
            **tomllib.loads(path.read_text()),
        )
        for path in sorted(Path.home().glob("config/textnb/accounts/*.toml"))
    ]


def set_up(box, *options):
    run("mail", "setup", box.location, "--yes", *options)
    return next(account for account in saved_accounts() if account.mailbox == box.location)


def done(*arguments):
    return [(record["action"], record["label"], record["rule"]) for record in records("mail", *arguments)]


def edit(account, old, new):
    text = account.path.read_text()
    assert old in text
    account.path.write_text(text.replace(old, new, 1))
