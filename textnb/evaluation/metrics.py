"""The figures of an evaluation, for text, mail and tables alike."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from textnb.bayes.decision import Prediction
from textnb.core.arrays import Bools, Floats, run_bounds, spans
from textnb.core.document import Document, Label
from textnb.errors import CorpusError

THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_BINS = 15
_Z_95 = 1.959963984540054


class Trial(NamedTuple):
    """A prediction beside the truth, which is the document's label. It keeps only what the figures need."""

    document: Document
    best: Label | None
    decided: Label | None
    probability: float
    # Whether a low enough threshold would let it be answered.
    answerable: bool
    # With two labels, the log-odds of the later one. Unlike a probability, they do not round to a tie.
    log_odds: float | None
    # For a mistake that a report shows: the strongest terms for `best` against the truth, with their weights.
    misleading: Sequence[tuple[str, float]] = ()

    @classmethod
    def of(cls, document: Document, prediction: Prediction) -> "Trial":
        log_odds = None if len(prediction.probabilities) > 2 else 0.0
        if len(prediction.probabilities) == 2:
            first, second = (p for _, p in sorted(prediction.probabilities.items()))
            log_odds = math.log(second or 5e-324) - math.log(first or 5e-324)
        answerable = prediction.reason in (None, "low-probability")
        return cls(document, prediction.best, prediction.label, prediction.probability, answerable, log_odds)


def measure(trials: Sequence[Trial], out_of_scope: Sequence[Trial] = ()) -> dict[str, Any]:
    """All the figures, as `textnb evaluate --format json` gives them. Most judge `best`, sure or not."""
    if not trials:
        raise CorpusError("There are no labelled documents to evaluate on. Check the corpus.")
    truth = [trial.document.label for trial in trials]
    right = np.array([trial.best == trial.document.label for trial in trials])
    probabilities = np.array([trial.probability for trial in trials])
    confusion = _confusion(truth, (trial.best for trial in trials))
    labels = _by_label(confusion, Counter(truth))
    bins = calibration_bins(probabilities, right)
    answered = [trial for trial in trials if trial.decided is not None]
    roc = None
    if len(labels) == len(set(truth)) == 2 and all(trial.log_odds is not None for trial in trials):
        later = [*labels][1]
        roc = roc_area(np.array([t.log_odds for t in trials]), np.array([label == later for label in truth]))
    return {
        "documents": len(trials),
        "accuracy": float(right.mean()),
        "interval": wilson_interval(int(right.sum()), len(trials)),
        "macro_f1": float(np.mean([row["f1"] for row in labels.values()])),
        "calibration_error": sum(b["documents"] * abs(b["accuracy"] - b["probability"]) for b in bins)
        / len(trials),
        "roc_area": roc,
        "labels": labels,
        "confusion": confusion,
        "decisions": {
            "answered": len(answered) / len(trials),
            "accuracy": _mean([trial.decided == trial.document.label for trial in answered]),
            "turned_away": _mean([trial.decided is None for trial in out_of_scope]),
            "confusion": _confusion(truth, (trial.decided for trial in trials)),
        },
        "calibration": bins,
        "thresholds": at_thresholds(trials, out_of_scope, THRESHOLDS),
    }


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """Where the true accuracy lies, with 95% confidence."""
    centre = (right + _Z_95**2 / 2) / (total + _Z_95**2)
    reach = _Z_95 * math.sqrt(right * (total - right) / total + _Z_95**2 / 4) / (total + _Z_95**2)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)


def calibration_bins(probabilities: Floats, right: Bools) -> list[dict[str, Any]]:
    """Claimed probability against accuracy, in each of 15 equal bins that has documents."""
    bins = np.minimum((probabilities * _BINS).astype(np.int64), _BINS - 1)
    return [
        {
            "probability": float(probabilities[chosen].mean()),
            "accuracy": float(right[chosen].mean()),
            "documents": int(chosen.sum()),
        }
        for chosen in (bins == number for number in np.unique(bins))
    ]


def roc_area(scores: Floats, positive: Bools) -> float:
    """The chance that a positive document outscores a negative one. A tie counts a half."""
    order = scores.argsort()
    bounds = run_bounds(scores[order])
    ranks = ((bounds[:-1] + bounds[1:] + 1) / 2).repeat(spans(bounds))
    positives, negatives = int(positive.sum()), int((~positive).sum())
    return float(ranks[positive[order]].sum() - positives * (positives + 1) / 2) / (positives * negatives)


def at_thresholds(
    trials: Sequence[Trial], out_of_scope: Sequence[Trial], thresholds: Iterable[float]
) -> list[dict[str, Any]]:
    """For each threshold: the share answered, their accuracy, and the out-of-scope share turned away."""
    inside, outside = (
        np.array([trial.probability if trial.answerable else -1 for trial in group])
        for group in (trials, out_of_scope)
    )
    right = np.array([trial.best == trial.document.label for trial in trials])
    return [
        {
            "threshold": threshold,
            "answered": _mean(inside >= threshold),
            "accuracy": _mean(right[inside >= threshold]),
            "turned_away": _mean(outside < threshold),
        }
        for threshold in thresholds
    ]


def commonest_confusions(confusion: dict[Any, dict[Any, int]], most: int) -> list[tuple[Label, Label, int]]:
    """(true, called, documents), for when there are too many labels to show the matrix."""
    cells = [
        (true, called, n) for true, row in confusion.items() for called, n in row.items() if called != true
    ]
    return sorted(cells, key=lambda cell: -cell[2])[:most]


def _mean(values: Sequence[bool] | Bools) -> float | None:
    return float(np.mean(values)) if len(values) else None


def _confusion(truth: Sequence[Any], called: Iterable[Label | None]) -> dict[Any, dict[Any, int]]:
    """{true: {called: documents}}, without zeros."""
    confusion: dict[Any, dict[Any, int]] = {label: {} for label in sorted(set(truth), key=_order)}
    for (true, label), count in sorted(
        Counter(zip(truth, called, strict=True)).items(), key=lambda c: _order(c[0][1])
    ):
        if label is not None:
            confusion[true][label] = count
    return confusion


def _order(label: object) -> tuple[str, Any]:
    """A corpus may have a label that a model of numbered labels lacks."""
    return type(label).__name__, label


def _by_label(confusion: dict[Any, dict[Any, int]], support: Counter[Any]) -> dict[Any, dict[str, Any]]:
    called: Counter[Any] = Counter()
    for row in confusion.values():
        called.update(row)
    return {
        label: label_figures(confusion.get(label, {}).get(label, 0), called[label], support[label])
        for label in sorted({*support, *called}, key=_order)
    }


def label_figures(hits: int, called: int, documents: int) -> dict[str, Any]:
    return {
        "precision": hits / max(called, 1),
        "recall": hits / max(documents, 1),
        "f1": 2 * hits / (called + documents),
        "documents": documents,
    }
