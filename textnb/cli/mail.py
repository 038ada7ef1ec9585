"""`textnb mail`: setup, sort, status, undo, filter and serve."""

import functools
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import click

from textnb.cli import mail_pipe, options
from textnb.cli.mail_setup import setup
from textnb.cli.mail_status import status
from textnb.cli.output import end_quietly_on_sigterm, sum_up, write_actions
from textnb.core.document import Record
from textnb.disk.paths import expanded
from textnb.errors import ArgumentError, plural

if TYPE_CHECKING:
    from textnb.mail.accounts import Account
    from textnb.mail.sorting.journal import Event

# sysexits.h: the mail server keeps the message, and tries again later.
_TEMPORARY_FAILURE = 75
_SPAMD_PORT = 783

_model_option = functools.partial(
    click.option, "-m", "--model", "model_path", type=options.PATH, metavar="FILE"
)
_model = functools.partial(_model_option, envvar="TEXTNB_MODEL", show_envvar=True, help="The mail model.")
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
_mailbox = click.argument("mailbox", type=options.PATH, required=False)
_sorter_model = _model_option(
    help="The mail model.  [default: $TEXTNB_MODEL for a MAILBOX, or the account's]"
)
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except ArgumentError as error:
        raise click.UsageError(str(error)) from error


@click.group()
def mail() -> None:
    """Set up and sort a mail account, filter mail in a pipe, or serve spamc.

    \b
    Examples:
      textnb mail setup imaps://me@imap.example.com
      textnb mail sort --watch
    """


mail.add_command(setup)
mail.add_command(status)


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
@_model(required=True)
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

        warn = functools.partial(mail_pipe.tell, "Warning")
        return MailFilter.load(model_path).stamp(raw, warn=warn, **cutoffs)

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
    help="Where a label's mail goes, or unsure mail. Repeatable.  [default: spam to the junk folder]",
)
@_dry_run
@click.option("--watch", is_flag=True, help="Keep running, and sort mail as it comes.")
@click.option("--all", "earlier_too", is_flag=True, help="Also sort the mail that came before set-up.")
@click.option(
    "--held",
    type=click.Choice(["accept", "drop"]),
    help="Learn from the moves that `mail status` shows as held, or drop them.",
)
@_sorter_model
@_cutoffs
@options.records_format
def sort(
    mailbox: str | None,
    to: dict[str, str],
    dry_run: bool,
    watch: bool,
    earlier_too: bool,
    held: Literal["accept", "drop"] | None,
    model_path: str | None,
    cutoffs: dict[str, Any],
    format: str | None,
) -> None:
    """Move mail out of the inbox, and learn from your own moves.

    MAILBOX is a Maildir, an IMAP folder or a saved account's name. Without it, every saved account is sorted.
    Unsure mail stays, nothing is deleted, and mail that you move back is never moved again.

    \b
    Examples:
      textnb mail sort --dry-run
      textnb mail sort ~/Maildir -m mail.model --to spam=Junk --to bills=Bills --watch
    """
    from textnb.mail.accounts import accounts_to_sort
    from textnb.mail.sorter import Sorter, of_all

    if watch and dry_run:
        raise click.UsageError("A dry run remembers nothing, so it cannot --watch. Leave one of them out.")
    if watch and held:
        raise click.UsageError("--held answers for what is held now, so it cannot --watch. Run it by itself.")

    def with_options(account: "Account") -> "Account":
        return account.with_options(model_path, to, **cutoffs)

    progress = mail_pipe.LogProgress()
    with _as_usage_error():
        accounts = accounts_to_sort(mailbox, model_path, progress)
        sorters = [
            Sorter(account, progress, options=with_options, dry_run=dry_run, earlier_too=earlier_too)
            for account in accounts
        ]
    if watch:
        end_quietly_on_sigterm()
    runs = [sorter.watch() if watch else sorter.sort(held) for sorter in sorters]
    done = _write(of_all(runs, progress, endless=watch), accounts, format, at_once=watch)
    moved, learned = plural(done["moved"], "message"), plural(done["learned"], "correction")
    sum_up(f"Would move {moved} and learn {learned}." if dry_run else f"Moved {moved} and learned {learned}.")
    if held == "drop":
        sum_up(f"{'Would drop' if dry_run else 'Dropped'} {plural(done['dropped'], 'held correction')}.")
    for sorter in sorters:
        if dry_run and sorter.stayed and not done["moved"]:
            sum_up(sorter.why_nothing_moved())
    if progress.failed:
        raise click.exceptions.Exit(1)


