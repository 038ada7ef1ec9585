"""Labelling a table row by row, with a model that learns from each answer and chooses the next row."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from textnb.bayes.batch import Batch
from textnb.bayes.decision import Rule
from textnb.bulk.reading import with_known_labels
from textnb.core.document import Document, batched
from textnb.core.labels import clean_label, label_key, typed_as
from textnb.core.progress import Progress
from textnb.errors import CorpusError
from textnb.evaluation.protocols import shuffled, size_of
from textnb.labelling.column import LabelColumn
from textnb.model.active import Pool
from textnb.model.explanation import Explained, explain
from textnb.model.lessons import plan_lesson
from textnb.model.model import Model
from textnb.model.names import Descriptions
from textnb.model.settings import Settings
from textnb.model.training import check_extras, peek, train
from textnb.sources.options import ReadOptions
from textnb.sources.tabular.columns.labels import one_label

# Rows are ranked a random share at a time, small enough to be scored between two answers.
_POOL_ROWS, _POOL_CHARACTERS = 5000, 1_000_000
# Reading an encoder's vectors is slow, so progress is told after this many rows.
_ROWS_A_BATCH = 500
# A lesson only counts. Tuning is done again whenever the labels have doubled, from this many.
_FIRST_TUNING = 20
# Among many guesses a lesson counts for little until then, so with names that starts sooner.
_FIRST_TUNING_WITH_NAMES = 4
# With names, this many rows are asked about in random order, which makes them a fair test.
_MEASURED = 30
_LATELY, _SHOWN_CHARACTERS, _SHOWN_CELLS = 20, 100_000, 12


class LabelOptions(NamedTuple):
    path: str
    output: str
    reading: ReadOptions
    settings: Settings
    names: Descriptions | None = None


class Question(NamedTuple):
    document: Document
    # Every label so far, the likeliest first.
    probabilities: dict[str, float]
    why: Explained


class _Step(NamedTuple):
    """An answer, or with no label a skip."""

    question: Question
    label: str | None
    model_before: Model

    @property
    def was_right(self) -> bool:
        return self.label == next(iter(self.question.probabilities), None)


class Labelling:
    """The state of one sitting. Each answer is in the output before its call returns."""

    def __init__(self, options: LabelOptions, progress: Progress) -> None:
        check_extras(options.settings, names=bool(options.names))
        self._column = column = LabelColumn(options.path, options.output, options.reading, progress)
        self._progress = progress
        self.total = len(column.labelled) + len(column.unlabelled)
        if not self.total:
            raise CorpusError(f"{options.path}: there are no rows to label. Check that it is the right file.")
        column.prepare()
        options.settings.load_encoder(progress)
        # All the rows decide on the features, which then stay the same however often it is trained.
        features = peek([*column.labelled, *column.unlabelled], options.settings)[0].featurizer
        self._settings = replace(options.settings, char_ngrams=features.char_ngrams)
        self._steps: list[_Step] = []
        self._names = options.names or {}
        self._given = with_known_labels(column.labelled, self._names)
        self._rows = [column.unlabelled[n] for n in shuffled(len(column.unlabelled), self._settings.seed)]
        self._model, self._trained_on = self._trained(progress), len(self._given)
        self._shares = batched(self._rows, _POOL_ROWS, _POOL_CHARACTERS)
        self._pools: list[tuple[list[Document], Pool]] = []
        # None once every row is labelled or skipped.
        self.question = self._next_question()

    @property
    def answers(self) -> list[Document]:
        """The rows labelled in this sitting."""
        return [replace(step.question.document, label=step.label) for step in self._steps if step.label]

    @property
    def labelled(self) -> list[Document]:
        return [*self._given, *self.answers]

    @property
    def labels(self) -> list[str]:
        """In the order in which they came."""
        return [*dict.fromkeys(map(str, [*self._names, *(row.label for row in self.labelled)]))]

    def measured(self) -> list[bool]:
        """Whether the guess at each of the random rows was right, once they are all answered."""
        hits = [step.was_right for step in self._steps if step.label][:_MEASURED]
        return hits if self._names and (len(hits) == _MEASURED or len(self.labelled) == self.total) else []

    def lately(self) -> list[bool]:
        """Whether each of the last guesses was right. With fewer than two labels there was no guess."""
        guessed = [step for step in self._steps if step.label and len(step.question.probabilities) > 1]
        return [step.was_right for step in guessed[-_LATELY:]]

    def beside_text(self, row: Document) -> list[tuple[str, str]]:
        """The row's fields, and the first of its other cells, which help a person to judge it."""
        return [*row.fields, *self._column.other_cells(row)[:_SHOWN_CELLS]]

    def spelled(self, typed: str) -> str:
        """The label that was meant: one that exists, in whatever spelling, or else a new one."""
        return str(typed_as(self._model.labels, clean_label(typed)))

    def answer(self, typed: str) -> str:
        """Give the row a label, and say which. If it cannot be saved, nothing changes."""
        assert self.question
        row = self.question.document
        label = self.spelled(typed)
        # What `train` would refuse to read is refused now.
        one_label(label, frozenset(map(label_key, self._model.labels)), row.id)
        delta, _ = plan_lesson(self._model, [row], (label,))
        self._column.save([*self.answers, replace(row, label=label)])
        self._steps.append(_Step(self.question, label, self._model))
        first = _FIRST_TUNING_WITH_NAMES if self._names else _FIRST_TUNING
        if len(self.labelled) >= max(2 * self._trained_on, first):
            self._model, self._trained_on = self._trained(Progress()), len(self.labelled)
        elif delta:
            self._model = self._model.plus(delta)
        self.question = self._next_question()
        return label

    def skip(self) -> None:
        """Leave the row for another sitting."""
        assert self.question
        self._steps.append(_Step(self.question, None, self._model))
        self.question = self._next_question()

    def undo(self) -> bool:
        """Go back to the row before, as it was. False if this sitting has none."""
        if not self._steps:
            return False
        if self._steps[-1].label:
            self._column.save(self.answers[:-1])
        self.question, _, self._model = self._steps.pop()
        return True

    def _trained(self, progress: Progress) -> Model:
        rows = next(batched(self._rows, _POOL_ROWS, _POOL_CHARACTERS), []) if self._names else None
        return train(self.labelled, self._settings, rows, self._names or None, progress)

    def _next_question(self) -> Question | None:
        done = {step.question.document.id for step in self._steps}
        ranked = (some[n] for some, pool in self._every_pool() for n in pool.ranked(self._model))
        rows = self._rows if self._names and len(self.answers) < _MEASURED else ranked
        if (row := next((row for row in rows if row.id not in done), None)) is None:
            return None
        prediction = self._model.score([row]).decide(Rule(), taught=False)[0]
        why = explain(self._model, replace(row, text=row.text[:_SHOWN_CHARACTERS]))
        return Question(row, {str(label): p for label, p in prediction.probabilities.items()}, why)

    def _every_pool(self) -> Iterator[tuple[list[Document], Pool]]:
        """A further share of the rows is read only when those before are used up."""
        yield from self._pools
        for rows in self._shares:
            with self._progress.stage("Reading", size_of(rows), slow=True):
                self._pools.append((rows, Pool(map(self._batch, batched(rows, _ROWS_A_BATCH)))))
            yield self._pools[-1]

    def _batch(self, rows: list[Document]) -> Batch:
        batch = self._model.featurizer.encoded(rows)
        self._progress.advance(size_of(rows))
        return batch
