"""`textnb table`: classifiers for data in columns."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from textnb.bayes.decision import Rule
from textnb.bulk.decisions import DecisionOptions, record_of
from textnb.cli import model_options, options
from textnb.cli.figures import folds_option, report_option, show_evaluation
from textnb.cli.output import chosen_format, complain, row_of, say, write_records, write_table
from textnb.cli.progress import reporting
from textnb.core.document import Record
from textnb.core.progress import WarningLog
from textnb.errors import ArgumentError, plural
from textnb.evaluation.rows import cross_validate, evaluate_saved
from textnb.store import check_replaceable, replacing
from textnb.tables.estimator import Estimator, TableFile, train_file
from textnb.tables.frame import Frame
from textnb.tables.methods import TableOptions


def _columns(flag: str, help: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        flag, type=options.WORDS, multiple=True, metavar="COLUMN", help=f"{help} May be repeated."
    )


_path = click.argument("path", metavar="TABLE", type=options.PATH)
alpha = click.option(
    "--alpha", type=options.Number(0), default=1.0, help="What smoothing adds to each count.  [default: 1]"
)
ignore = _columns("--ignore", "A column to leave out, by name or number.")
categorical = _columns("--categorical", "A column whose numbers are categories.")


# Each passes file=TableFile(...).
table_file = options.gathered("file", TableFile, path=_path, encoding=options.encoding)
_labelled_file = options.gathered(
    "file", TableFile, path=_path, encoding=options.encoding, label_column=options.label_column
)


def _settings(
    method: str, types: tuple[str, ...], parent: str | None, min_support: int | None, **shared: Any
) -> TableOptions:
    for name, value, owner in (("parent", parent, "spode"), ("min_support", min_support, "aode")):
        if value is not None:
            if method != owner:
                raise click.UsageError(f"--{name.replace('_', '-')} goes with --method {owner}.")
            shared[name] = value
    if any("=" not in text for text in types):
        raise click.UsageError("Write --type as COLUMN=TYPE, such as links=poisson.")
    try:
        return TableOptions.checked(method, types=dict(text.rsplit("=", 1) for text in types), **shared)
    except ArgumentError as error:
        raise click.UsageError(str(error)) from error


_TRAINING = {
    "method": click.option(
        "--method",
        type=click.Choice(["naive", "spode", "tan", "aode"], case_sensitive=False),
        default="naive",
        help="All but naive let a column depend on one other.  [default: naive]",
    ),
    "alpha": alpha,
    "ignore": ignore,
    "categorical": categorical,
    "types": click.option(
        "--type",
        "types",
        type=options.WORDS,
        multiple=True,
        metavar="COLUMN=TYPE",
        help="One of categorical, bins, normal, poisson, exponential, geometric and binomial[:TRIALS].",
    ),
    "numeric": click.option(
        "--numeric",
        type=click.Choice(["normal", "bins"]),
        help="The type of other columns of numbers.  [default: normal for naive, else bins]",
    ),
    "parent": click.option(
        "--parent",
        type=options.WORDS,
        metavar="COLUMN",
        help="SPODE's super-parent.  [default: by validation]",
    ),
    "min_support": click.option(
        "--min-support",
        type=click.IntRange(min=0),
        metavar="N",
        help="How many rows a value needs to be a parent in AODE.  [default: 1]",
    ),
}
# Passes settings=Settings(...).
_training = options.gathered("settings", _settings, **_TRAINING)


@click.group()
def table() -> None:
    """Classify rows of categories and numbers.

    \b
    Examples:
      textnb table train melons.csv --ignore id
      textnb table classify new.csv --explain
    """


@table.command()
@_labelled_file
@options.model
@_training
@options.force
def train(file: TableFile, model_path: str, settings: TableOptions, force: bool) -> None:
    """Make a model from a table with a column of labels, and show each column's type.

    The labels are in the column with a usual name, such as label or class, or else in the last.

    \b
    Examples:
      textnb table train melons.csv --alpha 0 --ignore id
      textnb table train senders.xlsx --method tan --categorical zone --type links=poisson
    """
    check_replaceable(model_path, replacing(force))
    log = WarningLog()
    trained, frame = train_file(file, settings, log)
    trained.save(model_path, replacing(force))
    model = trained.model
    complain("", f"{file.path}: label from column {model.schema.label!r} ({', '.join(frame.remarks)}).")
    with reporting() as progress:
        progress.warn(log.messages)
    sizes = f"{plural(model.n_rows, 'row')}, {plural(len(model.labels), 'label')}"
    say(f"Saved {model_path}: {sizes}, method {settings.method}.")
    parents = model.named_parents()
    rows = [
        (c.name, c.kind, c.size if c.discrete else None, parents.get(c.name)) for c in model.schema.columns
    ]
    width = 4 if any(parents.values()) else 3
    write_table(["column", "type", "values", "parent"][:width], [row[:width] for row in rows])


@table.command()
@table_file
@options.model
@click.option("--explain", is_flag=True, help="Show each factor of the joint probability.")
@options.top
@model_options.row_decision
@options.records_format
def classify(
    file: TableFile,
    model_path: str,
    explain: bool,
    top: int,
    decision: DecisionOptions,
    format: str | None,
) -> None:
    """Give each row a label, or say that it is unsure.

    The records are those of `textnb classify`, and have joint too: P(label) · P(row | label) for each
    label. With --explain they also have factors.

    \b
    Example:
      textnb table classify new.csv --threshold 0.9 --format jsonl
    """
    saved, log = Estimator.load(model_path), WarningLog()
    frame = file.rows_for(saved.model.schema, log)
    records = _records(saved, frame, decision.rule(saved.model.labels), top, explain)
    with reporting() as progress:
        if explain and chosen_format(format) == "table":
            for record in records:
                _show_factors(record)
        else:
            write_records(records, format, as_row=_row_of)
        progress.warn(log.messages)


def _records(saved: Estimator, frame: Frame, rule: Rule, top: int, explain: bool) -> Iterator[Record]:
    places = map(frame.place, range(len(frame)))
    for run in saved.scored(frame):
        factors = saved.explain(run) if explain else []
        joints = saved.model.by_label(run.logs)
        for row, prediction in enumerate(saved.decide(run, rule)):
            record = record_of(next(places), prediction, top) | {"joint": joints[row]}
            yield record | {"factors": factors[row]} if explain else record


def _row_of(record: Record) -> Record:
    # Three decimals would show most joint probabilities as 0.
    joint = {label: f"{record['joint'][label]:.6g}" for label in record["probabilities"]}
    return {**row_of(record), "joint": joint}


def _show_factors(record: Record) -> None:
    labels = [*record["probabilities"]]
    lines = {**record["factors"], "joint": record["joint"], "probability": record["probabilities"]}
    say(f"{record['id']}: {row_of(record)['label']}")
    rows = [[name, *(f"{values[label]:.6g}" for label in labels)] for name, values in lines.items()]
    write_table(["c", *map(str, labels)], rows)
    say()


@table.command()
@_labelled_file
@options.model
@folds_option
@report_option
@model_options.row_decision
@_training
@options.seed
@options.report_format
def evaluate(
    file: TableFile,
    model_path: str,
    folds: int | None,
    report: Path | None,
    decision: DecisionOptions,
    settings: TableOptions,
    seed: int,
    format: str,
) -> None:
    """Measure a model on labelled rows.

    It tests the saved model, which should not have been trained on them. With --folds it makes its own
    models, and takes the options of train.

    \b
    Examples:
      textnb table evaluate test.csv --format json
      textnb table evaluate melons.csv --folds 10 --method aode --ignore id
    """
    if folds and options.was_given("model_path"):
        complain("Warning", f"{model_path} is not used: --folds makes its own models.")
    if not folds and (unused := options.given_flags(_TRAINING)):
        raise click.UsageError(f"{unused[0]} is for training, so here it needs --folds.")
    with reporting() as progress:
        if folds:
            evaluation = cross_validate(file, settings, folds, seed, decision, progress)
        else:
            evaluation = evaluate_saved(file, model_path, decision, progress)
    title = f"{f'{folds} folds' if folds else model_path} on {file.path}"
    show_evaluation(title, evaluation, format, report, [file.path] if folds else [file.path, model_path])
