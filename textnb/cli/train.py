"""`textnb train`."""

from typing import TYPE_CHECKING

import click

from textnb.cli import options
from textnb.cli.inputs import train_on
from textnb.cli.output import complain, plural, say
from textnb.cli.watching import watching

if TYPE_CHECKING:
    from textnb.classifier.model import Model
    from textnb.classifier.settings import Settings
    from textnb.sources.parts import Reading
    from textnb.store import Replace


@click.command()
@options.corpora
@options.model
@options.training
@options.labelled_reading
@options.jobs
@click.option("--cluster", metavar="ADDRESS", help="Count on the workers of this Dask scheduler.")
@options.force
def train(
    corpora: tuple[str, ...],
    model_path: str,
    settings: "Settings",
    reading: "Reading",
    jobs: int | None,
    cluster: str | None,
    force: bool,
) -> None:
    """Make a model from labelled documents.

    A CORPUS is a folder with a sub-folder for each label, a table with a column of labels (CSV, TSV,
    Excel, JSON, JSON Lines), LABEL=PATH for any file, folder or mailbox, or starter:spam, starter:topics
    or starter:intents.

    \b
    Examples:
      textnb train reviews.csv
      textnb train ham=~/Mail/INBOX spam=~/Mail/Junk -m mail.model
      textnb train starter:spam --variant bernoulli --alpha 1
    """
    from textnb.classifier.storage import snapshot_of
    from textnb.store import check_replaceable, save

    replace: Replace = "anything" if force else "unlearned"
    check_replaceable(model_path, replace)
    with watching() as watcher:
        model = train_on(corpora, reading, settings, watcher, jobs, cluster)
        save(model_path, snapshot_of(model), replace)
        describe_saved(model, model_path)
        _describe_tuning(model)


def describe_saved(model: "Model", path: str) -> None:
    documents = plural(
        sum(model.documents().values()), "message" if model.fitted.settings.mail else "document"
    )
    labels, features = plural(len(model.labels), "label"), plural(model.counts.n_features, "feature")
    say(f"Saved {path}: {documents}, {labels}, {features}.")
    if len(model.labels) == 1:
        complain("Warning", f"The only label is {model.labels[0]!r}. The model is unsure until it has two.")


def _describe_tuning(model: "Model") -> None:
    tuning = model.fitted.tuning
    formula = f"variant {tuning.formula.variant}, alpha {tuning.formula.alpha:g}"
    if model.fitted.refinement:
        formula += ", refined by a linear SVM"
    if tuning.accuracy is None:
        say(f"Untuned: {formula}. To estimate the accuracy, run `textnb evaluate --folds 5` on the corpus.")
    else:
        held_out = plural(tuning.sample, "held-out document")
        say(f"Chose {formula}. Estimated accuracy: {tuning.accuracy:.1%}, on {held_out}.")
