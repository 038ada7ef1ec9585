"""Measuring a multi-label model."""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress

import numpy as np

from textnb.bayes.one_against_rest import f1_scores
from textnb.bulk.decisions import DecisionOptions
from textnb.bulk.reading import documents_of, loaded, parts_for, with_known_labels
from textnb.core.document import Document, Label, Record
from textnb.core.labels import plain_labels
from textnb.core.progress import Progress
from textnb.errors import CorpusError
from textnb.evaluation.metrics import label_figures
from textnb.evaluation.protocols import stratified_folds
from textnb.evaluation.texts import warn_of_corpus
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import train
from textnb.sources.inputs import Corpus


def evaluate_tags(
    source: str | tuple[Settings, int], corpus: Corpus, decision: DecisionOptions, progress: Progress
) -> Record:
    """Micro and macro F1 and each label's figures, of the model in a file, or of (settings, folds)."""
    if isinstance(source, str):
        model = SharedModel.load(source).current()
        documents = with_known_labels(documents_of(model, parts_for(model, corpus), progress), model.labels)
        labels = (label for document in documents for label in plain_labels(document.label))
        warn_of_corpus(model, documents, labels, progress)
        tests: Iterable[tuple[Model, list[Document]]] = [(model, documents)]
    else:
        documents, settings = loaded(corpus, source[0], progress)
        folds = stratified_folds([document.label for document in documents], source[1], settings.seed)
        tests = (
            (train(compress(documents, folds != fold), settings), [*compress(documents, folds == fold)])
            for fold in range(source[1])
        )
    truth, found = [], []
    for model, tested in tests:
        for group in model.batches(tested):
            truth += [plain_labels(document.label) for document in group]
            found += [
                tags.labels for tags in model.score(group).decide(decision.rule(model.labels), taught=False)
            ]
    if not truth:
        raise CorpusError("There are no documents to evaluate on. Check the corpus.")
    return _figures(truth, found)


def _figures(truth: Sequence[Collection[Label]], found: Sequence[Collection[Label]]) -> Record:
    labels = sorted({label for some in (*truth, *found) for label in some}, key=str)
    true, given = (
        np.array([[label in some for label in labels] for some in side], bool) for side in (truth, found)
    )
    micro, macro = f1_scores(given, true)
    counts = zip(labels, *(side.sum(axis=0).tolist() for side in (true & given, given, true)), strict=True)
    return {
        "documents": len(truth),
        "micro_f1": micro,
        "macro_f1": macro,
        "all_right": float((true == given).all(axis=1).mean()),
        "labels": {label: label_figures(hits, called, size) for label, hits, called, size in counts},
    }
