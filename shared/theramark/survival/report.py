"""The sections that a survival analysis adds to its report."""

from typing import Any

import numpy as np
import pandas as pd

from theramark.report.figures import drawing, finish, waterfall
from theramark.report.page import Figure, Section, Table
from theramark.survival.settings import SurvivalSettings
from theramark.survival.svm import MOST_KERNEL_PATIENTS
from theramark.validation.response import validation_methods
from theramark.validation.survival_report import shown

LABELS = {
    "auto": "blend of survival models",
    "all": "comparison of survival models",
    "forest": "random survival forest",
    "extra_trees": "extra survival trees",
    "boosting": "gradient boosting",
    "elastic_net": "elastic-net Cox model",
    "svm": "survival SVM",
    "ridge": "ridge Cox model",
    "lasso": "lasso Cox model",
}
_CURVES = {
    "calibrated": "Curves come from a Cox model on the held-out scores, cross-fitted wherever they are judged.",
    "native": "Curves are the fitted model's own, and are not calibrated.",
}
_TEST_COLUMNS = ["corrected p", "Wilcoxon p", "Wilcoxon p, one-sided"]


def sections(found: dict[str, Any], settings: SurvivalSettings) -> list[Section]:
    compared = [_comparison(found["comparison"])] if "comparison" in found else []
    methods = (
        f"Within each training set, {settings.inner_folds} inner folds chose among the grid's points by Harrell's C. "
        f"{_CURVES[settings.curves]} Folds are even in events and in source."
    )
    if settings.method in ("all", "svm"):
        methods += f" The kernel SVM is tried only on training sets of up to {MOST_KERNEL_PATIENTS} patients."
    return [*compared, _model(found), Section("Methods", [validation_methods(settings), methods])]


def _model(found: dict[str, Any]) -> Section:
    blocks: list[str | Figure | Table] = []
    if importance := found["importance"]:
        sizes, losses = (
            {each["feature"]: each[key] for each in importance} for key in ("mean_contribution", "c_index_lost")
        )
        frame = pd.DataFrame(importance).set_axis(["feature", "mean contribution", "C-index lost"], axis=1)
        blocks += [
            waterfall(sizes, "Mean size of contribution (SD of risk)", "importance", "What the final model leans on."),
            waterfall(losses, "Fall in C-index", "permutation_importance", "What shuffling each costs, when held out."),
            Table("importance", "Descriptive: these features were picked by the model of all the patients.", frame),
        ]
    members = pd.DataFrame(
        [
            (LABELS[each["method"]], each["features"], _point(each["point"]), each["weight"])
            for each in found["members"]
        ],
        columns=["model", "features", "settings", "weight"],
    )
    blocks.append(Table("members", "The final model, as chosen by inner validation on all the patients.", members))
    if failures := found["failed_grid_points"]:
        frame = pd.DataFrame(
            [
                (LABELS[each["method"]], each["features"], each["points"], each["reason"], _point(each["example"]))
                for each in failures
            ],
            columns=["model", "features", "points", "reason", "for example"],
        )
        blocks.append(Table("failed_grid_points", "Grid points passed over, counted over all the fits.", frame))
    return Section("The model", blocks)


def _comparison(found: dict[str, Any]) -> Section:
    cells = pd.DataFrame(
        [
            (
                *_cell(each),
                *(shown(each[key]) for key in ("uno_c", "c_index", "integrated_brier")),
                each["chosen_in_folds"],
            )
            for each in found["cells"]
        ],
        columns=["features", "model", "Uno's C", "Harrell's C", "integrated Brier score", "folds that chose it"],
    )
    blocks: list[str | Figure | Table] = [
        "The headline figure is that of choosing a cell inside each training fold. The largest cell below was picked "
        "after seeing the held-out patients, so it is too high an estimate of what any model will do.",
        *([_heat_map(found["cells"])] if "best" in found else []),
        Table("cells", "Each model on each feature set, on the same folds.", cells),
        *(f"Not compared, {name}: {why}" for name, why in found["left_out"].items()),
        *("Not fitted in every fold: {1} on {0}.".format(*_cell(each)) for each in found["cells_not_fitted"]),
    ]
    if found["against_best"]:
        tests = pd.DataFrame(
            [(*_cell(each), *_tests(each)) for each in found["against_best"]],
            columns=["features", "model", "the largest cell's lead", *_TEST_COLUMNS],
        )
        caption = (
            "The largest cell ({1} on {0}) against each other, by Uno's C. The paper's Wilcoxon test takes overlapping "
            "folds to be independent, so its p-values are too small; the corrected test allows for the overlap. "
            "Neither allows for the cell's being picked as the largest."
        )
        blocks.append(Table("cell_tests", caption.format(*_cell(found["best"])), tests))
    if calls := found["relapse_calls"]:
        frame = pd.DataFrame(
            [(at["time"], shown(at["accuracy"]), shown(at["clinical_accuracy"]), *_tests(at)) for at in calls],
            columns=["horizon", "accuracy", "accuracy, clinical only", "gain", *_TEST_COLUMNS],
        )
        caption = "Relapse calls of the largest genomic cell ({1} on {0}), averaged over thresholds of 0.5 to 0.9."
        blocks.append(Table("cell_relapse_calls", caption.format(*_cell(calls[0])), frame))
    return Section("Models × feature sets", blocks)


def _heat_map(cells: list[dict[str, Any]]) -> Figure:
    rows, columns = (list(dict.fromkeys(each[key] for each in cells)) for key in ("features", "method"))
    grid = np.full((len(rows), len(columns)), np.nan)
    for each in cells:
        if each["uno_c"]:
            grid[rows.index(each["features"]), columns.index(each["method"])] = each["uno_c"].estimate
    reach = max(0.2, float(np.nanmax(np.abs(grid - 0.5))))
    with drawing(9.0, 1.2 + 0.42 * len(rows)) as canvas:
        axes = canvas.subplots()
        mesh = axes.pcolormesh(grid, cmap="RdBu", vmin=0.5 - reach, vmax=0.5 + reach, edgecolors="white")
        for (row, column), value in np.ndenumerate(grid):
            colour = "white" if abs(value - 0.5) > 0.6 * reach else "black"
            text = "" if np.isnan(value) else f"{value:.2f}"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        axes.set_xticks(np.arange(len(columns)) + 0.5, [LABELS[name].replace(" ", "\n", 1) for name in columns])
        axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.set_frame_on(False)
        canvas.colorbar(mesh, label="Uno's C")
        return finish(canvas, "heat_map", "Uno's C on held-out patients, averaged over folds. Chance is 0.5.")


def _cell(each: dict[str, Any]) -> tuple[str, str]:
    return each["features"], LABELS[each["method"]]


def _tests(each: dict[str, Any]) -> tuple[object, ...]:
    return f"{each['difference']:.3f}", each["difference"].p, each["wilcoxon_p"], each["wilcoxon_one_sided_p"]


def _point(point: dict[str, Any]) -> str:
    return ", ".join(
        f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}" for key, value in point.items()
    )
