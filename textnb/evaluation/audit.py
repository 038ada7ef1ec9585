"""Finding the training documents whose labels look wrong."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textnb.bayes.leave_out import can_leave_out, held_out_scores
from textnb.classifier.engine import scoring_batches
from textnb.classifier.settings import Settings
from textnb.classifier.training import train
from textnb.decision import softmax
from textnb.document import Document, Label
from textnb.errors import CorpusError
from textnb.labels import plain_label


class Suspect(NamedTuple):
    document: Document
    # What a model of all the other documents would call it, and how probable it finds the given label.
    suggested: Label | None
    probability: float | None
    # The first document that reads the same and has another label.
    twin: Document | None = None


def audit(documents: Sequence[Document], settings: Settings) -> list[Suspect]:
    """Documents that the rest would label otherwise, or that have a twin, the least believable first."""
    model = train(documents, settings)
    if len(model.labels) < 2:
        raise CorpusError("An audit needs documents of at least two labels. Check the corpus.")
    column_of = {label: n for n, label in enumerate(model.names)}
    judged: list[Suspect] = []
    identities: list[int] = []
    for group in scoring_batches(documents, model):
        batch = model.fitted.featurizer.batch(group)
        in_batch = batch.identities()
        identities += in_batch.tolist()
        columns = np.array([column_of[plain_label(document.label)] for document in group])
        copies = model.copies.look_up(in_batch, columns)
        possible = can_leave_out(model.counts, columns, copies) & (batch.lengths() > 0)
        scores = held_out_scores(
            model.counts, batch.select(possible), columns[possible], copies[possible], model.fitted.tuning
        )
        rows = iter(softmax(scores))
        for document, column, has_row in zip(group, columns, possible, strict=True):
            row = next(rows) if has_row else None
            verdict = (None, None) if row is None else (model.names[row.argmax()], float(row[column]))
            judged.append(Suspect(document, *verdict))

    firsts: dict[int, dict[Label | None, Document]] = defaultdict(dict)
    for identity, document in zip(identities, documents, strict=True):
        firsts[identity].setdefault(document.label, document)
    suspects = []
    for identity, suspect in zip(identities, judged, strict=True):
        label = suspect.document.label
        twin = next((other for other in firsts[identity].values() if other.label != label), None)
        if twin or suspect.suggested not in (None, label):
            suspects.append(suspect._replace(twin=twin))
    return sorted(suspects, key=lambda suspect: suspect.probability or 0)
