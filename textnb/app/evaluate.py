"""Measuring a model, and auditing a corpus."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from textnb.app import Record
from textnb.app.decisions import DecisionOptions
from textnb.app.inputs import Corpus
from textnb.errors import listed, plural
from textnb.evaluation.metrics import Trial
from textnb.evaluation.protocols import Suspect, Trials, audit, by_folds, online, size_of
from textnb.labels import Spellings, plain_label, sorted_labels
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.parallel.scoring import classify_parts
from textnb.progress import Notice, Progress
from textnb.settings import Settings
from textnb.sources.parts import Part, total_size


class EvaluateOptions(NamedTuple):
    """What to test on, and how to decide."""

    corpus: Corpus
    out_of_scope: str | None
    decision: DecisionOptions
    jobs: int | None

    def out_of_scope_parts(self, model: Model) -> list[Part]:
        # Under a label, each line of a plain file is a document, as each row of a table is.
        specs = [f"out-of-scope={self.out_of_scope}"] if self.out_of_scope else []
        return Corpus(specs, replace(self.corpus.reading, label_column=None)).parts(model)


def on_saved_model(path: str, options: EvaluateOptions, progress: Progress) -> Trials:
    model = SharedModel.load(path).current()
    rule = options.decision.rule(model.labels, model.mail)
    inputs = options.corpus.parts(model), options.out_of_scope_parts(model)
    trials, spellings = Trials([], []), Spellings(model.labels)
    with progress.stage("Evaluating", sum(map(total_size, inputs))):
        for parts, found in zip(inputs, trials, strict=True):
            for document, prediction in classify_parts(
                model, parts, rule, progress, options.jobs, taught=False
            ):
                label = spellings[str(document.label)]
                found.append(Trial.of(replace(document, label=label), prediction))
    first = [*islice(model.documents(inputs[0], Progress()), 100)]
    if sum(model.has_counted(first)) > 0.9 * len(first):
        warning = "The model was trained on these documents, which flatters it. Use others, or --folds."
        progress.tell(Notice("warning", warning))
    if foreign := sorted({trial.document.label for trial in trials.labelled} - {*model.labels}, key=str):
        warning = f"The model lacks {plural(len(foreign), 'label')} of the corpus: {listed(foreign)}."
        progress.tell(Notice("warning", warning))
    return trials


def on_own_models(
    settings: Settings, folds: int | None, options: EvaluateOptions, progress: Progress
) -> Trials:
    """By folds, or else online."""
    documents, settings = options.corpus.loaded(settings, progress)
    empty = Model.empty(settings)
    out_of_scope = [*empty.documents(options.out_of_scope_parts(empty), progress)]
    labels = sorted_labels(plain_label(document.label) for document in documents)
    rule = options.decision.rule(labels, settings.mail)
    with progress.stage("Evaluating", size_of(documents), slow=True):
        if folds:
            return by_folds(documents, out_of_scope, settings, rule, folds, progress, options.jobs)
        return online(documents, out_of_scope, settings, rule, progress)


def suspects(corpus: Corpus, settings: Settings, progress: Progress) -> tuple[list[Record], int]:
    """The documents whose labels look wrong, and how many were looked at."""
    documents, settings = corpus.loaded(settings, progress)
    return [*map(_record, audit(documents, settings))], len(documents)


def _record(suspect: Suspect) -> Record:
    return {
        "id": suspect.document.id,
        "label": suspect.document.label,
        "suggested": suspect.suggested,
        "probability": suspect.probability,
        "conflict": suspect.twin and suspect.twin.id,
        "text": suspect.document.excerpt().text,
    }
