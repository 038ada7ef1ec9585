"""From labelled documents to a model: count in shards, add the shards, then tune."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from textnb.arrays import Floats, Ints, Keys, seeded_hashes
from textnb.bayes.counts import CellCounter, Counts
from textnb.bayes.matrix import KeyedMatrix
from textnb.bayes.refinement import Examples
from textnb.bayes.scoring import Evidence
from textnb.bayes.tuning import affordable, can_leave_out, held_out_scores, leave_out, tune
from textnb.decision import softmax
from textnb.document import Document, Label, batched
from textnb.errors import import_extra
from textnb.features.keys import identities_of
from textnb.features.words import Words
from textnb.labels import Spellings, check_label_count, plain_label, sorted_labels
from textnb.model.model import Model
from textnb.model.state import Ledger, State
from textnb.model.vocabulary import Vocabulary, spellings_of
from textnb.settings import Settings

_DOCUMENTS = 10_000
_FEATURES = 600_000
# A longer text would crowd out too many others.
_MOST_FEATURES, _MOST_CHARACTERS = _FEATURES // 20, 1_000_000
# Character 4-grams help texts of a sentence or two, and only slow longer ones down.
_FIRST_DOCUMENTS = 1000
_SHORT_TEXT = 300


class _Drawn(NamedTuple):
    document: Document
    features: int


class Sample:
    """A uniform sample: the distinct documents with the smallest seeded hashes."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._drawn: dict[tuple[int, Label], _Drawn] = {}
        self._features = 0
        # The smallest hash that is known not to fit.
        self._cutoff = 2**64 - 1

    def __add__(self, other: "Sample") -> "Sample":
        both = Sample(self._seed)
        both._drawn, both._cutoff = self._drawn | other._drawn, min(self._cutoff, other._cutoff)
        both._trim()
        return both

    def offer(
        self, documents: Sequence[Document], labels: Sequence[Label], identities: Keys, lengths: Ints
    ) -> None:
        drawn = seeded_hashes(identities, self._seed)
        for n in ((drawn < self._cutoff) & (lengths > 0) & (lengths <= _MOST_FEATURES)).nonzero()[0].tolist():
            if len(documents[n].text) <= _MOST_CHARACTERS:
                self._drawn[int(drawn[n]), labels[n]] = _Drawn(documents[n], int(lengths[n]))
                self._features += int(lengths[n])
        if len(self._drawn) > 2 * _DOCUMENTS or self._features > 2 * _FEATURES:
            self._trim()

    def documents(self) -> list[tuple[Document, Label]]:
        """In the order of their hashes, so that any first few are a fair sample too."""
        self._trim()
        return [(drawn.document, label) for (_, label), drawn in self._drawn.items()]

    def _trim(self) -> None:
        ranked = sorted(self._drawn.items(), key=lambda item: (item[0][0], str(item[0][1])))
        features = np.cumsum([drawn.features for _, drawn in ranked])
        fitting = min(int(features.searchsorted(_FEATURES, side="right")), _DOCUMENTS)
        if fitting < len(ranked):
            self._cutoff = min(self._cutoff, ranked[fitting][0][0])
        self._drawn = {key: drawn for key, drawn in ranked if key[0] < self._cutoff}
        self._features = sum(drawn.features for drawn in self._drawn.values())


def held_out(model: Model, sample: Sample) -> tuple[Evidence, Ints] | None:
    """The leave-one-out evidence on as much of the sample as is cheap, and its labels' columns."""
    drawn = sample.documents()
    if not drawn:
        return None
    spellings = Spellings(model.labels)
    columns = np.array([model.state.columns[spellings[label]] for _, label in drawn])
    batch = model.featurizer.batch([document for document, _ in drawn])
    copies = model.state.copies.look_up(identities_of(batch), columns)
    chosen = affordable(model.counts, batch, columns, copies)
    if not chosen.any():
        return None
    return leave_out(model.counts, batch.select(chosen), columns[chosen], copies[chosen]), columns[chosen]


