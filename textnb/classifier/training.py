"""From labelled documents to a model: count in shards, add the shards, then tune."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from textnb.bayes.counts import Tally
from textnb.bayes.refinement import Examples
from textnb.bayes.table import Table
from textnb.bayes.tuning import tune
from textnb.classifier.model import Fitted, Model
from textnb.classifier.sample import Sample, held_out
from textnb.classifier.settings import Settings
from textnb.classifier.sums import Sums
from textnb.document import Document, Label
from textnb.errors import import_extra
from textnb.labels import check_label_count, plain_label
from textnb.tokens.features import batched
from textnb.tokens.vocabulary import Vocabulary

# Character 4-grams help texts of a sentence or two, and only slow longer ones down.
_FIRST_DOCUMENTS = 1000
_SHORT_TEXT = 300


def peek(documents: Iterable[Document], settings: Settings) -> tuple[bool, Iterator[Document]]:
    """Whether the first documents are short on average, where that matters, and then all the documents."""
    if settings.char_ngrams != "auto" or settings.mail or settings.textbook:
        return False, iter(documents)
    rest, first, length = iter(documents), [], 0
    for document in islice(rest, _FIRST_DOCUMENTS):
        first.append(document)
        # A few long texts should not decide for many short ones.
        length += min(len(document.text), 10 * _SHORT_TEXT)
        if length > _FIRST_DOCUMENTS * _SHORT_TEXT:
            break
    return length <= len(first) * _SHORT_TEXT, chain(first, rest)


@dataclass(frozen=True, eq=False)
class Shard:
    """What comes of a share of the documents. Shards add up to the same in any grouping."""

    sums: Sums
    sample: Sample
    # Every document, kept only for refinement.
    examples: Examples
    # The id of each label's first document.
    places: dict[Label, str]

    def __add__(self, other: "Shard") -> "Shard":
        places = self.places | other.places | self.places
        return Shard(
            self.sums + other.sums, self.sample + other.sample, self.examples + other.examples, places
        )


def check_extras(settings: Settings) -> None:
    """Fail before the counting, not after it."""
    if settings.refine:
        import_extra("sklearn", "sklearn", "Refining")


def count(documents: Iterable[Document], settings: Settings, short_texts: bool) -> Shard:
    featurizer = settings.featurizer(short_texts)
    tally, vocabulary, sample, examples = Tally(), Vocabulary(), Sample(settings.seed), Examples()
    numbers: dict[Label, int] = {}
    places: dict[Label, str] = {}
    identities, columns = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint16)]
    for group in batched(documents):
        labels = [plain_label(document.label) for document in group]
        for label, document in zip(labels, group, strict=True):
            if label not in numbers:
                numbers[label], places[label] = len(numbers), document.id
        check_label_count(len(numbers))
        batch = featurizer.batch(group, vocabulary)
        columns.append(np.array([numbers[label] for label in labels], np.uint16))
        identities.append(batch.identities())
        tally.add(batch.entry_keys | columns[-1].astype(np.uint64)[batch.documents])
        if settings.tunes:
            sample.offer(group, labels, identities[-1], batch.lengths())
        if settings.refine:
            examples.add(batch, labels, identities[-1])
    every_column = np.concatenate(columns)
    copies = Table.of_triples(np.concatenate(identities), every_column, np.ones(len(every_column), np.int32))
    sums = Sums(
        [*numbers], np.bincount(every_column), tally.table(), copies, words=vocabulary.words().joined()
    )
    return Shard(sums.tidied(), sample, examples, places)


def finish(shard: Shard, settings: Settings, short_texts: bool) -> Model:
    fitted = Fitted(settings, settings.featurizer(short_texts), settings.default_tuning())
    model = Model(fitted, shard.sums)
    if len(model.labels) < 2:
        return model
    if tested := held_out(model, shard.sample):
        fitted = replace(fitted, tuning=tune(*tested, settings.variants, settings.alpha, settings.prior))
    if settings.refine:
        from textnb.bayes.svm import refine

        refinement, tuning = refine(shard.examples, model.labels, model.counts, fitted.tuning, settings.seed)
        fitted = replace(fitted, refinement=refinement, tuning=tuning)
    model.fitted = fitted
    return model


def train(documents: Iterable[Document], settings: Settings) -> Model:
    check_extras(settings)
    short_texts, documents = peek(documents, settings)
    return finish(count(documents, settings, short_texts), settings, short_texts)
