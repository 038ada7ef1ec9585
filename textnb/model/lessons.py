"""What changes a trained model: learning and forgetting, by the ledger, and pruning."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Literal, cast

import numpy as np

from textnb.bayes.counts import Counts, add_up
from textnb.core.arrays import KEY_BITS, Entries, Ints, Keys, find, low_bits, mix
from textnb.core.document import Document, Label
from textnb.core.labels import EVERY, spelled_as
from textnb.errors import ArgumentError, ModelError
from textnb.features.keys import identities_of, salt
from textnb.features.words import Words
from textnb.model.model import Model
from textnb.model.state import Delta, counts_of
from textnb.model.sums import GuessedFeatures, Ledger, spellings_of

Outcome = Literal["new", "known", "moved"]
_LEDGERS = ("copies", "guessed", "taught")


def plan_lesson(
    model: Model, documents: Sequence[Document], labels: tuple[Label, ...]
) -> tuple[Delta | None, list[Outcome]]:
    """The delta that puts every copy of each document under just these labels. With none, it forgets.

    A document that the ledger lacks is "new". The delta is None if there is nothing to do.
    """
    delta, outcomes = _plan(model, documents, labels)
    # A merged model may hold a document with the features of another version. That copy makes way.
    for version in model.featurizer.merged_versions:
        other = replace(model, featurizer=replace(model.featurizer, version=version))
        reread = [other.featurizer.read(d.markup) if d.markup else d for d in documents]
        own = {*model.identities(documents)}
        places = [n for n, identity in enumerate(other.identities(reread)) if identity not in own]
        others = [reread[n] for n in places]
        if removal := others and _plan(other, others, ())[0]:
            delta = Delta.total([removal, delta]) if delta else removal
            wanted = {label if label == EVERY else spelled_as(model.labels, label) for label in labels}
            for n, had in zip(places, other.labels_of(others), strict=True):
                if had and outcomes[n] != "moved":
                    outcomes[n] = "known" if {*had} == wanted else "moved"
    return delta, outcomes


def _plan(
    model: Model, documents: Sequence[Document], labels: tuple[Label, ...]
) -> tuple[Delta | None, list[Outcome]]:
    found: list[Words] = []
    batch = model.featurizer.batch(documents, found)
    labels = tuple(label if label == EVERY else spelled_as(model.labels, label) for label in labels)
    identities = identities_of(batch)
    was_pruned = find(model.pruned_ids, identities)[1].tolist()
    numbers: dict[Label, int] = {}
    steps: list[tuple[int, ...]] = []
    outcomes: list[Outcome] = []
    done = set()
    for document, identity in enumerate(identities.tolist()):
        if identity in done:
            outcomes.append("known" if labels else "new")
            continue
        done.add(identity)
        outcome, changes = _changes(model, documents[document], identity, labels, was_pruned[document])
        outcomes.append(outcome)
        steps += [(document, numbers.setdefault(name, len(numbers)), *more) for name, more in changes.items()]
    if not steps:
        return None, outcomes
    owners, columns, *by_ledger = np.array(steps).T
    parts = {
        name: Entries(identities[owners], columns, part)
        for name, part in zip(_LEDGERS, by_ledger, strict=True)
    }
    copies, guessed, _ = by_ledger
    counted = Entries(owners, columns, copies + guessed)
    parts["features"] = _added_up(counts_of(batch, counted)) if batch.size > 1 else counts_of(batch, counted)
    parts["words"] = spellings_of(found if labels and "new" in outcomes else [])
    if model.featurizer.encoder:
        parts["vectors"] = _vectors(model, documents, identities, counted, [*numbers])
    return Delta([*numbers], parts, forgets=not labels), outcomes


def _changes(
    model: Model, document: Document, identity: int, labels: Sequence[Label], was_pruned: bool
) -> tuple[Outcome, dict[Label, tuple[int, ...]]]:
    """What to add to one document's number in each of _LEDGERS, by label."""
    state = model.state
    old = [{state.names[n]: k for n, k in getattr(state, name).get(identity).items()} for name in _LEDGERS]
    copies, guessed, taught = old
    wanted = dict.fromkeys(labels, copies.get(EVERY) or sum(copies.values()) or 1)
    outcome: Outcome = "new" if not copies else "known" if copies == wanted else "moved"
    # Guesses are made only in training, and so before any prune.
    fixed_guess = guessed if len(model.pruned_ids) else {}
    if (was_pruned or fixed_guess) and not labels and not copies:
        raise ModelError(
            f"{document.id or 'This text'} was learned before the model was pruned, and can no longer be "
            "subtracted. Train again without it."
        )
    if was_pruned and labels and labels[0] in _labels_before_prune(model, document, identity):
        wanted = {labels[0]: copies.get(labels[0], 0)}
        outcome = "moved" if copies.keys() - wanted else "known"
    if guessed and not labels:
        outcome = "moved"
    # Texts with no features all have the identity 0, and teaching one must not label the rest.
    new = [wanted, fixed_guess, dict.fromkeys(labels, int(identity != 0))]
    changes = {
        name: tuple(after.get(name, 0) - before.get(name, 0) for before, after in zip(old, new, strict=True))
        for name in copies | guessed | taught | wanted
    }
    return outcome, {name: change for name, change in changes.items() if any(change)}


