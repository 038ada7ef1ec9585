"""Why a model's best label beat the next."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.core import limits
from textnb.core.arrays import Floats
from textnb.core.document import Document, Label, batched
from textnb.core.labels import plain_label, spelled_as
from textnb.errors import ArgumentError, CorpusError, listed
from textnb.features.featurizer import Featurizer
from textnb.features.normalize import locate
from textnb.model.model import Model

_NOTHING = 1e-12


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
    if len(model.labels) < model.strategy.compared:
        return Explained(Explanation(next(iter(model.labels), None), None, 0.0, []), document.text, [])
    batch = model.featurizer.encoded([document])
    model = model.without_guess(batch)
    stages = [model.strategy.log_scores(batch)[0]]
    for blend in model.blends.values():
        stages.append(blend.scores(stages[-1], batch, model.state))
    top = (-stages[-1][0]).argsort(kind="stable")[: model.strategy.compared].tolist()
    if against is not None:
        if (label := spelled_as(model.labels, plain_label(against))) not in model.labels:
            raise ArgumentError(f"There is no label {label!r}. The model's are {listed(model.labels)}.")
        top[-1] = model.labels.index(label)
    best, rival = model.labels[top[0]], model.labels[top[1]] if top[1:] else None
    gaps = [float(scores[0, top] @ (1, -1)[: len(top)]) for scores in stages]
    weights, others = model.strategy.terms(batch, top)
    for (key, blend), gap in zip(model.blends.items(), gaps[1:], strict=True):
        share, margins = blend.explain(batch, model.state, best, rival)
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


def highlights(text: str, words: list[tuple[str, float]]) -> Iterator[tuple[int, int, float]]:
    """The start and end in `text` of each word of an explanation, and its weight beside the strongest."""
    strongest = max((abs(weight) for _, weight in words), default=0) or 1
    for span, (_, weight) in zip(locate(text, [word for word, _ in words]), words, strict=True):
        if span:
            yield *span, weight / strongest
