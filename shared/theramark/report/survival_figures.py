"""Kaplan–Meier plots with their table of patients at risk."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.ticker import MaxNLocator

from theramark.arrays import Array, Floats
from theramark.report.figures import PALETTE, drawing, finish
from theramark.report.page import Figure
from theramark.stats.kaplan_meier import KaplanMeier, kaplan_meier

# No page or printer shows more steps than this, and a large cohort's every step would swell the file.
_MOST_STEPS = 1500


def kaplan_meier_figure(
    groups: Mapping[str, tuple[Floats, Array]],
    name: str,
    caption: str,
    *,
    time_unit: str | None = None,
    note: str = "",
    axis_label: str = "Free of the event",
) -> Figure:
    """`groups` gives each label's times and events; an empty group is not drawn. `note` is set under the legend."""
    curves = {label: kaplan_meier(time, event) for label, (time, event) in groups.items() if len(time)}
    end = max(curve.time[-1] for curve in curves.values()) or 1.0
    steps = [1, 2, 3, 6, 10] if time_unit == "months" else [1, 2, 5, 10]
    ticks = [tick for tick in MaxNLocator(8, steps=steps).tick_values(0, end) if 0 <= tick <= end]
    table_height = 0.2 * len(curves)
    with drawing(5.6, 4.0 + table_height) as canvas:
        axes, table = canvas.subplots(2, height_ratios=[3.2, table_height])
        styles = zip(curves.items(), cycle(PALETTE), cycle(["-", "--", "-.", ":"]))
        lines = []
        for row, ((_, curve), colour, dashes) in enumerate(styles):
            time, survival, low, high, censored = _steps(curve)
            lines += axes.step(time, survival, where="post", color=colour, linestyle=dashes, linewidth=1.4)
            axes.fill_between(time, low, high, step="post", color=colour, alpha=0.13, linewidth=0)
            axes.plot(time[censored], survival[censored], "|", color=colour, markersize=4.5, markeredgewidth=0.7)
            for tick, count in zip(ticks, curve.at_risk_at(ticks), strict=True):
                table.text(tick, row, str(count), ha="center", va="center", fontsize=8.5, color=colour)
        limits = (-0.04 * end, 1.02 * end)
        unit = f" ({time_unit})" if time_unit else ""
        axes.set(xlabel=f"Time{unit}", ylabel=axis_label, xlim=limits, ylim=(0, 1.02), xticks=ticks)
        # Curves that stay high leave their room at the lower left, and those that fall at the upper right.
        midway = [float(curve.at(end / 2)) for curve in curves.values()]
        if min(midway) > 1.05 - max(midway):
            legend = axes.legend(lines, list(curves), loc="lower left", fontsize=9)
            axes.annotate(note, (0.04, 1), xycoords=legend, va="bottom", fontsize=8.5)
        else:
            legend = axes.legend(lines, list(curves), loc="upper right", fontsize=9)
            axes.annotate(note, (1, 0), xycoords=legend, ha="right", va="top", fontsize=8.5)
        table.set(xlim=limits, ylim=(len(curves) - 0.5, -0.5), xticks=[])
        table.set_yticks(range(len(curves)), list(curves), fontsize=8.5)
        table.set_title("Number at risk", loc="left", fontsize=8.5, fontweight="bold", pad=3)
        table.tick_params(length=0)
        table.set_frame_on(False)
        return finish(canvas, name, caption)


def _steps(curve: KaplanMeier) -> list[Array]:
    """Time, survival, its limits and whether anyone was censored, from time zero."""
    shown = np.unique(np.linspace(0, len(curve.time) - 1, _MOST_STEPS).round().astype(int))
    series = (curve.time, curve.survival, *curve.interval(), curve.censored > 0)
    return [np.append(start, each[shown]) for start, each in zip((0, 1, 1, 1, False), series, strict=True)]
