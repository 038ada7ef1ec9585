"""A model that gives a document any number of labels."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from textnb.arrays import Entries, Floats
from textnb.batch import Batch
from textnb.bayes.one_against_rest import (
    USUAL_COEFFICIENTS,
    TagEvidence,
    best_threshold,
    f1_scores,
    fit_coefficients,
    fit_logistic,
    logistic,
    regressors,
)
from textnb.bayes.scoring import Evidence, gather
from textnb.document import Document, Label
from textnb.labels import EVERY, plain_labels
from textnb.model.gaussians import Gaussians
from textnb.model.held_out import held_out_of
from textnb.model.model import Model
from textnb.model.scores import Scores, TagScores
from textnb.model.state import Delta
from textnb.progress import Notice
from textnb.sources.parts import Item

# The most held-out scores, documents times labels, to fit on.
_MOST_SCORES = 300_000
# Fewer would choose by chance.
_FEWEST_DOCUMENTS = 10


@dataclass(frozen=True, eq=False)
class TagModel(Model):
    """It counts each document under each of its labels, and under EVERY."""

    # The coefficients of each label that training saw, and under EVERY those for any other.
    logistic: Mapping[Label, Sequence[float]] = field(default_factory=lambda: {EVERY: USUAL_COEFFICIENTS})

    def more_facts(self) -> dict[str, Any]:
        return {"logistic": [pair for pair in self.logistic.items() if pair[0] in (EVERY, *self.labels)]}

    def with_facts(self, facts: Mapping[str, Any]) -> Self:
        return replace(self, logistic=dict(facts["logistic"]))

    def labels_for(self, label: object) -> tuple[Label, ...]:
        return *plain_labels(label), EVERY

    def written_labels(self, text: str) -> tuple[Label, ...]:
        from textnb.sources.tabular.row_labels import all_labels

        return (text,) if text in self.labels else plain_labels(all_labels(text, repr(text), itemized=False))

    def items(self, items: Iterable[Item]) -> Iterator[Document | Notice]:
        """The name of a folder, or the LABEL of LABEL=PATH, is read as a cell is."""
        for item in super().items(items):
            if isinstance(item, Document) and isinstance(item.label, str):
                item = replace(item, label=self.written_labels(item.label))
            yield item

    @cached_property
    def coefficients(self) -> Floats:
        """(labels, 4)."""
        return np.array([self.logistic.get(label, self.logistic[EVERY]) for label in self.labels]).reshape(
            -1, 4
        )

    def tag_evidence(self, evidence: Evidence) -> TagEvidence:
        return TagEvidence(evidence, self.state.columns[EVERY])

    def regressors(self, evidence: Evidence) -> Floats:
        """(documents, labels, 4)."""
        if not self.labels:
            return np.zeros((len(evidence.known), 0, 4))
        tags = self.tag_evidence(evidence)
        return regressors(tags.scores()[:, self.columns], tags.rates[self.columns])

    def own_scores(self, batch: Batch) -> tuple[Floats, Floats]:
        """Each label's log-odds."""
        evidence = gather(self.counts, batch)
        return (self.regressors(evidence) * self.coefficients).sum(axis=-1), evidence.known

    def terms(self, batch: Batch, pair: list[int]) -> tuple[Floats, dict[str, float]]:
        """Here `pair` is one label, and the gap is its log-odds."""
        (n,), evidence = pair, gather(self.counts, batch)
        _, others, base, bias = (self.regressors(evidence)[0, n] * self.coefficients[n]).tolist()
        weights = self.coefficients[n, 0] * self.tag_evidence(evidence).terms(self.columns[n])
        return weights, {"(prior)": base + bias, "(other labels)": others}

    def _scores(
        self, logs: Floats, known: Floats, taught: list[dict[int, int]], familiarity: Floats | None
    ) -> Scores:
        # Merged models may have been taught different labels, and then none stand.
        given = [[self.state.names[n] for n in row] if len({*row.values()}) == 1 else None for row in taught]
        return TagScores(self.labels, logistic(logs), known, given, lambda: self.threshold, familiarity)


def tuned_for_tags(model: Model, drawn: Sequence[tuple[Document, tuple[Label, ...]]]) -> Model:
    """With coefficients, a threshold and an estimate of micro F1, from folds of the sample."""
    assert isinstance(model, TagModel)
    drawn = drawn[: _MOST_SCORES // max(len(model.labels), 1)]
    # The same text under other labels would be tested against itself.
    first = dict(zip(model.identities([d for d, _ in drawn])[::-1], drawn[::-1], strict=True))
    if len(first) < _FEWEST_DOCUMENTS or not model.labels:
        return model
    held_out = held_out_of(model, [*first.values()][::-1])
    copies = np.zeros((len(first), len(model.state.names)), np.int64)
    for row, identity in zip(copies, held_out.identities.tolist(), strict=True):
        by_column = model.state.copies.get(identity)
        row[[*by_column]] = [*by_column.values()]
    truth = 2 * copies[:, :-1] >= copies[:, -1:]
    inputs, likelihoods = np.zeros((*truth.shape, 4)), np.zeros(truth.shape)
    gaussians = cast(Gaussians | None, model.blends.get("encoder"))
    # Each fold is at most a tenth of the corpus.
    for tested in held_out.folds(max(math.ceil(10 * len(first) / model.n_documents()), 2)):
        fold, (documents, columns) = held_out.select(tested), copies[tested].nonzero()
        steps = Entries(documents.astype(np.uint64), columns, -copies[tested][documents, columns])
        rest = cast(
            TagModel,
            model.plus(Delta.counting(model.state.names, fold.batch, fold.identities, steps, "copies")),
        )
        cells = tested.nonzero()[0][:, None], rest.columns
        inputs[cells] = rest.regressors(gather(rest.counts, fold.batch))
        if gaussians:
            likelihoods[cells] = gaussians.fitted(model.state, fold.identities).likelihoods(fold.batch, rest)
    shared, by_label = fit_coefficients(inputs, truth)
    logits = (inputs * by_label).sum(axis=-1)
    model = replace(
        model, logistic=dict(zip(model.state.names, [*by_label.tolist(), shared.tolist()], strict=True))
    )
    if gaussians:
        stages = np.stack([logits, likelihoods, inputs[:, :, -1]], axis=-1)
        weights = fit_logistic(stages.reshape(1, -1, 3), truth.reshape(1, -1), (1, 0, 0), 3)[0]
        model, logits = (
            replace(model, blends={"encoder": replace(gaussians, weights=weights.tolist())}),
            stages @ weights,
        )
    # A label that its fold lacked could not be found.
    probabilities = logistic(logits) * inputs[:, :, -1]
    threshold = best_threshold(probabilities, truth)
    micro = f1_scores(probabilities >= threshold, truth)[0]
    return replace(
        model, tuning=model.tuning._replace(accuracy=micro, sample=len(truth), threshold=threshold)
    )
