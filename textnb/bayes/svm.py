"""Training the refinement, with liblinear through scikit-learn."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from textnb.arrays import Bools, Floats, Ints, Keys, is_first, seeded_hashes, spans
from textnb.batch import Batch
from textnb.bayes.calibration import fit_shift
from textnb.bayes.counts import Counts
from textnb.bayes.matrix import KeyedMatrix, SparseRows, sparse
from textnb.bayes.refinement import Examples, Refinement
from textnb.bayes.scoring import cells_of
from textnb.bayes.tuning import Tuning, held_out_scores
from textnb.bayes.variants import concentration
from textnb.document import Label
from textnb.labels import Spellings

_COST = 2.0
# Smaller weights change no decision, and are most of the weights.
_NEGLIGIBLE = 0.01
# The weights of the naive Bayes score and of the margin, until held-out documents show better.
_BLEND = np.array([0.4, 3.0])
_FOLDS = 5
# Folds are held out until this many documents have been, since each costs one more training.
_ENOUGH_HELD_OUT = 2000
_MOST_HELD_OUT = 5000


def refine(
    examples: Examples, labels: list[Label], counts: Counts, tuning: Tuning, seed: int
) -> tuple[Refinement, Tuning]:
    """The refinement for a newly counted model, and its tuning with the blend's accuracy."""
    keys = counts.matrix().keys
    matrix, columns, copies, identities = _distinct(examples, labels, keys, seed)
    # The rows are in random order, so consecutive ones make a fold. Each label is dealt round.
    folds = np.empty(len(columns), np.int64)
    folds[columns.argsort(kind="stable")] = np.arange(len(columns)) % _FOLDS
    # The same text under another label would be tested against itself.
    folds = folds[np.maximum.accumulate(np.where(is_first(identities), np.arange(len(folds)), 0))]

    bayes, margins = [], []
    answers: list[Ints] = []
    for fold in range(_FOLDS):
        rest = folds != fold
        tested = (~rest & (np.bincount(columns[rest], minlength=len(labels)) > 0)[columns]).nonzero()[0]
        tested = tested[:_MOST_HELD_OUT]
        if len(tested) and len(np.unique(columns[rest])) > 1 and sum(map(len, answers)) < _ENOUGH_HELD_OUT:
            batch = Batch.of([keys[matrix.indices[matrix.indptr[n] : matrix.indptr[n + 1]]] for n in tested])
            bayes.append(held_out_scores(counts, batch, columns[tested], copies[tested], tuning))
            margins.append(_train(matrix[rest], columns[rest], keys, labels).margins(batch))
            answers.append(columns[tested])

    blend = _BLEND
    if answers:
        stages, truth = [np.concatenate(bayes), np.concatenate(margins)], np.concatenate(answers)
        blend = _fit_blend(stages, truth)
        right = (blend[0] * stages[0] + blend[1] * stages[1]).argmax(axis=1) == truth
        tuning = tuning._replace(accuracy=float(right.mean()), sample=len(truth))
    svm = _train(matrix, columns, keys, labels)
    weights = replace(svm.weights, values=(svm.weights.values * blend[1]).astype(np.float32))
    return replace(svm, bayes_weight=float(blend[0]), weights=weights, biases=svm.biases * blend[1]), tuning


def _distinct(
    examples: Examples, labels: list[Label], keys: Keys, seed: int
) -> tuple["csr_array[Any]", Ints, Ints, Keys]:
    """Documents × features with one row for all copies, in an order that depends on the seed alone."""
    blocks = []
    for batch in examples.batches:
        block = sparse(
            np.ones(len(batch.documents), np.int8), batch.documents, batch.bounds, batch.size
        ).T.tocsr()
        blocks.append(
            sparse(block.data, keys.searchsorted(batch.keys)[block.indices], block.indptr, len(keys))
        )
    column_of = {label: n for n, label in enumerate(labels)}
    spellings = Spellings(labels)
    columns = np.array([column_of[spellings[label]] for label in examples.labels])
    drawn = seeded_hashes(np.concatenate(examples.identities), seed)
    order = np.lexsort((columns, drawn))
    first = (is_first(drawn[order]) | is_first(columns[order])).nonzero()[0]
    rows = order[first]
    matrix: csr_array[Any] = vstack(blocks, format="csr")[rows]
    return matrix, columns[rows], spans(np.append(first, len(order))), drawn[rows]


def _train(matrix: "csr_array[Any]", columns: Ints, keys: Keys, labels: list[Label]) -> Refinement:
    """One SVM for each label against the rest, on features weighted by how well they tell labels apart."""
    ones = np.ones(len(columns), np.int32)
    by_label = (matrix.T @ sparse(ones, columns, np.arange(len(columns) + 1), len(labels))).tocsr()
    rows = SparseRows(spans(by_label.indptr), by_label.indices, by_label.data)
    documents = np.bincount(columns, minlength=len(labels))
    importances = concentration(cells_of(rows, documents[rows.labels], len(columns), len(labels)))

    values = importances[matrix.indices]
    owners = np.arange(len(columns)).repeat(spans(matrix.indptr))
    values /= np.sqrt(np.bincount(owners, values**2))[owners]
    vectors = sparse(values, matrix.indices, matrix.indptr, len(keys))

    cells, weights, biases = [np.zeros(0, np.uint64)], [np.zeros(0)], np.full(len(labels), -1.0)
    for label in documents.nonzero()[0].tolist() if len(keys) else []:
        if len(labels) > 2 or label == 0:
            coefficients, bias = _one_against_rest(vectors, columns == label)
        else:  # The second of two labels is the first's mirror image.
            coefficients, bias = -coefficients, -bias
        kept = (np.abs(coefficients) > _NEGLIGIBLE).nonzero()[0]
        cells.append(keys[kept] | np.uint64(label))
        weights.append(coefficients[kept] * importances[kept])
        biases[label] = bias
    order = np.concatenate(cells).argsort(kind="stable")
    table = KeyedMatrix.of_cells(np.concatenate(cells)[order], np.concatenate(weights)[order])
    shared = rows.lengths > 1
    return Refinement(labels, 1.0, table, biases, keys[shared], importances[shared].astype(np.float32))


def _one_against_rest(vectors: "csr_array[Any]", chosen: Bools) -> tuple[Floats, float]:
    svm = LinearSVC(C=_COST, dual=True, tol=0.1, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(vectors, chosen)
    return svm.coef_[0], float(svm.intercept_[0])


def _fit_blend(stages: Sequence[Floats], answers: Ints) -> Floats:
    """The weights under which the blend best predicts held-out labels, which calibrates it too."""

    def model(shift: Floats) -> tuple[Floats, Sequence[Floats]]:
        parts = [weight * stage for weight, stage in zip(_BLEND * np.exp(shift), stages, strict=True)]
        return parts[0] + parts[1], parts

    blend: Floats = _BLEND * np.exp(fit_shift(model, answers, spreads=(0.3, 0.3), bounds=[(-5, 3)] * 2))
    return blend
