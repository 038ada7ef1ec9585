"""Learning and forgetting documents."""

import select
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from textnb import store
from textnb.bulk.reading import Recorder, documents_of, parts_for, read, with_known_labels, written_labels
from textnb.core.document import BATCH_DOCUMENTS, Document, Record, batched
from textnb.core.labels import EVERY, TypedSpellings, clean_label, plain_label, sorted_labels
from textnb.core.progress import Notice, Progress
from textnb.disk.privacy import telling_if_restricted
from textnb.errors import listed
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import KINDS, SharedModel
from textnb.model.summary import one_sided_lessons
from textnb.sources.folders import piped_mail
from textnb.sources.inputs import Corpus, Inputs
from textnb.sources.plan import is_mail

# A step that forgets rewrites the model file, so there should be few steps.
_CHARACTERS_AT_ONCE = 5_000_000


def learn(path: str, inputs: Inputs, label: str, new: Settings, progress: Progress) -> Iterator[Record]:
    """A record for each document, once it is on disk. A missing model is created, of the kind of `new`."""
    label = clean_label(label)
    # For a multi-label model, an empty label is none.
    if label or not (new.multi_label or store.exists(path)):
        plain_label(label)
    inputs = inputs._replace(reading=replace(inputs.reading, teaching=label))
    with _opened(path, inputs, new, progress) as (shared, documents):
        model = shared.current()
        given = TypedSpellings(model.labels).of_document(written_labels(model, label))
        _check_labels([given], model, progress)
        yield from _results(partial(shared.learn, label=given), documents, inputs)
        if warning := one_sided_lessons(shared.current()):
            progress.tell(warning)


def learn_corpus(path: str, corpus: Corpus, new: Settings, progress: Progress) -> Iterator[Record]:
    """Like `learn`, with each document under its own label. Of one text's labels, the last counts."""
    with _opened(path, corpus, new, progress) as (shared, found):
        model = shared.current()
        # A corpus that cannot be read to its end changes nothing.
        documents = with_known_labels(found, model.labels, progress)
        by_label: dict[object, list[int]] = defaultdict(list)
        for number in _last_labelled(documents, model, progress):
            by_label[documents[number].label].append(number)
        _check_labels(by_label, model, progress)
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
    if store.exists(path):
        with telling_if_restricted(path, progress), closing(_open(path, new, source.paths)) as shared:
            model = shared.current()
            yield shared, documents_of(model, parts_for(model, source), progress)
        return
    empty, recorder = Model.empty(new), Recorder(progress)
    parts = parts_for(empty, source)
    unstated = new.kind == "text"
    if unstated and isinstance(source, Inputs) and (piped := piped_mail(parts)):
        empty, parts = Model.empty(Settings(mail=True)), piped
    elif unstated and is_mail(parts):
        empty = Model.empty(Settings(mail=True))
        parts = parts_for(empty, source)
    documents = documents_of(empty, parts, recorder)
    first = [*islice(documents, None if isinstance(source, Corpus) else 1)]
    with closing(
        _open(path, empty.settings, source.paths, recorder.table_columns()) if first else SharedModel(empty)
    ) as shared:
        if first:
            kind = f"{empty.settings.kind} ".removeprefix("text ")
            progress.tell(Notice("note", f"Started a new {kind}model at {path}."))
        yield shared, chain(first, documents)


def _open(
    path: str, new: Settings, sources: Sequence[str], table_columns: Record | None = None
) -> SharedModel:
    stated = {name: True for name in ("mail", "multi_label") if getattr(new, name)}
    return SharedModel.open(path, (new.kind,) if stated else KINDS, stated, table_columns, sources)


def _check_labels(given: Iterable[object], model: Model, progress: Progress) -> None:
    """Refuse those that the model cannot hold, and tell of the new ones."""
    labels = {each: None for label in given for each in model.strategy_type.counted_under(label)}
    labels.pop(EVERY, None)
    sorted_labels([*model.labels, *labels])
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

        yield from _results(results, read(shared.current(), inputs, progress), inputs)


def _results(
    act: Callable[[Sequence[Document]], Sequence[str]],
    documents: Iterable[Document],
    inputs: Inputs | None = None,
) -> Iterator[Record]:
    would_wait = partial(_pipe_is_idle, inputs) if inputs and inputs.arriving else None
    for group in batched(documents, BATCH_DOCUMENTS, _CHARACTERS_AT_ONCE, would_wait):
        for document, result in zip(group, act(group), strict=True):
            yield {"id": document.id, "result": result}


def _pipe_is_idle(inputs: Inputs) -> bool:
    """The writer may be waiting for an answer. Only standard input can be asked, and not on Windows."""
    try:
        return inputs.paths != ("-",) or not select.select([sys.stdin], [], [], 0)[0]
    except (OSError, ValueError):
        return True
