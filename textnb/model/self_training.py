"""Learning from texts with no label: count the surest guesses, guess again, and count more."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from typing import NamedTuple, cast

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.scoring import gather
from textnb.bayes.tuning import HeldOut, clearly_better
from textnb.core.arrays import Bools, Entries, Floats, Ints, Keys, seeded_hashes
from textnb.core.document import Document
from textnb.core.progress import Notice, Progress
from textnb.features.keys import identities_of
from textnb.features.normalize import HAN_RUN
from textnb.features.words import Words
from textnb.model.gaussians import Gaussians
from textnb.model.held_out import HeldOutScores
from textnb.model.model import Model
from textnb.model.state import Delta, State
from textnb.model.sums import Vocabulary, spellings_of

# The share of the texts that each round counts.
_SHARES = (0.1, 0.2, 0.35, 0.5, 0.7)
# While it guesses, a true label counts this many times, so that early mistakes do not take over.
_TRUE_WEIGHT = 3
_LENGTHS = 3
_FOLDS = 5
# Testing repeats all the work for each fold, and so makes do with this many texts.
_TESTED_TEXTS = 4000


class _Texts(NamedTuple):
    batch: Batch
    identities: Keys
    chinese: Bools


def self_trained(
    model: Model, documents: Iterable[Document], trial: HeldOutScores | None, progress: Progress
) -> tuple[Model, HeldOutScores | None]:
    """The model with its guesses counted, and new scores for its held-out documents, unless that hurts."""
    pool, words = new_texts(model, model.batches(documents))
    if not pool:
        progress.tell(Notice("warning", "None of the unlabelled texts is new to the model. Check the path."))
        return model, trial
    if trial:
        tested = _few(model, pool)
        before, after = by_folds(model, trial.held_out, lambda rest, _: _guesses(rest, tested))
        right = [_best(model, scores) == trial.held_out.columns for scores in (before, after)]
        if clearly_better(*right):
            fall = "from {:.1%} to {:.1%}".format(*map(np.mean, right))
            progress.tell(
                Notice("warning", f"The unlabelled texts are left out: accuracy fell {fall} with them.")
            )
            return model, trial
        trial = after
    guesses = _guesses(model, pool)
    guesses.parts["words"] = words.entries()
    return replace(model, state=model.state.plus(guesses)), trial


def new_texts(model: Model, groups: Iterable[list[Document]]) -> tuple[list[_Texts], Vocabulary]:
    """The texts that have features, each once, less those that the model has with a label."""
    seen, words, pool = {0, *model.state.copies.entries().keys.tolist()}, Vocabulary(), []
    for group in groups:
        found: list[Words] = []
        batch = model.featurizer.batch(group, found)
        identities, new = identities_of(batch), np.zeros(len(group), np.bool_)
        for n, identity in enumerate(identities.tolist()):
            new[n] = identity not in seen
            seen.add(identity)
        if new.any():
            chinese = np.array([bool(HAN_RUN.search(document.text)) for document in group])
            pool.append(_Texts(batch.select(new), identities[new], chinese[new]))
            pool[-1].batch.vectors = model.featurizer.vectors([*compress(group, new)])
            words = words.plus(spellings_of(found), np.zeros(0, np.int64))
    return pool, words


def _guesses(model: Model, pool: Sequence[_Texts]) -> Delta:
    """Each label takes its surest texts, in proportion to its share of the true labels."""
    weighted = replace(model, state=sum([model.state] * _TRUE_WEIGHT, State()))
    sizes = model.counts.documents[model.columns]
    bounds = np.cumsum([0, *(texts.batch.size for texts in pool)])
    features = np.concatenate([texts.batch.lengths() for texts in pool])
    lengths = _ranks(features * 1.0, np.zeros_like(features)) * _LENGTHS // len(features)
    # Within each language, or each label would take over one of them.
    languages = np.concatenate([texts.chinese for texts in pool]).astype(np.int64)
    current = weighted
    for share in _SHARES:
        best, margins = map(
            np.concatenate, zip(*(_margins(current, texts.batch) for texts in pool), strict=True)
        )
        # The surest texts tend to be of one length, and so of one kind. Each length gives its share.
        takers = best * 2 + languages
        groups = takers * _LENGTHS + lengths
        standing = (_ranks(-margins, groups) + 0.5) / np.bincount(groups)[groups]
        quotas = share * np.bincount(languages)[languages] * sizes[best] / sizes.sum()
        chosen = (_ranks(standing, takers) < quotas) & (margins > 0)
        deltas = []
        for texts, (start, end) in zip(pool, pairwise(bounds), strict=True):
            places = chosen[start:end].nonzero()[0]
            steps = Entries(places.astype(np.uint64), best[start + places], np.ones(len(places), np.int64))
            deltas.append(Delta.counting(model.labels, texts.batch, texts.identities, steps, "guessed"))
        guesses = Delta.total(deltas)
        if share != _SHARES[-1]:
            current = weighted.plus(guesses)
    return guesses


def _ranks(values: Floats, groups: Ints) -> Ints:
    """Each value's place from 0 among those of its group."""
    order = np.lexsort((values, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return ranks


def _margins(model: Model, batch: Batch) -> tuple[Ints, Floats]:
    """Each text's best label and its lead over the next, which is 0 with no evidence."""
    scores, known = model.log_scores(batch)
    if len(model.labels) < 2:
        return np.zeros(batch.size, np.int64), np.zeros(batch.size)
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return scores.argmax(axis=1), (first - second) * ((known > 0) | bool(model.blends))


def _few(model: Model, pool: Sequence[_Texts]) -> Sequence[_Texts]:
    share = _TESTED_TEXTS / sum(texts.batch.size for texts in pool)
    if share < 1:
        kept = [seeded_hashes(texts.identities, model.settings.seed) < share * 2**64 for texts in pool]
        pool = [_Texts(b.select(k), i[k], c[k]) for (b, i, c), k in zip(pool, kept, strict=True) if k.any()]
    return pool


def by_folds(
    model: Model, held_out: HeldOut, guesses: Callable[[Model, Bools], Delta]
) -> tuple[HeldOutScores, HeldOutScores]:
    """Scores without the guesses and with them. Leaving one out would not do: it has led the guesses.

    `guesses` is given the model less a fold, and which of the held-out documents are in that fold.
    """
    size = len(held_out.columns)
    scores, likelihoods = np.zeros((2, 2, size, len(model.labels)))
    known = np.zeros((2, size))
    gaussians = cast(Gaussians | None, model.blends.get("encoder"))
    for tested in held_out.folds(_FOLDS):
        fold = held_out.select(tested)
        steps = Entries(np.arange(len(fold.columns), dtype=np.uint64), fold.columns, -fold.copies)
        plain = model.plus(Delta.counting(model.labels, fold.batch, fold.identities, steps, "copies"))
        if gaussians:
            gaussians = gaussians.fitted(model.state, fold.identities)
            plain = replace(plain, blends={"encoder": gaussians})
        for n, rest in enumerate((plain, plain.plus(guesses(plain, tested)))):
            evidence = gather(rest.counts, fold.batch)
            scores[n, tested] = _in_full(evidence.scores(rest.tuning.formula)[:, rest.columns], rest, model)
            known[n, tested] = evidence.known
            if gaussians:
                likelihoods[n, tested] = _in_full(gaussians.likelihoods(fold.batch, rest.state), rest, model)
    before, after = (
        HeldOutScores(held_out, scores[n], known[n], likelihoods[n] if gaussians else None) for n in (0, 1)
    )
    return before, after


def _in_full(scores: Floats, rest: Model, model: Model) -> Floats:
    """With a column for each of the model's labels. One that a fold has emptied comes last."""
    full: Floats = scores.min(axis=1, keepdims=True).repeat(len(model.labels), axis=1)
    full[:, rest.columns] = scores
    return full


def _best(model: Model, trial: HeldOutScores) -> Ints:
    scores = model.tuning.calibration.apply(trial.scores, trial.known)
    if trial.likelihoods is not None:
        weights = cast(Gaussians, model.blends["encoder"]).weights
        scores = weights[0] * scores + weights[1] * trial.likelihoods
    best: Ints = scores.argmax(axis=1)
    return best
