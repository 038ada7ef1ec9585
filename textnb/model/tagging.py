"""Tuning a model that gives a document any number of labels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from textnb.bayes.one_against_rest import best_threshold, f1_scores, fit_coefficients, fit_logistic, logistic
from textnb.bayes.scoring import gather
from textnb.core.arrays import Entries
from textnb.core.document import Document, Label
from textnb.model.gaussians import Gaussians
from textnb.model.held_out import held_out_of
from textnb.model.model import Model
from textnb.model.state import Delta
from textnb.model.strategies import tag_regressors

# The most held-out scores, documents times labels, to fit on.
_MOST_SCORES = 300_000
# Fewer would choose by chance.
_FEWEST_DOCUMENTS = 10


def tuned_for_tags(model: Model, drawn: Sequence[tuple[Document, tuple[Label, ...]]]) -> Model:
    """With coefficients, a threshold and an estimate of micro F1, from folds of the sample."""
    drawn = drawn[: _MOST_SCORES // max(len(model.labels), 1)]
    # The same text under other labels would be tested against itself.
    first = dict(zip(model.identities([d for d, _ in drawn])[::-1], drawn[::-1], strict=True))
    if len(first) < _FEWEST_DOCUMENTS or not model.labels:
        return model
    held_out = held_out_of(model, [*first.values()][::-1])
    copies = np.zeros((len(first), len(model.state.names)), np.int64)
    for row, identity in zip(copies, held_out.identities.tolist(), strict=True):
        by_column = model.state.copies.get(identity)
        row[[*by_column]] = [*by_column.values()]
    truth = 2 * copies[:, :-1] >= copies[:, -1:]
    inputs, likelihoods = np.zeros((*truth.shape, 4)), np.zeros(truth.shape)
    gaussians = cast(Gaussians | None, model.blends.get("encoder"))
    # Each fold is at most a tenth of the corpus.
    for tested in held_out.folds(max(math.ceil(10 * len(first) / model.state.n_documents()), 2)):
        fold, (documents, columns) = held_out.select(tested), copies[tested].nonzero()
        steps = Entries(documents.astype(np.uint64), columns, -copies[tested][documents, columns])
        rest = model.plus(Delta.counting(model.state.names, fold.batch, fold.identities, steps, "copies"))
        cells = tested.nonzero()[0][:, None], rest.columns
        inputs[cells] = tag_regressors(rest.state, gather(rest.counts, fold.batch))
        if gaussians:
            likelihoods[cells] = gaussians.fitted(model.state, fold.identities).likelihoods(
                fold.batch, rest.state
            )
    shared, by_label = fit_coefficients(inputs, truth)
    logits = (inputs * by_label).sum(axis=-1)
    coefficients = dict(zip(model.state.names, [*by_label.tolist(), shared.tolist()], strict=True))
    if gaussians:
        stages = np.stack([logits, likelihoods, inputs[:, :, -1]], axis=-1)
        weights = fit_logistic(stages.reshape(1, -1, 3), truth.reshape(1, -1), (1, 0, 0), 3)[0]
        model, logits = (
            replace(model, blends={"encoder": replace(gaussians, weights=weights.tolist())}),
            stages @ weights,
        )
    # A label that its fold lacked could not be found.
    probabilities = logistic(logits) * inputs[:, :, -1]
    threshold = best_threshold(probabilities, truth)
    micro = f1_scores(probabilities >= threshold, truth)[0]
    return replace(
        model,
        tuning=model.tuning._replace(
            accuracy=micro, sample=len(truth), threshold=threshold, logistic=coefficients
        ),
    )
