"""`textnb learn` and `forget`."""

from collections.abc import Iterable

import click

from textnb.bulk import teaching
from textnb.cli import model_options, options
from textnb.cli.output import write_records
from textnb.cli.progress import reporting
from textnb.core.document import Record
from textnb.model.settings import Settings
from textnb.sources.inputs import Corpus, Inputs


@click.command()
@click.argument("label", type=options.WORDS, required=False)
@model_options.inputs_or_corpus
@options.model
@model_options.learning
@options.records_format
def learn(
    label: str | None, inputs: Inputs | Corpus, model_path: str, settings: Settings, format: str | None
) -> None:
    """Teach the model that these documents have this label.

    The result for each is new, known (it had this label already) or moved (it had another). From then
    on, that very text gets this label. A missing model is created. With --corpus there is no LABEL, and
    the same table can be given again as it grows: old rows count once, and corrected ones move. For a
    multi-label model, LABEL is all of a document's labels, such as "bug, refund", or "" for none.

    \b
    Examples:
      textnb learn spam --text "Cheap watches, today only"
      textnb learn 财经 report.txt
      textnb learn --corpus tickets.xlsx
    """
    with reporting(quiet=True) as progress:
        if isinstance(inputs, Corpus):
            if label is not None:
                raise click.UsageError(
                    "With --corpus, give no LABEL or PATH. Repeat --corpus for each corpus."
                )
            _write(teaching.learn_corpus(model_path, inputs, settings, progress), format, arriving=False)
        elif label is None:
            raise click.UsageError("Missing argument 'LABEL'. For documents that have labels, use --corpus.")
        else:
            _write(teaching.learn(model_path, inputs, label, settings, progress), format, inputs.arriving)


@click.command()
@model_options.inputs
@options.model
@options.records_format
def forget(inputs: Inputs, model_path: str, format: str | None) -> None:
    """Take documents out of the model, whether it was trained on them or taught them.

    The result for each is forgotten, or never-learned.

    \b
    Example:
      textnb forget --text "Cheap watches, today only"
    """
    with reporting(quiet=True) as progress:
        _write(teaching.forget(model_path, inputs, progress), format, inputs.arriving)


def _write(records: Iterable[Record], format: str | None, arriving: bool) -> None:
    # Files are all learned before anything is written, so that a closed pipe cannot cut that short.
    write_records(records if arriving else [*records], format, at_once=arriving)