def held_out_probabilities(model: Model, documents: Sequence[Document]) -> tuple[Keys, list[Floats | None]]:
    """Each training document's identity, and its probabilities, (labels,), from a model of the others."""
    batch = model.featurizer.batch(documents)
    identities = identities_of(batch)
    columns = np.array([model.state.columns[plain_label(document.label)] for document in documents])
    copies = model.state.copies.look_up(identities, columns)
    possible = can_leave_out(model.counts, columns, copies) & (batch.lengths() > 0)
    scores = held_out_scores(
        model.counts, batch.select(possible), columns[possible], copies[possible], model.tuning
    )
    rows = iter(softmax(scores[:, model.columns]))
    return identities, [next(rows) if has_row else None for has_row in possible]


def peek(documents: Iterable[Document], settings: Settings) -> tuple[Model, Iterator[Document]]:
    """An empty model whose features suit the length of the first documents, and then all the documents."""
    if settings.char_ngrams != "auto" or settings.mail or settings.textbook:
        return Model.empty(settings), iter(documents)
    rest, first, length = iter(documents), [], 0
    for document in islice(rest, _FIRST_DOCUMENTS):
        first.append(document)
        # A few long texts should not decide for many short ones.
        length += min(len(document.text), 10 * _SHORT_TEXT)
        if length > _FIRST_DOCUMENTS * _SHORT_TEXT:
            break
    return Model.empty(settings, length <= len(first) * _SHORT_TEXT), chain(first, rest)


@dataclass(frozen=True, eq=False)
class Shard:
    """What comes of a share of the documents. Shards add up to the same in any grouping."""

    state: State
    sample: Sample
    # Every document, kept only for refinement.
    examples: Examples
    # The id of each label's first document.
    places: dict[Label, str]

    def __add__(self, other: "Shard") -> "Shard":
        places = self.places | other.places | self.places
        return Shard(
            self.state + other.state, self.sample + other.sample, self.examples + other.examples, places
        )


def check_extras(settings: Settings) -> None:
    """Fail before the counting, not after it."""
    if settings.refine:
        import_extra("sklearn", "sklearn", "Refining")


def count(documents: Iterable[Document], model: Model) -> Shard:
    """The documents' counts, in the features of `model`."""
    settings = model.settings
    counter, vocabulary, sample, examples = CellCounter(), Vocabulary(), Sample(settings.seed), Examples()
    spellings = Spellings()
    numbers: dict[Label, int] = {}
    places: dict[Label, str] = {}
    identities, columns = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint16)]
    for group in batched(documents):
        labels = [spellings[plain_label(document.label)] for document in group]
        for label, document in zip(labels, group, strict=True):
            if label not in numbers:
                numbers[label], places[label] = len(numbers), document.id
        check_label_count(len(numbers))
        found: list[Words] = []
        batch = model.featurizer.batch(group, found)
        vocabulary = vocabulary.plus(spellings_of(found), np.zeros(0, np.int64))
        columns.append(np.array([numbers[label] for label in labels], np.uint16))
        identities.append(identities_of(batch))
        counter.add(batch.entry_keys | columns[-1].astype(np.uint64)[batch.documents])
        if settings.tunes:
            sample.offer(group, labels, identities[-1], batch.lengths())
        if settings.refine:
            examples += Examples([batch], labels, identities[-1:])
    every_column = np.concatenate(columns)
    copies = KeyedMatrix.of_triples(
        np.concatenate(identities), every_column, np.ones(len(every_column), np.int32)
    )
    counts = Counts(counter.matrix(), np.bincount(every_column))
    sorted_labels(numbers)
    state = State([*numbers], counts, Ledger(copies), words=vocabulary.among(None))
    return Shard(state.in_order(), sample, examples, places)


def finish(shard: Shard, empty: Model) -> Model:
    """The model of a shard that holds all the documents: tuned, and with its blends."""
    model, settings = replace(empty, state=shard.state.in_order()), empty.settings
    if len(model.labels) < 2:
        return model
    if tested := held_out(model, shard.sample):
        model = replace(model, tuning=tune(*tested, settings.variants, settings.alpha, settings.prior))
    if settings.refine:
        from textnb.bayes.svm import refine

        refinement, tuning = refine(shard.examples, model.labels, model.counts, model.tuning, settings.seed)
        model = replace(model, blends={"refinement": refinement}, tuning=tuning)
    return model


def train(documents: Iterable[Document], settings: Settings) -> Model:
    check_extras(settings)
    empty, documents = peek(documents, settings)
    return finish(count(documents, empty), empty)
