"""Forest plots: estimates with their intervals, one to a row, with the numbers beside them."""

from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from theramark.report.figures import BLUE, GREY, drawing, finish
from theramark.report.page import Figure
from theramark.stats.estimate import Estimate, Tested

_WIDEST_RATIO = 100.0


def p_text(p: float) -> str:
    return "< 1e-300" if p < 1e-300 else f"{p:.2g}" if p >= 1e-4 else f"{p:.1e}"


def forest_figure(
    rows: Mapping[str, Estimate | str],
    axis_label: str,
    name: str,
    caption: str,
    *,
    ratio: bool = True,
    null: float | None = None,
    notes: Mapping[str, str] | None = None,
    notes_title: str = "",
) -> Figure:
    """A row that is text, such as "not estimable", is shown as such. A `ratio` gets a logarithmic axis.

    The reference line is at `null`: by default 1 for a ratio, or else 0. The last column holds `notes`, by row, or
    else each estimate's p-value.
    """
    null = float(ratio) if null is None else null
    if notes is None:
        notes = {label: p_text(row.p) for label, row in rows.items() if isinstance(row, Tested)}
        notes_title = "p" if notes else ""
    with drawing(8.6, 1.0 + 0.25 * len(rows)) as canvas:
        axes, text = canvas.subplots(1, 2, width_ratios=[1.25, 1])
        axes.axvline(null, color=GREY, linestyle=":", linewidth=1)
        for position, (label, row) in enumerate(rows.items()):
            if isinstance(row, Estimate):
                drawn = np.array([row.low, row.estimate, row.high])
                shown = np.clip(drawn, 1 / _WIDEST_RATIO, _WIDEST_RATIO) if ratio else drawn
                axes.plot(shown[::2], [position] * 2, color=BLUE, linewidth=1.3)
                for place, mark, visible in zip(shown, "<s>", (shown != drawn) ^ [False, True, False], strict=True):
                    if visible:
                        axes.plot(place, position, mark, color=BLUE, markersize=5)
                row = f"{row.estimate:.2f} ({row.low:.2f} to {row.high:.2f})"
            text.text(0, position, row, va="center", fontsize=9)
            text.text(1, position, notes.get(label, ""), va="center", ha="right", fontsize=9)
        if ratio:
            axes.set_xscale("log")
            low, high = axes.get_xlim()
            marks = (1,) if high / low > 300 else (1, 2, 5) if high / low > 8 else (1, 1.5, 2, 3, 5, 7)
            axes.xaxis.set_major_locator(LogLocator(subs=marks))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_locator(NullLocator())
        limits = (len(rows) - 0.4, -0.6)
        axes.set(xlabel=axis_label, ylim=limits)
        axes.set_yticks(range(len(rows)), list(rows), fontsize=9)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        text.set(xlim=(0, 1), ylim=limits)
        text.set_title("Estimate (95% CI)", loc="left", fontsize=9, fontweight="bold")
        text.set_title(notes_title, loc="right", fontsize=9, fontweight="bold")
        text.set_axis_off()
        return finish(canvas, name, caption)
