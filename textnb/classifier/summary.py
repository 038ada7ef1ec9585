"""A model described for a person."""

from typing import Any

import numpy as np

from textnb.arrays import spans
from textnb.classifier.model import Model
from textnb.document import Label
from textnb.tokens.vocabulary import word_keys


def settings_in_force(model: Model) -> dict[str, Any]:
    """The settings, with what was left to the model replaced by what it chose."""
    fitted = model.fitted
    chosen = fitted.tuning.formula._asdict() | {"char_ngrams": fitted.featurizer.char_ngrams}
    return fitted.settings.facts() | chosen


def summary(model: Model, n_words: int) -> dict[str, Any]:
    fitted, tuning = model.fitted, model.fitted.tuning
    return {
        "kind": fitted.settings.kind,
        "documents": model.documents(),
        "features": model.counts.n_features,
        "settings": settings_in_force(model),
        "calibration": tuning.calibration._asdict(),
        "estimated_accuracy": tuning.accuracy,
        "learned": model.learned,
        "pruned": bool(len(fitted.sealed)),
        "words": telling_words(model, n_words),
    }


def telling_words(model: Model, most: int) -> dict[Label, list[str]]:
    """For each label, the words that are both common under it and rare elsewhere."""
    words = model.vocabulary.words()
    rows, totals = model.counts.rows(word_keys(words)), model.counts.occurrences
    owners, counts = rows.owners(), rows.values.astype(np.float64)
    elsewhere = np.bincount(owners, counts)[owners] - counts
    expected = (elsewhere + 1) * totals[rows.labels] / (totals.sum() - totals[rows.labels] + 1)
    # The root keeps words that are merely frequent, such as "the", behind those that tell.
    strength = np.sqrt(counts) * np.log(counts / expected)
    order = np.lexsort((-strength, rows.labels))
    bounds = rows.labels[order].searchsorted(np.arange(len(totals) + 1))
    telling = {}
    for label, column in zip(model.labels, model.columns.tolist(), strict=True):
        # Twice as many are taken, since punctuation is dropped afterwards.
        cells = order[bounds[column] :][: min(2 * most, spans(bounds)[column])]
        spellings = map(model.fitted.featurizer.tokenizer.readable, words.select(owners[cells]).spellings())
        telling[label] = [word for word in spellings if len(word) > 1 or word.isalnum()][:most]
    return telling
