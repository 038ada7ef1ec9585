from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as peer

from textnb.bayes.decision import Rule
from textnb.core.document import Document
from textnb.evaluation.metrics import Trial, measure, wilson_interval
from textnb.evaluation.protocols import stratified_folds


def trials(truth, probabilities, labels, known=1.0):
    predictions = Rule().decide(labels, np.array(probabilities), np.full(len(truth), known))
    return [Trial.of(Document("", label=label), p) for label, p in zip(truth, predictions, strict=True)]


@pytest.mark.parametrize("n_labels", [2, 5])
def test_figures_are_scikit_learns(n_labels):
    chance = np.random.default_rng(n_labels)
    probabilities = chance.dirichlet(np.ones(n_labels), 40).repeat(5, axis=0)  # Repeats make ties.
    truth, best = (
        [int(chance.choice(n_labels, p=row)) for row in probabilities],
        probabilities.argmax(axis=1),
    )
    figures = measure(trials(truth, probabilities, [*range(n_labels)]))
    assert figures["accuracy"] == peer.accuracy_score(truth, best)
    assert figures["macro_f1"] == pytest.approx(peer.f1_score(truth, best, average="macro"))
    by_label = np.array([[*row.values()] for row in figures["labels"].values()]).T
    np.testing.assert_allclose(by_label, peer.precision_recall_fscore_support(truth, best, average=None))
    matrix = [[row.get(n, 0) for n in range(n_labels)] for row in figures["confusion"].values()]
    assert matrix == peer.confusion_matrix(truth, best).tolist()
    area = pytest.approx(peer.roc_auc_score(truth, probabilities[:, 1])) if n_labels == 2 else None
    assert figures["roc_area"] == area


@pytest.mark.parametrize(("right", "total"), [(0, 5), (9, 10), (10, 10), (870, 1000)])
def test_the_interval_is_wilsons(right, total):
    assert wilson_interval(right, total) == pytest.approx(
        binomtest(right, total).proportion_ci(method="wilson")
    )


def test_a_missed_rare_label_shows():
    figures = measure(trials(["ham"] * 9 + ["spam"], [[0.7, 0.3]] * 10, ["ham", "spam"]))
    assert (figures["accuracy"], figures["labels"]["spam"]["recall"]) == (0.9, 0)
    assert figures["confusion"] == {"ham": {"ham": 9}, "spam": {"ham": 1}}


def test_calibration_and_thresholds_by_hand():
    inside = trials("aaab", [[0.95, 0.05], [0.95, 0.05], [0.65, 0.35], [0.65, 0.35]], ["a", "b"])
    outside = trials("??", [[0.75, 0.25], [0.55, 0.45]], ["a", "b"]) + trials(
        "?", [[0.99, 0.01]], ["a", "b"], known=0
    )
    figures = measure(inside, outside)
    assert figures["calibration_error"] == pytest.approx((0.05 + 0.15) / 2)
    rows = {row.pop("threshold"): [*row.values()] for row in figures["thresholds"]}
    assert (rows[0], rows[0.7], rows[0.99]) == ([1, 3 / 4, 1 / 3], [1 / 2, 1, 2 / 3], [0, None, 1])


@given(st.lists(st.sampled_from("abc"), min_size=4), st.integers(2, 4), st.integers())
def test_folds_are_even_and_seeded(labels, n_folds, seed):
    folds = stratified_folds(labels, n_folds, seed).tolist()
    assert folds == stratified_folds(labels, n_folds, seed).tolist()
    for chosen in ("a", "b", "c", "abc"):
        sizes = Counter(fold for fold, label in zip(folds, labels, strict=True) if label in chosen)
        assert np.ptp([sizes[fold] for fold in range(n_folds)]) <= 1


def test_a_model_of_three_labels_has_no_roc_area_on_two():
    assert measure(trials("ab", [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]], ["a", "b", "c"]))["roc_area"] is None
