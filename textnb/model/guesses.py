"""Scoring a text that self-training counted, as if it had not: a guess is no evidence for itself."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from textnb.arrays import Bools, Entries, Floats, Ints, Keys
from textnb.batch import Batch
from textnb.bayes.matrix import bounds_of
from textnb.bayes.tuning import can_leave_out, held_out_scores
from textnb.features.keys import identities_of
from textnb.model.state import Delta

if TYPE_CHECKING:
    from textnb.model.model import Model


def without_guess(model: "Model", batch: Batch) -> "Model":
    """The model less its guess of the batch's one document, if it made any."""
    if not model.state.guessed:
        return model
    identities = identities_of(batch)
    for column, copies in model.state.guessed.get(int(identities[0])).items():
        # Without its last document the label would be gone.
        if copies < model.counts.documents[column]:
            model = model.plus(_taking_back(model, batch, column, copies))
    return model


def _taking_back(model: "Model", batch: Batch, column: int, copies: int) -> Delta:
    def under_label(keys: Keys, values: Ints) -> Entries:
        return Entries(keys, np.zeros(len(keys), np.int64), -values)

    identities = identities_of(batch)
    # A prune may have dropped some of its features.
    rows = model.counts.rows(batch.keys)
    own = rows.labels == column
    parts = {
        "features": under_label(batch.keys[rows.owners()[own]], np.minimum(rows.values[own], copies)),
        "guessed": under_label(identities, np.array([copies])),
    }
    if (vector := model.state.vectors.of(int(identities[0])).get(column)) is not None:
        parts["vectors"] = under_label(identities, (vector * copies // vector[-1])[None])
    return Delta([model.state.names[column]], parts)


def scores_without_guesses(model: "Model", batch: Batch) -> tuple[Floats, Floats, Floats | None]:
    """Each document's log scores, known features and familiarity, as `without_guess` would give them."""
    guesses = [*map(model.state.guessed.get, identities_of(batch).tolist())]
    n_guesses = np.array([*map(len, guesses)], np.int64)
    columns, copies = (
        np.array([next(iter(row.items()), (0, 0)) for row in guesses], np.int64).reshape(-1, 2).T
    )
    scores, known = model.own_scores(batch)

    # The arithmetic of tuning leaves many out at once, but knows nothing of vectors, stages or a prune.
    plain = not (model.featurizer.encoder or model.mail or len(model.sealed))
    at_once = (n_guesses == 1) & plain
    at_once[at_once] = can_leave_out(model.counts, columns[at_once], copies[at_once])
    if at_once.any():
        some = batch.select(at_once), columns[at_once], copies[at_once]
        left_out, known[at_once] = held_out_scores(model.counts, *some, model.tuning)
        scores[at_once] = left_out[:, model.columns]
    scores, familiarity = model.blended(scores, batch), model.familiarity(batch)

    singly = (n_guesses > 0) & ~at_once
    for n, one in zip(singly.nonzero()[0], _each(batch, singly), strict=True):
        rest = without_guess(model, one)
        scores[n : n + 1], known[n : n + 1] = rest.log_scores(one)
        if familiarity is not None:
            familiarity[n : n + 1] = rest.familiarity(one)
    return scores, known, familiarity


def _each(batch: Batch, chosen: Bools) -> Iterator[Batch]:
    """A batch of one for each chosen document."""
    if chosen.any():
        keys, bounds = batch.entry_keys[batch.documents.argsort(kind="stable")], bounds_of(batch.lengths())
        for n in chosen.nonzero()[0]:
            vectors = None if batch.vectors is None else batch.vectors[n : n + 1]
            yield Batch(keys[bounds[n] : bounds[n + 1]], 1, vectors)
