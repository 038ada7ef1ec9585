"""An evaluation as one HTML page that needs no other file and no network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textnb.core.escapes import visible
from textnb.errors import import_extra, plural
from textnb.evaluation.metrics import commonest_confusions
from textnb.evaluation.mistakes import Mistakes
from textnb.evaluation.protocols import Evaluation

_CONFUSIONS, _SUSPECTS = 15, 30


def check_extras() -> None:
    """Fail before the evaluation, not after it."""
    for module in ("jinja2", "matplotlib"):
        import_extra(module, "report", "Writing a report")


def report(title: str, figures: Mapping[str, Any], evaluation: Evaluation) -> bytes:
    check_extras()
    import jinja2

    from textnb.evaluation.plots import plots

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, finalize=_shown
    )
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


def _shown(value: object) -> object:
    """What a macro has rendered is markup already."""
    return visible(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


def _worth_showing(settings: Mapping[str, Any]) -> dict[str, object]:
    """Those that are on. A long list, such as the stop words, is only counted."""
    shown = {}
    for name, value in settings.items():
        if isinstance(value, list | tuple):
            value = len(value) if len(value) > 10 else ", ".join(map(str, value))
        if value is not None and value is not False and value != "":
            shown[name.replace("_", " ")] = "yes" if value is True else value
    return shown
