"""From labelled documents to a model: count in shards, add the shards, then tune."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import cast

import numpy as np

from textnb.bayes.calibration import fit_calibration, fit_weights
from textnb.bayes.counts import CellCounter, Counts
from textnb.bayes.matrix import KeyedMatrix
from textnb.bayes.refinement import Examples
from textnb.bayes.tuning import HeldOut, affordable, can_leave_out, leave_out, tune, untuned
from textnb.core.arrays import NO_ENTRIES, Entries, Floats
from textnb.core.document import Document, Label, batched
from textnb.core.labels import Spellings, check_label_count, sorted_labels
from textnb.core.progress import Progress, WarningProgress
from textnb.errors import ArgumentError, import_extra
from textnb.features.keys import identities_of
from textnb.features.normalize import HAN_RUN
from textnb.features.words import Words
from textnb.model.estimates import RepeatsTrial, estimated, rows_repeat, tried_on_repeats
from textnb.model.from_names import guided, with_names
from textnb.model.gaussians import Gaussians
from textnb.model.held_out import HeldOutScores, Sample, has_one_label, held_out_of
from textnb.model.model import Model
from textnb.model.names import Descriptions
from textnb.model.off_topic import Ordinary, has_few_phrases, strictest_cutoff
from textnb.model.self_training import self_trained
from textnb.model.settings import Settings
from textnb.model.state import State, counts_of
from textnb.model.sums import Ledger, RecentWords, Vectors, Vocabulary, spellings_of
from textnb.model.tagging import tuned_for_tags

# Character 4-grams help texts of a sentence or two, and only slow longer ones down.
_FIRST_DOCUMENTS = 1000
_SHORT_TEXT = 300
# Guesses bear each other out, so a whole group of texts can be sure and wrong, which a hundred labels
# seldom show. With guesses, calibration starts from a short tail, and its log scores are scaled down.
# With these, confidence matched accuracy over thirty draws of 100 labels from three training sets.
_TAIL_WITH_GUESSES, _CAUTION_WITH_GUESSES = 1.0, 0.9


def peek(documents: Iterable[Document], settings: Settings) -> tuple[Model, Iterator[Document]]:
    """An empty model whose features suit the length of the first documents, and then all the documents."""
    if settings.char_ngrams != "auto" or settings.mail or settings.textbook:
        return Model.empty(settings), iter(documents)
    rest, first, length = iter(documents), [], 0
    for document in islice(rest, _FIRST_DOCUMENTS):
        first.append(document)
        # A few long texts should not decide for many short ones.
        length += min(len(document.text), 10 * _SHORT_TEXT)
        if length > _FIRST_DOCUMENTS * _SHORT_TEXT:
            break
    return Model.empty(settings, length <= len(first) * _SHORT_TEXT), chain(first, rest)


@dataclass(frozen=True, eq=False)
class Shard:
    """What comes of a share of the documents. Shards add up to the same in any grouping."""

    state: State
    sample: Sample
    # Every document, kept only for refinement.
    examples: Examples

    def __add__(self, other: "Shard") -> "Shard":
        return Shard(self.state + other.state, self.sample + other.sample, self.examples + other.examples)


def check_extras(settings: Settings, unlabelled: bool = False, names: bool = False) -> None:
    """Fail before the counting, not after it."""
    modes = {"textbook": settings.textbook, "multi-label": settings.multi_label}
    if names:
        modes |= {"refine": settings.refine, "mail": settings.mail}
    if (unlabelled or names) and (other := next(filter(modes.get, modes), None)):
        given = "names" if names else "unlabelled"
        raise ArgumentError(f"{given} and {other} do not work together. Leave one out.")
    if settings.refine:
        import_extra("sklearn", "sklearn", "Refining")


def count(documents: Iterable[Document], model: Model, sampled: bool = False) -> Shard:
    """The documents' counts, in the features of `model`. `sampled` draws a sample even with no tuning."""
    settings = model.settings
    counter, vocabulary, sample, examples = CellCounter(), Vocabulary(), Sample(settings.seed), Examples()
    spellings, recent = Spellings(), RecentWords()
    numbers: dict[Label, int] = {}
    ledger: list[Entries] = [NO_ENTRIES]
    vectors = []
    for group in batched(documents):
        given = [
            (*dict.fromkeys(spellings[label] for label in model.strategy_type.counted_under(d.label)),)
            for d in group
        ]
        for label in chain.from_iterable(given):
            numbers.setdefault(label, len(numbers))
        check_label_count(len(numbers))
        found: list[Words] = []
        batch = model.featurizer.encoded(group, found)
        vocabulary = vocabulary.plus(spellings_of(map(recent.new, found)), np.zeros(0, np.int64))
        identities = identities_of(batch)
        owners = np.arange(len(group)).repeat([*map(len, given)])
        columns = np.array([numbers[label] for labels in given for label in labels], np.uint64)
        ledger.append(Entries(identities[owners], columns.view(np.int64), np.ones(len(owners), np.int32)))
        if len(owners) == len(group):
            counter.add(batch.entry_keys | columns[batch.documents])
        else:
            keys, cell_labels, _ = counts_of(batch, ledger[-1]._replace(keys=owners.astype(np.uint64)))
            counter.add(keys | cell_labels.view(np.uint64))
        if batch.vectors is not None and batch.vectors.size:
            vectors.append(ledger[-1]._replace(values=batch.vectors[owners].astype(np.int16)))
        if sampled or settings.tunes or settings.refine:
            sample.offer(group, given, identities, batch.lengths())
        if settings.refine:
            examples += Examples([batch], [labels[0] for labels in given], [identities])
    copies = Entries(*map(np.concatenate, zip(*ledger, strict=True)))
    sizes = np.bincount(copies.labels)
    sorted_labels(numbers)
    state = State([*numbers], Counts(counter.matrix(), sizes), Ledger(KeyedMatrix.of_triples(*copies)))
    if vectors:
        state = replace(
            state, vectors=Vectors().plus(Entries(*map(np.concatenate, zip(*vectors, strict=True))), sizes)
        )
    return Shard(replace(state, words=vocabulary.among(None)).in_order(), sample, examples)


