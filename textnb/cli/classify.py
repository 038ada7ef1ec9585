"""`textnb classify`, `explain`, `tokenize` and `pipe`: what a model makes of documents."""

import shlex
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from textnb.app import Record
from textnb.cli import options
from textnb.cli.output import (
    LINES,
    chosen_format,
    row_of,
    say,
    visible,
    write_lines,
    write_records,
    write_table,
)
from textnb.cli.progress import reporting
from textnb.errors import plural
from textnb.paths import expanded

if TYPE_CHECKING:
    from textnb.app.decisions import DecisionOptions
    from textnb.app.filing import Filing
    from textnb.app.inputs import Inputs
    from textnb.settings import Settings


_TERMS_IN_A_TABLE = 12
_HIGHLIGHTED_CHARACTERS = 1500


def _filing(copy_to: str | None, move_to: str | None, dry_run: bool) -> "Filing | None":
    if copy_to and move_to:
        raise click.UsageError("Give --copy-to or --move-to, not both.")
    if folder := copy_to or move_to:
        from textnb.app.filing import Filing

        return Filing(expanded(folder), bool(move_to), dry_run)
    if dry_run:
        raise click.UsageError("--dry-run goes with --copy-to or --move-to.")
    return None


@click.command()
@options.labelled_inputs
@options.model
@click.option(
    "--corpus",
    "corpora",
    type=options.PATH,
    multiple=True,
    metavar="CORPUS",
    help="Train on this now, and use no model file. May be repeated.",
)
@options.top
@options.decision
@options.gathered(
    "filing",
    _filing,
    copy_to=click.option("--copy-to", type=options.PATH, metavar="DIR", help="Copy each file to DIR/LABEL."),
    move_to=click.option("--move-to", type=options.PATH, metavar="DIR", help="Move each file to DIR/LABEL."),
    dry_run=click.option("--dry-run", is_flag=True, help="Only show where each file would go."),
)
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="FILE",
    help="Write the table again, with the columns textnb_label and textnb_probability.",
)
@options.records_format
@options.jobs
def classify(
    inputs: "Inputs",
    model_path: str,
    corpora: tuple[str, ...],
    top: int,
    decision: "DecisionOptions",
    filing: "Filing | None",
    output: str | None,
    format: str | None,
    jobs: int | None,
) -> None:
    """Give each document a label, or say that it is unsure.

    A PATH is a file, a folder, a mailbox, or - for standard input. Each row of a table is a document.
    The records have id, label, best, probability, known, reason and probabilities. With --lines, each
    answer is written as soon as its line has come. A message with a line break is then two documents, so
    a bot should use `textnb pipe`.

    \b
    Examples:
      textnb classify --corpus starter:spam --text 恭喜您中奖了
      textnb classify inbox/ --threshold 0.8 --move-to sorted/
      textnb classify tickets.xlsx -o labelled.xlsx
      textnb classify --lines --format jsonl < messages.txt
    """
    from textnb.app import classify as app
    from textnb.app.inputs import Corpus

    if corpora and options.was_given("model_path"):
        raise click.UsageError("Give --corpus or --model, not both.")
    source = Corpus(corpora, inputs.reading) if corpora else model_path
    chosen = app.ClassifyOptions(inputs, decision, top, filing, chosen_format(format) == "table", jobs)
    if output is not None:
        if len(inputs.paths) != 1 or inputs.texts or inputs.lines or filing or format:
            raise click.UsageError(
                "-o takes one table, and no --text, --lines, --format, --copy-to or --move-to."
            )
        from textnb.app.classify_table import classify_table

        with reporting(quiet=True) as progress:
            done = classify_table(source, chosen, output, progress)
            say(f"Saved {output}: {plural(done['rows'], 'row')}, {done['unsure']:,} of them with no label.")
            if done["corrections"]:
                say(f"Kept {plural(done['corrections'], 'correction')} in textnb_label.")
            if done["new_to_model"] and not corpora:
                learn = shlex.join(
                    ["textnb", "learn", "--corpus", output, *_learning_flags(model_path, inputs)]
                )
                say(
                    f"{done['new_to_model']:,} of them guided this run only. To teach the model, run: {learn}"
                )
        return
    # On a terminal the records show the progress, and a bar would get between them.
    with reporting(quiet=True, bars=not sys.stdout.isatty()) as progress:
        if line_of := LINES.get(chosen_format(format)):
            write_lines(
                app.classify(source, chosen._replace(render=line_of), progress), at_once=inputs.arriving
            )
        else:
            write_records(
                app.classify(source, chosen, progress), format, as_row=row_of, at_once=inputs.arriving
            )


