"""What changes a trained model: learning and forgetting, by the ledger; merging; and pruning."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Literal

import numpy as np

from textnb.arrays import Entries, Ints, Keys, find, mix
from textnb.batch import Batch
from textnb.bayes.counts import Counts
from textnb.document import Document, Label
from textnb.errors import ArgumentError, ModelError
from textnb.features.keys import identities_of, salt
from textnb.features.words import Words
from textnb.labels import spelled_as
from textnb.model.model import Model
from textnb.model.state import Delta, Ledger, State
from textnb.model.vocabulary import spellings_of

Outcome = Literal["new", "known", "moved"]


def plan_lesson(
    model: Model, documents: Sequence[Document], label: Label | None
) -> tuple[Delta | None, list[Outcome]]:
    """The delta that puts every copy of each document under `label`, or under none.

    A document that the ledger lacks is "new". The delta is None if there is nothing to do.
    """
    found: list[Words] = []
    batch, state = model.featurizer.batch(documents, found), model.state
    label = None if label is None else spelled_as(state.columns, label)
    identities = identities_of(batch)
    sealed = find(model.sealed, identities)[1]
    numbers: dict[Label, int] = {}
    steps = []
    outcomes: list[Outcome] = []
    done = set()
    for document, identity in enumerate(identities.tolist()):
        if identity in done:
            outcomes.append("new" if label is None else "known")
            continue
        done.add(identity)
        copies, taught = (
            {state.names[column]: number for column, number in ledger.get(identity).items()}
            for ledger in (state.copies, state.taught)
        )
        wanted = {} if label is None else {label: sum(copies.values()) or 1}
        outcomes.append("new" if not copies else "known" if copies == wanted else "moved")
        if sealed[document] and label is None and not copies:
            raise ModelError(
                f"{documents[document].id or 'This text'} was learned before the model was pruned, and can "
                "no longer be subtracted. Train again without it."
            )
        if sealed[document] and label in _sealed_labels(model, documents[document], identity):
            wanted = {label: copies.get(label, 0)}
            outcomes[-1] = "moved" if copies.keys() - wanted else "known"
        for name in copies | taught | wanted:
            # Texts with no features all have the identity 0, and teaching one must not label the rest.
            step = (
                (name == label and identity != 0) - taught.get(name, 0),
                wanted.get(name, 0) - copies.get(name, 0),
            )
            if any(step):
                steps.append((document, numbers.setdefault(name, len(numbers)), *step))
    if not steps:
        return None, outcomes
    owners, labels, more_taught, more_copies = np.array(steps).T
    more = np.zeros((batch.size, len(numbers)), np.int64)
    more[owners, labels] = more_copies
    parts = {
        "features": _counts(batch, more),
        "copies": Entries(identities[owners], labels, more_copies),
        "taught": Entries(identities[owners], labels, more_taught),
        "words": spellings_of(found if label is not None and "new" in outcomes else []),
    }
    return Delta([*numbers], parts, forgets=label is None), outcomes


def _counts(batch: Batch, copies: Ints) -> Entries:
    """The counts that come with so many more copies, (documents, labels)."""
    keys, counts = [], []
    for by_document in copies.T:
        by_feature = np.add.reduceat(by_document[batch.documents], batch.bounds[:-1])
        changed = by_feature.nonzero()[0]
        keys.append(batch.keys[changed])
        counts.append(by_feature[changed])
    labels = np.arange(len(keys)).repeat([*map(len, keys)])
    return Entries(np.concatenate(keys), labels, np.concatenate(counts))


def _seals(identities: Keys, labels: Sequence[Label]) -> Keys:
    """A hash of each (document, label) pair. A pruned model keeps these among its sealed identities."""
    return mix(identities + np.array([salt(repr(label)) for label in labels], np.uint64))


def _sealed_labels(model: Model, document: Document, identity: int) -> list[Label]:
    """Those under which a document was counted before a prune."""
    found = find(model.sealed, _seals(np.array([identity], np.uint64), model.labels))[1].nonzero()[0]
    # Release 1 sealed no labels. That of a training document is nearly always its most probable one.
    return [
        model.labels[n] for n in (found if len(found) else model.score([document]).probabilities.argmax(1))
    ]


def with_taught(model: Model, old: Model) -> Model:
    """A model that was trained afresh, with the labels that `learn` gave documents in an old one."""
    identities, columns, _ = old.state.taught.entries()
    numbers = np.array([model.state.columns.get(name, -1) for name in old.state.names], np.int64)[columns]
    kept = numbers >= 0
    entries = Entries(identities[kept], numbers[kept], np.ones(kept.sum(), np.int64))
    taught = Ledger().plus(entries, model.counts.documents)
    return replace(model, state=replace(model.state, taught=taught), learned=bool(taught))


def merged(models: Sequence[Model], names: Sequence[str]) -> Model:
    """The model of all their documents, with the first one's tuning."""
    if not models:
        raise ArgumentError("There are no models to merge. Give at least one.")
    first = models[0]
    for model, name in zip(models, names, strict=True):
        obstacles = [
            *(blend.blocks_merging for blend in model.blends.values()),
            len(model.sealed) and "pruned",
        ]
        if obstacle := next(filter(None, obstacles), None):
            raise ModelError(
                f"{name} is {obstacle}, and so cannot be merged exactly. Train on all the documents."
            )
        for setting, value in model.feature_settings().items():
            if value != (expected := first.feature_settings()[setting]):
                raise ModelError(
                    f"The models' features differ: {setting} is {expected!r:.60} in {names[0]} and "
                    f"{value!r:.60} in {name}. Train them with the same {setting}."
                )
    state = sum((model.state.in_order() for model in models), State())
    return replace(first, state=state, learned=any(model.learned for model in models))


def pruned(model: Model, min_count: int, max_features: int | None) -> Model:
    """Without the features counted fewer than `min_count` times, or not among the most counted."""
    for name, value in (
        ("min_count", min_count),
        ("max_features", 1 if max_features is None else max_features),
    ):
        if not (isinstance(value, Integral) and value >= 1):
            raise ArgumentError(f"{name} must be a whole number of at least 1, not {value!r}.")
    matrix = model.counts.matrix()
    totals = matrix.row_totals()
    kept = totals >= min_count
    if max_features is not None:
        kept[(-totals).argsort(kind="stable")[max_features:]] = False
    if kept.all():
        return model
    if not kept.any():
        raise ModelError(f"No feature was counted {min_count:,} times, so none would be left. Ask for less.")
    matrix = matrix.select(kept)
    identities, columns, _ = model.state.copies.entries()
    labels = [model.state.names[column] for column in columns.tolist()]
    return replace(
        model,
        tuning=model.tuning._replace(accuracy=None, sample=0),
        state=replace(model.state, features=Counts(matrix, model.counts.documents), copies=Ledger()),
        blends={name: blend.restricted(matrix.keys) for name, blend in model.blends.items()},
        sealed=np.union1d(model.sealed, np.concatenate([identities, _seals(identities, labels)])),
    )
