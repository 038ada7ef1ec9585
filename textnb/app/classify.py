"""Classifying, explaining and tokenizing documents."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from textnb.app import Record
from textnb.app.decisions import DecisionOptions, record_of
from textnb.app.ids import documents_named
from textnb.app.inputs import Corpus, Inputs
from textnb.decision import Prediction, Rule
from textnb.document import Document
from textnb.features.normalize import locate
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.parallel.scoring import Classifying
from textnb.progress import Progress
from textnb.settings import Settings
from textnb.sources.parts import total_size

if TYPE_CHECKING:
    from textnb.app.filing import Filing

# A worker holds a whole part's records. With more probabilities in each, that takes too much memory.
_MOST_SHOWN = 200


class ClassifyOptions(NamedTuple):
    inputs: Inputs
    decision: DecisionOptions
    # How many labels' probabilities a record has; 0 is all.
    top: int = 0
    filing: "Filing | None" = None
    with_text: bool = False
    jobs: int | None = None
    # What to make of each record. Workers do that too, so it must be a function that can be pickled.
    render: Callable[[Record], object] = dict


def classify(source: str | Corpus, options: ClassifyOptions, progress: Progress) -> Iterator[Any]:
    """A rendered record for each document, by the model in a file or by one trained now on a corpus."""
    inputs, filing = options.inputs, options.filing
    with closing(model_of(source, options.jobs, progress)) as shared:
        model = shared.current()
        rule, parts = options.decision.rule(model.labels, model.mail), inputs.parts(model)
        keep: Callable[[Document, Prediction], Any] = partial(_rendered, options)
        if filing:
            model.refuse_multi_label("Copying or moving files")
            filing.survey(inputs.paths, model.labels)
            keep = _with_excerpt
        shown = min(len(model.labels), (not filing and options.top) or len(model.labels))
        # Lines from a pipe each meet all that the model has learned by then.
        results = (
            (keep(line, shared.classify(line, rule)) for line in model.documents(parts, progress))
            if inputs.arriving
            else Classifying(model, rule, keep).parts(
                parts, progress, 1 if shown > _MOST_SHOWN else options.jobs
            )
        )
        with progress.stage("Classifying", total_size(parts)):
            if not filing:
                yield from results
                return
            for document, prediction in results:
                record = record_of(document.id, prediction, options.top)
                yield options.render(record | {"to": filing.file(document, prediction, progress)})


def _rendered(options: ClassifyOptions, document: Document, prediction: Prediction) -> object:
    record = record_of(document.id, prediction, options.top)
    if options.with_text:
        record["text"] = document.excerpt().text
    return options.render(record)


def _with_excerpt(document: Document, prediction: Prediction) -> tuple[Document, Prediction]:
    return document.excerpt(), prediction


def model_of(source: str | Corpus, jobs: int | None, progress: Progress) -> SharedModel:
    """The model in a file, or one trained now on a corpus."""
    if isinstance(source, str):
        return SharedModel.open(source)
    from textnb.app.models import TrainOptions, trained

    return SharedModel(trained(TrainOptions(source, jobs=jobs), progress))


def explain(path: str, inputs: Inputs, progress: Progress) -> Iterator[Record]:
    """For each document, the fields of an Explanation, and then its `text` and the weights of its `words`."""
    shared = SharedModel.load(path)
    model = shared.current()
    for document in documents_named(inputs, model, progress):
        # A multi-label model explains each label that it gives, or else its most probable.
        given = shared.score([document]).decide(Rule())[0].labels if model.settings.multi_label else []
        for label in given or [None]:
            why, text, words = shared.explain(document, label)
            yield {"id": document.id, **vars(why), "text": text, "words": words}


def highlights(text: str, words: list[tuple[str, float]]) -> Iterator[tuple[int, int, float]]:
    """The start and end in `text` of each word of an explanation, and its weight beside the strongest."""
    strongest = max((abs(weight) for _, weight in words), default=0) or 1
    for span, (_, weight) in zip(locate(text, [word for word, _ in words]), words, strict=True):
        if span:
            yield *span, weight / strongest


def tokenize(source: str | Settings, inputs: Inputs, progress: Progress) -> Iterator[Record]:
    """The words of each document, as the model in a file sees them, or a new one with these settings."""
    model = SharedModel.load(source).current() if isinstance(source, str) else Model.empty(source)
    for document in inputs.documents(model, progress):
        yield {"id": document.id, "words": model.words(document)}
