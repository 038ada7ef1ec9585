"""Starting from the labels' names: reading them as typed, and finding any labels among the texts."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from textnb.bulk.reading import Recorder, documents_of, read, reading_for, with_known_labels
from textnb.content.files import absolute, read_text
from textnb.core.document import Document, Label
from textnb.core.labels import TypedSpellings, checked_label, divided, typed_key
from textnb.core.patterns import regex
from textnb.core.progress import BufferedProgress, Notice, Progress
from textnb.disk.paths import expanded
from textnb.errors import ArgumentError, CorpusError, listed
from textnb.model.model import Model
from textnb.model.names import Descriptions, descriptions_of
from textnb.model.settings import Settings
from textnb.model.training import check_extras, train
from textnb.sources.inputs import Corpus, Inputs, Unlabelled, names_imap
from textnb.sources.options import ReadOptions
from textnb.sources.plan import check_exists, plan

_BEFORE_DESCRIPTION = regex(r"[:：\t]")


def typed_names(lists: Sequence[str]) -> Descriptions:
    """Each list is "A, B, C", or "@FILE", which has "name" or "name: description" on each line."""
    spellings, found = TypedSpellings(), dict[Label, list[str]]()
    for item in chain.from_iterable(map(_items, lists)):
        name, *description = _BEFORE_DESCRIPTION.split(item.strip(), maxsplit=1)
        if label := checked_label(name, "--names"):
            found.setdefault(spellings[label], []).extend(filter(None, map(str.strip, description)))
    if not found:
        raise ArgumentError('--names has no names. Write them as in --names "refund, delivery".')
    return descriptions_of({label: ", ".join(parts) for label, parts in found.items()})


def _items(typed: str) -> list[str]:
    if os.path.isfile(expanded(typed)) and "." in typed:  # noqa: PTH113
        raise ArgumentError(f"To read the names from a file, write --names @{typed}.")
    text = read_text(typed[1:]) if typed.startswith("@") else typed
    if len(lines := [*filter(str.strip, text.splitlines())]) != 1:
        return lines
    if not (colons := len(_BEFORE_DESCRIPTION.findall(lines[0]))):
        return divided(lines[0])
    # Commas part a description's keywords, so there it takes a semicolon to part two names.
    items = re.split("[;；]", lines[0])
    if colons > len(items) or len(divided(_BEFORE_DESCRIPTION.split(lines[0])[0])) > len(items):
        raise ArgumentError('Put semicolons between names with descriptions: "refund: money back; delivery".')
    return items


def trained_on_corpus(
    corpus: Corpus, unlabelled: Sequence[str], names: Descriptions, settings: Settings, progress: Progress
) -> Model:
    """For `train`. A corpus need have no labels, and its rows that have none are learned from too."""
    reader, recorder = _reader(settings, progress), Recorder(progress)
    reading = replace(corpus.reading, unlabelled_used=True)
    labelled: list[Document] = []
    others: list[Inputs | Unlabelled] = []
    for spec in corpus.specs:
        if not os.path.exists(expanded(spec)):  # noqa: PTH110
            labelled += read(reader, Corpus([spec], reading), recorder)
            continue
        _check_rereadable(spec)
        # Beside other texts, a corpus is there for its labels.
        for_labels = bool(unlabelled) and absolute(spec) not in map(absolute, unlabelled)
        sure = for_labels or os.path.isdir(expanded(spec))  # noqa: PTH112
        found, unrelated = _labelled_in(reader, spec, reading, None if sure else names, recorder)
        labelled += found
        others.append(
            Inputs((spec,), reading=reading) if unrelated else Unlabelled(spec, reading, bool(found))
        )
    for path in unlabelled:
        check_exists(path)
        if absolute(path) not in map(absolute, corpus.specs):
            others.append(Unlabelled(path, reading))

    def texts() -> Iterator[Document]:
        remembering = replace(reader, table_columns=recorder.table_columns())
        for source in others:
            parts = plan(source._replace(reading=reading_for(remembering, reading)))
            yield from documents_of(reader, parts, recorder)

    model = _trained(labelled, texts(), names, settings, progress)
    return replace(model, table_columns=recorder.table_columns())


def trained_on_inputs(
    inputs: Inputs,
    corpora: Sequence[str],
    corrections: Sequence[Document],
    names: Descriptions,
    settings: Settings,
    progress: Progress,
) -> Model:
    """For `classify`: a model of the very texts that it is to classify, and of any labels that they have."""
    for path in inputs.paths:
        check_exists(path)
        _check_rereadable(path)
    reader, reading = _reader(settings, progress), replace(inputs.reading, unlabelled_used=True)
    labelled = [*read(reader, Corpus(corpora, reading), progress)]
    corrected = {row.id for row in corrections}
    for path in inputs.paths:
        if os.path.isfile(expanded(path)) and not inputs.lines:  # noqa: PTH113
            found, _ = _labelled_in(reader, path, reading, names, progress)
            labelled += [row for row in found if row.id not in corrected]
    # What cannot be read is told when it is to be classified.
    return _trained([*labelled, *corrections], read(reader, inputs, Progress()), names, settings, progress)


def _reader(settings: Settings, progress: Progress) -> Model:
    check_extras(settings, names=True)
    settings.load_encoder(progress)
    return Model.empty(settings)


def _check_rereadable(path: str) -> None:
    stored = expanded(path).is_file() or expanded(path).is_dir() or names_imap(path)
    if path == "-" or not stored:
        raise ArgumentError(
            "With --names the texts are read twice, which a pipe forbids. Save them in a file."
        )


def _labelled_in(
    reader: Model, path: str, reading: ReadOptions, names: Descriptions | None, progress: Progress
) -> tuple[list[Document], bool]:
    """The documents with a label, and whether some were passed over because most are none of the `names`.

    A column of channels or priorities looks just like one of labels.
    """
    try:
        parts = plan(Corpus([path], reading))
    except CorpusError:
        if reading.label_column:
            raise
        return [], False
    from textnb.sources.tabular.rows import TablePart

    notices = BufferedProgress()
    found = [*documents_of(reader, parts, notices)]
    keys = {*map(typed_key, names or ())}
    others = [str(row.label) for row in found if typed_key(str(row.label)) not in keys]
    # With no column of labels, they are corrections.
    guessed_column = not reading.label_column and any(
        isinstance(part, TablePart) and part.columns.labelled for part in parts
    )
    if names and guessed_column and 2 * len(others) > len(found):
        values = listed(dict.fromkeys(others), 3)
        advice = "If those are labels, name their column with --label-column."
        progress.tell(
            Notice("note", f"{path}: {values} are not among the names, and are not learned. {advice}")
        )
        return [], True
    if found:
        notices.pass_on(progress)
    return found, False


def _trained(
    labelled: Iterable[Document],
    texts: Iterable[Document],
    names: Descriptions,
    settings: Settings,
    progress: Progress,
) -> Model:
    return train(with_known_labels(labelled, names, progress), settings, texts, names, progress)