def finish(
    shard: Shard,
    empty: Model,
    unlabelled: Iterable[Document] | None = None,
    progress: Progress | None = None,
    names: Descriptions | None = None,
) -> Model:
    """The model of a shard that holds all the documents: tuned, calibrated, and with its blends."""
    state, drawn = shard.state.in_order(), shard.sample.documents()
    model = replace(empty, state=state)
    if model.settings.encoder:
        model = replace(model, blends={"encoder": Gaussians().fitted(model.state)})
    if model.multi_label:
        return tuned_for_tags(model, drawn)
    named = None
    if names is not None:
        model, named = with_names(model, names)
        state = model.state
    if len(model.labels) < 2:
        return model
    held_out = held_out_of(model, drawn) if drawn else None
    repeating = model.settings.tunes and rows_repeat(model)
    trial = supervised = None
    if held_out:
        unseen = held_out.select(has_one_label(model, held_out.identities)) if repeating else held_out
        # A sample of rows may lack some of the labels that the rest of the rows have.
        model, supervised = _tuned(model, unseen, more_labels=repeating or unlabelled is not None)
        trial = supervised
    scores: Floats = np.zeros((0, 0))
    if named:
        model, trial, scores = guided(model, named, unlabelled or (), supervised, progress or Progress())
    elif unlabelled is not None:
        model, trial = self_trained(model, unlabelled, trial, progress or Progress())
        # With no tuning, the sample was drawn only to test the guesses.
        trial = trial if model.settings.tunes or model.settings.refine else None
    if trial and not named:
        model, scores = _calibrated(model, trial)
    if model.settings.refine:
        from textnb.bayes.svm import refine

        keys = model.counts.matrix().keys
        refinement, scores = refine(
            shard.examples, model.labels, keys, trial.held_out if trial else None, scores
        )
        model = replace(model, blends={**model.blends, "refinement": refinement})
    repeats = tried_on_repeats(model, held_out) if held_out and repeating else RepeatsTrial()
    if repeats.blend:
        model = replace(model, blends={**model.blends, "repeats": repeats.blend})
    if trial and supervised:
        tuning = estimated(replace(model, state=state), supervised, trial, scores, repeats)
        model = replace(model, tuning=tuning)
        model = _wary(model, trial, scores, (document for document, _ in drawn))
    return model


