"""`textnb evaluate` and `textnb audit`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from textnb.cli import options
from textnb.cli.deciding import Deciding, deciding_options
from textnb.cli.figures import folds_option, report_option, show_evaluation
from textnb.cli.inputs import read_corpus
from textnb.cli.output import Record, chosen_format, complain, plural, write_records
from textnb.cli.watching import Watcher, watching
from textnb.document import Label
from textnb.errors import listed

if TYPE_CHECKING:
    from textnb.classifier.model import Model
    from textnb.classifier.settings import Settings
    from textnb.evaluation.audit import Suspect
    from textnb.evaluation.protocols import Trials
    from textnb.sources.parts import Part, Reading

_SUSPECTS_IN_A_TABLE = 30


class _Test(NamedTuple):
    """What to test on, and how to decide."""

    corpora: Sequence[str]
    out_of_scope: str | None
    reading: "Reading"
    deciding: Deciding
    jobs: int | None
    watcher: Watcher

    def out_of_scope_parts(self, mail: bool) -> list["Part"]:
        from textnb.sources import corpus_parts

        # Under a label, each line of a plain file is a document, as each row of a table is.
        specs = [f"out-of-scope={self.out_of_scope}"] if self.out_of_scope else []
        return corpus_parts(specs, replace(self.reading, mail=mail, label_column=None))


@click.command()
@options.corpora
@options.model
@folds_option
@click.option("--online", is_flag=True, help="Use no model file: classify each document, then learn it.")
@click.option(
    "--out-of-scope",
    type=options.PATH,
    metavar="FILE",
    help="Documents that belong to no label, to see how many each threshold turns away.",
)
@report_option
@deciding_options
@options.training
@options.labelled_reading
@options.report_format
@options.jobs
def evaluate(
    corpora: tuple[str, ...],
    model_path: str,
    folds: int | None,
    online: bool,
    out_of_scope: str | None,
    report: Path | None,
    deciding: Deciding,
    settings: "Settings",
    reading: "Reading",
    format: str,
    jobs: int | None,
) -> None:
    """Measure a model on labelled documents.

    It tests the saved model, which should not have been trained on them. With --folds or --online it
    makes its own models, and takes the options of train.

    \b
    Examples:
      textnb evaluate test.csv --report report.html
      textnb evaluate starter:topics --folds 5
    """
    if folds and online:
        raise click.UsageError("Give --folds or --online, not both.")
    if online and settings.refine:
        raise click.UsageError("--refine trains on a whole corpus at once, so it cannot go with --online.")
    unused = [flag for flag in options.given_training_options() if flag not in ("--mail", "--seed")]
    if unused and not (folds or online):
        raise click.UsageError(f"{unused[0]} is for training, so here it needs --folds or --online.")
    with watching() as watcher:
        test = _Test(corpora, out_of_scope, reading, deciding, jobs, watcher)
        if folds or online:
            if options.was_given("model_path"):
                complain("Warning", f"{model_path} is not used: --folds and --online make their own models.")
            trials, way = _on_own_models(test, settings, folds), f"{folds} folds" if folds else "Online"
        else:
            trials, way = _on_saved_model(test, model_path), model_path
        show_evaluation(f"{way} on {', '.join(corpora)}", *trials, format, report)


def _on_saved_model(test: _Test, path: str) -> "Trials":
    from textnb.classifier.engine import Engine
    from textnb.evaluation.metrics import Trial
    from textnb.evaluation.protocols import Trials
    from textnb.jobs.feed import total_size
    from textnb.jobs.scoring import classify_parts
    from textnb.labels import typed_like
    from textnb.sources import Notice, corpus_parts

    with Engine.load(path).model() as model:
        mail = model.fitted.settings.mail
        rule = test.deciding.rule(model.labels, mail)
        inputs = corpus_parts(test.corpora, replace(test.reading, mail=mail)), test.out_of_scope_parts(mail)
        trials = Trials([], [])
        with test.watcher.bar("Evaluating", sum(map(total_size, inputs))):
            for parts, found in zip(inputs, trials, strict=True):
                for document, prediction in classify_parts(
                    model, parts, rule, test.watcher, test.jobs, taught=False
                ):
                    label = typed_like(model.labels, str(document.label))
                    found.append(Trial.of(replace(document, label=label), prediction))
        if _was_trained_on(model, inputs[0]):
            test.watcher.tell(
                Notice(
                    "warning",
                    "The model was trained on these documents, which flatters it. Use others, or --folds.",
                )
            )
    if foreign := {trial.document.label for trial in trials.labelled} - {*model.labels}:
        names = listed(sorted(foreign, key=str))
        test.watcher.tell(
            Notice("warning", f"The model lacks {plural(len(foreign), 'label')} of the corpus: {names}.")
        )
    return trials


def _was_trained_on(model: "Model", parts: Sequence["Part"]) -> bool:
    from textnb.jobs.feed import Notices, documents_of

    first = [*islice(documents_of(parts, model.fitted.settings.mail, Notices()), 100)]
    identities = model.fitted.featurizer.batch(first).identities().tolist() if first else []
    return sum(bool(model.copies.get(identity)) for identity in identities) > 0.9 * len(first)


def _on_own_models(test: _Test, settings: "Settings", folds: int | None) -> "Trials":
    from textnb.evaluation import protocols
    from textnb.jobs.feed import documents_of
    from textnb.labels import plain_label, sorted_labels

    parts, settings = read_corpus(test.corpora, test.reading, settings)
    documents = [*documents_of(parts, settings.mail, test.watcher)]
    out_of_scope = [*documents_of(test.out_of_scope_parts(settings.mail), settings.mail, test.watcher)]
    labels: list[Label] = sorted_labels(plain_label(document.label) for document in documents)
    rule = test.deciding.rule(labels, settings.mail)
    with test.watcher.bar("Evaluating", protocols.size_of(documents), always=True):
        if folds:
            return protocols.by_folds(documents, out_of_scope, settings, rule, folds, test.watcher, test.jobs)
        return protocols.online(documents, out_of_scope, settings, rule, test.watcher)


@click.command()
@options.corpora
@click.option(
    "-k",
    "top",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"How many documents to list; 0 is all.  [default: {_SUSPECTS_IN_A_TABLE} in a table, or else all]",
)
@options.auditing
@options.labelled_reading
@options.records_format
def audit(
    corpora: tuple[str, ...], top: int | None, settings: "Settings", reading: "Reading", format: str | None
) -> None:
    """List the training documents that are most likely mislabelled.

    Each is judged by a model of all the others. The records have id, label, suggested, probability (of
    the label that it has), conflict (the id of a duplicate with another label) and text.

    \b
    Example:
      textnb audit starter:topics -k 5
    """
    from textnb.evaluation.audit import audit as find_suspects
    from textnb.jobs.feed import documents_of

    top = _SUSPECTS_IN_A_TABLE if top is None and chosen_format(format) == "table" else top
    with watching() as watcher:
        parts, settings = read_corpus(corpora, reading, settings)
        documents = [*documents_of(parts, settings.mail, watcher)]
        suspects = find_suspects(documents, settings)
        write_records(map(_record, suspects[: top or None]), format, as_row=_row)
        twins = sum(suspect.twin is not None for suspect in suspects)
        found = f"{len(suspects):,} of {plural(len(documents), 'document')} are in doubt"
        more = " To list them all, use -k 0." if top and top < len(suspects) else ""
        complain("", f"{found}, {twins:,} of them duplicates with different labels.{more}")


def _record(suspect: "Suspect") -> Record:
    from textnb.jobs.feed import excerpt

    return {
        "id": suspect.document.id,
        "label": suspect.document.label,
        "suggested": suspect.suggested,
        "probability": suspect.probability,
        "conflict": suspect.twin and suspect.twin.id,
        "text": excerpt(suspect.document).text,
    }


def _row(record: Record) -> Record:
    shown = {"id": "id", "label": "label", "probability": "P(label)", "suggested": "suggested"}
    text = f"(also {record['conflict']}) {record['text']}" if record["conflict"] else record["text"]
    return {heading: record[key] for key, heading in shown.items()} | {"text": text}
