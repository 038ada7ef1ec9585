"""What a model holds, as `train` and `info` show it."""

from typing import Any

import numpy as np

from textnb.core.arrays import spans
from textnb.core.document import Label
from textnb.core.progress import Notice
from textnb.features.keys import word_keys
from textnb.model.model import Model
from textnb.model.names import Names

# Lessons are one-sided when there are this many, nearly all for one label, and enough to tilt it.
_MANY_LESSONS, _NEARLY_ALL, _TILTING = 20, 0.9, 0.02


def summary(model: Model) -> dict[str, Any]:
    tuning, more = model.tuning, dict[str, Any]()
    named = blend.labels if isinstance(blend := model.blends.get("names"), Names) else []
    if named:
        more["names"] = [*named]
    # Each name is counted as a guess too.
    if guesses := {
        label: n for label, size in model.state.guesses().items() if (n := size - (label in named))
    }:
        more["guessed"] = guesses
    if tuning.accuracy is not None and tuning.accuracy_with_repeats is not None:
        more["estimated_accuracy_with_repeats"] = tuning.accuracy_with_repeats
    if model.multi_label:
        more |= {"all_documents": model.state.n_documents(), "threshold": tuning.threshold}
    return {
        "kind": model.settings.kind,
        "documents": model.state.sizes(),
        "features": model.counts.n_features,
        "settings": model.settings_in_force(),
        "calibration": tuning.calibration.metadata(),
        "estimated_accuracy": tuning.accuracy,
        "learned": model.learned,
        "pruned": bool(len(model.pruned_ids)),
    } | more


def one_sided_lessons(model: Model) -> Notice | None:
    """A model that is taught only spam learns every word of its users' language as a sign of spam."""
    _, columns, taught = model.state.taught.entries()
    lessons = np.bincount(columns, taught, len(model.state.names))[model.columns].astype(int)
    if (
        model.settings.kind != "text"
        or len(lessons) < 2
        or lessons.max() < max(_MANY_LESSONS, _NEARLY_ALL * lessons.sum())
    ):
        return None
    label, most = model.labels[lessons.argmax()], int(lessons.max())
    size = model.state.sizes()[label]
    # A further label that is made of lessons alone is simply new.
    if most < _TILTING * size or (most == size and len(lessons) > 2):
        return None
    return Notice(
        "warning",
        f"{most:,} of the model's {lessons.sum():,} lessons are {label!r}, so it will call ordinary "
        f"text {label!r} too. Teach it examples of the other labels from the same place.",
    )


def telling_words(model: Model, most: int) -> dict[Label, list[str]]:
    """For each label, the words that are both common under it and rare elsewhere."""
    words = model.state.words.words()
    rows, totals = model.counts.rows(word_keys(words)), model.counts.occurrences
    owners, counts, whole = rows.owners(), rows.values.astype(np.float64), model.state.totalled()
    elsewhere = np.bincount(owners, counts * whole[rows.labels])[owners] - counts
    expected = (elsewhere + 1) * totals[rows.labels] / (totals @ whole - totals[rows.labels] + 1)
    # The root keeps words that are merely frequent, such as "the", behind those that tell.
    strength = np.sqrt(counts) * np.log(counts / expected)
    order = np.lexsort((-strength, rows.labels))
    bounds = rows.labels[order].searchsorted(np.arange(len(totals) + 1))
    telling = {}
    for label, column in zip(model.labels, model.columns.tolist(), strict=True):
        # Twice as many are taken, since punctuation is dropped afterwards.
        cells = order[bounds[column] :][: min(2 * most, spans(bounds)[column])]
        spellings = map(model.featurizer.tokenizer.readable, words.select(owners[cells]).spellings())
        telling[label] = [word for word in spellings if len(word) > 1 or word.isalnum()][:most]
    return telling