@mail.command()
@_mailbox
@click.option("--lessons", is_flag=True, help="Take back what a run learned, and move nothing.")
@_dry_run
@_sorter_model
@options.records_format
def undo(
    mailbox: str | None, lessons: bool, dry_run: bool, model_path: str | None, format: str | None
) -> None:
    """Bring back the mail that the last sort moved, in one MAILBOX or in every saved account.

    Each undo goes one run further back. The mail then stays until the model or the options of `sort` change.
    Mail that you have moved or deleted since is left alone, and the model learns nothing.

    \b
    Examples:
      textnb mail undo
      textnb mail undo --lessons
    """
    from textnb.mail.accounts import accounts_to_sort
    from textnb.mail.sorter import Sorter, of_all

    progress = mail_pipe.LogProgress()
    with _as_usage_error():
        accounts = accounts_to_sort(mailbox, model_path, progress)
    sorters = [Sorter(account, progress, dry_run=dry_run) for account in accounts]
    runs = [sorter.undo_lessons() if lessons else sorter.undo() for sorter in sorters]
    done = _write(of_all(runs, progress), accounts, format)
    if lessons:
        sum_up(f"{'Would take' if dry_run else 'Took'} back {plural(done['unlearned'], 'lesson')}.")
    else:
        sum_up(f"{'Would bring' if dry_run else 'Brought'} back {plural(done['restored'], 'message')}.")
    if done["restored"] and not dry_run:
        sum_up("That mail stays until you change the model or the options of the sort.")
    if progress.failed:
        raise click.exceptions.Exit(1)


def _write(
    events: Iterator["Event"], accounts: Sequence["Account"], format: str | None, *, at_once: bool = False
) -> Counter[str]:
    """Write a record for each event, and count them by action."""
    done: Counter[str] = Counter()
    hidden = () if accounts[0].is_saved else ("rule",)

    def records() -> Iterator[Record]:
        for event in events:
            done[event.action] += 1
            yield {name: value for name, value in asdict(event).items() if name not in hidden}

    def as_row(record: Record) -> Record:
        return {name: value for name, value in record.items() if name != "id"}

    write_actions(records(), format, as_row=as_row, at_once=at_once)
    return done


@mail.command()
@click.option("--socket", "path", type=options.PATH, metavar="PATH", help="Listen on this unix socket.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"Listen on this port of 127.0.0.1; 0 picks a free one.  [default: {_SPAMD_PORT}]",
)
@click.option("--allow-tell", is_flag=True, help="Let every client teach the model, as with spamc -L.")
@click.option(
    "--model-dir",
    type=options.PATH,
    metavar="DIR",
    help="Keep a model here for each user. --model then serves those who have none yet.",
)
@_model()
@_cutoffs
def serve(
    path: str | None,
    port: int | None,
    allow_tell: bool,
    model_dir: str | None,
    model_path: str | None,
    cutoffs: dict[str, Any],
) -> None:
    """Answer spamc, Exim and Haraka as SpamAssassin's spamd does.

    \b
    Example:
      textnb mail serve --socket ~/textnb.sock &
      spamc -U ~/textnb.sock < message.eml
    """
    from textnb.bayes.cutoffs import MailRule
    from textnb.mail import spamd

    if path is not None and port is not None:
        raise click.UsageError("Give --socket or --port, not both.")
    if not (model_path or model_dir):
        raise click.UsageError("Name the model with --model, or a folder of them with --model-dir.")
    with _as_usage_error():
        rule = MailRule(**cutoffs)
    address: Path | int = _SPAMD_PORT if port is None else port
    if path is not None:
        address = expanded(path)
    end_quietly_on_sigterm()
    with (
        spamd.Spamd.opened(model_path, model_dir, rule, allow_tell, mail_pipe.LogProgress()) as server,
        spamd.listening(address) as listener,
    ):
        mail_pipe.tell("", f"Listening on {path or '{}:{}'.format(*listener.getsockname())}.")
        spamd.serve(listener, server)
