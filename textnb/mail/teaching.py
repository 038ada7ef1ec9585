"""Lessons in the terms of spam and good mail, for a model with any labels."""

from collections.abc import Collection, Mapping, Sequence

from textnb.bayes.cutoffs import good_and_spam
from textnb.bayes.decision import Rule
from textnb.core.document import Document, Label, batched
from textnb.core.labels import is_spam
from textnb.errors import plural
from textnb.model.model import Model
from textnb.model.shared import SharedModel

# With fewer messages of one kind, a quarter of spam is missed or some good mail in a hundred is lost.
_ENOUGH = 100


def spam_label(labels: Collection[Label]) -> Label:
    """The one of these labels that means spam, or else a new one."""
    return next(filter(is_spam, labels), "spam")


def likeliest(model: SharedModel, document: Document, labels: Sequence[Label]) -> Label:
    """Of some labels, the one that the message was taught, or else the most probable."""
    if len(labels) == 1:
        return labels[0]
    prediction = model.classify(document, Rule())
    return max(labels, key=lambda label: (label == prediction.label, prediction.probabilities.get(label, 0)))


def teach(model: SharedModel, documents: Sequence[Document], *, spam: bool) -> bool:
    """Learn messages as spam or as good mail. False if the model had them so already."""
    labels = model.current().labels
    candidates = [spam_label(labels)] if spam else [label for label in labels if not is_spam(label)]
    lessons: dict[Label, list[Document]] = {}
    # A blank lesson would decide every message that cannot be read.
    for document in (document for document in documents if document.text or document.fields):
        lessons.setdefault(likeliest(model, document, candidates or ["ham"]), []).append(document)
    outcomes = {outcome for label, group in lessons.items() for outcome in model.learn(group, label)}
    return bool(outcomes - {"known"})


def unteach(model: SharedModel, documents: Sequence[Document], *, spam: bool) -> None:
    """Forget those of the messages that the model has as spam, or those that it has as good mail."""
    counted = zip(documents, model.current().labels_of(documents), strict=True)
    held = [document for document, labels in counted if any(is_spam(label) == spam for label in labels)]
    if held:
        model.forget(held)


def without(model: Model, documents: Sequence[Document]) -> SharedModel:
    """A copy that has never seen these messages, to judge them by."""
    copy = SharedModel(model)
    # What was counted before a prune cannot be subtracted.
    if not len(model.pruned_ids):
        for batch in batched(documents):
            copy.forget(batch)
    return copy


def too_little_mail(sizes: Mapping[Label, int]) -> str | None:
    """A warning if a model that tells spam from good mail has seen too little of either."""
    good, spam = good_and_spam(sizes)
    if not (spam and good) or min(spam, good) >= _ENOUGH:
        return None
    return (
        f"With {plural(good, 'good message')} and {spam:,} spam, there is too little mail to learn from, "
        f"and it will miss spam. Give it at least {_ENOUGH} of each kind, and try `mail sort --dry-run`."
    )