def _added_up(entries: Entries) -> Entries:
    cells, counts = add_up(entries.keys | entries.labels.astype(np.uint64), entries.values)
    return Entries(cells & KEY_BITS, low_bits(cells), counts)


def _vectors(
    model: Model, documents: Sequence[Document], identities: Keys, steps: Entries, labels: list[Label]
) -> Entries:
    """The vectors that go with more or fewer copies. Only a document that the model lacks is encoded."""
    steps = Entries(*(part[steps.values != 0] for part in steps))
    stored = {n: model.state.vectors.of(int(identities[n])) for n in steps.keys.tolist()}
    new = [n for n in steps.keys[steps.values > 0].tolist() if not stored[n]]
    encoded = (
        dict(zip(new, cast(Ints, model.featurizer.vectors([documents[n] for n in new])), strict=True))
        if new
        else {}
    )
    places, rows = [], []
    for place, (n, number, copies) in enumerate(zip(*(part.tolist() for part in steps), strict=True)):
        row = stored[n].get(model.state.columns.get(labels[number], -1)) if copies < 0 else None
        if copies > 0:
            row = encoded[n] if n in encoded else np.sum([*stored[n].values()], axis=0)
        if row is not None and row.any():
            places.append(place)
            rows.append(row * copies // row[-1])
    return Entries(identities[steps.keys[places]], steps.labels[places], np.array(rows, np.int64, ndmin=2))


def _labelled_ids(identities: Keys, labels: Sequence[Label]) -> Keys:
    """A hash of each (document, label) pair. A pruned model keeps these among its `pruned_ids`."""
    return mix(identities + np.array([salt(repr(label)) for label in labels], np.uint64))


def _labels_before_prune(model: Model, document: Document, identity: int) -> list[Label]:
    """Those under which a document was counted before a prune."""
    found = find(model.pruned_ids, _labelled_ids(np.array([identity], np.uint64), model.labels))[1]
    # Release 1.0 kept no labels there. That of a training document is nearly always its most probable one.
    places = found.nonzero()[0] if found.any() else model.score([document]).probabilities.argmax(1)
    return [model.labels[n] for n in places]


def with_taught(model: Model, old: Model) -> Model:
    """A model that was trained afresh, with the labels that `learn` gave documents in an old one."""
    identities, columns, _ = old.state.taught.entries()
    numbers = np.array([model.state.columns.get(name, -1) for name in old.state.names], np.int64)[columns]
    kept = numbers >= 0
    entries = Entries(identities[kept], numbers[kept], np.ones(kept.sum(), np.int64))
    taught = Ledger().plus(entries, model.counts.documents)
    return replace(model, state=replace(model.state, taught=taught), learned=bool(taught))


def pruned(model: Model, min_count: int, max_features: int | None) -> Model:
    """Without the features counted fewer than `min_count` times, or not among the most counted."""
    for name, value in (
        ("min_count", min_count),
        ("max_features", 1 if max_features is None else max_features),
    ):
        if not (isinstance(value, Integral) and value >= 1):
            raise ArgumentError(f"{name} must be a whole number of at least 1, not {value!r}.")
    model.refuse_multi_label("prune")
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
    guessed = model.state.guessed.entries()
    labels = [model.state.names[column] for column in [*columns.tolist(), *guessed.labels.tolist()]]
    labelled = _labelled_ids(np.concatenate([identities, guessed.keys]), labels)
    return replace(
        model,
        tuning=model.tuning._replace(accuracy=None, sample=0),
        state=replace(
            model.state,
            features=Counts(matrix, model.counts.documents),
            copies=Ledger(),
            guessed_features=GuessedFeatures(),
        ),
        blends={name: blend.restricted(matrix.keys) for name, blend in model.blends.items()},
        # Its cut-off was set for all the features.
        ordinary=None,
        pruned_ids=np.union1d(model.pruned_ids, np.concatenate([identities, labelled])),
    )
