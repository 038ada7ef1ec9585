"""`textnb label`: its options, and what it says at the end."""

import shlex
import sys

import click

from textnb.cli import model_options, options
from textnb.cli.output import say
from textnb.cli.progress import reporting
from textnb.cli.questions import ask_all, describe_measure
from textnb.errors import plural
from textnb.labelling.sitting import Labelling, LabelOptions
from textnb.model.names import Descriptions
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
@model_options.names
@model_options.labelling
def label(
    path: str, output: str, reading: ReadOptions, names: Descriptions | None, settings: Settings
) -> None:
    """Label a table's rows on the terminal, the most useful first.

    Enter accepts the guess, a digit picks a label, and typing finds a label or makes one. The right arrow
    skips, the left arrow undoes, and Ctrl-D stops. Each answer is saved and learned at once.
    With --names it guesses from the first row on, and 30 random rows measure how often it is right.

    \b
    Example:
      textnb label tickets.xlsx -o labelled.xlsx
    """
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError(
            "This asks questions, so it needs a terminal. To label rows unattended, use classify -o."
        )
    with reporting(quiet=True) as progress:
        sitting = Labelling(LabelOptions(path, output, reading, settings, names), progress)
        if len(sitting.labelled) == sitting.total:
            say("Every row has a label. To label them anew, name a new column with --label-column.")
            return
        ask_all(sitting)
        if not sitting.answers:
            say("No label was added.")
            return
        more, rows = plural(len(sitting.answers), "label"), plural(sitting.total, "row")
        say(f"Added {more} to {output}, where {len(sitting.labelled):,} of {rows} now have one.")
        if measure := describe_measure(sitting):
            say(measure)
        _suggest(output, reading.encoding, finished=len(sitting.labelled) == sitting.total)


def _suggest(table: str, encoding: str | None, *, finished: bool) -> None:
    flags = options.given_words(*click.get_current_context().params.keys() - {"path", "output"})
    train = ["textnb", "train", table, *flags, *([] if finished else ["--unlabelled", table])]
    say(f"To make a model of it: {shlex.join(train)}")
    if not finished:
        classify = ["textnb", "classify", table, "-o", table, *(["--encoding", encoding] if encoding else [])]
        say(f"Then, to label the rest: {shlex.join(classify)}")
