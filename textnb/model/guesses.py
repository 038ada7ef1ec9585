"""Taking back what self-training guessed: a guess is no evidence for itself, and yields to a true label."""

from collections.abc import Iterator

import numpy as np

from textnb.bayes.batch import Batch
from textnb.bayes.matrix import bounds_of
from textnb.core.arrays import Bools, Entries, Ints, Keys, ranges
from textnb.features.keys import identities_of
from textnb.model.state import Delta, State


def without_guess(state: State, batch: Batch) -> State:
    """The state less its guess of the batch's one document, if it made any."""
    if not state.guessed:
        return state
    identities = identities_of(batch)
    for column, copies in state.guessed.get(int(identities[0])).items():
        # Without its last document the label would be gone.
        if copies < state.features.documents[column]:
            state = state.plus(_taking_back(state, batch, column, copies))
    return state


def _taking_back(state: State, batch: Batch, column: int, copies: int) -> Delta:
    def under_label(keys: Keys, values: Ints) -> Entries:
        return Entries(keys, np.zeros(len(keys), np.int64), -values)

    identities = identities_of(batch)
    # A prune may have dropped some of its features.
    rows = state.features.rows(batch.keys)
    own = rows.labels == column
    parts = {
        "features": under_label(batch.keys[rows.owners()[own]], np.minimum(rows.values[own], copies)),
        "guessed": under_label(identities, np.array([copies])),
    }
    if (vector := state.vectors.of(int(identities[0])).get(column)) is not None:
        parts["vectors"] = under_label(identities, (vector * copies // vector[-1])[None])
    return Delta([state.names[column]], parts)


def guesses_of(state: State, batch: Batch) -> tuple[Ints, Ints, Ints]:
    """For each document: how many labels it was guessed to have, and the first one's column and copies."""
    rows = [*map(state.guessed.get, identities_of(batch).tolist())]
    columns, copies = np.array([next(iter(row.items()), (0, 0)) for row in rows], np.int64).reshape(-1, 2).T
    return np.array([*map(len, rows)], np.int64), columns, copies


def singly(batch: Batch, chosen: Bools) -> Iterator[Batch]:
    """A batch of one for each chosen document."""
    if chosen.any():
        keys, bounds = batch.entry_keys[batch.documents.argsort(kind="stable")], bounds_of(batch.lengths())
        for n in chosen.nonzero()[0]:
            vectors = None if batch.vectors is None else batch.vectors[n : n + 1]
            yield Batch(keys[bounds[n] : bounds[n + 1]], 1, vectors)


def guess_removal(state: State, identities: Keys) -> Delta | None:
    """The delta that takes back the guesses of these texts, as far as their features were kept."""
    if not state.guessed:
        return None
    owners, _, features = state.guessed_features.among(identities).entries()
    guesses = state.guessed.entries()
    kept = np.isin(guesses.keys, owners)
    keys, columns, copies = guesses.keys[kept], guesses.labels[kept], guesses.values[kept]
    if not len(keys):
        return None
    used, labels = np.unique(columns, return_inverse=True)
    starts = owners.searchsorted(keys)
    lengths = owners.searchsorted(keys, "right") - starts
    parts = {
        "guessed": Entries(keys, labels, -copies),
        "features": Entries(
            features[ranges(starts, lengths)], labels.repeat(lengths), -copies.repeat(lengths)
        ),
    }
    if len(state.vectors.entries().keys):
        parts["vectors"] = state.vectors.of_copies(Entries(keys, columns, -copies))._replace(labels=labels)
    return Delta([state.names[n] for n in used.tolist()], parts, forgets=True)
