"""The responder report's figures."""

import pandas as pd

from theramark.arrays import Bools, Floats
from theramark.report.figures import BLUE, GREY, ORANGE, VERMILION, drawing, finish
from theramark.report.page import Figure
from theramark.report.survival_figures import kaplan_meier_figure
from theramark.responders.null import CONTINUOUS, TESTED, Null
from theramark.responders.scores import LEARNERS
from theramark.responders.trial import Trial

_MODULES_SHOWN = 12


def arms_within(trial: Trial, rows: Bools, name: str, caption: str, time_unit: str | None) -> Figure:
    arms = {"Treated": rows & (trial.treated == 1), "Control": rows & (trial.treated == 0)}
    groups = {label: (trial.time[members], trial.event[members]) for label, members in arms.items()}
    return kaplan_meier_figure(groups, name, caption, time_unit=time_unit)


def null_distribution(null: Null) -> Figure:
    with drawing(9.0, 3.2) as canvas:
        for axes, name in zip(canvas.subplots(1, 2, sharey=True), LEARNERS, strict=True):
            key = (TESTED, name, CONTINUOUS)
            axes.hist(null.draws[key], bins=60, color=GREY)
            axes.axvline(null.observed[key], color=VERMILION, linewidth=2)
            axes.set(xlabel="z of arm × score", title=f"{name.capitalize()}: p = {null.p(key).p:.2g}")
        canvas.axes[0].set_ylabel("Permutations")
        caption = (
            "The statistic when every patient's arm matters alike (grey), and as observed (red). Scores share "
            "outcomes, so the null is not the standard normal that the usual interaction test assumes."
        )
        return finish(canvas, "null_distribution", caption)


def module_figure(modules: pd.DataFrame) -> Figure:
    shown = modules.head(_MODULES_SHOWN)[::-1]
    labels = [
        f"{row.module}: {', '.join(row.leading_genes.split(', ')[:3])} ({row.genes} genes)"
        for row in shown.itertuples()
    ]
    with drawing(8.0, 1.0 + 0.28 * len(shown)) as canvas:
        axes = canvas.subplots()
        axes.barh(labels, shown["rho"], color=BLUE)
        axes.set_xlabel("Spearman correlation of the eigengene with the reference score")
        return finish(canvas, "module_correlations", "The leading modules, with their most correlated genes.")


def overlap_figure(propensity: Floats, treated: Floats) -> Figure:
    with drawing() as canvas:
        axes = canvas.subplots()
        for label, arm, colour in (("Treated", 1, BLUE), ("Control", 0, ORANGE)):
            axes.hist(propensity[treated == arm], bins=40, range=(0, 1), color=colour, alpha=0.7, label=label)
        axes.set(xlabel="Predicted chance of being in the treated arm", ylabel="Patients")
        axes.legend()
        return finish(canvas, "overlap", "A forest's out-of-bag prediction of the arm, from expression and covariates.")
