"""Classifying, explaining and tokenizing documents."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from textnb.app import Record
from textnb.app.decisions import DecisionOptions, record_of
from textnb.app.inputs import Corpus, Inputs
from textnb.features.normalize import locate
from textnb.model.model import Model
from textnb.model.shared import SharedModel
from textnb.parallel.scoring import classify_parts
from textnb.progress import Progress
from textnb.settings import Settings
from textnb.sources.parts import total_size

if TYPE_CHECKING:
    from textnb.app.filing import Filing


class ClassifyOptions(NamedTuple):
    inputs: Inputs
    decision: DecisionOptions
    # How many labels' probabilities a record has; 0 is all.
    top: int = 0
    filing: "Filing | None" = None
    with_text: bool = False
    jobs: int | None = None


def classify(source: str | Corpus, options: ClassifyOptions, progress: Progress) -> Iterator[Record]:
    """A record for each document, by the model in a file or by one trained now on a corpus."""
    inputs, filing = options.inputs, options.filing
    with closing(_model_of(source, options.jobs, progress)) as shared:
        model = shared.current()
        rule, parts = options.decision.rule(model.labels, model.mail), inputs.parts(model)
        if filing:
            filing.survey(inputs.paths, model.labels)
        # Lines from a pipe each meet all that the model has learned by then.
        results = (
            ((line.excerpt(), shared.classify(line, rule)) for line in model.documents(parts, progress))
            if inputs.arriving
            else classify_parts(model, parts, rule, progress, options.jobs)
        )
        with progress.stage("Classifying", total_size(parts)):
            for document, prediction in results:
                record = record_of(document.id, prediction, options.top)
                if filing:
                    record["to"] = filing.file(document, prediction, progress)
                elif options.with_text:
                    record["text"] = document.text
                yield record


def _model_of(source: str | Corpus, jobs: int | None, progress: Progress) -> SharedModel:
    if isinstance(source, str):
        return SharedModel.open(source)
    from textnb.app.models import TrainOptions, trained

    return SharedModel(trained(TrainOptions(source, jobs=jobs), progress))


def explain(path: str, inputs: Inputs, progress: Progress) -> Iterator[Record]:
    """For each document, the fields of an Explanation, and then its `text` and the weights of its `words`."""
    shared = SharedModel.load(path)
    for document in inputs.documents(shared.current(), progress):
        why, text, words = shared.explain(document)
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
