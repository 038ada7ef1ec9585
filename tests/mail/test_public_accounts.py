"""Accounts of real mail, on their first day."""

from pathlib import Path

import pytest
from mail.households import set_up
from support import run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("own_home")]


@pytest.mark.parametrize(("name", "at"), [("english", 4000), ("chinese", 3000)])
@pytest.mark.parametrize(
    ("in_inbox", "in_junk", "least_caught"), [(0, 0, 0.5), (100, 0, 0.5), (100, 100, 0.55)]
)
def test_spam_is_caught_and_good_mail_spared(data, new_box, name, at, in_inbox, in_junk, least_caught):
    lines = [*map(str.split, (data / "mail" / f"{name}.order.tsv").read_text().splitlines())]

    def only(label, some):
        return [(data / "mail" / path).read_bytes() for kind, path in some if kind == label]

    box, spam = new_box("maildir"), only("spam", lines[:at])[::-1]
    box.deliver("INBOX", *only("ham", lines[:at])[-800:], *spam[:in_inbox])
    box.deliver("Junk", *spam[in_inbox : in_inbox + in_junk])
    set_up(box)
    # The Chinese mails have lost their headers, so that a repeat would pass for the same delivery.
    good, spam = (
        [b"Received: by mx\n" + raw for raw in only(label, lines[at : at + 500])] for label in ("ham", "spam")
    )
    box.deliver("INBOX", *good, *spam)
    run("mail", "sort")
    left = {*box.holds("INBOX")}
    assert sum(raw not in left for raw in good) <= 0.01 * len(good)
    assert sum(raw not in left for raw in spam) >= least_caught * len(spam)


def test_an_account_of_personal_mail_spares_todays_receipts_and_notices(data, new_box, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    from benchmarks.accounts import todays_good_mail

    box, mail = new_box("maildir"), data / "mail" / "chinese"
    for folder, label in (("INBOX", "ham"), ("Junk", "spam")):
        box.deliver(folder, *(file.read_bytes() for file in sorted((mail / label).iterdir())[:300]))
    set_up(box)
    box.deliver("INBOX", *(raw for _, raw in todays_good_mail("chinese")))
    run("mail", "sort")
    assert len(box.holds("Junk")) <= 301
