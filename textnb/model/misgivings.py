"""What can be seen to be wrong with some names, with no true label to test them on."""

from collections.abc import Iterator, Mapping

import numpy as np

from textnb.bayes.batch import Batch
from textnb.core.document import Label
from textnb.errors import listed
from textnb.model.names import Names, normalised, unit_vectors

# With fewer texts, it is no news that a name drew none, and chance decides how alike two names look.
_FEWEST_TEXTS = 20
# Names say something if this share of the texts have a word of one, or if this share of the texts' variance
# lies along the average one. It is over 1.5% for topics and intents, and under 1% for codes and merchants.
_SHARING_WORDS, _ALONG_A_NAME = 0.1, 0.01
# A name is far from every text if its nearest few are less near than this, beside those of the usual name.
_FAR, _NEAREST = 0.75, 3
# Two names draw the same texts if their likeness to the texts is correlated this strongly.
_SAME = 0.9
_SHOWN = 5


def say_nothing(blend: Names, texts: Batch) -> bool:
    if texts.size < _FEWEST_TEXTS:
        return False
    if texts.vectors is None:
        return bool(blend.by_words(texts).any(axis=1).mean() < _SHARING_WORDS)
    points = unit_vectors(texts.vectors)
    along = (points @ normalised(blend.directions).T).var(axis=0).mean()
    return bool(along < _ALONG_A_NAME * points.var(axis=0).sum())


def misgivings(blend: Names, names: Batch, texts: Batch, drawn: Mapping[Label, int]) -> Iterator[str]:
    """Warnings on single names. `drawn` has how many texts each label has."""
    if texts.size < _FEWEST_TEXTS:
        return
    if names.vectors is None or texts.vectors is None:
        likeness = blend.by_words(texts)
        far = likeness.max(axis=0) <= 0
    else:
        likeness = unit_vectors(texts.vectors) @ unit_vectors(names.vectors).T
        nearest = np.sort(likeness, axis=0)[-_NEAREST:].mean(axis=0)
        far = nearest < _FAR * np.median(nearest)
    advice = "Describe it in the texts' own words, or leave it out."
    if empty := [label for label in blend.labels if not drawn.get(label)]:
        yield f"A name drew no texts: {listed(empty, _SHOWN)}. {advice}"
    if weak := [label for n, label in enumerate(blend.labels) if far[n] and drawn.get(label)]:
        yield f"A name drew no texts that are like it, only leftovers: {listed(weak, _SHOWN)}. {advice}"
    columns = normalised((likeness - likeness.mean(axis=0)).T)
    alike = np.triu(columns @ columns.T, 1)
    if pairs := sorted(np.argwhere(alike > _SAME).tolist(), key=lambda pair: -alike[*pair]):
        shown = "; ".join(f"{blend.labels[a]!r} and {blend.labels[b]!r}" for a, b in pairs[:_SHOWN])
        yield f"Two names drew the same texts: {shown}. Join them, or describe how they differ."
