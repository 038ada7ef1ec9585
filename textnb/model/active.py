"""Active learning: which documents are most worth labelling next."""

from collections.abc import Iterable

import numpy as np

from textnb.arrays import Bools, Floats, Ints, Keys, seeded_hashes
from textnb.batch import Batch
from textnb.features.keys import identities_of
from textnb.model.model import Model, Scores


def _sureness(scores: Scores) -> Floats:
    """(documents,): the best label's lead over the second."""
    # With one label, the second is most likely among the documents that are least like the first.
    if len(scores.labels) < 2:
        return scores.known
    second, best = np.partition(scores.probabilities, -2)[:, -2:].T
    margins: Floats = best - second
    return margins


def ranking(model: Model, batches: Iterable[Batch]) -> Ints:
    """The positions of all the documents, the least sure first.

    Last come those whose label would teach nothing new: repeats, the model's own, and those with no features.
    """
    sureness: list[Floats] = [np.zeros(0)]
    found: list[Keys] = [np.zeros(0, np.uint64)]
    for batch in batches:
        sureness.append(_sureness(model.score_batch(batch)))
        found.append(identities_of(batch))
    identities = np.concatenate(found)
    repeated: Bools = np.ones(len(identities), np.bool_)
    repeated[np.unique(identities, return_index=True)[1]] = False
    useless = repeated | np.array(model.holds(identities), np.bool_)
    # Ties go by chance, since a table is often sorted by topic or date.
    chance = seeded_hashes(identities, model.settings.seed)
    return np.lexsort((chance, np.concatenate(sureness), useless, identities == 0))
