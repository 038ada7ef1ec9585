"""The report's plots, as SVG."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from textnb.core.escapes import visible
from textnb.evaluation.metrics import Trial, at_thresholds, wilson_interval
from textnb.evaluation.protocols import CurvePoint, Evaluation

_BLUE, _ORANGE, _GREY = "#1f5fa8", "#c8551b", "#777777"
# With more labels than this, the matrix is for its pattern alone, and the tables give the names.
_NAMED_LABELS = 40
_DRAWN_LABELS = 500


def plots(figures: Mapping[str, Any], evaluation: Evaluation) -> dict[str, str]:
    """Each plot as a data URL."""
    # The browser draws the text, with its own Chinese fonts, and a "$" in a label is no formula.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "textnb", "text.parse_math": False, "font.size": 9}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawn = {
            "calibration": _calibration(figures),
            "thresholds": _thresholds(evaluation.trials, evaluation.out_of_scope),
        }
        if evaluation.study and len(evaluation.study.curve) > 1:
            drawn["curve"] = _curve(evaluation.study.curve, evaluation.trained_on, figures["accuracy"])
        if len(figures["labels"]) <= _DRAWN_LABELS:
            drawn["confusion"] = _confusion(figures)
        return {name: _data_url(figure) for name, figure in drawn.items()}


def _data_url(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _square(x_label: str) -> tuple[Figure, Axes]:
    figure = Figure((4.4, 3.6), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 1.01), ylim=(0, 1.02), xlabel=x_label)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def _calibration(figures: Mapping[str, Any]) -> Figure:
    figure, axes = _square("probability of the best label")
    claimed, right, sizes = np.array([[*row.values()] for row in figures["calibration"]]).T
    axes.plot([0, 1], [0, 1], "--", color=_GREY, linewidth=1)
    axes.plot(claimed, right, color=_BLUE, linewidth=1)
    axes.scatter(claimed, right, 10 + 200 * sizes / sizes.max(), color=_BLUE, clip_on=False)
    axes.set_ylabel("share right")
    return figure


def _thresholds(trials: Sequence[Trial], out_of_scope: Sequence[Trial]) -> Figure:
    figure, axes = _square("threshold")
    thresholds = np.linspace(0, 0.995, 200).tolist()
    rows = at_thresholds(trials, out_of_scope, thresholds)
    lines = [("answered", "answered", _GREY), ("accuracy", "right, of those answered", _BLUE)]
    if out_of_scope:
        lines.append(("turned_away", "out-of-scope turned away", _ORANGE))
    for key, name, colour in lines:
        axes.plot(thresholds, np.array([row[key] for row in rows], dtype=float), color=colour, label=name)
    axes.legend(loc="lower center", frameon=False)
    return figure


def _curve(curve: Sequence[CurvePoint], trained_on: int | None, accuracy: float) -> Figure:
    figure, axes = _square("documents trained on")
    sizes, right, tested = np.array(curve).T
    low, high = np.array([wilson_interval(point.right, point.tested) for point in curve]).T
    axes.fill_between(sizes, low, high, color=_BLUE, alpha=0.15, linewidth=0)
    axes.plot(sizes, right / tested, "o-", color=_BLUE, clip_on=False, label="models of this corpus")
    if trained_on:
        axes.plot(trained_on, accuracy, "D", color=_ORANGE, clip_on=False, label="the saved model")
        axes.legend(loc="lower right", frameon=False)
    ends = np.array([*sizes, trained_on or sizes[0]])
    axes.set(xscale="log", xlim=(ends.min() / 1.3, ends.max() * 1.3))
    axes.set(ylabel="share right", ylim=(max(min(low.min(), accuracy) - 0.05, 0), 1.005))
    # A saved model that is far off leaves less room for each number.
    ticks = sizes[:: -1 - int(np.log2(ends.max() / ends.min())) // 7]
    axes.set_xticks(ticks, [f"{size:,}" for size in ticks])
    axes.minorticks_off()
    return figure


def _confusion(figures: Mapping[str, Any]) -> Figure:
    labels, confusion = [*figures["labels"]], figures["confusion"]
    counts = np.array([[confusion.get(true, {}).get(called, 0) for called in labels] for true in labels])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3 + 0.3 * len(labels), 9)
    figure = Figure((side, side), layout="constrained")
    axes = figure.add_subplot(xlabel="called", ylabel="true")
    # The root makes a few mistakes visible beside a full diagonal.
    axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.4, 0, 1), interpolation="none")
    names = [_short(str(label)) for label in labels] if len(labels) <= _NAMED_LABELS else []
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    for row, column in zip(*counts.nonzero(), strict=True) if names else ():
        colour = "white" if shares[row, column] > 0.3 else "black"
        size = 9 if len(labels) <= 12 else 7
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=size)
    return figure


def _short(label: str) -> str:
    """Cut in the middle, since long labels often start alike. A Chinese character is as wide as two."""
    label = visible(label)
    half = 9 if label.isascii() else 6
    return label if len(label) <= 2 * half + 1 else f"{label[:half]}…{label[-half:]}"
