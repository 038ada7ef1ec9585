"""`textnb mail setup`: show what set-up has found, ask, and say what comes next."""

import sys
from typing import TYPE_CHECKING

import click

from textnb.cli import options
from textnb.cli.output import complain, say, write_table
from textnb.cli.progress import reporting
from textnb.errors import MailError, plural

if TYPE_CHECKING:
    from textnb.mail.accounts import Account
    from textnb.mail.setup.proposal import Proposal
    from textnb.mail.setup.self_test import Share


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
    from textnb.mail.accounts import account_to_set_up
    from textnb.mail.setup.proposal import propose

    account, ask = account_to_set_up(mailbox, model_path), _ask_password if _at_a_terminal() else None
    with reporting() as progress:
        proposal = propose(account, progress, force=force, ask_password=ask)
    _show(proposal)
    with reporting() as progress:
        proposal.warn_of_little_spam(progress)
        if not (yes or _agrees()):
            raise MailError("Nothing was saved. To accept, answer y or add --yes.")
        account, corrections = proposal.accept(progress)
    kept = f", and kept {plural(corrections, 'correction')}" * bool(corrections)
    say(f"Trained on {plural(len(proposal.documents), 'message')}{kept}.")
    _say_what_is_next(account)


def _at_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _ask_password(login: str) -> str:
    return str(click.prompt(f"Password for {login}", hide_input=True, err=True))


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
    to, folders, results = proposal.account.to, proposal.survey.folders, proposal.results
    rows = [[each.folder.title, each.role, len(each.messages), len(each.keys)] for each in folders]
    write_table(
        ["folder", "kind", "read", "of"],
        [row if row[1] != "ignored" else [*row[:2], None, None] for row in rows],
    )
    say()
    say("Tested on the latest quarter of that mail, held out:")
    say(f"  Good mail lost: {_percent(results.lost)}")
    say(f"  Spam caught:    {_percent(results.caught)}")
    if results.topics:
        say()
        topics = [
            [t.label, _percent(t.precision), _percent(t.recall), "yes" if t.label in to else "no"]
            for t in results.topics
        ]
        write_table(["topic", "precision", "recall", "filed"], topics)
    say()
    say("New mail will be filed like this, and the rest stays in the inbox:")
    for label, folder in proposal.routes.items():
        say(f"  {label} to {folder}")
    sys.stdout.flush()


def _say_what_is_next(account: "Account") -> None:
    from textnb.mail.setup.service import service

    say(f"Saved the account {account.name} in {account.path}, which you may edit.")
    say("To sort the mail that comes from now on, run `textnb mail sort`.")
    if sys.platform == "win32":
        return
    unit = service(sys.platform)
    say(f"To keep it sorted, save these lines as {unit.path}, and run `{unit.start}`.")
    if account.needs_variables:
        say(
            "A service does not see your shell's variables: first set password_command in the account's file."
        )
    say()
    for line in unit.text.expandtabs(2).splitlines():
        say(line)
