"""`textnb explain` and `tokenize`: how a model sees a document."""

import sys
from collections.abc import Iterator

import click

from textnb.bayes.decision import Rule
from textnb.bulk.reading import read
from textnb.cli import model_options, options
from textnb.cli.output import chosen_format, say, write_records, write_table
from textnb.cli.progress import reporting
from textnb.core.document import Record
from textnb.core.escapes import visible
from textnb.core.progress import Progress
from textnb.model.explanation import highlights
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.sources.inputs import Inputs

_TERMS_IN_A_TABLE = 12
_HIGHLIGHTED_CHARACTERS = 1500


@click.command()
@model_options.inputs
@options.model
@options.how_many(
    f"How many terms to show apart; 0 is all.  [default: {_TERMS_IN_A_TABLE} in a table, or else all]"
)
@options.records_format
def explain(inputs: Inputs, model_path: str, top: int | None, format: str | None) -> None:
    """Show the words for and against the most probable label.

    The weights add up to the gap: the natural logarithm of the odds of the best label against its rival.
    A PATH may be FILE:ROW, the id that classify, audit or a report gave to a row.

    \b
    Examples:
      textnb explain --text "恭喜您中奖了, click here"
      textnb explain reviews.csv:17
    """
    options.check_has_model(model_path)
    format = chosen_format(format)
    top = _TERMS_IN_A_TABLE if top is None and format == "table" else top
    with reporting(quiet=True) as progress:
        results = _explained(SharedModel.load(model_path), inputs._replace(ids=True), progress)
        if format == "table":
            for number, why in enumerate(results):
                sys.stdout.write("\n" if number else "")
                _show(why, top)
        else:
            records = (record for why in results for record in _records(why, top, format == "jsonl"))
            write_records(records, format, at_once=inputs.lines)


def _explained(shared: SharedModel, inputs: Inputs, progress: Progress) -> Iterator[Record]:
    """For each document, the fields of an Explanation, and then its `text` and the weights of its `words`."""
    model = shared.current()
    for document in read(model, inputs, progress):
        # A multi-label model explains each label that it gives, or else its most probable.
        given = shared.score([document]).decide(Rule())[0].labels if model.multi_label else []
        for label in given or [None]:
            why, text, words = shared.explain(document, label)
            yield {"id": document.id, **vars(why), "text": text, "words": words}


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

    more = " …" * (len(text) > _HIGHLIGHTED_CHARACTERS)
    shown = Text(visible(" ".join(text[:_HIGHLIGHTED_CHARACTERS].split())) + more)
    for start, end, weight in highlights(shown.plain, words):
        if abs(weight) > 0.1:
            style = "green" if weight > 0 else "red underline"
            shown.stylize(f"bold reverse {style}" if abs(weight) > 0.5 else style, start, end)
    Console().print(shown)


@click.command()
@model_options.inputs
@options.model
@model_options.tokenizing
@options.records_format
def tokenize(inputs: Inputs, model_path: str, settings: Settings, format: str | None) -> None:
    """Show the words of each document.

    It splits as the model does, if there is one and no option here says otherwise.

    \b
    Example:
      textnb tokenize --text "代開發票, ＦＲＥＥ!"
    """
    by_model = not options.given_flags(model_options.TRAINING) and options.has_model(model_path)
    with reporting(quiet=True) as progress:
        model = SharedModel.load(model_path).current() if by_model else Model.empty(settings)
        records: Iterator[Record] = (
            {"id": document.id, "words": model.featurizer.words(document)}
            for document in read(model, inputs, progress)
        )
        if chosen_format(format) != "jsonl":
            records = ({**record, "words": " ".join(record["words"])} for record in records)
        write_records(records, format, at_once=inputs.lines)
