"""Saved mail accounts on a real Dovecot: what the first day gives, and what it downloads."""

import base64
import json
import os
import random
import re
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.common import TEXTNB, output_of, print_table
from benchmarks.mail import _stream

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from mail_servers import PASSWORD, Account, dovecot

_LIST = re.compile(rb"(?im)^list-id:[^<\n]*(?:\n[ \t][^<\n]*)*<([\w-]+)")
# A list with less mail than this stays in the inbox.
_WORTH_A_FOLDER = 10


def _textnb(home, *arguments):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "TEXTNB_"))
    }
    environment = inherited | {"HOME": str(home), "TEXTNB_IMAP_PASSWORD": PASSWORD}
    return output_of(TEXTNB, "mail", *arguments, env=environment)


def _list_of(raw):
    named = _LIST.search(raw.partition(b"\n\n")[0])
    return f"Lists/{named[1].decode().lower()}" if named else "INBOX"


def _deliverable(raw):
    """Without the envelope line of an mbox, and NUL, which IMAP cannot carry."""
    return re.sub(rb"\AFrom .*\n", b"", raw).replace(b"\0", b"")


def _first_day(account, home, before, after):
    good = [raw for label, raw in before if label == "ham"][-1000:]
    folders = {name for name, count in Counter(map(_list_of, good)).items() if count >= _WORTH_A_FOLDER}

    def home_of(raw):
        return _list_of(raw) if _list_of(raw) in folders else "INBOX"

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
    stream = [(label, _deliverable(raw)) for label, raw in _stream(data, "english")]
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
    stream = [(label, _deliverable(raw)) for label, raw in _stream(data, "english")]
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
