"""`textnb learn` and `textnb forget`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import click

from textnb.cli import options
from textnb.cli.inputs import Inputs, input_options
from textnb.cli.output import Record, complain, write_records
from textnb.cli.watching import Watcher, watching
from textnb.document import Document

if TYPE_CHECKING:
    from textnb.sources.parts import Part, Reading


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
    from textnb.jobs.feed import is_mail
    from textnb.labels import plain_label, typed_like
    from textnb.sources import clean_label

    label = clean_label(label)
    plain_label(label)
    parts, missing = None, not os.path.exists(os.path.expanduser(model_path))  # noqa: PTH110, PTH111
    if missing and not mail:
        parts = inputs.parts(reading, mail)
        if is_mail(parts):
            mail, parts = True, None
    engine = Engine.open(model_path, ("mail",) if mail else KINDS, new=Settings(mail=mail))
    if missing:
        complain("", f"Started a new {'mail ' if mail else ''}model at {model_path}.")
    with closing(engine), watching(quiet=True) as watcher:
        mail, name = engine.settings.mail, typed_like(engine.labels, label)
        parts = inputs.parts(reading, mail) if parts is None else parts
        _write_results(lambda group: engine.learn(group, name), parts, mail, watcher, format)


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

    with closing(Engine.open(model_path)) as engine, watching(quiet=True) as watcher:

        def results(group: Sequence[Document]) -> list[str]:
            return ["forgotten" if was else "never-learned" for was in engine.forget(group)]

        mail = engine.settings.mail
        _write_results(results, inputs.parts(reading, mail), mail, watcher, format)


def _write_results(
    act: Callable[[Sequence[Document]], Sequence[str]],
    parts: Sequence["Part"],
    mail: bool,
    watcher: Watcher,
    format: str | None,
) -> None:
    from textnb.jobs.feed import documents_of
    from textnb.tokens.features import batched

    def records() -> Iterator[Record]:
        for group in batched(documents_of(parts, mail, watcher)):
            for document, result in zip(group, act(group), strict=True):
                yield {"id": document.id, "result": result}

    # All is learned before anything is written, so that a closed pipe cannot cut the learning short.
    write_records(list(records()), format)
