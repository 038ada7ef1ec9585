"""Training from the labels' names: guess each text's label, count the guesses, and say what went amiss."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast
from zlib import crc32

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.calibration import fit_weights
from textnb.bayes.spreading import View, say_of_texts, scale_of, spread
from textnb.bayes.threshold import MOST_DOCUMENTS, threshold_of
from textnb.bayes.tuning import clearly_better, held_out_scores
from textnb.core.arrays import NO_ENTRIES, Bools, Entries, Floats, Ints
from textnb.core.document import Document, Label, batched
from textnb.core.labels import Spellings
from textnb.core.progress import Progress
from textnb.errors import ArgumentError, listed
from textnb.features.keys import identities_of
from textnb.features.words import Words
from textnb.model.gaussians import Gaussians
from textnb.model.guesses import guesses_of
from textnb.model.held_out import HeldOutScores
from textnb.model.model import Model
from textnb.model.names import (
    Caution,
    Descriptions,
    Names,
    name_document,
    name_text,
    normalised,
    unit_vectors,
)
from textnb.model.self_training import by_folds, new_texts
from textnb.model.state import Delta
from textnb.model.sums import spellings_of

# More texts would add little, and each round holds a score for every text and label.
_MOST_TEXTS, _MOST_SCORES = 20_000, 4_000_000
_TEXTS_A_STEP = 500
# Fewer true labels than this can neither calibrate nor give an estimate.
_FEWEST_TESTED = 20
# Until true labels set them: the say of the counts, the vectors and the names, and the spread of their sum.
_SAYS, _MODEST_SPREAD = (1.0, 1.0, 0.5), 2.0
# The share of the probability that is spread evenly if the names say nothing.
_DOUBT_OF_NOTHING = 0.75
# With fewer texts, it is no news that a name drew none, and chance decides how alike two names look.
_FEWEST_TEXTS = 20
# Names say something if this share of the texts have a word of one, or if this share of the texts' variance
# lies along the average one. It is over 1.5% for topics and intents, and under 1% for codes and merchants.
_SHARING_WORDS, _ALONG_A_NAME = 0.1, 0.01
# A name is far from every text if its nearest few are less near than this, beside those of the usual name.
_FAR, _NEAREST = 0.75, 3
# Two names draw the same texts if their likeness to the texts is correlated this strongly.
_SAME = 0.9
_SHOWN = 5


class _Guesser(NamedTuple):
    """The unlabelled texts and then the labelled ones, as one batch."""

    batch: Batch
    views: list[View]
    likeness: Floats  # (documents, labels): to the names
    labels: Ints  # (labelled documents,)

    def guesses(self, model: Model, hidden: Bools | None = None) -> Delta:
        """Each unlabelled text's likeliest label, if it has one, by the labels that are not `hidden`."""
        size, shown = self.batch.size - len(self.labels), np.arange(len(self.labels))
        shown = shown if hidden is None else shown[~hidden]
        scores = spread(self.views, self.likeness, size + shown, self.labels[shown])[:size]
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T
        places = (first - second > 1e-6).nonzero()[0]
        steps = Entries(places.astype(np.uint64), scores.argmax(axis=1)[places], np.ones_like(places))
        return Delta.counting(model.labels, self.batch, identities_of(self.batch), steps, "guessed")


def with_names(model: Model, descriptions: Descriptions) -> tuple[Model, Batch]:
    """The model with each name counted as a guess, so that it is a label whatever it draws, and the names.

    A true label that is not among them is its own name.
    """
    spellings = Spellings(model.labels)
    described = dict.fromkeys(model.labels, "") | {spellings[name]: d for name, d in descriptions.items()}
    if len(described) < 2:
        raise ArgumentError(
            f"There must be at least two names to choose between, not just {listed(described) or 'none'}. "
            "Name what the other texts are about too."
        )
    labels = sorted(described, key=lambda label: (isinstance(label, str), label))
    texts = [name_text(label, described[label]) for label in labels]
    found: list[Words] = []
    names = model.featurizer.encoded([*map(Document, texts)], found)
    counted = model.featurizer.batch([*map(name_document, texts)])
    counted.vectors, places = names.vectors, np.arange(len(labels))
    steps = Entries(places.astype(np.uint64), places, np.ones_like(places))
    delta = Delta.counting(labels, counted, identities_of(counted), steps, "guessed")
    delta.parts["words"] = spellings_of(found)
    return replace(model, state=model.state.plus(delta).in_order()), names


