"""The `textnb` command: its verbs, and how it ends when something goes wrong."""

import importlib
import os
import sys
from typing import Any

import click

from textnb import __version__
from textnb.cli.output import complain, prepare_process
from textnb.errors import TextnbError

# The sections of --help. Each verb is a function of its own name in a module of textnb.cli, which is imported
# only to run it: that takes NumPy. So the first line of its help stands here too.
_JOBS = {
    "Sort files": {
        "sort": ("sort", "Move files into the folders of a library, and learn from your own filing."),
        "undo": ("sort", "Bring back the files that the last sort moved."),
    },
    "Filter mail": {
        "mail": ("mail", "Set up and sort a mail account, filter mail in a pipe, or serve spamc."),
    },
    "Label and classify text": {
        "label": ("label", "Label a table's rows on the terminal, the most useful first."),
        "train": ("models", "Make a model from labelled documents."),
        "classify": ("classify", "Give each document a label, or say that it is unsure."),
        "explain": ("explain", "Show the words for and against the most probable label."),
        "tokenize": ("explain", "Show the words of each document."),
    },
    "Serve and correct a bot": {
        "pipe": ("pipe", "Answer JSON requests, one on each line, for a bot in any language."),
        "learn": ("learn", "Teach the model that these documents have this label."),
        "forget": (
            "learn",
            "Take documents out of the model, whether it was trained on them or taught them.",
        ),
    },
    "Check and maintain a model": {
        "evaluate": ("evaluate", "Measure a model on labelled documents."),
        "audit": ("evaluate", "List the training documents that are most likely mislabelled."),
        "info": ("models", "Show a model's labels, counts, settings and most telling words."),
        "merge": ("models", "Add models up, as if one had been trained on all their documents."),
        "prune": ("models", "Make a model smaller, in place, by dropping its rare features."),
    },
    "Tables and networks": {
        "table": ("table", "Classify rows of categories and numbers."),
        "net": ("net", "Fit and query Bayesian networks."),
    },
}
_HOMES = {verb: module for verbs in _JOBS.values() for verb, (module, _) in verbs.items()}
# What a shell reports for a program that these signals end.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_HOMES]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _HOMES:
            return None
        command: click.Command = getattr(importlib.import_module(f"textnb.cli.{_HOMES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _HOMES))
        for job, verbs in _JOBS.items():
            rows = [(verb.ljust(width), summary) for verb, (_, summary) in verbs.items()]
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
