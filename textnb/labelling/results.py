"""Writing a table again with each row's label, and keeping the corrections that were typed into it."""

from collections import defaultdict
from dataclasses import replace

from textnb.bayes.decision import Prediction, Rule
from textnb.bulk.classifying import Classifying
from textnb.bulk.decisions import DecisionOptions
from textnb.bulk.reading import reading_for, with_known_labels, written_labels
from textnb.core.document import Document, Label, Record, batched
from textnb.core.labels import label_key, sorted_labels, spelled_as
from textnb.core.progress import Notice, Progress
from textnb.errors import TextnbError, plural
from textnb.labelling.kept import Kept, kept_labels, result_cells
from textnb.labelling.outputs import Output
from textnb.model.model import Model
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.sources.inputs import Inputs
from textnb.sources.tabular.columns.corrections import (
    CERTAIN,
    HOW_TO_CLARIFY,
    LABEL_COLUMN,
    PROBABILITY_COLUMN,
    Signer,
)
from textnb.sources.tabular.columns.labels import one_label
from textnb.sources.tabular.editing import row_number
from textnb.sources.tabular.layout.headers import RESULT_COLUMNS


def classify_table(
    shared: SharedModel, inputs: Inputs, decision: DecisionOptions, output: str, progress: Progress
) -> Record:
    """Save the one table of the inputs with each row's label and probability.

    It counts `rows`, the `unsure`, the `corrections`, and those of them that are `new_to_model`.
    """
    model = shared.current()
    rule = decision.rule(model.labels, model.mail)
    target = Output(inputs.paths[0], output, reading_for(model, inputs.reading), shared.sources, progress)
    kept, table = kept_labels(target, model, rule), target.table
    table.prepare(RESULT_COLUMNS)
    corrections = [each for each in kept.values() if each.typed]
    model, new_to_model = _taught(model, corrections, progress)

    labels: dict[int, Label | None] = {}
    probabilities: dict[int, float | None] = {}
    signer = Signer(model.labels)
    with progress.stage("Classifying", table.rows.size):
        for row, guess in Classifying(model, rule, _guess).parts([table.rows], progress, 1):
            if row not in kept:
                labels[row] = guess and guess[0]
                probabilities[row] = guess and signer.signed(
                    guess[1], "" if guess[0] is None else str(guess[0])
                )
    counts = {"rows": len(labels) + len(kept), "unsure": sum(label is None for label in labels.values())}
    # A column with no probability at all would look as if the user had emptied it.
    beside_typed = None if any(probabilities.values()) else CERTAIN
    for row, each in kept.items():
        if each.carried:
            known = spelled_as(model.labels, each.label)
            labels[row] = known if isinstance(known, int) else each.label
        if each.typed:
            probabilities[row] = beside_typed
        elif each.carried or each.probability is not None:
            probabilities[row] = each.probability or 0.0
    carried = any(each.carried for each in kept.values())
    target.save({LABEL_COLUMN: labels, PROBABILITY_COLUMN: probabilities}, carried=carried)

    if unclear := [row for row, each in kept.items() if not each.typed]:
        progress.tell(
            Notice(
                "warning",
                f"{output}:{min(unclear)}: kept {plural(len(unclear), 'label')} that the model would not "
                "give, and learned nothing there, since a rounded probability does not tell a correction "
                f"from an old guess. {HOW_TO_CLARIFY}, and the {LABEL_COLUMN} of each to guess again.",
            )
        )
    return counts | {"corrections": len(corrections), "new_to_model": new_to_model}


def _guess(document: Document, prediction: Prediction) -> tuple[int, tuple[Label | None, float] | None]:
    """The row's number and its cells. An empty row gets none."""
    empty = not (document.text or prediction.known)
    return row_number(document), None if empty else result_cells(prediction)


def corrections_in(inputs: Inputs, output: str) -> list[Document]:
    """The labelled rows that `classify_table` would learn, for a model that is yet to be trained."""
    empty, target = Model.empty(Settings()), Output(inputs.paths[0], output, inputs.reading, (), Progress())
    kept = kept_labels(target, empty, Rule())
    # Training takes long, and a refusal should come before it.
    target.table.prepare(RESULT_COLUMNS)
    return _lessons(empty, [each for each in kept.values() if each.typed], Progress())


def _lessons(model: Model, corrections: list[Kept], progress: Progress) -> list[Document]:
    known, lessons = frozenset(map(label_key, model.labels)), []
    for each in corrections:
        try:
            if model.multi_label:
                label = written_labels(model, each.label)
            else:
                label = one_label(each.label, known, each.row.id)
                sorted_labels([*model.labels[:1], spelled_as(model.labels, label)])
        except TextnbError as error:
            cause = str(error).removeprefix(f"{each.row.id}: ")
            progress.tell(
                Notice("warning", f"{each.row.id}: the correction is kept but not learned: {cause}")
            )
        else:
            lessons += [replace(each.row, label=label)] if each.row.text or each.row.fields else []
    return lessons


def _taught(model: Model, corrections: list[Kept], progress: Progress) -> tuple[Model, int]:
    """A copy of the model that has learned the corrections, and how many of them it lacked."""
    by_label: dict[object, list[Document]] = defaultdict(list)
    for row in with_known_labels(_lessons(model, corrections, progress), model.labels):
        by_label[row.label].append(row)
    copy = SharedModel(model)
    outcomes = [
        outcome
        for label, rows in by_label.items()
        for group in batched(rows)
        for outcome in copy.learn(group, label)
    ]
    for new in [label for label in copy.current().labels if label not in model.labels][:5]:
        progress.tell(Notice("note", f"A correction has the new label {new!r}. Check its spelling."))
    return copy.current(), sum(outcome != "known" for outcome in outcomes)
