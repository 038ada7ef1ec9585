"""What held-out documents say of a model: its accuracy on new texts and on repeated rows, and a threshold."""

import math
from typing import NamedTuple

import numpy as np

from textnb.bayes.decision import softmax
from textnb.bayes.threshold import threshold_of
from textnb.bayes.tuning import HeldOut, Tuning, affordable, can_leave_out, held_out_scores, leave_out
from textnb.core.arrays import Bools, Floats
from textnb.model.held_out import HeldOutScores, has_one_label
from textnb.model.model import Model
from textnb.model.repeats import Repeats, copies_of

# Rows repeat if at least this many, and this share of them, have a copy.
_REPEATED_ROWS, _REPEATED_SHARE = 10, 0.05
# Looking each text up takes time, so it must save this much log loss on the average row.
_WORTH_LOOKING_UP = 0.02
# A second accuracy is given if it is this far from the first, and a standard error too.
_WORTH_TELLING = 0.02


def _repeated_rows(model: Model) -> int:
    """How many of the model's documents have a copy, under any label."""
    ledger = model.state.copies.matrix()
    totals = ledger.row_totals()[ledger.keys != 0]
    return int(totals[totals > 1].sum())


def rows_repeat(model: Model) -> bool:
    return _repeated_rows(model) >= max(_REPEATED_ROWS, _REPEATED_SHARE * model.state.n_documents())


class RepeatsTrial(NamedTuple):
    """What a model makes of rows that have copies, each with just itself left out."""

    blend: Repeats | None = None
    # The share of all the rows that have a copy, and the share of those that it gets right.
    share: float = 0.0
    accuracy: float = 0.0


def tried_on_repeats(model: Model, held_out: HeldOut) -> RepeatsTrial:
    one = np.ones_like(held_out.copies)
    repeated = (held_out.copies > 1) | ~has_one_label(model, held_out.identities)
    chosen = affordable(
        model.counts, held_out.batch, repeated & can_leave_out(model.counts, held_out.columns, one)
    )
    if not chosen.any():
        return RepeatsTrial()
    some = held_out.select(chosen)
    own, rows = (np.arange(len(some.columns)), some.columns), some.copies
    plain = held_out_scores(model.counts, some.batch, some.columns, one[chosen], model.tuning)[0]
    plain, others = model.blended(plain, some.batch), copies_of(model.state, some.identities)
    others[own] -= 1
    blend = Repeats().fitted(plain, others, some.columns, rows)
    blended, share = blend.applied(plain, others), _repeated_rows(model) / model.state.n_documents()

    def loss(scores: Floats) -> float:
        return float(np.average(np.logaddexp.reduce(scores, axis=1) - scores[own], weights=rows))

    helps = share * (loss(plain) - loss(blended)) >= _WORTH_LOOKING_UP
    right = (blended if helps else plain).argmax(axis=1) == some.columns
    return RepeatsTrial(blend if helps else None, share, float(np.average(right, weights=rows)))


def estimated(
    labelled: Model, supervised: HeldOutScores, trial: HeldOutScores, scores: Floats, repeats: RepeatsTrial
) -> Tuning:
    """The tuning of a model with no guesses, with the figures that come of the trial's final `scores`.

    `supervised` is the trial as it was before any guess.
    """
    held_out = trial.held_out
    testable = can_leave_out(labelled.counts, held_out.columns, held_out.copies)
    unseen = scores - _flattery(labelled, supervised, testable)
    right = (unseen.argmax(axis=1) == held_out.columns)[testable]
    lone_texts, lone_rows = _lone_shares(labelled)
    accuracy = float(right.mean() * (1 - lone_texts))

    # A row with no copy may still have near duplicates, as a merchant has with another branch's number.
    single = testable & (held_out.copies == 1) if repeats.share else testable
    hits = (scores.argmax(axis=1) == held_out.columns)[single]
    on_single = hits.mean() * (1 - lone_rows) if len(hits) else accuracy
    on_rows = float(repeats.share * repeats.accuracy + (1 - repeats.share) * on_single)
    differs = abs(on_rows - accuracy) >= max(
        _WORTH_TELLING, math.sqrt(accuracy * (1 - accuracy) / len(right))
    )
    return labelled.tuning._replace(
        accuracy=accuracy,
        sample=len(right),
        threshold=_threshold(trial, unseen, testable),
        accuracy_with_repeats=on_rows if differs else None,
    )


def _lone_shares(model: Model) -> tuple[float, float]:
    """The share that are their label's only one: of the distinct texts, and of the rows that have no copy.

    Without it the label is gone, so each of those would have been missed.
    """
    _, columns, copies = model.state.copies.entries()
    lone = copies == model.counts.documents[columns]
    return float(lone.mean()), float(lone[copies == 1].sum() / max((copies == 1).sum(), 1))


def _flattery(model: Model, trial: HeldOutScores, testable: Bools) -> Floats:
    """What near duplicates add to the held-out scores, (documents, labels).

    Calibration can ignore them: their gaps are so wide that they say nothing of the doubtful cases.
    """
    flattery, tuning = np.zeros(trial.scores.shape), model.tuning
    echoed = trial.held_out.fresh.lengths() < trial.held_out.batch.lengths()
    echoed = (echoed | (trial.held_out.near_copies > trial.held_out.copies)) & testable
    if echoed.any():
        some = trial.held_out.select(echoed)
        flattery[echoed] = tuning.calibration.apply(trial.scores[echoed], trial.known[echoed])
        fresh = leave_out(model.counts, some.fresh, some.columns, some.near_copies)
        flattery[echoed] -= tuning.calibration.apply(fresh.scores(tuning.formula), fresh.known)
    return flattery


def _threshold(trial: HeldOutScores, scores: Floats, testable: Bools) -> float:
    """That of "auto". It goes by unseen texts: one set by repeated rows would turn most new ones away."""
    # A document with no known feature is turned away under any threshold.
    sureness = (
        softmax(scores).max(axis=1) * (trial.known > 0)
        if trial.likelihoods is None
        else trial.likelihoods.max(axis=1)
    )[testable]
    return threshold_of(sureness)
