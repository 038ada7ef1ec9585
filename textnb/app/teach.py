"""Learning and forgetting documents."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from textnb.app import Record
from textnb.app.inputs import ColumnRecorder, Corpus, Inputs, is_mail, reading_for, with_known_labels
from textnb.document import BATCH_DOCUMENTS, Document, Label, batched
from textnb.errors import CorpusError, listed
from textnb.labels import EVERY, clean_label, label_key, plain_label, sorted_labels, spelled_as
from textnb.model.explanation import one_sided_lessons
from textnb.model.model import Model
from textnb.model.shared import KINDS, SharedModel
from textnb.paths import expanded
from textnb.progress import Notice, Progress
from textnb.settings import Settings
from textnb.sources.folders import piped_mail
from textnb.sources.locations import files_at, is_table
from textnb.sources.parts import ReadOptions

# A step that forgets rewrites the model file, so there should be few steps.
_CHARACTERS_AT_ONCE = 5_000_000


def learn(path: str, inputs: Inputs, label: str, new: Settings, progress: Progress) -> Iterator[Record]:
    """A record for each document, once it is on disk. A missing model is created, of the kind of `new`."""
    label = clean_label(label)
    # For a multi-label model, an empty label is none.
    if label or not (new.multi_label or expanded(path).exists()):
        plain_label(label)
    # Before a missing model is created, and again by the label column that an old one remembers.
    _refuse_labelled_tables(inputs, label, replace(inputs.reading, multi_label=new.multi_label))
    with _opened(path, inputs, new, progress) as (shared, documents):
        model = shared.current()
        if model.table_columns or model.settings.multi_label:
            _refuse_labelled_tables(inputs, label, reading_for(model, inputs.reading))
        given = model.written_labels(label)
        names = [spelled_as(model.labels, each) for each in model.labels_for(given) if each != EVERY]
        _tell_new_labels(names, model, progress)
        yield from _results(lambda group: shared.learn(group, given), documents, inputs.arriving)
        if warning := one_sided_lessons(shared.current()):
            progress.tell(warning)


def learn_corpus(path: str, corpus: Corpus, new: Settings, progress: Progress) -> Iterator[Record]:
    """Like `learn`, with each document under its own label. Of one text's labels, the last counts."""
    with _opened(path, corpus, new, progress) as (shared, read):
        model = shared.current()
        # A corpus that cannot be read to its end changes nothing.
        documents = with_known_labels(read, model.labels)
        by_label: dict[object, list[int]] = defaultdict(list)
        for number in _last_labelled(documents, model, progress):
            by_label[documents[number].label].append(number)
        names = [*{each: None for label in by_label for each in model.labels_for(label) if each != EVERY}]
        sorted_labels([*model.labels, *names])
        _tell_new_labels(names, model, progress)
        records: dict[int, Record] = {}
        for label, numbers in by_label.items():
            results = _results(partial(shared.learn, label=label), (documents[n] for n in numbers))
            records.update(zip(numbers, results, strict=True))
        if warning := one_sided_lessons(shared.current()):
            progress.tell(warning)
    yield from (records[number] for number in sorted(records))


@contextmanager
def _opened(
    path: str, source: Inputs | Corpus, new: Settings, progress: Progress
) -> Iterator[tuple[SharedModel, Iterator[Document]]]:
    """The model and the documents to teach it. A missing one is created only if there are any."""
    if os.path.exists(expanded(path)):  # noqa: PTH110
        with closing(_open(path, new)) as shared:
            model = shared.current()
            yield shared, model.documents(source.parts(model), progress)
        return
    empty, recorder = Model.empty(new), ColumnRecorder(progress)
    parts = source.parts(empty)
    unstated = new.kind == "text"
    if unstated and isinstance(source, Inputs) and (piped := piped_mail(parts)):
        empty, parts = Model.empty(Settings(mail=True)), piped
    elif unstated and is_mail(parts):
        empty = Model.empty(Settings(mail=True))
        parts = source.parts(empty)
    documents = empty.documents(parts, recorder)
    first = [*islice(documents, None if isinstance(source, Corpus) else 1)]
    with closing(
        _open(path, empty.settings, recorder.table_columns()) if first else SharedModel(empty)
    ) as shared:
        if first:
            kind = f"{empty.settings.kind} ".removeprefix("text ")
            progress.tell(Notice("note", f"Started a new {kind}model at {path}."))
        yield shared, chain(first, documents)


