"""`textnb learn` and `textnb forget`."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import click

from textnb.cli import options
from textnb.cli.inputs import Inputs, input_options
from textnb.cli.output import Record, complain, write_records
from textnb.cli.watching import watching
from textnb.document import Document
from textnb.errors import CorpusError, listed
from textnb.paths import expanded

if TYPE_CHECKING:
    from textnb.sources.parts import Reading


@click.command()
@click.argument("label", type=options.WORDS)
@input_options
@options.model
@options.mail
@options.reading
@options.records_format
def learn(
    label: str, inputs: Inputs, model_path: str, mail: bool, reading: "Reading", format: str | None
) -> None:
    """Teach the model that these documents have this label.

    The result for each is new, known (it had this label already) or moved (it had another). From then
    on, that very text gets this label. A missing model is created.

    \b
    Examples:
      textnb learn spam --text "Cheap watches, today only"
      textnb learn 财经 report.txt
    """
    from textnb.classifier.engine import KINDS, Engine
    from textnb.classifier.settings import Settings
    from textnb.jobs.feed import documents_of, is_mail
    from textnb.labels import plain_label, typed_like
    from textnb.sources import clean_label

    label = clean_label(label)
    plain_label(label)
    if not (inputs.lines or reading.text_columns):
        _refuse_labelled_tables(inputs.paths, label, reading)
    parts, missing = None, not os.path.exists(expanded(model_path))  # noqa: PTH110
    if missing and not mail:
        parts = inputs.parts(reading, mail)
        if is_mail(parts):
            mail, parts = True, None
    engine = Engine.open(model_path, ("mail",) if mail else KINDS, new=Settings(mail=mail))
    if missing:
        complain("", f"Started a new {'mail ' if mail else ''}model at {model_path}.")
    with closing(engine), watching(quiet=True) as watcher:
        mail, name = engine.settings.mail, typed_like(engine.labels, label)
        if (labels := engine.labels) and name not in labels:
            complain("", f"{name!r} is a new label, beside {listed(labels)}.")
        parts = inputs.parts(reading, mail) if parts is None else parts
        _write_results(
            lambda group: engine.learn(group, name), documents_of(parts, mail, watcher), inputs, format
        )


@click.command()
@input_options
@options.model
@options.reading
@options.records_format
def forget(inputs: Inputs, model_path: str, reading: "Reading", format: str | None) -> None:
    """Take documents out of the model, whether it was trained on them or taught them.

    The result for each is forgotten, or never-learned.

    \b
    Example:
      textnb forget --text "Cheap watches, today only"
    """
    from textnb.classifier.engine import Engine
    from textnb.jobs.feed import documents_of

    with closing(Engine.open(model_path)) as engine, watching(quiet=True) as watcher:

        def results(group: Sequence[Document]) -> list[str]:
            return ["forgotten" if was else "never-learned" for was in engine.forget(group)]

        mail = engine.settings.mail
        _write_results(results, documents_of(inputs.parts(reading, mail), mail, watcher), inputs, format)


def _refuse_labelled_tables(paths: Sequence[str], label: str, reading: "Reading") -> None:
    """Learning a training table under one label would move all its rows to that label."""
    from textnb.sources import clean_label, formats, read_table
    from textnb.sources.files import Source
    from textnb.sources.headers import label_rank

    for path in paths:
        if Source.at(path, path, 0).suffix in formats.TABLES and os.path.isfile(path):  # noqa: PTH113
            table = read_table(path, reading)
            for n, column in enumerate(table.columns):
                if label_rank(column) and {clean_label(row[n]) for row in table.sample} - {label, ""}:
                    raise CorpusError(
                        f"{path} has other labels in its column {column!r}. To add such a table, train on it "
                        f"and merge. To give every row the label {label!r}, name its --text-column."
                    )


def _write_results(
    act: Callable[[Sequence[Document]], Sequence[str]],
    documents: Iterable[Document],
    inputs: Inputs,
    format: str | None,
) -> None:
    from textnb.tokens.features import batched

    def records() -> Iterator[Record]:
        for group in batched(documents, 1) if inputs.arriving else batched(documents):
            for document, result in zip(group, act(group), strict=True):
                yield {"id": document.id, "result": result}

    # Files are all learned before anything is written, so that a closed pipe cannot cut that short.
    write_records(records() if inputs.arriving else [*records()], format, at_once=inputs.arriving)
