"""Learning and forgetting documents."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice

from textnb.app import Record
from textnb.app.inputs import Inputs, is_mail
from textnb.document import BATCH_DOCUMENTS, Document, batched
from textnb.errors import CorpusError, listed
from textnb.labels import clean_label, plain_label, spelled_as
from textnb.model.model import Model
from textnb.model.shared import KINDS, SharedModel
from textnb.paths import expanded
from textnb.progress import Notice, Progress
from textnb.settings import Settings
from textnb.sources.files import Source
from textnb.sources.parts import ReadOptions

# A step that forgets rewrites the model file, so there should be few steps.
_CHARACTERS_AT_ONCE = 5_000_000


def learn(path: str, inputs: Inputs, label: str, mail: bool, progress: Progress) -> Iterator[Record]:
    """A record for each document, once it is on disk. A missing model is created."""
    label = clean_label(label)
    plain_label(label)
    if not (inputs.lines or inputs.reading.text_columns):
        _refuse_labelled_tables(inputs.paths, label, inputs.reading)
    parts, missing = None, not os.path.exists(expanded(path))  # noqa: PTH110
    if missing and not mail:
        parts = inputs.parts(Model.empty(Settings()))
        if is_mail(parts):
            mail, parts = True, None
    new, kinds = {"mail": True} if mail else {}, ("mail",) if mail else KINDS
    documents = None
    if missing:
        # No model is left behind by a first lesson that has nothing to learn.
        empty = Model.empty(Settings(mail=mail))
        documents = empty.documents(parts or inputs.parts(empty), progress)
        if not (first := [*islice(documents, 1)]):
            return
        documents = chain(first, documents)
    with closing(SharedModel.open(path, kinds, new)) as shared:
        if missing:
            progress.tell(Notice("note", f"Started a new {'mail ' if mail else ''}model at {path}."))
        model = shared.current()
        name = spelled_as(model.labels, label)
        if model.labels and name not in model.labels:
            progress.tell(Notice("note", f"{name!r} is a new label, beside {listed(model.labels)}."))
        documents = documents or inputs.documents(model, progress)
        yield from _results(lambda group: shared.learn(group, name), documents, inputs)


def forget(path: str, inputs: Inputs, progress: Progress) -> Iterator[Record]:
    with closing(SharedModel.open(path)) as shared:

        def results(group: Sequence[Document]) -> list[str]:
            return ["forgotten" if was else "never-learned" for was in shared.forget(group)]

        yield from _results(results, inputs.documents(shared.current(), progress), inputs)


def _results(
    act: Callable[[Sequence[Document]], Sequence[str]], documents: Iterable[Document], inputs: Inputs
) -> Iterator[Record]:
    for group in batched(documents, 1 if inputs.arriving else BATCH_DOCUMENTS, _CHARACTERS_AT_ONCE):
        for document, result in zip(group, act(group), strict=True):
            yield {"id": document.id, "result": result}


def _refuse_labelled_tables(paths: Sequence[str], label: str, reading: ReadOptions) -> None:
    """Learning a training table under one label would move all its rows to that label."""
    from textnb.sources import formats
    from textnb.sources.tabular.headers import label_rank
    from textnb.sources.tabular.table import read_table

    for path in paths:
        if Source.at(path, path, 0).suffix in formats.TABLES and os.path.isfile(path):  # noqa: PTH113
            table = read_table(path, reading)
            for n, column in enumerate(table.columns):
                if label_rank(column) and {clean_label(row[n]) for row in table.sample} - {label, ""}:
                    raise CorpusError(
                        f"{path} has other labels in its column {column!r}. To add such a table, train on it "
                        f"and merge. To give every row the label {label!r}, name its --text-column."
                    )
