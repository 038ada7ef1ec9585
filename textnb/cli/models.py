"""The verbs that make or describe a whole model: train, info, merge and prune."""

import os
from contextlib import closing

import click

from textnb.bulk import training
from textnb.bulk.training import TrainOptions
from textnb.cli import model_options, options
from textnb.cli.estimates import describe_estimate, describe_unmeasured
from textnb.cli.output import complain, say, write_json, write_table
from textnb.cli.progress import reporting
from textnb.core.document import Record
from textnb.core.labels import TypedSpellings
from textnb.errors import plural
from textnb.mail.teaching import too_little_mail
from textnb.model.merging import merged
from textnb.model.model import Model
from textnb.model.names import Descriptions
from textnb.model.settings import Settings
from textnb.model.shared import SharedModel
from textnb.model.summary import one_sided_lessons, summary, telling_words
from textnb.sources.inputs import Corpus
from textnb.store import FORMAT, replacing

# A label's only document cannot be held out. Up to this share of such documents hardly moves the estimate.
_FEW_UNTESTED = 0.05


@click.command()
@model_options.any_corpus
@options.model
@model_options.names
@model_options.training
@click.option(
    "--unlabelled",
    type=options.PATH,
    multiple=True,
    metavar="PATH",
    help="Also learn from texts with no label: a folder, a .txt file of lines, or a table's unlabelled rows.",
)
@options.jobs
@click.option("--cluster", metavar="ADDRESS", help="Count on the workers of this Dask scheduler.")
@options.force
def train(
    corpus: Corpus,
    model_path: str,
    names: Descriptions | None,
    settings: Settings,
    unlabelled: tuple[str, ...],
    jobs: int | None,
    cluster: str | None,
    force: bool,
) -> None:
    """Make a model from labelled documents.

    A CORPUS is a folder with a sub-folder for each label, a table with a column of labels (CSV, TSV,
    Excel, JSON, JSON Lines), LABEL=PATH for any file, folder or mailbox, or starter:spam, starter:topics
    or starter:intents. With --names, its texts need have no labels.

    \b
    Examples:
      textnb train reviews.csv
      textnb train ham=~/Mail/INBOX spam=~/Mail/Junk -m mail.model
      textnb train tickets.xlsx --unlabelled tickets.xlsx
      textnb train tickets.xlsx --names "refund, delivery, lost card" --semantic
      textnb train starter:spam --variant bernoulli --alpha 1
    """
    if not (corpus.specs or names):
        raise click.UsageError("Missing argument 'CORPUS...'.")
    with reporting() as progress:
        chosen = TrainOptions(corpus, settings, jobs, cluster, unlabelled, model_options.word_files(), names)
        model = training.train(chosen, model_path, force, progress)
        about = summary(model)
        _describe_saved(about, model_path)
        if names and about["estimated_accuracy"] is None:
            describe_unmeasured(model, next(filter(os.path.isfile, [*unlabelled, *corpus.paths]), "TABLE"))
        else:
            _describe_tuning(model, about)


def _documents(about: Record) -> int:
    return int(about.get("all_documents", sum(about["documents"].values())))


def _describe_guesses(about: Record) -> None:
    if "names" in about:
        say("It started from the labels' names.")
    if "guessed" in about:
        texts = plural(sum(about["guessed"].values()), "unlabelled text")
        say(f"It also counts {texts} under its own guesses.")


def _describe_saved(about: Record, path: str) -> None:
    sizes = about["documents"]
    documents = plural(_documents(about), "message" if about["kind"] == "mail" else "document")
    say(f"Saved {path}: {documents}, {plural(len(sizes), 'label')}, {plural(about['features'], 'feature')}.")
    _describe_guesses(about)
    if len(sizes) == 1 and about["kind"] != "multi-label":
        complain("Warning", f"The only label is {next(iter(sizes))!r}. The model is unsure until it has two.")


def _measure(about: Record) -> str:
    return "micro F1" if about["kind"] == "multi-label" else "accuracy"


def _describe_repeats(about: Record) -> None:
    if (accuracy := about.get("estimated_accuracy_with_repeats")) is not None:
        say(
            f"That is for unseen texts. On rows like these, repeats included, the accuracy is {accuracy:.1%}."
        )


