"""A model shown to a person: why its best label beat the next, and what it holds."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from textnb import limits
from textnb.arrays import Floats, spans
from textnb.batch import Batch
from textnb.document import Document, Label, batched
from textnb.errors import ArgumentError, CorpusError, listed
from textnb.features.featurizer import Featurizer
from textnb.features.keys import word_keys
from textnb.labels import plain_label, spelled_as
from textnb.model.guesses import without_guess
from textnb.model.model import Model
from textnb.progress import Notice

_NOTHING = 1e-12
# Lessons are one-sided when there are this many, nearly all for one label, and enough to tilt it.
_MANY_LESSONS, _NEARLY_ALL, _TILTING = 20, 0.9, 0.02


@dataclass(frozen=True)
class Explanation:
    """The case for the most probable label against the second, or for a Tagger's against its absence."""

    __module__ = "textnb"

    best: Label | None
    """None if the model is empty."""
    rival: Label | None
    """None for a Tagger, and if the model has fewer than two labels."""
    gap: float
    """ln(P(best) / P(rival)), or for a Tagger ln(P / (1 − P))."""
    evidence: list[tuple[str, float]]
    """Words, pairs and terms such as "(prior)", strongest first. Above zero is for `best`."""


class Explained(NamedTuple):
    explanation: Explanation
    # The document's text with any disguise undone.
    text: str
    # Its words in order, each with its weight and half that of its pairs.
    words: list[tuple[str, float]]


def explain(model: Model, document: Document, against: object = None) -> Explained:
    """The best label's case against another of the model's, by default the second.

    In a multi-label model, it is the case for that label, by default the best, against its absence.
    """
    if len(document.text) > limits.EXPLAINED_SIZE:
        raise CorpusError(
            f"{document.id or 'The text'} has {len(document.text):,} characters, and the limit for an "
            f"explanation is {limits.EXPLAINED_SIZE:,}. Explain a part of it."
        )
    if len(model.labels) < 2 - model.settings.multi_label:
        return Explained(Explanation(next(iter(model.labels), None), None, 0.0, []), document.text, [])
    batch = model.featurizer.encoded([document])
    model = without_guess(model, batch)
    stages = [model.own_scores(batch)[0]]
    for blend in model.blends.values():
        stages.append(blend.scores(stages[-1], batch, model))
    top = (-stages[-1][0]).argsort(kind="stable")[: 2 - model.settings.multi_label].tolist()
    if against is not None:
        if (label := spelled_as(model.labels, plain_label(against))) not in model.labels:
            raise ArgumentError(f"There is no label {label!r}. The model's are {listed(model.labels)}.")
        top[-1] = model.labels.index(label)
    best, rival = model.labels[top[0]], model.labels[top[1]] if top[1:] else None
    gaps = [float(scores[0, top] @ (1, -1)[: len(top)]) for scores in stages]
    weights, others = model.terms(batch, top)
    for (key, blend), gap in zip(model.blends.items(), gaps[1:], strict=True):
        share, margins = blend.explain(batch, model, best, rival)
        weights = share * weights + margins
        others = {name: share * weight for name, weight in others.items()}
        others[f"({key})"] = gap - float(weights.sum()) - sum(others.values())

    named, words = _by_name(model.featurizer, document, batch, weights)
    pairs = [pair for pair in (*named.items(), *others.items()) if abs(pair[1]) > _NOTHING]
    explanation = Explanation(best, rival, gaps[-1], sorted(pairs, key=lambda pair: -abs(pair[1])))
    return Explained(explanation, next(model.featurizer.pieces([document])).text, words)


def _by_name(
    featurizer: Featurizer, document: Document, batch: Batch, weights: Floats
) -> tuple[dict[str, float], list[tuple[str, float]]]:
    """Characters and n-grams go to the word, or the pair of words, that they lie in.

    A feature that occurs in several places is shared equally among them.
    """
    groups = list(batched(featurizer.pieces([document])))
    scans = [featurizer.scan(pieces) for pieces in groups]
    rows = [batch.keys.searchsorted(keys) for _, _, keys, _ in scans]
    shares = weights / np.bincount(np.concatenate(rows), minlength=len(weights))
    named: dict[str, float] = defaultdict(float)
    in_text = []
    for pieces, (words, found, _, _), found_rows in zip(groups, scans, rows, strict=True):
        n = len(words.hashes)
        places = np.concatenate([kind.words + n * kind.pairs for kind in found])
        alone, paired = np.bincount(places, shares[found_rows], 2 * n).reshape(2, n).tolist()
        spellings = [featurizer.tokenizer.readable(spelling) for spelling in words.spellings()]
        for place, piece in enumerate(words.texts.tolist()):
            field, word = pieces[piece].field, spellings[place]
            name = f"{field}:{word}" if field else word
            named[name] += alone[place]
            if paired[place]:
                named[f"{name} {spellings[place + 1]}"] += paired[place]
            if not field:
                in_text.append((word, alone[place] + (paired[place] + paired[place - 1]) / 2))
    return named, in_text


def summary(model: Model) -> dict[str, Any]:
    tuning, more = model.tuning, dict[str, Any]()
    if guesses := model.guesses():
        more["guessed"] = guesses
    if tuning.accuracy is not None and tuning.accuracy_with_repeats is not None:
        more["estimated_accuracy_with_repeats"] = tuning.accuracy_with_repeats
    if model.settings.multi_label:
        more |= {"all_documents": model.n_documents(), "threshold": tuning.threshold}
    return {
        "kind": model.settings.kind,
        "documents": model.sizes(),
        "features": model.counts.n_features,
        "settings": model.settings_in_force(),
        "calibration": tuning.calibration.facts(),
        "estimated_accuracy": tuning.accuracy,
        "learned": model.learned,
        "pruned": bool(len(model.sealed)),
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
    size = model.sizes()[label]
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
    owners, counts, whole = rows.owners(), rows.values.astype(np.float64), model.totalled()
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
