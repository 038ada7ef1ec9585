"""`textnb table`: classifiers for data in columns."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from textnb.cli import options
from textnb.cli.deciding import Deciding, deciding_options, record_of, row_of
from textnb.cli.figures import folds_option, report_option, show_evaluation
from textnb.cli.output import Record, chosen_format, complain, plural, say, write_records, write_table
from textnb.cli.watching import watching
from textnb.errors import ArgumentError

if TYPE_CHECKING:
    from textnb.decision import Rule
    from textnb.store import Replace
    from textnb.tables.engine import Engine
    from textnb.tables.frame import Frame
    from textnb.tables.settings import Settings


def _columns(flag: str, help: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        flag, type=options.WORDS, multiple=True, metavar="COLUMN", help=f"{help} May be repeated."
    )


table_path = click.argument("path", metavar="TABLE", type=options.PATH)
alpha = click.option(
    "--alpha", type=options.Number(0), default=1.0, help="What smoothing adds to each count.  [default: 1]"
)
ignore = _columns("--ignore", "A column to leave out, by name or number.")
categorical = _columns("--categorical", "A column whose numbers are categories.")


def _settings(
    method: str, types: tuple[str, ...], parent: str | None, min_support: int | None, **shared: Any
) -> "Settings":
    from textnb.tables.settings import Settings

    for name, value, owner in (("parent", parent, "spode"), ("min_support", min_support, "aode")):
        if value is not None:
            if method != owner:
                raise click.UsageError(f"--{name.replace('_', '-')} goes with --method {owner}.")
            shared[name] = value
    if any("=" not in text for text in types):
        raise click.UsageError("Write --type as COLUMN=TYPE, such as links=poisson.")
    try:
        return Settings.checked(method, types=dict(text.rsplit("=", 1) for text in types), **shared)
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


def warn(messages: Iterable[str]) -> None:
    from textnb.sources import Notice

    with watching() as watcher:
        for message in dict.fromkeys(messages):
            watcher.tell(Notice("warning", message))


@click.group()
def table() -> None:
    """Classify rows of categories and numbers.

    \b
    Examples:
      textnb table train melons.csv --ignore id
      textnb table classify new.csv --explain
    """


@table.command()
@table_path
@options.model
@_training
@options.label_column
@options.encoding
@options.force
def train(
    path: str,
    model_path: str,
    settings: "Settings",
    label_column: str | None,
    encoding: str | None,
    force: bool,
) -> None:
    """Make a model from a table with a column of labels, and show each column's type.

    The labels are in the column with a usual name, such as label or class, or else in the last.

    \b
    Examples:
      textnb table train melons.csv --alpha 0 --ignore id
      textnb table train senders.xlsx --method tan --categorical zone --type links=poisson
    """
    from textnb.store import check_replaceable
    from textnb.tables import engine

    replace: Replace = "anything" if force else "unlearned"
    check_replaceable(model_path, replace)
    examples = engine.read_examples(settings, path, label_column, encoding)
    trained = engine.train(settings, examples)
    trained.save(model_path, replace)
    model = trained.model
    complain("", f"{path}: label from column {model.schema.label!r} ({', '.join(examples.frame.remarks)}).")
    warn(examples.frame.warnings)
    if len(model.labels) == 1:
        warn([f"The only label is {model.labels[0]!r}. If the labels are elsewhere, use --label-column."])
    sizes = f"{plural(model.n_rows, 'row')}, {plural(len(model.labels), 'label')}"
    say(f"Saved {model_path}: {sizes}, method {settings.method}.")
    parents = model.named_parents()
    headings = ["column", "type", "values", "parent"] if parents else ["column", "type", "values"]
    rows = [
        (column.name, column.kind, column.size if column.discrete else None, parents.get(column.name))
        for column in model.schema.columns
    ]
    write_table(headings, [row[: len(headings)] for row in rows])


@table.command()
@table_path
@options.model
@click.option("--explain", is_flag=True, help="Show each factor of the joint probability.")
@options.top
@deciding_options
@options.encoding
@options.records_format
def classify(
    path: str,
    model_path: str,
    explain: bool,
    top: int,
    deciding: Deciding,
    encoding: str | None,
    format: str | None,
) -> None:
    """Give each row a label, or say that it is unsure.

    The records are those of `textnb classify`, and have joint too: P(label) · P(row | label) for each
    label. With --explain they also have factors.

    \b
    Example:
      textnb table classify new.csv --threshold 0.9 --format jsonl
    """
    from textnb.tables.engine import Engine

    engine = Engine.load(model_path)
    frame = engine.model.schema.read(path, encoding)
    frame.refuse_empty()
    records = _records(engine, frame, deciding.rule(engine.model.labels), top, explain)
    if explain and chosen_format(format) == "table":
        for record in records:
            _show_factors(record)
    else:
        write_records(records, format, as_row=_row_of)
    warn(frame.warnings)


def _records(engine: "Engine", frame: "Frame", rule: "Rule", top: int, explain: bool) -> Iterator[Record]:
    model, places = engine.model, map(frame.place, range(len(frame)))
    for run in engine.scored(frame):
        predictions = engine.decide(run, rule)
        factors = engine.explain(run) if explain else []
        for row, (prediction, joint) in enumerate(zip(predictions, model.by_label(run.logs), strict=True)):
            record = record_of(next(places), prediction, top) | {"joint": joint}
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
@table_path
@options.model
@folds_option
@report_option
@deciding_options
@_training
@options.seed
@options.label_column
@options.encoding
@options.report_format
def evaluate(
    path: str,
    model_path: str,
    folds: int | None,
    report: Path | None,
    deciding: Deciding,
    settings: "Settings",
    seed: int,
    label_column: str | None,
    encoding: str | None,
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
    from textnb.evaluation.folds import stratified_folds
    from textnb.evaluation.metrics import Trial
    from textnb.tables import engine, validation

    if folds:
        if options.was_given("model_path"):
            warn([f"{model_path} is not used: --folds makes its own models."])
        rows = engine.read_examples(settings, path, label_column, encoding)
        # One fit on the whole table tells its faults once, and not for each fold.
        engine.train(settings, rows)
        dealt = stratified_folds(rows.codes.tolist(), folds, seed)
        predictions = validation.held_out(settings, rows, dealt, deciding.rule(rows.labels))
    else:
        if unused := options.given_training_options(_TRAINING):
            raise click.UsageError(f"{unused[0]} is for training, so here it needs --folds.")
        saved = engine.Engine.load(model_path)
        rows = validation.with_labels(saved.model, saved.model.schema.read(path, encoding), label_column)
        predictions = [*saved.classify(rows.frame, deciding.rule(saved.model.labels))]
    warn(rows.frame.warnings)
    trials = [*map(Trial.of, validation.documents(rows, with_text=bool(report)), predictions)]
    show_evaluation(f"{f'{folds} folds' if folds else model_path} on {path}", trials, (), format, report)