def _describe_tuning(model: Model, about: Record) -> None:
    formula = "variant {variant}, alpha {alpha:g}".format_map(about["settings"])
    if about["kind"] == "multi-label":
        formula = f"threshold {about['threshold']:g}"
    formula = ", ".join([formula, *(blend.description for blend in model.blends.values())])
    if about["estimated_accuracy"] is None and about["kind"] == "mail":
        if warning := too_little_mail(about["documents"]):
            complain("Warning", warning)
    elif about["estimated_accuracy"] is None:
        command = "textnb evaluate --folds 5" + " --multi-label" * (about["kind"] == "multi-label")
        say(f"Untuned: {formula}. To estimate the {_measure(about)}, run `{command}` on the corpus.")
    else:
        say(f"Chose {formula}. Estimated {describe_estimate(model)}.")
        _describe_repeats(about)
        lone = sum(size == 1 for size in about["documents"].values())
        if not (model.multi_label or "names" in about) and lone > _FEW_UNTESTED * _documents(about):
            missed = f"the {plural(lone, 'label')} with only one document"
            complain("Warning", f"The estimate counts {missed} as missed. Give each label several.")


@click.command()
@options.model
@options.how_many("How many telling words to show for each label.  [default: 8]", 8, least=1)
@options.report_format
def info(model_path: str, top: int, format: str) -> None:
    """Show a model's labels, counts, settings and most telling words.

    \b
    Example:
      textnb info -m mail.model
    """
    options.check_has_model(model_path)
    model = SharedModel.load(model_path).current()
    if warning := one_sided_lessons(model):
        complain("Warning", warning.message)
    if model.format < FORMAT and not model.settings.textbook:
        better = "sees through disguised text and has better probabilities"
        complain("", f"{model_path} is from textnb 1.0. One that is trained again {better}.")
    about: Record = summary(model) | {"words": telling_words(model, top)}
    if format == "json":
        write_json(about)
        return
    documents = about["documents"]
    sizes = f"{plural(_documents(about), 'document')}, {plural(about['features'], 'feature')}"
    say(f"{model_path}: a {about['kind']} model of {sizes}")
    say(f"Settings: {_described(about)}")
    if about["estimated_accuracy"] is not None:
        measure = _measure(about)
        say(f"{measure[0].upper()}{measure[1:]}, as estimated in training: {about['estimated_accuracy']:.1%}")
        _describe_repeats(about)
    _describe_guesses(about)
    if about["learned"]:
        say("It has learned since it was trained.")
    if about["pruned"]:
        say("It has been pruned, so its earlier documents cannot be forgotten.")
    if len(documents) < 2 and about["kind"] != "multi-label":
        say("It is unsure of everything until it has documents of two labels.")
    if documents:
        say()
        columns = {"label": [*map(str, documents)], "documents": [*documents.values()]}
        if guessed := about.get("guessed"):
            columns["guessed"] = [guessed.get(label, 0) for label in documents]
        columns["telling words"] = [" ".join(about["words"][label]) for label in documents]
        write_table([*columns], [*zip(*columns.values(), strict=True)])


def _described(about: Record) -> str:
    settings = about["settings"] | {"threshold": about.get("threshold")}
    formula = ["threshold"] if about["kind"] == "multi-label" else ["variant", "alpha", "prior"]
    named = [f"{name} {settings[name]}" for name in (*formula, "tokenizer", "encoder") if name in settings]
    flags = {"textbook": "textbook", "refine": "refined", "char_ngrams": "character n-grams"}
    lists = {"user_words": "user word", "stop_words": "stop word"}
    named += [shown for name, shown in flags.items() if settings[name]]
    named += [plural(len(settings[name]), noun) for name, noun in lists.items() if settings[name]]
    return ", ".join(named)


@click.command()
@click.argument(
    "paths", metavar="MODEL...", nargs=-1, required=True, type=options.PATH, callback=options.matching
)
@click.option("-o", "--output", required=True, type=options.PATH, metavar="FILE", help="The model to write.")
@options.force
def merge(paths: tuple[str, ...], output: str, force: bool) -> None:
    """Add models up, as if one had been trained on all their documents.

    The result has the first model's tuning. Refined and pruned models cannot be merged.

    \b
    Example:
      textnb merge january.model february.model -o both.model
    """
    model = merged([SharedModel.load(path).current() for path in paths], paths, TypedSpellings)
    SharedModel(model, paths).save(output, replacing(force))
    _describe_saved(summary(model), output)


@click.command()
@options.model
@click.option(
    "--min-count",
    type=click.IntRange(min=1),
    default=2,
    metavar="N",
    help="Drop features that were counted fewer times.  [default: 2]",
)
@click.option("--max-features", type=click.IntRange(min=1), metavar="N", help="Keep only the N commonest.")
def prune(model_path: str, min_count: int, max_features: int | None) -> None:
    """Make a model smaller, in place, by dropping its rare features.

    The documents that it has counted so far can then no longer be forgotten or moved.

    \b
    Example:
      textnb prune --min-count 3 --max-features 200000
    """
    with closing(SharedModel.open(model_path)) as shared:
        before = shared.current().counts.n_features
        shared.prune(min_count, max_features)
        after = shared.current().counts.n_features
    say(f"Pruned {model_path} from {before:,} to {plural(after, 'feature')}.")
