"""The verbs that make, change or describe a model: train, learn, forget, info, merge and prune."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from textnb.app import Record
from textnb.cli import options
from textnb.cli.output import complain, say, write_json, write_records, write_table
from textnb.cli.progress import reporting
from textnb.errors import plural

if TYPE_CHECKING:
    from textnb.app.inputs import Corpus, Inputs
    from textnb.settings import Settings

# A label's only document cannot be held out. Up to this share of such documents hardly moves the estimate.
_FEW_UNTESTED = 0.05


@click.command()
@options.corpus
@options.model
@options.training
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
    corpus: "Corpus",
    model_path: str,
    settings: "Settings",
    unlabelled: tuple[str, ...],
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
      textnb train tickets.xlsx --unlabelled tickets.xlsx
      textnb train starter:spam --variant bernoulli --alpha 1
    """
    from textnb.app import models

    with reporting() as progress:
        chosen = models.TrainOptions(corpus, settings, jobs, cluster, unlabelled, options.word_files())
        facts = models.train(chosen, model_path, force, progress)
        _describe_saved(facts, model_path)
        _describe_tuning(facts)


def _documents(facts: Record) -> int:
    return int(facts.get("all_documents", sum(facts["documents"].values())))


def _describe_guesses(facts: Record) -> None:
    if "guessed" in facts:
        texts = plural(sum(facts["guessed"].values()), "unlabelled text")
        say(f"It also counts {texts} under its own guesses.")


def _describe_saved(facts: Record, path: str) -> None:
    sizes = facts["documents"]
    documents = plural(_documents(facts), "message" if facts["kind"] == "mail" else "document")
    say(f"Saved {path}: {documents}, {plural(len(sizes), 'label')}, {plural(facts['features'], 'feature')}.")
    _describe_guesses(facts)
    if len(sizes) == 1 and facts["kind"] != "multi-label":
        complain("Warning", f"The only label is {next(iter(sizes))!r}. The model is unsure until it has two.")


def _measure(facts: Record) -> str:
    return "micro F1" if facts["kind"] == "multi-label" else "accuracy"


def _describe_repeats(facts: Record) -> None:
    if (accuracy := facts.get("estimated_accuracy_with_repeats")) is not None:
        say(
            f"That is for unseen texts. On rows like these, repeats included, the accuracy is {accuracy:.1%}."
        )


def _describe_tuning(facts: Record) -> None:
    formula = "variant {variant}, alpha {alpha:g}".format_map(facts["settings"])
    if facts["kind"] == "multi-label":
        formula = f"threshold {facts['threshold']:g}"
    formula = ", ".join([formula, *facts["blends"]])
    if facts["estimated_accuracy"] is None and facts["kind"] == "mail":
        from textnb.mail.verdicts import too_little_mail

        if warning := too_little_mail(facts["documents"]):
            complain("Warning", warning)
    elif facts["estimated_accuracy"] is None:
        command = "textnb evaluate --folds 5" + " --multi-label" * (facts["kind"] == "multi-label")
        say(f"Untuned: {formula}. To estimate the {_measure(facts)}, run `{command}` on the corpus.")
    else:
        held_out = plural(facts["held_out"], "held-out document")
        estimate = f"{_measure(facts)}: {facts['estimated_accuracy']:.1%}"
        if "interval" in facts:
            estimate += " (95% interval {:.1%} to {:.1%})".format(*facts["interval"])
        say(f"Chose {formula}. Estimated {estimate}, on {held_out}.")
        _describe_repeats(facts)
        lone = sum(size == 1 for size in facts["documents"].values())
        if "interval" in facts and lone > _FEW_UNTESTED * _documents(facts):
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
    from textnb.app import models

    with reporting() as progress:
        facts = models.info(model_path, top, progress)
    if format == "json":
        write_json(facts)
        return
    documents = facts["documents"]
    sizes = f"{plural(_documents(facts), 'document')}, {plural(facts['features'], 'feature')}"
    say(f"{model_path}: a {facts['kind']} model of {sizes}")
    say(f"Settings: {_described(facts)}")
    if facts["estimated_accuracy"] is not None:
        measure = _measure(facts)
        say(f"{measure[0].upper()}{measure[1:]}, as estimated in training: {facts['estimated_accuracy']:.1%}")
        _describe_repeats(facts)
    _describe_guesses(facts)
    if facts["learned"]:
        say("It has learned since it was trained.")
    if facts["pruned"]:
        say("It has been pruned, so its earlier documents cannot be forgotten.")
    if len(documents) < 2 and facts["kind"] != "multi-label":
        say("It is unsure of everything until it has documents of two labels.")
    if documents:
        say()
        rows: list[tuple[object, ...]] = [
            (str(label), count, " ".join(facts["words"][label])) for label, count in documents.items()
        ]
        columns = ["label", "documents", "telling words"]
        if guessed := facts.get("guessed"):
            columns.insert(2, "guessed")
            rows = [
                (*row[:2], guessed.get(label, 0), row[2]) for label, row in zip(documents, rows, strict=True)
            ]
        write_table(columns, rows)


def _described(facts: Record) -> str:
    settings = facts["settings"] | {"threshold": facts.get("threshold")}
    formula = ["threshold"] if facts["kind"] == "multi-label" else ["variant", "alpha", "prior"]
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
    from textnb.app import models

    _describe_saved(models.merge(paths, output, force), output)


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
    from textnb.app import models

    before, after = models.prune(model_path, min_count, max_features)
    say(f"Pruned {model_path} from {before:,} to {plural(after, 'feature')}.")


@click.command()
@click.argument("label", type=options.WORDS, required=False)
@options.inputs_or_corpus
@options.model
@options.learning
@options.records_format
def learn(
    label: str | None, inputs: "Inputs | Corpus", model_path: str, settings: "Settings", format: str | None
) -> None:
    """Teach the model that these documents have this label.

    The result for each is new, known (it had this label already) or moved (it had another). From then
    on, that very text gets this label. A missing model is created. With --corpus there is no LABEL, and
    the same table can be given again as it grows: old rows count once, and corrected ones move. For a
    multi-label model, LABEL is all of a document's labels, such as "bug, refund", or "" for none.

    \b
    Examples:
      textnb learn spam --text "Cheap watches, today only"
      textnb learn 财经 report.txt
      textnb learn --corpus tickets.xlsx
    """
    from textnb.app import teach
    from textnb.app.inputs import Corpus

    with reporting(quiet=True) as progress:
        if isinstance(inputs, Corpus):
            if label is not None:
                raise click.UsageError(
                    "With --corpus, give no LABEL or PATH. Repeat --corpus for each corpus."
                )
            _write(teach.learn_corpus(model_path, inputs, settings, progress), format, arriving=False)
        elif label is None:
            raise click.UsageError("Missing argument 'LABEL'. For documents that have labels, use --corpus.")
        else:
            _write(teach.learn(model_path, inputs, label, settings, progress), format, inputs.arriving)


@click.command()
@options.inputs
@options.model
@options.records_format
def forget(inputs: "Inputs", model_path: str, format: str | None) -> None:
    """Take documents out of the model, whether it was trained on them or taught them.

    The result for each is forgotten, or never-learned.

    \b
    Example:
      textnb forget --text "Cheap watches, today only"
    """
    from textnb.app import teach

    with reporting(quiet=True) as progress:
        _write(teach.forget(model_path, inputs, progress), format, inputs.arriving)


def _write(records: Iterable[Record], format: str | None, arriving: bool) -> None:
    # Files are all learned before anything is written, so that a closed pipe cannot cut that short.
    write_records(records if arriving else [*records], format, at_once=arriving)
