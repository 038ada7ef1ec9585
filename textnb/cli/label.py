"""`textnb label`: its options, and what it says at the end."""

import shlex
import sys

import click

from textnb.cli import model_options, options
from textnb.cli.output import say
from textnb.cli.progress import reporting
from textnb.cli.questions import ask_all
from textnb.errors import plural
from textnb.labelling.sitting import Labelling, LabelOptions
from textnb.model.settings import Settings
from textnb.sources.options import ReadOptions


@click.command()
@click.argument("path", metavar="TABLE", type=options.PATH)
@click.option(
    "-o",
    "--output",
    required=True,
    type=options.PATH,
    metavar="FILE",
    help="The table with its labels. If it exists, labelling goes on in it.",
)
@model_options.table_reading
@model_options.labelling
def label(path: str, output: str, reading: ReadOptions, settings: Settings) -> None:
    """Label a table's rows on the terminal, the most useful first.

    Enter accepts the guess, a digit picks a label, and typing finds a label or makes one. The right arrow
    skips, the left arrow undoes, and Ctrl-D stops. Each answer is saved and learned at once.

    \b
    Example:
      textnb label tickets.xlsx -o labelled.xlsx
    """
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError(
            "This asks questions, so it needs a terminal. To label rows unattended, use classify -o."
        )
    with reporting(quiet=True) as progress:
        sitting = Labelling(LabelOptions(path, output, reading, settings), progress)
        if len(sitting.labelled) == sitting.total:
            say("Every row has a label. To label them anew, name a new column with --label-column.")
            return
        ask_all(sitting)
        if not sitting.answers:
            say("No label was added.")
            return
        more, rows = plural(len(sitting.answers), "label"), plural(sitting.total, "row")
        say(f"Added {more} to {output}, where {len(sitting.labelled):,} of {rows} now have one.")
        _suggest(output, reading.encoding, finished=len(sitting.labelled) == sitting.total)


def _suggest(table: str, encoding: str | None, *, finished: bool) -> None:
    train = ["textnb", "train", table, *_flags(), *([] if finished else ["--unlabelled", table])]
    say(f"To make a model of it: {shlex.join(train)}")
    if not finished:
        classify = ["textnb", "classify", table, "-o", table, *(["--encoding", encoding] if encoding else [])]
        say(f"Then, to label the rest: {shlex.join(classify)}")


def _flags() -> list[str]:
    """The options that were given here, which `train` takes too."""
    context, words = click.get_current_context(), []
    for param in context.command.params:
        if param.name and param.name not in ("path", "output") and options.was_given(param.name):
            given = context.params[param.name]
            for value in given if param.multiple else [given]:
                words += [param.opts[0]] if value is True else [param.opts[0], str(value)]
    return words
