"""`textnb mail setup`: show what set-up has found, ask, and say what comes next."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from textnb import limits
from textnb.cli import options
from textnb.cli.output import complain, say, write_table
from textnb.cli.progress import reporting
from textnb.errors import MailError, plural
from textnb.progress import Progress

if TYPE_CHECKING:
    from textnb.mail.accounts.saved import Account
    from textnb.mail.setup.proposal import Proposal, Share

# With fewer, the share of spam that is caught is both low and uncertain.
_ENOUGH_SPAM = 25


@click.command()
@click.argument("mailbox", type=options.PATH)
@click.option("-y", "--yes", is_flag=True, help="Accept what is proposed, without asking.")
@click.option(
    "-m",
    "--model",
    "model_path",
    type=options.PATH,
    metavar="FILE",
    help="Where to keep the account's model.  [default: in your data folder]",
)
@options.force
def setup(mailbox: str, yes: bool, model_path: str | None, force: bool) -> None:
    """Learn from an IMAP account or a Maildir, and save it for `textnb mail sort`.

    It finds the folders, tests itself on your latest mail, and asks before it saves. It moves nothing.
    Run again, it trains afresh and keeps your settings and corrections.

    \b
    Examples:
      textnb mail setup imaps://me@example.com@imap.example.com
      textnb mail setup ~/Maildir --yes
    """
    from textnb.mail.setup.proposal import account_for

    with reporting() as progress:
        proposal, typed = _proposed(account_for(mailbox, model_path), force, progress)
    _show(proposal)
    if not (yes or _agrees()):
        raise MailError("Nothing was saved. To accept, answer y or add --yes.")
    if typed:
        proposal = replace(proposal, account=_with_password(proposal.account, typed))
    corrections = proposal.accept()
    kept = f", and kept {plural(corrections, 'correction')}" * bool(corrections)
    say(f"Trained on {plural(len(proposal.documents), 'message')}{kept}.")
    _say_what_is_next(proposal.account)


def _at_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _proposed(account: "Account", force: bool, progress: Progress) -> tuple["Proposal", str]:
    """The proposal, and the password if it had to be typed."""
    from textnb.mail.accounts import survey
    from textnb.mail.setup.proposal import propose
    from textnb.mailbox.credentials import SecretError, in_environment
    from textnb.mailbox.imap_connection import ImapUrl, is_imap_url

    most, budget = survey.TRAINING_MESSAGES, survey.DOWNLOAD_BYTES // limits.MEGABYTE
    download = f", and downloading at most {budget} MB" * is_imap_url(account.mailbox)
    complain("", f"Reading each folder's newest {most:,} messages{download}.")
    given = in_environment() or account.password_command or account.token_command
    if is_imap_url(account.mailbox) and not given:
        account = replace(account, keyring=True)
    try:
        return propose(account, account.credentials, force, progress), ""
    except SecretError as error:
        if given or not _at_a_terminal():
            raise
        if "refused" in str(error):
            complain("Warning", str(error))
    typed = click.prompt(f"Password for {ImapUrl.parse(account.mailbox).login}", hide_input=True, err=True)
    return propose(account, replace(account.credentials, typed=typed), force, progress), typed


def _with_password(account: "Account", password: str) -> "Account":
    from textnb.mailbox.credentials import keep_in_keyring
    from textnb.mailbox.imap_connection import ImapUrl

    kept = keep_in_keyring(ImapUrl.parse(account.mailbox).login, password)
    if not kept:
        complain(
            "Warning",
            "No keyring would take the password. Before you sort, set $TEXTNB_IMAP_PASSWORD, "
            "or password_command in the account's file.",
        )
    return replace(account, keyring=kept)


def _agrees() -> bool:
    sys.stdout.flush()
    try:
        return click.confirm("Save the account like this?", default=_at_a_terminal(), err=True)
    except click.Abort:
        complain("", "")
        return False


def _percent(share: "Share") -> str:
    return (
        f"{share.part:,} of {share.whole:,} ({share.part / share.whole:.1%})" if share.whole else "not tested"
    )


def _show(proposal: "Proposal") -> None:
    from textnb.mail.setup.proposal import SPAM

    to, folders = proposal.account.to, proposal.survey.folders
    rows = [[each.folder.title, each.role, len(each.messages), len(each.keys)] for each in folders]
    write_table(
        ["folder", "kind", "read", "of"],
        [row if row[1] != "ignored" else [*row[:2], None, None] for row in rows],
    )
    say()
    say("Tested on the latest quarter of that mail, held out:")
    say(f"  Good mail lost: {_percent(proposal.lost)}")
    say(f"  Spam caught:    {_percent(proposal.caught)}")
    if proposal.topics:
        say()
        results = [
            [t.label, _percent(t.precision), _percent(t.recall), "yes" if t.label in to else "no"]
            for t in proposal.topics
        ]
        write_table(["topic", "precision", "recall", "filed"], results)
    say()
    say("New mail will be filed like this, and the rest stays in the inbox:")
    for label, folder in (to or {SPAM: proposal.survey.junk}).items():
        say(f"  {label} to {folder}")
    sys.stdout.flush()
    if (spam := sum(document.label == SPAM for document in proposal.documents)) < _ENOUGH_SPAM:
        complain(
            "Warning",
            f"With {plural(spam, 'message')} of spam to learn from, {'little' if spam else 'none'} will be "
            f"caught at first. It learns as you move spam to {to.get(SPAM, proposal.survey.junk)}.",
        )


def _say_what_is_next(account: "Account") -> None:
    from textnb.mail.accounts.service import service
    from textnb.mailbox.imap_connection import is_imap_url

    say(f"Saved the account {account.name} in {account.path}, which you may edit.")
    say("To sort the mail that comes from now on, run `textnb mail sort`.")
    if sys.platform == "win32":
        return
    unit = service(sys.platform)
    say(f"To keep it sorted, save these lines as {unit.path}, and run `{unit.start}`.")
    if is_imap_url(account.mailbox) and not (
        account.keyring or account.password_command or account.token_command
    ):
        say(
            "A service does not see your shell's variables: first set password_command in the account's file."
        )
    say()
    for line in unit.text.expandtabs(2).splitlines():
        say(line)
