"""Testing on the training documents themselves: by folds, online, and for labels that look wrong."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from textnb.bayes.decision import Rule
from textnb.bulk.pool import how_many, mapped
from textnb.core.arrays import Ints, dealt
from textnb.core.document import Document, Label
from textnb.core.labels import plain_label
from textnb.core.progress import Notice, Progress
from textnb.errors import CorpusError
from textnb.evaluation.metrics import Trial
from textnb.evaluation.mistakes import explained
from textnb.model.held_out import held_out_probabilities
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.training import peek, train

_CURVE_POINTS, _CURVE_FOLDS = 6, 5
# Once this many documents are tested, further folds would only take time.
_CURVE_TESTS = 2000


def shuffled(count: int, seed: int) -> Ints:
    """The numbers below `count`, in an order that is the same on every NumPy."""
    return np.random.RandomState(seed % 2**32).permutation(count)


def stratified_folds(labels: Sequence[Hashable], n_folds: int, seed: int) -> Ints:
    """Each item's fold. The folds' sizes differ by one at most, and so do their shares of a label."""
    if n_folds > len(labels):
        raise CorpusError(f"There are {len(labels):,} documents, too few for {n_folds} folds. Ask for fewer.")
    numbers: dict[Hashable, int] = {}
    columns = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    order = shuffled(len(labels), seed)
    return dealt(columns[order], n_folds)[order.argsort()]


class Trials(NamedTuple):
    labelled: list[Trial]
    out_of_scope: list[Trial]


def size_of(documents: Sequence[Document]) -> int:
    return sum(len(document.text) for document in documents)


class Test(NamedTuple):
    """What to test models of our own on, and how."""

    documents: Sequence[Document]
    out_of_scope: Sequence[Document]
    settings: Settings
    rule: Rule
    # Whether to find the words behind the mistakes.
    explaining: bool = False

    def trials(self, model: Model, documents: Sequence[Document]) -> list[Trial]:
        rule, trials = self.rule.among(model.labels), list[Trial]()
        for group in model.batches(documents):
            predictions = model.score(group).decide(rule, taught=False)
            trials += map(Trial.of, map(Document.excerpt, group), predictions)
        return explained(model, documents, trials) if self.explaining else trials


def by_folds(test: Test, n_folds: int, progress: Progress, jobs: int | None) -> Trials:
    """Test each fold on a model of the others. The out-of-scope documents are dealt out among the folds."""
    folds = stratified_folds([document.label for document in test.documents], n_folds, test.settings.seed)
    # An encoder uses every core by itself, and in one process it encodes a text once for all the folds.
    workers = 1 if test.settings.encoder else how_many(jobs, size_of(test.documents) * n_folds)
    trials = Trials([], [])
    for fold in mapped(partial(_test_fold, test, folds), range(n_folds), workers, progress):
        trials.labelled.extend(fold.labelled)
        trials.out_of_scope.extend(fold.out_of_scope)
    return trials


def _test_fold(test: Test, folds: Ints, fold: int, progress: Progress) -> Trials:
    model = train((test.documents[n] for n in (folds != fold).nonzero()[0]), test.settings)
    tested = [test.documents[n] for n in (folds == fold).nonzero()[0]]
    progress.advance(size_of(tested))
    return Trials(test.trials(model, tested), test.trials(model, test.out_of_scope[fold :: folds.max() + 1]))


def online(test: Test, progress: Progress) -> Trials:
    """Classify each document, then learn it. The out-of-scope documents meet the final model."""
    documents = test.documents
    labels = [document.label for document in documents]
    if len([*groupby(labels)]) == len(set(labels)) > 1:
        progress.tell(Notice("info", "The documents come label by label, so they are shuffled first."))
        documents = [documents[n] for n in shuffled(len(documents), test.settings.seed)]
    shared, trials = SharedModel(peek(documents, test.settings)[0]), list[Trial]()
    for number, document in enumerate(documents, 1):
        trials += test.trials(shared.current(), [document])
        shared.learn([document], document.label)
        if number % 100 == 0:
            progress.advance(size_of(documents[number - 100 : number]))
    return Trials(trials, test.trials(shared.current(), test.out_of_scope))


class CurvePoint(NamedTuple):
    """Models that were each trained on so many documents got `right` of `tested` others right."""

    documents: int
    right: int
    tested: int


def learning_curve(documents: Sequence[Document], settings: Settings, progress: Progress) -> list[CurvePoint]:
    """Accuracy by folds, with all the documents of the other folds, half of them, a quarter, and so on."""
    folds = stratified_folds([document.label for document in documents], _CURVE_FOLDS, settings.seed)
    # Another seed, since the folds' own order takes a label's documents from each fold in turn.
    order = shuffled(len(documents), settings.seed + 1)
    most = len(documents) - int((folds == 0).sum())
    right = dict.fromkeys((most >> n for n in reversed(range(_CURVE_POINTS)) if most >> n >= 4), 0)
    test, total = Test(documents, (), settings, Rule()), 0
    n_folds = min(math.ceil(_CURVE_TESTS * _CURVE_FOLDS / len(documents)), _CURVE_FOLDS)
    for fold in range(n_folds):
        others = [documents[n] for n in order if folds[n] != fold]
        tested = [documents[n] for n in order if folds[n] == fold]
        for size in right:
            trials = test.trials(train(others[:size], settings), tested)
            right[size] += sum(trial.best == trial.document.label for trial in trials)
        total += len(tested)
        progress.advance(size_of(documents) // n_folds)
    return [CurvePoint(size, hits, total) for size, hits in right.items()]


class Suspect(NamedTuple):
    document: Document
    # What a model of all the other documents would call it, and how probable it finds the given label.
    suggested: Label | None
    probability: float | None
    # The first document that reads the same and has another label.
    twin: Document | None = None
    # How many documents read the same and have this label. `document` is the first.
    copies: int = 1


def audit(model: Model, documents: Sequence[Document]) -> list[Suspect]:
    """A model's documents that the rest would label otherwise, or have a twin, the least believable first."""
    if len(model.labels) < 2:
        raise CorpusError("An audit needs documents of at least two labels. Check the corpus.")
    judged: list[Suspect] = []
    identities: list[int] = []
    for group in model.batches(documents):
        in_group, rows = held_out_probabilities(model, group)
        identities += in_group.tolist()
        for document, row in zip(group, rows, strict=True):
            own = model.labels.index(plain_label(document.label))
            verdict = (None, None) if row is None else (model.labels[row.argmax()], float(row[own]))
            judged.append(Suspect(document, *verdict))

    firsts: dict[int, dict[object, Document]] = defaultdict(dict)
    for identity, document in zip(identities, documents, strict=True):
        firsts[identity].setdefault(document.label, document)
    copies = Counter(zip(identities, (document.label for document in documents), strict=True))
    suspects = []
    for identity, suspect in zip(identities, judged, strict=True):
        label = suspect.document.label
        twin = next((other for other in firsts[identity].values() if other.label != label), None)
        # Taking the count out leaves none for the later copies.
        if (count := copies.pop((identity, label), 0)) and (twin or suspect.suggested not in (None, label)):
            suspects.append(suspect._replace(twin=twin, copies=count))
    return sorted(suspects, key=lambda suspect: suspect.probability or 0)


class Study(NamedTuple):
    """What models of the corpus itself say of it, or of a sample of it."""

    documents: int
    curve: Sequence[CurvePoint]
    suspects: Sequence[Suspect]


class Evaluation(NamedTuple):
    """The trials, and what else a report shows."""

    trials: Sequence[Trial]
    out_of_scope: Sequence[Trial] = ()
    settings: Mapping[str, Any] = {}
    warnings: Sequence[str] = ()
    # How many documents a saved model has learned.
    trained_on: int | None = None
    study: Study | None = None
