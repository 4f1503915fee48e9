"""Kaplan–Meier plots with their table of patients at risk."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import blended_transform_factory

from theramark.arrays import Array, Floats
from theramark.cohort.cohort import CohortInfo
from theramark.cohort.endpoint_names import endpoint_named
from theramark.report.figures import DASHES, PALETTE, drawing, finish, plot_area, shortened
from theramark.report.page import Figure
from theramark.stats.kaplan_meier import KaplanMeier, kaplan_meier

# No page or printer shows more steps than this, and a large cohort's every step would swell the file.
_MOST_STEPS = 1500
# Beyond this many curves, their bands would hide them.
_MOST_BANDS = 4
# In inches: one group's two lines in the table.
_TABLE_ROW = 0.36


def kaplan_meier_figure(
    groups: Mapping[str, tuple[Floats, Array]],
    name: str,
    caption: str,
    info: CohortInfo,
    note: str = "",
    until: float = 0,
) -> Figure:
    """`groups` gives each label's times and events; an empty group is not drawn. `note` is set above the curves.

    The table of patients at risk is also the key, which leaves the plot free however long the labels are.
    The axis of time runs at least `until`, so that plots which stand side by side can share a scale.
    """
    curves = {label: kaplan_meier(time, event) for label, (time, event) in groups.items() if len(time)}
    end = max(until, *(curve.time[-1] for curve in curves.values())) or 1.0
    steps = [1, 2, 3, 6, 10] if info.time_unit == "months" else [1, 2, 5, 10]
    ticks = [tick for tick in MaxNLocator(7, steps=steps).tick_values(0, end) if 0 <= tick <= end]
    table, head = _TABLE_ROW * len(curves), 0.1 + 0.17 * len(note.splitlines())
    endpoint, event_is = _endpoint(info)
    banded = len(curves) <= _MOST_BANDS
    with drawing(3.3 + table + head) as canvas:
        axes = plot_area(canvas, bottom=0.7 + table, top=head)
        inches = canvas.dpi_scale_trans
        under_ticks = blended_transform_factory(axes.transData, inches)
        canvas.text(0.02, table + 0.04, "Number at risk", transform=inches, size=9, weight="bold")
        for row, ((label, curve), colour, dashes) in enumerate(zip(curves.items(), cycle(PALETTE), cycle(DASHES))):
            time, survival, low, high, censored = _steps(curve)
            axes.step(time, 100 * survival, where="post", color=colour, linestyle=dashes, linewidth=1.5)
            axes.plot(time[censored], 100 * survival[censored], "|", color=colour, markersize=5, markeredgewidth=0.7)
            if banded:
                axes.fill_between(time, 100 * low, 100 * high, step="post", color=colour, alpha=0.13, linewidth=0)
            height = table - _TABLE_ROW * row - 0.1
            canvas.add_artist(Line2D([0.05, 0.6], [height] * 2, transform=inches, color=colour, linestyle=dashes, lw=2))
            canvas.text(0.7, height, shortened(label, 48), transform=inches, va="center", size=9, weight="bold")
            for tick, count in zip(ticks, curve.at_risk_at(ticks), strict=True):
                canvas.text(tick, height - 0.16, str(count), transform=under_ticks, ha="center", va="center", size=9)
        axes.set(xlim=(-0.03 * end, 1.02 * end), ylim=(0, 102), xticks=ticks, yticks=range(0, 101, 25))
        axes.set(xlabel=_time_label(info), ylabel=f"{endpoint} (%)")
        axes.set_title(note, size=9, pad=2)
        reading = "Bands are 95% intervals, and ticks mark censoring." if banded else "Ticks mark censoring."
        return finish(canvas, name, f"{caption}{event_is} {reading}")


def _endpoint(info: CohortInfo) -> tuple[str, str]:
    """Its name if its columns plainly give one. If they do not, a sentence says what the event is."""
    if not (spec := info.spec and info.spec.survival):
        return "Event-free survival", ""
    if title := endpoint_named(spec.time, spec.status).title:
        return title, ""
    return "Event-free survival", f" An event is {spec.status} = {' or '.join(map(str, spec.event))}."


def _time_label(info: CohortInfo) -> str:
    start = " from the landmark" if info.spec and info.spec.landmark else ""
    return f"Time{start} ({info.time_unit})" if info.time_unit else f"Time{start}"


def _steps(curve: KaplanMeier) -> list[Array]:
    """Time, survival, its limits and whether anyone was censored, from time zero."""
    shown = np.unique(np.linspace(0, len(curve.time) - 1, _MOST_STEPS).round().astype(int))
    series = (curve.time, curve.survival, *curve.interval(), curve.censored > 0)
    return [np.append(start, each[shown]) for start, each in zip((0, 1, 1, 1, False), series, strict=True)]
