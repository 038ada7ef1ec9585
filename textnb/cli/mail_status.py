"""`textnb mail status`."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from textnb.cli import mail_pipe, options
from textnb.cli.output import complain, say
from textnb.core.labels import is_spam
from textnb.errors import MailError, TextnbError, plural

if TYPE_CHECKING:
    from textnb.mail.accounts import Account
    from textnb.mail.judge import Judge
    from textnb.mail.sorting.journal import Entry
    from textnb.mail.status import AccountStatus

_SHOWN = 10


@click.command()
@click.argument("account", type=options.PATH, required=False)
def status(account: str | None) -> None:
    """Show what each saved account has junked and learned, and what awaits your word.

    ACCOUNT is a name or a mailbox. No server is asked, and nothing changes.

    \b
    Example:
      textnb mail status
    """
    from textnb.mail.accounts import find_account, saved_accounts
    from textnb.mail.status import status_of

    progress = mail_pipe.LogProgress()
    accounts = [*filter(None, [find_account(account)])] if account else saved_accounts(progress)
    if not accounts:
        if names := ", ".join(each.name for each in saved_accounts()):
            raise MailError(f"{account} is no saved account. Name one of: {names}.")
        raise MailError("No account is saved. Run `textnb mail setup MAILBOX`.")
    failed = progress.failed
    for number, each in enumerate(accounts):
        if number:
            say()
        say(f"{each.name}: {each.mailbox}")
        try:
            _show(each, status_of(each))
        except TextnbError as error:
            complain("Error", str(error))
            failed = True
    if failed:
        raise click.exceptions.Exit(1)


def _show(account: "Account", found: "AccountStatus") -> None:
    good, spam = found.judge.sizes
    say(f"  Last run: {_when(found.last_run) if found.last_run else 'none recorded'}")
    say(f"  Model:    {account.model}, of {plural(good, 'good message')} and {spam:,} spam")
    say(f"  Junking:  {_junking(account, found.judge)}")
    say(f"  Filed:    {_by_label(found.filed)}")
    say(f"  Learned:  {_by_label(found.learned)} from your corrections")
    if found.gathered:
        say(f"  Gathered: {plural(len(found.gathered), 'message')} that you kept, as good mail")
    _list(f"Junked:   {len(found.junked):,}", found.junked)
    _list(f"Rescued:  {len(found.rescued):,}", found.rescued)
    if found.held:
        _list(f"Held:     {_by_label(found.held)}, not learned", found.held)
        say(f"  To learn from these moves, run `{account.command('sort')} --held accept`.")
        say(f"  If they were not yours, run `{account.command('sort')} --held drop`.")


def _list(title: str, entries: Sequence["Entry"]) -> None:
    say(f"  {title}{f'; the latest {_SHOWN}:' * (len(entries) > _SHOWN)}")
    for entry in entries[-_SHOWN:]:
        say(f"    {_when(entry.time)}  {entry.subject[:80] or '(no subject)'}")


def _junking(account: "Account", judge: "Judge") -> str:
    if account.to and not any(map(is_spam, account.to)):
        return f"no, since {account.path} gives spam no folder"
    if not judge.junks and judge.caution and judge.caution.shift is None:
        return f"no. Run `{account.command('setup')}`, and it will go by the starter set."
    if judge.restraint:
        return f"{'yes' if judge.junks else 'no'}. {judge.restraint}. That loosens as good mail gathers."
    return f"yes, at the cut-off {judge.rule.cutoffs[0]:g}"


def _by_label(entries: Sequence["Entry"]) -> str:
    counts = Counter(entry.label for entry in entries).most_common()
    return f"{len(entries):,}" + f" ({', '.join(f'{n:,} as {label}' for label, n in counts)})" * bool(counts)


def _when(seconds: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