def _open(path: str, new: Settings, table_columns: Record | None = None) -> SharedModel:
    stated = {name: True for name in ("mail", "multi_label") if getattr(new, name)}
    return SharedModel.open(path, (new.kind,) if stated else KINDS, stated, table_columns)


def _tell_new_labels(labels: Sequence[Label], model: Model, progress: Progress) -> None:
    if model.labels and (new := [label for label in labels if label not in model.labels]):
        are = "is a new label" if len(new) == 1 else "are new labels"
        progress.tell(Notice("note", f"{listed(new)} {are}, beside {listed(model.labels)}."))


def _last_labelled(documents: Sequence[Document], model: Model, progress: Progress) -> Iterator[int]:
    """The positions of all but those whose text has another label later. They would move back and forth."""
    identities = [identity for group in batched(documents) for identity in model.identities(group)]
    last = dict(zip(identities, documents, strict=True))
    for number, (identity, document) in enumerate(zip(identities, documents, strict=True)):
        if (later := last[identity]).label == document.label:
            yield number
        else:
            cause = f"{later.id} has the same text under the label {later.label!r}"
            progress.tell(Notice("warning", f"{document.id}: left out, as {cause}."))


def forget(path: str, inputs: Inputs, progress: Progress) -> Iterator[Record]:
    with closing(SharedModel.open(path)) as shared:

        def results(group: Sequence[Document]) -> list[str]:
            return ["forgotten" if was else "never-learned" for was in shared.forget(group)]

        yield from _results(results, inputs.documents(shared.current(), progress), inputs.arriving)


def _results(
    act: Callable[[Sequence[Document]], Sequence[str]], documents: Iterable[Document], arriving: bool = False
) -> Iterator[Record]:
    for group in batched(documents, 1 if arriving else BATCH_DOCUMENTS, _CHARACTERS_AT_ONCE):
        for document, result in zip(group, act(group), strict=True):
            yield {"id": document.id, "result": result}


def _refuse_labelled_tables(inputs: Inputs, label: str, reading: ReadOptions) -> None:
    """Learning a training table under one label would move all its rows to that label."""
    if inputs.lines or reading.text_columns:
        return
    for path in filter(os.path.isfile, inputs.paths):
        for name, column, labels in _label_columns(path, reading):
            if labels - {label_key(label), ""}:
                raise CorpusError(
                    f"{name} has other labels in its column {column!r}. To learn each row under its own, "
                    f"run: textnb learn --corpus {name}. "
                    f"To give every row the label {label!r}, name its --text-column."
                )


def _label_columns(path: str, reading: ReadOptions) -> Iterator[tuple[str, str, set[str]]]:
    """In the tables at a path, each column that is named as labels: table, name and first keys."""
    from textnb.sources.tabular import shapes
    from textnb.sources.tabular.headers import label_rank, numbered_labels
    from textnb.sources.tabular.opening import open_table

    named = {old.label for old in reading.remembered if old.width is None} | {reading.label_column}
    fields = {*reading.field_columns, *(name for old in reading.remembered for name in old.fields)}
    # A file that cannot be read is reported in its turn.
    with suppress(CorpusError):
        for table in (open_table(file, reading) for file in files_at(path) if is_table(file, reading)):
            several = (
                [*shapes.flags(table, ()), *numbered_labels(table.columns)] if reading.multi_label else []
            )
            for n, column in enumerate(table.columns):
                if (label_rank(column) or column in named or n in several) and column not in fields:
                    yield table.name, column, {label_key(row[n]) for row in table.sample}
