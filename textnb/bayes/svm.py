"""Training the refinement, with liblinear through scikit-learn."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from textnb.bayes.calibration import fit_weights
from textnb.bayes.matrix import KeyedMatrix, SparseRows, sparse
from textnb.bayes.refinement import Examples, Refinement
from textnb.bayes.scoring import cells_of
from textnb.bayes.tuning import HeldOut
from textnb.bayes.variants import concentration
from textnb.core.arrays import Bools, Floats, Ints, Keys, is_first, spans
from textnb.core.document import Label
from textnb.core.labels import Spellings

_COST = 2.0
# Smaller weights change no decision, and are most of the weights.
_NEGLIGIBLE = 0.01
# The weights of the naive Bayes score and of the margin, until held-out documents show better.
_BLEND = [0.4, 3.0]
_FOLDS = 5


def refine(
    examples: Examples, labels: list[Label], keys: Keys, held_out: HeldOut | None, scores: Floats
) -> tuple[Refinement, Floats]:
    """The refinement of a model with these keys, and its held-out `scores`, (documents, labels), blended."""
    matrix, columns, identities = _distinct(examples, labels, keys)
    blend = _BLEND
    if held_out:
        margins = np.zeros(scores.shape)
        # Each fold costs one more training, so there are only as many as it takes to keep most documents in.
        for tested in held_out.folds(math.ceil(_FOLDS * len(scores) / len(columns))):
            # The same text under another label would be tested against itself.
            rest = ~np.isin(identities, held_out.identities[tested])
            if len(np.unique(columns[rest])) > 1:
                margins[tested] = _train(matrix[rest], columns[rest], keys, labels).margins(
                    held_out.batch.select(tested)
                )
        blend = fit_weights([scores, margins], held_out.columns, _BLEND, 0.3)
        scores = blend[0] * scores + blend[1] * margins
    svm = _train(matrix, columns, keys, labels)
    weights = replace(svm.weights, values=(svm.weights.values * blend[1]).astype(np.float32))
    return replace(svm, bayes_weight=float(blend[0]), weights=weights, biases=svm.biases * blend[1]), scores


def _distinct(examples: Examples, labels: list[Label], keys: Keys) -> tuple["csr_array[Any]", Ints, Keys]:
    """Documents × features with one row for all copies, in an order that depends on them alone."""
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
    drawn = np.concatenate(examples.identities)
    order = np.lexsort((columns, drawn))
    first = (is_first(drawn[order]) | is_first(columns[order])).nonzero()[0]
    rows = order[first]
    matrix: csr_array[Any] = vstack(blocks, format="csr")[rows]
    return matrix, columns[rows], drawn[rows]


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
