"""An evaluation as one HTML page that needs no other file and no network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from textnb.errors import import_extra, plural
from textnb.evaluation.metrics import Trial, commonest_confusions
from textnb.evaluation.mistakes import Mistakes
from textnb.evaluation.protocols import CurvePoint, Suspect

_CONFUSIONS, _SUSPECTS = 15, 30


class Study(NamedTuple):
    """What models of the corpus itself say of it, or of a sample of it."""

    documents: int
    curve: Sequence[CurvePoint]
    suspects: Sequence[Suspect]


class Evaluation(NamedTuple):
    """The trials, and what else a report shows."""

    trials: Sequence[Trial]
    out_of_scope: Sequence[Trial] = ()
    settings: Mapping[str, Any] = {}
    warnings: Sequence[str] = ()
    # How many documents a saved model has learned.
    trained_on: int | None = None
    study: Study | None = None


def check_extras() -> None:
    """Fail before the evaluation, not after it."""
    for module in ("jinja2", "matplotlib"):
        import_extra(module, "report", "Writing a report")


def report(title: str, figures: Mapping[str, Any], evaluation: Evaluation) -> bytes:
    check_extras()
    import jinja2

    from textnb.evaluation.plots import plots

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    environment.filters["decimals"] = "{:.3f}".format
    environment.filters["plural"] = plural
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    page = template.render(
        figures,
        **evaluation._replace(settings=_worth_showing(evaluation.settings))._asdict(),
        title=title,
        plots=plots(figures, evaluation),
        confusions=commonest_confusions(figures["confusion"], _CONFUSIONS),
        mistakes=Mistakes.among(evaluation.trials),
        most_suspects=_SUSPECTS,
    )
    return page.encode(errors="replace")


def _worth_showing(settings: Mapping[str, Any]) -> dict[str, object]:
    """Those that are on. A long list, such as the stop words, is only counted."""
    shown = {}
    for name, value in settings.items():
        if isinstance(value, list | tuple):
            value = len(value) if len(value) > 10 else ", ".join(map(str, value))
        if value is not None and value is not False and value != "":
            shown[name.replace("_", " ")] = "yes" if value is True else value
    return shown
