"""`textnb mail`: filter, sort, undo and serve."""

import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from textnb.app import Record
from textnb.cli import mail_pipe, options
from textnb.cli.output import complain, write_records
from textnb.errors import ArgumentError, TextnbError, plural
from textnb.paths import expanded

if TYPE_CHECKING:
    from textnb.mail.sorting.sorter import Event
    from textnb.mail.verdicts import MailRule

# sysexits.h: the mail server keeps the message, and tries again later.
_TEMPORARY_FAILURE = 75
_SPAMD_PORT = 783

_model = click.option(
    "-m",
    "--model",
    "model_path",
    type=options.PATH,
    metavar="FILE",
    envvar="TEXTNB_MODEL",
    required=True,
    show_envvar=True,
    help="The mail model.",
)
# Passes cutoffs={...}. Making the rule takes NumPy, which the filter must be able to do without.
_cutoffs = options.gathered(
    "cutoffs",
    dict,
    spam_cutoff=click.option(
        "--spam-cutoff", type=options.SHARE, metavar="P", help="Spam is at this P(spam) or above."
    ),
    ham_cutoff=click.option(
        "--ham-cutoff", type=options.SHARE, metavar="P", help="Good mail is at this P(spam) or below."
    ),
)
_mailbox = click.argument("mailbox", type=options.PATH)
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")


def _rule(cutoffs: dict[str, Any]) -> "MailRule":
    from textnb.mail.verdicts import MailRule

    try:
        return MailRule(**cutoffs)
    except ArgumentError as error:
        raise click.UsageError(str(error)) from error


def _warn(message: str) -> None:
    mail_pipe.tell("Warning", message)


@click.group()
def mail() -> None:
    """Filter mail in a pipe, sort a mailbox, or serve spamc.

    \b
    Examples:
      export TEXTNB_MODEL=~/mail.model
      textnb train ham=~/Mail/INBOX spam=~/Mail/Junk
      textnb mail sort ~/Mail/INBOX --dry-run
    """


def _pipe(stamp: Callable[[bytes], bytes]) -> NoReturn:
    try:
        mail_pipe.pass_through(stamp)
    except OSError as error:
        mail_pipe.tell("Error", mail_pipe.cause(error))
        sys.exit(_TEMPORARY_FAILURE)
    sys.exit(0)


