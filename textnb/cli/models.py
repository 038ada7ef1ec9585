"""`textnb info`, `merge` and `prune`: verbs on whole models."""

from contextlib import closing
from typing import Any

import click

from textnb.cli import options
from textnb.cli.output import plural, say, write_json, write_table
from textnb.cli.train import describe_saved
from textnb.errors import ModelError


@click.command()
@options.model
@click.option(
    "-k",
    "top",
    type=click.IntRange(min=1),
    default=8,
    metavar="N",
    help="How many telling words to show for each label.  [default: 8]",
)
@options.report_format
def info(model_path: str, top: int, format: str) -> None:
    """Show a model's labels, counts, settings and most telling words.

    \b
    Example:
      textnb info -m mail.model
    """
    from textnb.classifier.engine import Engine
    from textnb.classifier.summary import summary

    with Engine.load(model_path).model() as model:
        facts = summary(model, top)
    if format == "json":
        write_json(facts)
        return
    documents = facts["documents"]
    sizes = f"{plural(sum(documents.values()), 'document')}, {plural(facts['features'], 'feature')}"
    say(f"{model_path}: a {facts['kind']} model of {sizes}")
    say(f"Settings: {_described(facts['settings'])}")
    if facts["estimated_accuracy"] is not None:
        say(f"Accuracy, as estimated in training: {facts['estimated_accuracy']:.1%}")
    if facts["learned"]:
        say("It has learned since it was trained.")
    if facts["pruned"]:
        say("It has been pruned, so its earlier documents cannot be forgotten.")
    if len(documents) < 2:
        say("It is unsure of everything until it has documents of two labels.")
    if documents:
        say()
        rows = [(str(label), count, " ".join(facts["words"][label])) for label, count in documents.items()]
        write_table(["label", "documents", "telling words"], rows)


def _described(settings: dict[str, Any]) -> str:
    named = [f"{name} {settings[name]}" for name in ("variant", "alpha", "prior", "tokenizer")]
    flags = {"textbook": "textbook", "refine": "refined", "char_ngrams": "character n-grams"}
    lists = {"user_words": "user word", "stop_words": "stop word"}
    named += [shown for name, shown in flags.items() if settings[name]]
    named += [plural(len(settings[name]), noun) for name, noun in lists.items() if settings[name]]
    return ", ".join(named)


@click.command()
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--output", required=True, type=options.PATH, metavar="FILE", help="The model to write.")
@options.force
def merge(paths: tuple[str, ...], output: str, force: bool) -> None:
    """Add models up, as if one had been trained on all their documents.

    The result has the first model's tuning. Refined and pruned models cannot be merged.

    \b
    Example:
      textnb merge january.model february.model -o both.model
    """
    from textnb.classifier.engine import Engine

    merged = Engine.merge([Engine.load(path) for path in paths], paths)
    merged.save(output, "anything" if force else "unlearned")
    with merged.model() as model:
        describe_saved(model, output)


@click.command()
@options.model
@click.option(
    "--min-count",
    type=click.IntRange(min=1),
    default=2,
    metavar="N",
    help="Drop features that were counted fewer times.  [default: 2]",
)
@click.option("--max-features", type=click.IntRange(min=1), metavar="N", help="Keep only the N commonest.")
def prune(model_path: str, min_count: int, max_features: int | None) -> None:
    """Make a model smaller, in place, by dropping its rare features.

    The documents that it has counted so far can then no longer be forgotten or moved.

    \b
    Example:
      textnb prune --min-count 3 --max-features 200000
    """
    from textnb.classifier.engine import Engine

    with closing(Engine.open(model_path)) as engine:
        with engine.model() as model:
            before, most = model.counts.n_features, model.counts.table().row_totals().max(initial=0)
        if 0 < most < min_count:
            raise ModelError(
                f"No feature was counted {min_count:,} times, so none would be left. Ask for less."
            )
        engine.prune(min_count, max_features)
        with engine.model() as model:
            say(f"Pruned {model_path} from {before:,} to {plural(model.counts.n_features, 'feature')}.")
