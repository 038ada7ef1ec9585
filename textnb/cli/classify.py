"""`textnb classify`."""

import shlex
import sys
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from textnb.bayes.decision import Prediction
from textnb.bulk.classifying import classified, jobs_for
from textnb.bulk.decisions import DecisionOptions, record_of
from textnb.bulk.naming import trained_on_inputs
from textnb.bulk.training import TrainOptions, trained
from textnb.cli import model_options, options
from textnb.cli.estimates import describe_estimate, describe_unmeasured
from textnb.cli.output import LINES, chosen_format, complain, row_of, say, write_lines, write_records
from textnb.cli.progress import reporting
from textnb.core.document import Document
from textnb.core.progress import Progress
from textnb.disk.paths import expanded
from textnb.errors import plural
from textnb.model.model import Model
from textnb.model.names import Descriptions
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.sources.inputs import Corpus, Inputs

if TYPE_CHECKING:
    from textnb.sorting.filing import Filing


def _filing(copy_to: str | None, move_to: str | None, dry_run: bool) -> "Filing | None":
    if copy_to and move_to:
        raise click.UsageError("Give --copy-to or --move-to, not both.")
    if folder := copy_to or move_to:
        from textnb.sorting.filing import Filing

        return Filing(expanded(folder), bool(move_to), dry_run)
    if dry_run:
        raise click.UsageError("--dry-run goes with --copy-to or --move-to.")
    return None


@click.command()
@model_options.labelled_inputs
@options.model
@click.option(
    "--corpus",
    "corpora",
    type=options.PATH,
    multiple=True,
    metavar="CORPUS",
    help="Train on this now, and use no model file. May be repeated.",
)
@model_options.names
@model_options.encoding_texts
@options.top
@model_options.decision
@options.gathered(
    "filing",
    _filing,
    copy_to=click.option("--copy-to", type=options.PATH, metavar="DIR", help="Copy each file to DIR/LABEL."),
    move_to=click.option(
        "--move-to",
        type=options.PATH,
        metavar="DIR",
        help="Move each file to DIR/LABEL. A doubtful one stays. `textnb undo DIR` brings them back.",
    ),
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
    inputs: Inputs,
    model_path: str,
    corpora: tuple[str, ...],
    names: Descriptions | None,
    settings: Settings,
    top: int,
    decision: DecisionOptions,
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
      textnb classify tickets.xlsx --names "refund, delivery, lost card" --semantic -o labelled.xlsx
      textnb classify --lines --format jsonl < messages.txt
    """
    if (corpora or names) and options.was_given("model_path"):
        raise click.UsageError(f"Give {'--corpus' if corpora else '--names'} or --model, not both.")
    if settings.encoder and not (corpora or names):
        raise click.UsageError("--semantic and --encoder go with --names or --corpus. A model has its own.")
    if output is not None and (len(inputs.paths) != 1 or inputs.texts or inputs.lines or filing or format):
        raise click.UsageError(
            "-o takes one table, and no --text, --lines, --format, --copy-to or --move-to."
        )
    # On a terminal the records show the progress, and a bar would get between them.
    with reporting(quiet=True, bars=output is not None or not sys.stdout.isatty()) as progress:
        if names:
            model = _from_names(inputs, corpora, names, settings, output, progress)
            shared = SharedModel(model, [*inputs.paths, *Corpus(corpora).paths, *model_options.word_files()])
        elif corpora:
            training = TrainOptions(Corpus(corpora, inputs.reading), settings, jobs)
            shared = SharedModel(trained(training, progress), training.sources)
        else:
            shared = SharedModel.open(model_path)
        with closing(shared):
            if output is not None:
                _label_table(
                    shared, None if corpora or names else model_path, inputs, decision, output, progress
                )
                return
            format = chosen_format(format)
            if filing:
                filed = filing.filed(shared, inputs, decision, progress, jobs)
                records = (record_of(document.id, found, top) | {"to": to} for document, found, to in filed)
                write_records(records, format, as_row=row_of, at_once=inputs.arriving)
                return
            keep, jobs = partial(_rendered, format, top), jobs_for(shared.current(), top, jobs)
            results = classified(shared, inputs, decision, keep, progress, jobs)
            if format in LINES:
                write_lines(results, at_once=inputs.arriving)
            else:
                write_records(results, format, as_row=row_of, at_once=inputs.arriving)


def _from_names(
    inputs: Inputs,
    corpora: tuple[str, ...],
    names: Descriptions,
    settings: Settings,
    output: str | None,
    progress: Progress,
) -> Model:
    from textnb.labelling.results import corrections_in

    corrections = [] if output is None else corrections_in(inputs, output)
    model = trained_on_inputs(inputs, corpora, corrections, names, settings, progress)
    if model.tuning.accuracy is None:
        describe_unmeasured(model, output or "TABLE")
    else:
        complain("", f"Estimated {describe_estimate(model)}.")
    return model


def _rendered(format: str, top: int, document: Document, prediction: Prediction) -> Any:
    """A record, or its finished line where the format allows: workers then share that work too."""
    record = record_of(document.id, prediction, top)
    if format == "table":
        record["text"] = document.excerpt().text
    return LINES[format](record) if format in LINES else record


def _label_table(
    shared: SharedModel,
    model_path: str | None,
    inputs: Inputs,
    decision: DecisionOptions,
    output: str,
    progress: Progress,
) -> None:
    from textnb.labelling.results import classify_table

    done = classify_table(shared, inputs, decision, output, progress)
    say(f"Saved {output}: {plural(done['rows'], 'row')}, {done['unsure']:,} of them with no label.")
    if done["corrections"]:
        say(f"Kept {plural(done['corrections'], 'correction')} in textnb_label.")
    if done["new_to_model"] and model_path:
        learn = shlex.join(["textnb", "learn", "--corpus", output, *_learning_flags(model_path, inputs)])
        say(f"{done['new_to_model']:,} of them guided this run only. To teach the model, run: {learn}")


def _learning_flags(model_path: str, inputs: Inputs) -> list[str]:
    """The options by which `learn` finds the same model, and reads the table as this run did."""
    reading = inputs.reading
    flags = [
        ("--model", model_path if options.was_given("model_path") else None),
        ("--encoding", reading.encoding),
        *(("--text-column", name) for name in reading.text_columns),
        *(("--field-column", name) for name in reading.field_columns),
    ]
    return [word for flag, value in flags if value for word in (flag, value)]
