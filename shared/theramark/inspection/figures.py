"""The oncoplot, the commonest alterations and the expression samples."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from theramark.arrays import Floats
from theramark.cohort.effects import Effect
from theramark.inspection.landscape import Landscape
from theramark.report.figures import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION, YELLOW, drawing, finish
from theramark.report.page import Figure

_MOST_COLUMNS = 2_000
_WILD_TYPE, _NOT_PROFILED = "#E4E4E4", "#FFFFFF"
# A later class is drawn over an earlier one in the same cell.
_CLASSES = {
    "Other": (GREY, (Effect.SPLICE_REGION, Effect.UPSTREAM, Effect.STOP_LOST, Effect.START_LOST)),
    "Missense": (GREEN, (Effect.MISSENSE,)),
    "In-frame": (YELLOW, (Effect.INFRAME,)),
    "Splice": (ORANGE, (Effect.SPLICE,)),
    "Truncating": ("#222222", (Effect.NONSENSE, Effect.FRAMESHIFT)),
    "Rearrangement": (PURPLE, (Effect.REARRANGEMENT,)),
    "Deletion": (BLUE, (Effect.DELETION,)),
    "Amplification": (VERMILION, (Effect.AMPLIFICATION,)),
}
_TRACKS = {"response": "Responded", "event": "Event", "arm": "Treated"}
_ROW_PIXELS = 8


def oncoplot(landscape: Landscape, top: list[dict[str, Any]]) -> Figure:
    cohort = landscape.cohort
    genes = [landscape.genes.index(each["gene"]) for each in top]
    row_of = np.full(len(landscape.genes), -1)
    row_of[genes] = np.arange(len(genes))
    row = row_of[landscape.gene]
    state = np.asarray(landscape.covered[:, genes].any(axis=2))[cohort.assay_index].T.astype(np.int8)
    for number, (_, effects) in enumerate(_CLASSES.values(), start=2):
        shown = (row >= 0) & np.isin(landscape.effect, effects)
        state[row[shown], landscape.sample[shown]] = number
    order = np.lexsort(state[::-1] < 2)
    order = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_COLUMNS)).round().astype(int)]
    colours = [_NOT_PROFILED, _WILD_TYPE, *(colour for colour, _ in _CLASSES.values()), SKY]
    tracks = {title: cohort.columns[name] for name, title in _TRACKS.items() if name in cohort.columns}
    marks = [np.select([values == 1, values == 0], [len(colours) - 1, 1], 0) for values in tracks.values()]
    cells = np.vstack([state, *marks])[:, order]
    pixels = np.array([to_rgb(colour) for colour in colours])[cells].repeat(_ROW_PIXELS, axis=0)
    pixels[::_ROW_PIXELS] = 1
    burden = np.bincount(landscape.sample, minlength=len(cohort))[order]
    with drawing(10, 2.2 + 0.2 * len(cells)) as canvas:
        above, axes = canvas.subplots(2, sharex=True, height_ratios=[1, 0.25 * len(cells) + 1])
        above.stairs(burden, np.arange(len(order) + 1), fill=True, color=GREY)
        above.set_ylabel("Alterations", fontsize=8.5)
        axes.imshow(pixels, aspect="auto", interpolation="none", extent=(0, len(order), len(cells), 0))
        labels = [f"{each['gene']}  {each['altered'] / each['profiled']:.0%}" for each in top]
        axes.set_yticks(np.arange(len(cells)) + 0.5, [*labels, *tracks], fontsize=8.5)
        axes.set(xticks=[], xlabel=f"{len(cohort):,} patients")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        present = [(name, colour) for n, (name, (colour, _)) in enumerate(_CLASSES.items(), 2) if (state == n).any()]
        keys = [*present, ("None", _WILD_TYPE), ("Not known", _NOT_PROFILED)]
        handles = [Patch(facecolor=colour, edgecolor=GREY, linewidth=0.4, label=name) for name, colour in keys]
        canvas.legend(
            handles=handles, loc="outside lower center", ncols=len(keys), fontsize=8.5, columnspacing=1, handlelength=1
        )
        sampled = f" {len(order):,} evenly spaced patients are drawn." if len(order) < len(cohort) else ""
        return finish(canvas, "oncoplot", f"The most often altered genes, with one column for each patient.{sampled}")


def commonest(top: dict[str, list[dict[str, Any]]]) -> Figure:
    colours = {"short_variants": GREEN, "amplifications": VERMILION, "deletions": BLUE, "rearrangements": PURPLE}
    groups = {group: genes for group, genes in top.items() if genes}
    with drawing(max(4, 2.5 * len(groups)), 3.2) as canvas:
        for axes, (group, genes) in zip(canvas.subplots(1, len(groups), squeeze=False)[0], groups.items(), strict=True):
            shares = [100 * each["altered"] / each["profiled"] for each in genes]
            axes.barh([each["gene"] for each in genes], shares, color=colours[group])
            axes.invert_yaxis()
            axes.tick_params(labelsize=8.5)
            axes.set(title=group.replace("_", " ").capitalize(), xlabel="% of those profiled")
        return finish(canvas, "commonest_alterations", "The genes altered in the most patients, by kind of alteration.")


def expression_samples(by_sample: dict[str, Floats]) -> Figure:
    titles = {"median": "Median of a sample's genes", "correlation": "Correlation with the median sample"}
    shown = {title: by_sample[name] for name, title in titles.items() if name in by_sample}
    with drawing(4.2 * len(shown), 3) as canvas:
        for axes, (title, values) in zip(canvas.subplots(1, len(shown), squeeze=False)[0], shown.items(), strict=True):
            axes.hist(values[~np.isnan(values)].round(6), bins=40)
            axes.set(xlabel=title, ylabel="Samples")
        return finish(
            canvas, "expression_samples", "A sample far from the rest may have failed, or be on another scale."
        )
