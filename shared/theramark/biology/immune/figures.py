"""The immunophenogram, the cell fractions, and the differences between a model's groups."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from theramark.arrays import Floats
from theramark.biology.immune.groups import FALSE_DISCOVERY_RATE
from theramark.cohort.immune_tables import IMMUNE_CLASSES
from theramark.encoding.immunophenoscore import Immunophenoscore, on_ten_point_scale
from theramark.report.figures import BLUE, GREY, VERMILION, drawing, finish
from theramark.report.page import Figure

_CLASS_NAMES = {"MHC": "MHC", "EC": "Effector\ncells", "SC": "Suppressor\ncells", "CP": "Check-\npoints"}
_MEASURES_SHOWN = 30


def immunophenogram(score: Immunophenoscore, factors: Floats, name: str, caption: str) -> Figure:
    """The wheel for one row of factor z-scores: a quarter for each class, with its factors on the rim."""
    classes, quarter = score.class_scores(factors[None])[0], np.pi / 2
    rim = ScalarMappable(Normalize(-3, 3), colormaps["RdBu_r"])
    hub = ScalarMappable(Normalize(-2, 2), colormaps["Greys_r"])
    with drawing(5.4, 5.6) as canvas:
        axes = canvas.add_subplot(projection="polar", theta_offset=quarter, theta_direction=-1)
        for index, (group, value) in enumerate(zip(IMMUNE_CLASSES, classes, strict=True)):
            middle = (index + 0.5) * quarter
            axes.bar(middle, 1.9, quarter, 0.8, color=hub.to_rgba(value), edgecolor=GREY)
            text = f"{_CLASS_NAMES[group]}\n{value:+.2f}"
            axes.text(middle, 1.75, text, ha="center", va="center", size=8, color="black" if value > -0.3 else "white")
            members = [(factor, z) for factor, z in zip(score.factors, factors, strict=True) if factor.group == group]
            width = quarter / len(members)
            for place, (factor, z) in enumerate(members):
                angle = index * quarter + (place + 0.5) * width
                axes.bar(angle, 0.9, width, 2.8, color=rim.to_rgba(z), edgecolor=GREY, linewidth=0.4)
                right = angle < np.pi
                axes.text(
                    angle, 3.8, f"{factor.name} {'+' if factor.weight > 0 else '−'}", size=7.5, va="center",
                    ha="left" if right else "right", rotation=(90 if right else 270) - np.degrees(angle),
                    rotation_mode="anchor",
                )  # fmt: skip
        axes.text(0, 0, f"IPS\n{on_ten_point_scale(classes.sum()):.0f}", ha="center", va="center", weight="bold")
        axes.set_ylim(0, 5.2)
        axes.set_axis_off()
        canvas.colorbar(rim, ax=axes, location="bottom", shrink=0.5, pad=0.01, label="A factor's z-score")
        return finish(canvas, name, caption)


def fraction_figure(fractions: pd.DataFrame) -> Figure:
    shown = fractions.drop(columns="fraction_other", errors="ignore")
    with drawing(height=1 + 0.27 * shown.shape[1]) as canvas:
        axes = canvas.subplots()
        labels = [name.partition("_")[2] for name in shown.columns]
        values = [column.dropna() for _, column in shown.items()]
        axes.boxplot(values, orientation="horizontal", tick_labels=labels, showfliers=False, whis=(5, 95))
        axes.invert_yaxis()
        axes.set_xlabel("Fraction of cells")
        return finish(canvas, "cell_fractions", "Cell fractions: median, quartiles, and 5th to 95th percentile.")


def difference_figure(comparison: pd.DataFrame, labels: tuple[str, str]) -> Figure:
    shown = comparison.dropna(subset="p").head(_MEASURES_SHOWN).sort_values("auc")
    colours = np.select([shown["q"] > FALSE_DISCOVERY_RATE, shown["auc"] > 0.5], ["#BBBBBB", BLUE], VERMILION)
    with drawing(height=1.2 + 0.19 * len(shown)) as canvas:
        axes = canvas.subplots()
        names = shown["measure"].mask(shown["model_input"], shown["measure"] + " (model input)")
        axes.barh(names, shown["auc"] - 0.5, left=0.5, color=colours)
        axes.axvline(0.5, color="black", linewidth=0.8)
        axes.tick_params(axis="y", labelsize=8.5)
        axes.margins(y=0.01)
        axes.set(xlim=(0, 1), xlabel=f"Chance that {labels[0]}\nis above {labels[1]}")
        caption = f"The clearest differences. Grey bars miss a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}."
        return finish(canvas, "group_differences", caption)