class _Filter(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A mistake in the options must not swallow the mail."""
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if not mail_pipe.has_mail_waiting():
                raise
            mistake = ArgumentError(error.format_message())

        def refuse(_: bytes) -> NoReturn:
            raise mistake

        _pipe(refuse)


@mail.command("filter", cls=_Filter)
@_model
@_cutoffs
def filter_(model_path: str, cutoffs: dict[str, Any]) -> None:
    """Copy a message from stdin to stdout, adding an X-Textnb header.

    Whatever goes wrong, the message comes out unchanged and the exit code is 0. If it cannot be written,
    the exit code is 75.

    \b
    Example, in ~/.procmailrc:
      :0fw
      | textnb mail filter -m $HOME/mail.model
    """

    def stamp(raw: bytes) -> bytes:
        from textnb.mail import MailFilter

        return MailFilter.load(model_path).stamp(raw, warn=_warn, **cutoffs)

    _pipe(stamp)


def _routes(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    routes: dict[str, str] = {}
    for pair in pairs:
        label, _, folder = pair.partition("=")
        if not (label and folder):
            raise click.BadParameter(f"{pair!r} is not LABEL=FOLDER, such as spam=Junk.")
        if routes.setdefault(label, folder) != folder:
            raise click.BadParameter(f"{label!r} has two folders. Give it one.")
    return routes


@mail.command()
@_mailbox
@click.option(
    "--to",
    type=options.WORDS,
    multiple=True,
    callback=_routes,
    metavar="LABEL=FOLDER",
    help="Where a label's mail goes; repeat it for others.  [default: spam to the junk folder]",
)
@_dry_run
@click.option("--watch", is_flag=True, help="Keep running, and sort mail as it comes.")
@_model
@_cutoffs
@options.records_format
def sort(
    mailbox: str,
    to: dict[str, str],
    dry_run: bool,
    watch: bool,
    model_path: str,
    cutoffs: dict[str, Any],
    format: str | None,
) -> None:
    """Move mail out of a Maildir or an IMAP folder, and learn from your own moves.

    Unsure mail stays, nothing is deleted, and mail that you move back is never moved again.
    IMAP takes its password from $TEXTNB_IMAP_PASSWORD or $TEXTNB_IMAP_PASSWORD_COMMAND.

    \b
    Examples:
      textnb mail sort ~/Maildir --dry-run
      textnb mail sort imaps://me@imap.example.com/INBOX --to spam=Junk --to bills=Bills --watch
    """
    from textnb.mail.sorting.sorter import Sorter

    if watch and dry_run:
        raise click.UsageError("A dry run remembers nothing, so it cannot --watch. Leave one of them out.")
    sorter = Sorter(mailbox, model_path, _warn, to, _rule(cutoffs), dry_run)
    if watch:
        _end_quietly_on_sigterm()
        _report(sorter.watch(), format, at_once=True)
        return
    done = _report(sorter.sort(), format)
    moved, learned = plural(done["moved"], "message"), plural(done["learned"], "correction")
    _sum_up(
        f"Would move {moved} and learn {learned}." if dry_run else f"Moved {moved} and learned {learned}."
    )


@mail.command()
@_mailbox
@_dry_run
@_model
@options.records_format
def undo(mailbox: str, dry_run: bool, model_path: str, format: str | None) -> None:
    """Bring back the mail that the last sort moved.

    It then stays until the model or the options of `sort` change. Mail that you have moved or deleted since
    is left alone, and the model learns nothing.

    \b
    Example:
      textnb mail undo ~/Maildir
    """
    from textnb.mail.sorting.sorter import Sorter

    done = _report(Sorter(mailbox, model_path, _warn, dry_run=dry_run).undo(), format)
    _sum_up(f"{'Would bring' if dry_run else 'Brought'} back {plural(done['restored'], 'message')}.")
    if done and not dry_run:
        _sum_up("That mail stays until you change the model or the options of the sort.")


def _report(events: Iterable["Event"], format: str | None, *, at_once: bool = False) -> Counter[str]:
    """Write a record for each event, and count them by action."""
    done: Counter[str] = Counter()
    failures: list[BaseException] = []

    def records() -> Iterator[Record]:
        try:
            for event in events:
                done[event.action] += 1
                yield asdict(event)
        except (TextnbError, KeyboardInterrupt) as error:
            failures.append(error)  # A table is written late, and must still show what has moved.

    def as_row(record: Record) -> Record:
        return {name: value for name, value in record.items() if name != "id"}

    write_records(records(), format, as_row=as_row, at_once=at_once)
    if failures:
        raise failures[0]
    return done


def _sum_up(line: str) -> None:
    sys.stdout.flush()
    complain("", line)


def _end_quietly_on_sigterm() -> None:
    """That is how a service manager stops us, and it takes any other exit code for a failure."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


@mail.command()
@click.option("--socket", "path", type=options.PATH, metavar="PATH", help="Listen on this unix socket.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"Listen on this port of 127.0.0.1; 0 picks a free one.  [default: {_SPAMD_PORT}]",
)
@click.option("--allow-tell", is_flag=True, help="Let every client teach the model, as with spamc -L.")
@_model
@_cutoffs
def serve(
    path: str | None, port: int | None, allow_tell: bool, model_path: str, cutoffs: dict[str, Any]
) -> None:
    """Answer spamc, Exim and Haraka as SpamAssassin's spamd does.

    \b
    Example:
      textnb mail serve --socket ~/textnb.sock &
      spamc -U ~/textnb.sock < message.eml
    """
    from textnb.mail import spamd

    if path is not None and port is not None:
        raise click.UsageError("Give --socket or --port, not both.")
    rule = _rule(cutoffs)
    address: Path | int = _SPAMD_PORT if port is None else port
    if path is not None:
        address = expanded(path)
    _end_quietly_on_sigterm()
    with spamd.Spamd.opened(model_path, rule, allow_tell) as server, spamd.listening(address) as listener:
        mail_pipe.tell("", f"Listening on {path or '{}:{}'.format(*listener.getsockname())}.")
        spamd.serve(listener, server, _warn)