def guided(
    model: Model,
    names: Batch,
    documents: Iterable[Document],
    supervised: HeldOutScores | None,
    progress: Progress,
) -> tuple[Model, HeldOutScores | None, Floats]:
    """The model of `with_names` with its guesses and blends, and any trial of them with its final scores."""
    pool, words = new_texts(model, _groups(model, _sample(documents, len(model.labels)), progress))
    held_out = supervised.held_out if supervised else None
    batch = Batch.joined(
        [*(texts.batch for texts in pool), *([held_out.batch] if held_out else [])] or [names]
    )
    blend = Names.of(model.labels, names, batch)
    views = [View.of_words(batch), *([] if batch.vectors is None else [View(unit_vectors(batch.vectors))])]
    guesser = _Guesser(
        batch, views, blend.likeness(batch), held_out.columns if held_out else NO_ENTRIES.labels
    )
    guessing = model
    if pool:
        guesses = guesser.guesses(model)
        guesses.parts["words"] = words.entries()
        guessing = replace(model, state=model.state.plus(guesses))
    some = batch.select(np.arange(batch.size) < MOST_DOCUMENTS)
    weights, trial = _usual_weights(guessing, blend, some), None
    scores: Floats = np.zeros((0, 0))
    if held_out and len(held_out.columns) >= _FEWEST_TESTED and model.settings.tunes:
        before, after = by_folds(model, held_out, guesser.guesses)
        fitted = partial(_fitted, model, blend, weights)
        rights = [fitted(each)[1].argmax(axis=1) == held_out.columns for each in (before, after)]
        trial = after
        if clearly_better(*rights):
            fall = "from {:.1%} to {:.1%}".format(*map(np.mean, rights))
            progress.warn([f"The unlabelled texts are left out: accuracy fell {fall} with them."])
            guessing, trial = model, before
        weights, scores = fitted(trial)
    caution = Caution()
    if not trial and _say_nothing(blend, batch):
        caution = Caution(_DOUBT_OF_NOTHING)
        progress.warn(
            [
                "The names tell it next to nothing about these texts, as with merchants or account codes, so "
                "its guesses may be no better than chance. Describe each name, or label some of the texts."
            ]
        )
    elif not trial:
        drawn = {label: size - 1 for label, size in zip(model.labels, guessing.counts.documents, strict=True)}
        progress.warn(_misgivings(blend, names, batch, drawn))
    model = _with_blends(guessing, blend, caution, weights)
    if not model.settings.encoder:
        # One that is simulated from the counts would know nothing of the blends.
        threshold = threshold_of(model.score_batch(some).probabilities.max(axis=1))
        model = replace(model, tuning=model.tuning._replace(threshold=threshold))
    return model, trial, scores


