"""`textnb explain` and `textnb tokenize`: what the model sees in a document."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from textnb.cli import options
from textnb.cli.escaping import visible
from textnb.cli.inputs import Inputs, input_options
from textnb.cli.output import Record, chosen_format, say, write_records, write_table
from textnb.cli.watching import watching
from textnb.document import Document

if TYPE_CHECKING:
    from textnb.classifier.explanation import Explained
    from textnb.classifier.settings import Settings
    from textnb.sources.parts import Reading

_TERMS_IN_A_TABLE = 12
_HIGHLIGHTED_CHARACTERS = 1500


@click.command()
@input_options
@options.model
@click.option(
    "-k",
    "top",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"How many terms to show apart; 0 is all.  [default: {_TERMS_IN_A_TABLE} in a table, or else all]",
)
@options.reading
@options.records_format
def explain(inputs: Inputs, model_path: str, top: int | None, reading: "Reading", format: str | None) -> None:
    """Show the words for and against the most probable label.

    The weights add up to the gap: the natural logarithm of the odds of the best label against its rival.

    \b
    Example:
      textnb explain --text "恭喜您中奖了, click here"
    """
    from textnb.classifier import explanation
    from textnb.classifier.engine import Engine
    from textnb.jobs.feed import documents_of

    format = chosen_format(format)
    top = _TERMS_IN_A_TABLE if top is None and format == "table" else top
    with Engine.load(model_path).model() as model, watching(quiet=True) as watcher:
        mail = model.fitted.settings.mail
        documents = documents_of(inputs.parts(reading, mail), mail, watcher)
        results = ((document, explanation.explain(model, document)) for document in documents)
        if format == "table":
            for number, (document, explained) in enumerate(results):
                sys.stdout.write("\n" if number else "")
                _show(document, explained, top)
        else:
            records = (
                r for document, why in results for r in _records(document, why, top, format == "jsonl")
            )
            write_records(records, format, at_once=inputs.lines)


def _strongest(evidence: list[tuple[str, float]], top: int | None) -> list[tuple[str, float]]:
    if not top or len(evidence) <= top + 1:
        return evidence
    return [*evidence[:top], (f"({len(evidence) - top:,} more)", sum(weight for _, weight in evidence[top:]))]


def _records(document: Document, explained: "Explained", top: int | None, nested: bool) -> Iterator[Record]:
    why = explained.explanation
    head = {"id": document.id, "best": why.best, "rival": why.rival, "gap": why.gap}
    evidence = _strongest(why.evidence, top)
    if nested:
        yield head | {"evidence": evidence}
    else:
        yield from (head | {"name": name, "weight": weight} for name, weight in evidence or [("", 0.0)])


def _show(document: Document, explained: "Explained", top: int | None) -> None:
    why = explained.explanation
    if why.rival is None:
        say(f"{document.id}: the model has fewer than two labels, so there is nothing to weigh.")
        return
    say(f"{document.id}: {why.best} over {why.rival}, by a gap of {why.gap:.3f}")
    if sys.stdout.isatty():
        _highlight(document.text[:_HIGHLIGHTED_CHARACTERS], explained.words)
    terms = _strongest(why.evidence, top)
    rows = [(name, weight, str(why.best if weight > 0 else why.rival)) for name, weight in terms]
    if rows:
        write_table(["evidence", "weight", "for"], rows)


def _highlight(text: str, words: list[tuple[str, float]]) -> None:
    """Green is for the best label, and red, underlined, for its rival."""
    from rich.console import Console
    from rich.text import Text

    from textnb.tokens.locate import locate

    shown = Text(visible(" ".join(text.split())))
    strongest = max((abs(weight) for _, weight in words), default=0)
    for span, (_, weight) in zip(locate(shown.plain, [word for word, _ in words]), words, strict=True):
        if span and abs(weight) > strongest / 10:
            style = "green" if weight > 0 else "red underline"
            shown.stylize(f"bold reverse {style}" if abs(weight) > strongest / 2 else style, *span)
    Console().print(shown)


@click.command()
@input_options
@options.model
@options.tokenizing
@options.reading
@options.records_format
def tokenize(
    inputs: Inputs, model_path: str, settings: "Settings", reading: "Reading", format: str | None
) -> None:
    """Show the words of each document.

    It splits as the model does, if there is one and no option here says otherwise.

    \b
    Example:
      textnb tokenize --text "代開發票, ＦＲＥＥ!"
    """
    from textnb.classifier.engine import Engine
    from textnb.jobs.feed import documents_of

    if not options.given_training_options() and options.has_model(model_path):
        settings = Engine.load(model_path).settings
    tokenizer, nested = settings.featurizer().tokenizer, chosen_format(format) == "jsonl"

    def record(document: Document) -> Record:
        words = tokenizer.words(document.text)
        words += [
            f"{field}:{word}" for field, text in document.fields if field for word in tokenizer.words(text)
        ]
        return {"id": document.id, "words": words if nested else " ".join(words)}

    with watching(quiet=True) as watcher:
        documents = documents_of(inputs.parts(reading, settings.mail), settings.mail, watcher)
        write_records(map(record, documents), format, at_once=inputs.lines)
