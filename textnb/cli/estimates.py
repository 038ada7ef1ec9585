"""What a command says of how often a new model is right."""

import shlex

from textnb.cli import options
from textnb.cli.output import complain
from textnb.errors import plural
from textnb.model.model import Model


def describe_estimate(model: Model) -> str:
    from textnb.evaluation.metrics import wilson_interval

    accuracy, sample = model.tuning.accuracy or 0.0, model.tuning.sample
    held_out = plural(sample, "held-out document")
    if model.multi_label:
        return f"micro F1: {accuracy:.1%}, on {held_out}"
    low, high = wilson_interval(round(accuracy * sample), sample)
    return f"accuracy: {accuracy:.1%} (95% interval {low:.1%} to {high:.1%}), on {held_out}"


def describe_unmeasured(model: Model, table: str) -> None:
    """For a model that has little but the labels' names to go by."""
    labels = model.state.n_documents()
    basis = f"the names and {plural(labels, 'label')}" if labels else "the names alone"
    flags = options.given_words("names", "semantic", "encoder", "encoding", "text_columns", "field_columns")
    command = shlex.join(["textnb", "label", table, "-o", table, *flags])
    complain(
        "",
        f"From {basis}, it cannot know how often it is right. "
        f"About 30 answers measure that, and improve it: {command}",
    )
    if not model.settings.encoder:
        complain(
            "",
            "It went by the names' words alone. With --semantic it goes by their meaning too, in either "
            "language, and is right far more often.",
        )
