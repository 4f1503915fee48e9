"""The responder report's figures."""

import pandas as pd

from theramark.arrays import Bools, Floats
from theramark.cohort.cohort import CohortInfo
from theramark.report.figures import BLUE, ORANGE, VERMILION, bar_figure, drawing, finish, plot_area
from theramark.report.page import Figure
from theramark.report.survival_figures import kaplan_meier_figure
from theramark.report.wording import p_phrase
from theramark.responders.null import CONTINUOUS, TESTED, Null
from theramark.responders.scores import LEARNERS
from theramark.responders.trial import Trial

_MODULES_SHOWN = 12


def arms_within(trial: Trial, rows: Bools, name: str, caption: str, info: CohortInfo) -> Figure:
    arms = {"Treated": rows & (trial.treated == 1), "Control": rows & (trial.treated == 0)}
    groups = {label: (trial.time[members], trial.event[members]) for label, members in arms.items()}
    return kaplan_meier_figure(groups, name, caption, info, note=caption.rstrip("."), until=trial.time.max())


def null_distribution(null: Null) -> Figure:
    with drawing(4.4) as canvas:
        for axes, name in zip(canvas.subplots(2, sharex=True), LEARNERS, strict=True):
            key = (TESTED, name, CONTINUOUS)
            axes.hist(null.draws[key], bins=40, histtype="stepfilled", color="#BBBBBB")
            axes.axvline(null.observed[key], color=VERMILION, linewidth=2)
            axes.set(ylabel="Permutations", title=f"{name.capitalize()} score: unadjusted {p_phrase(null.p(key).p)}")
        axes.set_xlabel("z of arm × score")
        caption = (
            "The statistic when every patient's arm matters alike (grey), and as observed (the line). Scores share "
            "outcomes, so the null is not the standard normal that the usual interaction test assumes."
        )
        return finish(canvas, "null_distribution", caption)


def module_figure(modules: pd.DataFrame) -> Figure:
    correlations = {
        f"{row.module}: {', '.join(row.leading_genes.split(', ')[:2])}": row.rho
        for row in modules.head(_MODULES_SHOWN).itertuples()
    }
    axis = "Spearman correlation of the eigengene\nwith the reference score"
    return bar_figure(correlations, axis, "module_correlations", "The leading modules, each with two of its genes.")


def overlap_figure(propensity: Floats, treated: Floats) -> Figure:
    with drawing() as canvas:
        axes = plot_area(canvas)
        for label, arm, colour in (("Treated", 1, BLUE), ("Control", 0, ORANGE)):
            axes.hist(
                propensity[treated == arm],
                bins=40,
                range=(0, 1),
                histtype="stepfilled",
                color=colour,
                alpha=0.7,
                label=label,
            )
        axes.set(xlabel="Predicted chance of being in the treated arm", ylabel="Patients")
        axes.legend()
        return finish(canvas, "overlap", "A forest's out-of-bag prediction of the arm, from expression and covariates.")
