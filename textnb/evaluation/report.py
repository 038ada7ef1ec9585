"""An evaluation as one HTML page that needs no other file and no network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from textnb.errors import import_extra
from textnb.evaluation.metrics import Trial, commonest_confusions, confident_mistakes

_MISTAKES = 50
_CONFUSIONS = 20


def check_extras() -> None:
    """Fail before the evaluation, not after it."""
    for module in ("jinja2", "matplotlib"):
        import_extra(module, "report", "Writing a report")


def report(
    title: str, figures: Mapping[str, Any], trials: Sequence[Trial], out_of_scope: Sequence[Trial]
) -> bytes:
    check_extras()
    import jinja2

    from textnb.evaluation.plots import plots

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    environment.filters["decimals"] = "{:.3f}".format
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    page = template.render(
        figures,
        title=title,
        plots=plots(figures, trials, out_of_scope),
        confusions=commonest_confusions(figures["confusion"], _CONFUSIONS),
        mistakes=confident_mistakes(trials, _MISTAKES),
        out_of_scope=len(out_of_scope),
    )
    return page.encode(errors="replace")