def _sample(documents: Iterable[Document], labels: int) -> list[Document]:
    """As many as are used, in an order that does not depend on theirs."""

    def distinct() -> Iterator[tuple[int, Document]]:
        seen = set()
        for document in documents:
            if (number := crc32(ascii((document.text, document.fields)).encode())) not in seen:
                seen.add(number)
                yield number, document

    return [document for _, document in heapq.nsmallest(min(_MOST_TEXTS, _MOST_SCORES // labels), distinct())]


def _groups(model: Model, documents: list[Document], progress: Progress) -> Iterator[list[Document]]:
    with progress.stage("Reading", len(documents), slow=bool(model.settings.encoder)):
        for group in batched(documents, _TEXTS_A_STEP):
            yield group
            progress.advance(len(group))


def _usual_weights(model: Model, blend: Names, some: Batch) -> list[float]:
    """Those of the counts, the vectors and the names that give each its usual say on some of the texts."""
    counts = model.strategy.log_scores(some)[0]
    likelihoods = np.zeros_like(counts)
    n_guesses, columns, copies = guesses_of(model.state, some)
    if (guessed := n_guesses > 0).any():
        own = some.select(guessed), columns[guessed], copies[guessed]
        counts[guessed] = held_out_scores(model.counts, *own, model.tuning)[0]
    if isinstance(gaussians := model.blends.get("encoder"), Gaussians):
        likelihoods = gaussians.likelihoods(some, model.state)
    stages = counts, likelihoods, blend.likeness(some)
    say = say_of_texts(int(model.counts.documents.sum()) - len(model.labels), len(model.labels))
    weights = np.array([*map(scale_of, stages)]) * _SAYS * (say, say, 1)
    weights *= _MODEST_SPREAD * scale_of(np.tensordot(weights, stages, 1))
    # Counts that tell these texts nothing may yet learn.
    return [weights[0] or 1.0, weights[1], weights[2] / blend.fading(model.state)]


def _fitted(
    model: Model, blend: Names, usual: Sequence[float], trial: HeldOutScores
) -> tuple[list[float], Floats]:
    """The weights that best predict the true labels, and the trial's scores under them."""
    stages = [
        model.tuning.calibration.apply(trial.scores, trial.known),
        np.zeros(trial.scores.shape) if trial.likelihoods is None else trial.likelihoods,
        blend.likeness(trial.held_out.batch) * blend.fading(model.state),
    ]
    weights = fit_weights(stages, trial.held_out.columns, usual, 0.7)
    return weights, Caution().scores(np.tensordot(weights, stages, 1), trial.held_out.batch, model.state)


def _with_blends(model: Model, blend: Names, caution: Caution, weights: Sequence[float]) -> Model:
    counts, vectors, names = map(float, weights)
    blends = {**model.blends, "names": replace(blend, weight=names), "caution": caution}
    if "encoder" in blends:
        blends["encoder"] = replace(cast(Gaussians, blends["encoder"]), weights=(1.0, vectors, 0.0))
    tuning = model.tuning._replace(calibration=model.tuning.calibration.times(counts))
    return replace(model, blends=blends, tuning=tuning)


def _say_nothing(blend: Names, texts: Batch) -> bool:
    if texts.size < _FEWEST_TEXTS:
        return False
    if texts.vectors is None:
        return bool(blend.by_words(texts).any(axis=1).mean() < _SHARING_WORDS)
    points = unit_vectors(texts.vectors)
    along = (points @ normalised(blend.directions).T).var(axis=0).mean()
    return bool(along < _ALONG_A_NAME * points.var(axis=0).sum())


def _misgivings(blend: Names, names: Batch, texts: Batch, drawn: Mapping[Label, int]) -> Iterator[str]:
    """Warnings on single names. `drawn` has how many texts each label has."""
    if texts.size < _FEWEST_TEXTS:
        return
    if names.vectors is None or texts.vectors is None:
        likeness = blend.by_words(texts)
        far = likeness.max(axis=0) <= 0
    else:
        likeness = unit_vectors(texts.vectors) @ unit_vectors(names.vectors).T
        nearest = np.sort(likeness, axis=0)[-_NEAREST:].mean(axis=0)
        far = nearest < _FAR * np.median(nearest)
    advice = "Describe it in the texts' own words, or leave it out."
    if empty := [label for label in blend.labels if not drawn.get(label)]:
        yield f"A name drew no texts: {listed(empty, _SHOWN)}. {advice}"
    if weak := [label for n, label in enumerate(blend.labels) if far[n] and drawn.get(label)]:
        yield f"A name drew no texts that are like it, only leftovers: {listed(weak, _SHOWN)}. {advice}"
    columns = normalised((likeness - likeness.mean(axis=0)).T)
    alike = np.triu(columns @ columns.T, 1)
    if pairs := sorted(np.argwhere(alike > _SAME).tolist(), key=lambda pair: -alike[*pair]):
        shown = "; ".join(f"{blend.labels[a]!r} and {blend.labels[b]!r}" for a, b in pairs[:_SHOWN])
        yield f"Two names drew the same texts: {shown}. Join them, or describe how they differ."
