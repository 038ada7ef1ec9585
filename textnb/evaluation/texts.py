"""Measuring a model, and auditing a corpus."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from textnb.bayes.decision import Prediction
from textnb.bulk.classifying import Classifying
from textnb.bulk.decisions import DecisionOptions
from textnb.bulk.reading import documents_of, loaded, parts_for, with_known_labels
from textnb.content.parts import Part, total_size
from textnb.core.document import Document, Record
from textnb.core.labels import TypedSpellings, plain_label, sorted_labels
from textnb.core.progress import Progress
from textnb.errors import listed, plural
from textnb.evaluation.metrics import Trial
from textnb.evaluation.mistakes import explained
from textnb.evaluation.protocols import (
    Evaluation,
    Study,
    Suspect,
    Test,
    Trials,
    audit,
    by_folds,
    learning_curve,
    online,
    size_of,
)
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import train
from textnb.sources.inputs import Corpus

# A saved model can be tested on more than fits in memory, so its report studies a sample of at most this.
_STUDIED_DOCUMENTS, _STUDIED_BYTES = 50_000, 50_000_000
_WORTH_A_STUDY = 10


class EvaluateOptions(NamedTuple):
    """What to test on, and how to decide."""

    corpus: Corpus
    out_of_scope: str | None
    decision: DecisionOptions
    jobs: int | None
    # Whether to work out what only a report shows.
    reporting: bool = False

    def out_of_scope_parts(self, model: Model) -> list[Part]:
        # Under a label, each line of a plain file is a document, as each row of a table is.
        specs = [f"out-of-scope={self.out_of_scope}"] if self.out_of_scope else []
        return parts_for(model, Corpus(specs, replace(self.corpus.reading, label_column=None)))


def _trial(document: Document, prediction: Prediction) -> Trial:
    return Trial.of(document.excerpt(), prediction)


def on_saved_model(path: str, options: EvaluateOptions, progress: Progress) -> Evaluation:
    model = SharedModel.load(path).current()
    rule = options.decision.rule(model.labels, model.mail)
    inputs = parts_for(model, options.corpus), options.out_of_scope_parts(model)
    trials, spellings = Trials([], []), TypedSpellings(model.labels)
    with progress.stage("Evaluating", sum(map(total_size, inputs))):
        for parts, found in zip(inputs, trials, strict=True):
            for trial in Classifying(model, rule, _trial, taught=False).parts(parts, progress, options.jobs):
                label = spellings[str(trial.document.label)]
                found.append(trial._replace(document=replace(trial.document, label=label)))
    labels = (trial.document.label for trial in trials.labelled)
    warnings = warn_of_corpus(model, documents_of(model, inputs[0], Progress()), labels, progress)
    evaluation = Evaluation(*trials, model.settings_in_force(), warnings, sum(model.state.sizes().values()))
    if not options.reporting:
        return evaluation
    step = math.ceil(
        max(len(trials.labelled) / _STUDIED_DOCUMENTS, total_size(inputs[0]) / _STUDIED_BYTES, 1)
    )
    sample = with_known_labels(islice(documents_of(model, inputs[0], Progress()), 0, None, step), ())
    return evaluation._replace(
        trials=explained(model, documents_of(model, inputs[0], Progress()), trials.labelled),
        study=_study(sample, model.settings, progress)[0],
    )


def warn_of_corpus(
    model: Model, documents: Iterable[Document], labels: Iterable[object], progress: Progress
) -> list[str]:
    """Tell, and return, why figures on these documents with these labels may mislead."""
    warnings, first = [], [*islice(documents, 100)]
    if sum(model.holds(model.identities(first))) > 0.9 * len(first):
        warnings.append(
            "The model was trained on these documents, which flatters it. Use others, or --folds."
        )
    if foreign := sorted({*labels} - {*model.labels}, key=str):
        warnings.append(f"The model lacks {plural(len(foreign), 'label')} of the corpus: {listed(foreign)}.")
    progress.warn(warnings)
    return warnings


def on_own_models(
    settings: Settings, folds: int | None, options: EvaluateOptions, progress: Progress
) -> Evaluation:
    """By folds, or else online."""
    documents, settings = loaded(options.corpus, settings, progress)
    empty = Model.empty(settings)
    out_of_scope = [*documents_of(empty, options.out_of_scope_parts(empty), progress)]
    labels = sorted_labels(plain_label(document.label) for document in documents)
    rule = options.decision.rule(labels, settings.mail)
    test = Test(documents, out_of_scope, settings, rule, options.reporting)
    with progress.stage("Evaluating", size_of(documents), slow=True):
        trials = by_folds(test, folds, progress, options.jobs) if folds else online(test, progress)
    if not options.reporting:
        return Evaluation(*trials)
    # Learning one at a time tunes nothing.
    study, whole = _study(documents, settings if folds else replace(settings, tune=False), progress)
    return Evaluation(*trials, whole.settings_in_force() | {"refine": settings.refine}, study=study)


def _study(
    documents: Sequence[Document], settings: Settings, progress: Progress
) -> tuple[Study | None, Model]:
    """The learning curve and the suspect labels, if the corpus is large enough, and a model of it all."""
    # Refining takes an extra and most of the time, and hardly changes a curve's slope.
    settings = replace(settings, refine=False)
    with progress.stage("Studying the corpus", size_of(documents), slow=True):
        whole = train(documents, settings)
        if len(whole.labels) < 2 or len(documents) < _WORTH_A_STUDY:
            return None, whole
        curve = learning_curve(documents, settings, progress)
        # Leaving a document out takes away one count of each feature, and a textbook model counts repeats.
        judge = train(documents, replace(settings, textbook=False)) if whole.featurizer.repeats else whole
        return Study(len(documents), curve, audit(judge, documents)), whole


def suspects(corpus: Corpus, settings: Settings, progress: Progress) -> tuple[list[Record], int]:
    """The documents whose labels look wrong, and how many were looked at."""
    documents, settings = loaded(corpus, settings, progress)
    return [*map(_record, audit(train(documents, settings), documents))], len(documents)


def _record(suspect: Suspect) -> Record:
    return {
        "id": suspect.document.id,
        "label": suspect.document.label,
        "suggested": suspect.suggested,
        "probability": suspect.probability,
        "conflict": suspect.twin and suspect.twin.id,
        "text": suspect.document.excerpt().text,
        "copies": suspect.copies,
    }
