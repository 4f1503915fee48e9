"""The one look of every figure, and the figures that several analyses share."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.rcsetup import cycler

from theramark.arrays import Floats
from theramark.report.page import Figure
from theramark.stats.roc import roc_curve

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW, GREY = PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#777777",
)  # fmt: skip
_STYLE: Any = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.family": "sans-serif",
    "font.size": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "theramark",
    "text.parse_math": False,
}
# Matplotlib's style is global, and a server draws from several threads.
_DRAWING = RLock()


@contextmanager
def drawing(width: float = 5.2, height: float = 4.2) -> Iterator[Canvas]:
    """A blank figure, sized in inches. Draw on it and call `finish` inside the block."""
    with _DRAWING, matplotlib.rc_context(_STYLE):
        yield Canvas(figsize=(width, height), layout="constrained")


def finish(canvas: Canvas, name: str, caption: str) -> Figure:
    text = io.StringIO()
    canvas.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    return Figure(name, caption, svg[svg.index("<svg") :], wide=canvas.get_figwidth() > 7)


def roc_figure(outcome: Floats, curves: Mapping[str, Sequence[tuple[Any, Floats]]], caption: str) -> Figure:
    """`curves` gives, for each label, the rows and scores of each fold; the folds' curves are averaged."""
    grid = np.linspace(0, 1, 401)
    with drawing() as canvas:
        axes = canvas.subplots()
        axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
        for (label, folds), dashes in zip(curves.items(), ["-", "--", "-."] * len(curves), strict=False):
            each = [roc_curve(outcome[rows], score) for rows, score in folds]
            mean = np.mean([np.interp(grid, 1 - curve.specificity, curve.sensitivity) for curve in each], axis=0)
            axes.plot([0, *grid], [0, *mean], label=label, linestyle=dashes)
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1.01))
        axes.legend(loc="lower right")
        return finish(canvas, "roc", caption)


def waterfall(effects: Mapping[str, float], axis_label: str, name: str, caption: str, most: int = 24) -> Figure:
    """The largest effects as horizontal bars: blue above zero, vermilion below."""
    largest = sorted(sorted(effects.items(), key=lambda item: -abs(item[1]))[:most], key=lambda item: item[1])
    with drawing(height=max(2.5, 0.8 + 0.19 * len(largest))) as canvas:
        axes = canvas.subplots()
        values = [value for _, value in largest]
        axes.barh([label for label, _ in largest], values, color=[BLUE if value > 0 else VERMILION for value in values])
        axes.axvline(0, color="black", linewidth=0.8)
        axes.tick_params(axis="y", labelsize=8.5)
        axes.margins(y=0.01)
        axes.set_xlabel(axis_label)
        return finish(canvas, name, caption)
