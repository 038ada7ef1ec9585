"""Several labels for one document: each label against the rest, from its counts and each feature's total."""

from collections.abc import Sequence

import numpy as np

from textnb.bayes.scoring import Evidence
from textnb.core.arrays import Bools, Floats

# A feature's share of documents with the label is smoothed toward the base rate as if by this many more.
_STRENGTH = 3
# Sums are divided by (known features + 1) to this power.
_LENGTH_POWER = 0.3
# The coefficients of `regressors`, until held-out documents show better.
USUAL_COEFFICIENTS = (1.9, -0.2, 0.8, -1.0)
# How far, as a standard deviation, all labels may stray from those, and one label from the others.
_SPREADS = (1.0, 0.5)


def weight(counts: Floats | float, totals: Floats, rates: Floats) -> Floats:
    """(logit p − logit b) · |p − b|, where p = (count + 3b) / (total + 3) and b is the label's base rate."""
    shares = (counts + _STRENGTH * rates) / (totals + _STRENGTH)
    weights: Floats = (logit(shares) - logit(rates)) * np.abs(shares - rates)
    return weights


def logit(shares: Floats) -> Floats:
    odds: Floats = np.log(shares) - np.log1p(-shares)
    return odds


def logistic(logits: Floats) -> Floats:
    shares: Floats = np.exp(-np.logaddexp(0, -logits))
    return shares


class TagEvidence:
    """What the counts say of a batch, for each column. That of `every` holds the totals."""

    def __init__(self, evidence: Evidence, every: int) -> None:
        self._evidence, rows, documents = evidence, evidence.incidence.rows, evidence.totals.documents
        self.rates: Floats = (documents + 0.5) / (documents[every] + 1)  # (columns,)
        self._totals = evidence.cells.by_feature(
            evidence.cells.counts * (rows.labels == every)
        )  # (features,)
        self._divisors = (evidence.known + 1) ** _LENGTH_POWER

    def scores(self) -> Floats:
        """(documents, columns)."""
        incidence, cells = self._evidence.incidence, self._evidence.cells
        totals, rates = self._totals[cells.features], self.rates[incidence.rows.labels]
        sums = incidence.sum_cells(weight(cells.counts, totals, rates) - weight(0.0, totals, rates))
        # A feature that never came with a label counts against it by its total alone, and totals recur.
        distinct, places = np.unique(self._totals, return_inverse=True)
        batch = incidence.batch
        uses = np.bincount(
            batch.documents * len(distinct) + places[batch.rows()], minlength=batch.size * len(distinct)
        )
        sums += uses.reshape(batch.size, len(distinct)) @ weight(0.0, distinct[:, None], self.rates)
        scores: Floats = sums / self._divisors[:, None]
        return scores

    def terms(self, column: int) -> Floats:
        """What each feature of a single document adds to one column's score, (features,)."""
        cells = self._evidence.cells
        counts = cells.by_feature(cells.counts * (self._evidence.incidence.rows.labels == column))
        terms: Floats = weight(counts, self._totals, self.rates[column]) / self._divisors[0]
        return terms


def regressors(scores: Floats, rates: Floats) -> Floats:
    """(documents, labels, 4): each label's own score, the best other one, its base log-odds, and 1."""
    padded = np.pad(scores, ((0, 0), (0, 2)))
    second, first = np.partition(padded, -2, axis=1)[:, -2:].T[:, :, None]
    others = np.where(scores == first, second, first)
    return np.stack(np.broadcast_arrays(scores, others, logit(rates), 1.0), axis=-1)


def fit_coefficients(inputs: Floats, truth: Bools) -> tuple[Floats, Floats]:
    """Logistic regression for all labels together, (4,), and then for each, (labels, 4)."""
    shared = fit_logistic(inputs.reshape(1, -1, 4), truth.reshape(1, -1), USUAL_COEFFICIENTS, _SPREADS[0])[0]
    return shared, fit_logistic(inputs.transpose(1, 0, 2), truth.T, shared, _SPREADS[1])


def fit_logistic(inputs: Floats, truth: Bools, means: Sequence[float] | Floats, spread: float) -> Floats:
    """Newton's method on (problems, cases, inputs), under a normal prior. Gives (problems, inputs)."""
    prior, precision = np.array(means), spread**-2

    def costs(coefficients: Floats) -> Floats:
        logits = (inputs @ coefficients[:, :, None])[:, :, 0]
        surprise = np.logaddexp(0, np.where(truth, -logits, logits)).sum(axis=1)
        total: Floats = surprise + precision / 2 * np.square(coefficients - prior).sum(axis=1)
        return total

    coefficients = np.tile(prior, (len(inputs), 1))
    cost, lengths = costs(coefficients), np.ones((len(inputs), 1))
    for _ in range(50):
        shares = logistic((inputs @ coefficients[:, :, None])[:, :, 0])
        gradient = ((shares - truth)[:, None] @ inputs)[:, 0] + precision * (coefficients - prior)
        curvature = (inputs * (shares * (1 - shares))[:, :, None]).transpose(0, 2, 1) @ inputs
        step = np.linalg.solve(curvature + precision * np.eye(len(prior)), gradient[:, :, None])[:, :, 0]
        if (step * gradient).sum(axis=1).max() < 0.01:
            break
        # A step that overshoots is not taken, and the next is shorter.
        tried = costs(moved := coefficients - lengths * step)
        better = (tried < cost)[:, None]
        coefficients, cost = np.where(better, moved, coefficients), np.minimum(tried, cost)
        lengths = np.where(better, np.minimum(2 * lengths, 1), lengths / 4)
    return coefficients


def f1_scores(found: Bools, truth: Bools) -> tuple[float, float]:
    """Micro and macro F1, from (documents, labels). A label that is neither true nor found is left out."""
    hits, sizes = (found & truth).sum(axis=0), found.sum(axis=0) + truth.sum(axis=0)
    if not sizes.any():
        return 1.0, 1.0
    return float(2 * hits.sum() / sizes.sum()), float((2 * hits[sizes > 0] / sizes[sizes > 0]).mean())


def best_threshold(probabilities: Floats, truth: Bools) -> float:
    """The one for all labels with the best sum of micro and macro F1, smoothed over its neighbours."""
    thresholds = np.arange(2, 31) / 50
    merits = np.array([sum(f1_scores(probabilities >= threshold, truth)) for threshold in thresholds])
    smoothed = np.convolve(np.pad(merits, 2, mode="edge"), np.ones(5), mode="valid")
    best = thresholds[smoothed >= smoothed.max() - 1e-9]
    return float(best[len(best) // 2])
