"""`textnb mail setup`: show what set-up has found, ask, and say what comes next."""

import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from textnb.cli import options
from textnb.cli.output import complain, say, write_table
from textnb.cli.progress import reporting
from textnb.errors import MailError, plural

if TYPE_CHECKING:
    from textnb.mail.accounts import Account
    from textnb.mail.setup.examples import Example
    from textnb.mail.setup.proposal import Proposal
    from textnb.mail.setup.self_test import Share

# How many suspects are shown at once.
_ROUND = 10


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
    It shows the inbox's likely spam, and learns only what you confirm. Run again, it trains afresh, and keeps
    your settings, your corrections and the spam that it knew.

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
        proposal.warn(progress)
        if not (yes or _agrees()):
            raise MailError("Nothing was saved. To accept, answer y or add --yes.")
        answers = {} if yes else _ask_about(proposal.training.results.suspects)
        account, training = proposal.accept(progress, answers)
    corrections = training.corrections
    kept = f", and kept {plural(corrections, 'correction')}" * bool(corrections)
    trained = f"Trained on {plural(len(training.examples), 'message')}{kept}."
    say("Kept the old model." if training.kept_because else trained)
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


def _list(suspects: Sequence["Example"]) -> None:
    from textnb.mail.rules import sender_of

    rows = [
        [n, sender_of(each.message.raw)[:40], each.message.subject[:60]] for n, each in enumerate(suspects, 1)
    ]
    write_table(["suspect", "from", "subject"], rows)
    sys.stdout.flush()


def _ask_about(suspects: Sequence["Example"]) -> dict["Example", bool]:
    """Whether each is spam, for as many as the user cares to look at."""
    answers: dict[Example, bool] = {}
    for start in range(0, len(suspects), _ROUND):
        some = suspects[start : start + _ROUND]
        say()
        _list(some)
        if (spam := _numbers_of_spam(len(some))) is None:
            break
        answers |= {suspect: number in spam for number, suspect in enumerate(some, 1)}
    return answers


def _numbers_of_spam(count: int) -> set[int] | None:
    """None if the user has had enough."""
    numbers = {str(number): number for number in range(1, count + 1)}
    question = "Which are spam? Type all, none or their numbers, and the rest count as good. Enter ends this"
    while True:
        try:
            words = re.findall(
                r"[^\s,，、]+", click.prompt(question, "", show_default=False, err=True).lower()
            )
        except click.Abort:
            complain("", "")
            return None
        match words:
            case []:
                return None
            case ["all" | "yes" | "y"]:
                return {*numbers.values()}
            case ["none" | "no" | "n"]:
                return set()
        if numbers.keys() >= {*words}:
            return {numbers[word] for word in words}
        complain("", f"Give numbers from 1 to {count}, with spaces between them.")


def _percent(share: "Share") -> str:
    return (
        f"{share.part:,} of {share.whole:,} ({share.part / share.whole:.1%})" if share.whole else "not tested"
    )


def _show(proposal: "Proposal") -> None:
    to, folders, results = proposal.account.to, proposal.survey.folders, proposal.training.results.latest()
    rows = [[each.folder.title, each.role, len(each.messages), len(each.keys)] for each in folders]
    write_table(
        ["folder", "kind", "read", "of"],
        [row if row[1] != "ignored" else [*row[:2], None, None] for row in rows],
    )
    say()
    say("Tested on the latest quarter of that mail, held out:")
    say(f"  Good mail lost: {_percent(results.junked(spam=False))}")
    say(f"  Spam caught:    {_percent(results.junked(spam=True))}")
    if proposal.topics:
        say()
        topics = [
            [t.label, _percent(t.precision), _percent(t.recall), "yes" if t.label in to else "no"]
            for t in proposal.topics
        ]
        write_table(["topic", "precision", "recall", "filed"], topics)
    if suspects := results.suspects:
        say()
        say(f"The inbox has {plural(len(suspects), 'suspect')}, which may be spam. The likeliest:")
        _list(suspects[:_ROUND])
        say("Suspects are left out of the test, and are learned only if you say what they are.")
    say()
    say("New mail will be filed like this, and the rest stays in the inbox:")
    for label, folder in proposal.routes.items():
        say(f"  {label} to {folder}")
    sys.stdout.flush()


def _say_what_is_next(account: "Account") -> None:
    from textnb.mail.setup.service import service
    from textnb.mailbox.credentials import TOKEN, in_environment

    say(f"Saved the account {account.name} in {account.path}, which you may edit.")
    say("To sort the mail that comes from now on, run `textnb mail sort`.")
    if sys.platform == "win32":
        return
    unit = service(sys.platform, account.log)
    say(f"To keep it sorted, save these lines as {unit.path}, and run `{unit.start}`.")
    say(f"It writes its log to {account.log}, and `textnb mail status` shows how it is doing.")
    if account.needs_variables:
        setting = "token_command" if in_environment((TOKEN,)) else "password_command"
        say(f"A service does not see your shell's variables: first set {setting} in the account's file.")
    say()
    for line in unit.text.expandtabs(2).splitlines():
        say(line)
