"""`textnb table`: classifiers for data in columns."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from textnb.app import Record
from textnb.cli import options
from textnb.cli.figures import folds_option, report_option, show_evaluation
from textnb.cli.output import chosen_format, complain, row_of, say, write_records, write_table
from textnb.cli.progress import reporting
from textnb.errors import ArgumentError, plural

if TYPE_CHECKING:
    from textnb.app.decisions import DecisionOptions
    from textnb.app.tables import TableFile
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


def _file(**values: Any) -> Any:
    from textnb.app.tables import TableFile

    return TableFile(**values)


# Each passes file=TableFile(...).
table_file = options.gathered("file", _file, path=_path, encoding=options.encoding)
_labelled_file = options.gathered(
    "file", _file, path=_path, encoding=options.encoding, label_column=options.label_column
)


def _settings(
    method: str, types: tuple[str, ...], parent: str | None, min_support: int | None, **shared: Any
) -> "TableOptions":
    from textnb.tables.methods import TableOptions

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
def train(file: "TableFile", model_path: str, settings: "TableOptions", force: bool) -> None:
    """Make a model from a table with a column of labels, and show each column's type.

    The labels are in the column with a usual name, such as label or class, or else in the last.

    \b
    Examples:
      textnb table train melons.csv --alpha 0 --ignore id
      textnb table train senders.xlsx --method tan --categorical zone --type links=poisson
    """
    from textnb.app import tables

    with reporting() as progress:
        facts = tables.train(file, settings, model_path, force, progress)
    sizes = f"{plural(facts['rows'], 'row')}, {plural(len(facts['labels']), 'label')}"
    say(f"Saved {model_path}: {sizes}, method {settings.method}.")
    width = 4 if any(parent for *_, parent in facts["columns"]) else 3
    write_table(["column", "type", "values", "parent"][:width], [row[:width] for row in facts["columns"]])


@table.command()
@table_file
@options.model
@click.option("--explain", is_flag=True, help="Show each factor of the joint probability.")
@options.top
@options.row_decision
@options.records_format
def classify(
    file: "TableFile",
    model_path: str,
    explain: bool,
    top: int,
    decision: "DecisionOptions",
    format: str | None,
) -> None:
    """Give each row a label, or say that it is unsure.

    The records are those of `textnb classify`, and have joint too: P(label) · P(row | label) for each
    label. With --explain they also have factors.

    \b
    Example:
      textnb table classify new.csv --threshold 0.9 --format jsonl
    """
    from textnb.app import tables

    with reporting() as progress:
        records = tables.classify(file, model_path, decision, top, explain, progress)
        if explain and chosen_format(format) == "table":
            for record in records:
                _show_factors(record)
        else:
            write_records(records, format, as_row=_row_of)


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
@options.row_decision
@_training
@options.seed
@options.report_format
def evaluate(
    file: "TableFile",
    model_path: str,
    folds: int | None,
    report: Path | None,
    decision: "DecisionOptions",
    settings: "TableOptions",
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
    from textnb.app import tables

    if folds and options.was_given("model_path"):
        complain("Warning", f"{model_path} is not used: --folds makes its own models.")
    if not folds and (unused := options.given_training_options(_TRAINING)):
        raise click.UsageError(f"{unused[0]} is for training, so here it needs --folds.")
    with reporting() as progress:
        source = (settings, folds, seed) if folds else model_path
        evaluation = tables.evaluate(file, source, decision, progress)
    title = f"{f'{folds} folds' if folds else model_path} on {file.path}"
    show_evaluation(title, evaluation, format, report, [file.path] if folds else [file.path, model_path])
