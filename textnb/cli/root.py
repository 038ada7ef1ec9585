"""The `textnb` command: its verbs, and how it ends when something goes wrong."""

import importlib
import os
import sys
from typing import Any

import click

from textnb import __version__
from textnb.cli.output import complain, prepare_process
from textnb.errors import TextnbError

# Each verb is a function of its own name in one of these modules of textnb.cli.
_VERBS = {
    "classify": "classify explain tokenize pipe",
    "models": "train learn forget info merge prune",
    "sort": "sort undo",
    "label": "label",
    "evaluate": "evaluate audit",
    **{group: group for group in ("mail", "table", "net")},
}
_HOMES = {verb: module for module, verbs in _VERBS.items() for verb in verbs.split()}
# The sections of --help.
_JOBS = {
    "Sort files": "sort undo",
    "Filter mail": "mail",
    "Label and classify text": "label train classify explain tokenize",
    "Serve and correct a bot": "pipe learn forget",
    "Check and maintain a model": "evaluate audit info merge prune",
    "Tables and networks": "table net",
}
# What a shell reports for a program that these signals end.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def _command(verb: str) -> click.Command:
    command: click.Command = getattr(importlib.import_module(f"textnb.cli.{_HOMES[verb]}"), verb)
    return command


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_HOMES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in _HOMES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _HOMES))
        for job, verbs in _JOBS.items():
            rows = [
                (verb.ljust(width), _command(verb).get_short_help_str(sys.maxsize)) for verb in verbs.split()
            ]
            with formatter.section(job):
                formatter.write_dl(rows)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        prepare_process()
        # On Windows click would expand every argument as a file pattern, the text of --text "???" too.
        return super().main(*args, windows_expand_args=False, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(0 if ctx.meta.get("terminated") else _INTERRUPTED)
        except BrokenPipeError:
            _drop_output()
            ctx.exit(_PIPE_CLOSED)
        except TextnbError as error:
            complain("Error", str(error))
        except MemoryError:
            complain("Error", "There is not enough memory. Split the input, or use fewer --jobs.")
        except OSError as error:
            complain("Error", f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.")
            _drop_output()
        raise click.exceptions.Exit(1)


def _drop_output() -> None:
    """Python flushes stdout once more as it exits, and would print a second failure."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="textnb")
def main() -> None:
    """Sort files, filter mail and label text, in Chinese and English, with naive Bayes.

    Each command has a --help of its own.

    \b
    Examples:
      textnb sort ~/Downloads --into ~/Documents --dry-run
      textnb mail setup imaps://me@imap.example.com
      textnb label tickets.xlsx -o tickets.xlsx
      textnb classify --corpus starter:spam --text 恭喜您中奖了
      textnb pipe -m bot.model
      textnb evaluate reviews.csv --folds 5 --report report.html
      textnb table train measurements.csv
    """