def _wary(model: Model, trial: HeldOutScores, scores: Floats, texts: Iterable[Document]) -> Model:
    """With a stricter "auto" if it has few phrases, whose least sure are no surer than what is off topic."""
    right = scores.argmax(axis=1) == trial.held_out.columns
    if model.state.guessed or not (has_few_phrases(model.counts) and right.any()):
        return model
    if trial.likelihoods is not None:
        threshold = strictest_cutoff(trial.likelihoods[right].max(axis=1))
        return replace(model, tuning=model.tuning._replace(threshold=threshold))
    # The ordinary texts are short, and are read in the usual way.
    if model.settings.kind == "text" and model.settings.tokenizer == "auto" and model.featurizer.char_ngrams:
        chinese = any(HAN_RUN.search(document.text) for document in texts)
        return replace(model, ordinary=Ordinary.fitted(model.counts, trial.held_out.select(right), chinese))
    return model


def _tuned(model: Model, sample: HeldOut, more_labels: bool) -> tuple[Model, HeldOutScores | None]:
    """With the best formula, and its scores for as much of the sample as can be tested.

    With `more_labels`, each label's only text is tested too. It stands for the texts of labels that the
    model has never met, which it gets wrong however sure it is.
    """
    settings, counts = model.settings, model.counts
    testable = can_leave_out(counts, sample.columns, sample.copies)
    chosen = affordable(counts, sample.batch, testable | more_labels)
    if not (chosen & testable).any():
        return model, None
    held_out, lone = sample.select(chosen & testable), ~testable[chosen]
    evidence = leave_out(counts, held_out.batch, held_out.columns, held_out.copies)
    if settings.tunes:
        formula, scores = tune(evidence, held_out.columns, settings.variants, settings.alpha, settings.prior)
        model = replace(model, tuning=untuned(*formula))
    else:
        scores = evidence.scores(model.tuning.formula)
    if lone.any():
        held_out = sample.select(chosen)
        evidence = leave_out(counts, held_out.batch, held_out.columns, held_out.copies)
        scores = evidence.scores(model.tuning.formula)
    trial = HeldOutScores(held_out, scores, evidence.known)
    if isinstance(gaussians := model.blends.get("encoder"), Gaussians):
        trial = trial._replace(likelihoods=gaussians.left_out(held_out, model.state))
    return model, trial.missing(lone)


def _calibrated(model: Model, trial: HeldOutScores) -> tuple[Model, Floats]:
    """With the calibration and weights that suit the held-out scores, and those scores under them."""
    calibration, columns = model.tuning.calibration, trial.held_out.columns
    caution = _CAUTION_WITH_GUESSES if model.state.guessed else 1.0
    if model.settings.tunes:
        start = calibration._replace(tail=_TAIL_WITH_GUESSES) if model.state.guessed else calibration
        calibration = fit_calibration(trial.scores, trial.known, columns, start).times(caution)
    model = replace(model, tuning=model.tuning._replace(calibration=calibration))
    scores = calibration.apply(trial.scores, trial.known)
    if trial.likelihoods is None:
        return model, scores
    gaussians = cast(Gaussians, model.blends["encoder"])
    weights = fit_weights([scores, trial.likelihoods], columns, gaussians.weights[:2], 0.7)
    weights = [weight * caution for weight in weights]
    model = replace(model, blends={"encoder": replace(gaussians, weights=(*weights, 0.0))})
    return model, weights[0] * scores + weights[1] * trial.likelihoods


def train(
    documents: Iterable[Document],
    settings: Settings,
    unlabelled: Iterable[Document] | None = None,
    names: Descriptions | None = None,
    progress: Progress | None = None,
) -> Model:
    check_extras(settings, unlabelled is not None, names is not None)
    empty, documents = peek(documents, settings)
    if names is not None:
        documents = iter(labelled := [*documents])
        # With few labelled texts or none, it is the others that the features must suit.
        if len(labelled) < _FIRST_DOCUMENTS:
            first = [*islice(unlabelled := iter(unlabelled or ()), _FIRST_DOCUMENTS)]
            empty, unlabelled = peek([*labelled, *first], settings)[0], chain(first, unlabelled)
    shard = count(documents, empty, unlabelled is not None or names is not None)
    return finish(shard, empty, unlabelled, progress or WarningProgress(), names)
