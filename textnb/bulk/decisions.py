"""The options that turn probabilities into a decision, and the record of a prediction."""

from collections.abc import Collection
from itertools import islice
from typing import Any, NamedTuple

from textnb.bayes.cutoffs import MailRule
from textnb.bayes.decision import Loss, Prediction, Rule, Tags, Threshold
from textnb.core.document import Label
from textnb.core.labels import clean_label, typed_as
from textnb.errors import CorpusError
from textnb.sources.options import ReadOptions

_LOSS_COLUMNS = ("true", "decided", "loss")


class DecisionOptions(NamedTuple):
    """What the user asked for, before the model's labels are known."""

    threshold: Threshold
    min_known: float | None
    loss: str | None

    def rule(self, labels: Collection[Label], mail: bool = False) -> Rule:
        loss = _read_loss(self.loss, labels) if self.loss else None
        if unknown := [label for pair in loss or () for label in pair if label not in labels]:
            raise CorpusError(f"{self.loss}: there is no label {unknown[0]!r}. Check its spelling.")
        return rule_for(mail, self.threshold, self.min_known, loss)


def rule_for(mail: bool, threshold: Any, min_known: Any, loss: Loss | None) -> Rule:
    return (MailRule if mail else Rule)(threshold, min_known, loss)


def _read_loss(path: str, labels: Collection[Label]) -> dict[tuple[Label, Label], float]:
    from textnb.sources.tabular.opening import open_table

    table = open_table(path, ReadOptions())
    if len(table.columns) != 3:
        raise CorpusError(f"{path}: a loss file has three columns, true, decided and loss. Check its rows.")
    names = [name.casefold() for name in table.columns]
    order = [names.index(name) for name in _LOSS_COLUMNS] if {*names} == {*_LOSS_COLUMNS} else [0, 1, 2]
    loss = {}
    # The reader may take a first row for a header, or the reverse. Here a header is one with no number.
    rows = [table.header, *table] if table.header else [*table]
    for number, (line, cells) in enumerate(rows):
        true, decided, cost = (cells[n] for n in order)
        try:
            pair = typed_as(labels, clean_label(true)), typed_as(labels, clean_label(decided))
            loss[pair] = float(cost.replace(",", "."))
        except ValueError:
            if number:
                raise CorpusError(f"{path}:{line}: the loss {cost!r} is not a number. Correct it.") from None
    if not loss:
        raise CorpusError(f"{path}: there is no row of true, decided and loss. Add one, such as ham,spam,9.")
    return loss


def record_of(id: str, prediction: Prediction | Tags, top: int) -> dict[str, Any]:
    if isinstance(prediction, Tags):
        probable = [*prediction.probabilities.items()]
        shown = {
            label: p
            for n, (label, p) in enumerate(probable)
            if n < (top or n + 1) or label in prediction.labels
        }
        return {
            "id": id,
            "labels": prediction.labels,
            "known": prediction.known,
            "reason": prediction.reason,
            "probabilities": shown,
        }
    return {
        "id": id,
        "label": prediction.label,
        "best": prediction.best,
        "probability": prediction.probability,
        "known": prediction.known,
        "reason": prediction.reason,
        "probabilities": dict(islice(prediction.probabilities.items(), top or None)),
    }