def _learning_flags(model_path: str, inputs: "Inputs") -> list[str]:
    """The options by which `learn` finds the same model, and reads the table as this run did."""
    reading = inputs.reading
    flags = [
        ("--model", model_path if options.was_given("model_path") else None),
        ("--encoding", reading.encoding),
        *(("--text-column", name) for name in reading.text_columns),
        *(("--field-column", name) for name in reading.field_columns),
    ]
    return [word for flag, value in flags if value for word in (flag, value)]


@click.command()
@options.inputs
@options.model
@options.how_many(
    f"How many terms to show apart; 0 is all.  [default: {_TERMS_IN_A_TABLE} in a table, or else all]"
)
@options.records_format
def explain(inputs: "Inputs", model_path: str, top: int | None, format: str | None) -> None:
    """Show the words for and against the most probable label.

    The weights add up to the gap: the natural logarithm of the odds of the best label against its rival.
    A PATH may be FILE:ROW, the id that classify, audit or a report gave to a row.

    \b
    Examples:
      textnb explain --text "恭喜您中奖了, click here"
      textnb explain reviews.csv:17
    """
    from textnb.app import classify as app

    format = chosen_format(format)
    top = _TERMS_IN_A_TABLE if top is None and format == "table" else top
    with reporting(quiet=True) as progress:
        results = app.explain(model_path, inputs, progress)
        if format == "table":
            for number, why in enumerate(results):
                sys.stdout.write("\n" if number else "")
                _show(why, top)
        else:
            records = (record for why in results for record in _records(why, top, format == "jsonl"))
            write_records(records, format, at_once=inputs.lines)


def _strongest(evidence: list[tuple[str, float]], top: int | None) -> list[tuple[str, float]]:
    if not top or len(evidence) <= top + 1:
        return evidence
    return [*evidence[:top], (f"({len(evidence) - top:,} more)", sum(weight for _, weight in evidence[top:]))]


def _records(why: Record, top: int | None, nested: bool) -> Iterator[Record]:
    head = {key: why[key] for key in ("id", "best", "rival", "gap")}
    evidence = _strongest(why["evidence"], top)
    if nested:
        yield head | {"evidence": evidence}
    else:
        yield from (head | {"name": name, "weight": weight} for name, weight in evidence or [("", 0.0)])


def _show(why: Record, top: int | None) -> None:
    if why["rival"] is None and not why["evidence"]:
        say(f"{why['id']}: the model has fewer than two labels, so there is nothing to weigh.")
        return
    if why["rival"] is None:
        why = {**why, "rival": f"not {why['best']}"}
    say("{id}: {best} over {rival}, by a gap of {gap:.3f}".format_map(why))
    if sys.stdout.isatty():
        highlight(why["text"], why["words"])
    terms = _strongest(why["evidence"], top)
    rows = [(name, weight, str(why["best" if weight > 0 else "rival"])) for name, weight in terms]
    if rows:
        write_table(["evidence", "weight", "for"], rows)


def highlight(text: str, words: list[tuple[str, float]]) -> None:
    """Green is for the best label, and red, underlined, for its rival."""
    from rich.console import Console
    from rich.text import Text

    from textnb.app.classify import highlights

    more = " …" * (len(text) > _HIGHLIGHTED_CHARACTERS)
    shown = Text(visible(" ".join(text[:_HIGHLIGHTED_CHARACTERS].split())) + more)
    for start, end, weight in highlights(shown.plain, words):
        if abs(weight) > 0.1:
            style = "green" if weight > 0 else "red underline"
            shown.stylize(f"bold reverse {style}" if abs(weight) > 0.5 else style, start, end)
    Console().print(shown)


@click.command()
@options.inputs
@options.model
@options.tokenizing
@options.records_format
def tokenize(inputs: "Inputs", model_path: str, settings: "Settings", format: str | None) -> None:
    """Show the words of each document.

    It splits as the model does, if there is one and no option here says otherwise.

    \b
    Example:
      textnb tokenize --text "代開發票, ＦＲＥＥ!"
    """
    from textnb.app import classify as app

    by_model = not options.given_training_options() and options.has_model(model_path)
    with reporting(quiet=True) as progress:
        records = app.tokenize(model_path if by_model else settings, inputs, progress)
        if chosen_format(format) != "jsonl":
            records = ({**record, "words": " ".join(record["words"])} for record in records)
        write_records(records, format, at_once=inputs.lines)


@click.command()
@options.model
@options.top
def pipe(model_path: str, top: int) -> None:
    """Answer JSON requests, one on each line, for a bot in any language.

    A request has op (classify, explain, learn or forget) and text, and perhaps id, fields, label,
    threshold, min_known and loss. Its reply repeats the id. A bad line gets a reply with an error.

    \b
    Example:
      echo '{"op": "classify", "id": 1, "text": "恭喜您中奖了"}' | textnb pipe
    """
    from textnb.app.pipe import replies

    with reporting(quiet=True) as progress:
        write_records(replies(model_path, sys.stdin.buffer, top, progress), "jsonl", at_once=True)
