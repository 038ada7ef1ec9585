"""Lessons from programs that know only "spam" and "not spam", for a model with any labels."""

from collections.abc import Collection, Iterable, Sequence

from textnb.classifier.engine import Engine, decide
from textnb.decision import Prediction, Rule
from textnb.document import Document, Label
from textnb.mail.verdicts import is_spam


def classify_all(engine: Engine, documents: Iterable[Document], rule: Rule) -> list[Prediction]:
    return [prediction for scores in engine.score_all(documents) for prediction in decide(scores, rule)]


def spam_label(labels: Collection[Label]) -> Label:
    """The one of these labels that means spam, or else a new one."""
    return next(filter(is_spam, labels), "spam")


def likeliest(engine: Engine, document: Document, labels: Sequence[Label]) -> Label:
    """Of some labels, the one that the message was taught, or else the most probable."""
    if len(labels) == 1:
        return labels[0]
    prediction = engine.classify(document, Rule())
    return max(labels, key=lambda label: (label == prediction.label, prediction.probabilities.get(label, 0)))


def teach(engine: Engine, documents: Sequence[Document], *, spam: bool) -> bool:
    """Learn messages as spam or as good mail. False if the model had them so already."""
    labels = engine.labels
    candidates = [spam_label(labels)] if spam else [label for label in labels if not is_spam(label)]
    lessons: dict[Label, list[Document]] = {}
    for document in documents:
        lessons.setdefault(likeliest(engine, document, candidates or ["ham"]), []).append(document)
    outcomes = {outcome for label, group in lessons.items() for outcome in engine.learn(group, label)}
    return bool(outcomes - {"known"})


def unteach(engine: Engine, documents: Sequence[Document], *, spam: bool) -> None:
    """Forget those of the messages that the model has as spam, or those that it has as good mail."""
    with engine.model() as model:
        identities = model.fitted.featurizer.batch(documents).identities().tolist()
        held = [
            document
            for document, identity in zip(documents, identities, strict=True)
            if any(is_spam(model.names[column]) == spam for column in model.copies.get(identity))
        ]
    if held:
        engine.forget(held)
