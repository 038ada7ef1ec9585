"""`textnb classify`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import click

from textnb.cli import options
from textnb.cli.deciding import Deciding, deciding_options, record_of, row_of
from textnb.cli.filing import Filing, filing_options
from textnb.cli.inputs import Inputs, input_options, train_on
from textnb.cli.output import Record, chosen_format, write_records
from textnb.cli.watching import Watcher, watching
from textnb.document import Document

if TYPE_CHECKING:
    from textnb.classifier.engine import Engine
    from textnb.decision import Prediction, Rule
    from textnb.sources.parts import Part, Reading

_Results = Iterator[tuple[Document, "Prediction"]]


@click.command()
@input_options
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
@deciding_options
@filing_options
@options.labelled_reading
@options.records_format
@options.jobs
def classify(
    inputs: Inputs,
    model_path: str,
    corpora: tuple[str, ...],
    top: int,
    deciding: Deciding,
    filing: Filing | None,
    reading: "Reading",
    format: str | None,
    jobs: int | None,
) -> None:
    """Give each document a label, or say that it is unsure.

    A PATH is a file, a folder, a mailbox, or - for standard input. Each row of a table is a document.
    The records have id, label, best, probability, known, reason and probabilities. With --lines, each
    answer is written as soon as its line has come, so another program can keep textnb running.

    \b
    Examples:
      textnb classify --corpus starter:spam --text 恭喜您中奖了
      textnb classify inbox/ --threshold 0.8 --move-to sorted/
      textnb classify --lines --format jsonl < messages.txt
    """
    from textnb.classifier.engine import Engine
    from textnb.classifier.settings import Settings

    if corpora and options.was_given("model_path"):
        raise click.UsageError("Give --corpus or --model, not both.")
    with watching(quiet=True) as watcher:
        engine = (
            Engine(train_on(corpora, reading, Settings(), watcher, jobs))
            if corpora
            else Engine.open(model_path)
        )
        with closing(engine):
            mail = engine.settings.mail
            rule, parts = deciding.rule(engine.labels, mail), inputs.parts(reading, mail)
            arriving = inputs.arriving
            if filing:
                filing.spare_sorted_files(inputs.paths, engine.labels)
            results = (
                _one_by_one(engine, parts, rule, watcher)
                if arriving
                else _all(engine, parts, rule, watcher, jobs)
            )
            records = _records(results, top, filing, watcher, with_text=chosen_format(format) == "table")
            write_records(records, format, as_row=row_of, at_once=arriving)


def _one_by_one(engine: "Engine", parts: Sequence["Part"], rule: "Rule", watcher: Watcher) -> _Results:
    """Each with all that the model has learned by then."""
    from textnb.jobs.feed import documents_of, excerpt

    for document in documents_of(parts, engine.settings.mail, watcher):
        yield excerpt(document), engine.classify(document, rule)


def _all(
    engine: "Engine", parts: Sequence["Part"], rule: "Rule", watcher: Watcher, jobs: int | None
) -> _Results:
    from textnb.jobs.feed import total_size
    from textnb.jobs.scoring import classify_parts

    # On a terminal the records show the progress, and a bar would get between them.
    with engine.model() as model, watcher.bar("Classifying", 0 if sys.stdout.isatty() else total_size(parts)):
        yield from classify_parts(model, parts, rule, watcher, jobs)


def _records(
    results: _Results, top: int, filing: Filing | None, watcher: Watcher, with_text: bool
) -> Iterator[Record]:
    for document, prediction in results:
        record = record_of(document.id, prediction, top)
        if filing:
            record["to"] = filing.file(document, prediction, watcher)
        elif with_text:
            record["text"] = document.text
        yield record
