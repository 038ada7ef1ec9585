"""Leave-one-out scores, which need no retraining, and choosing the variant, alpha and calibration by them."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.calibration import Calibration
from textnb.bayes.counts import Counts, Totals, absence
from textnb.bayes.matrix import SparseRows, bounds_of
from textnb.bayes.scoring import Evidence, Formula, Incidence, cells_of
from textnb.bayes.variants import VARIANTS
from textnb.core.arrays import Bools, Floats, Ints, Keys, dealt, low_bits, ranges
from textnb.core.document import Label

# The first is the default. Bernoulli is left out: it suits only texts of much the same length.
AUTOMATIC = ("weighted", "multinomial", "complement")
_ALPHAS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
# The most numbers to hold for one batch: a cell for each feature and label of each document.
_CELLS = 6_000_000


class Tuning(NamedTuple):
    """How a model turns its counts into probabilities."""

    formula: Formula
    calibration: Calibration
    # The share right among `sample` training documents, each held out. None if the model is untuned.
    accuracy: float | None = None
    sample: int = 0
    # The probability, or with an encoder the familiarity, that 5% of those documents fell below.
    threshold: float | None = None
    # The share right among rows like the training ones, repeats and all. None if that is much the same.
    accuracy_with_repeats: float | None = None
    # Of a multi-label model: the coefficients of each label, and under EVERY those for any other.
    logistic: Mapping[Label, Sequence[float]] | None = None


def untuned(variant: str, alpha: float | None, prior: str) -> Tuning:
    return Tuning(Formula(variant, alpha or VARIANTS[variant].alpha, prior), VARIANTS[variant].calibration)


def clearly_better(right: Bools, rival: Bools) -> bool:
    """A lead must be worth a standard error, or a small corpus would choose by chance."""
    lead = int(right.sum()) - int(rival.sum())
    return lead > 0 and lead**2 > int((right != rival).sum())


def tune(
    held_out: Evidence, labels: Ints, variants: Sequence[str], alpha: float | None, prior: str
) -> tuple[Formula, Floats]:
    """The most accurate formula among `variants`, and its scores. A given alpha stays."""
    scores = functools.cache(held_out.scores)

    @functools.cache
    def right(formula: Formula) -> Bools:
        matches: Bools = scores(formula).argmax(axis=1) == labels
        return matches

    def hits(formula: Formula) -> int:
        return int(right(formula).sum())

    def climb(start: Formula) -> Formula:
        """Walk the alphas each way from the default, until accuracy falls clearly below the best so far."""
        best = start
        for way in ([a for a in _ALPHAS if a > start.alpha], [a for a in _ALPHAS[::-1] if a < start.alpha]):
            for step in (start._replace(alpha=a) for a in way):
                if hits(step) > hits(best):
                    best = step
                elif beats(best, step):
                    break
        return best

    def beats(challenger: Formula, holder: Formula) -> bool:
        return clearly_better(right(challenger), right(holder))

    starts = [untuned(variant, alpha, prior).formula for variant in variants]
    best = max(starts, key=hits)
    if not alpha:
        best = max((climb(start) for start in starts if start == starts[0] or start == best), key=hits)
    chosen = best if beats(best, starts[0]) else starts[0]
    return chosen, scores(chosen)


class HeldOut(NamedTuple):
    """Training documents to test on, in random order. The arrays are (documents,)."""

    batch: Batch
    # The same, less the features that the model knows only from each one's near duplicates.
    fresh: Batch
    identities: Keys
    # The column of each one's label, and its copies there.
    columns: Ints
    copies: Ints
    # With the near duplicates there, which have all its fresh features.
    near_copies: Ints

    def select(self, chosen: Bools) -> "HeldOut":
        return HeldOut(
            self.batch.select(chosen),
            self.fresh.select(chosen),
            self.identities[chosen],
            self.columns[chosen],
            self.copies[chosen],
            self.near_copies[chosen],
        )

    def folds(self, count: int) -> Iterator[Bools]:
        """Which documents are in each fold."""
        folds = dealt(self.columns, count)
        return (folds == fold for fold in range(min(count, len(folds))))


def can_leave_out(counts: Counts, labels: Ints, copies: Ints) -> Bools:
    """Without its last document a label is gone, and nothing could be learned from the miss."""
    return (copies > 0) & (copies < counts.documents[labels])


def _costs(counts: Counts, batch: Batch) -> Floats:
    rows = counts.rows(batch.keys)
    return Incidence(batch, rows, len(counts.documents)).sum_rows(rows.lengths * 1.0) + 4 * len(
        counts.documents
    )


def affordable(counts: Counts, batch: Batch, wanted: Bools) -> Bools:
    """The first of the wanted documents, as many as can be left out in bounded time and memory."""
    return wanted & ((_costs(counts, batch) * wanted).cumsum() <= _CELLS)


def held_out_scores(
    counts: Counts, batch: Batch, labels: Ints, copies: Ints, tuning: Tuning
) -> tuple[Floats, Floats]:
    """Calibrated leave-one-out scores, documents × labels, and the known features, a share at a time."""
    shares = _costs(counts, batch).cumsum() // _CELLS
    scores, known = np.empty((batch.size, len(counts.documents))), np.empty(batch.size)
    for share in np.unique(shares):
        chosen = shares == share
        evidence = leave_out(counts, batch.select(chosen), labels[chosen], copies[chosen])
        scores[chosen] = tuning.calibration.apply(evidence.scores(tuning.formula), evidence.known)
        known[chosen] = evidence.known
    return scores, known


def leave_out(counts: Counts, batch: Batch, labels: Ints, copies: Ints) -> Evidence:
    """The evidence on each document from a model that lacks its `copies` under its label.

    A feature that only this document has is then unknown: it is no evidence, and is not counted in the
    vocabulary. Each label must keep some document, and features must be counted once a document.
    """
    # Documents of one label with equally many copies see the same counts, so they share their rows.
    groups, group_of = np.unique(np.column_stack([labels, copies]), axis=0, return_inverse=True)
    group_of = group_of.ravel()
    regrouped, row_features, row_groups = _by_group(batch, group_of)
    own_labels, own_copies = groups[row_groups].T

    shared = counts.rows(batch.keys)
    bounds = bounds_of(shared.lengths)
    starts, ends = bounds[row_features], bounds[row_features + 1]
    own = (shared.owners() << 16 | shared.labels).searchsorted(row_features << 16 | own_labels)
    own_counts = shared.values[own].astype(np.int64)
    stays = own_counts > own_copies
    # Each row is the shared cells before its own, and then the rest, less its own if that falls to 0.
    firsts = np.column_stack([starts, own + ~stays]).ravel()
    taken = ranges(firsts, np.column_stack([own, ends]).ravel() - firsts)
    rows = SparseRows(ends - starts - ~stays, shared.labels[taken], (shared.values * 1.0)[taken])
    label_documents = (counts.documents * 1.0)[shared.labels][taken]
    own = (bounds_of(rows.lengths)[:-1] + own - starts)[stays]
    rows.values[own] -= own_copies[stays]
    label_documents[own] -= own_copies[stays]
    all_documents = float(counts.documents.sum()) - own_copies
    cells = cells_of(rows, label_documents, all_documents, int(np.count_nonzero(counts.documents)))

    incidence = Incidence(regrouped, rows, len(counts.documents))
    removed = (np.arange(len(counts.documents)) == labels[:, None]) * copies[:, None]
    whole = counts.totals()
    totals = Totals(
        whole.documents - removed,
        whole.occurrences - removed * batch.lengths()[:, None],
        whole.n_features - incidence.sum_rows((rows.lengths == 0) * 1.0)[:, None],
    )

    def absences(alpha: float) -> Floats:
        left = counts.documents[groups[:, 0]] - groups[:, 1]
        histograms = [counts.histogram(label) for label in groups[:, 0].tolist()]
        sums = np.array([n @ absence(c, d, alpha) for (c, n), d in zip(histograms, left, strict=True)])
        after = absence(own_counts - own_copies, left[row_groups], alpha)
        mine = sums[group_of] + incidence.sum_rows(after - absence(own_counts, left[row_groups], alpha))
        return np.where(removed, mine[:, None], counts.absences(alpha))

    return Evidence(incidence, cells, totals, absences)


def _by_group(batch: Batch, group_of: Ints) -> tuple[Batch, Ints, Ints]:
    """The batch with a row for each (feature, group) pair, and each row's feature and group."""
    features = batch.rows()
    entries = np.sort(features << 32 | group_of[batch.documents] << 16 | batch.documents).view(np.uint64)
    regrouped = Batch(entries, batch.size)
    pairs = regrouped.keys >> np.uint64(16)
    return regrouped, (pairs >> np.uint64(16)).view(np.int64), low_bits(pairs)
