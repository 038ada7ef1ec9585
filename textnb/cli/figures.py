"""Showing an evaluation: on the terminal, as JSON, and as a page."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from textnb.cli import options
from textnb.cli.output import columns_on_screen, complain, say, write_json, write_table
from textnb.disk.paths import expanded
from textnb.disk.writing import write_file
from textnb.errors import plural
from textnb.evaluation.metrics import commonest_confusions, measure
from textnb.evaluation.protocols import Evaluation
from textnb.evaluation.report import check_extras, report

# With more labels, a matrix is wider than a terminal.
_MATRIX_LABELS = 20
_CONFUSIONS = 15


def _check_report(_context: click.Context, _param: click.Parameter, path: str | None) -> Path | None:
    if path is None:
        return None
    target = expanded(path)
    # A slip here would otherwise overwrite the corpus or the model.
    if target.exists() and target.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{path} exists and is not a page. Name an .html file.")
    if not target.parent.is_dir():
        raise click.BadParameter(f"there is no folder {target.parent}.")
    check_extras()
    return target


report_option = click.option(
    "--report",
    type=options.PATH,
    callback=_check_report,
    metavar="FILE.html",
    help="Also write a page with plots, the mistakes and the labels in doubt.",
)
folds_option = click.option(
    "--folds",
    type=click.IntRange(min=2),
    metavar="N",
    help="Use no model file: test each of N folds on a model of the others.",
)


def show_evaluation(
    title: str, evaluation: Evaluation, format: str, page: Path | None, sources: Iterable[str]
) -> None:
    """The page quotes its `sources`, and so is no more open than they are."""
    figures = measure(evaluation.trials, evaluation.out_of_scope)
    if page:
        write_file(page, report(title, figures, evaluation), sources)
        complain("", f"Wrote {page}.")
    if format == "json":
        write_json(figures)
        return
    _headline(figures)
    say()
    _by_label(figures)
    say()
    _confusion(figures["confusion"], figures["labels"])
    if figures["decisions"]["confusion"] != figures["confusion"] or figures["decisions"]["turned_away"]:
        say()
        _decisions(figures)
    say()
    _thresholds(figures["thresholds"], bool(evaluation.out_of_scope))


def show_tag_figures(figures: Mapping[str, Any], format: str) -> None:
    if format == "json":
        write_json(figures)
        return
    say("Micro F1 {micro_f1:.3f}, macro F1 {macro_f1:.3f}".format_map(figures))
    say(f"All labels right for {figures['all_right']:.1%} of {plural(figures['documents'], 'document')}")
    say()
    _by_label(figures)


def _by_label(figures: Mapping[str, Any]) -> None:
    rows = [(str(label), *row.values()) for label, row in figures["labels"].items()]
    write_table(["label", "precision", "recall", "F1", "documents"], rows)


def _headline(figures: Mapping[str, Any]) -> None:
    low, high = figures["interval"]
    documents = plural(figures["documents"], "document")
    say(f"Accuracy {figures['accuracy']:.1%} on {documents} (95% interval {low:.1%} to {high:.1%})")
    roc = "" if figures["roc_area"] is None else f", ROC area {figures['roc_area']:.4f}"
    say(f"Macro F1 {figures['macro_f1']:.3f}, calibration error {figures['calibration_error']:.3f}{roc}")


def _confusion(confusion: dict[Any, dict[Any, int]], labels: Mapping[Any, Any]) -> None:
    from rich.cells import cell_len

    names = heads = [str(label) for label in labels]
    if sum(cell_len(name) + 2 for name in names) > 60:
        heads = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{head:>2} {name}" for head, name in zip(heads, names, strict=True)]
    most = max(row["documents"] for row in labels.values())
    width = max(map(cell_len, names)) + sum(max(cell_len(head), len(str(most))) + 2 for head in heads)
    if len(labels) <= _MATRIX_LABELS and width <= columns_on_screen():
        counts = [[confusion.get(true, {}).get(called, 0) for called in labels] for true in labels]
        write_table(["true \\ best", *heads], [(name, *row) for name, row in zip(names, counts, strict=True)])
    elif cells := commonest_confusions(confusion, _CONFUSIONS):
        write_table(["true", "most often taken for", "documents"], [(str(t), str(c), n) for t, c, n in cells])


def _decisions(figures: Mapping[str, Any]) -> None:
    decisions = figures["decisions"]
    line = f"Answered {round(decisions['answered'] * figures['documents']):,} of {figures['documents']:,}"
    if decisions["accuracy"] is not None:
        line += f", and {decisions['accuracy']:.1%} of those rightly"
    if decisions["turned_away"] is not None:
        line += f". Turned away {decisions['turned_away']:.1%} of the out-of-scope documents"
    say(f"{line}.")
    if len(figures["labels"]) <= 3:
        confusion = decisions["confusion"]
        unsure = {
            true: {**row, "(unsure)": figures["labels"][true]["documents"] - sum(row.values())}
            for true, row in confusion.items()
        }
        columns = [*figures["labels"], "(unsure)"]
        rows = [(str(true), *(row.get(called, 0) for called in columns)) for true, row in unsure.items()]
        write_table(["true \\ decided", *map(str, columns)], rows)


def _thresholds(rows: Sequence[Mapping[str, Any]], out_of_scope: bool) -> None:
    shown = ["threshold", "answered", "accuracy", *(["turned_away"] if out_of_scope else [])]
    cells = [[row[key] for key in shown] for row in rows]
    # A threshold that changes nothing is not worth a row.
    cells = [row for n, row in enumerate(cells) if n == 0 or row[1:] != cells[n - 1][1:]]
    write_table([key.replace("turned_away", "out-of-scope turned away") for key in shown], cells)
