"""What `learn` and `forget` must change, going by the ledger."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from textnb.arrays import Ints, Keys, find
from textnb.batch import Batch
from textnb.classifier.change import ENTRY, Change
from textnb.classifier.model import Model
from textnb.document import Document, Label
from textnb.errors import ModelError
from textnb.labels import sorted_labels
from textnb.tokens.vocabulary import Vocabulary

Outcome = Literal["new", "known", "moved"]


def plan_lesson(
    model: Model, documents: Sequence[Document], label: Label | None
) -> tuple[Change | None, list[Outcome]]:
    """The change that puts every copy of each document under `label`, or under none.

    A document that the ledger lacks is "new". The change is None if there is nothing to do.
    """
    if label is not None and label not in model.labels:
        sorted_labels([*model.labels, label])
    vocabulary = Vocabulary()
    batch = model.fitted.featurizer.batch(documents, None if label is None else vocabulary)
    identities = batch.identities()
    numbers: dict[Label, int] = {}
    entries, owners = [], []
    outcomes: list[Outcome] = []
    done = set()
    for document, identity in enumerate(identities.tolist()):
        if identity in done:
            outcomes.append("new" if label is None else "known")
            continue
        done.add(identity)
        copies, taught = (
            {model.names[column]: number for column, number in ledger.get(identity).items()}
            for ledger in (model.copies, model.taught)
        )
        if label is None and not copies:
            _refuse_if_sealed(model, identities[document : document + 1], documents[document])
        wanted = {} if label is None else {label: sum(copies.values()) or 1}
        outcomes.append("new" if not copies else "known" if copies == wanted else "moved")
        for name in copies | taught | wanted:
            # Texts with no features all have the identity 0, and teaching one must not label the rest.
            steps = (
                (name == label and identity != 0) - taught.get(name, 0),
                wanted.get(name, 0) - copies.get(name, 0),
            )
            if any(steps):
                entries.append((identity, numbers.setdefault(name, len(numbers)), *steps))
                owners.append(document)
    if not entries:
        return None, outcomes
    records = np.array(entries, ENTRY)
    more = np.zeros((batch.size, len(numbers)), np.int64)
    more[owners, records["label"]] = records["copies"]
    words = bytes(vocabulary) if "new" in outcomes else b""
    return Change([*numbers], *_cells(batch, more), records, words), outcomes


def _cells(batch: Batch, steps: Ints) -> tuple[Keys, Ints]:
    """The counts that come with steps[document, label] more copies."""
    cells, counts = [], []
    for label, by_document in enumerate(steps.T):
        by_feature = np.add.reduceat(by_document[batch.documents], batch.bounds[:-1])
        changed = by_feature.nonzero()[0]
        cells.append(batch.keys[changed] | np.uint64(label))
        counts.append(by_feature[changed])
    return np.concatenate(cells), np.concatenate(counts)


def _refuse_if_sealed(model: Model, identity: Keys, document: Document) -> None:
    if find(model.fitted.sealed, identity)[1][0]:
        raise ModelError(
            f"{document.id or 'This text'} was learned before the model was pruned, and can no longer be "
            "subtracted. Train again without it."
        )
