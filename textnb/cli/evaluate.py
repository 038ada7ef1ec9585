"""`textnb evaluate` and `textnb audit`."""

from pathlib import Path

import click

from textnb.bulk.decisions import DecisionOptions
from textnb.cli import model_options, options
from textnb.cli.figures import folds_option, report_option, show_evaluation, show_tag_figures
from textnb.cli.output import chosen_format, complain, write_records
from textnb.cli.progress import reporting
from textnb.core.document import Record
from textnb.errors import ArgumentError, plural
from textnb.evaluation import texts
from textnb.evaluation.tags import evaluate_tags
from textnb.model.settings import Settings
from textnb.sources.inputs import Corpus
from textnb.store import stored_kind

_SUSPECTS_IN_A_TABLE = 30


@click.command()
@model_options.corpus
@options.model
@folds_option
@click.option("--online", is_flag=True, help="Use no model file: classify each document, then learn it.")
@click.option(
    "--out-of-scope",
    type=options.PATH,
    metavar="FILE",
    help="Documents that belong to no label, to see how many each threshold turns away.",
)
@report_option
@model_options.decision
@model_options.training
@options.report_format
@options.jobs
def evaluate(
    corpus: Corpus,
    model_path: str,
    folds: int | None,
    online: bool,
    out_of_scope: str | None,
    report: Path | None,
    decision: DecisionOptions,
    settings: Settings,
    format: str,
    jobs: int | None,
) -> None:
    """Measure a model on labelled documents.

    It tests the saved model, which should not have been trained on them. With --folds or --online it
    makes its own models, and takes the options of train.

    \b
    Examples:
      textnb evaluate test.csv --report report.html
      textnb evaluate starter:topics --folds 5
    """
    if folds and online:
        raise click.UsageError("Give --folds or --online, not both.")
    if online and settings.refine:
        raise click.UsageError("--refine trains on a whole corpus at once, so it cannot go with --online.")
    unused = [
        flag for flag in options.given_flags(model_options.TRAINING) if flag not in ("--mail", "--seed")
    ]
    if unused and not (folds or online):
        raise click.UsageError(f"{unused[0]} is for training, so here it needs --folds or --online.")
    if (folds or online) and options.was_given("model_path"):
        complain("Warning", f"{model_path} is not used: --folds and --online make their own models.")
    with reporting() as progress:
        if settings.multi_label or (not (folds or online) and stored_kind(model_path) == "multi-label"):
            for flag, given in (("--online", online), ("--out-of-scope", out_of_scope), ("--report", report)):
                if given:
                    raise ArgumentError(f"{flag} does not work on a multi-label model. Leave it out.")
            show_tag_figures(
                evaluate_tags((settings, folds) if folds else model_path, corpus, decision, progress), format
            )
            return
        test = texts.EvaluateOptions(corpus, out_of_scope, decision, jobs, report is not None)
        if folds or online:
            evaluation = texts.on_own_models(settings, folds, test, progress)
            way = f"{folds} folds" if folds else "Online"
        else:
            evaluation, way = texts.on_saved_model(model_path, test, progress), model_path
        sources = filter(None, [*corpus.paths, out_of_scope, None if folds or online else model_path])
        show_evaluation(f"{way} on {', '.join(corpus.specs)}", evaluation, format, report, sources)


@click.command()
@model_options.corpus
@options.how_many(
    f"How many documents to list; 0 is all.  [default: {_SUSPECTS_IN_A_TABLE} in a table, or else all]"
)
@model_options.auditing
@options.records_format
def audit(corpus: Corpus, top: int | None, settings: Settings, format: str | None) -> None:
    """List the training documents that are most likely mislabelled.

    Each is judged by a model of all the others. The records have id, label, suggested, probability (of
    the label that it has), conflict (the id of a duplicate with another label), text and copies (a
    repeated text is listed once).

    \b
    Example:
      textnb audit starter:topics -k 5
    """
    top = _SUSPECTS_IN_A_TABLE if top is None and chosen_format(format) == "table" else top
    with reporting() as progress:
        suspects, documents = texts.suspects(corpus, settings, progress)
        write_records(suspects[: top or None], format, as_row=_row)
        twins = sum(suspect["copies"] for suspect in suspects if suspect["conflict"] is not None)
        doubted = sum(suspect["copies"] for suspect in suspects)
        found = f"{doubted:,} of {plural(documents, 'document')} are in doubt"
        more = " To list them all, use -k 0." if top and top < len(suspects) else ""
        complain("", f"{found}, {twins:,} of them duplicates with different labels.{more}")


def _row(record: Record) -> Record:
    shown = {"id": "id", "label": "label", "probability": "P(label)", "suggested": "suggested"}
    text = f"(also {record['conflict']}) {record['text']}" if record["conflict"] else record["text"]
    if record["copies"] > 1:
        text = f"({record['copies']:,} times) {text}"
    return {heading: record[key] for key, heading in shown.items()} | {"text": text}
